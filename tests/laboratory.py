"""A manual run: a reaction whose yield people measure."""

from tests.making import problem_dict

REACTION = {
    "variables": [
        {"name": "temperature", "lower": 20, "upper": 80, "unit": "°C"},
        {"name": "catalyst", "type": "choice", "choices": ["Pd", "Ni", "=Pt"]},
    ],
    "objectives": [{"name": "yield", "goal": "maximize", "unit": "%"}],
    "solver": {"manual": True},
    "run": {"budget": 12},
}


def reaction_dict(**keys):
    return problem_dict(**REACTION | keys)


def measure_yield(design):
    """It is greatest, 90, at 60 °C over Ni."""
    return 90 - (design["temperature"] - 60) ** 2 / 40 - 10 * (design["catalyst"] != "Ni")


def suggest(run):
    """Lets the coordinator take its turn. Returns the designs that wait, by number."""
    from optserver.coordinator.loop import Coordinator
    from optserver.runs import experiments
    from optserver.transfer import sheets

    coordinator = Coordinator(only={run.pk})
    for _ in range(2):
        coordinator.tick()
    run.refresh_from_db()
    return dict(sheets.list_designs(run, experiments.find_waiting(run)))

from optserver.maps import datasets
from tests.web.rules import EDITOR, SHARED, USER, VIEWER, Rule

POPULATION = {"rows": [[0], [1], [3]]}
MAP = "/api/v1/maps/{dataset_id}"
NO_SUCH_ENERGY = "energy=none"  # refused after the look-up, and before any map is computed


def arguments(world):
    dataset = datasets.open_stream(world.team, world.owner, world.project.name)
    datasets.add_generation(dataset, 1, **POPULATION)
    return {"dataset_id": dataset.pk, "generation": 1, "member": 0}


RULES = {
    "run-map": SHARED,
    **{f"run-map-{part}": Rule(SHARED, query=NO_SUCH_ENERGY) for part in ("frames", "sketch", "distances", "settling")},
    "maps": Rule(USER, post=USER - {"viewer"}),
    "dataset": VIEWER,
    "dataset-delete": EDITOR,
    **{f"dataset-{part}": Rule(VIEWER, query=NO_SUCH_ENERGY) for part in ("frames", "sketch", "distances", "settling")},
    "GET /api/v1/runs/{run_id}/map": Rule(VIEWER, query=NO_SUCH_ENERGY),
    "GET /api/v1/maps": USER,
    "POST /api/v1/teams/{team_id}/maps": Rule(EDITOR, body={"name": "new"}),
    f"PUT {MAP}/generations/{{generation}}": Rule(EDITOR, body=POPULATION),
    f"GET {MAP}": Rule(VIEWER, query=NO_SUCH_ENERGY),
    f"DELETE {MAP}": EDITOR,
}

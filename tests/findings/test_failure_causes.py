import numpy as np
import pytest

from optserver.findings.failure_causes import failures
from optserver.runs import lifecycle, steering
from tests.making import FakeSlots, drive

VARIABLES = [{"name": f"x{k}", "lower": 0, "upper": 1} for k in range(1, 9)]
SCRIPT = {"solver": {"command": "true"}}


def sampled(make_project, solve, count=200, **keys):
    project = make_project(**{"variables": VARIABLES} | keys)
    return drive(
        lifecycle.start(project, None, {"budget": count, "population": count}), solve, slots=FakeSlots(slots=50)
    )


def test_each_reason_gets_the_range_that_goes_with_it(make_project):
    def solve(design):
        if design["x3"] > 0.85:
            return {"error": f"mesh failed at cell {design['x1'] * 1e4:.0f}"}
        return {"f": "nan" if design["x7"] < 0.12 else design["x1"]}

    causes = {cause.cause: cause for cause in failures(sampled(make_project, solve)).causes}
    assert causes.keys() == {"mesh failed at cell #", "f is not finite"}
    [mesh], [nan] = causes["mesh failed at cell #"].regions, causes["f is not finite"].regions
    count = causes["mesh failed at cell #"].count
    assert mesh.text.startswith(f"{count} of {count} had x3 > 0.8")
    assert [(c.variable, c.above, c.below) for c in mesh.conditions] == [("x3", pytest.approx(0.85, abs=0.02), None)]
    assert [(c.variable, c.above, c.below) for c in nan.conditions] == [("x7", None, pytest.approx(0.12, abs=0.02))]
    assert mesh.successes == nan.successes == 0


def test_a_choice_is_named(make_project):
    variables = [*VARIABLES[:2], {"name": "mesher", "type": "choice", "choices": ["hex", "tet", "poly"]}]
    solver = {"command": "true"}
    run = sampled(
        make_project, lambda d: {} if d["mesher"] == "tet" else {"f": 1}, 60, variables=variables, solver=solver
    )
    [cause] = failures(run).causes
    assert cause.regions[0].text.endswith("had mesher = tet")


def test_the_value_at_which_an_inactive_variable_is_held_is_not_blamed(make_project):
    section = {"name": "section", "type": "choice", "choices": ["rod", "tube", "bar"]}
    wall = {"name": "wall", "lower": 1, "upper": 5, "active_if": "section == 'tube'"}

    def solve(design):
        return {"error": "solid"} if design["section"] != "tube" else {"f": 1} if design["wall"] < 3 else {}

    solid, thick = failures(
        sampled(make_project, solve, 90, variables=[*VARIABLES[:2], section, wall], **SCRIPT)
    ).causes
    assert not any("wall" in region.text for region in solid.regions)
    assert [(region.text.endswith("wall > 3"), region.successes) for region in thick.regions] == [(True, 0)]


def test_random_failures_of_one_fidelity_are_not_blamed_on_where_its_designs_lie(make_project):
    levels = [{"name": "coarse", "values": {"n": 1}, "cost": 0.1}, {"name": "fine", "values": {"n": 2}}]
    run = lifecycle.start(make_project(fidelities=levels, run={"budget": 20}, **SCRIPT), None)
    results = []
    for k, (x1, x2) in enumerate(np.random.default_rng(0).random((120, 2)).tolist()):
        design, is_fine = {"x1": x1, "x2": x2}, x1 > 0.8
        results.append(steering.EarlierResult(design, None if is_fine and k % 2 else {"f": 1}, fidelity=1 - is_fine))
    steering.add_earlier(run, results)
    [cause] = failures(run).causes
    assert cause.count > 10 and cause.regions == []


def test_a_cause_shows_the_end_of_a_log_until_its_results_are_excluded(make_project):
    slots = FakeSlots()
    run = drive(lifecycle.start(make_project(), None), rounds=0, slots=slots)
    steering.add_design(run, {"x1": 0.5, "x2": 0.5})
    slots.report(slots.claim()[0], reason="exit status 1", log="step\n" * 500 + "negative volume\n")
    [cause] = failures(run).causes
    assert (cause.count, cause.sample, cause.regions) == (1, 1, [])
    assert cause.log == "step\n" * 11 + "negative volume"
    steering.set_excluded(run, 1, True)
    assert (failures(run).causes, failures(run).excluded) == ([], 1)


def test_very_many_causes_are_counted_together(make_project):
    run = lifecycle.start(make_project(), None)
    steering.add_earlier(run, [steering.EarlierResult({"x1": k / 40, "x2": 0}, None, "a" * k) for k in range(1, 41)])
    found = failures(run)
    assert (found.causes[-1].cause, found.causes[-1].count, found.failed) == ("other causes", 28, 40)


def test_two_variables_that_moved_together_are_both_named(make_project):
    run = lifecycle.start(make_project(), None)
    shares = np.random.default_rng(0).permutation(40) / 40
    results = [steering.EarlierResult({"x1": x, "x2": 1 - x}, {"f": x} if x < 0.71 else None) for x in shares.tolist()]
    steering.add_earlier(run, results)
    [cause] = failures(run).causes
    assert (cause.regions[0].text, cause.regions[0].alternatives) == ("11 of 11 had x1 > 0.71", ["x2 < 0.3"])
    assert cause.is_earlier


def test_random_failures_are_not_blamed_on_the_region_of_another_cause(make_project):
    run, rng = lifecycle.start(make_project(), None), np.random.default_rng(0)
    results = []
    for x1, x2, luck in rng.random((200, 3)).tolist():
        reason = "no licence" if luck < 0.2 else "no mesh" if x1 > 0.6 else ""
        results.append(steering.EarlierResult({"x1": x1, "x2": x2}, None if reason else {"f": 1}, reason))
    steering.add_earlier(run, results)
    told = {cause.cause: [region.text[-8:] for region in cause.regions] for cause in failures(run).causes}
    assert told == {"no licence": [], "no mesh": ["x1 > 0.6"]}

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from optserver.findings.solved_parts import solve_parts
from optserver.runs import continuing, lifecycle, steering
from optserver.runs.models import Attempt, Run
from tests.making import FakeSlots, drive

CORNER = {"x1": 0.5, "x2": 0.0}


def solve(design):
    return {"f": design["x1"] + design["x2"], "strength": 2 * design["x1"], "mass": 3 * design["x2"]}


@pytest.fixture
def slots(db):
    """One worker for all runs. Beside a second that is idle, a failure would wait to be tried there."""
    return FakeSlots()


@pytest.fixture
def run(make_project, slots):
    outputs = [{"name": "root", "formula": "sqrt(strength - 0.01)"}]
    project = make_project(constraints=[{"name": "strength", "min": 1}], outputs=outputs, solver={"command": "solve"})
    run = lifecycle.start(project, None, {"algorithm": "lhs", "budget": 11})
    steering.add_design(run, CORNER)
    return drive(run, solve, slots=slots)


def test_predictions_follow_the_results_and_leave_them_alone(api, run):
    path, before = f"runs/{run.pk}", api(f"GET runs/{run.pk}/evaluations")
    question = {"designs": [{"x1": 0.7, "x2": 0.5}, {"x1": 0, "x2": 0}], "outputs": ["mass", "root"]}
    good, bad = api(f"POST {path}/predictions", question)
    assert good["predicted"]["mass"]["mean"] == pytest.approx(1.5, abs=0.01)
    assert good["chance_feasible"] > 0.99 > 0.01 > bad["chance_feasible"]
    assert bad["predicted"]["root"]["mean"] is None
    assert "x2" in api(f"POST {path}/predictions", {"designs": [{"x1": 0}]}, 422)["detail"]
    assert api(f"GET {path}/models?output=mass")["mass"]["importance"]["x2"] > 0.99
    (active,) = api(f"GET {path}/active-constraints")
    assert (active["name"], active["gain"]) == ("strength", pytest.approx(0.005, rel=0.02))
    assert api(f"GET {path}/evaluations") == before
    for number in range(2, 12):
        steering.set_excluded(run, number, True)
    assert "at least 2 results" in api(f"POST {path}/predictions", question, 422)["detail"]


def test_solved_parts_confirm_the_share_and_a_continued_run_keeps_more(api, run, slots):
    path, scatter = f"runs/{run.pk}", {"scatter": {"x1": "2%"}}
    assert api(f"POST {path}/tolerances", scatter)["share_feasible"] == pytest.approx(0.5, abs=0.01)
    parts = Run.objects.get(pk=api(f"POST {path}/parts", scatter | {"count": 8}, 201)["id"])
    assert api(f"GET {path}/parts")[0]["share_feasible"] is None
    steering.add_design(parts, {"x1": 0.9, "x2": 0.9})
    drive(parts, lambda design: {"error": "no licence"}, slots=slots)
    assert steering.retry_failures(parts) == 9
    assert drive(parts, solve, slots=slots).state == "finished"
    continued = Run.objects.get(pk=api(f"POST {path}/keep-share", scatter | {"share": 0.99, "budget": 1}, 201)["id"])
    (solved,) = api(f"GET {path}/parts")
    assert (solved["design"], solved["finished"], solved["feasible"]) == (CORNER, 8, 4)
    assert (solved["least_share"], solved["most_share"]) == pytest.approx((0.2152, 0.7848), abs=1e-4)
    assert run.evaluations.count() == 11

    assert 2.326 * 0.02 < continued.problem.constraints[0].margin < 2.5 * 0.02
    assert continued.problem.run.algorithm == "auto"
    resting = {"design": {"x1": (1 + continued.problem.constraints[0].margin) / 2, "x2": 0}}
    assert api(f"POST runs/{continued.pk}/tolerances", resting)["share_feasible"] == pytest.approx(0.99, abs=0.003)


def test_solved_parts_scatter_as_predicted_where_a_list_nears_both_of_its_limits(api, make_project, slots):
    def solve_band(design):
        return {"f": 0, "band": [design["x1"] - 1.5, design["x1"] + 0.5], "one": design["x1"] - 0.5}

    constraints = [{"name": name, "min": -1, "max": 1} for name in ("band", "one")]
    project = make_project(constraints=constraints, solver={"command": "solve"})
    run = drive(lifecycle.start(project, None, {"algorithm": "lhs", "budget": 8}), solve_band, slots=slots)
    question = {"design": CORNER, "scatter": {"x1": 0.01}}
    drive(solve_parts(run, *question.values(), 16, None), solve_band, slots=slots)
    predicted, (solved,) = api(f"POST runs/{run.pk}/tolerances", question), api(f"GET runs/{run.pk}/parts")
    for name in ("band", "one"):
        assert solved["outputs"][name]["std"] == pytest.approx(predicted["outputs"][name]["std"], rel=0.3)


def test_parts_that_are_solved_before_their_run_s_first_turn_have_taken_time(run):
    parts, slots = solve_parts(run, None, {"x1": 0.01}, 2, None), FakeSlots()
    for job in slots.claim():
        slots.report(job, solve(job.design))
    Attempt.objects.update(started_at=timezone.now() - timedelta(seconds=3))
    assert drive(parts, solve).seconds >= 3


@pytest.mark.parametrize(
    "question",
    [
        "slices?at=1",
        "slices?at=nan,0",
        "slices?at=0,0&output=none",
        "plane?at=0,0&variables=0,0",
        "optimum?at=0,0&held=7",
        "tolerances?at=0,0&scatter.x1=x",
    ],
)
def test_the_page_is_told_what_is_wrong_with_its_address(client, owner, make_project, question):
    run = lifecycle.start(make_project(), None)
    steering.add_earlier(run, [steering.EarlierResult({"x1": x, "x2": x}, {"f": x}) for x in (0, 1)])
    client.force_login(owner)
    answer = client.get(f"{run.get_absolute_url()}explore/{question}")
    assert answer.status_code == 400
    assert answer.json()["error"]


def test_the_report_says_what_limits_the_best_design_and_how_many_parts_pass(api, run):
    variables = [variable.replace(scatter="2%") for variable in run.problem.variables]
    named_like_a_method = {"name": "values", "formula": "x1", "max": 2}
    problem = run.problem.replace(variables=variables, constraints=[*run.problem.constraints, named_like_a_method])
    run = continuing.continue_as_new(run, problem, None)
    report = api(f"GET runs/{run.pk}/report").decode()
    assert "What limits evaluation 1" in report
    assert "≈ 0.005" in report
    assert re.search(r"≈ (49|50)\.\d%</b> would be feasible", report)

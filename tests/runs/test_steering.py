import numpy as np
import pytest

from optserver import InputError
from optserver.core import limits
from optserver.runs import lifecycle, projects, results, steering
from optserver.runs.models import Run
from optserver.runs.steering import EarlierResult
from optserver.storage import files
from tests.making import drive, sphere


@pytest.fixture
def finished(make_project):
    return drive(lifecycle.start(make_project(), None))


def test_trying_a_design_evaluates_only_that_design(make_project):
    evaluation = steering.try_design(make_project(), {"x1": 0.5, "x2": 1}, None)
    run = drive(evaluation.run)
    assert (run.state, results.load(run).values.tolist()) == (Run.State.FINISHED, [[1.25]])


def test_a_design_of_ones_own_joins_a_run_within_its_budget(make_project):
    run = drive(lifecycle.start(make_project(), None), rounds=1)
    added = steering.add_design(run, {"x1": 0.0, "x2": 0.0})
    found = results.load(drive(run))
    assert (len(found), found.numbers[found.front].tolist()) == (20, [added.number])


@pytest.mark.parametrize(
    ("design", "cause"),
    [({"x1": 2, "x2": 0}, "x1 is 2, outside"), ({"x1": 0}, "no value for x2"), ({"x1": 0.5, "x2": 0.25}, "extend")],
)
def test_a_design_that_cannot_be_added_is_refused_with_the_cause(finished, design, cause):
    with pytest.raises(InputError, match=cause):
        steering.add_design(finished, design)


def test_an_excluded_result_leaves_the_front_but_not_the_record(finished):
    first, second = results.load(finished).values[:, 0].argsort()[:2]
    steering.set_excluded(finished, int(first) + 1, True)
    found = results.load(finished)
    assert (np.flatnonzero(found.front).tolist(), found.ok.sum()) == ([second], 20)


def test_retrying_failures_costs_no_budget_and_keeps_both_attempts(make_project):
    run = drive(lifecycle.start(make_project(), None), lambda d: None if d["x1"] > 0.5 else sphere(d))
    failed = results.load(run).numbers[results.load(run).failed]
    assert steering.retry_failures(run) == len(failed) > 0
    found = results.load(drive(run))
    assert (len(found), found.ok.all()) == (20, True)
    assert [attempt.state for attempt in run.evaluations.get(number=failed[0]).attempts.all()] == ["failed", "ok"]


def test_retrying_all_failures_solves_no_design_outside_the_bounds(make_project):
    run = lifecycle.start(make_project(), None)
    steering.add_earlier(run, [EarlierResult({"x1": x1, "x2": 0.0}, None) for x1 in (5.0, 0.5)])
    assert steering.retry_failures(run) == 1
    assert results.load(drive(run)).statuses[:2].tolist() == ["failed", "ok"]


def test_earlier_results_cost_no_budget_and_are_added_once(make_project):
    run = lifecycle.start(make_project(), None)
    earlier = [EarlierResult({"x1": 0.0, "x2": 0.0}, {"f": 0.0}), EarlierResult({"x1": 1, "x2": 1}, {"f": np.inf})]
    assert [steering.add_earlier(run, earlier), steering.add_earlier(run, earlier)] == [2, 0]
    found = results.load(drive(run))
    assert (len(found), found.reasons[1], found.front[0]) == (22, "f is not finite", True)


@pytest.mark.parametrize("algorithm", ["auto", "ipe", "ga"])
def test_a_continued_run_learns_from_old_results_and_obeys_new_bounds(make_project, algorithm):
    first = drive(lifecycle.start(make_project(), None, {"algorithm": algorithm}))
    moved = first.problem.replace(variables=[{"name": name, "lower": 0.5, "upper": 2} for name in ("x2", "x1")])
    found = results.load(drive(steering.continue_as_new(first, moved, None)))
    assert found.points[:20, ::-1].tolist() == results.load(first).points.tolist()
    assert (len(found), found.ok.all()) == (40, True)
    assert found.points[20:].min() >= 0.5
    assert found.points[found.front].min() >= 0.5


def test_a_new_constraint_judges_old_results_by_the_outputs_that_they_kept(make_project):
    project = make_project(solver={"command": "solve"})
    first = drive(lifecycle.start(project, None), lambda d: sphere(d) | {"mass": d["x1"]})
    stricter = first.problem.replace(constraints=[{"name": "mass", "min": 0.5}])
    found = results.load(steering.continue_as_new(first, stricter, None))
    assert found.feasible.tolist() == (found.points[:, 0] >= 0.5).tolist()
    assert len(found) == 20


def test_a_run_is_not_continued_with_another_solver(finished):
    with pytest.raises(InputError, match="solver: a continued run keeps it"):
        steering.continue_as_new(finished, finished.problem.replace(solver={"command": "solve"}), None)
    patient = finished.problem.replace(solver={"builtin": "rastrigin", "timeout": 5})
    assert steering.continue_as_new(finished, patient, None).evaluations.count() == 20


def test_a_new_target_judges_old_curves_again_and_takes_no_distance_from_the_old_target(make_project):
    def aiming_at(target):
        return [{"name": "miss", "curve": "cp", "target": target}]

    run = lifecycle.start(make_project(objectives=aiming_at([0, 0]), solver={"command": "solve"}), None)
    earlier = [EarlierResult({"x1": 0, "x2": 0}, {"miss": 0.0}), EarlierResult({"x1": 1, "x2": 1}, {"cp": [1, 1]})]
    steering.add_earlier(run, earlier)
    same = steering.continue_as_new(run, run.problem, None)
    moved = steering.continue_as_new(run, run.problem.replace(objectives=aiming_at([3, 3])), None)
    assert (results.load(same).values.tolist(), results.load(moved).values.tolist()) == ([[0.0], [1.0]], [[4.0]])


def test_the_limit_on_earlier_results_holds_across_tables(make_project, monkeypatch):
    run = lifecycle.start(make_project(), None)
    monkeypatch.setattr(limits, "EVALUATIONS", 3)
    earlier = [EarlierResult({"x1": k / 10, "x2": 0}, {"f": k}) for k in range(4)]
    assert steering.add_earlier(run, earlier[:3]) == 3
    with pytest.raises(InputError, match="at most 3 earlier results"):
        steering.add_earlier(run, earlier[2:])


def test_a_design_added_after_a_stopping_rule_fired_is_still_solved(make_project):
    run = drive(lifecycle.start(make_project(), None, {"algorithm": "auto", "seed": None, "stop_at_value": 5}))
    added = steering.add_design(run, {"x1": 0.5, "x2": 0.5})
    assert results.load(drive(run), [added.number]).values.tolist() == [[0.5]]
    assert run.state == Run.State.FINISHED


def test_a_failure_whose_outputs_the_new_problem_accepts_becomes_a_result(make_project):
    def solve(design):
        return {"Cd": design["x1"]} if design["x2"] < 0.7 else {"Cd": 0, "error": "mesh failed"}

    project = make_project(objectives=[{"name": "drag"}], solver={"command": "solve"})
    first = drive(lifecycle.start(project, None), solve)
    found = results.load(steering.continue_as_new(first, first.problem.replace(objectives=[{"name": "Cd"}]), None))
    assert (len(found), found.ok.tolist()) == (20, (found.points[:, 1] < 0.7).tolist())
    assert found.values[found.ok, 0].tolist() == found.points[found.ok, 0].tolist()
    assert set(found.reasons) == {"", "mesh failed"}


@pytest.mark.parametrize("name", ["cp.csv", "other.csv"])
def test_a_continued_run_reads_a_target_from_the_projects_files_as_they_are_now(make_project, name):
    project = make_project(
        objectives=[{"name": "miss", "curve": "cp", "target": "cp.csv"}], solver={"command": "solve"}
    )
    run = lifecycle.start(projects.change_files(project, {"cp.csv": files.store([b"1\n2\n"])}, None), None)
    projects.change_files(project, {name: files.store([b"3\n4\n"])}, None)
    aimed = run.problem.replace(objectives=[{"name": "miss", "curve": "cp", "target": name}])
    continued = steering.continue_as_new(Run.objects.get(pk=run.pk), aimed, None)
    assert (continued.problem.objectives[0].target.y, continued.files) == ((3, 4), run.files)

from contextlib import nullcontext

import pytest

from optserver import InputError
from optserver.coordinator.loop import Coordinator
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from optserver.runs import continuing, lifecycle, projects, results, steering
from optserver.runs.models import Run
from optserver.runs.steering import EarlierResult
from optserver.storage import files
from optserver.transfer import exports, imports
from optserver_worker.protocols import dakota
from tests.making import FakeSlots, drive, sphere


@pytest.fixture
def finished(make_project):
    return drive(lifecycle.start(make_project(), None))


@pytest.mark.parametrize("algorithm", ["auto", "ipe", "ga"])
def test_a_continued_run_learns_from_old_results_and_obeys_new_bounds(make_project, algorithm):
    first = drive(lifecycle.start(make_project(), None, {"algorithm": algorithm}))
    moved = first.problem.replace(variables=[{"name": name, "lower": 0.5, "upper": 2} for name in ("x2", "x1")])
    found = results.load(drive(continuing.continue_as_new(first, moved, None)))
    assert found.points[:20, ::-1].tolist() == results.load(first).points.tolist()
    assert (len(found), found.ok.all()) == (40, True)
    assert found.points[20:].min() >= 0.5
    assert found.points[found.front].min() >= 0.5


def test_a_new_constraint_judges_old_results_by_the_outputs_that_they_kept(make_project):
    project = make_project(solver={"command": "solve"})
    first = drive(lifecycle.start(project, None), lambda d: sphere(d) | {"mass": d["x1"]})
    stricter = first.problem.replace(constraints=[{"name": "mass", "min": 0.5}])
    found = results.load(continuing.continue_as_new(first, stricter, None))
    assert found.feasible.tolist() == (found.points[:, 0] >= 0.5).tolist()
    assert len(found) == 20


def test_a_run_is_not_continued_with_another_solver(finished):
    with pytest.raises(InputError, match="solver: a continued run keeps it"):
        continuing.continue_as_new(finished, finished.problem.replace(solver={"command": "solve"}), None)
    patient = finished.problem.replace(solver={"builtin": "rastrigin", "timeout": 5})
    assert continuing.continue_as_new(finished, patient, None).evaluations.count() == 20


def test_a_new_target_judges_old_curves_again_and_takes_no_distance_from_the_old_target(make_project):
    def aiming_at(target):
        return [{"name": "miss", "curve": "cp", "target": target}]

    run = lifecycle.start(make_project(objectives=aiming_at([0, 0]), solver={"command": "solve"}), None)
    earlier = [EarlierResult({"x1": 0, "x2": 0}, {"miss": 0.0}), EarlierResult({"x1": 1, "x2": 1}, {"cp": [1, 1]})]
    steering.add_earlier(run, earlier)
    same = continuing.continue_as_new(run, run.problem, None)
    moved = continuing.continue_as_new(run, run.problem.replace(objectives=aiming_at([3, 3])), None, "some")
    assert (results.load(same).values.tolist(), results.load(moved).values.tolist()) == ([[0.0], [1.0]], [[4.0]])


def test_a_failure_whose_outputs_the_new_problem_accepts_becomes_a_result(make_project):
    def solve(design):
        return {"Cd": design["x1"]} if design["x2"] < 0.7 else {"Cd": 0, "error": "mesh failed"}

    project = make_project(objectives=[{"name": "drag"}], solver={"command": "solve"})
    first = drive(lifecycle.start(project, None), solve)
    found = results.load(continuing.continue_as_new(first, first.problem.replace(objectives=[{"name": "Cd"}]), None))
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
    continued = continuing.continue_as_new(Run.objects.get(pk=run.pk), aimed, None)
    assert (continued.problem.objectives[0].target.y, continued.files) == ((3, 4), run.files)


def test_results_are_left_behind_only_once_the_user_has_heard_of_it(make_project):
    project = make_project(solver={"command": "solve"})
    first = drive(lifecycle.start(project, None), lambda d: sphere(d) | ({"mass": 1} if d["x1"] > 0.5 else {}))
    lacking = int((results.load(first).points[:, 0] <= 0.5).sum())
    partly, misspelt = (first.problem.replace(constraints=[{"name": name, "max": 2}]) for name in ("mass", "mas"))
    with pytest.raises(InputError, match=f"{lacking} of 20 results cannot be carried over: {lacking} × expected mass"):
        continuing.continue_as_new(first, partly, None)
    with pytest.raises(InputError, match="20 of 20 results"):
        continuing.continue_as_new(first, misspelt, None, "some")
    assert project.runs.count() == 1
    continued = continuing.continue_as_new(first, partly, None, "some")
    assert (continued.evaluations.count(), f"{lacking} of 20" in continued.message) == (20 - lacking, True)
    assert continuing.continue_as_new(first, misspelt, None, "all").evaluations.count() == 0


def test_a_continued_runs_page_links_to_its_parent_and_its_failures_keep_their_logs(make_project, client, owner):
    first, slots = lifecycle.start(make_project(), None), FakeSlots()
    drive(first, rounds=1, slots=slots)
    slots.report(slots.claim(1)[0], None, reason="exit status 1", log="negative volume")
    address = continuing.continue_as_new(first, first.problem, None).get_absolute_url()
    client.force_login(owner)
    assert f'Continues <a href="{first.get_absolute_url()}">' in client.get(address).text
    first.delete()
    assert "negative volume" in client.get(f"{address}evaluations/9/").text


def solve_once(make_project, returned, **keys):
    project = make_project(**{"solver": {"command": "solve"}} | keys)
    return drive(lifecycle.start(project, None, {"algorithm": "lhs", "budget": 1}), lambda design: returned)


def test_a_failure_stays_one_when_an_objective_takes_the_name_of_its_error(make_project):
    first = solve_once(make_project, {"f": 300, "error": "not converged"})
    aimed = first.problem.replace(objectives=[{"name": "error", "formula": "abs(f - 300)"}])
    found = results.load(continuing.continue_as_new(first, aimed, None))
    assert (found.statuses.tolist(), found.reasons) == (["failed"], ["not converged"])


def test_a_failure_does_not_pass_by_its_solvers_own_value_for_a_formula(make_project):
    first = solve_once(make_project, {"lift": 1, "ratio": 0}, objectives=[{"name": "ratio", "formula": "lift / drag"}])
    assert results.load(continuing.continue_as_new(first, first.problem, None)).statuses.tolist() == ["failed"]


def test_pressures_with_swapped_sides_give_no_misfit_in_a_continued_run(make_project):
    stations, pressures = [1, 0.5, 0, 0.5, 1], [0, -1, 1, 0.3, 0]
    fitted = [{"name": "misfit", "curve": "cp", "target": {"x": stations, "y": pressures}}]
    returned = {"f": 1, "cp": {"x": stations, "y": pressures[::-1]}}
    failed = solve_once(make_project, returned, objectives=fitted)
    assert results.load(continuing.continue_as_new(failed, failed.problem, None)).statuses.tolist() == ["failed"]
    unfitted = solve_once(make_project, returned)
    with pytest.raises(InputError, match="sides swapped"):
        continuing.continue_as_new(unfitted, unfitted.problem.replace(objectives=fitted), None)


def test_imported_pressures_with_swapped_sides_give_no_misfit(make_project):
    stations, pressures = [1, 0.5, 0, 0.5, 1], [0, -1, 1, 0.3, 0]
    fitted = [{"name": "misfit", "curve": "cp", "target": {"x": stations, "y": pressures}}]
    unfitted = solve_once(make_project, {"f": 1, "cp": {"x": stations, "y": pressures[::-1]}})
    twice = continuing.continue_as_new(unfitted, unfitted.problem, None)
    run = lifecycle.start(make_project(name="fit", objectives=fitted, solver={"command": "solve"}), None)
    columns = find_columns("".join(exports.as_json(unfitted)).encode(), run.problem)
    imports.add_to(run, read_results(columns, run.problem))
    assert "sides swapped" in results.load(run).reasons[0]
    with pytest.raises(InputError, match="sides swapped"):
        continuing.continue_as_new(twice, twice.problem.replace(objectives=fitted), None)


X1, X2 = ({"name": name, "lower": 0, "upper": 1} for name in ("x1", "x2"))


@pytest.mark.parametrize(
    ("protocol", "change", "order"),
    [
        ("dakota", {"objectives": [{"name": "ratio", "formula": "lift / drag"}]}, "lift, drag"),
        ("dakota", {"variables": [X1 | {"step": 0.1}, X2]}, "x2, x1"),
        ("easy", {"objectives": [{"name": "lift"}], "constraints": [{"name": "drag", "max": 1}]}, "lift, drag"),
        ("easy", {"objectives": [{"name": "lift", "goal": "maximize"}], "constraints": []}, "lift"),
        ("easy", {"constraints": [{"name": "drag", "max": 3}]}, "drag, drag"),
        ("easy", {"constraints": []}, None),
        ("easy", {"variables": [X2, X1]}, "x2, x1"),
        ("easy", {"variables": [X1 | {"step": 0.1}, X2]}, None),
        ("dakota", {"constraints": [{"name": "lift", "min": 3}]}, None),
        ("json", {"variables": [X2, X1], "objectives": [{"name": "ratio", "formula": "lift / drag"}]}, None),
    ],
)
def test_a_solver_that_goes_by_position_keeps_its_order(make_project, protocol, change, order):
    keys = {"objectives": [{"name": "drag"}], "constraints": [{"name": "lift", "min": 1}]}
    first = solve_once(make_project, {"drag": 1, "lift": 2}, solver={"command": "solve", "protocol": protocol}, **keys)
    with pytest.raises(InputError, match=f"would become {order}") if order else nullcontext():
        continuing.continue_as_new(first, first.problem.replace(**change), None)


def test_a_new_condition_gives_no_result_to_a_design_that_was_not_solved(make_project):
    run = lifecycle.start(make_project(variables=[X1, X2]), None)
    designs = [{"x1": 0.1, "x2": 0.9}, {"x1": 0.2, "x2": 0.5}, {"x1": 0.8, "x2": 0.9}]
    steering.add_earlier(run, [EarlierResult(design, {"f": design["x2"]}) for design in designs])
    conditional = run.problem.replace(variables=[X1, X2 | {"active_if": "x1 > 0.5"}])
    with pytest.raises(InputError, match="1 of 3 results cannot be carried over: 1 × solved with another value of x2"):
        continuing.continue_as_new(run, conditional, None)
    continued = continuing.continue_as_new(run, conditional, None, "some")
    assert results.load(continued).points.tolist() == [[0.2, 0.5], [0.8, 0.9]]
    wider = run.problem.replace(variables=[X2 | {"active_if": "x1 > 0.5", "upper": 2}, X1])
    assert results.load(continuing.continue_as_new(continued, wider, None)).points.tolist() == [[1, 0.2], [0.9, 0.8]]


@pytest.mark.parametrize(
    ("values", "order"), [({"cells": 9, "mach": 0.8}, "mach, cells"), ({"mach": 0.8, "cells": 9}, "")]
)
def test_a_value_keeps_its_position_when_it_moves_to_the_fidelities(make_project, values, order):
    solver = {"command": "solve", "protocol": "easy"}
    first = solve_once(make_project, {"f": 1}, solver=solver | {"values": values})
    levels = [{"name": "coarse", "values": {"cells": 3}, "cost": 0.1}, {"name": "fine", "values": {"cells": 9}}]
    moved = first.problem.replace(solver=solver | {"values": {"mach": 0.8}}, fidelities=levels)
    with pytest.raises(InputError, match=f"would become x1, x2, {order}") if order else nullcontext():
        continuing.continue_as_new(first, moved, None)


def test_a_value_has_one_position_in_all_cases(make_project):
    cases = [{"name": "a", "values": {"alpha": 2, "mach": 0.8}}, {"name": "b", "values": {"mach": 0.3, "alpha": 7.5}}]
    project = make_project(objectives=[{"name": "a.f"}], cases=cases, solver={"command": "solve", "protocol": "dakota"})
    Coordinator(only={lifecycle.start(project, None).pk}).tick()
    for job in FakeSlots().claim(2):
        assert list(job.design) == ["x1", "x2", "alpha", "mach", "case"]
        assert dakota.parameters(job).split()[3:12:2] == ["x1", "x2", "alpha", "mach", "case"]

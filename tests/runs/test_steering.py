import numpy as np
import pytest

from optserver import InputError
from optserver.coordinator.loop import Coordinator
from optserver.core import limits
from optserver.dispatch import leases
from optserver.runs import lifecycle, projects, results, steering
from optserver.runs.models import Run
from optserver.runs.steering import EarlierResult
from optserver.storage import files
from optserver_worker.job import Heartbeat
from tests.making import FakeSlots, drive, sphere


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
    [({"x1": 2, "x2": 0}, "x1 is 2, outside"), ({"x1": 0}, "no value for x2")],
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


def fail_to_the_right(design):
    return {"error": "mesh failed"} if design["x1"] > 0.5 else sphere(design)


def count_calls(run):
    calls = []
    drive(run, lambda design: calls.append(design) or sphere(design))
    return len(calls)


@pytest.mark.parametrize(
    ("halt", "state"), [(lifecycle.cancel, "cancelled"), (lifecycle.pause, "paused"), (lifecycle.stop, "finished")]
)
def test_a_design_or_a_retry_is_solved_by_itself_and_does_not_start_the_search_again(make_project, halt, state):
    run = drive(lifecycle.start(make_project(), None, {"budget": 40}), fail_to_the_right, rounds=1)
    halt(run)
    steering.add_design(run, {"x1": 0.25, "x2": 0.5})
    assert (count_calls(run), run.state) == (1, state)
    failures = steering.retry_failures(run)
    assert (count_calls(run), run.state, failures > 0) == (failures, state, True)


def test_a_design_added_to_a_used_up_budget_raises_it_by_one(finished):
    steering.add_design(finished, {"x1": 0.25, "x2": 0.5})
    assert (count_calls(finished), finished.problem.run.budget) == (1, 21)
    assert (finished.state, finished.message) == ("finished", "The budget is used up.")


def test_cancelled_retries_are_the_failures_that_they_were(make_project):
    run = drive(lifecycle.start(make_project(), None), fail_to_the_right)
    before, slots = results.load(run), FakeSlots()
    steering.retry_failures(run)
    [job] = slots.claim(1)
    lifecycle.cancel(run)
    after = results.load(run)
    assert (after.statuses.tolist(), after.reasons) == (before.statuses.tolist(), before.reasons)
    slots.report(job, {"f": 7.0})
    assert results.load(run, [job.number]).values.tolist() == [[7.0]]


def test_a_stopping_rule_that_is_met_ends_no_retry(make_project):
    run = lifecycle.start(make_project(), None, {"stop_at_value": 1})
    steering.add_earlier(run, [EarlierResult({"x1": k / 20, "x2": 0}, None if k else {"f": 0}) for k in range(14)])
    assert (steering.retry_failures(run), count_calls(run), run.message) == (13, 13, "Stopped, as f reached 1.")


def test_a_pause_holds_the_requests_made_before_it(make_project):
    run = drive(lifecycle.start(make_project(), None), fail_to_the_right, rounds=1)
    steering.retry_failures(run)
    lifecycle.pause(run)
    steering.add_design(run, {"x1": 0.25, "x2": 0.5})
    assert count_calls(run) == 1
    lifecycle.resume(run)
    assert results.load(drive(run)).ok.all()


def test_an_evaluation_that_is_stopped_frees_its_slot_and_stays_stopped(make_project):
    run, slots = lifecycle.start(make_project(), None), FakeSlots()
    Coordinator().tick()
    [job] = slots.claim(1)
    steering.cancel_evaluation(run, job.number)
    assert leases.heartbeat(slots.token, Heartbeat(worker=slots.info, leases=[job.lease])) == [job.lease]
    lifecycle.cancel(run)
    lifecycle.resume(run)
    found = results.load(drive(run))
    assert (run.message, found.reasons[0]) == ("The budget is used up.", "stopped by hand")
    assert (found.ok.sum(), found.calls.sum()) == (19, 20)


def test_a_stopped_evaluation_that_was_retried_is_resumed_with_its_run(make_project):
    run = lifecycle.start(make_project(), None)
    Coordinator().tick()
    steering.cancel_evaluation(run, 1)
    steering.retry_failures(run, [1])
    lifecycle.cancel(run)
    lifecycle.resume(run)
    assert run.evaluations.get(number=1).status == "queued"


def test_a_trial_can_be_stopped_and_tried_again(make_project):
    run = steering.try_design(make_project(), {"x1": 0.5, "x2": 1}, None).run
    FakeSlots().claim()
    steering.cancel_evaluation(run, 1)
    assert (count_calls(run), run.state) == (0, "cancelled")
    steering.retry_failures(run, [1])
    assert (count_calls(run), run.state) == (1, "finished")


def test_after_a_script_is_mended_a_retry_says_that_it_runs_the_old_one(make_project, client, owner):
    project = projects.change_files(make_project(solver={"command": "sh go"}), {"go": files.store([b"exit 1"])}, None)
    run = drive(lifecycle.start(project, None), lambda design: None)
    assert steering.describe_solver_changes(run) == ""
    projects.change_files(project, {"go": files.store([b"mended"])}, None)
    client.force_login(owner)
    address = run.get_absolute_url()
    assert "go changed in the project" in client.get(f"{address}evaluations/2/").text
    assert "go changed" in client.post(f"{address}steer/retry", {"evaluation": 2}).json()["remark"]
    client.post(f"{address}steer/try-again", {"evaluation": 2})
    trial = project.runs.get(is_trial=True)
    assert (trial.files, results.load(trial).points.tolist()) == (project.files, results.load(run, [2]).points.tolist())


def test_a_mistyped_result_that_was_excluded_gives_way_to_its_correction(make_project):
    run = lifecycle.start(make_project(), None)
    mistyped, corrected = ([EarlierResult({"x1": 0, "x2": 0}, {"f": value})] for value in (710, 71))
    steering.add_earlier(run, mistyped)
    steering.set_excluded(run, 1, True)
    assert [steering.add_earlier(run, table) for table in (mistyped, corrected, corrected)] == [0, 1, 0]
    found = results.load(run)
    assert found.values[found.front].tolist() == [[71]]

import uuid
from datetime import timedelta
from itertools import chain, count
from types import SimpleNamespace

import numpy as np
import pytest
from django.utils import timezone

from optserver import Optimizer
from optserver.coordinator import stopwatch
from optserver.coordinator.loop import Coordinator
from optserver.coordinator.stepping import Stale, Stepper
from optserver.core.run_rules import HOPELESS
from optserver.core.search.engine import Search
from optserver.dispatch import eligibility, expiry
from optserver.findings.stall import find_stall
from optserver.runs import continuing, events, lifecycle, results, steering
from optserver.runs.models import Attempt, Checkpoint, Event, Run
from tests.making import FakeSlots, drive, sphere

ALGORITHMS = ["auto", "ipe", "ga"]


def start(project, **settings):
    return lifecycle.start(project, None, settings)


def designs_of(run):
    return [run.problem.design(point) for point in results.load(run).points]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_has_the_designs_of_the_python_interface_however_often_its_coordinator_restarts(make_project, algorithm):
    run = start(make_project(), algorithm=algorithm, budget=40)
    slots = FakeSlots(slots=3)
    while run.state == Run.State.RUNNING:
        drive(run, rounds=1, slots=slots)

    optimizer, expected = Optimizer(run.problem), []
    while designs := optimizer.ask():
        expected += designs
        for design in designs:
            optimizer.tell(design, sphere(design))
    assert designs_of(run) == expected
    assert len(expected) == 40


def test_a_curve_run_has_the_same_designs_across_restarts(make_project):
    project = make_project(
        objectives=[{"name": "error", "curve": "c", "target": [0.3, 0.1, 0.2]}], solver={"command": "solve"}
    )

    def solve(design):
        return {"c": [design["x1"], design["x2"] ** 2, design["x1"] * design["x2"]]}

    whole = drive(start(project, algorithm="auto", budget=32), solve)
    broken = start(project, algorithm="auto", budget=32)
    while broken.state == Run.State.RUNNING:
        drive(broken, solve, rounds=1)
    assert designs_of(broken) == designs_of(whole)


def test_a_list_between_two_limits_is_searched_as_its_two_ends_are(make_project):
    def solve(design):
        band = [design["x1"] - 0.2, design["x2"] ** 2, -design["x1"] * design["x2"]]
        return sphere(design) | {"band": band, "low": min(band), "high": max(band)}

    def begin(*constraints):
        project = make_project(constraints=constraints, solver={"command": "solve"})
        return start(project, algorithm="auto", budget=24, noisy=False)

    apart = drive(begin({"name": "low", "min": -0.1}, {"name": "high", "max": 0.1}), solve)
    together = begin({"name": "band", "min": -0.1, "max": 0.1})
    while together.state == Run.State.RUNNING:
        drive(together, solve, rounds=1)
    assert designs_of(together) == designs_of(apart)


def test_a_steady_run_refills_a_slot_without_waiting_for_the_others(make_project):
    run, slots = start(make_project(), algorithm="auto", seed=None), FakeSlots(slots=4)
    coordinator = Coordinator()
    coordinator.tick()
    jobs = slots.claim()
    slots.report(jobs[0], sphere(jobs[0].design), seconds=1000)
    coordinator.tick()
    assert [job.number for job in slots.claim()] == [5]
    assert run.generations.count() == 1


def test_a_seeded_run_waits_for_its_whole_generation(make_project):
    run, slots = start(make_project(), algorithm="auto"), FakeSlots(slots=20)
    coordinator = Coordinator()
    coordinator.tick()
    jobs = slots.claim()
    for job in jobs[1:]:
        slots.report(job, sphere(job.design))
    coordinator.tick()
    assert (len(jobs), slots.claim()) == (8, [])
    assert eligibility.remark(run, 20) == "A batch of 8 leaves 12 of 20 slots idle; raise batch to use them."


def test_a_batch_bounds_the_solvers_that_run_at_once(make_project):
    start(make_project(), batch=3)
    Coordinator().tick()
    assert [len(FakeSlots().claim()), len(FakeSlots().claim())] == [3, 0]


def test_a_solver_that_always_fails_stops_the_run_and_says_why(make_project):
    run = drive(start(make_project(), budget=400), lambda design: {"Cd": 1.0})
    assert run.state == Run.State.FAILED
    assert "expected f, found Cd" in run.message
    assert results.load(run).failed.sum() == HOPELESS


def test_resuming_a_failed_run_gives_it_another_chance(make_project):
    run = drive(start(make_project(), budget=60), lambda design: None)
    lifecycle.resume(run)
    assert drive(run).state == Run.State.FINISHED
    assert results.load(run).ok.sum() == 60 - HOPELESS


@pytest.mark.parametrize("steady", [True, False])
def test_quick_failures_do_not_stop_a_run_whose_slow_solves_are_still_under_way(make_project, steady):
    run, slots = start(make_project(), budget=200, population=64, batch=64, steady=steady), FakeSlots(slots=64)
    coordinator = Coordinator(only={run.pk})
    coordinator.tick()
    jobs = slots.claim()
    slow = [job for job in jobs if job.design["x1"] <= 0.5]
    assert len(jobs) - len(slow) >= HOPELESS
    for job in jobs:
        if job not in slow:
            slots.report(job, None)
    coordinator.tick()
    run.refresh_from_db()
    assert (run.state, run.evaluations.count()) == (Run.State.RUNNING, len(jobs))
    for job in slow:
        slots.report(job, sphere(job.design))
    assert drive(run, slots=slots).state == Run.State.FINISHED


def test_a_failed_run_that_is_continued_tries_designs_of_its_own(make_project):
    failed = drive(start(make_project(), budget=30), lambda design: None)
    assert failed.state == Run.State.FAILED
    continued = drive(continuing.continue_as_new(failed, failed.problem, None))
    assert (continued.state, results.load(continued).ok.sum()) == (Run.State.FINISHED, 30)


def test_an_earlier_success_does_not_let_a_broken_solver_spend_the_budget(make_project):
    run = start(make_project(), budget=400)
    steering.add_earlier(run, [steering.EarlierResult({"x1": 0.0, "x2": 0.0}, {"f": 0.0})])
    assert drive(run, lambda design: {"Cd": 1.0}).state == Run.State.FAILED
    assert results.load(run).failed.sum() < 2 * HOPELESS


def test_failures_count_against_the_budget_and_the_run_ends(make_project):
    run = drive(start(make_project(), budget=30), lambda d: None if d["x1"] > 0.5 else sphere(d))
    found = results.load(run)
    assert (run.state, len(found)) == (Run.State.FINISHED, 30)
    assert found.failed.tolist() == (found.points[:, 0] > 0.5).tolist()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_ends_when_a_finite_space_is_used_up(make_project, algorithm):
    variables = [{"name": name, "type": "integer", "lower": 1, "upper": 3} for name in "ab"]
    run = drive(start(make_project(variables=variables), algorithm=algorithm))
    assert (run.state, run.message) == (Run.State.FINISHED, "No new design is left.")
    assert sorted((d["a"], d["b"]) for d in designs_of(run)) == [(a, b) for a in (1, 2, 3) for b in (1, 2, 3)]


def test_the_baseline_is_evaluated_first_with_every_bit(make_project):
    variables = [{"name": "x", "lower": 0, "upper": 1, "baseline": 0.12345678901234568}]
    run = drive(start(make_project(variables=variables)))
    assert designs_of(run)[0] == {"x": 0.12345678901234568}
    assert results.load(run).origins.tolist() == ["baseline"] + 19 * ["search"]


def test_a_run_stops_at_its_target_value(make_project):
    run = drive(start(make_project(), budget=400, stop_at_value=0.05))
    found = results.load(run)
    assert run.state == Run.State.FINISHED
    assert "f reached 0.05" in run.message
    assert np.nanmin(found.values) <= 0.05
    assert len(found) < 400


def test_a_second_coordinator_cannot_take_the_same_step_twice(make_project):
    run = start(make_project())
    first, second = Stepper(run), Stepper(run)
    first.advance([], slots=1)
    with pytest.raises(Stale):
        second.advance([], slots=1)
    assert run.evaluations.count() == 10


def test_an_algorithm_that_breaks_pauses_only_its_own_run(make_project, monkeypatch):
    broken, sound = start(make_project(), seed=1), start(make_project(), seed=2)
    step = Search.step
    monkeypatch.setattr(Search, "step", lambda self, n: 1 / 0 if self.settings.seed == 1 else step(self, n))
    Coordinator().tick()
    broken.refresh_from_db()
    assert (broken.state, sound.evaluations.count()) == (Run.State.PAUSED, 10)
    assert "ZeroDivisionError" in broken.message


def test_events_are_numbered_without_gaps_and_name_every_change(make_project):
    run = drive(start(make_project()))
    numbers = list(Event.objects.filter(run=run).order_by("pk").values_list("number", flat=True))
    assert numbers == list(range(1, events.cursor(run.pk) + 1))
    assert events.since(run.pk, 0).subjects[events.EVALUATIONS] == set(range(1, 21))


def test_predictions_are_stored_in_the_users_sign_and_never_as_results(make_project):
    project = make_project(objectives=[{"name": "f", "goal": "maximize"}])
    found = results.load(drive(start(project, algorithm="ipe", budget=40), lambda d: {"f": 100 + d["x1"]}))
    assert np.array_equal(found.values[:, 0], 100 + found.points[:, 0])
    assert found.predicted[-1, 0] == pytest.approx(100.5, abs=1)


def test_running_time_counts_only_while_a_coordinator_attends_to_the_run(make_project, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now, process_time=lambda: 0.0)
    monkeypatch.setattr(stopwatch, "time", clock)
    run, name = start(make_project(), stop_after=20), uuid.uuid4()

    def attend(coordinator, *gaps):
        for gap in gaps:
            clock.now += gap
            coordinator.tick()
        run.refresh_from_db()
        return run.state, run.seconds

    assert attend(Coordinator(name=name), 0, 2, 2) == ("running", 4)
    restarted = Coordinator(name=name)
    assert attend(restarted, 3600, 2) == ("running", 6)
    assert attend(restarted, 3600) == ("running", 6 + stopwatch.LONGEST_IDLE)  # suspended
    assert attend(restarted, 4, 4, 4) == ("finished", 23)


def test_leases_do_not_outlast_a_clock_that_was_set_back(make_project, settings):
    run = start(make_project())
    Coordinator().tick()
    FakeSlots().claim(1)
    later = timezone.now() + timedelta(hours=1)
    Checkpoint.objects.update(held_until=later)
    Attempt.objects.update(renewed_at=later)
    Coordinator(name=(name := uuid.uuid4())).tick()
    expiry.rewind_times()
    settings.LEASE_SECONDS = 0
    expiry.expire_leases()
    assert (Checkpoint.objects.get(run=run).holder, Attempt.objects.get().state) == (name, "expired")


def test_a_run_says_since_when_it_is_no_longer_improving(make_project):
    run, values = (
        start(make_project(), algorithm="auto", budget=24, noisy=False),
        chain([5, 3, 1], count(1 - 1e-5, -1e-5)),
    )
    assert find_stall(drive(run, lambda design: {"f": next(values)}, rounds=2)) is None
    assert str(find_stall(drive(run, lambda design: {"f": next(values)}))) == "No longer improving since evaluation 3."

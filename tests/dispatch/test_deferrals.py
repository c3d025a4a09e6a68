"""Waits before another attempt."""

from datetime import timedelta

import pytest
from django.utils import timezone

from optserver.coordinator.loop import Coordinator
from optserver.runs import guests, lifecycle
from optserver.runs.models import Attempt, Run
from tests.making import FakeSlots, drive

DENIED = {"reason": "license denied", "try_later": True}


@pytest.fixture
def run(make_project):
    project = make_project(solver={"command": "solve", "retries": 1}, run={"algorithm": "ga", "budget": 1, "seed": 1})
    run = lifecycle.start(project, None)
    Coordinator(only={run.pk}).tick()
    return run


def test_try_later_doubles_its_wait_up_to_five_minutes_and_costs_nothing(run, team):
    slots = FakeSlots(team)
    for seconds in (1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300):
        (job,) = slots.claim_when_due()
        before, wait = timezone.now(), timedelta(seconds=seconds)
        slots.report(job, **DENIED)
        slots.report(job, **DENIED)
        assert before + wait <= run.evaluations.get().not_before <= timezone.now() + wait
    assert slots.claim() == []

    slots.report(*slots.claim_when_due(), {"f": 1})
    assert list(drive(run).evaluations.values_list("status", "failures")) == [("ok", 0)]


def test_after_an_hour_of_try_later_the_run_pauses_says_why_and_can_go_on(run, team):
    slots = FakeSlots(team)
    slots.report(*slots.claim(), **DENIED)
    Run.objects.update(deferred_since=timezone.now() - timedelta(minutes=61))
    slots.report(*slots.claim_when_due(), **DENIED)
    run.refresh_from_db()
    assert (run.state, run.message.endswith("license denied")) == ("paused", True)
    assert guests.load_run(run.pk, is_for_guest=True).message == "No solver could start for an hour."

    lifecycle.resume(run)
    slots.report(*slots.claim(), **DENIED)
    run.refresh_from_db()
    assert run.state == "running"


def test_a_run_does_not_pause_over_refused_jobs_while_slurm_has_one_of_its_own(make_project, team):
    run, slots = lifecycle.start(make_project(solver={"command": "solve"}), None), FakeSlots(team)
    Coordinator(only={run.pk}).tick()
    taken, refused = slots.claim(2)
    Attempt.objects.filter(pk=taken.lease).update(batch_job="7")
    Run.objects.update(deferred_since=timezone.now() - timedelta(hours=2))
    slots.report(refused, reason="Slurm did not take the job", try_later=True)
    run.refresh_from_db()
    assert run.state == "running"


@pytest.mark.parametrize("batch_job", ["", "7"])
def test_solvers_that_say_try_later_only_after_hours_of_work_do_not_go_on_for_ever(make_project, team, batch_job):
    run, slots = lifecycle.start(make_project(solver={"command": "solve"}), None), FakeSlots(team)
    Coordinator(only={run.pk}).tick()
    jobs, states = dict(zip((1, 2, 3), slots.claim(3), strict=True)), []
    Run.objects.update(deferred_since=timezone.now() - timedelta(hours=3))
    for hours, job in jobs.items():
        started_at = timezone.now() - timedelta(hours=hours)
        Attempt.objects.filter(pk=job.lease).update(started_at=started_at, batch_job=batch_job)
    for hours in (2, 3):  # while one has run for longer, it may have got past the trouble
        slots.report(jobs[hours], reason="a solver changed a read-only file", try_later=True, seconds=3600 * hours)
        states.append(Run.objects.get().state)
    assert states == ["running", "paused"]


def test_a_retry_waits_a_second(run, team):
    slots, before = FakeSlots(team), timezone.now()
    slots.report(*slots.claim(), reason="exit status 1")
    assert run.evaluations.get().not_before >= before + timedelta(seconds=1)

"""The server's side of the lease protocol."""

import threading
import uuid
from collections import Counter
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import OperationalError
from django.utils import timezone

from optserver.coordinator.loop import Coordinator
from optserver.dispatch import eligibility, expiry, leases, worker_status
from optserver.runs import lifecycle
from optserver.runs.models import Attempt, Run
from optserver.teams.models import Team
from optserver_worker.job import DISK_FULL, Heartbeat
from tests.making import FakeSlots, drive


@pytest.fixture
def start(make_project):
    def started(**keys):
        run = lifecycle.start(make_project(**keys), None)
        Coordinator(only={run.pk}).tick()
        return run

    return started


def beat(slots, *jobs, **fields):
    return leases.heartbeat(slots.token, Heartbeat(worker=slots.info, leases=[job.lease for job in jobs], **fields))


def fall_silent(seconds=61):
    Attempt.objects.update(renewed_at=timezone.now() - timedelta(seconds=seconds))
    expiry.expire_leases()


def first(run):
    return run.evaluations.get(number=1)


def test_a_silent_worker_s_design_is_queued_again_and_the_first_result_wins(start, team):
    run, slow, other = start(), FakeSlots(team), FakeSlots(team)
    (lost,) = slow.claim(1)
    fall_silent()
    (again,) = other.claim(1)
    assert (again.number, again.design) == (lost.number, lost.design)

    slow.report(lost, {"f": 1})
    assert beat(other, again) == [again.lease]
    other.report(again, {"f": 2})
    slow.report(lost, {"f": 3})
    assert first(run).outputs == {"f": 1}
    assert [attempt.late_outputs for attempt in first(run).attempts.all()] == [None, {"f": 2}]
    assert drive(run).evaluations.count() == 20


def test_a_failure_of_a_worker_that_was_cut_off_does_not_end_the_solve_that_replaced_it(start, team):
    run, cut_off, other = start(), FakeSlots(team), FakeSlots(team)
    for slots in (cut_off, other):
        slots.report(*slots.claim(1), {"f": 1})
    (lost,) = cut_off.claim(1)
    fall_silent()
    (again,) = other.claim(1)
    cut_off.report(lost, reason="exit status 1: the licence server does not answer")
    assert beat(other, again) == []
    other.report(again, {"f": 2})
    assert run.evaluations.get(number=lost.number).outputs == {"f": 2}


def test_heartbeats_hold_a_lease_and_bring_back_one_that_expired(start, team):
    run, slots = start(), FakeSlots(team)
    (job,) = slots.claim(1)
    for _ in range(leases.MOST_EXPIRIES + 1):
        fall_silent()
        assert first(run).status == "queued"
        assert beat(slots, job, logs={job.lease: "step\0 1"}) == []
        expiry.expire_leases()
        assert first(run).status == "running"
    assert first(run).attempts.get().log == "step\ufffd 1"


def test_a_design_that_kills_every_worker_fails_in_the_end(start, team):
    run = start()
    for _ in range(leases.MOST_EXPIRIES):
        assert FakeSlots(team).claim(1)[0].number == 1
        fall_silent()
    assert (first(run).status, first(run).reason) == ("failed", "its worker was lost 5 times")


def test_the_server_s_own_downtime_expires_nothing(start, team, monkeypatch):
    run = start()
    FakeSlots(team).claim(1)
    Attempt.objects.update(renewed_at=timezone.now() - timedelta(minutes=10))
    now, seen = [0.0], {}

    class Clock(threading.Event):
        def wait(self, seconds):
            seen[now[0]] = first(run).status
            now[0] += 600 if now[0] == 50 else seconds  # the machine sleeps
            return now[0] > 720

    monkeypatch.setattr(expiry.time, "time", lambda: now[0])
    monkeypatch.setattr(expiry, "close_old_connections", lambda: None)
    expiry.watch(Clock())
    assert (seen[50], seen[700], seen[720]) == ("running", "running", "queued")


def test_a_claim_whose_answer_was_lost_and_a_leaving_worker_s_leases_come_back_early(start, team):
    run, slots = start(), FakeSlots(team)
    _, held = slots.claim(2)
    beat(slots, held)
    assert first(run).status == "running"
    fall_silent(20)
    beat(slots, held)
    assert (first(run).status, first(run).expiries) == ("queued", 0)

    beat(slots, leaving=True)
    assert not run.evaluations.filter(status="running").exists()
    assert slots.claim() == []


def test_retries_are_recorded_and_only_the_last_attempt_counts(start, team):
    run, slots = start(solver={"builtin": "rastrigin", "retries": 1}), FakeSlots(team)
    slots.report(slots.claim_when_due(1)[0], reason="licence")
    slots.report(slots.claim_when_due(1)[0], {"f": 1})
    for _ in range(2):
        slots.report(slots.claim_when_due(1)[0], {"f": "NaN"})
    assert list(first(run).attempts.values_list("state", "reason")) == [("failed", "licence"), ("ok", "")]
    second = run.evaluations.get(number=2)
    assert (first(run).status, second.reason, second.attempts.count()) == ("ok", "f is not finite", 2)


def test_a_result_that_comes_after_a_cancel_is_kept(start, team):
    run, slots = start(), FakeSlots(team)
    done, killed = slots.claim(2)
    lifecycle.cancel(run)
    slots.report(done, {"f": 1})
    slots.report(killed, reason="killed by SIGTERM")
    assert list(run.evaluations.order_by("number").values_list("status", flat=True)[:2]) == ["ok", "cancelled"]


def test_runs_share_slots_evenly_and_one_slot_takes_turns(start, team):
    runs, slots = [start() for _ in range(3)], FakeSlots(team)
    jobs = slots.claim(6)
    assert Counter(job.run for job in jobs) == {run.pk: 2 for run in runs}
    served = []
    for _ in range(6):
        (job,) = slots.claim(1)
        slots.report(job, {"f": 1})
        served.append(job.run)
    assert Counter(served) == {run.pk: 2 for run in runs}


def test_a_run_waits_for_a_worker_with_its_tags_and_says_so(start, team):
    run = start(solver={"builtin": "rastrigin", "tags": ["gpu", "su2"]})
    assert FakeSlots(team, tags=["gpu"]).claim() == FakeSlots().claim() == []
    assert eligibility.remark(run, eligibility.slots_for(run, eligibility.available())).startswith(
        "Waiting for a worker with"
    )
    assert len(FakeSlots(team, tags=["su2", "gpu", "big"]).claim()) == 8


def test_a_token_reaches_only_its_team_s_jobs(start, team):
    run, ours, theirs = start(), FakeSlots(team), FakeSlots(Team.objects.create(name="Crash"))
    (job,) = ours.claim(1)
    assert theirs.claim() == []
    with pytest.raises(PermissionDenied):
        theirs.report(job, {"f": 1})
    assert beat(theirs, job, logs={job.lease: "forged"}, released=[job.lease]) == [job.lease]
    with pytest.raises(PermissionDenied):
        eligibility.check_in(theirs.token, ours.info)
    assert (first(run).status, first(run).attempts.get().log) == ("running", "")
    ours.report(job.model_copy(update={"lease": uuid.uuid4()}), {"f": 1})  # of a run that was deleted: passed over


def test_revoking_a_token_queues_its_work_again_at_once(start, team, owner):
    run, slots = start(), FakeSlots(team)
    slots.claim(1)
    worker_status.revoke_token(slots.token, team, owner)
    assert first(run).status == "queued"
    assert eligibility.available() == []


def test_a_worker_s_full_disk_pauses_the_run_only_if_no_other_worker_is_left(start, team):
    run, workers = start(), [FakeSlots(team), FakeSlots(team)]
    states = []
    for slots in workers:
        (job,) = slots.claim(1)
        slots.info = slots.info.model_copy(update={"trouble": f"{DISK_FULL} (/scratch)"})
        beat(slots, released=[job.lease])
        run.refresh_from_db()
        states.append(run.state)
    assert states == ["running", "paused"]
    assert run.message == "A worker's disk is full; the Workers page says which. Make room, then resume."
    assert first(run).status == "queued"


@pytest.mark.parametrize(("has_recovered", "state"), [(False, "paused"), (True, "running")])
def test_workers_whose_disks_fill_in_turn_do_not_solve_for_ever(start, team, has_recovered, state):
    one, other, run = FakeSlots(team), FakeSlots(team), start()

    def fill_disk(slots):
        (job,), sound = slots.claim(1), slots.info
        slots.info = sound.model_copy(update={"trouble": f"{DISK_FULL} (/scratch)"})
        beat(slots, released=[job.lease])
        slots.info = sound  # it has emptied the solver's folder

    fill_disk(one)
    (job,) = one.claim(1)
    if has_recovered:
        one.report(job, {"f": 1})
    fill_disk(other)
    assert Run.objects.get(pk=run.pk).state == state


def test_the_server_s_full_disk_pauses_the_run_which_then_resumes(start, monkeypatch):
    run = start()
    with monkeypatch.context() as patch:
        patch.setattr("shutil.disk_usage", lambda path: type("Usage", (), {"free": 0}))
        assert "disk is full" in drive(run).message
    assert run.state == Run.State.PAUSED
    lifecycle.resume(run)
    assert drive(run).state == Run.State.FINISHED


def test_a_full_disk_under_postgresql_pauses_the_run(make_project, monkeypatch):
    import psycopg

    def refuse(*arguments, **options):
        raise OperationalError from psycopg.errors.DiskFull()

    monkeypatch.setattr("optserver.runs.models.Generation.save", refuse)
    assert "disk is full" in drive(lifecycle.start(make_project(), None)).message

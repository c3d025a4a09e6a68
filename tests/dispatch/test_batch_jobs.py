"""The server's side of batch jobs, which go on while no worker watches them."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from optserver.coordinator.loop import Coordinator
from optserver.dispatch import eligibility, expiry, leases
from optserver.runs import licences, lifecycle
from optserver.runs.models import Attempt, Worker
from optserver.teams.models import Team
from optserver_worker.job import BatchNote, Heartbeat
from tests.making import FakeSlots


@pytest.fixture
def run(make_project, team):
    licences.set_seats(team, "ansys", 1, None)
    solver = {"command": "solve", "licences": {"ansys": 1}}
    run = lifecycle.start(make_project(solver=solver, run={"algorithm": "ga", "budget": 1, "seed": 1}), None)
    Coordinator(only={run.pk}).tick()
    return run


def beat(slots, **fields):
    return leases.heartbeat(slots.token, Heartbeat(worker=slots.info, **fields))


def submit(slots, wait=""):
    (job,) = slots.claim()
    beat(slots, leases=[job.lease], notes={job.lease: BatchNote(job="7", wait=wait)})
    return job.lease


def fall_silent(minutes):
    then = timezone.now() - timedelta(minutes=minutes)
    Attempt.objects.update(renewed_at=then)
    Worker.objects.update(seen_at=then)
    expiry.expire_leases()


def test_a_job_keeps_its_design_for_ten_minutes_and_goes_on_with_a_later_worker(run, team):
    lease, later = submit(FakeSlots(team)), FakeSlots(team)
    fall_silent(9)
    assert later.claim() == []
    fall_silent(11)
    assert run.evaluations.get().status == "queued"

    with pytest.raises(PermissionDenied):
        beat(FakeSlots(Team.objects.create(name="Other")), leases=[lease], attached=[lease])
    assert beat(later, leases=[lease], attached=[lease]) == []
    assert later.claim() == []
    assert list(run.evaluations.values_list("status", "expiries")) == [("running", 0)]


def test_a_cancelled_job_holds_its_seat_until_a_later_worker_has_ended_it(run, team):
    lease, later = submit(FakeSlots(team)), FakeSlots(team)
    lifecycle.cancel(run)
    fall_silent(5)
    other = lifecycle.start(run.project, None)
    Coordinator(only={other.pk}).tick()
    assert later.claim() == []
    assert beat(later, leases=[lease], attached=[lease]) == [lease]
    beat(later, released=[lease])
    assert len(later.claim()) == 1


def test_a_design_whose_job_ends_for_no_known_reason_fails_the_fifth_time(run, team):
    slots = FakeSlots(team)
    for is_lost in [False] * 6 + [True] * 5:
        lease = submit(slots)
        beat(slots, released=[lease], lost=[lease] * is_lost)
    assert run.evaluations.get().reason == "its worker was lost 5 times"


def test_a_share_link_reads_only_the_common_reasons_for_a_wait(run, team):
    submit(FakeSlots(team), "ReqNodeNotAvail, UnavailableNodes:cfd7")
    assert eligibility.remark(run, 1).endswith("queue: ReqNodeNotAvail, UnavailableNodes:cfd7.")
    assert eligibility.remark(run, 1, public=True) == "Its job waits in the cluster's queue."


def test_an_attempt_starts_when_its_job_leaves_the_queue(run, team):
    lease, starts = submit(slots := FakeSlots(team), "Priority"), []
    for wait in ("Resources", "", "suspended", ""):
        beat(slots, leases=[lease], notes={lease: BatchNote(job="7", wait=wait)})
        starts.append(Attempt.objects.get().started_at)
    assert starts[0] < starts[1] == starts[3]

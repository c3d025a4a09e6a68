"""Licence seats, which all of a team's runs share."""

import uuid

import pytest

from optserver.coordinator.loop import Coordinator
from optserver.core.errors import InputError
from optserver.core.solver import Solver
from optserver.dispatch import eligibility
from optserver.runs import licences, lifecycle
from optserver_worker.job import BatchNote
from tests.dispatch.test_batch_jobs import fall_silent
from tests.dispatch.test_leases import beat
from tests.making import FakeSlots


def start(make_project, **needs):
    run = lifecycle.start(make_project(solver={"command": "solve", "licences": needs}), None)
    Coordinator(only={run.pk}).tick()
    return run


def test_runs_and_workers_share_a_team_s_seats_and_a_report_frees_them(make_project, team):
    licences.set_seats(team, "ansys", 5, None)
    one, other = FakeSlots(team), FakeSlots(team)
    start(make_project, ansys=2)
    first, _ = one.claim()
    late = start(make_project, ansys=2)
    assert other.claim() == []
    assert "other runs hold 4 of 5 seats" in eligibility.remark(late, 16)

    one.report(first, {"f": 1})
    assert [job.run for job in other.claim()] == [late.pk]


def test_a_cancelled_solver_holds_its_seat_until_its_worker_has_ended_it(make_project, team):
    licences.set_seats(team, "ansys", 1, None)
    slots, cancelled = FakeSlots(team), start(make_project, ansys=1)
    (job,) = slots.claim()
    start(make_project, ansys=1)
    lifecycle.cancel(cancelled)
    assert beat(slots, job) == [job.lease]
    assert slots.claim() == []

    beat(slots)
    assert len(slots.claim()) == 1


@pytest.mark.parametrize(
    ("limit", "batch_job", "is_own", "minutes_held"),
    [
        ({"timeout": 3600}, "", False, 60),
        ({"resources": {"time": "1h"}, "timeout": 7200}, "7", True, 60),
        ({"timeout": 3600}, "", True, 0),
        ({}, "", False, 0),
    ],
)
def test_a_silent_worker_s_seat_is_kept_while_its_solver_may_run(
    make_project, team, limit, batch_job, is_own, minutes_held
):
    licences.set_seats(team, "ansys", 1, None)
    silent, other = FakeSlots(None if is_own else team), FakeSlots(team)
    run = lifecycle.start(make_project(solver={"command": "solve", "licences": {"ansys": 1}} | limit), None)
    Coordinator(only={run.pk}).tick()
    (job,) = silent.claim()
    beat(silent, job, notes={job.lease: BatchNote(job=batch_job)})
    if batch_job:
        silent.token.delete()  # as when `optserver run` ends
    fall_silent(minutes_held)
    assert other.claim() == []
    assert ("gone silent" in eligibility.remark(run, 8)) == bool(minutes_held)
    fall_silent(minutes_held + 2)
    assert len(other.claim()) == 1


def test_a_worker_that_is_started_again_frees_the_seats_of_the_one_before(make_project, team):
    licences.set_seats(team, "ansys", 1, None)
    run = lifecycle.start(make_project(solver={"command": "solve", "licences": {"ansys": 1}, "timeout": 3600}), None)
    Coordinator(only={run.pk}).tick()
    (slots := FakeSlots(team)).claim()
    fall_silent(2)
    slots.info = slots.info.model_copy(update={"id": uuid.uuid4()})
    assert len(slots.claim()) == 1


def test_a_licence_with_no_count_or_too_few_seats_is_refused(make_project, team):
    with pytest.raises(InputError, match="no count for the licence ansys"):
        start(make_project, ansys=2)
    licences.set_seats(team, "ansys", "1", None)
    with pytest.raises(InputError, match="needs 2 of the licence ansys, and the team has 1"):
        start(make_project, ansys=2)


def test_resources_are_read_with_their_units_and_refused_without():
    resources = Solver.from_dict(
        {"command": "solve", "resources": {"memory": "1.5 GB", "time": "1-02:00:00"}}
    ).resources
    assert (resources.megabytes, resources.seconds) == (1536, 26 * 3600)
    for key, example in (("memory", "16G"), ("time", "3h50m")):
        with pytest.raises(InputError, match=example):
            Solver.from_dict({"command": "solve", "resources": {key: 30}})

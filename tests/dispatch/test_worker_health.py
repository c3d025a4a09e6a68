"""A broken worker costs no budget, and a failing design is not blamed on its worker."""

import random

import pytest

from optserver.coordinator import ownership
from optserver.coordinator.loop import Coordinator
from optserver.dispatch import eligibility, worker_health
from optserver.runs import lifecycle
from optserver.runs.models import Attempt, Worker
from optserver.web.live import messages
from tests.making import FakeSlots, drive, sphere

SETTINGS = {"algorithm": "ga", "budget": 40, "population": 20, "seed": 1}


def fails_on_the_right(design):
    return {"error": "mesh"} if design["x1"] > 0.7 else sphere(design)


def broken(design):
    return {"error": "no licence"}


def work(run, solvers, seed=0, rounds=2000):
    """Workers claim and report in a random order. `solvers` gives each its function."""
    coordinator, shuffler, held = Coordinator(only={run.pk}), random.Random(seed), {slots: [] for slots in solvers}
    for _ in range(rounds):
        slots = shuffler.choice(list(solvers))
        if held[slots]:
            job = held[slots].pop()
            slots.report(job, solvers[slots](job.design))
        else:
            held[slots] = slots.claim()
        if not any(held.values()):
            coordinator.tick()
            run.refresh_from_db()
            if run.state != "running":
                break
    return run


def outcome(run):
    return [
        (bytes(point), reason) for point, reason in run.evaluations.order_by("number").values_list("point", "reason")
    ]


def set_aside():
    return {worker.pk for worker in Worker.objects.all() if worker.set_aside}


@pytest.fixture
def start(make_project):
    return lambda: lifecycle.start(make_project(run=SETTINGS), None)


@pytest.mark.parametrize("seed", range(3))
def test_two_broken_workers_leave_a_seeded_run_as_it_would_have_been(start, team, seed):
    undisturbed = drive(start(), fails_on_the_right)
    Worker.objects.all().delete()
    sound, bad, worse = FakeSlots(team, 2), FakeSlots(team, 1), FakeSlots(team, 8)
    run = work(start(), {sound: fails_on_the_right, bad: broken, worse: broken}, seed)
    assert outcome(run) == outcome(undisturbed)
    assert worse.info.id in set_aside()
    assert sound.info.id not in set_aside()


def test_a_broken_node_of_a_command_s_own_mpi_job_gets_no_more_work(start):
    run = start()
    with ownership.owning(run):
        lifecycle.resume(run)
        sound, bad = FakeSlots(slots=2, only_run=run.pk), FakeSlots(slots=2, only_run=run.pk)
        work(run, {sound: sphere, bad: broken})
        lifecycle.extend(run, 60)
        Coordinator(only={run.pk}).tick()
        assert set_aside() == {bad.info.id}
        assert (len(bad.claim()), len(sound.claim())) == (0, 2)


def test_a_worker_that_breaks_during_a_run_costs_four_evaluations(start, team):
    calls = iter(range(1000))
    sound, flaky = FakeSlots(team, 1), FakeSlots(team, 1)
    run = work(start(), {sound: sphere, flaky: lambda design: sphere(design) if next(calls) < 2 else broken(design)})
    assert run.evaluations.filter(status="failed").count() == 4
    assert set_aside() == {flaky.info.id}


def test_a_sound_worker_s_first_failure_counts_at_its_first_success_without_a_second_call(start, team):
    run, slots, _ = start(), FakeSlots(team), FakeSlots(team)
    Coordinator(only={run.pk}).tick()
    failing, solved = slots.claim(2)
    slots.report(failing, {"error": "mesh", "cells": 7})
    assert run.evaluations.get(number=1).status == "queued"
    slots.report(solved, {"f": 1})
    evaluation = run.evaluations.get(number=1)
    assert (evaluation.reason, evaluation.outputs["cells"], evaluation.attempts.count()) == ("mesh", 7, 1)


def test_a_broken_worker_s_failure_does_not_count_when_the_sound_one_s_first_design_has_failed(start, team):
    run, sound, bad = start(), FakeSlots(team, 1), FakeSlots(team, 1)
    Coordinator(only={run.pk}).tick()
    sound.report(sound.claim()[0], {"error": "mesh"})
    bad.report(bad.claim()[0], {"error": "no licence"})
    work(run, {sound: sphere, bad: broken})
    assert run.state == "finished"
    assert {reason for _, reason in outcome(run)} <= {"", "mesh"}


def test_a_script_that_fails_everywhere_still_stops_the_run(start, team):
    run = work(start(), dict.fromkeys([FakeSlots(team, 2) for _ in range(3)], broken))
    assert run.state == "failed"
    assert "no licence" in run.message
    assert Attempt.objects.count() <= 20 + 6


def test_a_broken_worker_that_is_left_alone_is_stopped_and_can_be_let_back(start, team):
    run, gone = start(), FakeSlots(team, 20)
    drive(run, rounds=1, slots=gone)
    Worker.objects.update(left=True)
    bad = FakeSlots(team, 1)
    work(run, {bad: broken}, rounds=60)
    assert run.evaluations.filter(status="failed").count() == worker_health.HOPELESS_STREAK
    assert eligibility.remark(run, 0).endswith("test was set aside, since it fails where others succeed: no licence")
    assert messages.state_of(run)["remark"].endswith("cannot serve this run; the Workers page says why.")

    worker_health.let_back(Worker.objects.get(pk=bad.info.id), run)
    assert work(run, {bad: sphere}).state == "finished"

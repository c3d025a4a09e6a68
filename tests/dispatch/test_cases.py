import io
import json

import pytest
from django.core.exceptions import PermissionDenied
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from optserver import InputError, minimize
from optserver.coordinator.loop import Coordinator
from optserver.dispatch import leases
from optserver.runs import continuing, lifecycle, projects, results, steering
from optserver.runs.models import Attempt
from optserver.transfer import exports
from optserver.transfer.archive_export import write_archive
from optserver.transfer.archive_import import read_archive
from tests.making import FakeSlots, drive

MACHS = {"cruise": 0.8, "climb": 0.5, "dive": 0.9}
WING = {
    "objectives": [{"name": "drag", "formula": "sum(CD)"}],
    "cases": [{"name": name, "values": {"mach": mach}} for name, mach in MACHS.items()],
    "solver": {"command": "solve"},
    "run": {"algorithm": "ga", "budget": 4, "population": 2, "seed": 1},
}


def solve(item):
    return {"CD": item["x1"] * item["mach"]}


@pytest.fixture
def start(make_project):
    def start_run(**keys):
        run = lifecycle.start(make_project(**WING | keys), None)
        Coordinator().tick()
        return run

    return start_run


def subjects(jobs):
    return [(job.number, job.design["case"]) for job in jobs]


def test_a_designs_cases_run_side_by_side_and_are_one_evaluation(start):
    run, first, second = start(), FakeSlots(slots=2), FakeSlots(slots=2)
    jobs = first.claim() + second.claim()
    assert subjects(jobs) == [(1, "cruise"), (1, "climb"), (1, "dive"), (2, "cruise")]
    assert (list(jobs[1].design.items())[2:], jobs[1].objectives) == ([("mach", 0.5), ("case", "climb")], ["CD"])
    for job, drag in zip(jobs, (1.0, 2.0, 4.0), strict=False):
        assert run.evaluations.get(number=1).status == "running"
        first.report(job, {"CD": drag}, seconds=drag)
    found = results.load(run, [1])
    assert (found.values.tolist(), found.seconds.tolist()) == ([[7.0]], [7.0])
    assert run.evaluations.get(number=1).outputs == {"cruise.CD": 1, "climb.CD": 2, "dive.CD": 4}


@pytest.mark.parametrize("slots", [1, 4])
def test_a_run_has_the_results_of_the_python_interface_with_any_number_of_slots(start, slots):
    run = drive(start(run={"budget": 10, "seed": 3}), solve, slots=FakeSlots(slots=slots))
    expected = [result.outputs["drag"] for result in minimize(solve, run.problem).results()]
    assert (results.load(run).values[:, 0].tolist(), Attempt.objects.count()) == (expected, 30)


def test_a_retry_repeats_only_the_case_that_failed(start):
    run = start(solver={"command": "solve", "retries": 1})
    drive(run, lambda item: {"error": "stalled"} if item["case"] == "climb" else solve(item))
    assert (set(results.load(run).reasons), Attempt.objects.count()) == ({"stalled in case climb"}, 4 * (2 + 2))
    steering.retry_failures(run, [1])
    lifecycle.cancel(run)
    assert results.load(run, [1]).reasons == ["stalled in case climb"]
    steering.retry_failures(run)
    calls = []
    found = results.load(drive(run, lambda item: calls.append(item["case"]) or solve(item)))
    assert (calls, run.state) == (4 * ["climb"], "finished")
    assert found.values[:, 0] == pytest.approx(2.2 * found.points[:, 0])


def test_a_lost_worker_costs_only_its_own_cases_and_never_fails_a_design_by_their_number(start):
    run, slots = start(), FakeSlots(slots=3)
    done, *lost = slots.claim()
    slots.report(done, {"CD": 1.0})
    for _ in range(leases.MOST_EXPIRIES - 1):
        for job in lost:
            leases.take_back(job.lease, Attempt.State.EXPIRED)
        assert run.evaluations.get(number=1).status == "queued"
        lost = slots.claim(2)
        assert subjects(lost) == [(1, "climb"), (1, "dive")]


def test_a_paused_run_starts_no_more_cases_and_its_archive_goes_on_with_the_rest(start, team):
    run, slots = start(), FakeSlots(slots=1)
    [job] = slots.claim()
    lifecycle.pause(run)
    assert slots.claim() == []
    slots.report(job, {"CD": 100.0})
    copy = read_archive(io.BytesIO(b"".join(write_archive(run.project))), team, None).runs.get()
    lifecycle.resume(copy)
    found = results.load(drive(copy, solve))
    assert found.values[0, 0] == pytest.approx(100 + 1.4 * found.points[0, 0])
    assert Attempt.objects.filter(evaluation__run=copy).count() == 12


def test_a_worker_that_fails_every_case_costs_no_design(start):
    run, broken, sound = start(), FakeSlots(slots=3), FakeSlots(slots=3)
    for job in broken.claim():
        broken.report(job, None, reason="no licence")
    assert results.load(drive(run, solve, slots=sound)).ok.all()


def test_a_continued_run_keeps_the_results_of_the_cases_that_did_not_change(start):
    run = drive(start(), solve)
    fewer = continuing.continue_as_new(run, run.problem.replace(cases=WING["cases"][:2]), None)
    assert results.load(fewer).values[:, 0] == pytest.approx(1.3 * results.load(run).points[:, 0])
    faster = [*WING["cases"][:2], {"name": "dive", "values": {"mach": 1.1}}]
    with pytest.raises(InputError, match="4 of 4 results cannot be carried over"):
        continuing.continue_as_new(run, run.problem.replace(cases=faster), None)


def test_a_case_reaches_the_solver_and_so_takes_the_permission_to_set_up_code(start, owner):
    project = start().project
    with pytest.raises(PermissionDenied):
        projects.update(project, project.problem.replace(cases=WING["cases"][:2]), None, owner)


def test_an_export_has_each_cases_outputs(start):
    [first, *_] = json.loads("".join(exports.as_json(drive(start(), solve))))["evaluations"]
    assert first["outputs"]["climb.CD"] == 0.5 * first["design"]["x1"]


STEPS = ["claim", "claim", "succeed", "succeed", "fail", "expire", "pause", "resume", "cancel", "retry", "stop one"]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 3)), min_size=12, max_size=30))
def test_whatever_happens_a_case_that_succeeded_is_not_solved_again_and_every_design_ends_whole(start, steps):
    run, slots, jobs, solved = start(run=WING["run"] | {"budget": 2}), FakeSlots(), [], []

    def succeed(job):
        solved.extend(subjects([job]))
        slots.report(job, solve(job.design))

    for step, pick in steps:
        jobs = [job for job in jobs if Attempt.objects.get(pk=job.lease).state == "leased"]
        with_a_job = {
            "succeed": succeed,
            "fail": lambda job: slots.report(job, None),
            "expire": lambda job: leases.take_back(job.lease, Attempt.State.EXPIRED),
            "stop one": lambda job: steering.cancel_evaluation(run, job.number),
        }
        if step == "claim":
            jobs += slots.claim(pick + 1)
        elif step not in with_a_job:
            (steering.retry_failures if step == "retry" else getattr(lifecycle, step))(run)
        elif jobs:
            with_a_job[step](jobs[pick % len(jobs)])
        assert len(set(subjects(jobs))) == len(jobs)
    lifecycle.cancel(run)
    steering.retry_failures(run, [1, 2])
    for job in slots.claim():
        succeed(job)
    found = results.load(run)
    assert sorted(solved) == sorted((number, case) for number in (1, 2) for case in MACHS)
    assert found.values[:, 0] == pytest.approx(2.2 * found.points[:, 0])
    slots.token.delete()

"""Pruning through the lease protocol, with solves that settle towards their results."""

import io

import numpy as np
import pytest

from optserver.coordinator.loop import Coordinator
from optserver.core.errors import InputError
from optserver.dispatch import leases
from optserver.findings import progress_chart
from optserver.runs import lifecycle, replay, results, steering
from optserver.runs.models import Attempt
from optserver.transfer import archive_export, archive_import, exports
from optserver_worker.job import Heartbeat
from optserver_worker.progress import SolverProgress
from tests.making import FakeSlots

STEPS = 40
SOLVER = {"command": "solve"}
RUN = {"algorithm": "ga", "budget": 24, "population": 8, "prune": True}


def solve(design):
    load = design.get("load", 1)
    return {"f": load * (1 + (design["x1"] - 0.3) ** 2 + (design["x2"] - 0.6) ** 2), "g": 2 + design["x1"]}


def show(design, steps, names=("f", "g")):
    settling = 1 + (2 + 0.1 * design["x2"]) * np.exp(-np.arange(1, steps + 1) / 2)
    columns = {name: (solve(design)[name] * settling).tolist() for name in names}
    return SolverProgress(steps=list(range(1, steps + 1)), columns=columns, kept=steps)


def drive(run, beats=(5, 14), backwards=False, **shown):
    """Returns the steps that solvers ran."""
    coordinator, slots, ran = Coordinator(only={run.pk}), FakeSlots(slots=32), 0
    while True:
        coordinator.tick()
        run.refresh_from_db()
        if not (jobs := slots.claim()) and run.has_ended:
            return ran
        for steps in beats:
            progress = {job.lease: show(job.design, steps, **shown) for job in jobs}
            stopped = leases.heartbeat(slots.token, Heartbeat(worker=slots.info, leases=[*progress], progress=progress))
            jobs, ran = [job for job in jobs if job.lease not in stopped], ran + steps * len(stopped)
        for job in jobs[:: -1 if backwards else 1]:
            slots.report(job, solve(job.design), seconds=1, progress=show(job.design, STEPS, **shown))
            ran += STEPS


@pytest.fixture
def start(make_project, monkeypatch):
    """A run without a seed prunes by other rules than one with, so its random numbers are fixed here instead."""
    generator = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=None: generator(1 if seed is None else seed))
    return lambda settings=None, **keys: lifecycle.start(
        make_project(solver=SOLVER, run=RUN | (settings or {}), **keys), None
    )


def list_truths(found, name="f"):
    return np.array([solve(found.problem.design(point))[name] for point in found.points])


def test_hopeless_solves_end_early_cost_their_share_and_teach_the_search(start, team):
    run = start({"population": 6, "budget": 15})
    ran, found = drive(run), results.load(run)
    pruned, truths = found.pruned, list_truths(found)
    assert len(found) > 20 and pruned.sum() >= 8 and not found.failed.any()
    assert found.front.tolist() == (truths == truths.min()).tolist()
    assert np.isnan(found.values[pruned]).all() and found.costs.sum() == pytest.approx(ran / STEPS, rel=0.05)
    assert "f was not going to beat the best" in found.reasons[pruned.argmax()]
    assert "".join(exports.as_csv(run)).count(",pruned,") == pruned.sum()

    history = replay.build_history(found)
    assert history.objectives[pruned, 0] == pytest.approx(truths[pruned], rel=0.05)
    assert not history.ok[pruned].any() and not history.failed.any()

    archive = io.BytesIO(b"".join(archive_export.write_archive(run.project)))
    copy = archive_import.read_archive(archive, team, None).runs.get()
    np.testing.assert_array_equal(results.load(copy).extrapolated, found.extrapolated)
    assert results.load(copy).costs.tolist() == found.costs.tolist()
    chart = progress_chart.describe(copy, "", [], None)
    assert (chart["columns"], [curve["status"] for curve in chart["curves"]]) == (["f", "g"], found.statuses.tolist())
    assert progress_chart.describe(copy, "g", [], chart["cursor"])["curves"] == []

    number = int(found.numbers[pruned][0])
    assert steering.retry_failures(run) == 0
    assert steering.retry_failures(run, [number]) == 1
    steering.cancel_evaluation(run, number)
    assert results.load(run, [number]).pruned[0]
    steering.retry_failures(run, [number])
    assert drive(run) == STEPS
    finished = results.load(run, [number])
    assert (finished.values[0, 0], finished.costs[0], finished.reasons) == (truths[number - 1], 1, [""])


@pytest.mark.parametrize(
    "keys",
    [
        {"objectives": [{"name": "f"}, {"name": "g"}]},
        {
            "objectives": [{"name": "worst", "formula": "max(f)"}],
            "constraints": [{"name": "g", "min": 2.2}],
            "cases": [{"name": "light", "values": {"load": 1}}, {"name": "heavy", "values": {"load": 2}}],
        },
    ],
)
def test_a_seeded_run_is_the_same_whenever_its_progress_is_heard(start, keys):
    runs = [start({"seed": 3, "budget": 13}, **keys) for _ in range(2)]
    assert drive(runs[0]) < drive(runs[1], beats=(), backwards=True)
    watched, unwatched = map(results.load, runs)
    assert watched.pruned.any() and len(watched) > 13 >= watched.costs.sum() > 12
    for name in ("points", "statuses", "reasons", "costs", "values", "extrapolated"):
        np.testing.assert_array_equal(getattr(watched, name), getattr(unwatched, name))

    # What a solver returned before it could be stopped is not lost.
    number, attempts = int(unwatched.numbers[unwatched.pruned][0]), Attempt.objects.count()
    steering.retry_failures(runs[1], [number])
    assert results.load(runs[1], [number]).ok[0] and Attempt.objects.count() == attempts


@pytest.mark.parametrize("settings", [{"algorithm": "lhs", "seed": 1}, {"algorithm": "sobol", "batch": 4}])
def test_a_plan_has_its_budget_of_designs_and_pruning_only_shortens_it(start, settings, client, owner):
    run = start(settings | {"budget": 16})
    ran, found = drive(run), results.load(run)
    assert len(found) == lifecycle.spent(run) == 16 and ran < 15 * STEPS
    number = int(found.numbers[found.pruned][0])
    client.force_login(owner)
    assert b"It cost 0." in client.get(run.evaluations.get(number=number).get_absolute_url()).content
    steering.retry_failures(run, [number])
    drive(run)
    assert results.load(run, [number]).ok[0] and lifecycle.spent(run) == run.problem.run.budget == 16


def test_auto_goes_on_from_an_output_that_shows_no_progress(start):
    run = start({"algorithm": "auto", "seed": 1, "budget": 15, "batch": 6}, constraints=[{"name": "g", "max": 2.9}])
    drive(run, names=["f"])
    found = results.load(run)
    assert found.pruned.any() and found.values[found.front, 0] < 1.05
    assert found.extrapolated[found.pruned, 1] == pytest.approx(list_truths(found, "g")[found.pruned], abs=0.05)


def test_a_result_that_comes_after_its_pruning_counts_in_an_unseeded_run(start):
    run, slots = start({"algorithm": "lhs", "batch": 8, "budget": 8}), FakeSlots()
    Coordinator(only={run.pk}).tick()
    *better, worst = sorted(slots.claim(), key=lambda job: solve(job.design)["f"])
    for job in better:
        slots.report(job, solve(job.design), progress=show(job.design, STEPS))
    beat = Heartbeat(worker=slots.info, leases=[worst.lease], progress={worst.lease: show(worst.design, 30)})
    assert leases.heartbeat(slots.token, beat) == [worst.lease]
    slots.report(worst, solve(worst.design), progress=show(worst.design, STEPS))
    found = results.load(run)
    assert found.ok.all() and found.costs.sum() == pytest.approx(8)


@pytest.mark.parametrize(("load", "is_pruned"), [(1, False), (50, True)])
def test_a_retry_is_judged_by_its_own_progress(make_project, load, is_pruned):
    settings = {"algorithm": "lhs", "batch": 8, "budget": 8, "prune": True}
    run, slots = lifecycle.start(make_project(solver=SOLVER | {"retries": 1}, run=settings), None), FakeSlots()
    Coordinator(only={run.pk}).tick()
    best, *worse = sorted(slots.claim(), key=lambda job: solve(job.design)["f"])
    for job in worse:
        slots.report(job, solve(job.design), progress=show(job.design, STEPS))
    slots.report(best, reason="diverged", progress=show(best.design | {"load": 50}, 30))
    (retry,) = slots.claim_when_due()
    shown = {retry.lease: show(retry.design | {"load": load}, 25)}
    stopped = leases.heartbeat(slots.token, Heartbeat(worker=slots.info, leases=[retry.lease], progress=shown))
    assert bool(stopped) == is_pruned


def test_without_prune_progress_is_only_shown(start):
    run = start({"prune": False, "budget": 8})
    assert drive(run, beats=[20]) == 8 * STEPS
    assert len(progress_chart.describe(run, "g", [], None)["curves"]) == 8


def test_a_builtin_has_no_progress_to_prune_by(make_project):
    with pytest.raises(InputError, match="prune: needs a solver of your own"):
        lifecycle.start(make_project(), None, {"prune": True})

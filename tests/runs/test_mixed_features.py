"""Whatever features a problem mixes, its results come through every way of carrying them with every bit."""

import io
import os
import random

import numpy as np
import pytest
from django.test import Client

from optserver import InputError, Optimizer
from optserver.access import sharing
from optserver.core.space import Space
from optserver.formats.earlier_results import read_results
from optserver.formats.result_columns import find_columns
from optserver.runs import continuing, licences, lifecycle, projects, results, steering
from optserver.transfer import archive_export, archive_import, exports, imports
from tests.making import FakeSlots
from tests.mixed_solver import solve
from tests.mixing import ALLOY, CASES, LEVELS, RIBS, X, Y, advance, write_mixed_problem

SEEDS = [int(seed) for seed in os.environ.get("MIXED_SEEDS", "0 1 3").split()]
PAGES = ("", "evaluations/2/", "report", "export.csv", "export.json")


def draw_problem(rng):
    def some(*entries):
        return [entry for entry in entries if rng.random() < 0.4]

    def maybe(chance=0.5, **keys):
        return keys if rng.random() < chance else {}

    is_manual, cases = rng.random() < 0.2, rng.choice([[], CASES])
    high, chance = "high." * bool(cases), 0.1 if is_manual else 0.5
    targets = {"step": [0.3, 0.1, 0.4], "bode": [0.7, -0.1]}
    curves = [{"curve": high + name, "target": target, "sigma": 0.1} for name, target in targets.items()]
    objectives = rng.choice([[{"name": f"{high}drag"}]] * 3 + [[{"name": "misfit", "curves": curves}], []])
    objectives = objectives + rng.choice(
        [[]] * 4
        + [[{"name": "cost", "formula": "x + 2 * y"}]]
        + [[{"name": "merit", "formula": "mean(stress) / (1 + x)", "goal": "maximize"}]]
    )
    constraints = some(
        {"name": "total", "formula": "x + y", **rng.choice([{"max": 1.2}, {"min": 0.9, "max": 0.9}])},
        {"name": "stress", "max": 2.5},
        {"name": "drag", "min": 0.1},
        {"name": "margin", "formula": "3 - sum(stress)", "min": 0},
    )
    program = {"command": "solve"} | maybe(licences={"flow": 2}) | maybe(read_only=["mesh"])
    run = {"algorithm": rng.choice(["auto", "auto", "auto", "ga", "lhs", "sobol", "oat"]), "seed": 1, "population": 6}
    return {
        "name": "mix",
        "variables": [X | maybe(baseline=0.4) | maybe(scatter=0.01), Y | maybe(step=0.05), ALLOY, *some(RIBS)],
        "objectives": objectives,
        "constraints": constraints,
        "outputs": some(
            {"name": "twice", "formula": "2 * sum(drag)"},
            {"name": "lift", "unit": "N"} | ({} if is_manual else {"after": "lift ="}),
        ),
        "cases": cases,
        "solver": ({"manual": True} if is_manual else program) | maybe(values={"noise": 0.05}),
        "run": run | {"budget": 13} | maybe(batch=6) | maybe(chance, prune=True) | maybe(0.3, noisy=True),
    } | maybe(chance, fidelities=LEVELS)


def foresee_refusal(keys):
    run, is_manual = keys["run"], "manual" in keys["solver"]
    refusals = {
        "fidelities: a manual run has none": is_manual and "fidelities" in keys,
        "objectives: at least one is needed": not keys["objectives"] and run["algorithm"] in ("auto", "ga"),
        "prune: needs an objective": not keys["objectives"] and "prune" in run,
        "prune: needs a solver of your own": is_manual and "prune" in run,
    }
    return next((reason for reason, applies in refusals.items() if applies), None)


def summarize(run):
    """Of all but pruned evaluations, which have no result."""
    found = results.load(run, with_other_outputs=True)
    found = found.select(np.flatnonzero(~found.pruned))
    arrays = {name: getattr(found, name) for name in ("statuses", "fidelities", "points", "values", "front")}
    return {name: repr(array.tolist()) for name, array in (arrays | found.other_outputs).items()}, found.reasons


def copy_by_archive(run):
    archive = io.BytesIO(b"".join(archive_export.write_archive(run.project)))
    return archive_import.read_archive(archive, run.project.team, None).runs.get(number=run.number)


def stop(run):
    lifecycle.stop(run)
    run.refresh_from_db()
    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_a_problem_is_refused_at_once_or_its_results_survive_every_transfer(team, owner, client, tmp_path, seed):
    keys = draw_problem(random.Random(seed))
    path = write_mixed_problem(tmp_path, keys)
    licences.set_seats(team, "flow", 10, None)
    if reason := foresee_refusal(keys):
        with pytest.raises(InputError, match=reason):
            lifecycle.start(projects.create(team, *projects.read_folder(path), None), None)
        return
    project, slots = projects.create(team, *projects.read_folder(path), None), FakeSlots(slots=3)
    moved = advance(lifecycle.start(project, None), slots, rounds=3, is_disturbed=True)
    lifecycle.pause(moved)
    lifecycle.resume(moved := copy_by_archive(moved))
    advance(moved, slots, is_disturbed=True)
    slots.token.delete()  # or a row of failures would wait for this idle worker to try them
    run = advance(lifecycle.start(project, None), slots := FakeSlots(slots=16))
    found, expected = results.load(run), summarize(run)
    assert run.state == moved.state == "finished", run.message
    assert summarize(moved) == expected
    assert results.load(moved).costs.tolist() == found.costs.tolist()
    assert found.costs.sum() <= run.problem.run.budget
    assert Space(run.problem).allows(found.points).all()
    assert found.failed.tolist() == (found.points[:, 0] > 0.9).tolist(), found.reasons
    assert not (found.front & (found.pruned | (found.fidelities > 0))).any()

    steering.retry_failures(run)
    assert summarize(advance(run, slots)) == expected
    assert summarize(copy_by_archive(run)) == expected
    starts = [run]
    for export in (exports.as_csv, exports.as_json):
        table = read_results(find_columns("".join(export(run)).encode(), run.problem), run.problem)
        starts.append(stop(imports.start_from(project, table, None)))
        assert summarize(starts[-1]) == expected
    for start in starts:
        continued = stop(continuing.continue_as_new(start, run.problem, None))
        assert summarize(continued) == expected
    lifecycle.resume(continued)
    assert len(results.load(advance(continued, slots, rounds=1))) > len(expected[1]) or run.problem.run.is_plan

    guest = Client()
    guest.get(sharing.share(run, "", None, owner)[1])
    client.force_login(owner)
    for page in PAGES:
        assert client.get(run.get_absolute_url() + page).status_code == 200
        seen = guest.get(run.get_absolute_url() + page)
        assert seen.status_code == 200
        assert b"no mesh" not in seen.getvalue()

    optimizer = Optimizer(run.problem, budget=run.problem.run.budget if run.problem.run.is_plan else 4)
    while items := optimizer.ask():
        for item in items:
            optimizer.tell(item, solve(item))
    assert all(bool(result.reason) == (result.design["x"] > 0.9) for result in optimizer.results())

"""Problems that mix the features, and a way to run them inside the test's own process."""

import shutil

from optserver_worker.job import Heartbeat
from optserver_worker.progress import SolverProgress
from tests import mixed_solver
from tests.making import write_problem

CASES = [{"name": "low", "values": {"load": 1}}, {"name": "high", "values": {"load": 2.5}}]
LEVELS = [{"name": "coarse", "values": {"cells": 80}, "cost": 0.25}, {"name": "fine", "values": {"cells": 320}}]
X, Y = {"name": "x", "lower": 0, "upper": 1}, {"name": "y", "lower": 0, "upper": 1}
ALLOY = {"name": "alloy", "type": "choice", "choices": ["al", "ti"]}
RIBS = {"name": "ribs", "type": "integer", "lower": 1, "upper": 6, "active_if": "alloy == 'ti'"}
EVERYTHING = {
    "name": "mix",
    "variables": [X | {"scatter": 0.01}, Y, ALLOY, RIBS],
    "objectives": [{"name": "worst", "formula": "max(drag)"}],
    "constraints": [{"name": "total", "formula": "x + y", "max": 1.6}, {"name": "stress", "max": 2.4}],
    "outputs": [{"name": "lift", "after": "lift ="}],
    "cases": CASES,
    "fidelities": LEVELS,
    "solver": {
        "command": "python -S solve.py",
        "values": {"noise": 0.01},
        "read_only": ["mesh"],
        "licences": {"flow": 1},
    },
    "run": {"algorithm": "auto", "budget": 6, "population": 6, "batch": 6, "seed": 1, "noisy": True, "prune": True},
}


def write_mixed_problem(folder, keys):
    path = write_problem(folder, **keys)
    shutil.copy(mixed_solver.__file__, folder / "solve.py")
    (folder / "mesh").write_text("shared")
    return path


def advance(run, slots, rounds=200, is_disturbed=False):
    """Returns the run, refreshed. A disturbed one has a restart in each round, early progress and another order."""
    from optserver.coordinator.loop import Coordinator
    from optserver.runs import lifecycle

    coordinator = Coordinator(only={run.pk})
    for _ in range(rounds):
        (Coordinator(only={run.pk}) if is_disturbed else coordinator).tick()
        if run.problem.is_manual:
            _enter_waiting(run)
        _solve_jobs(slots, slots.claim_when_due()[:: -1 if is_disturbed else 1], shows_early=is_disturbed)
        run.refresh_from_db()
        if not lifecycle.is_busy(run):
            break
    return run


def _solve_jobs(slots, jobs, shows_early):
    from optserver.dispatch import leases

    solved, stopped = {job.lease: mixed_solver.solve(job.design, job.number) for job in jobs}, []
    if shows_early:
        shown = {lease: _show(outputs, 12) for lease, outputs in solved.items() if outputs}
        stopped = leases.heartbeat(slots.token, Heartbeat(worker=slots.info, leases=[*solved], progress=shown))
    for job in jobs:
        if not (outputs := solved[job.lease]):
            slots.report(job, reason="exit status 1: no mesh", seconds=0.5)
        elif job.lease not in stopped:
            slots.report(job, outputs, seconds=0.5, progress=_show(outputs, mixed_solver.STEPS))


def _show(outputs, steps):
    columns = {"drag": mixed_solver.show(outputs, steps)}
    return SolverProgress(steps=list(range(1, steps + 1)), columns=columns, kept=steps)


def _enter_waiting(run):
    from optserver.core.experiment import Experiment
    from optserver.runs import experiments
    from optserver.runs.models.evaluation import unpack

    problem, entered = run.problem, []
    for evaluation in experiments.find_waiting(run):
        design, number = problem.design(unpack(evaluation.point)) | problem.values, evaluation.number
        solved = [mixed_solver.solve(design | inputs, number) for inputs in [c.inputs for c in problem.cases] or [{}]]
        if None in solved:
            entered.append(Experiment(number, failure="it broke"))
        else:
            named = [case.qualify(own) for case, own in zip(problem.cases, solved, strict=False)] or solved
            entered.append(Experiment(number, outputs={name: value for own in named for name, value in own.items()}))
    if entered:
        experiments.enter_results(run, entered, None)

"""Runs `auto` with pruning on a real solver: `python -m benchmarks.pruning.live SOLVER`.

Here the search learns from pruned solves, and spends what they save. Each run is set against the recording that has its
seed, by the best feasible result after as many steps as 20, 30, 40 and 60 of the recording's solves take on average.
"""

import json
import sys
import warnings

import numpy as np

from benchmarks.pruning.record import BATCH, RECORDINGS
from benchmarks.pruning.replay import as_solve, build_pruner
from benchmarks.pruning.solvers import FAILURES, SOLVERS
from optserver import Problem
from optserver.core import gate
from optserver.core.history import Outcome
from optserver.core.pruning import FinishedSolve
from optserver.core.search.engine import Search

COSTS = np.array([20, 30, 40, 60])
BUDGET = 40  # two thirds of a recording's


def run_with_pruning(name: str, seed: int) -> list[tuple[float, FinishedSolve, bool]]:
    """For each solve: the steps that it ran, what it would have given in the end, and whether it got there."""
    definition, solver = SOLVERS[name]
    problem = Problem.from_dict(definition).with_settings({"budget": BUDGET, "seed": seed, "noisy": False})
    search, done = Search(problem, problem.run), []
    while len(rows := search.step(BATCH).rows):
        pruner, history = build_pruner(problem, [solve for _, solve, is_whole in done if is_whole]), search.history
        for row in rows[:, None]:
            point = history.points[row[0]]
            try:
                solve = as_solve(problem, point, solver(problem.design(point)))
            except FAILURES:
                history.close(row, Outcome.FAILED)
                continue
            if pruning := pruner.judge_repeatably(point, solve.tables):
                history.prune(row, pruning.extrapolated[None])
                history.charge(row, pruning.share)
            else:
                history.succeed(row, solve.values[None])
            done.append((pruning.step if pruning else solve.tables[""].kept, solve, not pruning))
    return done


def find_bests(problem: Problem, done: list[tuple[float, FinishedSolve, bool]], limits: np.ndarray) -> list[float]:
    steps, values = np.cumsum([ran for ran, _, _ in done]), np.array([solve.values for _, solve, _ in done])
    counts = np.array([is_whole for _, _, is_whole in done]) & (gate.violations(problem, values) == 0)
    return [float(f"{values[counts & (steps <= limit + 0.5), 0].min(initial=np.inf):.5g}") for limit in limits]


def main(name: str) -> None:
    problem = Problem.from_dict(SOLVERS[name][0])
    for path in sorted(RECORDINGS.glob(f"{name}-auto-*.json")):
        solves = [as_solve(problem, np.empty(0), columns) for columns in json.loads(path.read_text())["histories"]]
        whole = [(solve.tables[""].kept, solve, True) for solve in solves]
        limits = COSTS * np.mean([steps for steps, _, _ in whole])
        done = run_with_pruning(name, int(path.stem.rpartition("-")[2]))
        (best,), (true_best,) = (find_bests(problem, d, [np.inf]) for d in (done, [(r, s, True) for r, s, _ in done]))
        print(
            f"{path.stem}: without {find_bests(problem, whole, limits)}, with {find_bests(problem, done, limits[:-1])}"
        )
        print(f"  {len(done)} designs; the true best was {'pruned' if true_best < best else 'kept'}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1])

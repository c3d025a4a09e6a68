"""Replays recorded histories with `prune` and with Optuna's median pruner: `python -m benchmarks.pruning.replay`.

A run is a recording's designs, solved in generations of 4. Those of `auto` keep their order. Those of `lhs` are
shuffled, for several runs. The designs do not react to pruning, so the same best is found unless it is pruned.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import optuna

from benchmarks.pruning.record import BATCH, BUDGET, RECORDINGS
from optserver import Problem
from optserver.core import gate
from optserver.core.checkpoints import ProgressTable
from optserver.core.front import on_front
from optserver.core.pruning import FinishedSolve, Pruner

SHUFFLED_RUNS = 20  # of each solver's `lhs` recordings together
FEWER_RUNS = 10  # the first of those, for the slower measurements
TWO_OBJECTIVES = {"objectives": [{"name": "CD"}, {"name": "CL", "goal": "maximize"}], "constraints": []}
Solves = list[FinishedSolve]
Prune = Callable[[Problem, Solves], Iterator[float]]  # gives the steps that each solve ran


def as_solve(problem: Problem, point: np.ndarray, columns: dict[str, list[float]]) -> FinishedSolve:
    arrays = {name: np.array(columns[name]) for name in problem.output_names}
    count = len(arrays[problem.output_names[0]])
    table = ProgressTable(np.arange(1.0, count + 1), arrays, count)
    return FinishedSolve(point, {"": table}, np.array([values[-1] for values in arrays.values()]))


def build_pruner(problem: Problem, finished: Solves) -> Pruner:
    results = np.array([solve.values for solve in finished]).reshape(-1, len(problem.output_names))
    return Pruner(problem, list(finished), gate.minimized(problem, results[gate.violations(problem, results) == 0]))


def prune_as_optserver(problem: Problem, solves: Solves) -> Iterator[float]:
    finished: Solves = []
    for start in range(0, len(solves), BATCH):
        pruner = build_pruner(problem, finished)
        for solve in solves[start : start + BATCH]:
            if pruning := pruner.judge_repeatably(solve.point, solve.tables):
                yield pruning.step
            else:
                finished.append(solve)
                yield solve.tables[""].kept


def prune_by_median(problem: Problem, solves: Solves, warm_up: float = 0.0) -> Iterator[float]:
    """It sees the objective only. `warm_up` is a share of the median solve's steps."""
    steps = round(warm_up * np.median([solve.tables[""].kept for solve in solves]))
    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_warmup_steps=steps))
    for start in range(0, len(solves), BATCH):
        ended = []
        for solve in solves[start : start + BATCH]:
            values = dict(enumerate(solve.tables[""].columns[problem.output_names[0]].tolist(), 1))
            trial = optuna.trial.create_trial(state=optuna.trial.TrialState.RUNNING)
            for step, value in values.items():
                trial.intermediate_values[step] = value
                if step < len(values) and study.pruner.prune(study, trial):
                    break
            else:
                ended.append(optuna.trial.create_trial(value=value, intermediate_values=values))
            yield step
        study.add_trials(ended)


def measure(problem: Problem, runs: list[Solves], prune: Prune) -> str:
    """How many times less solver time, and in how many runs a design of the true front was pruned."""
    whole = used = lost = 0
    for solves in runs:
        lengths, ran = np.array([solve.tables[""].kept for solve in solves]), np.array(list(prune(problem, solves)))
        results = np.array([solve.values for solve in solves])
        best = on_front(gate.minimized(problem, results), gate.violations(problem, results) == 0)
        whole, used, lost = whole + lengths.sum(), used + ran.sum(), lost + (ran < lengths)[best].any()
    return f"{whole / used:.2f}, {lost} of {len(runs)}"


def load_runs(paths: list, changes: dict) -> tuple[Problem, list[Solves]]:
    recordings = [json.loads(path.read_text()) for path in paths]
    problem = Problem.from_dict(recordings[0]["problem"] | changes)
    point = np.array([variable.lower for variable in problem.variables])  # no output here needs the design
    runs = [[as_solve(problem, point, columns) for columns in recording["histories"]] for recording in recordings]
    if "lhs" in paths[0].stem:
        pool, rng = [solve for run in runs for solve in run], np.random.default_rng(0)
        runs = [[pool[k] for k in rng.permutation(len(pool))[:BUDGET]] for _ in range(SHUFFLED_RUNS)]
    return problem, runs


def group_recordings(solvers: list[str]) -> dict[str, list]:
    groups = defaultdict(list)
    for path in sorted(RECORDINGS.glob("*.json")):
        solver, algorithm, _ = path.stem.split("-")
        if solver in solvers or not solvers:
            groups[f"{solver}, `{algorithm}`"].append(path)
    return groups


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print("| Histories | `prune` | Median pruner | The same, after a fifth of the steps |\n|---|---|---|---|")
    for label, paths in group_recordings(sys.argv[1:]).items():
        problem, runs = load_runs(paths, {})
        peers = [measure(problem, runs[:FEWER_RUNS], partial(prune_by_median, warm_up=share)) for share in (0, 0.2)]
        print(f"| {label} | {measure(problem, runs, prune_as_optserver)} | {' | '.join(peers)} |", flush=True)
        if problem.constraints:
            problem, runs = load_runs(paths, TWO_OBJECTIVES)
            measured = measure(problem, runs[:FEWER_RUNS], prune_as_optserver)
            print(f"| {label}, drag against lift | {measured} | refuses | refuses |")


if __name__ == "__main__":
    main()

"""Calls that `auto` wastes on failures and on near copies, and calls that importance classes save.

python -m benchmarks.short_runs.waste [SEEDS] [PART ...]
"""

import contextlib
import json
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import moocore
import numpy as np
from scipy.spatial.distance import pdist, squareform

import optserver_examples
from benchmarks.short_runs.case import BUDGET, Case, Outputs, reals, vector
from benchmarks.short_runs.protocol import speed_up
from optserver import Optimizer, Problem, minimize


def run(case: Case, budget: int, seed: int, **keys: object) -> Optimizer:
    return minimize(case.solve, Problem.from_dict(case.problem() | keys), budget=budget, batch=4, seed=seed)


def count_failures(found: Optimizer) -> int:
    return sum(bool(result.reason) for result in found.results())


def failing_border(seeds: range) -> None:
    def bowl(d: dict) -> Outputs:
        x = vector(d, "x", 4)
        return None if x.sum() > 2.4 else {"f": 1 + ((x - 0.8) ** 2).sum()}

    def front(d: dict) -> Outputs:
        x = vector(d, "x", 3)
        return None if np.hypot(x[0], x[1]) < 0.6 else {"a": x[0] + (x[2] - 0.3) ** 2, "b": x[1]}

    def report(name: str, case: Case, error: Callable[[Optimizer], float]) -> None:
        runs = [run(case, 100, seed) for seed in seeds]
        print(name, "failures:", *map(count_failures, runs), "errors:", *(f"{error(each):.2%}" for each in runs))

    def lost_volume(found: Optimizer) -> float:
        points = [[result.outputs["a"], result.outputs["b"]] for result in found.front()]
        return 1 - moocore.hypervolume(points, ref=(1, 1)) / (1 - np.pi * 0.6**2 / 4)

    report("bowl", Case(reals("x", 4, 0, 1), bowl), lambda found: found.front()[0].outputs["f"] / 1.16 - 1)
    report("front", Case(reals("x", 3, 0, 1), front, ("a", "b")), lost_volume)


def beam(seeds: range) -> None:
    folder = Path(optserver_examples.__file__).parent / "beam"
    problem = Problem.load(folder / "problem.toml")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), contextlib.redirect_stdout(None):
        # Loading the script solves one design.
        Path("params.json").write_text(json.dumps(Optimizer(problem, seed=0).ask(1)[0]))
        solve = runpy.run_path(str(folder / "solve.py"))["solve"]
        runs = [minimize(lambda d: solve(**d), problem, budget=100, batch=4, seed=seed) for seed in seeds]
    print("beam failures:", *map(count_failures, runs), "on the front:", *(len(each.front()) for each in runs))


def near_copies(seeds: range) -> None:
    case = Case(reals("x", 3, 0, 1), lambda d: {"f": ((vector(d, "x", 3) - 0.3) ** 2).sum()})
    for seed in seeds:
        gaps = squareform(pdist([vector(each.design, "x", 3) for each in run(case, 200, seed).results()], "chebyshev"))
        print("near copies:", *(f"{np.tril(gaps < gap, -1).any(axis=1).sum()} within {gap}" for gap in (1e-5, 1e-3)))


def importance(seeds: range) -> None:
    """A fifth of the variables weigh 30 times as much as the others."""
    for dim in (20, 40):
        weights, centre = np.where(np.arange(dim) < dim // 5, 30, 1), np.random.default_rng(0).uniform(0.1, 0.9, dim)

        def solve(d: dict, weights: np.ndarray = weights, centre: np.ndarray = centre) -> Outputs:
            steps = vector(d, "x", len(centre)) - centre
            return {"f": weights @ (np.exp(2 * steps) - 2 * steps - 1) + (np.diff(steps) ** 2).sum()}

        curves = {}
        for name, marked in {"none": [], "right": range(dim // 5), "wrong": range(dim - dim // 5, dim)}.items():
            variables = reals("x", dim, 0, 1)
            for k in marked:
                variables[k]["importance"] = "high"
            runs = [run(Case(variables, solve), BUDGET, seed, importance={"high": 30}) for seed in seeds]
            values = [[result.outputs["f"] for result in each.results()] for each in runs]
            curves[name] = np.median(np.minimum.accumulate(values, axis=1), axis=0)[3::4]
        print(dim, "variables:", *(f"{name} {speed_up(curves[name], curves['none']):.2f}" for name in curves))


PARTS = {part.__name__: part for part in (failing_border, beam, near_copies, importance)}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        PARTS[name](range(int(sys.argv[1]) if sys.argv[1:] else 5))

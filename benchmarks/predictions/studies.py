"""Results to learn from, after a plan and after an optimization, and true values to judge predictions by."""

import json
from pathlib import Path

import numpy as np

from benchmarks.short_runs.case import Case
from benchmarks.short_runs.tuning import CASES
from optserver.core.optimizer import minimize
from optserver.core.problem import Problem
from optserver.core.space import Space

NAMES = [name for name in CASES if name not in ("airfoil-drag-9", "classifier-5")]  # these two take other libraries
BUDGET, TESTED = 60, 200
NEAR = 0.05  # of each range, to either side of the best design


def make_study(name: str, algorithm: str, seed: int) -> dict:
    case, rng = CASES[name](), np.random.default_rng(seed)
    problem = Problem.from_dict(case.problem())
    space = Space(problem)

    def measure(design: dict) -> dict | None:
        outputs, first = case.solve(design), case.objectives[0]
        return outputs and outputs | {first: outputs[first] + case.noise * rng.standard_normal()}

    run = minimize(measure, problem, algorithm=algorithm, budget=BUDGET, seed=seed, batch=6, noisy=case.noise > 0)
    study = {
        "problem": run.problem.to_dict(),
        "results": describe(space, [(r.design, r.outputs) for r in run.results()]),
    }
    study["tests"] = {"anywhere": solve_at(case, problem, rng.random((TESTED, space.dim)))}
    if algorithm == "auto" and (front := run.front()):
        best = space.to_unit(space.point(front[len(front) // 2].design)[None])
        study["tests"]["near"] = solve_at(case, problem, best + rng.uniform(-NEAR, NEAR, (TESTED, space.dim)))
    return study


def solve_at(case: Case, problem: Problem, unit: np.ndarray) -> list[dict]:
    space = Space(problem)
    designs = map(problem.design, space.to_points(unit))
    return describe(space, [(design, outputs) for design in designs if (outputs := case.solve(design))])


def describe(space: Space, results: list[tuple[dict, dict]]) -> list[dict]:
    """`unit` is the design in the unit cube, with logarithms taken where the problem asks for them."""
    return [
        {"design": design, "outputs": outputs, "unit": space.to_unit(space.point(design)[None])[0].tolist()}
        for design, outputs in results
    ]


def store_studies(folder: Path, seeds: list[int]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for seed in seeds:
        for name in NAMES:
            for algorithm in ("lhs", "auto"):
                paths.append(path := folder / f"{name}.{algorithm}.{seed}.json")
                if not path.exists():
                    path.write_text(json.dumps(make_study(name, algorithm, seed)))
    return paths

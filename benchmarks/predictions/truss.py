"""The tolerances of the ten-bar truss under two loads, judged by many parts. Finite elements give the truth."""

import numpy as np
import scipy.optimize

from optserver import Optimizer, Problem, minimize

NAMES = [f"area{k}" for k in range(1, 11)]
BUDGET, MORE, PARTS = 150, 40, 50_000

JOINTS = 360.0 * np.array([[0, 1], [0, 0], [1, 1], [1, 0], [2, 1], [2, 0]])
STARTS, ENDS = np.transpose([(0, 2), (2, 4), (1, 3), (3, 5), (2, 3), (4, 5), (0, 3), (1, 2), (2, 5), (3, 4)])
LENGTHS = np.linalg.norm(JOINTS[ENDS] - JOINTS[STARTS], axis=1)
DIRECTIONS = (JOINTS[ENDS] - JOINTS[STARTS]) / LENGTHS[:, None]
STRETCH = ((np.eye(6)[ENDS] - np.eye(6)[STARTS])[:, 2:, None] * DIRECTIONS[:, None]).reshape(10, 8)
LOADS = np.transpose([[0, 0, 0, -1e5] * 2, [0, 5e4, 0, -1.5e5] * 2])

LIMITS = {f"sag{k}{load}": 2 for k in range(3, 7) for load in "ab"}
LIMITS |= {f"stress{k}{load}": 25_000 for k in range(1, 11) for load in "ab"}
PROBLEM = {
    "variables": [{"name": name, "lower": 0.1, "upper": 35, "baseline": 30, "scatter": "1%"} for name in NAMES],
    "objectives": [{"name": "weight"}],
    "constraints": [{"name": name, "min": -limit, "max": limit} for name, limit in LIMITS.items()],
}


def analyse(areas: np.ndarray) -> np.ndarray:
    """(n, 10) to the sags and the stresses, (n, 28)."""
    moves = np.linalg.solve(STRETCH.T * (1e7 * areas / LENGTHS)[:, None] @ STRETCH, LOADS)
    return np.hstack([moves[:, 1::2], 1e7 * STRETCH @ moves / LENGTHS[:, None]]).reshape(len(areas), -1)


def solve(design: dict) -> dict:
    areas = np.array([design[name] for name in NAMES])
    return {"weight": 0.1 * areas @ LENGTHS} | dict(zip(LIMITS, analyse(areas[None])[0], strict=True))


def find_optimum(relaxed: str = "") -> dict:
    """By the finite elements themselves, with one limit relaxed by 1% or none."""
    limits = np.array([limit * (1.01 if name == relaxed else 1) for name, limit in LIMITS.items()])
    areas = scipy.optimize.minimize(
        lambda areas: areas @ LENGTHS / 5e4,
        [30, 0.1, 25, 15, 0.1, 2, 10, 20, 20, 0.1],
        bounds=[(0.1, 35)] * 10,
        constraints={"type": "ineq", "fun": lambda areas: 1 - abs(analyse(areas[None])[0]) / limits},
        options={"ftol": 1e-12, "maxiter": 500},
    ).x
    return dict(zip(NAMES, areas, strict=True))


def measure_share(design: dict) -> float:
    scatter = 1 + 0.01 * np.random.default_rng(0).standard_normal((PARTS, 10))
    return float((abs(analyse([design[name] for name in NAMES] * scatter)) <= [*LIMITS.values()]).all(axis=1).mean())


def describe_best(run: Optimizer) -> str:
    best, found = run.front()[0], run.explore().tolerances(outputs=["weight"])
    shares = f"{found.share_feasible:.1%} ({found.least_share:.1%} to {found.most_share:.1%})"
    return f"{best.outputs['weight']:.1f} lb, predicted {shares}, true {measure_share(best.design):.1%}"


def report_truss(seeds: list[int]) -> None:
    optimum = find_optimum()
    weight = solve(optimum)["weight"]
    print(f"The optimum weighs {weight:.2f} lb, and {measure_share(optimum):.1%} of its parts are feasible.")
    for seed in seeds:
        first = minimize(solve, Problem.from_dict(PROBLEM), budget=BUDGET, seed=seed, progress=False)
        print(f"Seed {seed}: the optimum, predicted {first.explore().tolerances(optimum).share_feasible:.1%}")
        print(f"  The run's best: {describe_best(first)}")
        for active in first.explore().active_constraints():
            true_gain = weight - solve(find_optimum(active.name))["weight"]
            print(f"  Relaxing {active.name}: predicted {active.gain} lb, true {true_gain:.2f} lb")
        second = Optimizer(first.explore().keep_share(0.99), budget=MORE)
        for result in first.results():
            second.tell(result.design, result.outputs)
        while designs := second.ask():
            for design in designs:
                second.tell(design, solve(design))
        print(f"  Continued to keep 99%: {describe_best(second)}")

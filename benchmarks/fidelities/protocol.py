"""One run, and how the costs of two optimizers are compared."""

from statistics import geometric_mean

import moocore
import numpy as np

from benchmarks.fidelities.pair import BUDGET, COST, Pair

MARKS = (16, 24, 32, 40, 48)  # costs at which the rival's quality is taken as a goal
GRID = np.arange(1, 20 * BUDGET + 1) / 10  # of costs
TOLERANCE = 1e-3  # of the rival's whole gain: a quality this close to a goal has reached it

Trace = list[tuple[float, float]]
"""The cost so far, and the quality by then."""


def measure_quality(pair: Pair, results: list[list[float]]) -> float:
    """Of fine results: the best feasible value, or minus the hypervolume."""
    feasible = [each[: pair.objectives] for each in results if max(each[pair.objectives :], default=0) <= 0]
    if pair.reference:
        return -float(moocore.hypervolume(feasible, ref=pair.reference)) if feasible else 0.0
    return float(min(feasible, default=[np.inf])[0])


def run_auto(pair: Pair, has_coarse: bool, batch: int, seed: int, budget: int, goal: float = -np.inf) -> Trace:
    """It ends early once it has reached `goal`. Results count in the order in which they were asked for."""
    from optserver import Optimizer, Problem

    names = [f"y{k}" for k in range(pair.objectives + pair.constraints)]
    variables = [{"name": f"x{k}", "lower": low, "upper": high} for k, (low, high) in enumerate(pair.bounds)]
    problem = {
        "variables": variables,
        "objectives": [{"name": name} for name in names[: pair.objectives]],
        "constraints": [{"name": name, "max": 0} for name in names[pair.objectives :]],
        "fidelities": [{"name": "coarse", "cost": COST}, {"name": "fine"}] if has_coarse else [],
    }
    optimizer = Optimizer(Problem.from_dict(problem), budget=budget, batch=batch, seed=seed, noisy=False)
    trace: Trace = []
    spent, results = 0.0, []
    while items := optimizer.ask():
        for item in items:
            x, is_coarse = np.array([item[v["name"]] for v in variables]), item.get("fidelity") == "coarse"
            outputs = [float(value) for value in (pair.coarse if is_coarse else pair.fine)(x)]
            optimizer.tell(item, dict(zip(names, outputs, strict=True)))
            spent += COST if is_coarse else 1
            if not is_coarse:
                results.append(outputs)
                trace.append((round(spent, 6), measure_quality(pair, results)))
        if trace and trace[-1][1] <= goal:
            break
    return trace


def take_median(traces: list[Trace]) -> np.ndarray:
    """The median quality at each cost of `GRID`."""
    curves = [np.array([np.inf, *(q for _, q in t)])[np.searchsorted([c for c, _ in t], GRID + 1e-6)] for t in traces]
    return np.median(curves, axis=0)


def list_goals(theirs: np.ndarray, marks: tuple[float, ...] = MARKS) -> np.ndarray:
    goals = theirs[np.searchsorted(GRID, marks)]
    goals, known = goals[np.isfinite(goals)], theirs[np.searchsorted(GRID, 8) :]
    return goals + TOLERANCE * (known[np.isfinite(known)].max() - goals.min())


def measure_saving(ours: np.ndarray, theirs: np.ndarray, goals: np.ndarray) -> float:
    """Their cost over ours to reach each goal, as a geometric mean. A goal that is never reached costs two budgets."""

    def find_cost(curve: np.ndarray, goal: float) -> float:
        return GRID[np.argmax(curve <= goal)] if curve[-1] <= goal else 2 * BUDGET

    return geometric_mean(find_cost(theirs, goal) / find_cost(ours, goal) for goal in goals)

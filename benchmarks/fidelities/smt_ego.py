"""Multi-fidelity EGO on SMT's multi-fidelity kriging. SMT has the model, and leaves this loop to its user.

Each step takes the design with the most expected improvement, weighted by its chance of being feasible. It is solved
at the cheap level, and at the fine one too if that removes more variance for the square of its cost.
"""

import warnings

import numpy as np
from scipy.stats import norm, qmc

from benchmarks.fidelities.pair import COST, Pair
from benchmarks.fidelities.protocol import Trace, measure_quality

CANDIDATES, ROUNDS = 600, 5  # of the search for the most expected improvement, which narrows in each round


def run_smt(pair: Pair, seed: int, budget: int) -> Trace:
    """It starts from a Latin hypercube of 2 (d + 2) cheap designs, half of which are solved at the fine level too."""
    (low, high), dim, rng = np.transpose(pair.bounds), len(pair.bounds), np.random.default_rng(seed)
    designs, results, trace, spent = ([], []), ([], []), [], 0.0

    def solve(unit: np.ndarray, is_fine: bool) -> None:
        nonlocal spent
        for level, model in enumerate([pair.coarse, pair.fine][: 1 + is_fine]):
            designs[level].append(unit)
            results[level].append(model(low + unit * (high - low)))
        spent += COST + is_fine
        if is_fine:
            trace.append((round(spent, 6), measure_quality(pair, results[1])))

    for k, unit in enumerate(qmc.LatinHypercube(dim, rng=rng).random(2 * dim + 4)):
        solve(unit, k < dim + 2)
    while spent + 1 + COST <= budget:
        models = [_fit(designs, results, output, seed) for output in range(1 + pair.constraints)]
        fine = np.array(results[1])
        best = fine[(fine[:, 1:] <= 0).all(axis=1), 0].min(initial=fine[:, 0].max())
        unit = _maximize_improvement(models, best, np.array(designs[0]), rng)
        variances, squared_ratios = models[0].predict_variances_all_levels(unit[None])
        from_cheap = variances[0, 0] * np.ravel(squared_ratios)[0]
        solve(unit, bool(variances[0, 1] / (1 + COST) ** 2 >= from_cheap / COST**2))
    return trace


def _fit(designs: tuple[list, list], results: tuple[list, list], output: int, seed: int):
    from smt.applications import MFK

    model = MFK(theta0=[0.1] * len(designs[0][0]), n_start=1, seed=seed, nugget=1e-10, print_global=False)
    model.set_training_values(np.array(designs[0]), np.array(results[0])[:, output], name=0)
    model.set_training_values(np.array(designs[1]), np.array(results[1])[:, output])
    with warnings.catch_warnings(action="ignore"):
        model.train()
    return model


def _maximize_improvement(models: list, best: float, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    candidates = np.vstack([rng.random((CANDIDATES, known.shape[1])), known])
    for round_ in range(ROUNDS):
        means, stds = np.transpose(
            [(m.predict_values(candidates), abs(m.predict_variances(candidates)) ** 0.5 + 1e-12) for m in models],
            (1, 0, 2, 3),
        )[..., 0]
        scores = (best - means[0]) / stds[0]
        gains = stds[0] * (norm.pdf(scores) + scores * norm.cdf(scores)) * norm.cdf(-means[1:] / stds[1:]).prod(axis=0)
        gains[(abs(candidates[:, None] - known).max(axis=2) < 1e-6).any(axis=1)] = -1
        leaders = candidates[np.lexsort((means[0], -gains))[:10]]
        steps = 0.15 * 0.35**round_ * rng.standard_normal((CANDIDATES // 2, known.shape[1]))
        candidates = np.vstack([leaders, (np.resize(leaders, steps.shape) + steps).clip(0, 1)])
    return leaders[0]

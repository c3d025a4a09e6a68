"""How much each variable moves an objective, learned from the results alone and so the same for any algorithm.

A Gaussian process with a relevance for each variable (Rasmussen and Williams, section 5.1) is fitted twice, each
time to most of the results, and tested on the rest. A variable's share is how far a fit moves when that variable alone
is shuffled.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from optserver.core.arrays import Bools, Floats, Ints

MOST_RESULTS = 320  # a fit costs the cube of this
LEAST_GAP = 0.3  # between results that count as two, in units of the gap that an even spread would leave
HELD_OUT = 4  # every fourth result tests the fit
LEAST_FIT = 0.5  # the share of the held-out variance that a fit must explain to be believed
MOST_DISAGREEMENT = 0.3  # the share of importance that the two fits may place differently
SPARSITY = 2.0  # pulls relevance to exactly 0 unless the results speak for it
FIRST_STRETCHES = (0.5, 2.0)  # from a smooth start alone, ripples would pass for noise
FIT_STEPS = 50
SHUFFLES = 3
CURVE_COMPONENTS = 16


@dataclass(frozen=True)
class Importance:
    shares: Floats | None
    """(axes,), summing to 1. None if the results cannot tell, and then `doubt` says why."""
    fit: float | None = None
    """R² on results that the fit had not seen."""
    doubt: str = ""


def learn_importance(features: Floats, axes: Ints, values: Floats) -> Importance:
    """From (n, k) features and the axis of each, as `Space.features` gives them, and (n,) values or (n, q) curves."""
    if not len(axes):
        return Importance(None, doubt="Every variable is fixed.")
    width = int(axes.max()) + 1
    needed = min(max(24, 2 * width + 4), MOST_RESULTS)
    if len(values) < needed:
        return Importance(None, doubt=f"Too few results to tell: {len(values)} so far, and it takes about {needed}.")
    rows = _far_apart(features, needed, width)
    if len(rows) < needed:
        doubt = f"Too few results to tell: only {len(rows)} lie well apart, and it takes about {needed}."
        return Importance(None, doubt=doubt)
    features, values = features[rows], values[rows]
    if (values == values[0]).all():
        return Importance(None, doubt="Every result has the same value.")

    points = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-12)
    heights = _evened(values)[:, None] if values.ndim == 1 else _condensed(values)
    trials = [_trial(points, axes, heights, np.arange(len(rows)) % HELD_OUT == fold) for fold in (1, 3)]
    (first, second), errors = [shares for shares, _ in trials], np.concatenate([errors for _, errors in trials])
    fit = max(float(1 - (errors**2).mean() / max(heights[1::2].var(axis=0).mean(), 1e-12)), 0.0)
    if fit < LEAST_FIT:
        doubt = "These results cannot tell: a model of them does not predict those that it was not shown."
        return Importance(None, fit, doubt)
    if abs(first - second).sum() / 2 > MOST_DISAGREEMENT:
        return Importance(None, fit, "These results cannot tell: two models of them point to different variables.")
    return Importance((first + second) / (first + second).sum(), fit)


def _far_apart(features: Floats, needed: int, width: int) -> Ints:
    """Rows, each the furthest from those before it.

    A search ends in a heap of near copies. They say nothing of the variables, yet any model predicts one from another.
    """
    rows, distances, least = [0], np.full(len(features), np.inf), 0.0
    while len(rows) < MOST_RESULTS:
        distances = np.minimum(distances, cdist(features, features[rows[-1:]])[:, 0])
        if len(rows) == needed // 2:
            least = LEAST_GAP * np.sqrt(features[rows].var(axis=0).sum()) * needed ** (-1 / width)
        if distances.max() <= least:
            break
        rows.append(int(distances.argmax()))
    return np.array(rows)


def _trial(points: Floats, axes: Ints, heights: Floats, tested: Bools) -> tuple[Floats, Floats]:
    """Fits all but the tested rows. Returns each axis's share, and the errors on the tested rows."""
    relevance, noise = _fit(points[~tested], heights[~tested])
    used = relevance > 0
    placed = points[:, used] * np.sqrt(relevance[used])
    model = _Fit(placed[~tested], heights[~tested], noise)
    effects = np.zeros(axes.max() + 1)
    for axis in np.unique(axes[used]):
        effects[axis] = model.effect_of(axes[used] == axis)
    return effects / max(effects.sum(), 1e-300), model.at(placed[tested]) - heights[tested]


def _evened(values: Floats) -> Floats:
    """Standardized, and on a log scale if that is much less skewed: else a few wild designs would decide it all."""
    values = values / abs(values).max()

    def standard(numbers: Floats) -> Floats:
        return (numbers - numbers.mean()) / numbers.std()

    plain = standard(values)
    skew = float((plain**3).mean())
    if abs(skew) < 1:
        return plain
    rise = plain - plain.min() if skew > 0 else plain.max() - plain
    return standard(np.log(rise + np.quantile(rise[rise > 0], 0.3)))


def _condensed(curves: Floats) -> Floats:
    """Their leading principal components, which keep the distances between them."""
    curves = curves / abs(curves).max()
    left, sizes, _ = np.linalg.svd(curves - curves.mean(axis=0), full_matrices=False)
    return (left * sizes)[:, :CURVE_COMPONENTS] * np.sqrt(len(curves) / (sizes**2).sum())


def _kernel(a: Floats, b: Floats) -> Floats:
    return np.exp(-cdist(a, b, "sqeuclidean") / 2) if a.shape[1] else np.ones((len(a), len(b)))


class _Fit:
    def __init__(self, points: Floats, heights: Floats, noise: float) -> None:
        self._points = points
        self._weights = np.linalg.solve(_kernel(points, points) + noise * np.eye(len(points)), heights)

    def at(self, points: Floats) -> Floats:
        return _kernel(points, self._points) @ self._weights

    def effect_of(self, columns: Bools) -> float:
        """The mean squared change when these columns are shuffled among the points."""
        rng, before = np.random.default_rng(0), self.at(self._points)
        moved = (np.where(columns, rng.permutation(self._points), self._points) for _ in range(SHUFFLES))
        return float(np.mean([(self.at(points) - before) ** 2 for points in moved]))


def _fit(points: Floats, heights: Floats) -> tuple[Floats, float]:
    """The likeliest relevance of each column, (k,), and noise, with the overall variance at its best."""
    count, width = points.shape

    def cost(vector: Floats) -> tuple[float, Floats]:
        stretch, noise = vector[:-1], np.exp(vector[-1])
        placed = points * stretch
        kernel = _kernel(placed, placed)
        factor = cho_factor(kernel + noise * np.eye(count), lower=True)
        inverse = cho_solve(factor, np.eye(count))
        weights = inverse @ heights
        energy = max((weights * heights).sum(), 1e-100)
        pull = (inverse - count / energy * weights @ weights.T) / 2
        by_noise = noise * pull.trace()
        pull *= kernel
        by_stretch = 2 * stretch * ((pull @ points) * points - pull.sum(axis=1)[:, None] * points**2).sum(axis=0)
        value = count / 2 * np.log(energy) + np.log(factor[0].diagonal()).sum() + SPARSITY * stretch.sum()
        return value, np.r_[by_stretch + SPARSITY, by_noise]

    bounds = [(0.0, 10.0)] * width + [(-12.0, 2.0)]
    starts = (np.r_[np.full(width, stretch / np.sqrt(width)), -3.0] for stretch in FIRST_STRETCHES)
    fits = (
        minimize(cost, x, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": FIT_STEPS}) for x in starts
    )
    best = min(fits, key=lambda fit: fit.fun).x
    return best[:-1] ** 2, float(np.exp(best[-1]))

"""How much each variable moves an objective, learned from the results alone and so the same for any algorithm.

The search's Gaussian process is fitted twice, each time to most of the results, and tested on the rest. A variable's
share is how far a fit moves when that variable alone is shuffled.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.surrogate.fitting import Fitter, TrainingSet
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.priors import FOR_PREDICTION
from optserver.core.surrogate.regression import STEPS, fit_output
from optserver.core.surrogate.scaling import InputTransform
from optserver.core.surrogate.warps import Warp

MOST_RESULTS = 320  # a fit costs the cube of this
LEAST_GAP = 0.3  # between results that count as two, in units of the gap that an even spread would leave
HELD_OUT = 4  # every fourth result tests the fit
LEAST_FIT = 0.5  # the share of the held-out variance that a fit must explain to be believed
FEWEST_APART, NEARLY_EXACT = 8, 0.99  # fewer distinct results than usual will do for a fit that explains this much
MOST_DISAGREEMENT = 0.3  # the share of importance that the two fits may place differently
SHUFFLES = 3
CURVE_COMPONENTS = 16


@dataclass(frozen=True)
class VariableShares:
    shares: Floats | None
    """(axes,), summing to 1. None if the results cannot tell, and then `doubt` says why."""
    fit: float | None = None
    """R² on results that the fit had not seen."""
    doubt: str = ""


def learn_importance(features: Floats, axes: Ints, values: Floats) -> VariableShares:
    """From (n, k) features and the axis of each, as `Space.features` gives them, and (n,) values or (n, q) curves."""
    if not len(axes):
        return VariableShares(None, doubt="Every variable is fixed.")
    width = int(axes.max()) + 1
    needed = min(max(24, 2 * width + 4), MOST_RESULTS)
    if len(values) < needed:
        return VariableShares(
            None, doubt=f"Too few results to tell: {len(values)} so far, and it takes about {needed}."
        )
    rows, apart = _order_farthest_first(features, needed, width)
    too_few = f"Too few results to tell: only {apart} are not near copies of others, and it takes about {needed}."
    if apart < FEWEST_APART:
        return VariableShares(None, doubt=too_few)
    features, values = features[rows], values[rows]
    if (values == values[0]).all():
        return VariableShares(None, doubt="Every result has the same value.")

    # A near copy is held out together with its original, or any model would predict the one from the other.
    folds = cdist(features, features[:apart]).argmin(axis=1) % HELD_OUT
    values = values / abs(values).max()
    (first, second), fits = zip(*(_test_fit(features, axes, values, folds == k, apart) for k in (1, 3)), strict=True)
    fit = max(float(np.mean(fits)), 0.0)
    if apart < needed and fit < NEARLY_EXACT:
        return VariableShares(None, doubt=too_few)
    if fit < LEAST_FIT:
        doubt = "These results cannot tell: a model of them does not predict those that it was not shown."
        return VariableShares(None, fit, doubt)
    if abs(first - second).sum() / 2 > MOST_DISAGREEMENT:
        return VariableShares(None, fit, "These results cannot tell: two models of them point to different variables.")
    return VariableShares((first + second) / (first + second).sum(), fit)


def _order_farthest_first(features: Floats, needed: int, width: int) -> tuple[Ints, int]:
    """Rows, each the farthest from those before it, and how many of them are not near copies.

    A search ends in a heap of near copies. They are taken only where the others are too few.
    """
    rows, distances, least, apart = [0], np.full(len(features), np.inf), 0.0, 1
    while len(rows) < MOST_RESULTS:
        distances = np.minimum(distances, cdist(features, features[rows[-1:]])[:, 0])
        if len(rows) == needed // 2:
            least = LEAST_GAP * np.sqrt(features[rows].var(axis=0).sum()) * needed ** (-1 / width)
        if distances.max() <= (least if apart >= needed or len(rows) >= 3 * needed else 0):
            break
        apart += int(distances.max() > least)
        rows.append(int(distances.argmax()))
    return np.array(rows), apart


def _test_fit(features: Floats, axes: Ints, values: Floats, tested: Bools, apart: int) -> tuple[Floats, float]:
    """Fits all but the tested rows. Returns each axis's share, and R² on the tested rows among the first `apart`."""
    process, targets = _fit_process(features, values, ~tested)
    features, targets, tested = features[:apart], targets[:apart], tested[:apart]
    rng, means, effects = np.random.default_rng(0), process.mean(features), np.zeros(axes.max() + 1)
    for axis in range(len(effects)):
        shuffled = (np.where(axes == axis, rng.permutation(features), features) for _ in range(SHUFFLES))
        effects[axis] = np.mean([(process.mean(points) - means) ** 2 for points in shuffled])
    unexplained = ((means - targets)[tested] ** 2).mean() / max(targets.var(axis=0).mean(), 1e-300)
    return effects / max(effects.sum(), 1e-300), float(1 - unexplained)


def _fit_process(features: Floats, values: Floats, trained: Bools) -> tuple[GaussianProcess, Floats]:
    """A process of the trained rows, and all values on its scale, (n, outputs)."""
    transforms = [InputTransform.identity(features.shape[1])]
    if values.ndim == 1:
        model = fit_output(features[trained], values[trained], transforms)
        return model.process, model.warp.forward(values)[:, None]
    left, sizes, _ = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    components = (left * sizes)[:, :CURVE_COMPONENTS]  # they keep the distances between the curves
    training = TrainingSet(features[trained], features[trained].mean(axis=0), FOR_PREDICTION)
    return Fitter(transforms, STEPS).fit("", training, components[trained], [Warp()])[0], components

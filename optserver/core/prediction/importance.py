"""How much each variable moves any output, by its model."""

import numpy as np

from optserver.core.arrays import Floats, Ints
from optserver.core.known import vary_each
from optserver.core.prediction.predictor import Predictor

SHUFFLED = 4000  # designs, over all variables
FEWEST_SHUFFLED, MOST_SHUFFLED = 16, 256  # for each variable


def measure_importance(predictor: Predictor, name: str) -> Floats:
    """(d,), summing to 1 or all 0: how far the prediction moves when one variable is taken from another result.

    For independent variables these are Sobol's total effects. Results count by their group, so that a heap is as one.
    """
    space, training, rng = predictor.space, predictor.training, np.random.default_rng(0)
    count = int(np.clip(SHUFFLED // max(space.dim, 1), FEWEST_SHUFFLED, MOST_SHUFFLED))
    first, second = (training.points[_draw_rows(training.weights, count, rng)] for _ in range(2))

    def predict(points: Floats) -> Floats:
        means = predictor.query(space.hold_inactive(points), with_std=False).ask(predictor.model(name))[0]
        means = means.clip(*predictor.find_fences(name)) if predictor.model(name).processes else means
        constraint = predictor.constraints.get(name) if means.shape[1] > 1 else None
        return constraint.measure_excesses(means).max(axis=(1, 2)) if constraint else means[:, 0]

    changes = np.nan_to_num(
        vary_each(lambda p: predict(p)[:, None], first, second, space.free)[..., 0].T - predict(first)
    )
    effects = ((changes / (abs(changes).max(initial=0) or 1)) ** 2).mean(axis=1)
    return effects / (effects.sum() or 1)


def _draw_rows(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Each about as often as its weight asks, in a random order."""
    return rng.permutation(np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(count) + 0.5) / count))

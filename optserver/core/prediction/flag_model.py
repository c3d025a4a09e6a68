"""The model of a flag that has two values, such as `converged`.

A regression takes the step between them for noise, and so misses the border that a search ends on.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from optserver.core.analysis.thinning import thinned
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.prediction.output_models import OutputModel, Query
from optserver.core.prediction.training import FOLDS, TrainingResults
from optserver.core.surrogate.classifier import fit_classifier
from optserver.core.surrogate.gaussian_process import GaussianProcess

MOST_CLASSIFIED = 150  # results of either class
LEAST_SCORE = 1e-6  # in place of 0, which has no ratio


def classify(features: Floats, is_positive: Bools) -> GaussianProcess | None:
    """A function that is positive where those results lie. None if they have no pattern."""
    rows = np.concatenate([thinned(np.flatnonzero(each), MOST_CLASSIFIED) for each in (is_positive, ~is_positive)])
    with np.errstate(all="ignore"):
        return fit_classifier(features[rows], is_positive[rows], features[rows].mean(axis=0))


class FlagOutput(OutputModel):
    """Its mean is the expected value. Its standard deviation gives the chance of either side of the middle."""

    def __init__(self, training: TrainingResults, column: Floats) -> None:
        self._training, self.solved, self.processes = training, column[:, None], 1
        self._rows, self._is_high = np.flatnonzero(~np.isnan(column)), column == np.nanmax(column)
        self._low, self._gap = np.nanmin(column), np.ptp(column[self._rows])

    @cached_property
    def held_out(self) -> Floats:
        held_out = np.full((2, *self.solved.shape), np.nan)
        folds = self._training.groups[self._rows] % FOLDS
        for fold in np.unique(folds) if np.ptp(folds) else []:
            tested, trained = self._rows[folds == fold], self._rows[folds != fold]
            held_out[:, tested] = self._describe(*self._fit(trained)(self._training.features[tested]))
        return held_out

    def predict(self, query: Query) -> Floats:
        mean, std = self._predict_latent(query.features)
        if query.is_for_descent:
            return np.array([self._low + self._gap * (0.5 + mean), 0 * std])[..., None]
        return self._describe(mean, std)

    @cached_property
    def _predict_latent(self) -> Callable[[Floats], tuple[Floats, Floats]]:
        return self._fit(self._rows)

    def _fit(self, rows: Ints) -> Callable[[Floats], tuple[Floats, Floats]]:
        """Gives (n,) means and standard deviations of a function that is positive where the flag is high."""
        is_high = self._is_high[rows]
        process = classify(self._training.features[rows], is_high)
        usual = ndtri((is_high.sum() + 0.5) / (len(rows) + 1))

        def predict(features: Floats) -> tuple[Floats, Floats]:
            if process is None:
                return np.full(len(features), usual), np.ones(len(features))
            mean, std = process.predict(features)
            return mean[:, 0], std

        return predict

    def _describe(self, mean: Floats, std: Floats) -> Floats:
        scores = np.copysign(np.maximum(abs(mean / std), LEAST_SCORE), mean)
        chance = ndtr(scores)
        return np.array([self._low + self._gap * chance, self._gap * (chance - 0.5) / scores])[..., None]

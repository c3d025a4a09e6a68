"""The border of a flag, and the model of one that has two values, such as `converged`.

A regression takes a flag's step for noise and rounds off its kink, and so misses the border that a search ends on.
"""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from optserver.core.analysis.thinning import thinned
from optserver.core.arrays import Bools, Floats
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


class Border:
    """Between the results of two classes. If they show none, each class has its usual chance everywhere."""

    def __init__(self, features: Floats, is_beyond: Bools) -> None:
        self._process = classify(features, is_beyond)
        self._usual = ndtri((is_beyond.sum() + 0.5) / (len(is_beyond) + 1))

    def measure(self, features: Floats) -> Floats:
        """(n,): positive beyond the border, and with a slope everywhere."""
        return self._process.mean(features)[:, 0] if self._process else np.full(len(features), self._usual)

    def score(self, features: Floats) -> Floats:
        """(n,): the same in standard deviations, so that it gives the chance of lying beyond."""
        if self._process is None:
            return self.measure(features)
        mean, std = self._process.predict(features)
        return mean[:, 0] / std


class FlagOutput(OutputModel):
    """Its mean is the expected value. Its standard deviation gives the chance of either side of the middle."""

    def __init__(self, training: TrainingResults, column: Floats) -> None:
        self._training, self.solved, self.processes = training, column[:, None], 1
        self._rows, self._is_high = np.flatnonzero(~np.isnan(column)), column == np.nanmax(column)
        self._low, self._gap = np.nanmin(column), np.ptp(column[self._rows])

    @cached_property
    def held_out(self) -> Floats:
        held_out = np.full((2, *self.solved.shape), np.nan)
        features, folds = self._training.features, self._training.groups[self._rows] % FOLDS
        for fold in np.unique(folds) if np.ptp(folds) else []:
            tested, trained = self._rows[folds == fold], self._rows[folds != fold]
            held_out[:, tested] = self._describe(Border(features[trained], self._is_high[trained]), features[tested])
        return held_out

    def predict(self, query: Query) -> Floats:
        return self._describe(self._border, query.features)

    @cached_property
    def _border(self) -> Border:
        return Border(self._training.features[self._rows], self._is_high[self._rows])

    def _describe(self, border: Border, features: Floats) -> Floats:
        scores = border.score(features)
        scores = np.copysign(np.maximum(abs(scores), LEAST_SCORE), scores)
        chance = ndtr(scores)
        return np.array([self._low + self._gap * chance, self._gap * (chance - 0.5) / scores])[..., None]

"""The Gaussian process of one column of results, with a standard deviation that held-out results have borne out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optserver.core.analysis.thinning import thinned
from optserver.core.arrays import Floats, Ints
from optserver.core.prediction.training import FOLDS, TrainingResults
from optserver.core.surrogate.distances import blocks
from optserver.core.surrogate.fitting import FIRST_STEPS, Fitter, TrainingSet
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.priors import FOR_PREDICTION
from optserver.core.surrogate.regression import STEPS
from optserver.core.surrogate.scaling import list_transforms
from optserver.core.surrogate.warps import HUGE, Warp, choose_scales, list_warps

MOST_FOR_HYPERPARAMETERS = 250  # results; each step of their fit costs the cube of this
FEWEST_GROUPS = 6  # before any is held out
LEAST_OFFSET = 0.03  # of the warps: small enough to admit the logarithm of an output that spans decades
# As shares of how far nine values in ten lie above the least: the least unit of the warps' offsets, the median that
# tells of a heap of near copies, and the least unit then.
LEAST_UNIT, HEAP, LEAST_UNIT_OF_HEAP = 0.3, 0.01, 3.0
REACH = 5  # in the results' range: how far beyond it a prediction may go, where undoing a warp would explode
UNTESTED_FACTOR = 2.0  # on the standard deviation, while too few results can be held out
# The factor on a standard deviation is SURCHARGE × f ** TRUST, where f is what 90% of the held-out errors ask for.
# Twenty groups tell f only roughly, and the corners of the space are worse than any held-out result.
SURCHARGE, TRUST, LEAST_FACTOR, MOST_FACTOR = 1.2, 0.85, 0.6, 30.0
MOST_LEVELS = 10  # of a variable, between which the held-out groups are taken to test nothing
BEND_SURCHARGE = 1.5  # one level that is held out tells only roughly of the gaps between the others


@dataclass(frozen=True)
class _Fit:
    process: GaussianProcess
    warp: Warp
    reach: tuple[float, float]

    def predict_mean(self, features: Floats) -> Floats:
        return self._unwarp(self.process.mean(features)[:, 0])

    def predict(self, features: Floats, with_noise: bool) -> tuple[Floats, Floats]:
        """The median, and half the longer side of the interval that holds 95%."""
        mean, std = self.process.predict(features)
        std = np.hypot(std, self.process.noise_std * with_noise)
        low, middle, high = (self._unwarp(mean[:, 0] + side * std) for side in (-2, 0, 2))
        return middle, np.maximum(high - middle, middle - low) / 2

    def _unwarp(self, warped: Floats) -> Floats:
        values = self.warp.back(warped)
        return values if type(self.warp) is Warp else values.clip(*self.reach)


class ColumnModel:
    def __init__(self, training: TrainingResults, column: Floats) -> None:
        """`column` is (n,), with NaN where a result lacks it."""
        self._training, self._rows = training, np.flatnonzero(~np.isnan(column))
        known = column[self._rows]
        self._scale, self._is_constant = choose_scales(known[:, None])[0], (known == known[0]).all()
        self._values, self._usual = (column / self._scale).clip(-HUGE, HUGE), np.median(known)
        self._fitter = Fitter(list_transforms(training.space), STEPS) if training.space.dim else None
        self._fit = self._fit_rows(self._fitter, self._rows) if self._fitter and not self._is_constant else None
        self._bends: dict[int, float] = {}

    def predict(self, features: Floats, with_std: bool) -> Floats:
        """(2, n): means and standard deviations. The latter take most of the time, and are 0 unless asked for."""
        found = np.zeros((2, len(features)))
        if self._fit is None:
            return found + np.array([[self._usual], [0]])
        # Without noise, what the process takes for noise is detail that it cannot follow, and so part of its error.
        with_noise = not self._training.is_noisy
        for block in blocks(len(features), 16 * len(self._values)):
            if with_std:
                found[:, block] = self._fit.predict(features[block], with_noise) * np.array([[1], [self._tested[1]]])
            else:
                found[0, block] = self._fit.predict_mean(features[block])
        if with_std:
            found[1] = np.maximum(found[1], self._doubt_between_levels(features))
        with np.errstate(over="ignore"):
            return found * self._scale

    def _doubt_between_levels(self, features: Floats) -> Floats:
        """(n,): the least standard deviation. A grid's held-out results lie on the levels that the model has seen."""
        doubts = np.zeros(len(features))
        for axis, levels in self._levels.items():
            values = features[:, axis].clip(levels[0], levels[-1])
            above = np.searchsorted(levels, values).clip(1)
            if (parabola := (values - levels[above - 1]) * (levels[above] - values)).any():
                if axis not in self._bends:
                    self._bends[axis] = self._measure_bend(axis, levels)
                doubts = np.maximum(doubts, self._bends[axis] * parabola)
        return np.minimum(doubts, self._values[self._rows].std())

    @cached_property
    def _levels(self) -> dict[int, Floats]:
        """Of each feature that takes a few values again and again."""
        found = enumerate(map(np.unique, self._training.features[self._rows].T))
        return {axis: levels for axis, levels in found if 1 < len(levels) <= min(MOST_LEVELS, len(self._rows) / 2)}

    def _measure_bend(self, axis: int, levels: Floats) -> float:
        """Of the parabola that the error follows between levels. With only two, it may reach the output's spread."""
        rows, features = self._rows, self._training.features
        if len(levels) == 2:
            return float(4 * self._values[rows].std() / np.ptp(levels) ** 2)
        gaps = np.diff(levels)
        heights = gaps[:-1] * gaps[1:]
        is_tested = features[rows, axis] == levels[1 + heights.argmax()]
        if is_tested.mean() > 0.5:  # one variable at a time, where the groups do hold levels out
            return 0.0
        tested = rows[is_tested]
        errors = self._refit(rows[~is_tested]).predict_mean(features[tested]) - self._values[tested]
        return float(BEND_SURCHARGE * np.sqrt(np.mean(errors**2)) / heights.max())

    @property
    def held_out(self) -> Floats:
        """(2, n): each result's mean and standard deviation, by a model that has seen nothing of its group."""
        held_out, factor = self._tested
        return held_out * np.array([[1], [factor]]) * self._scale

    @cached_property
    def _tested(self) -> tuple[Floats, float]:
        """The held-out predictions, and the factor that their standard deviations need."""
        training, rows, held_out = self._training, self._rows, np.full((2, len(self._values)), np.nan)
        groups = np.unique(training.groups[rows], return_inverse=True)[1]
        if self._is_constant:
            return np.array([self._values, 0 * self._values]), 1.0
        if not self._fitter or groups.max() + 1 < FEWEST_GROUPS:
            return held_out, UNTESTED_FACTOR
        for fold in range(FOLDS):
            tested, trained = rows[groups % FOLDS == fold], rows[groups % FOLDS != fold]
            held_out[:, tested] = self._refit(trained).predict(training.features[tested], True)
        return held_out, calibrate(self._values, held_out, training.weights)

    def _refit(self, rows: Ints) -> _Fit:
        """Hyperparameters that have seen a few tested results flatter the fit; of many, they remember nothing."""
        if self._fitter and len(self._rows) > MOST_FOR_HYPERPARAMETERS:
            return self._fit_rows(self._fitter, rows)
        return self._fit_rows(Fitter(list_transforms(self._training.space), FIRST_STEPS), rows)

    @np.errstate(all="ignore")
    def _fit_rows(self, fitter: Fitter, rows: Ints) -> _Fit:
        """A fitter that has been used keeps its hyperparameters."""
        features, values = self._training.features, self._values
        least_units = _choose_least_unit(values[rows]), _choose_least_unit(-values[rows])  # it may be maximized
        warps = list_warps(values[rows], least_offset=LEAST_OFFSET, least_units=least_units)
        centre = features[rows].mean(axis=0)
        is_too_many = fitter.refit and len(rows) > MOST_FOR_HYPERPARAMETERS
        for used in [thinned(rows, MOST_FOR_HYPERPARAMETERS), rows] if is_too_many else [rows]:
            process, warp = fitter.fit(
                "", TrainingSet(features[used], centre, FOR_PREDICTION), values[used, None], warps
            )
            fitter.refit = False
        room = REACH * np.ptp(values[rows])
        return _Fit(process, warp, (values[rows].min() - room, values[rows].max() + room))


def _choose_least_unit(values: Floats) -> float:
    """A search ends in a heap of near copies of its best result, and the likelihood favours any warp that spreads them.

    Such a warp lets no prediction fall below the heap, though an objective does so beyond an active constraint.
    """
    median, most = np.quantile(values - values.min(), [0.5, 0.9])
    return float(most * (LEAST_UNIT_OF_HEAP if median < HEAP * most else LEAST_UNIT))


def calibrate(values: Floats, held_out: Floats, weights: Floats) -> float:
    """The factor on held-out standard deviations by which about 95% of true values come to lie within two."""
    mean, std = held_out
    with np.errstate(all="ignore"):
        scores = abs(values - mean) / std
    if not (judged := ~np.isnan(scores)).any():
        return 1.0
    wanted = np.quantile(scores[judged], 0.9, weights=weights[judged], method="inverted_cdf") / 1.645
    return float(np.clip(SURCHARGE * wanted**TRUST, LEAST_FACTOR, MOST_FACTOR))

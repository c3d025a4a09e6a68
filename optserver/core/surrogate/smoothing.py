"""Models of the results near the front, which tell noise and outliers from the truth; eq. 17 of docs/auto.md."""

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.flags import repeats_few_values
from optserver.core.history import History
from optserver.core.search.ranking import fronts
from optserver.core.surrogate.distances import squared_distances
from optserver.core.surrogate.fitting import Fitter, TrainingSet
from optserver.core.surrogate.model import ScalarModel
from optserver.core.surrogate.priors import FOR_NOISE, FOR_OUTLIERS, Prior
from optserver.core.surrogate.regression import predict_values
from optserver.core.surrogate.scaling import list_transforms
from optserver.core.surrogate.warps import HUGE, choose_scales, list_warps

MOST_RESULTS, LATEST, LEADERS = 160, 32, 24  # that are judged; the latest and those nearest to the best are among them
MOST_RANKED = 2000  # of the latest results, beside the front
SUSPECT, OUTLIER = 3.5, 7.0  # standard deviations: to be left out of a second fit, and to be far from that fit too
PLAIN = 0.1  # of the objective's usual range: a smaller error is never called plainly wrong
MOST_SUSPECT = 0.12  # of the results
NOTABLE = 0.1  # of the gap between the best results and the median: noise above this can change who leads
NEAREST_LIMITS = 2  # that are looked at for noise, since each takes a model


class Smoother:
    def __init__(self, history: History, rows: Ints, expects_noise: bool) -> None:
        rows = np.union1d(rows[-MOST_RANKED:], np.intersect1d(history.front(), rows))
        features = history.space.features(history.unit[rows])[0]
        ranks = fronts(history.objectives[rows], history.excesses[rows])
        best = np.argsort(ranks, kind="stable")[: max(LEADERS, (ranks == 0).sum())]
        remoteness = squared_distances(features, features[best[:MOST_RANKED]]).min(axis=1)
        remoteness[-LATEST:] = 0
        near = np.sort(np.argsort(remoteness, kind="stable")[:MOST_RESULTS])
        self._rows, self._features, self._near, self._best = rows, features, near, best
        self._estimated = np.union1d(near, best)
        self._centre = np.median(features[best[:5]] if history.objectives.shape[1] == 1 else features[best], axis=0)
        outputs = np.hstack([history.objectives[rows], history.excesses[rows]])
        self._scales = choose_scales(outputs)
        with np.errstate(over="ignore"):
            self._outputs = (outputs / self._scales).clip(-HUGE, HUGE)
        self._objectives = np.flatnonzero(~history.space.is_known_objective).tolist()
        self._known = np.flatnonzero(history.space.is_known_objective)
        self._limits = range(history.objectives.shape[1], outputs.shape[1])
        self._zeros = np.r_[np.zeros(history.objectives.shape[1]), history.excesses_of_zero] / self._scales
        self._transforms = list_transforms(history.space)
        self._prior = FOR_NOISE if expects_noise else FOR_OUTLIERS
        self.seems_noisy = False
        """Known once outliers have been looked for."""

    def find_outliers(self) -> Ints:
        """Rows of which some objective is far from a model that was fitted without them."""
        with np.errstate(all="ignore"):
            return self._rows[np.concatenate([self._near[:0], *map(self._find_outliers_of, self._objectives)])]

    def has_noisy_limit(self) -> bool:
        """Whether a model takes a notable part of the best designs' distance from a near limit for noise."""
        with np.errstate(all="ignore"):
            margins = np.median(abs(self._outputs[self._best]), axis=0)
            distances = margins / self._outputs[self._near].std(axis=0)
            near = [k for k in self._limits if 0 < distances[k] < 1 and not repeats_few_values(self._outputs[:, k])]
            for column in sorted(near, key=distances.__getitem__)[:NEAREST_LIMITS]:
                model = self._fit(self._near, column, self._prior, self._transforms)
                margin = np.ptp(model.warp.forward(np.array([-margins[column], margins[column]]))) / 2
                if model.process.noise_std > NOTABLE * margin > 0:
                    return True
        return False

    def estimate(self, without: Ints, noisy: Bools) -> tuple[Ints, Floats, Floats]:
        """Rows near the front, with the mean and the standard deviation of each objective and excess.

        Only the `noisy` columns are modelled, but no formula of variables. The rows in `without` teach nothing.
        """
        places = self._near[~np.isin(self._rows[self._near], without)]
        means = self._outputs[self._estimated]
        stds = np.zeros(means.shape)
        for column in np.setdiff1d(np.flatnonzero(noisy), self._known).tolist():
            with np.errstate(all="ignore"):
                model = self._fit(places, column, FOR_NOISE, self._transforms, steps=50)
                means[:, column], stds[:, column] = predict_values(model, self._features[self._estimated])
        return self._rows[self._estimated], means * self._scales, stds * self._scales

    def _find_outliers_of(self, column: int) -> Ints:
        values, outliers, kept = self._outputs[:, column], self._near[:0], self._near
        least = PLAIN * np.ptp(np.quantile(values[kept], [0.1, 0.9]))
        model = self._fit(kept, column, self._prior, self._transforms[:1])
        for _ in range(2):  # a large outlier hides the smaller ones
            errors, stds = (each[:, 0] for each in model.process.leave_one_out())
            scores = abs(errors / stds) / (1.48 * np.median(abs(errors / stds)) + 1e-300)
            misses = abs(values[kept] - model.warp.back(model.warp.forward(values[kept]) - errors))
            order = np.argsort(-scores, kind="stable")
            order = order[(scores[order] > SUSPECT) & (misses[order] > least)]
            suspects = np.r_[outliers, kept[order]][: int(MOST_SUSPECT * len(self._near))]
            if len(suspects) == len(outliers):
                break
            trial = self._fit(np.setdiff1d(self._near, suspects), column, self._prior, self._transforms[:1])
            found = suspects[self._are_far(trial, suspects, values[suspects], least)]
            if len(found) <= len(outliers):
                break
            outliers, kept, model = found, np.setdiff1d(self._near, suspects), trial
        low, middle = np.quantile(model.warp.forward(values[kept]), [0, 0.5])
        self.seems_noisy |= model.process.noise_std > NOTABLE * (middle - low) > 0
        return outliers

    def _are_far(self, model: ScalarModel, places: Ints, values: Floats, least: float) -> Bools:
        """Beyond the model's interval, on its own scale and on the values', as a warp squeezes one side."""
        mean, std = model.predict(self._features[places])
        std, expected = np.hypot(std, model.process.noise_std), model.warp.back(mean)
        reach = OUTLIER * (model.warp.back(mean + std) - expected)
        is_high = values > np.maximum(model.warp.back(mean + OUTLIER * std), expected + reach)
        return (is_high | (values < expected - reach)) & (abs(values - expected) > least)

    def _fit(self, places: Ints, column: int, prior: Prior, transforms: list, steps: int = 25) -> ScalarModel:
        values, training = self._outputs[places, column], TrainingSet(self._features[places], self._centre, prior)
        warps = list_warps(values, self._zeros[column], column in self._limits, prior.least_offset)
        return ScalarModel(*Fitter(transforms, steps).fit("", training, values[:, None], warps))

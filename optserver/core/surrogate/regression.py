"""Fits a model to results, and predicts any output anywhere: for analysis, where the search keeps a `Fitter`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.space import Space
from optserver.core.surrogate.fitting import Fitter, TrainingSet
from optserver.core.surrogate.model import Model, ScalarModel
from optserver.core.surrogate.priors import FOR_PREDICTION, Prior
from optserver.core.surrogate.scaling import InputTransform, list_transforms
from optserver.core.surrogate.warps import HUGE, choose_scales, list_warps

STEPS = 50  # evaluations of the likelihood: there is no earlier fit to go on from


@dataclass(frozen=True)
class Surrogate:
    space: Space
    models: list[Model]
    scales: Floats

    def predict(self, unit: Floats) -> tuple[Floats, Floats]:
        """Means and standard deviations, both (n, outputs), in the outputs' own units."""
        features = self.space.features(unit)[0]
        means, stds = np.transpose([predict_values(model, features) for model in self.models], (1, 2, 0))
        return means * self.scales, stds * self.scales


def fit_surrogate(space: Space, unit: Floats, values: Floats) -> Surrogate:
    """From (n, d) designs and (n, outputs) values. An output is NaN where a result lacks it, and needs two results.

    The time grows with the cube of n, so a few hundred results are enough.
    """
    features, transforms, scales = space.features(unit)[0], list_transforms(space), choose_scales(np.nan_to_num(values))
    models: list[Model] = []
    for column in (values / scales).clip(-HUGE, HUGE).T:
        known = ~np.isnan(column)
        models.append(fit_output(features[known], column[known], transforms))
    return Surrogate(space, models, scales)


def fit_output(
    features: Floats, values: Floats, transforms: Sequence[InputTransform], prior: Prior = FOR_PREDICTION
) -> ScalarModel:
    """From (n, k) features and (n,) values of a moderate size."""
    training = TrainingSet(features, features.mean(axis=0), prior)
    warps = list_warps(values, least_offset=prior.least_offset)
    with np.errstate(all="ignore"):
        return ScalarModel(*Fitter(transforms, STEPS).fit("", training, values[:, None], warps))


def predict_values(model: Model, features: Floats) -> tuple[Floats, Floats]:
    """(n,) each, without the warp: the median, and half the interval that holds 68% of the posterior."""
    mean, std = model.predict(features)
    return model.warp.back(mean), (model.warp.back(mean + std) - model.warp.back(mean - std)) / 2

"""Fits a model to results once: for analysis, where the search keeps a `Fitter`."""

from collections.abc import Sequence

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.surrogate.fitting import Fitter, TrainingSet
from optserver.core.surrogate.model import Model, ScalarModel
from optserver.core.surrogate.priors import FOR_PREDICTION, Prior
from optserver.core.surrogate.scaling import InputTransform
from optserver.core.surrogate.warps import list_warps

STEPS = 50  # evaluations of the likelihood: there is no earlier fit to go on from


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

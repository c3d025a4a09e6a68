"""Where the solver fails: a Gaussian process classifier, by expectation propagation; eq. 15 of docs/auto.md.

A latent function is positive where the solver fails. Unlike a regression on labels, it locates a smooth border ever
more closely as results gather on both sides. Rasmussen and Williams, Gaussian Processes, section 3.6.
"""

import numpy as np
from scipy.special import log_ndtr, xlogy

from optserver.core.arrays import Bools, Floats
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.kernel import Hyperparameters, Inputs, Kernel, Weights, normalize_metric
from optserver.core.surrogate.likelihood import invert
from optserver.core.surrogate.scaling import InputTransform, Scaling

FLAT = Weights(30, 100, 3, 1e-9, 1e-9, 1e-9, noise=1e-5, precision=0.5, growth=1e-9)  # a border near to a plane
CURVED = Weights(1, 1, 1e-9, 1e-9, 1e-9, 1e-9, noise=1e-5, precision=1.5, growth=1e-9)  # islands and corners
RARE = 0.005  # the chance of a failure that has no cause in the design, unless the results speak for more
SWEEPS, DAMPING = 16, 0.6  # all sites move at once, which overshoots without damping
TELLING = 3  # failures, before they may be put down to chance
LEAST_GAIN = 0.03  # in the log likelihood of each label, for a border to be believed
CHANCE_PRICE = 3.0  # in log likelihood, for an explanation by chance; half as much if it needs no border


def fit_classifier(points: Floats, failed: Bools, centre: Floats) -> GaussianProcess | None:
    """The latent function, from (n, k) features and which of them failed. None if they fail at random."""
    scaling = Scaling.around(points, centre, InputTransform.identity(len(centre)))
    scaled, rate, ones = scaling.apply(points), failed.mean(), np.ones(len(centre))
    inputs = Inputs.of(scaled, normalize_metric(ones, scaled))
    fits = []
    for weights, chance, price in ((FLAT, RARE, 0), (CURVED, RARE, 0), (FLAT, rate / 2, CHANCE_PRICE)):
        kernel = Kernel(weights, len(centre))
        matrix = kernel.between(inputs, inputs).matrix + np.diag(kernel.noise(inputs))
        score, means, variances = _propagate(matrix, failed, chance)
        fits.append((score - price, means, variances, weights))
    score, means, variances, weights = max(fits, key=lambda fit: fit[0])
    at_random = len(failed) * (xlogy(rate, rate) + xlogy(1 - rate, 1 - rate) + LEAST_GAIN)
    if failed.sum() >= TELLING and score < at_random - CHANCE_PRICE / 2:
        return None
    hyperparameters = Hyperparameters(ones, np.log(weights))
    return GaussianProcess(points, means[:, None], scaling, hyperparameters, variances + weights.noise)


def _propagate(matrix: Floats, failed: Bools, chance: float) -> tuple[float, Floats, Floats]:
    """The leave-one-out log likelihood of the labels, and the mean and variance of each one's Gaussian site."""
    signs = np.where(failed, 1.0, -1.0)
    precisions, means = 1 / matrix.diagonal(), signs * np.sqrt(matrix.diagonal())
    for _ in range(SWEEPS):
        inverse = invert(matrix + np.diag(1 / precisions))[0]
        cavity_means = means - inverse @ means / inverse.diagonal()
        cavity_stds = np.sqrt(np.maximum(1 / inverse.diagonal() - 1 / precisions, 1e-12))
        scores = signs * cavity_means / cavity_stds
        by_design = np.log1p(-chance) + log_ndtr(scores)
        log_likelihoods = np.where(failed, np.logaddexp(np.log(chance), by_design), by_design)
        ratios = (1 - chance) * np.exp(-(scores**2) / 2 - log_likelihoods) / np.sqrt(2 * np.pi)
        shrinks = (ratios * (scores + ratios)).clip(1e-4, 0.99)  # the share of the variance that a label removes
        new_precisions = shrinks / (1 - shrinks) / cavity_stds**2
        new_means = cavity_means + signs * cavity_stds * ratios / shrinks
        weighted = DAMPING * new_precisions * new_means + (1 - DAMPING) * precisions * means
        precisions = DAMPING * new_precisions + (1 - DAMPING) * precisions
        means = weighted / precisions
    return float(log_likelihoods.sum()), means, 1 / precisions

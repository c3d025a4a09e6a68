"""The basis functions of `auto`'s networks: Matérn 5/2 plus a quadratic trend, under a learned metric."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optserver.core.arrays import Floats

JITTER = 1e-14  # of the mean variance: keeps the factorization alive where designs nearly coincide


class Weights(NamedTuple):
    """The variance of each term beside that of the Matérn term, and the two numbers that shape the latter."""

    constant: float
    linear: float
    quadratic: float
    """Any quadratic."""
    bowl: float
    """The quadratic whose Hessian is the metric itself."""
    slopes: float
    """Single variables, whatever the metric says of them."""
    squares: float
    """Their squares."""
    noise: float
    sharpness: float
    """The inverse of the squared length scale."""
    growth: float
    """How fast the Matérn term's size grows away from the centre, as errors do around an optimum."""


@dataclass(frozen=True)
class Hyperparameters:
    """All that is learned about an output, but for the network's coefficients."""

    metric: Floats
    """(k,) to stretch each coordinate, or (k, k) to turn the axes as well."""
    log_weights: Floats
    warp: int = 0

    @property
    def weights(self) -> Weights:
        weights = Weights(*np.exp(self.log_weights))
        # With turned axes a bowl could be any quadratic at no cost in likelihood, and would be believed far too much.
        return weights if self.metric.ndim == 1 else weights._replace(bowl=0.0)


class Sites(NamedTuple):
    """Points as the kernel sees them."""

    placed: Floats
    """(n, k): under the metric; the training points have a mean square length of 1."""
    lengths: Floats
    """(n,): their squared lengths."""
    powers: Floats
    """(n, 2 k): their coordinates without the metric, then the squares of those."""


def stretch(points: Floats, metric: Floats) -> Floats:
    return points * metric if metric.ndim == 1 else points @ metric


def normalized(metric: Floats, points: Floats) -> Floats:
    """The metric scaled to give (n, k) points a mean square length of 1."""
    return metric / np.sqrt(max((stretch(points, metric) ** 2).sum() / len(points), 1e-200))


def powers_of(points: Floats) -> Floats:
    return np.concatenate([points, points * points], axis=-1)


def power_weights(weights: Weights, width: int) -> Floats:
    """(2 k,): the variance of each column of `Sites.powers`."""
    return np.repeat([weights.slopes / width, weights.squares / (3 * width)], width)


def sites_of(points: Floats, metric: Floats) -> Sites:
    placed = stretch(points, metric)
    return Sites(placed, (placed * placed).sum(axis=1), powers_of(points))


def matern(products: Floats, a: Floats, b: Floats, sharpness: float) -> tuple[Floats, Floats]:
    """Matérn 5/2 from inner products and squared lengths, and its derivative by the inner product."""
    square = a + b
    square -= 2 * products
    np.abs(square, out=square)
    square *= 5 * sharpness
    radius = np.sqrt(square)
    decay = np.exp(-radius)
    radius += 1
    radius *= decay
    square *= decay
    square *= 1 / 3
    square += radius
    radius *= 5 / 3 * sharpness
    return square, radius


def trend_terms(sites: Sites, weights: Weights) -> Floats:
    """(n, 2 k + 2): the part of the trend that is cheaper as columns than as a kernel."""
    return np.column_stack([
        np.full(len(sites.lengths), np.sqrt(weights.constant)),
        np.sqrt(weights.bowl) * sites.lengths,
        np.sqrt(power_weights(weights, sites.placed.shape[1])) * sites.powers,
    ])  # fmt: skip


def covariance(a: Sites, b: Sites, weights: Weights) -> Floats:
    """(len(a), len(b)), without noise."""
    products = a.placed @ b.placed.T
    total = matern(products, a.lengths[:, None], b.lengths, weights.sharpness)[0]
    total *= (1 + weights.growth * a.lengths)[:, None]
    total *= 1 + weights.growth * b.lengths
    total += products * (weights.linear + weights.quadratic * products)
    total += trend_terms(a, weights) @ trend_terms(b, weights).T
    return total


def variance(sites: Sites, weights: Weights) -> Floats:
    """(n,): the diagonal of `covariance`."""
    lengths = sites.lengths
    trend = weights.constant + lengths * (weights.linear + (weights.quadratic + weights.bowl) * lengths)
    return (1 + weights.growth * lengths) ** 2 + trend + sites.powers**2 @ power_weights(weights, sites.placed.shape[1])


def noise(sites: Sites, weights: Weights) -> Floats:
    """(n,): what is added to the diagonal."""
    return weights.noise * (1 + weights.growth * sites.lengths) ** 2 + JITTER * variance(sites, weights).mean()

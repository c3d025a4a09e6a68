"""The kernel of the difference δ between two fidelities, for many sets of hyperparameters at once."""

from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Floats, Ints

# Of the logarithms of δ's hyperparameters: the length scale, and the weights of its linear, quadratic and noise terms.
MEANS, STDS = np.array([-0.7, 0.0, -1.0, -9.0]), np.array([0.7, 2.0, 2.0, 4.5])
TREND = 8  # brings the product of two designs that lie far from the centre near 1
WAVES = 48
AXIS_STD = 0.5  # of the logarithm of each variable's stretch
GROWTHS = 3  # δ is as large everywhere, or proportional to the cheap value, or grows from where that is least


@dataclass(frozen=True)
class Sample:
    """Designs with their cheap values."""

    points: Floats
    """(n, k) features, less those of the design around which the correction is to be best."""
    cheap: Floats
    """(n, p): p is 1, or the number of a curve's points."""


@dataclass(frozen=True)
class Scale:
    """Of the cheap level's values."""

    spread: float
    least: float
    zero: float
    """The value at which the quantity itself vanishes."""
    log_spread: float
    """Of their logarithms; 0 unless all have one sign."""


@dataclass(frozen=True)
class Kernels:
    normals: Floats
    """(s, 4 + k): in standard deviations of their prior."""
    growths: Ints
    scale: Scale

    def select(self, which: Ints) -> "Kernels":
        return Kernels(self.normals[which], self.growths[which], self.scale)

    def between(self, a: Sample, b: Sample) -> Floats:
        """(s, len(a), len(b))"""
        first, second = self._stretch(a), self._stretch(b)
        products = first @ second.transpose(0, 2, 1)
        squares = (first**2).sum(axis=2)[:, :, None] + (second**2).sum(axis=2)[:, None] - 2 * products
        return self._combine(products, squares) * self._grow(a)[:, :, None] * self._grow(b)[:, None]

    def variance(self, a: Sample) -> Floats:
        """(s, n)"""
        norms = (self._stretch(a) ** 2).sum(axis=2)[:, :, None]
        return self._combine(norms, 0 * norms)[:, :, 0] * self._grow(a) ** 2

    def noise(self, a: Sample) -> Floats:
        """(s, n)"""
        return np.exp(MEANS[3] + STDS[3] * self.normals[:, 3:4]) * self._grow(a) ** 2 + 1e-10 * self.variance(a) + 1e-14

    def draw(self, a: Sample, seed: int) -> Floats:
        """(n,): a function from the first set's prior. The Matérn term is a sum of random waves."""
        rng, points = np.random.default_rng(seed), self._stretch(a)[0]
        length, linear, quadratic = np.exp(MEANS[:3] + STDS[:3] * self.normals[0, :3])
        width = points.shape[1]
        waves = rng.standard_normal((width, WAVES)) / np.sqrt(rng.chisquare(5, WAVES) / 5) / length
        values = np.sqrt(2 / WAVES) * np.cos(points @ waves + rng.uniform(0, 2 * np.pi, WAVES)).sum(axis=1)
        values += np.sqrt(TREND * linear) * points @ rng.standard_normal(width)
        values += TREND * np.sqrt(quadratic) * (points @ rng.standard_normal((width, width)) * points).sum(axis=1)
        return values / np.sqrt(1 + linear + quadratic) * self._grow(a)[0]

    def _stretch(self, a: Sample) -> Floats:
        return a.points * np.exp(AXIS_STD * self.normals[:, None, len(MEANS) :]) / np.sqrt(a.points.shape[1])

    def _combine(self, products: Floats, squares: Floats) -> Floats:
        length, linear, quadratic = np.exp(MEANS[:3] + STDS[:3] * self.normals[:, :3]).T[:, :, None, None]
        radii, products = np.sqrt(5 * abs(squares)) / length, TREND * products
        matern = (1 + radii + radii**2 / 3) * np.exp(-radii)
        return (matern + products * (linear + quadratic * products)) / (1 + linear + quadratic)

    def _grow(self, a: Sample) -> Floats:
        scale, even = self.scale, np.ones(len(a.cheap))
        if a.cheap.shape[1] > 1:
            return np.tile(even, (len(self.growths), 1))
        proportional = (a.cheap[:, 0] - scale.zero) / (abs(scale.least - scale.zero) + scale.spread)
        return np.array([even, proportional, 0.5 + 0.5 * abs(a.cheap[:, 0] - scale.least) / scale.spread])[self.growths]

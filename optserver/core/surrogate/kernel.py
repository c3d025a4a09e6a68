"""The kernel of the Gaussian process, and its gradients. docs/auto.md has the notation and the equations."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from optserver.core.arrays import Floats

JITTER = 1e-14  # of the mean variance: keeps the factorization alive where designs nearly coincide


class Weights(NamedTuple):
    """The w of eq. 3: each term's variance beside that of the Matérn term, and two numbers that shape the latter."""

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
    precision: float
    """The inverse of the squared length scale."""
    growth: float
    """How fast the Matérn term's amplitude grows away from the centre, as errors do around an optimum."""
    rough: float = 1e-12
    """A Matérn 3/2 term with the same length scale, for outputs with kinks."""


@dataclass(frozen=True)
class Hyperparameters:
    metric: Floats
    """A of eq. 2: (k,) inverse length scales, or (k, k) to rotate the axes as well."""
    log_weights: Floats
    warp: int = 0
    """Which of the output's warps they go with."""

    @property
    def weights(self) -> Weights:
        weights = Weights(*np.exp(self.log_weights))
        # With rotated axes a bowl could be any quadratic at no cost in likelihood, and would be believed far too much.
        return weights if self.metric.ndim == 1 else weights._replace(bowl=0.0)


def apply_metric(points: Floats, metric: Floats) -> Floats:
    return points * metric if metric.ndim == 1 else points @ metric


def normalize_metric(metric: Floats, points: Floats) -> Floats:
    """The metric scaled to give (n, k) points a mean squared norm of 1. So length scales grow as √k; eq. 2."""
    return metric / np.sqrt(max((apply_metric(points, metric) ** 2).sum() / len(points), 1e-200))


class Inputs(NamedTuple):
    """Points as the kernel sees them."""

    mapped: Floats
    """(n, k): z."""
    norms: Floats
    """(n,): |z|²."""
    basis: Floats
    """(n, 2 k + 2): the trend's basis h, which is 1, |z|², each coordinate of x, and each one's square."""

    @classmethod
    def of(cls, points: Floats, metric: Floats) -> Self:
        mapped = apply_metric(points, metric)
        norms = (mapped * mapped).sum(axis=1)
        return cls(mapped, norms, np.concatenate([np.ones((len(points), 1)), norms[:, None], points, points**2], 1))

    def join(self, others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, others, strict=True)))


class Kernel:
    def __init__(self, weights: Weights, width: int) -> None:
        self.weights = weights
        powers = np.repeat([weights.slopes / width, weights.squares / (3 * width)], width)
        self.basis_variances = np.concatenate([[weights.constant, weights.bowl], powers])

    def between(self, a: Inputs, b: Inputs) -> "Covariance":
        return Covariance(self, a, b)

    def variance(self, a: Inputs) -> Floats:
        """(n,): k(x, x)."""
        return self.evaluate(a.norms, a.norms, a.norms, a.basis**2 @ self.basis_variances)[0]

    def noise(self, a: Inputs) -> Floats:
        """(n,): what is added to the diagonal; eq. 4."""
        return self.weights.noise * self.amplitude(a.norms) ** 2 + JITTER * self.variance(a).mean()

    def amplitude(self, norms: Floats) -> Floats:
        return 1 + self.weights.growth * norms

    def evaluate(self, products: Floats, a: Floats, b: Floats, trend: Floats) -> tuple[Floats, ...]:
        """Eq. 3 by element, from z·z', |z|², |z'|² and the trend's term. Then M, its derivative by z·z', and M₃."""
        w = self.weights
        squares = abs(a + b - 2 * products) * (5 * w.precision)
        radii = np.sqrt(squares)
        decay = np.exp(-radii)
        first = (1 + radii) * decay
        matern = (1 + w.rough) * first + squares * decay / 3
        total = matern * self.amplitude(a) * self.amplitude(b) + products * (w.linear + w.quadratic * products) + trend
        return total, matern, 5 * w.precision * (first / 3 + w.rough * decay), first


class Covariance:
    """The kernel between n and t inputs, without noise. Gradients are of Σ c k, for coefficients c of shape (n, t)."""

    def __init__(self, kernel: Kernel, a: Inputs, b: Inputs) -> None:
        self._kernel, self._a, self._b = kernel, a, b
        self._products = a.mapped @ b.mapped.T
        trend = (a.basis * kernel.basis_variances) @ b.basis.T
        self.matrix, self._matern, self._slope, self._rough = kernel.evaluate(
            self._products, a.norms[:, None], b.norms, trend
        )

    def differentiate_inputs(self, c: Floats) -> tuple[Floats, Floats]:
        """By the first inputs' z, (n, k), and by their x and x² in the trend, (n, 2 k); eq. 7.

        With one first input, each row of `c` gives a gradient of its own.
        """
        kernel, a, b, w = self._kernel, self._a, self._b, self._kernel.weights
        amplitudes = kernel.amplitude(b.norms)
        by_distance = c * self._slope * kernel.amplitude(a.norms)[:, None] * amplitudes
        by_basis = c @ b.basis * kernel.basis_variances
        by_products = by_distance + c * (w.linear + 2 * w.quadratic * self._products)
        by_norms = w.growth * (c * self._matern) @ amplitudes + by_basis[:, 1] - by_distance.sum(axis=1) / 2
        return by_products @ b.mapped + 2 * by_norms[:, None] * a.mapped, by_basis[:, 2:]

    def differentiate_weights(self, c: Floats) -> Floats:
        """By the logarithm of each weight, for inputs against themselves, with their noise and a symmetric `c`."""
        kernel, a, w = self._kernel, self._a, self._kernel.weights
        amplitudes, width = kernel.amplitude(a.norms), a.mapped.shape[1]
        by_basis = (c @ a.basis * a.basis).sum(axis=0) * kernel.basis_variances
        by_amplitudes = (c * self._matern) @ amplitudes + w.noise * c.diagonal() * amplitudes
        weighted, half_squares = c * self._products, (a.norms[:, None] + a.norms) / 2 - self._products
        gradient = Weights(
            constant=by_basis[0],
            linear=w.linear * weighted.sum(),
            quadratic=w.quadratic * (weighted * self._products).sum(),
            bowl=by_basis[1],
            slopes=by_basis[2 : 2 + width].sum(),
            squares=by_basis[2 + width :].sum(),
            noise=float(w.noise * c.diagonal() @ amplitudes**2),
            precision=float(-amplitudes @ (c * self._slope * half_squares) @ amplitudes),
            growth=float(2 * w.growth * by_amplitudes @ a.norms),
            rough=float(w.rough * amplitudes @ (c * self._rough) @ amplitudes),
        )
        return np.array(gradient)

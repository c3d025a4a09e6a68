"""An RBF network that also knows how unsure it is: a Gaussian process with the kernel of `kernel.py`."""

import copy
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.lapack import dtrtri

from optserver.core.arrays import Floats
from optserver.core.surrogate import kernel
from optserver.core.surrogate.kernel import Hyperparameters, Sites

RESCUE = 1e-9  # of each result's variance: the noise that is added where rounding breaks a factorization


class Scaling(NamedTuple):
    """Coordinates in which the training points are centred and of size 1."""

    centre: Floats
    spread: Floats

    @classmethod
    def around(cls, points: Floats, centre: Floats) -> Self:
        squares = ((points - centre) ** 2).mean(axis=0)
        return cls(centre, np.sqrt(squares + 0.1 * squares.mean() + 1e-24))

    def place(self, points: Floats) -> Floats:
        return (points - self.centre) / self.spread


class GaussianProcess:
    def __init__(self, points: Floats, values: Floats, scaling: Scaling, shape: Hyperparameters) -> None:
        """Fits (n, outputs) values at (n, k) points."""
        self.scaling, self.weights = scaling, shape.weights
        self._metric = kernel.normalized(shape.metric, scaling.place(points))
        self._sites = self._sites_of(points)
        self._power_weights = kernel.power_weights(self.weights, points.shape[1])
        self._level = values.mean(axis=0)
        matrix = kernel.covariance(self._sites, self._sites, self.weights)
        noise = kernel.noise(self._sites, self.weights)
        try:
            factor = cholesky(matrix + np.diag(noise), lower=True)
        except np.linalg.LinAlgError:  # a shape that was learned on other results can leave too little noise for these
            factor = cholesky(matrix + np.diag(noise + RESCUE * matrix.diagonal()), lower=True)
        self._coefficients = cho_solve((factor, True), values - self._level)
        self._whitener = dtrtri(factor, lower=True)[0]
        energy = ((values - self._level) * self._coefficients).sum()
        self._amplitude = np.sqrt(max(energy / len(values), 1e-24))

    @property
    def metric(self) -> Floats:
        """(k,) or (k, k): stretches steps in the cube so that equal lengths change the output about equally."""
        return (self._metric.T / self.scaling.spread).T

    def mean(self, points: Floats) -> Floats:
        """(n, outputs)"""
        return self._covariance(self._sites_of(points)) @ self._coefficients + self._level

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean, (n, outputs), and the expected length of its error over all outputs, (n,)."""
        sites = self._sites_of(points)
        between = self._covariance(sites)
        known = between @ self._whitener.T
        prior = kernel.variance(sites, self.weights)
        left = np.maximum(prior - np.einsum("ij,ij->i", known, known), kernel.JITTER * prior)
        return between @ self._coefficients + self._level, self._amplitude * np.sqrt(left)

    def slopes(self, point: Floats, with_std: bool) -> tuple[Floats, Floats, float, Floats]:
        """At one point, (k,): the mean, its Jacobian (outputs, k), and if asked the error and its gradient."""
        w, sites = self.weights, self._sites
        local = self.scaling.place(point)
        placed = kernel.stretch(local, self._metric)
        length, powers, products = placed @ placed, kernel.powers_of(local), sites.placed @ placed
        radial, radial_slope = kernel.matern(products, length, sites.lengths, w.sharpness)
        size, sizes = 1 + w.growth * length, 1 + w.growth * sites.lengths
        radial *= sizes
        radial_slope *= size * sizes
        bend, bowl = w.quadratic * products, w.bowl * sites.lengths
        between = size * radial + products * (w.linear + bend) + length * bowl + w.constant
        between += sites.powers @ (self._power_weights * powers)
        towards, outwards = radial_slope + w.linear + 2 * bend, 2 * (w.growth * radial + bowl) - radial_slope

        # Each row of `mix` weighs the basis functions: one row an output, and one for the error.
        mix = self._coefficients.T
        mean = mix @ between + self._level
        if with_std:
            known = self._whitener @ between
            mix = np.vstack([mix, known @ self._whitener])
        by_placed = (mix * towards) @ sites.placed + (mix @ outwards)[:, None] * placed
        by_powers = mix @ sites.powers
        error = 0.0
        if with_std:
            curved = (w.quadratic + w.bowl) * length
            prior = size**2 + w.constant + length * (w.linear + curved) + self._power_weights @ powers**2
            error = float(np.sqrt(max(prior - known @ known, kernel.JITTER * prior)))
            factor = self._amplitude / error
            by_placed[-1] = factor * ((2 * size * w.growth + w.linear + 2 * curved) * placed - by_placed[-1])
            by_powers[-1] = factor * (powers - by_powers[-1])
        by_powers *= self._power_weights
        slopes = kernel.stretch(by_placed, self._metric.T) + by_powers[:, : len(local)]
        slopes = (slopes + by_powers[:, len(local) :] * (2 * local)) / self.scaling.spread
        return mean, slopes[: len(mean)], self._amplitude * error, slopes[-1]

    def variation(self, point: Floats, others: Floats) -> float:
        """By how much outputs of this kind differ between a point and (n, k) others, noise included."""
        here, there = self._sites_of(point[None]), self._sites_of(others)
        both = kernel.variance(here, self.weights) + kernel.variance(there, self.weights) + 2 * self.weights.noise
        return float(np.sqrt(abs(both - 2 * kernel.covariance(here, there, self.weights)[0]).mean()))

    def condition_on_pending(self, points: Floats) -> Self:
        """The network as it will be if these designs turn out as predicted: the same mean, and less doubt."""
        sites = self._sites_of(points)
        known = self._covariance(sites) @ self._whitener.T
        left = kernel.covariance(sites, sites, self.weights) - known @ known.T
        left += np.diag(kernel.noise(sites, self.weights) + 100 * kernel.JITTER * kernel.variance(sites, self.weights))
        try:
            corner = dtrtri(cholesky(left, lower=True), lower=True)[0]
        except np.linalg.LinAlgError:  # rounding has eaten all the doubt that there was to remove
            return self
        after = copy.copy(self)
        after._sites = Sites(*map(np.concatenate, zip(self._sites, sites, strict=True)))
        after._coefficients = np.vstack([self._coefficients, np.zeros((len(points), len(self._level)))])
        after._whitener = np.block(
            [[self._whitener, np.zeros(known.T.shape)], [-corner @ known @ self._whitener, corner]]
        )
        return after

    def left_out(self) -> tuple[Floats, Floats]:
        """Each training result less its prediction from the others, (n, outputs), and its standard error, (n, 1).

        Rasmussen and Williams, Gaussian Processes, eq. 5.12.
        """
        variances = 1 / (self._whitener**2).sum(axis=0)[:, None]
        return self._coefficients * variances, self._amplitude * np.sqrt(variances)

    def mixed(self, mix: Floats) -> Self:
        """The network that predicts outputs @ mix."""
        after = copy.copy(self)
        after._coefficients, after._level = self._coefficients @ mix, self._level @ mix
        misses = np.divide(*self.left_out())
        after._amplitude = self._amplitude * np.linalg.norm(misses @ mix) / (np.linalg.norm(misses) + 1e-300)
        return after

    def _sites_of(self, points: Floats) -> Sites:
        return kernel.sites_of(self.scaling.place(points), self._metric)

    def _covariance(self, sites: Sites) -> Floats:
        return kernel.covariance(sites, self._sites, self.weights)

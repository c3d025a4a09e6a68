"""The posterior of a Gaussian process with given hyperparameters; eqs. 5 to 8 of docs/auto.md."""

import copy
from typing import Self

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

from optserver.core.arrays import Floats
from optserver.core.surrogate.kernel import JITTER, Hyperparameters, Inputs, Kernel, apply_metric, normalize_metric
from optserver.core.surrogate.scaling import Scaling

LARGE = 400  # results; past this, it pays to multiply by the whitener as the triangle that it is
RESCUE = 1e-9  # of each result's variance: the noise that is added where rounding breaks a factorization


class GaussianProcess:
    def __init__(
        self,
        points: Floats,
        values: Floats,
        scaling: Scaling,
        hyperparameters: Hyperparameters,
        site_noise: Floats | None = None,
    ) -> None:
        """Conditions on (n, outputs) values at (n, k) points. All outputs share the kernel.

        The prior's mean and scale come from the values. A classifier gives each value's variance as `site_noise`,
        and then they are 0 and 1.
        """
        self._scaling, self._kernel = scaling, Kernel(hyperparameters.weights, points.shape[1])
        self._metric = normalize_metric(hyperparameters.metric, scaling.apply(points))
        self._inputs = self._map(points)
        self._offset = values.mean(axis=0) * (site_noise is None)
        matrix = self._kernel.between(self._inputs, self._inputs).matrix
        noise = self._kernel.noise(self._inputs) if site_noise is None else site_noise
        try:
            self._whitener = _invert_root(matrix + np.diag(noise))
        except np.linalg.LinAlgError:  # hyperparameters from other results can leave too little noise for these
            self._whitener = _invert_root(matrix + np.diag(noise + RESCUE * matrix.diagonal()))
        whitened = self._whitener @ (values - self._offset)
        self._coefficients = self._whitener.T @ whitened
        self._scale = np.sqrt(max((whitened**2).sum() / len(values), 1e-24)) if site_noise is None else 1.0

    @property
    def metric(self) -> Floats:
        """(k,) or (k, k): stretches steps from the centre so that equal lengths change the output about equally."""
        return (self._metric.T * self._scaling.slopes).T

    @property
    def noise_std(self) -> float:
        """Of one result at the centre."""
        return float(self._scale * np.sqrt(self._kernel.weights.noise))

    def mean(self, points: Floats) -> Floats:
        """(n, outputs)"""
        return self._kernel.between(self._map(points), self._inputs).matrix @ self._coefficients + self._offset

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean, (n, outputs), and the norm of the standard deviations of all outputs, (n,); eqs. 5 and 6."""
        inputs = self._map(points)
        between = self._kernel.between(inputs, self._inputs).matrix
        prior, whitener = self._kernel.variance(inputs), self._whitener
        whitened = dtrmm(1.0, whitener, between.T, lower=True).T if len(whitener) > LARGE else between @ whitener.T
        variance = np.maximum(prior - np.einsum("ij,ij->i", whitened, whitened), JITTER * prior)
        return between @ self._coefficients + self._offset, self._scale * np.sqrt(variance)

    def covariance(self, a: Floats, b: Floats) -> Floats:
        """(len(a), len(b)): of the posterior; eq. 6."""
        first, second = self._map(a), self._map(b)
        left, right = (self._kernel.between(each, self._inputs).matrix @ self._whitener.T for each in (first, second))
        return self._scale**2 * (self._kernel.between(first, second).matrix - left @ right.T)

    def differentiate(self, point: Floats) -> tuple[Floats, Floats, float, Floats]:
        """At one point, (k,): the mean, its Jacobian (outputs, k), the standard deviation and its gradient; eq. 7."""
        scaled, slopes = self._scaling.apply_with_slopes(point[None])
        here = Inputs.of(scaled, self._metric)
        covariance = self._kernel.between(here, self._inputs.join(here))
        between, prior = covariance.matrix[0, :-1], covariance.matrix[0, -1]
        whitened = self._whitener @ between
        std = float(np.sqrt(max(prior - whitened @ whitened, JITTER * prior)))
        # Each mean is a sum over the kernel's values, and so is the gradient of the standard deviation.
        sums = np.zeros((len(self._offset) + 1, len(between) + 1))
        sums[:-1, :-1], sums[-1, :-1], sums[-1, -1] = self._coefficients.T, -whitened @ self._whitener, 1
        sums[-1] *= self._scale / std
        by_mapped, by_powers = covariance.differentiate_inputs(sums)
        by_powers = by_powers[:, : len(point)] + 2 * scaled * by_powers[:, len(point) :]
        gradients = (apply_metric(by_mapped, self._metric.T) + by_powers) * slopes
        return between @ self._coefficients + self._offset, gradients[:-1], self._scale * std, gradients[-1]

    def measure_variation(self, point: Floats, others: Floats) -> float:
        """By how much the prior expects results to differ between a point and (n, k) others, noise included."""
        kernel, here, there = self._kernel, self._map(point[None]), self._map(others)
        both = kernel.variance(here) + kernel.variance(there) + 2 * kernel.weights.noise
        return float(np.sqrt(abs(both - 2 * kernel.between(here, there).matrix[0]).mean()))

    def condition_on_pending(self, points: Floats) -> Self:
        """The posterior if these designs turn out as predicted: the same mean, and less variance."""
        kernel, inputs = self._kernel, self._map(points)
        whitened = kernel.between(inputs, self._inputs).matrix @ self._whitener.T
        remaining = kernel.between(inputs, inputs).matrix - whitened @ whitened.T
        try:
            corner = _invert_root(remaining + np.diag(kernel.noise(inputs) + 100 * JITTER * kernel.variance(inputs)))
        except np.linalg.LinAlgError:  # rounding has eaten all the variance that there was to remove
            return self
        after = copy.copy(self)
        after._inputs = self._inputs.join(inputs)
        after._coefficients = np.vstack([self._coefficients, np.zeros((len(points), len(self._offset)))])
        after._whitener = np.block(
            [[self._whitener, np.zeros(whitened.T.shape)], [-corner @ whitened @ self._whitener, corner]]
        )
        return after

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """Each result less its prediction from the others, (n, outputs), and that error's deviation, (n, 1); eq. 8."""
        variances = 1 / (self._whitener**2).sum(axis=0)[:, None]
        return self._coefficients * variances, self._scale * np.sqrt(variances)

    def mix_outputs(self, mix: Floats) -> Self:
        """The process that predicts outputs @ mix."""
        after = copy.copy(self)
        after._coefficients, after._offset = self._coefficients @ mix, self._offset @ mix
        errors = np.divide(*self.leave_one_out())
        after._scale = self._scale * np.linalg.norm(errors @ mix) / (np.linalg.norm(errors) + 1e-300)
        return after

    def _map(self, points: Floats) -> Inputs:
        return Inputs.of(self._scaling.apply(points), self._metric)


def _invert_root(covariance: Floats) -> Floats:
    """The inverse of the lower Cholesky factor."""
    return dtrtri(np.linalg.cholesky(covariance), lower=True)[0]

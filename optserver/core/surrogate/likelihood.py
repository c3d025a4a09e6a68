"""Finds the likeliest hyperparameters and warp; eqs. 9 to 11 of docs/auto.md."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import minimize

from optserver.core.arrays import Floats
from optserver.core.surrogate.kernel import Hyperparameters, Inputs, Kernel, normalize_metric
from optserver.core.surrogate.priors import ROTATION, Prior

ROTATION_STEP = 0.3  # the size of a rotation that is as large a step as a change of a weight by the factor e
INDEPENDENT_OUTPUTS = 3  # the points of a curve move together, so they count as no more than this many


@dataclass(frozen=True)
class Evidence:
    points: Floats
    """(n, k), centred and scaled."""
    values: Floats
    """(warps, n, outputs): the same values under each warp, centred."""
    log_jacobians: Floats
    """(warps,), each with the logarithm of the warp's prior."""
    prior: Prior


def maximize_posterior(evidence: Evidence, start: Hyperparameters, steps: int) -> tuple[Hyperparameters, float]:
    """The best hyperparameters found in this many steps from `start`, and their cost: minus the log posterior."""
    origin = normalize_metric(start.metric, evidence.points)
    size, best, left = len(start.log_weights), (start, np.inf), steps

    def cost(vector: Floats) -> tuple[float, Floats]:
        nonlocal best, left
        if not left:
            raise StopIteration
        left -= 1
        vector = np.clip(vector, -30, 30)
        if origin.ndim == 1:
            metric = origin * np.exp(vector[size:])
        else:
            metric = origin + ROTATION_STEP * origin @ vector[size:].reshape(origin.shape)
        value, by_weights, by_metric, warp = compute_cost(evidence, metric, vector[:size])
        if value < best[1]:
            best = Hyperparameters(metric, vector[:size], warp), value
        by_metric = by_metric * metric if origin.ndim == 1 else ROTATION_STEP * origin.T @ by_metric
        return value, np.concatenate([by_weights, by_metric.ravel()])

    with suppress(StopIteration, np.linalg.LinAlgError):  # the best so far stand
        minimize(cost, np.r_[start.log_weights, np.zeros(origin.size)], jac=True, method="L-BFGS-B", tol=1e-5)
    return best


def compute_cost(evidence: Evidence, metric: Floats, log_weights: Floats) -> tuple[float, Floats, Floats, int]:
    """Minus the log posterior under the best warp, its gradients by log weights and by metric, and that warp."""
    points, prior = evidence.points, evidence.prior
    unit_metric = normalize_metric(metric, points)
    inputs, kernel = Inputs.of(points, unit_metric), Kernel(Hyperparameters(metric, log_weights).weights, len(metric))
    value, by_weights, by_mapped, warp = _compute_misfit(evidence, inputs, kernel)
    # The metric is normalized, so the part of the gradient that would only enlarge it has no effect.
    by_mapped -= inputs.mapped * (by_mapped * inputs.mapped).sum() / len(points)
    by_mapped *= np.linalg.norm(unit_metric) / np.linalg.norm(metric)
    by_metric = (points * by_mapped).sum(axis=0) if metric.ndim == 1 else points.T @ by_mapped
    deviations = (log_weights - prior.mean) / prior.std
    penalty, by_penalty = _penalize_metric(metric, prior)
    total = float(value + deviations @ deviations / 2 + penalty)
    return total, by_weights + deviations / prior.std, by_metric + by_penalty, warp


def _penalize_metric(metric: Floats, prior: Prior) -> tuple[float, Floats]:
    """The metric's part of eq. 10, and its gradient."""
    squares = metric**2 if metric.ndim == 1 else (metric**2).sum(axis=1)
    deviations = np.log(squares) / 2
    deviations -= deviations.mean()
    damping = 1 + prior.firmness * deviations**2 / prior.tails
    value, slopes = prior.tails / 2 * np.log(damping).sum(), prior.firmness * deviations / damping
    slopes = (slopes - slopes.mean()) / squares
    if metric.ndim == 1:
        return value, slopes * metric
    strength = ROTATION * len(metric)
    value += strength * (np.log(squares).sum() / 2 - np.linalg.slogdet(metric)[1])
    return value, (slopes + strength / squares)[:, None] * metric - strength * np.linalg.inv(metric).T


def _compute_misfit(evidence: Evidence, inputs: Inputs, kernel: Kernel) -> tuple[float, Floats, Floats, int]:
    """Eq. 9 under the best warp, its gradients by log weights and by z, and that warp."""
    n, outputs = evidence.values.shape[1:]
    covariance = kernel.between(inputs, inputs)
    inverse, half_log_determinant = invert(covariance.matrix + np.diag(kernel.noise(inputs)))
    stacked = evidence.values.transpose(1, 0, 2)
    solved = (inverse @ stacked.reshape(n, -1)).reshape(stacked.shape)
    energies = np.maximum((solved * stacked).sum(axis=(0, 2)), 1e-100)
    costs = n / 2 * np.log(energies) - evidence.log_jacobians
    warp, count = int(costs.argmin()), min(outputs, INDEPENDENT_OUTPUTS)

    by_matrix = count / 2 * (inverse - (n / energies[warp] * solved[:, warp]) @ solved[:, warp].T)  # eq. 11
    by_mapped = 2 * covariance.differentiate_inputs(by_matrix)[0]  # each z stands on both sides of the kernel
    by_noise = 4 * kernel.weights.noise * kernel.weights.growth * kernel.amplitude(inputs.norms) * by_matrix.diagonal()
    by_mapped += by_noise[:, None] * inputs.mapped
    return count * (costs[warp] + half_log_determinant), covariance.differentiate_weights(by_matrix), by_mapped, warp


def invert(matrix: Floats) -> tuple[Floats, float]:
    """The inverse of a covariance, which is overwritten, and half the logarithm of its determinant."""
    factor, failed = dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    half_log_determinant = np.log(factor.diagonal()).sum()
    lower = dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = np.ascontiguousarray(lower + lower.T)
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse, half_log_determinant

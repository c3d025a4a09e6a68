"""Learns a network's shape by marginal likelihood; Rasmussen and Williams, Gaussian Processes, section 5.4."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import minimize

from optserver.core.arrays import Floats
from optserver.core.surrogate import kernel
from optserver.core.surrogate.kernel import Hyperparameters, Sites, Weights


@dataclass(frozen=True)
class Prior:
    usual: Weights
    """The mean of each weight's logarithm."""
    leeway: Weights
    """Its standard deviation."""
    firmness: float
    """Pulls importance towards the user's classes: more is steadier with few results, and slower to learn."""
    tails: float
    """That pull's degrees of freedom: the fewer, the sooner a single variable can stand out."""


FOR_BEST = Prior(
    Weights(0, -0.5, -2, -2, -2, -3, noise=-7, sharpness=-1, growth=-2),
    Weights(3, 3, 3, 3, 3, 3, noise=5, sharpness=1.5, growth=2),
    firmness=5,
    tails=20,
)
# Along a front, one variable often decides an objective nearly alone.
FOR_FRONT = replace(FOR_BEST, usual=FOR_BEST.usual._replace(bowl=-0.5, squares=-2), tails=4)
# A curve is nearly linear in the variables, even where its distance from the target is not.
FOR_CURVE = replace(
    FOR_BEST,
    usual=FOR_BEST.usual._replace(linear=2, bowl=-3, slopes=3, squares=-1, noise=-9, sharpness=-3.8, growth=0),
    leeway=FOR_BEST.leeway._replace(sharpness=0.5, growth=0.6),
    firmness=20,
)
TURN_PRIOR = 0.38  # for each coordinate: pulls the axes towards the variables' own (an LKJ prior)
TURN_STEP = 0.3  # the size of a turn that is as bold as a change of a weight by the factor e
INDEPENDENT_OUTPUTS = 3  # the points of a curve move together, so they count as no more than this many


@dataclass(frozen=True)
class Evidence:
    points: Floats
    """(n, k), centred and scaled."""
    values: Floats
    """(warps, n, outputs): the same values under each warp, centred."""
    bonuses: Floats
    """(warps,): the logarithm of each warp's Jacobian and prior."""
    expected: Floats
    """(k,): the logarithm of the stretch that each coordinate is thought to need."""
    prior: Prior


def first_shape(evidence: Evidence) -> Hyperparameters:
    return Hyperparameters(np.exp(evidence.expected), np.array(evidence.prior.usual, dtype=float))


def learn(evidence: Evidence, start: Hyperparameters, steps: int) -> tuple[Hyperparameters, float]:
    """The likeliest shape found in this many steps from `start`, and its cost: minus the log posterior."""
    origin = kernel.normalized(start.metric, evidence.points)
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
            metric = origin + TURN_STEP * origin @ vector[size:].reshape(origin.shape)
        value, by_weights, by_metric, warp = posterior_cost(evidence, metric, vector[:size])
        if value < best[1]:
            best = Hyperparameters(metric, vector[:size], warp), value
        by_metric = by_metric * metric if origin.ndim == 1 else TURN_STEP * origin.T @ by_metric
        return value, np.r_[by_weights, by_metric.ravel()]

    with suppress(StopIteration, np.linalg.LinAlgError):  # the best shape so far stands
        minimize(cost, np.r_[start.log_weights, np.zeros(origin.size)], jac=True, method="L-BFGS-B", tol=1e-5)
    return best


def posterior_cost(evidence: Evidence, metric: Floats, log_weights: Floats) -> tuple[float, Floats, Floats, int]:
    """Minus the log posterior under the best warp, its gradients by log weights and by metric, and that warp."""
    points = evidence.points
    unit_metric = kernel.normalized(metric, points)
    sites = kernel.sites_of(points, unit_metric)
    value, by_weights, by_placed, warp = _misfit(evidence, sites, Hyperparameters(metric, log_weights).weights)
    by_placed -= sites.placed * (by_placed * sites.placed).sum() / len(points)
    by_placed *= np.linalg.norm(unit_metric) / np.linalg.norm(metric)
    by_metric = (points * by_placed).sum(axis=0) if metric.ndim == 1 else points.T @ by_placed
    unusual = (log_weights - evidence.prior.usual) / evidence.prior.leeway
    penalty, by_penalty = _metric_penalty(metric, evidence.expected, evidence.prior)
    by_weights += unusual / evidence.prior.leeway
    return float(value + unusual @ unusual / 2 + penalty), by_weights, by_metric + by_penalty, warp


def _metric_penalty(metric: Floats, expected: Floats, prior: Prior) -> tuple[float, Floats]:
    squares = metric**2 if metric.ndim == 1 else (metric**2).sum(axis=1)
    off = np.log(squares) / 2 - expected
    off -= off.mean()
    damping = 1 + prior.firmness * off**2 / prior.tails
    value, pull = prior.tails / 2 * np.log(damping).sum(), prior.firmness * off / damping
    pull = (pull - pull.mean()) / squares
    if metric.ndim == 1:
        return value, pull * metric
    upright = TURN_PRIOR * len(metric)
    value += upright * (np.log(squares).sum() / 2 - np.linalg.slogdet(metric)[1])
    return value, (pull + upright / squares)[:, None] * metric - upright * np.linalg.inv(metric).T


def _misfit(evidence: Evidence, sites: Sites, weights: Weights) -> tuple[float, Floats, Floats, int]:
    """Minus the log likelihood with the overall variance at its best, and its gradients by log weights and sites."""
    placed, lengths, _ = sites
    n, outputs = evidence.values.shape[1:]
    count = min(outputs, INDEPENDENT_OUTPUTS)
    products = placed @ placed.T
    radial, radial_slope = kernel.matern(products, lengths[:, None], lengths, weights.sharpness)
    size, terms = 1 + weights.growth * lengths, kernel.trend_terms(sites, weights)
    sizes = np.outer(size, size)
    matrix = radial * sizes
    matrix += products * (weights.linear + weights.quadratic * products)
    matrix += terms @ terms.T
    matrix.flat[:: n + 1] += kernel.noise(sites, weights)
    inverse, half_log_determinant = invert(matrix)

    stacked = evidence.values.transpose(1, 0, 2)
    solved = (inverse @ stacked.reshape(n, -1)).reshape(stacked.shape)
    energies = np.maximum((solved * stacked).sum(axis=(0, 2)), 1e-100)
    costs = n / 2 * np.log(energies) - evidence.bonuses
    warp = int(costs.argmin())

    pull = inverse  # becomes the derivative of the cost by each entry of the matrix, times 2 / count
    pull -= (n / energies[warp] * solved[:, warp]) @ solved[:, warp].T
    by_size = (pull * radial) @ size + weights.noise * pull.diagonal() * size
    radial_slope *= sizes
    radial_slope *= pull
    pulled, bent, drawn = pull @ placed, (pull * products) @ placed, radial_slope @ placed
    drawn -= radial_slope.sum(axis=1)[:, None] * placed
    by_lengths = weights.bowl * (pull @ lengths) + weights.growth * by_size
    by_placed = weights.linear * pulled + 2 * weights.quadratic * bent + drawn + 2 * by_lengths[:, None] * placed
    by_terms = ((pull @ terms) * terms).sum(axis=0)
    by_weights = Weights(
        constant=by_terms[0],
        linear=weights.linear * (pulled * placed).sum(),
        quadratic=weights.quadratic * (bent * placed).sum(),
        bowl=by_terms[1],
        slopes=by_terms[2 : 2 + placed.shape[1]].sum(),
        squares=by_terms[2 + placed.shape[1] :].sum(),
        noise=float(weights.noise * pull.diagonal() @ size**2),
        sharpness=(drawn * placed).sum(),
        growth=float(2 * weights.growth * by_size @ lengths),
    )
    return count * (costs[warp] + half_log_determinant), count / 2 * np.array(by_weights), count * by_placed, warp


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

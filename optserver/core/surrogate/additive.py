"""A Gaussian process that is a sum of one function a variable. Each design teaches it about all variables.

Each function is a parabola plus waves. How strong the waves are in each band of lengths is learned from the results.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from optserver.core.arrays import Floats
from optserver.core.surrogate.likelihood import invert

CYCLES = np.arange(1, 19) * 0.9  # of each wave across the cube; not whole, so that the two ends are not tied together
BANDS = np.array([0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 5, 5])
TERMS = np.r_[0, 1, BANDS + 2, BANDS + 2]  # the weight of each column of `_basis`
GRID = np.linspace(0, 1, 501)
USUAL = np.array([0, -1, -3, -3, -3, -3, -3, -3, 0, -2.0])  # log weights: slopes, squares, bands, one bowl, noise
LEEWAY = 3.0
STEPS = 12


class AdditiveProcess:
    def __init__(self, unit: Floats, values: Floats, log_weights: Floats, refit: bool) -> None:
        """Fits (n,) values at (n, d) designs. If asked to refit, it first improves on `log_weights`."""
        self._basis = _basis(unit) / np.sqrt(unit.shape[1])
        self._values = (values - values.mean()) / (values.std() or 1)
        columns = [self._basis[:, :, term == TERMS].reshape(len(unit), -1) for term in range(TERMS.max() + 1)]
        columns.append(self._basis[:, :, 1].sum(axis=1, keepdims=True))
        self._parts = np.array([part @ part.T for part in columns] + [np.eye(len(unit))])
        if refit:
            options = {"maxfun": STEPS, "maxiter": STEPS}
            bounds = [(-14, 6)] * len(USUAL)
            log_weights = minimize(self._cost, log_weights, jac=True, bounds=bounds, options=options).x
        self.log_weights = log_weights
        self._factor = cho_factor(self._matrix(log_weights))

    def sample_minimum(self, spread: float, rng: np.random.Generator) -> Floats:
        """(d,): the minimum of a sample of the posterior, whose deviation from the mean is scaled by `spread`."""
        count, dim, _ = self._basis.shape
        weights = np.exp(self.log_weights)
        variances, bowl, noise = weights[TERMS], weights[-2], weights[-1]
        drawn = spread * np.sqrt(variances) * rng.standard_normal((dim, len(TERMS)))
        flat = self._basis.reshape(count, -1)
        misfit = self._values - flat @ drawn.ravel() - spread * np.sqrt(noise) * rng.standard_normal(count)
        pull = (cho_solve(self._factor, misfit) @ flat).reshape(drawn.shape)
        drawn += variances * pull
        drawn[:, 1] += bowl * pull[:, 1].sum()
        return _bottoms(drawn @ _ON_GRID.T)

    def _matrix(self, log_weights: Floats) -> Floats:
        return np.tensordot(np.exp(log_weights), self._parts, 1) + 10  # the constant term

    def _cost(self, log_weights: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient."""
        inverse, half_log_determinant = invert(self._matrix(log_weights))
        solved, unusual = inverse @ self._values, (log_weights - USUAL) / LEEWAY
        gradient = np.exp(log_weights) * np.tensordot(self._parts, inverse - np.outer(solved, solved)) / 2
        return half_log_determinant + (solved @ self._values + unusual @ unusual) / 2, gradient + unusual / LEEWAY


def _bottoms(heights: Floats) -> Floats:
    """(d, grid) to (d,): where each row is lowest, by a parabola through its three lowest neighbours."""
    lowest = heights.argmin(axis=1)
    middle = lowest.clip(1, len(GRID) - 2)
    left, centre, right = np.take_along_axis(heights, middle[:, None] + [-1, 0, 1], axis=1).T
    shift = (left - right) / (2 * np.maximum(left - 2 * centre + right, 1e-300))
    return GRID[lowest] + np.where(lowest == middle, shift, 0) * GRID[1]


def _basis(unit: Floats) -> Floats:
    """(...) to (..., terms)"""
    centred = 2 * unit[..., None] - 1
    angles = np.pi * CYCLES * centred
    return np.concatenate([2 * centred, 3 * centred**2 - 1, np.cos(angles), np.sin(angles)], axis=-1)


_ON_GRID = _basis(GRID)

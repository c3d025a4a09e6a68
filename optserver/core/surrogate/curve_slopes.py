"""How curves move with each variable at one design, learned from the results around it and so costing no solve."""

from typing import NamedTuple

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.surrogate.fitting import Fitter, TrainingSet
from optserver.core.surrogate.priors import FOR_CURVE
from optserver.core.surrogate.scaling import InputTransform
from optserver.core.surrogate.warps import Warp

STEPS = 60  # evaluations of the likelihood
DIFFERENCE = 0.02  # of the results' spread: the step over which the slopes' error is found


class CurveSlopes(NamedTuple):
    """In an orthonormal basis of the curves that were given, so with the same lengths and angles as theirs."""

    residual: Floats
    """(q,): the first of them."""
    jacobian: Floats
    """(q, d)"""
    errors: Floats
    """(d, d): the expected EᵀE, where E is the Jacobian's error."""


def learn_slopes(unit: Floats, residuals: Floats) -> CurveSlopes:
    """At the first of (n, d) designs, from their (n, points) residuals."""
    centre, compact = unit[0], np.transpose(np.linalg.qr(residuals.T, mode="r"))
    size = np.median(np.linalg.norm(compact, axis=1)) or 1.0
    fitter = Fitter([InputTransform.identity(len(centre))], STEPS)
    process, _ = fitter.fit("curves", TrainingSet(unit, centre, FOR_CURVE), compact / size, [Warp()])
    steps = DIFFERENCE * np.maximum(unit.std(axis=0), 1e-6)
    sides = np.vstack([centre + np.diag(steps), centre - np.diag(steps)])
    differences = np.hstack([np.diag(0.5 / steps), np.diag(-0.5 / steps)])
    errors = differences @ process.covariance(sides, sides) @ differences.T
    return CurveSlopes(compact[0], size * process.differentiate(centre)[1], size**2 * errors)

"""Designs that come back with fewer digits than they were given out with."""

from decimal import Decimal

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.problem import Problem

# A spreadsheet may save a number with six digits. A value that moved by less than both shares was not changed.
ROUNDING_OF_VALUE = 5e-6
ROUNDING_OF_RANGE = 1e-5
ARITHMETIC = 1e-12  # of a value: what it may lose on its way to other units and back
FARTHEST = 0.05  # of its range: a value that moved further is another design's, however few digits it has


def is_unchanged(problem: Problem, given: Floats, returned: Floats) -> Bools:
    """For each variable: whether it has lost no more than a file or single precision takes."""
    slack = np.minimum(ROUNDING_OF_VALUE * np.abs(given), ROUNDING_OF_RANGE * _list_ranges(problem))
    return np.abs(returned - given) <= slack


def find_original(problem: Problem, given: Floats, returned: Floats) -> int | None:
    """Which of the (n, variables) designs gives this one when it is rounded; of several, the nearest."""
    ranges = _list_ranges(problem)
    last_digits = np.array([10.0 ** int(Decimal(repr(x)).normalize().as_tuple().exponent) for x in returned.tolist()])
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.abs(given - returned)
        is_rounded = (gaps <= np.minimum(0.501 * last_digits, FARTHEST * ranges)) | (given == returned)
        is_single = (given.astype(np.float32) == returned) & (ranges > 0)
        is_copy = is_rounded | is_single | is_unchanged(problem, given, returned)
    distances = (gaps / np.where(ranges > 0, ranges, 1)).max(axis=1)
    return min(np.flatnonzero(is_copy.all(axis=1)).tolist(), key=distances.__getitem__, default=None)


def _list_ranges(problem: Problem) -> Floats:
    return np.array([v.bounds[1] - v.bounds[0] if v.type == "real" else 0.0 for v in problem.variables])

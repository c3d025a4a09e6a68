"""Designs that come back with fewer digits than they were given out with."""

import math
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
    last_digits = np.array([10.0 ** -_count_digits(x)[0] for x in returned.tolist()])
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.abs(given - returned)
        is_rounded = (gaps <= np.minimum(0.501 * last_digits, FARTHEST * ranges)) | (given == returned)
        is_single = (given.astype(np.float32) == returned) & (ranges > 0)
        is_copy = is_rounded | is_single | is_unchanged(problem, given, returned)
    distances = (gaps / np.where(ranges > 0, ranges, 1)).max(axis=1)
    return min(np.flatnonzero(is_copy.all(axis=1)).tolist(), key=distances.__getitem__, default=None)


class ToldDigits:
    """The most digits with which each variable has come back. Designs that differ only beyond them are solved alike."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._most: dict[int, tuple[int, int]] = {}  # by variable: decimals, and significant digits
        self.rounded: set[int] = set()
        """The variables that have come back changed."""

    def note(self, given: Floats, returned: Floats) -> None:
        self.rounded.update(np.flatnonzero((given != returned) & (_list_ranges(self._problem) > 0)).tolist())
        for index, value in enumerate(returned.tolist()):
            decimals, significant = _count_digits(value)
            before = self._most.get(index, (decimals, significant))
            self._most[index] = max(before[0], decimals), max(before[1], significant)

    def round(self, points: Floats) -> Floats:
        """(n, variables): as they are expected to come back."""
        points, ranges = points.copy(), _list_ranges(self._problem)
        for index in self.rounded:
            decimals, significant = self._most[index]
            fewest = math.ceil(-math.log10(2 * FARTHEST * ranges[index]))  # the first values may be short by chance
            points[:, index] = [
                round(x, max(min(decimals, significant - 1 - Decimal(x).adjusted()), fewest)) + 0.0
                for x in points[:, index].tolist()
            ]
        return points


def _count_digits(value: float) -> tuple[int, int]:
    """Its decimals, which are -2 for 300, and its significant digits."""
    _, digits, exponent = Decimal(repr(value)).normalize().as_tuple()
    return -int(exponent), len(digits)


def _list_ranges(problem: Problem) -> Floats:
    return np.array([v.bounds[1] - v.bounds[0] if v.type == "real" else 0.0 for v in problem.variables])

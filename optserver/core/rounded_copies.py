"""Designs that come back with fewer digits than they were given out with."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.problem import Problem

# A spreadsheet may save a number with six digits. A value that moved by less than both shares was not changed.
ROUNDING_OF_VALUE = 5e-6
ROUNDING_OF_RANGE = 1e-5
ARITHMETIC = 1e-12  # of a value: what it may lose on its way to other units and back
FARTHEST = 0.05  # of its range: a value that moved further is another design's, however few digits it has
STEPS = 2 * 5**4  # its divisors, times a power of ten, are the steps that people round to: 0.2, 0.5, 0.25, up to 1/16


def is_unchanged(problem: Problem, given: Floats, returned: Floats) -> Bools:
    """For each variable: whether it has lost no more than a file or single precision takes."""
    slack = np.minimum(ROUNDING_OF_VALUE * np.abs(given), ROUNDING_OF_RANGE * _list_ranges(problem))
    return np.abs(returned - given) <= slack


def find_original(problem: Problem, given: Floats, returned: Floats) -> int | None:
    """Which of the (n, variables) designs gives this one when it is rounded; of several, the nearest."""
    ranges = _list_ranges(problem)
    steps = np.array([float(_read_rounding(x)[0]) or math.inf for x in returned.tolist()])
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.abs(given - returned)
        is_rounded = (gaps <= np.minimum(0.501 * steps, FARTHEST * ranges)) | (given == returned)
        is_single = (given.astype(np.float32) == returned) & (ranges > 0)
        is_copy = is_rounded | is_single | is_unchanged(problem, given, returned)
    distances = (gaps / np.where(ranges > 0, ranges, 1)).max(axis=1)
    return min(np.flatnonzero(is_copy.all(axis=1)).tolist(), key=distances.__getitem__, default=None)


class ToldDigits:
    """How finely each variable has come back. Designs that differ by less are solved alike."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._finest: dict[int, tuple[Fraction, int]] = {}  # by variable: the common step, and most significant digits
        self.rounded: set[int] = set()
        """The variables that have come back changed."""

    def note(self, given: Floats, returned: Floats) -> None:
        self.rounded.update(np.flatnonzero((given != returned) & (_list_ranges(self._problem) > 0)).tolist())
        for index, value in enumerate(returned.tolist()):
            step, significant = _read_rounding(value)
            before = self._finest.get(index, (step, significant))
            self._finest[index] = _find_common_step(before[0], step), max(before[1], significant)

    def round(self, points: Floats) -> Floats:
        """(n, variables): as they are expected to come back."""
        points, ranges = points.copy(), _list_ranges(self._problem)
        for index in self.rounded:
            step, significant = self._finest[index]
            widest = 2 * FARTHEST * float(ranges[index])  # the first values may be short by chance
            coarsest = math.floor(math.log10(widest))
            step = step if 0 < step <= widest else Fraction(10) ** coarsest
            places = np.array([Decimal(x).adjusted() + 1 - significant for x in points[:, index].tolist()])
            for place in set(places.tolist()):
                size, rows = max(step, Fraction(10) ** min(place, coarsest)), places == place
                points[rows, index] = [float(round(n) * size) for n in (points[rows, index] / float(size)).tolist()]
        return points


def _read_rounding(value: float) -> tuple[Fraction, int]:
    """The widest step to which it may have been rounded, such as 1/2 for 3.5 and 0 for 0, and its significant digits.

    The last bits are passed over, since 29 * 0.2 is 5.800000000000001.
    """
    number = Decimal(f"{value:.14g}").normalize()
    _, digits, exponent = number.as_tuple()
    place = Fraction(10) ** int(exponent)
    return place * math.gcd(int(Fraction(number) / place), STEPS) * bool(number), len(digits)


def _find_common_step(one: Fraction, other: Fraction) -> Fraction:
    return Fraction(math.gcd(one.numerator, other.numerator), math.lcm(one.denominator, other.denominator))


def _list_ranges(problem: Problem) -> Floats:
    return np.array([v.bounds[1] - v.bounds[0] if v.type == "real" else 0.0 for v in problem.variables])

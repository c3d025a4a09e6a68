"""The digits that a variable keeps on its way into an input deck. A run stores only values that lose none."""

import sys

import numpy as np
from pydantic import Field

from optserver.core.arrays import Floats, Ints
from optserver.core.decimals import count_places, round_to_places
from optserver.core.schema import Table

MOST_DIGITS = sys.float_info.dig
MOST_DECIMALS = 300


class Rounding(Table):
    """A value has at most so many decimals, and at most so many significant digits."""

    decimals: int = Field(MOST_DECIMALS, ge=-MOST_DECIMALS, le=MOST_DECIMALS)
    digits: int = Field(MOST_DIGITS, ge=1, le=MOST_DIGITS)

    def apply(self, numbers: Floats) -> Floats:
        return round_to_places(numbers, self._count_places(numbers)) + 0.0

    def measure_gaps(self, numbers: Floats) -> Floats:
        """Between the values that are left around each number."""
        return np.power(10.0, -self._count_places(numbers), dtype=float)

    def narrow_bounds(self, lower: float, upper: float) -> tuple[float, float]:
        """The least and the greatest value that is left. If none is, the first is above the second."""
        bounds, inwards = np.array([lower, upper]), np.array([1, -1])
        nearest = self.apply(bounds)
        low, high = self.apply(nearest + inwards * self.measure_gaps(bounds) * (inwards * (nearest - bounds) < 0))
        return float(low), float(high)

    def combine(self, other: "Rounding") -> "Rounding":
        return Rounding(decimals=min(self.decimals, other.decimals), digits=min(self.digits, other.digits))

    def _count_places(self, numbers: Floats) -> Ints:
        return np.minimum(self.decimals, count_places(numbers, self.digits))

"""Which designs are allowed, the one form of each, and the unit cube in which algorithms search for them.

A *point* has one number for each variable, in the user's units (`Problem.point`). A *unit* vector has one coordinate
in [0, 1] for each variable that is not fixed. Each value of an integer, stepped or choice variable owns a cell of
its axis.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from optserver.core import decimals
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.errors import InputError, Mistake
from optserver.core.problem import Problem
from optserver.core.variables import EXACT_INTEGERS, Variable

ROUNDING = 1e-7  # of a number: what it may lose on its way through a file or single precision
LAST_BITS = 1e-14  # of a number, or of a range at zero: what arithmetic in double precision leaves
NEAR = 1e-3  # of a step or a range: a larger difference is never taken for rounding


class Space:
    def __init__(self, problem: Problem) -> None:
        levels = np.array([_levels(variable) for variable in problem.variables])
        self._lower, self._upper = np.array([variable.bounds for variable in problem.variables]).T
        self.free: Ints = np.flatnonzero(levels != 1)
        """(d,): which of the problem's variables each axis is."""
        self.variables = [problem.variables[i] for i in self.free]
        self.dim = len(self.free)
        self.levels: Ints = levels[self.free]
        """(d,): how many values an axis has; 0 if it is continuous."""
        self.is_choice: Bools = np.array([v.type == "choice" for v in self.variables], dtype=bool)
        self.importance: Floats = np.array([problem.importance.get(v.importance or "", 1.0) for v in self.variables])
        """(d,): the factors of the user's classes."""
        self._problem = problem
        self._log = np.array([v.log for v in self.variables], dtype=bool)
        self._spacing = np.array([v.spacing for v in self.variables])
        first, last = self._lower[self.free], self._upper[self.free]
        self._grids = {int(axis): _Grid(first[axis], self._spacing[axis]) for axis in np.flatnonzero(self.levels)}
        for axis, grid in self._grids.items():
            last[axis] = grid.at(np.array([self.levels[axis] - 1.0]))[0]
        below = np.where(self._log, np.minimum(self._spacing, first), self._spacing) / 2
        with np.errstate(over="ignore"):
            self._start, self._end = self._warp(np.nan_to_num([first - below, last + self._spacing / 2]))
        self._digits = np.array([_choose_digits(v) for v in self.variables], dtype=np.int64)
        self._short_bounds = np.array([self._lower, self._upper])
        for axis in np.flatnonzero(self._digits):
            (low, high), digits = self.variables[axis].bounds, int(self._digits[axis])
            short = decimals.shorten_bound(low, high, digits), decimals.shorten_bound(high, low, digits)
            self._short_bounds[:, self.free[axis]] = short

    def point(self, design: Mapping[str, Any]) -> Floats:
        """(variables,): a design in its canonical form. It may be one that is not allowed, as an earlier result may."""
        return self.canonical(self._problem.point(design)[None])[0]

    def allowed_point(self, design: Mapping[str, Any]) -> Floats:
        """The same for a design that is to be solved. Each mistake's place is ("design", the variable's name)."""
        point = self.point(design)
        if self.allows(point[None])[0]:
            return point
        outside, between = self._outside_bounds(point[None])[0], self._between_steps(point[None])[0]
        mistakes = []
        for index in np.flatnonzero(outside | between):
            variable, number = self._problem.variables[index], point[index]
            low, high = variable.bounds
            cause = f"outside its bounds of {low:.15g} to {high:.15g}"
            if not outside[index]:
                cause = f"between its steps of {variable.spacing:.15g} from {low:.15g}"
            mistakes.append(Mistake(f"{variable.name} is {number:.15g}, {cause}", ("design", variable.name)))
        raise InputError("\n".join(mistake.cause for mistake in mistakes), mistakes=mistakes)

    def canonical(self, points: Floats) -> Floats:
        """(n, variables): a value that differs from a bound or a step only by rounding becomes that bound or step."""
        with np.errstate(over="ignore"):
            span = np.nan_to_num(self._upper - self._lower)
            reach = np.where(span > 0, NEAR * span, np.inf)
            inside = points.clip(self._lower, self._upper)
            slack = np.minimum(ROUNDING * np.abs(inside), reach) + LAST_BITS * span * (inside == 0)
            is_real = np.array([variable.type == "real" for variable in self._problem.variables])
            points = np.where(is_real & (np.abs(points - inside) <= slack), inside, points)
            for bound in self._short_bounds:
                slack = LAST_BITS * np.minimum(np.abs(bound), reach / NEAR)
                points = np.where(is_real & (np.abs(points - bound) < slack), bound, points)
            stepped = self.free[(self.levels > 0) & is_real[self.free]]
            if len(stepped):
                given, steps = points[:, stepped], self._round_free(points[:, self.free])[:, stepped]
                spacing = self._spacing[np.searchsorted(self.free, stepped)]
                slack = np.minimum(ROUNDING * np.maximum(np.abs(steps), spacing), NEAR * spacing)
                points[:, stepped] = np.where(np.abs(given - steps) <= slack, steps, given)
        return points + 0.0

    def allows(self, points: Floats) -> Bools:
        """(n,): which points may be solved, and may stand on the front. The baseline may lie between steps."""
        points = self.canonical(points)
        return ~(self._outside_bounds(points) | self._between_steps(points)).any(axis=1)

    def shorten(self, points: Floats) -> Floats:
        """(n, variables): each allowed point with no more digits than a proposal has; the others as they are."""
        short = self.allows(points) & ~self.is_baseline(points)
        return np.where(short[:, None], self._round_free(points[:, self.free]), points)

    def _outside_bounds(self, points: Floats) -> Bools:
        return (points < self._lower) | (points > self._upper)

    def _between_steps(self, points: Floats) -> Bools:
        between = np.zeros(points.shape, dtype=bool)
        if self._grids:
            stepped = self.free[self.levels > 0]
            between[:, stepped] = (points != self._round_free(points[:, self.free]))[:, stepped]
        return between & ~self.is_baseline(points)[:, None] if between.any() else between

    def to_points(self, unit: Floats) -> Floats:
        """(n, d) to (n, variables): always inside the bounds, on each variable's steps, and short to write."""
        unit = np.clip(unit, 0, 1)
        with np.errstate(over="ignore"):  # by a last bit at most, which the bounds take back
            free = self._start * (1 - unit) + self._end * unit
            free[:, self._log] = np.exp(free[:, self._log])
        lower, upper = self._lower[self.free], self._upper[self.free]
        return self._round_free(np.where(unit == 0, lower, np.where(unit == 1, upper, free)))

    def _round_free(self, free: Floats) -> Floats:
        """(n, d) in the user's units to (n, variables): the nearest values that a proposal may have."""
        lower, upper = self._short_bounds[:, self.free]
        free = free.clip(lower, upper)
        for axis, grid in self._grids.items():
            index = np.rint((free[:, axis] - lower[axis]) / self._spacing[axis])
            free[:, axis] = grid.at(index.clip(0, self.levels[axis] - 1))
        short = self._digits > 0
        rounded = np.where(short, decimals.shorten(free, np.where(short, self._digits, 1)), free)
        points = np.tile(self._lower, (len(free), 1))
        points[:, self.free] = np.where((free == lower) | (free == upper), free, rounded).clip(lower, upper) + 0.0
        return points

    def to_unit(self, points: Floats) -> Floats:
        """(n, variables) to (n, d). Outside the bounds is outside the cube; NaN if a log axis has no place."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            shrink = np.where(np.isfinite(self._end - self._start), 1.0, 0.5)
            offset = self._warp(points[:, self.free]) * shrink - self._start * shrink
            return offset / np.maximum(self._end * shrink - self._start * shrink, 5e-324)

    def snap(self, unit: Floats) -> Floats:
        """(n, d): each row moved to where the design that it stands for lies."""
        return self.to_unit(self.to_points(unit))

    def at_levels(self, indices: Ints) -> Floats:
        """(n, d): the unit vectors of a finite space's designs, from the index of each axis's value."""
        points = np.tile(self._lower, (len(indices), 1))
        points[:, self.free] += indices * self._spacing
        return self.to_unit(points)

    def features(self, unit: Floats) -> tuple[Floats, Ints]:
        """Coordinates for distances, (n, k), and the axis that each column comes from, (k,).

        Choices have no order, so each is spread over one column a choice; any two choices are then 1 apart.
        """
        axes = np.repeat(np.arange(self.dim), np.where(self.is_choice, self.levels, 1))
        columns = unit[:, axes]
        spread = self.is_choice[axes]
        if spread.any():
            place = (np.arange(len(axes)) - np.searchsorted(axes, axes))[spread]
            levels = self.levels[axes[spread]]
            chosen = np.clip(np.floor(columns[:, spread] * levels), 0, levels - 1)
            columns[:, spread] = (chosen == place) * math.sqrt(0.5)
        return columns, axes

    def can_place(self, points: Floats) -> Bools:
        """(n,): which points have a place in or around the cube, and so can teach a network."""
        same = np.delete(points == self._lower, self.free, axis=1).all(axis=1)
        return same & np.isfinite(self.to_unit(points)).all(axis=1)

    def midpoint(self) -> Floats:
        """(variables,): the baseline where a variable has one, else the middle of its range."""
        point = self.to_points(np.full((1, self.dim), 0.5))[0]
        for i, variable in enumerate(self._problem.variables):
            if variable.baseline is not None:
                point[i] = variable.number(variable.baseline)
        return self.canonical(point[None])[0]

    def baseline(self) -> Floats | None:
        """The user's present design, if any variable declares one."""
        return self.midpoint() if any(v.baseline is not None for v in self._problem.variables) else None

    def is_baseline(self, points: Floats) -> Bools:
        """(n,): which points are the user's present design."""
        baseline = self.baseline()
        return (
            np.zeros(len(points), dtype=bool) if baseline is None else (self.canonical(points) == baseline).all(axis=1)
        )

    def _warp(self, free: Floats) -> Floats:
        warped = free.copy()
        warped[..., self._log] = np.log(free[..., self._log])
        return warped


def _choose_digits(variable: Variable) -> int:
    """The significant digits of its proposed values; 0 leaves them as they are, as steps that the user wrote are."""
    lower, upper = variable.bounds
    if variable.type != "real" or (variable.step and decimals.is_short(variable.step) and decimals.is_short(lower)):
        return 0
    return decimals.choose_digits(lower, upper)


def _levels(variable: Variable) -> int:
    lower, upper = variable.bounds
    if not variable.spacing:
        return int(lower == upper)
    steps = (Fraction(repr(upper)) - Fraction(repr(lower))) / Fraction(repr(variable.spacing))
    return int(steps + Fraction(1, 10**9)) + 1  # a step such as 1/3, written in decimals, still reaches the upper bound


class _Grid:
    """lower + index × spacing as the user would write it: 0.3, not 0.30000000000000004."""

    def __init__(self, lower: float, spacing: float) -> None:
        first, step = Fraction(repr(float(lower))), Fraction(repr(float(spacing)))
        self._scale = math.lcm(first.denominator, step.denominator)
        self._first, self._step = int(first * self._scale), int(step * self._scale)

    def at(self, index: Floats) -> Floats:
        # Dividing two whole numbers rounds once. Floats can do that while they hold both exactly.
        if max(abs(self._first) + self._step * max(int(index.max(initial=0)), 1), self._scale) <= EXACT_INTEGERS:
            return (self._first + self._step * index) / self._scale
        distinct, inverse = np.unique(index, return_inverse=True)
        return np.array([(self._first + self._step * int(k)) / self._scale for k in distinct])[inverse]

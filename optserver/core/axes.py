"""The unit cube that algorithms search, and its mapping to the user's variables.

A *point* has one number for each variable, in the user's units (`Problem.point`). A *unit* vector has one coordinate
in [0, 1] for each variable that is not fixed. Each value of an integer, stepped or choice variable owns a cell of
its axis.
"""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from optserver.core import decimals
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.known import KnownFormulas
from optserver.core.problem import Problem
from optserver.core.variables import EXACT_INTEGERS, Variable

ROUNDING = 1e-7  # of a number: what it may lose on its way through a file or single precision
LAST_BITS = 1e-14  # of a number, or of a range at zero: what arithmetic in double precision leaves
NEAR = 1e-3  # of a step or a range: a larger difference is never taken for rounding


class Axes:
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
        self.known = KnownFormulas(problem)
        self.problem = problem
        self._is_real = np.array([variable.type == "real" for variable in problem.variables])
        self._log = np.array([v.log for v in self.variables], dtype=bool)
        self._spacing = np.array([v.spacing for v in self.variables])
        first, last = self._lower[self.free], self._upper[self.free]
        self._grids = {int(axis): _Grid(first[axis], self._spacing[axis]) for axis in np.flatnonzero(self.levels)}
        for axis, grid in self._grids.items():
            last[axis] = grid.at(np.array([self.levels[axis] - 1.0]))[0]
        below = np.where(self._log, np.minimum(self._spacing, first), self._spacing) / 2
        with np.errstate(over="ignore"):
            self._start, self._end = self._warp(np.nan_to_num([first - below, last + self._spacing / 2]))
        is_set_by_hand = problem.is_manual and not problem.known_constraints  # keeping those may take every digit
        self._digits = np.array([_choose_digits(v, is_set_by_hand) for v in self.variables], dtype=np.int64)
        self._roundings = {index: v.rounding for index, v in enumerate(problem.variables) if v.rounding}
        self._rounded_bounds = np.array([variable.rounded_bounds for variable in problem.variables]).T
        self._short_bounds = self._rounded_bounds.copy()
        for axis in np.flatnonzero(self._digits).tolist():
            (low, high), digits = self.variables[axis].rounded_bounds, int(self._digits[axis])
            short = decimals.shorten_bound(low, high, digits), decimals.shorten_bound(high, low, digits)
            self._short_bounds[:, self.free[axis]] = short

    @cached_property
    def middle(self) -> Floats:
        """(variables,): each one's baseline, or else the middle of its range. An inactive variable is held there."""
        point = self.to_grid_points(np.full((1, self.dim), 0.5))[0]
        for i, variable in enumerate(self.problem.variables):
            if variable.baseline is not None:
                point[i] = variable.number(variable.baseline)
        return self.round_for_templates(self._undo_rounding(point[None]))[0]

    def round_for_templates(self, points: Floats) -> Floats:
        """(n, variables): the designs that the solver would get. A value inside its bounds stays inside."""
        rounded = points.copy()
        for index, rounding in self._roundings.items():
            column = points[:, index]
            is_inside = (self._lower[index] <= column) & (column <= self._upper[index])
            rounded[:, index] = np.where(
                is_inside, rounding.apply(column).clip(*self._rounded_bounds[:, index]), column
            )
        return rounded

    def find_inactive(self, points: Floats) -> Bools:
        """(n, variables): where a variable's `active_if` is false."""
        if not self.known.has_conditions:
            return np.zeros(points.shape, dtype=bool)
        return self.known.find_inactive(points, self.middle)

    def hold_inactive(self, points: Floats) -> Floats:
        return np.where(self.find_inactive(points), self.middle, points) if self.known.has_conditions else points

    def canonical(self, points: Floats) -> Floats:
        """(n, variables): the one form of each design, by which it is stored and recognized."""
        return self.hold_inactive(self._undo_rounding(points))

    def _undo_rounding(self, points: Floats) -> Floats:
        """A value that differs from a bound or a step only by rounding becomes that bound or step."""
        with np.errstate(over="ignore"):
            span = np.nan_to_num(self._upper - self._lower)
            reach = np.where(span > 0, NEAR * span, np.inf)
            inside = points.clip(self._lower, self._upper)
            slack = np.minimum(ROUNDING * np.abs(inside), reach) + LAST_BITS * span * (inside == 0)
            points = np.where(self._is_real & (np.abs(points - inside) <= slack), inside, points)
            for bound in self._short_bounds:
                slack = LAST_BITS * np.minimum(np.abs(bound), reach / NEAR)
                points = np.where(self._is_real & (np.abs(points - bound) < slack), bound, points)
            stepped = self.free[(self.levels > 0) & self._is_real[self.free]]
            if len(stepped):
                given, steps = points[:, stepped], self._round_free(points[:, self.free])[:, stepped]
                spacing = self._spacing[np.searchsorted(self.free, stepped)]
                slack = np.minimum(ROUNDING * np.maximum(np.abs(steps), spacing), NEAR * spacing)
                points[:, stepped] = np.where(np.abs(given - steps) <= slack, steps, given)
        return points + 0.0

    def to_points(self, unit: Floats) -> Floats:
        """(n, d) to (n, variables): canonical, inside the bounds, on each variable's steps, and short to write."""
        return self.hold_inactive(self.to_grid_points(unit))

    def to_grid_points(self, unit: Floats) -> Floats:
        """The same, with inactive variables where `unit` puts them."""
        unit = np.clip(unit, 0, 1)
        lower, upper = self._lower[self.free], self._upper[self.free]
        return self._round_free(np.where(unit == 0, lower, np.where(unit == 1, upper, self._unwarp(unit))))

    def to_relaxed_points(self, unit: Floats) -> Floats:
        """(n, variables), in which only choices are rounded, so that a formula of them has slopes."""
        points = self.to_grid_points(unit)
        inactive = self.find_inactive(points)
        points[:, self.free] = np.where(self.is_choice, points[:, self.free], self._unwarp(unit))
        return np.where(inactive, self.middle, points)

    def step_points(self, points: Floats, direction: int) -> Floats:
        """(n, variables), with each integer, step and choice one further. After the last choice comes the first."""
        free = points[:, self.free] + direction * self._spacing
        return self._round_free(np.where(self.is_choice, free % np.maximum(self.levels, 1), free))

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
        return self.round_for_templates(points) if self._roundings else points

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

    def _unwarp(self, unit: Floats) -> Floats:
        with np.errstate(over="ignore"):  # by a last bit at most, which the bounds take back
            free = self._start * (1 - unit) + self._end * unit
            free[np.abs(free) < LAST_BITS / 10 * np.minimum(-self._start, self._end)] = 0  # a range across zero
            free[:, self._log] = np.exp(free[:, self._log])
        return free

    def _warp(self, free: Floats) -> Floats:
        warped = free.copy()
        warped[..., self._log] = np.log(free[..., self._log])
        return warped


def _choose_digits(variable: Variable, is_set_by_hand: bool) -> int:
    """The significant digits of its proposed values; 0 leaves them as they are, as steps that the user wrote are."""
    lower, upper = variable.bounds
    if variable.type != "real" or (variable.step and decimals.is_short(variable.step) and decimals.is_short(lower)):
        return 0
    return decimals.choose_digits(lower, upper, is_set_by_hand and not variable.step)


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

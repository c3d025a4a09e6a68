"""Moves designs a short way, onto the known constraints that they break. Designs are (n, d) unit vectors."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.axes import Axes
from optserver.core.known import KnownFormulas, vary_each

NEWTON_STEPS = 24
FIRST_MARGIN = 1e-8  # of the cube, by which a step aims inside a limit; it doubles with each step, so that steps end
LONGEST_STEP = 0.5  # along any axis
DIFFERENCE = 1e-6  # of an axis, for slopes
SETTLED = 1e-7  # a step this short ends the search among values that are rounded afterwards
ROUND_DIGITS = (5, 3, 2)  # of a range: the round values that are tried where steps do not arrive


class Projection:
    def __init__(self, axes: Axes, known: KnownFormulas) -> None:
        self._axes, self._known = axes, known

    def check(self, unit: Floats) -> Bools:
        """(n,): which designs keep every known constraint."""
        return np.all(self._known.check_limits(self._axes.to_points(unit), self._known.aims), axis=1)

    def check_strictly(self, unit: Floats) -> Bools:
        """The same, forgiving no last bit of an inequality. It is quicker, and agrees with a user's own sum."""
        return np.all(self._known.check_limits(self._axes.to_points(unit), self._known.aims, forgiven=0), axis=1)

    def project(self, unit: Floats, movable: Ints) -> Floats:
        """Snapped designs, changed along the `movable` axes only. Some may still break a constraint."""
        levels, unit = self._axes.levels[movable], unit.copy()
        reals, discrete = movable[levels == 0], movable[levels > 0]
        if len(discrete):
            ordered = movable[~self._axes.is_choice[movable]]
            rows = ~self.check(unit)
            unit[rows] = self._axes.snap(self._follow_slopes(unit[rows], ordered, self._axes.to_relaxed_points))
        unit = self._follow_slopes(unit, reals, self._axes.to_points)
        if len(discrete) and (rows := ~self.check(unit)).any():
            unit[rows] = self._follow_slopes(self._step_levels(unit[rows], discrete), reals, self._axes.to_points)
        return self._axes.snap(self._try_round_values(self._move_one_at_a_time(unit, reals), reals))

    def _move_one_at_a_time(self, unit: Floats, reals: Ints) -> Floats:
        """Where a template rounds the values, a last step that is shared among several would be rounded away."""
        if not any(self._axes.variables[axis].rounding for axis in reals):
            return unit
        for axis in reals:
            if not len(rows := np.flatnonzero(~self.check(unit))):
                break
            moved = self._follow_slopes(unit[rows], np.array([axis]), self._axes.to_points)
            fits = self.check(moved)
            unit[rows[fits]] = moved[fits]
        return unit

    def _try_round_values(self, unit: Floats, reals: Ints) -> Floats:
        """Steps only approach a limit at which the slope vanishes, as in x * x = 0. A round value may lie on it."""
        axes, columns = self._axes, self._axes.free[reals]
        low, high = np.array([axes.variables[axis].bounds for axis in reals]).reshape(-1, 2).T
        if not len(reals) or not len(rows := np.flatnonzero(~self.check(unit))):
            return unit
        near = axes.to_points(self._follow_slopes(unit[rows], reals, axes.to_points, margin=0))
        for digits in ROUND_DIGITS:
            points = near.copy()
            with np.errstate(all="ignore"):
                grain = 10.0 ** (np.ceil(np.log10(high - low)) - digits)
                points[:, columns] = _finite(np.rint(points[:, columns] / grain) * grain).clip(low, high)
            rounded = axes.to_unit(points)
            fits = self.check(rounded)
            unit[rows[fits]], rows, near = rounded[fits], rows[~fits], near[~fits]
            if not len(rows):
                break
        return unit

    def _follow_slopes(
        self, unit: Floats, movable: Ints, locate: Callable[[Floats], Floats], margin: float = FIRST_MARGIN
    ) -> Floats:
        """Gauss-Newton: each step is the shortest that would mend the broken constraints if they were linear."""
        unit, known = unit.copy(), self._known
        rows = np.arange(len(unit) if len(movable) else 0)
        low, high = self._ends[:, movable]
        for count in range(NEWTON_STEPS):
            points = locate(unit[rows])
            broken = ~known.check_limits(points, known.aims, forgiven=0).all(axis=1)
            if not len(rows := rows[broken]):
                break
            place = np.ix_(rows, movable)
            slopes = self._measure_slopes(unit[rows], movable)
            with np.errstate(all="ignore"):
                norms = np.linalg.norm(slopes, axis=1)
                margins = np.minimum(margin * 2**count * norms, (known.aims[1] - known.aims[0]) / 2)
                values = known.compute_constraints(points[broken])
                misses = _finite((values - values.clip(known.aims[0] + margins, known.aims[1] - margins)) / norms)
                is_active = (misses != 0) | (known.aims[0] == known.aims[1])
                directions = _finite(slopes / norms[:, None]) * is_active[:, None]
            steps = _solve_within_bounds(directions, misses, unit[place] <= low, unit[place] >= high)
            lengths = np.abs(steps).max(axis=1, keepdims=True)
            unit[place] = (unit[place] + steps * LONGEST_STEP / np.maximum(lengths, LONGEST_STEP)).clip(low, high)
            rows = rows[lengths[:, 0] > (SETTLED if self._axes.levels[movable].any() else 0)]
        return unit

    def _measure_slopes(self, unit: Floats, movable: Ints) -> Floats:
        """(n, k, m), by differences towards the middle of the cube."""
        shifts = np.zeros_like(unit)
        shifts[:, movable] = np.where(unit[:, movable] > 0.5, -DIFFERENCE, DIFFERENCE)
        points, shifted = (self._axes.to_relaxed_points(place) for place in (unit, unit + shifts))
        compute = self._known.compute_constraints
        with np.errstate(all="ignore"):
            changes = vary_each(compute, points, shifted, self._axes.free[movable]) - compute(points)[:, None]
            return _finite(changes / shifts[:, movable, None])

    def _step_levels(self, unit: Floats, discrete: Ints) -> Floats:
        """Changes one integer, step or choice at a time, always the one that brings a design closest to the limits."""
        axes, columns = self._axes, self._axes.free[discrete]
        points, rows = axes.to_points(unit), np.arange(len(unit))
        for _ in range(4 * len(discrete)):
            distances = self._measure_distance(points[rows])[:, 0]
            if not len(rows := rows[distances > 0]):
                break
            current = points[rows]
            others = np.stack([axes.step_points(current, direction) for direction in (-1, 1)])
            found = np.hstack([vary_each(self._measure_distance, current, other, columns)[..., 0] for other in others])
            side, place = np.divmod(found.argmin(axis=1), len(columns))
            gains = found.min(axis=1) < distances[distances > 0]
            moved = others[side, np.arange(len(rows)), columns[place]]
            points[rows[gains], columns[place[gains]]] = moved[gains]
            rows = rows[gains]
        return axes.to_unit(points)

    def _measure_distance(self, points: Floats) -> Floats:
        """(n, 1): how far past the limits in all, with each constraint counted in its own spread over the cube."""
        values = self._known.compute_constraints(self._axes.hold_inactive(points))
        with np.errstate(all="ignore"):
            misses = np.abs(values - values.clip(*self._known.aims)) / self._spreads
            return np.where(np.isnan(misses), np.inf, np.where(misses < 1e-12, 0, misses)).sum(axis=1, keepdims=True)

    @cached_property
    def _spreads(self) -> Floats:
        points = self._axes.to_points(np.random.default_rng(0).random((64, self._axes.dim)))
        with np.errstate(all="ignore"):
            spreads = _finite(np.ptp(_finite(self._known.compute_constraints(points)), axis=0))
        return np.where(spreads > 0, spreads, 1.0)

    @cached_property
    def _ends(self) -> Floats:
        """(2, d): where the first and the last value of each axis lie."""
        ends = np.repeat([[0.0], [1.0]], self._axes.dim, axis=1)
        return np.where(self._axes.levels > 0, self._axes.to_unit(self._axes.to_grid_points(ends)), ends)


def _solve_within_bounds(directions: Floats, misses: Floats, at_low: Bools, at_high: Bools) -> Floats:
    """(n, k): the shortest steps s with directionsᵀ s = -misses, leaving out the axes that would pass a bound."""
    is_free = np.ones(at_low.shape, dtype=bool)
    while True:
        usable = directions * is_free[..., None]
        steps = -(np.linalg.pinv(usable.swapaxes(1, 2), rcond=1e-6) @ misses[..., None])[..., 0] * is_free
        if not (blocked := (at_low & (steps < 0)) | (at_high & (steps > 0))).any():
            return steps
        is_free &= ~blocked


def _finite(numbers: Floats) -> Floats:
    return np.where(np.isfinite(numbers), numbers, 0.0)

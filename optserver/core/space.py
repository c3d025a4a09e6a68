"""Which designs are allowed, and the one form of each. Proposals, imports, added designs and the front all ask here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from optserver.core.allowed_region import AllowedRegion
from optserver.core.arrays import Bools, Floats
from optserver.core.axes import Axes
from optserver.core.errors import InputError, Mistake


class Space(Axes):
    """A design is allowed if it keeps to its bounds, its steps and the known constraints."""

    def point(self, design: Mapping[str, Any]) -> Floats:
        """(variables,): a design in its canonical form. It may be one that is not allowed, as an earlier result may.

        An inactive variable may be left out.
        """
        return self.read_points([design])[0]

    def read_points(self, designs: Sequence[Mapping[str, Any]]) -> Floats:
        """(n, variables): `point` for each design, which is much quicker than one at a time."""
        variables = self.problem.variables
        given = np.empty((len(designs), len(variables)))
        is_absent = np.zeros(given.shape, dtype=bool)
        for row, design in enumerate(designs):
            if absent := self._find_absent(design) if isinstance(design, Mapping) else []:
                is_absent[row, absent] = True
                design = {**design, **{variables[i].name: variables[i].value(self.middle[i]) for i in absent}}
            given[row] = self.problem.point(design)
        points = self.canonical(given)
        if is_absent.any() and len(missing := np.argwhere(is_absent & ~self.find_inactive(points))):
            name = variables[missing[0, 1]].name
            raise InputError(f"the design has no value for {name}, which is active in it", ("design", name))
        return points

    def _find_absent(self, design: Mapping[str, Any]) -> list[int]:
        values = {i: design.get(v.name) for i, v in enumerate(self.problem.variables) if v.active_if}
        return [i for i, value in values.items() if value is None or (isinstance(value, float) and math.isnan(value))]

    def allowed_point(self, design: Mapping[str, Any]) -> Floats:
        """The same for a design that is to be solved, with the digits that its templates write.

        A variable's mistake has the place ("design", its name).
        """
        point = self.canonical(self.round_for_templates(self.point(design)[None]))[0]
        if mistakes := list(self.list_mistakes(point)):
            raise InputError("\n".join(mistake.cause for mistake in mistakes), mistakes=mistakes)
        return point

    def list_mistakes(self, point: Floats) -> Iterator[Mistake]:
        """Why a canonical point is not allowed."""
        outside, between = self._find_outside(point[None])[0], self._find_off_steps(point[None])[0]
        for index in np.flatnonzero(outside | between):
            variable = self.problem.variables[index]
            low, high = variable.bounds
            cause = f"outside its bounds of {low:.15g} to {high:.15g}"
            if not outside[index]:
                cause = f"between its steps of {variable.spacing:.15g} from {low:.15g}"
            yield Mistake(f"{variable.name} is {point[index]:.15g}, {cause}", ("design", variable.name))
        values = self.known.compute_constraints(point[None])[0]
        for column in np.flatnonzero(~self.known.check_limits(point[None], self.known.limits)[0]):
            constraint = self.known.constraints[self.known.owners[column]]
            found = "has no value" if np.isnan(values[column]) else f"is {values[column]:.10g}"
            yield Mistake(f"{constraint.name} {found}, and must be {constraint.describe_limits()}")

    def allows(self, points: Floats) -> Bools:
        """(n,): which points may be solved, and may stand on the front. The baseline may lie between steps."""
        points = self.canonical(points)
        allowed: Bools = ~np.any(self._find_outside(points) | self._find_off_steps(points), axis=1)
        if self.known.constraints:
            allowed &= self.known.check_limits(points, self.known.limits).all(axis=1)
        return allowed

    def _find_outside(self, points: Floats) -> Bools:
        return (points < self._lower) | (points > self._upper)

    def _find_off_steps(self, points: Floats) -> Bools:
        between = self.find_between_steps(points)
        if between.any():
            between &= ~self.is_baseline(points)[:, None]
        return between

    def find_between_steps(self, points: Floats) -> Bools:
        """(n, variables): where an active variable has a value that is none of its steps."""
        between = np.zeros(points.shape, dtype=bool)
        if self.levels.any():
            stepped = self.free[self.levels > 0]
            between[:, stepped] = (points != self._round_free(points[:, self.free]))[:, stepped]
        return between & ~self.find_inactive(points)

    def shorten(self, points: Floats) -> Floats:
        """(n, variables): each allowed point in canonical form, with no more digits than a proposal has."""
        short = self.allows(points) & ~self.is_baseline(points) & (self.round_for_templates(points) == points).all(1)
        return np.where(short[:, None], self.hold_inactive(self._round_free(points[:, self.free])), points)

    def repair(self, unit: Floats) -> Floats:
        """(n, d): each design moved to a near one that is allowed. Without known constraints, they stay as they are."""
        return self._region.repair(unit) if self.known.constraints else unit

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """(count, d): allowed designs at random, about evenly spread; none if no design is allowed."""
        return self._region.sample(count, rng) if self.known.constraints else rng.random((count, self.dim))

    def is_empty(self) -> bool:
        """Whether a search for a design that keeps the known constraints finds none."""
        return bool(self.known.constraints) and not len(self._region.found)

    @cached_property
    def _region(self) -> AllowedRegion:
        return AllowedRegion(self, self.known)

    def known_excesses(self, unit: Floats) -> Floats:
        """(n, q): how far past each limit of the known constraints, without rounding, so that it has slopes.

        Allowed is at most 0 throughout, and NaN is a formula with no value there.
        """
        values, (low, high) = self.known.compute_constraints(self.to_relaxed_points(unit)), self.known.limits
        with np.errstate(over="ignore"):
            return np.hstack([(low - values)[:, np.isfinite(low)], (values - high)[:, np.isfinite(high)]])

    @cached_property
    def is_known_objective(self) -> Bools:
        """(objectives,): which are formulas of variables only."""
        formulas = self.problem.formulas
        return np.array([formulas.is_known(objective.name) for objective in self.problem.objectives], dtype=bool)

    def known_objectives(self, unit: Floats) -> Floats:
        """(n, objectives), to be minimized and without rounding; NaN for those that take a solve."""
        found = np.full((len(unit), len(self.is_known_objective)), np.nan)
        if names := [self.problem.objectives[k].name for k in np.flatnonzero(self.is_known_objective)]:
            found[:, self.is_known_objective] = np.hstack(self.known.compute(names, self.to_relaxed_points(unit)))
        return found * self.problem.signs

    def midpoint(self) -> Floats:
        """(variables,): an allowed design to try: the baseline, or else the one nearest to the middle of the ranges."""
        if self.allows(self._completed_middle[None])[0]:
            return self._completed_middle.copy()
        return self.to_points(self.repair(self.to_unit(self._completed_middle[None])))[0]

    def baseline(self) -> Floats | None:
        """The user's present design, if any variable declares one. It may break a known constraint."""
        return self._completed_middle.copy() if any(v.baseline is not None for v in self.problem.variables) else None

    def describe_unsolved_baseline(self) -> str:
        """Why the baseline is not solved; empty if it is, or if there is none."""
        baseline = self.baseline()
        causes = [] if baseline is None else [mistake.cause for mistake in self.list_mistakes(baseline)]
        return f"The baseline is not solved, since {causes[0]}." if causes else ""

    def is_baseline(self, points: Floats) -> Bools:
        """(n,): which points are the user's present design."""
        if not len(forms := self.baseline_forms):
            return np.zeros(len(points), dtype=bool)
        return np.any((self.canonical(points)[:, None] == forms).all(axis=2), axis=1)

    @cached_property
    def baseline_forms(self) -> Floats:
        """(2 or 0, variables): the baseline, and its form in release 0.1.0, which rounded no middle of a range."""
        if (baseline := self.baseline()) is None:
            return np.empty((0, len(self.problem.variables)))
        middle = self._unwarp(np.full((1, self.dim), 0.5))
        for axis, grid in self._grids.items():
            middle[:, axis] = grid.at(np.rint((middle[:, axis] - self._lower[self.free[axis]]) / self._spacing[axis]))
        is_middle = (self._round_free(middle)[0] == baseline)[self.free] & np.array(
            [variable.baseline is None for variable in self.variables], dtype=bool
        )
        old = baseline.copy()
        old[self.free[is_middle]] = middle[0, is_middle]
        return np.array([baseline, old])

    @cached_property
    def _completed_middle(self) -> Floats:
        """The declared baselines, with the other variables moved from their middles as the known constraints need."""
        point = self.middle[None]
        if self.known.constraints and not self.known.check_limits(point, self.known.aims).all():
            is_open = np.array([variable.baseline is None for variable in self.problem.variables])
            movable = self._region.movable[is_open[self.free[self._region.movable]]]
            moved = self.to_points(self._region.projection.project(self.to_unit(point), movable))
            point = np.where(is_open, moved, point)
        return self.canonical(point)[0]

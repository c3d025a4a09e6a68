"""What formulas say of designs before any solve, for many designs at once."""

from collections.abc import Callable, Iterable
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.formulas import parse_formula
from optserver.core.problem import Problem
from optserver_worker.formula import Formula

NUDGE = 1e-7  # of a value: the step that shows how much a formula's result owes to it
SHORT_ROUNDING = 1e-9  # of each value: what it loses by being short, which an equality forgives
LAST_BITS = 1e-15  # and what arithmetic loses, which any limit forgives, so that 0.1 + 0.2 is at most 0.3
BLOCK_CELLS = 2_000_000  # numbers in one array of varied points


class KnownFormulas:
    """Points are (n, variables). The known constraints have m columns: one each, or one an element of a list."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._formulas = problem, problem.formulas
        self._places = {variable.name: index for index, variable in enumerate(problem.variables)}
        self.constraints = problem.known_constraints
        self._names = [constraint.name for constraint in self.constraints]
        conditions = {v.name: parse_formula(v.active_if) for v in problem.variables if v.active_if}
        order = TopologicalSorter({name: formula.names for name, formula in conditions.items()}).static_order()
        self._conditions = {name: conditions[name] for name in order if name in conditions}
        self.has_conditions = bool(conditions)

    @cached_property
    def involved(self) -> Ints:
        """The variables that the known constraints depend on, with those that decide whether these are active."""
        names = set(self._formulas.list_sources(self._names))
        for name, condition in reversed(self._conditions.items()):
            if name in names:
                names.update(condition.names)
        return np.array([index for name, index in self._places.items() if name in names], dtype=np.int64)

    def find_inactive(self, points: Floats, held: Floats) -> Bools:
        """(n, variables). A condition sees inactive variables as `held`, and holds where it has no value."""
        inactive, points = np.zeros(points.shape, dtype=bool), points.copy()
        for name, condition in self._conditions.items():
            index = self._places[name]
            inactive[:, index] = self.evaluate(condition, points, {}) == 0
            points[inactive[:, index], index] = held[index]
        return inactive

    def compute(self, names: list[str], points: Floats) -> list[Floats]:
        """For each name, (n, elements); NaN where it has no value."""
        found: dict[str, Any] = {}
        for name in self._formulas.list_needed(names):
            found[name] = self.evaluate(self._formulas.by_name[name], points, found)
        columns = [found[name] if name in found else self._read_column(name, points) for name in names]
        return [np.asarray(column[:, None] if column.ndim == 1 else column, dtype=float) for column in columns]

    def compute_constraints(self, points: Floats) -> Floats:
        """(n, m)"""
        return np.hstack([np.empty((len(points), 0)), *self.compute(self._names, points)])

    @cached_property
    def owners(self) -> Ints:
        """(m,): the constraint that each column belongs to."""
        corner = np.array([[variable.bounds[0] for variable in self._problem.variables]])
        widths = [column.shape[1] for column in self.compute(self._names, corner)]
        return np.repeat(np.arange(len(widths)), widths).astype(np.int64)

    @cached_property
    def limits(self) -> Floats:
        """(2, m): the least and the greatest value allowed; infinite where there is no limit."""
        low, high = np.array([c.limits for c in self.constraints], dtype=float).reshape(-1, 2)[self.owners].T
        return np.array([np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)])

    @cached_property
    def aims(self) -> Floats:
        """(2, m): the limits that proposals keep to. They take none of an equality's default tolerance.

        Where templates round the values, they take half of it.
        """
        exact = np.array([c.min if c.min == c.max and c.tolerance is None else None for c in self.constraints], float)
        aims = np.where(np.isnan(exact[self.owners]), self.limits, exact[self.owners])
        return aims / 2 + self.limits / 2 if any(self._problem.variables[i].rounding for i in self.involved) else aims

    def check_limits(self, points: Floats, limits: Floats, forgiven: float = LAST_BITS) -> Bools:
        """(n, m): which values lie within (2, m) limits, or miss them only by rounding."""
        values = self.compute_constraints(points)
        with np.errstate(over="ignore", invalid="ignore"):
            misses = np.maximum(limits[0] - values, values - limits[1])
            is_equality = limits[0] == limits[1]
            shares, of_discrete = (np.where(is_equality, share, forgiven) for share in (SHORT_ROUNDING, LAST_BITS))
            within = misses <= 0
            if len(rows := np.flatnonzero(((misses > 0) & (shares > 0)).any(axis=1))):
                real, discrete = self._measure_terms(points[rows], values[rows])
                within[rows] = misses[rows] <= shares * real + of_discrete * (discrete + np.abs(values[rows]))
        return within

    def _measure_terms(self, points: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The sum of |x ∂g/∂x|, which sets the size of the rounding errors of g.

        It is given as (n, m) for the real variables, and again for the others, which lose nothing by being short.
        """
        variables = self._problem.variables
        floors = [0.0 if v.log else NUDGE * (v.bounds[1] / 2 - v.bounds[0] / 2) for v in variables]
        nudged = points + NUDGE * np.where([bool(v.choices) for v in variables], 1, np.abs(points) + floors)
        changes = np.abs(vary_each(self.compute_constraints, points, nudged, self.involved) - values[:, None])
        is_real = np.array([variables[index].type == "real" for index in self.involved], dtype=bool)
        return np.nansum(changes[:, is_real], axis=1) / NUDGE, np.nansum(changes[:, ~is_real], axis=1) / NUDGE

    def evaluate(self, formula: Formula, points: Floats, found: dict[str, Any]) -> Floats:
        """(n,) or (n, elements). `found` has the columns of the names that are neither variables nor values."""
        names = [*formula.names, *self._formulas.given & {"pi"}]
        columns = {name: found[name] if name in found else self._read_column(name, points) for name in names}
        return formula.evaluate_many(columns, len(points))

    def _read_column(self, name: str, points: Floats) -> Any:
        if name not in self._places:
            return self._problem.constants[name]
        index = self._places[name]
        if not (choices := self._problem.variables[index].choices):
            return points[:, index]
        nudges, chosen = np.modf(points[:, index])  # a fraction of an index nudges the number that it stands for
        if any(isinstance(choice, str) for choice in choices):
            return np.array(choices, dtype=object)[chosen.astype(np.int64)]
        return np.array(choices, dtype=float)[chosen.astype(np.int64)] * (1 + nudges)


def vary_each(function: Callable[[Floats], Floats], points: Floats, others: Floats, columns: Iterable[int]) -> Floats:
    """(n, k, m): a function of (n, variables) points, with each of k columns in turn taken from `others`."""
    listed = np.fromiter(columns, dtype=np.int64)
    width = function(points[:1]).shape[1]
    parts = [np.empty((0, len(points), width))]
    size = max(BLOCK_CELLS // max(points.size, 1), 1)
    for block in (listed[start : start + size] for start in range(0, len(listed), size)):
        varied = np.tile(points, (len(block), 1, 1))
        varied[np.arange(len(block)), :, block] = others[:, block].T
        parts.append(function(varied.reshape(-1, points.shape[1])).reshape(len(block), len(points), width))
    return np.concatenate(parts).swapaxes(0, 1)

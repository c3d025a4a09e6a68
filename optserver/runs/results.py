"""A run's evaluations as arrays, in one query."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optserver.core import gate
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.front import on_front
from optserver.core.other_outputs import gather_columns
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.runs import guests
from optserver.runs.models import Evaluation, Run
from optserver.runs.models.evaluation import pack, unpack

_FIELDS = ("number", "generation", "origin", "status", "excluded", "reason", "seconds", "point", "values", "predicted")
_COST_FIELDS = ("fidelity", "cost")


@dataclass(frozen=True)
class Results:
    """A row an evaluation, in order. Numbers are in the user's units and signs, and NaN where there are none."""

    problem: Problem
    numbers: Ints
    generations: Ints
    origins: NDArray[np.str_]
    statuses: NDArray[np.str_]
    excluded: Bools
    reasons: list[str]
    seconds: Floats
    points: Floats
    """(n, variables)"""
    values: Floats
    """(n, outputs), as `Problem.output_names`"""
    predicted: Floats
    """(n, objectives)"""
    fidelities: Ints
    """0 is the last level, and each cheaper one has a higher number."""
    costs: Floats
    """What each counts against the budget: 1 for a whole solve at the last level, and 0 for an earlier result."""
    other_outputs: dict[str, Floats] = field(default_factory=dict)
    """(n,) for each heading, if they were asked for."""

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def own(self) -> Bools:
        """Costs budget: is no earlier result."""
        return self.origins != Evaluation.Origin.EARLIER.value

    @cached_property
    def ok(self) -> Bools:
        return self.statuses == Evaluation.Status.OK.value

    @cached_property
    def failed(self) -> Bools:
        return self.statuses == Evaluation.Status.FAILED.value

    @cached_property
    def calls(self) -> Bools:
        """Has finished or was stopped by hand, and cost budget."""
        is_stopped = (self.statuses == Evaluation.Status.CANCELLED.value) & np.fromiter(map(bool, self.reasons), bool)
        return self.own & (self.ok | self.failed | is_stopped)

    @cached_property
    def objectives(self) -> Floats:
        """(n, objectives), all to be minimized."""
        return gate.minimized(self.problem, self.values)

    @cached_property
    def violations(self) -> Floats:
        return gate.violations(self.problem, self.values)

    @cached_property
    def feasible(self) -> Bools:
        """Succeeded, and obeys every constraint, bound and step."""
        return self.ok & (self.violations == 0) & Space(self.problem).allows(self.points)

    @cached_property
    def front(self) -> Bools:
        """Of these rows only."""
        return on_front(self.objectives, self.feasible & ~self.excluded)

    def list_other_outputs(self, row: int) -> dict[str, float]:
        return {name: float(column[row]) for name, column in self.other_outputs.items() if not np.isnan(column[row])}

    def best_rows(self) -> Ints:
        """The front, by its first objective. While nothing is feasible: the row that comes closest, if any."""
        if not self.problem.objectives:
            return np.empty(0, dtype=np.int64)
        if self.front.any():
            rows = np.flatnonzero(self.front)
            return rows[np.argsort(self.objectives[rows, 0], kind="stable")]
        rows = np.flatnonzero(self.ok & ~self.excluded & (self.violations > 0))
        return rows[np.argsort(self.violations[rows], kind="stable")[:1]]


def load(run: Run, numbers: Collection[int] | None = None, with_other_outputs: bool = False) -> Results:
    """All of a run's evaluations, or those with these numbers."""
    problem = run.problem
    found = Evaluation.objects.filter(run=run).order_by("number")
    if numbers is not None:
        found = found.filter(number__range=(min(numbers, default=0), max(numbers, default=0)))
        if len(numbers) <= 500:  # databases limit the parameters of a query
            found = found.filter(number__in=numbers)
    fields = (*_FIELDS, *_COST_FIELDS, *["other_outputs"] * with_other_outputs)
    rows = list(found.values_list(*fields))
    if numbers is not None and len(rows) > len(wanted := set(numbers)):
        rows = [row for row in rows if row[0] in wanted]
    columns: dict[str, Any] = {name: [row[k] for row in rows] for k, name in enumerate(fields)}
    others = zip(columns.get("other_outputs", ()), columns["status"], strict=False)
    return Results(
        problem,
        np.array(columns["number"], dtype=np.int64),
        np.array(columns["generation"], dtype=np.int64),
        np.array(columns["origin"], dtype=str),
        np.array(columns["status"], dtype=str),
        np.array(columns["excluded"], dtype=bool),
        [guests.show_reason(run, reason) for reason in columns["reason"]],
        np.array(columns["seconds"], dtype=float),
        _matrix(columns["point"], len(problem.variables)),
        _matrix(columns["values"], len(problem.output_names)),
        _matrix(columns["predicted"], len(problem.objectives)),
        np.array(columns["fidelity"], dtype=np.int64),
        np.where(np.array(columns["origin"], dtype=str) == Evaluation.Origin.EARLIER.value, 0.0, columns["cost"]),
        gather_columns(problem, [row if status == Evaluation.Status.OK else None for row, status in others]),
    )


def _matrix(packed: list[bytes | None], width: int) -> Floats:
    missing = pack(np.full(width, np.nan))
    return unpack(b"".join([row or missing for row in packed])).reshape(len(packed), width)

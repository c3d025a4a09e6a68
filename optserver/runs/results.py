"""A run's evaluations as arrays, in one query."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optserver.core import gate
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.front import on_front
from optserver.core.history import COST_ROUNDING, FULL_FIDELITY
from optserver.core.noise import Estimate, name_estimates
from optserver.core.other_outputs import gather_columns
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.runs import events, guests
from optserver.runs.models import Evaluation, Run
from optserver.runs.models.evaluation import pack, unpack
from optserver.runs.ranking import Ranking, allows_for_noise, rank

_FIELDS = ("number", "generation", "origin", "status", "excluded", "reason", "seconds", "point", "values", "predicted")
_COST_FIELDS = ("fidelity", "cost", "pruning")


@dataclass(frozen=True)
class Results:
    """A row an evaluation, in order. Numbers are in the user's units and signs, and NaN where there are none."""

    run: Run
    is_whole: bool
    """Whether these are all of the run's evaluations."""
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
    extrapolated: Floats
    """(n, outputs): where a pruned solve was heading. It is no result."""
    other_outputs: dict[str, Floats] = field(default_factory=dict)
    """(n,) for each heading, if they were asked for."""
    known_ranking: Ranking | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def own(self) -> Bools:
        """Costs budget: is no earlier result."""
        return self.origins != Evaluation.Origin.EARLIER.value

    @cached_property
    def is_open(self) -> Bools:
        """Is queued or running."""
        return np.isin(self.statuses, [status.value for status in Evaluation.OPEN])

    @cached_property
    def succeeded(self) -> Bools:
        """At any fidelity."""
        return self.statuses == Evaluation.Status.OK.value

    @cached_property
    def ok(self) -> Bools:
        """Succeeded at the last fidelity. No other result is a finding."""
        return self.succeeded & (self.fidelities == FULL_FIDELITY)

    @cached_property
    def failed(self) -> Bools:
        return self.statuses == Evaluation.Status.FAILED.value

    @cached_property
    def pruned(self) -> Bools:
        return self.statuses == Evaluation.Status.PRUNED.value

    @cached_property
    def calls(self) -> Bools:
        """Has finished or was stopped by hand, and cost budget."""
        is_stopped = (self.statuses == Evaluation.Status.CANCELLED.value) & np.fromiter(map(bool, self.reasons), bool)
        return self.own & (self.succeeded | self.failed | self.pruned | is_stopped)

    @cached_property
    def spent(self) -> Ints:
        """The least budget that covers each row and those before it."""
        return np.ceil(np.cumsum(self.costs) - COST_ROUNDING).astype(np.int64)

    @property
    def cost(self) -> float:
        """Of all `calls`. Each whole solve at the last fidelity counts 1."""
        return float(self.costs[self.calls].sum())

    @property
    def used(self) -> int:
        """The least budget that covers `calls`."""
        return math.ceil(self.cost - COST_ROUNDING)

    @cached_property
    def objectives(self) -> Floats:
        """(n, objectives), all to be minimized."""
        return gate.minimized(self.problem, self.values)

    @cached_property
    def violations(self) -> Floats:
        return gate.violations(self.problem, self.values)

    @cached_property
    def feasible(self) -> Bools:
        """Succeeded, and obeys every constraint, bound and step, by the values of its own fidelity."""
        return self.succeeded & (self.violations == 0) & Space(self.problem).allows(self.points)

    @cached_property
    def ranking(self) -> Ranking:
        """By all results of the run."""
        if self.known_ranking:
            return self.known_ranking
        if not (len(self) and allows_for_noise(self.run)):
            return Ranking.as_measured(len(self), len(self.problem.objectives))
        if self.is_whole:
            return rank(self.run, self)
        return _rank_whole(self.run, events.cursor(self.run.pk)).select(self.numbers - 1)

    @property
    def outliers(self) -> Bools:
        """Lies far from all that the run's other results suggest, and has not come again."""
        return self.ranking.outliers

    @property
    def refuted(self) -> Bools:
        """The outliers of a solver that has disagreed with itself. No finding rests on them."""
        return self.ranking.outliers & self.ranking.is_erratic

    @cached_property
    def rank_values(self) -> Floats:
        """(n, objectives), minimized: the estimate where there is one, and else the result."""
        return np.where(np.isnan(self.ranking.estimates), self.objectives, self.ranking.estimates)

    @cached_property
    def contenders(self) -> Bools:
        """May be on the front."""
        return self.ok & self.feasible & ~self.excluded & ~self.ranking.withheld

    @cached_property
    def front(self) -> Bools:
        """Of these rows only."""
        return on_front(self.rank_values, self.contenders)

    @property
    def is_estimated(self) -> bool:
        return not np.isnan(self.ranking.estimates).all()

    def list_estimates(self, row: int) -> dict[str, Estimate]:
        """By objective, in the user's signs. Empty without noise."""
        return name_estimates(self.problem, self.ranking.estimates[row], self.ranking.stds[row])

    def select(self, rows: Ints) -> "Results":
        """Some of its rows, which keep their ranking."""
        columns = {each.name: getattr(self, each.name) for each in fields(self)}
        selected: dict[str, Any] = {
            name: column[rows] for name, column in columns.items() if isinstance(column, np.ndarray)
        }
        selected["reasons"] = [self.reasons[row] for row in rows]
        selected["other_outputs"] = {name: column[rows] for name, column in self.other_outputs.items()}
        return replace(self, **selected, is_whole=False, known_ranking=self.ranking.select(rows))

    def list_other_outputs(self, row: int) -> dict[str, float]:
        return {name: float(column[row]) for name, column in self.other_outputs.items() if not np.isnan(column[row])}

    def best_rows(self) -> Ints:
        """The front, by its first objective. While nothing is feasible: the row that comes closest, if any."""
        if not self.problem.objectives:
            return np.empty(0, dtype=np.int64)
        if self.front.any():
            rows = np.flatnonzero(self.front)
            return rows[np.argsort(self.rank_values[rows, 0], kind="stable")]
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
    names = (*_FIELDS, *_COST_FIELDS, *["other_outputs"] * with_other_outputs)
    rows = list(found.values_list(*names))
    if numbers is not None and len(rows) > len(wanted := set(numbers)):
        rows = [row for row in rows if row[0] in wanted]
    columns: dict[str, Any] = {name: [row[k] for row in rows] for k, name in enumerate(names)}
    others = zip(columns.get("other_outputs", ()), columns["status"], strict=False)
    return Results(
        run,
        numbers is None,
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
        _matrix([each and pack(each["extrapolated"]) for each in columns["pruning"]], len(problem.output_names)),
        gather_columns(problem, [row if status == Evaluation.Status.OK else None for row, status in others]),
    )


@lru_cache(maxsize=64)
def _rank_whole(run: Run, cursor: int) -> Ranking:
    """Kept until the run's next event, so that paging does not load the whole run for each page."""
    run = Run.objects.get(pk=run.pk)  # after the cursor that stands for it
    return rank(run, load(run))


def _matrix(packed: list[bytes | None], width: int) -> Floats:
    missing = pack(np.full(width, np.nan))
    return unpack(b"".join([row or missing for row in packed])).reshape(len(packed), width)

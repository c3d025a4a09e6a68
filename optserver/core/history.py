"""Every result of a run as arrays, in the order in which they were proposed: all that an algorithm knows of them.

A row is one result. It has a design, a fidelity, a cost and outputs. A design may have several rows.
`ok`, `failed` and `pruned` speak of the last fidelity, so no cheap result is taken for one that counts.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optserver.core import gate, limits
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.front import RunningFront
from optserver.core.problem import Problem
from optserver.core.rounded_copies import ToldDigits
from optserver.core.space import Space

FULL_FIDELITY = 0  # the truth; a cheaper model of it has a higher number
COST_ROUNDING = 1e-6  # ten costs of 0.1 are one solve, whatever their sum's last bits


class Outcome(IntEnum):
    PENDING = 0
    OK = 1
    FAILED = 2
    VOID = 3  # cancelled, excluded, or with no place in this space: teaches nothing, and is not proposed again
    PRUNED = 4  # has the values for which it was heading: they train models, and are on no front


class History:
    """A row is added when a design is proposed and filled in later, so the order in which results arrive is moot."""

    def __init__(self, problem: Problem, space: Space) -> None:
        self.problem, self.space = problem, space
        self._rows: dict[bytes, int] = {}
        self._suggestions: dict[bytes, int] = {}  # the rows in which other designs were solved in their place
        self.told_digits = ToldDigits(problem)
        """Of a user who rounds each design before solving it."""
        self._length = 0
        self._front = RunningFront()
        self._columns: dict[str, NDArray[Any]] = {
            "points": np.empty((0, len(problem.variables))),
            "unit": np.empty((0, space.dim)),
            "objectives": np.empty((0, len(problem.objectives))),
            "excesses": gate.excesses(problem, np.empty((0, len(problem.output_names)))),
            "outcome": np.empty(0, dtype=np.int8),
            "inside": np.empty(0, dtype=bool),
            "designs": np.empty(0, dtype=np.int64),
            "fidelities": np.empty(0, dtype=np.int64),
            "costs": np.empty(0),
        }
        self._columns["end_excesses"] = self._columns["excesses"].copy()
        self.residuals: dict[int, dict[int, Floats]] = {
            k: {} for k, o in enumerate(problem.objectives) if o.curve_names and o.goal == "minimize"
        }
        """For each curve objective that is minimized: row to the gate's residuals. An earlier result may have none."""
        self.excesses_of_zero: Floats = gate.excesses(problem, np.zeros((1, len(problem.output_names))))[0]
        """(q,): the excess over each bound if its output were 0."""
        self.has_two_limits = any(None not in constraint.limits for constraint in problem.solved_constraints)
        self.finished_before: dict[int, int] = {}
        """For each row that has succeeded: how many were `finished` when its result came."""
        self.spent = 0.0
        """The sum of all costs, those of pending rows included. The budget bounds it."""

    def __len__(self) -> int:
        return self._length

    def _column(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self._length]

    @property
    def points(self) -> Floats:
        """(n, variables), in the user's units."""
        return self._column("points")

    @property
    def unit(self) -> Floats:
        """(n, d). An earlier result may lie outside the cube."""
        return self._column("unit")

    @property
    def designs(self) -> Ints:
        """(n,): the first row that has the same design and fidelity."""
        return self._column("designs")

    @property
    def fidelities(self) -> Ints:
        """(n,). Only a row of `FULL_FIDELITY` can be on the front."""
        return self._column("fidelities")

    @property
    def costs(self) -> Floats:
        """(n,): 1 for a solve at full fidelity, and 0 for an earlier result."""
        return self._column("costs")

    @property
    def objectives(self) -> Floats:
        """(n, m), all to be minimized; NaN unless the row is ok or pruned."""
        return self._column("objectives")

    @property
    def excesses(self) -> Floats:
        """(n, q), one column for each bound of a constraint; at most 0 is feasible. NaN where `objectives` is."""
        return self._column("excesses")

    @property
    def continuous_excesses(self) -> Floats:
        """The worst element of a list jumps between two limits. Here each limit has its own end, if that is known."""
        return np.fmax(self.excesses, self._column("end_excesses")) if self.has_two_limits else self.excesses

    @property
    def inside(self) -> Bools:
        """(n,): is allowed by the space. Another row may train a model, but is no parent and on no front."""
        return self._column("inside")

    @property
    def may_be_solved_again(self) -> Bools:
        """(n,): is allowed, and has no more digits than the templates write. An earlier result may have more."""
        return self.inside & (self.space.round_for_templates(self.points) == self.points).all(axis=1)

    @property
    def succeeded(self) -> Bools:
        """At any fidelity."""
        return self._column("outcome") == Outcome.OK

    @property
    def has_failed(self) -> Bools:
        """At any fidelity."""
        return self._column("outcome") == Outcome.FAILED

    @property
    def ok(self) -> Bools:
        return self.succeeded & (self.fidelities == FULL_FIDELITY)

    @property
    def failed(self) -> Bools:
        return self.has_failed & (self.fidelities == FULL_FIDELITY)

    @property
    def pruned(self) -> Bools:
        return (self._column("outcome") == Outcome.PRUNED) & (self.fidelities == FULL_FIDELITY)

    @property
    def finished(self) -> Bools:
        """Was solved at the last fidelity by this run, whatever came of it."""
        return (self.ok | self.failed | self.pruned) & (self.costs > 0)

    @property
    def pending(self) -> Bools:
        return self._column("outcome") == Outcome.PENDING

    @property
    def feasible(self) -> Bools:
        return self.ok & self._may_lead(slice(None))

    def _may_lead(self, rows: Ints | slice) -> Bools:
        return self.inside[rows] & (self.fidelities[rows] == FULL_FIDELITY) & (self.excesses[rows] <= 0).all(axis=1)

    def front(self) -> Ints:
        """The rows of the front, in order. It is kept up to date, so asking often is cheap."""
        return self._front.find_rows(self.objectives)

    def find(self, points: Floats, fidelity: int = FULL_FIDELITY) -> Ints:
        """(n,): the first row of each point or of what was solved in its place; -1 if it is new at that fidelity."""
        keys = (_make_key(point, fidelity) for point in points)
        return np.array([self._rows.get(key, self._suggestions.get(key, -1)) for key in keys], dtype=np.int64)

    def find_own_row(self, point: Floats, fidelity: int) -> int:
        """The first row of this very design, or -1."""
        return self._rows.get(_make_key(point, fidelity), -1)

    def new_among(self, points: Floats) -> Ints:
        """Which points have no row, in order, also once the user has rounded them; of several alike, the first."""
        is_new = self.find(points) < 0
        if self.told_digits.rounded:
            points = self.told_digits.round(points)
            under_way = set(map(np.ndarray.tobytes, self.told_digits.round(self.points[self.pending])))
            is_new &= (self.find(points) < 0) & np.array([p.tobytes() not in under_way for p in points], dtype=bool)
        first: dict[bytes, int] = {}
        for index in np.flatnonzero(is_new).tolist():
            first.setdefault(points[index].tobytes(), index)
        return np.array(list(first.values()), dtype=np.int64)

    def find_repeats(self, row: int) -> Ints:
        """Every row that has this row's design, in order."""
        return np.flatnonzero(self.designs == self.designs[row])

    def add(self, points: Floats, cost: float | Floats = 1.0, fidelity: int | Ints = FULL_FIDELITY) -> Ints:
        """Appends pending rows, also for designs that have one, and returns their numbers."""
        start, end = self._length, self._length + len(points)
        if end > len(self._columns["outcome"]):
            self._columns = {name: np.resize(old, (2 * end, *old.shape[1:])) for name, old in self._columns.items()}
        placed, levels = self.space.can_place(points), np.broadcast_to(fidelity, len(points)).tolist()
        fresh = {
            "points": points,
            "unit": np.where(placed[:, None], self.space.to_unit(points), 0.5),
            "objectives": np.nan,
            "excesses": np.nan,
            "end_excesses": np.nan,
            "outcome": np.where(placed, Outcome.PENDING, Outcome.VOID),
            "inside": self.space.allows(points),
            "designs": [
                self._rows.setdefault(key, row) for row, key in enumerate(map(_make_key, points, levels), start)
            ],
            "fidelities": fidelity,
            "costs": cost,
        }
        for name, values in fresh.items():
            self._columns[name][start:end] = values
        # A result with more digits than a proposal has also stands for the proposal that it rounds to.
        for row, key in enumerate(map(_make_key, self.space.shorten(points), levels), start):
            self._rows.setdefault(key, row)
        self._length = end
        self.spent += float(self.costs[start:].sum())
        return np.arange(start, end)

    def select(self, rows: Ints, problem: Problem) -> "History":
        """These rows as a history of their own, for the same problem without its fidelities."""
        selected = History(problem, self.space)
        selected.told_digits = self.told_digits
        selected.add(self.points[rows], self.costs[rows])
        for name in ("objectives", "excesses", "outcome"):
            selected._column(name)[:] = self._column(name)[rows]
        for key, row in self._suggestions.items():
            if (place := selected.find_own_row(self.points[row], FULL_FIDELITY)) >= 0:
                selected.note_suggestion(place, np.frombuffer(key, count=self.points.shape[1]))
        for index, found in self.residuals.items():
            selected.residuals[index] = {k: found[row] for k, row in enumerate(rows.tolist()) if row in found}
        selected._front.admit(np.flatnonzero(selected.feasible))
        return selected

    def revalue(self, objectives: Floats, excesses: Floats, residuals: dict[int, Floats], is_void: Bools) -> None:
        """Gives the rows that have values other ones, and takes back some rows. Each argument has an entry a row."""
        self._column("outcome")[is_void] = Outcome.VOID
        rows = np.flatnonzero(self.succeeded | self.pruned)
        self.objectives[rows], self.excesses[rows] = objectives[rows], excesses[rows]
        self.residuals = {
            k: {row: residuals[k][row] for row in rows.tolist() if k in residuals} for k in self.residuals
        }
        self._front = RunningFront()
        self._front.admit(np.flatnonzero(self.feasible))

    def charge(self, rows: Ints, costs: float | Floats) -> None:
        """Replaces what rows were expected to cost by what they did cost."""
        if (self.costs[rows] != costs).any():
            self._columns["costs"][rows] = costs
            self.spent = float(self.costs.sum())

    def count_affordable(self, budget: float) -> int:
        """How many whole solves at full fidelity this budget has left. Cheap ones also end at the limit of a run."""
        room = limits.EVALUATIONS - int(np.count_nonzero(self.costs))
        return max(min(int(budget - self.spent + COST_ROUNDING), room), 0)

    def move(self, row: int, point: Floats) -> None:
        """Gives a pending row the design that was solved in place of its own."""
        fidelity, twins = int(self.fidelities[row]), [each for each in self.find_repeats(row).tolist() if each != row]
        self.note_suggestion(row, self.points[row])
        self.note_suggestion(row, self.space.shorten(point[None])[0])
        if twins:
            self.designs[twins] = self._rows[_make_key(self.points[row], fidelity)] = twins[0]
        else:
            self._rows.pop(_make_key(self.points[row], fidelity), None)
        self.points[row], self.unit[row] = point, self.space.to_unit(point[None])[0]
        self.inside[row] = self.space.allows(point[None])[0]
        self.designs[row] = self._rows.setdefault(_make_key(point, fidelity), row)

    def note_suggestion(self, row: int, point: Floats) -> None:
        """The row's design was made in place of this one, which is therefore not proposed again."""
        self._suggestions.setdefault(_make_key(point, int(self.fidelities[row])), row)

    def succeed(self, rows: Ints, values: Floats) -> None:
        """Gives pending rows their values, (n, outputs), as the gate passed them."""
        waiting = self._columns["outcome"][rows] == Outcome.PENDING
        rows, values = rows[waiting], values[waiting]
        self.finished_before |= dict.fromkeys(rows.tolist(), int(self.finished.sum()))
        self._columns["objectives"][rows] = gate.minimized(self.problem, values)
        self._columns["excesses"][rows] = gate.excesses(self.problem, values)
        self._columns["outcome"][rows] = Outcome.OK
        self._front.admit(rows[self._may_lead(rows)])

    def prune(self, rows: Ints, extrapolated: Floats) -> None:
        """Ends pending rows with the values, (n, outputs), for which their solves were heading."""
        waiting = self._columns["outcome"][rows] == Outcome.PENDING
        self._columns["objectives"][rows[waiting]] = gate.minimized(self.problem, extrapolated[waiting])
        self._columns["excesses"][rows[waiting]] = gate.excesses(self.problem, extrapolated[waiting])
        self.close(rows, Outcome.PRUNED)

    def close(self, rows: Ints, outcome: Outcome) -> None:
        """Ends pending rows without a value."""
        self._columns["outcome"][rows[self._columns["outcome"][rows] == Outcome.PENDING]] = outcome

    def record(self, row: int, verdict: gate.Verdict) -> None:
        """Ends a pending row as the gate judged it. A row's first result stands, but gains curves and lists' ends."""
        if verdict.values is None:
            self.close(np.array([row]), Outcome.FAILED)
            return
        self.succeed(np.array([row]), verdict.values[None])
        if self._columns["outcome"][row] != Outcome.OK:
            return
        for index in verdict.residuals.keys() & self.residuals.keys():
            self.residuals[index].setdefault(row, verdict.residuals[index])
        if self.has_two_limits and (gate.excesses(self.problem, verdict.values[None]) == self.excesses[row]).all():
            self._columns["end_excesses"][row] = gate.excesses_of_ends(self.problem, verdict.values, verdict.ends)


def _make_key(point: Floats, fidelity: int) -> bytes:
    return point.tobytes() + bytes(fidelity)

"""What a solve costs at each fidelity, as the problem gives it or as it is measured. The last level costs 1."""

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats, Ints
from optserver.core.fidelities import LEAST_COST
from optserver.core.history import FULL_FIDELITY, History
from optserver.core.problem import Problem

GUESS = 0.2  # of the level above: what a level is taken to cost until it has been measured
TIMED_SOLVES = 5  # the first ones of the last level, whose median time is the unit


def list_given_costs(problem: Problem) -> Floats:
    """(levels,), from the last one; NaN where the cost is to be measured."""
    return np.array([1, *(level.cost or np.nan for level in problem.levels[1:])], dtype=float)


def expect_costs(history: History) -> Floats:
    """(levels,), from the last one: what the next solve is expected to cost."""
    costs = list_given_costs(history.problem)
    for fidelity in np.flatnonzero(np.isnan(costs)):
        measured = history.costs[history.succeeded & (history.fidelities == fidelity) & (history.costs > 0)]
        costs[fidelity] = measured.mean() if len(measured) else max(GUESS * costs[fidelity - 1], LEAST_COST)
    return costs


def needs_confirming(history: History) -> bool:
    """Whether `auto` has solved new designs at a cheap level since it last solved one at the last level."""
    if not history.problem.chooses_levels:
        return False
    is_own, is_last = history.costs > 0, history.fidelities == FULL_FIDELITY
    start = np.flatnonzero(is_own & is_last).max(initial=-1) + 1
    rows = start + np.flatnonzero((is_own & (history.succeeded | history.pending))[start:])
    return bool((history.find(history.points[rows]) < 0).any())


class CostMeter:
    """Turns the solver's times into costs, at the levels whose cost is not given."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._is_measured = np.isnan(list_given_costs(history.problem))
        self._seconds: dict[int, float] = {}

    def note(self, rows: Ints, seconds: Floats) -> Ints:
        """Takes the times of rows that have ended, NaN where unknown, and returns the rows whose costs this changed."""
        history = self._history
        if not self._is_measured.any():
            return rows[:0]
        is_timed = (seconds >= 0) & (history.costs[rows] > 0)
        self._seconds |= zip(rows[is_timed].tolist(), seconds[is_timed].tolist(), strict=True)
        timed = np.array(sorted(self._seconds), dtype=np.int64)
        times = np.array([self._seconds[row] for row in timed.tolist()])
        of_last = times[history.succeeded[timed] & (history.fidelities[timed] == FULL_FIDELITY)][:TIMED_SOLVES]
        if not (len(of_last) and (unit := np.median(of_last)) > 0):
            return rows[:0]
        costs = (times / unit).clip(LEAST_COST, limits.EVALUATIONS)
        is_changed = self._is_measured[history.fidelities[timed]] & (history.costs[timed] != costs)
        history.charge(timed[is_changed], costs[is_changed])
        return timed[is_changed]

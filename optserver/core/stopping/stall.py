"""Finds where a run last improved, and stops one that has not for long."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from optserver.core.arrays import Floats, Ints
from optserver.core.stopping.rule import StoppingRule
from optserver.core.variables import Number, Whole

if TYPE_CHECKING:
    from optserver.core.history import History
    from optserver.core.run_rules import RunState


class StallRule(StoppingRule):
    stop_when_stalled: Whole | None = Field(
        None, ge=1, title="Stop when stalled", description="Evaluations in a row without a gain."
    )
    stall_tolerance: Number = Field(
        0.001, ge=0, lt=1, title="Stall tolerance", description="A gain below this share of the whole gain is none."
    )

    def find_reason(self, state: "RunState") -> str:
        if self.stop_when_stalled is None:
            return ""
        stall = measure_stall(state.history, self.stall_tolerance)
        if stall.length < self.stop_when_stalled:
            return ""
        counts_arrivals = state.is_steady and (state.problem.run.seed is None or state.problem.run.steady)
        if counts_arrivals and _count_since_arrival(state.history, stall) < self.stop_when_stalled:
            return ""
        since = f" after evaluation {stall.since}" if stall.since else ""
        return f"nothing improved in {self.stop_when_stalled:,} evaluations{since}"


@dataclass(frozen=True)
class Stall:
    since: int
    """The number of the last evaluation that was a gain; 0 if none has succeeded."""
    length: int
    """How many later evaluations have finished. Earlier results cost nothing, and do not count."""

    def __str__(self) -> str:
        return f"No longer improving since evaluation {self.since}."


def measure_stall(history: "History", tolerance: float) -> Stall:
    """A gain is a change of the front or, until a design is feasible, a smaller violation.

    With noise it is judged by the estimates, and has to exceed their uncertainty.
    """
    from optserver.core.noise import assess_quickly  # on use, since a history holds the settings with this rule

    last, assessment = -1, assess_quickly(history)
    if len(front := assessment.front):
        rows = np.flatnonzero(assessment.contenders)
        values, uncertainty = assessment.rank_values(history)[rows], np.nan_to_num(assessment.stds[front]).max(axis=0)
        last = rows[_find_last_gain(values, np.searchsorted(rows, front), tolerance, uncertainty)]
    elif len(rows := np.flatnonzero(history.ok & history.inside)):
        violations = np.maximum(history.excesses[rows], 0).sum(axis=1, keepdims=True)
        last = rows[_find_last_gain(violations, violations.argmin(axis=0), tolerance)]
    return Stall(int(last) + 1, int(history.finished[last + 1 :].sum()))


def _count_since_arrival(history: "History", stall: Stall) -> int:
    """How many evaluations have finished since a gain came in. A slow solve's comes after many with later numbers."""
    gains = [row for row in (*history.front().tolist(), stall.since - 1) if 0 <= row < stall.since]
    heard = (history.finished_before.get(row, 0) + int(history.costs[row] > 0) for row in gains)
    return int(history.finished.sum()) - max(heard, default=0)


def _find_last_gain(values: Floats, front: Ints, tolerance: float, uncertainty: Floats | float = 0.0) -> int:
    """The first of the rows of (n, m) minimized values by which the whole front was reached, to within the tolerance.

    So many small gains count once they add up, and a tie never does.
    """
    best, worst = values[front].min(axis=0), values[front].max(axis=0)
    with np.errstate(over="ignore"):
        whole_gain = np.maximum(values[0], worst) - best
        margin = tolerance * np.minimum(whole_gain, np.maximum(np.abs(best), np.abs(worst)))
        margin = np.maximum(margin, uncertainty)
        last = 0
        for row in front[::-1]:
            if row <= last:
                break
            is_as_good = (values[: row + 1] <= values[row] + margin).all(axis=1)
            last = max(last, int(is_as_good.argmax()))
    return last

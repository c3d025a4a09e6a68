"""The front: the feasible, exactly evaluated designs that nothing dominates."""

from operator import ge, le

import moocore
import numpy as np

from optserver.core.arrays import Bools, Floats, Ints

FEW_NEWCOMERS = 32  # up to here, comparing each with the front is quicker than sorting them all


def on_front(objectives: Floats, eligible: Bools) -> Bools:
    """(n,): which eligible rows of (n, m) minimized objectives nothing dominates.

    With one objective that is the first best row. With more, rows that tie are all kept. With none, no row is.
    """
    rows = np.flatnonzero(eligible)
    front = np.zeros(len(objectives), dtype=bool)
    if len(rows) and objectives.shape[1] == 1:
        front[rows[objectives[rows, 0].argmin()]] = True
    elif len(rows) and objectives.shape[1]:
        front[rows] = moocore.is_nondominated(objectives[rows], keep_weakly=True)
    return front


def merged_front(objectives: Floats, front: Ints, newcomers: Ints) -> Ints:
    """The rows, in order, of a front that eligible newcomers have joined."""
    if objectives.shape[1] <= 1 or len(newcomers) > FEW_NEWCOMERS:
        rows = np.union1d(front, newcomers)
        return rows[on_front(objectives[rows], np.ones(len(rows), dtype=bool))]
    rows = np.r_[front, newcomers]
    columns = np.ascontiguousarray(objectives[rows].T)
    kept = np.ones(len(rows), dtype=bool)
    for place in range(len(front), len(rows)):
        no_worse, no_better = (compare(columns, columns[:, [place]]).all(axis=0) for compare in (le, ge))
        kept &= no_worse | ~no_better
        kept[place] &= not (no_worse & ~no_better).any()
    return np.sort(rows[kept])


class RunningFront:
    """The front of results that come one by one, kept up without sorting them all again."""

    def __init__(self) -> None:
        self._rows: Ints = np.empty(0, dtype=np.int64)
        self._newcomers: list[int] = []

    def admit(self, rows: Ints) -> None:
        """Notes rows that have become eligible."""
        self._newcomers += rows.tolist()

    def find_rows(self, objectives: Floats) -> Ints:
        """The front's rows, in order, given the (n, m) minimized objectives of all rows."""
        if self._newcomers:
            self._rows, self._newcomers = merged_front(objectives, self._rows, np.array(self._newcomers)), []
        return self._rows.copy()

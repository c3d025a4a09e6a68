"""The history that the cheap search sees: a row for each design, with the values expected of the last level."""

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.history import FULL_FIDELITY, History
from optserver.core.problem import Problem
from optserver.core.search.multifidelity import tuning
from optserver.core.search.multifidelity.levels import Forecast, Levels, Link
from optserver.core.surrogate.distances import squared_distances

MOST_THINNED = 300  # of the best designs


def correct_history(
    levels: Levels, links: list[Link], expected: Forecast, problem: Problem, batch: int, since: int = 0
) -> History:
    """A design stands by its dearest result. It is void if it has none, or was first solved before the row `since`."""
    history, used = levels.history, [FULL_FIDELITY, *(link.cheap for link in links)]
    has_ended = (levels.known | levels.mark(history.has_failed))[:, used]
    ranks = 2 * has_ended + (levels.rows[:, used] >= 0)
    rows = levels.rows[np.arange(len(ranks)), np.array(used)[ranks.argmax(axis=1)]]
    corrected = history.select(np.where(rows < 0, levels.firsts, rows), problem)
    spared = int(history.pending.sum()) + min(2 * batch, history.space.dim + 1)
    is_void = (rows < 0) | (levels.firsts < since) | _find_crowded(levels, expected, spared)
    corrected.revalue(expected.objectives, expected.excesses + _choose_margins(expected), expected.residuals, is_void)
    return corrected


def _choose_margins(expected: Forecast) -> Floats:
    """(q,): by how much each bound is tightened, so that the cheap search's best designs are likely to hold."""
    unsure = np.flatnonzero(expected.excess_stds.any(axis=1))[-10:]
    if not len(unsure):
        return np.zeros(expected.excesses.shape[1])
    margins = tuning.MARGIN * np.median(expected.excess_stds[unsure], axis=0)
    for _ in range(4):  # where the feasible region is narrow, some design must stay in it
        if (expected.excesses + margins <= 0).all(axis=1).any():
            return margins
        margins = margins / 2
    return 0 * margins


def _find_crowded(levels: Levels, expected: Forecast, spared: int) -> Bools:
    """(designs,): cheap results that lie far closer to a better one than the correction can tell apart.

    They would keep the search's steps short, though each new correction moves the optimum. The latest are spared.
    """
    crowded, is_exact = np.zeros(len(levels.rows), dtype=bool), levels.known[:, FULL_FIDELITY]
    known = np.flatnonzero(~np.isnan(expected.objectives[:, 0]))
    if levels.width > 1 or not is_exact.any():
        return crowded
    order = np.lexsort((expected.objectives[known, 0], expected.excesses[known].clip(0).sum(axis=1)))
    best = known[order[:MOST_THINNED]]
    points = levels.features[best]
    usual = points.shape[1] / 6  # the squared distance between two random designs
    to_exact = np.sort(np.r_[squared_distances(points[:1], levels.features[is_exact])[0], usual])
    is_close = squared_distances(points, points) < tuning.CROWDED**2 * min(to_exact[1], usual)
    may_go = ~is_exact[best] & (best < len(crowded) - spared)
    for place in range(len(best)):
        if not crowded[best[place]]:
            crowded[best[place + 1 :]] |= (is_close[place] & may_go)[place + 1 :]
    return crowded

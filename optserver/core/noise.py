"""Which results to believe when a solver is noisy or sometimes plainly wrong, and so which design is the best.

Everything here follows from the history alone, so the search, `Optimizer` and the server all reach the same verdict.
docs/auto.md describes the method.
"""

import logging
from dataclasses import dataclass, replace

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.front import on_front
from optserver.core.history import History

logger = logging.getLogger("optserver")

AGREEMENT = 1e-6  # of a value: two results that differ by less are the same, as a parallel solver's last digits vary
FREE_REPEATS = 2  # the most that a solver which always agrees with itself is asked for
FEWEST_JUDGED = 12  # results, before any may be called an outlier


@dataclass(frozen=True)
class Repeats:
    """What the designs with several rows have shown."""

    copies: Bools
    """(n,): the row only confirms its design's first result."""
    pairs: Ints
    """(p, 2): a design's first result, and a later one."""
    differences: Bools
    """(p, m + q): which objectives and excesses of a pair disagree."""
    count: int
    """Rows that repeat a design, finished or not."""

    @classmethod
    def of(cls, history: History) -> "Repeats":
        later = np.flatnonzero(history.designs != np.arange(len(history)))
        rows = np.union1d(later, history.designs[later])
        rows = rows[history.ok[rows]]
        _, firsts, groups = np.unique(history.designs[rows], return_index=True, return_inverse=True)
        pairs = np.column_stack([rows[firsts[groups]], rows])[rows[firsts[groups]] != rows]
        first, second = (
            np.hstack([history.objectives[side], history.excesses[side] - history.excesses_of_zero]) for side in pairs.T
        )
        with np.errstate(over="ignore"):
            differences = ~np.isclose(first, second, rtol=AGREEMENT, atol=0)
        copies = np.zeros(len(history), dtype=bool)
        copies[pairs[~differences.any(axis=1), 1]] = True
        return cls(copies, pairs, differences, len(later))


@dataclass(frozen=True)
class Assessment:
    front: Ints
    """The rows that lead, one for each design. With noise they are chosen by `estimates`."""
    estimates: Floats
    """(n, m), minimized: the model's value of a row's design. NaN without noise, and far from the best designs."""
    stds: Floats
    """(n, m): the uncertainty of each estimate; 0 for an objective that is exact."""
    outliers: Bools
    """(n,): results that lie far from all that the others suggest."""
    doubted: Bools
    """(n,): outliers that have not come again. The search does not learn from them."""
    surprises: Ints
    """Those of them that would lead, and have been solved only once."""
    repeats: Repeats
    is_erratic: bool
    """Whether the solver has disagreed with itself, or is declared to be noisy."""
    may_repeat: bool
    is_noisy: bool = False
    """Whether results scatter, apart from the outliers."""
    seems_noisy: bool = False
    """Whether a model takes a notable part of the objectives for noise, which only a repeat can confirm."""

    def rank_values(self, history: History) -> Floats:
        """(n, m): what rows are ranked by. That is the estimate where there is one, and else the result."""
        return np.where(np.isnan(self.estimates), history.objectives, self.estimates)


def assess(history: History, is_over: bool = False, among: Ints | None = None) -> Assessment:
    """Judges all results, or some rows. A surprise is kept off the front while it can still be solved again.

    Where `[run] noisy` leaves room for doubt this fits models, which takes up to a few tenths of a second.
    """
    repeats, settings = Repeats.of(history), history.problem.run
    is_erratic = settings.noisy is True or (settings.noisy is None and bool(repeats.differences.any()))
    is_probed = settings.noisy is not False and settings.algorithm == "auto"
    (estimates, stds), none = np.full((2, *history.objectives.shape), np.nan), np.zeros(len(history), dtype=bool)
    front = np.setdiff1d(history.front(), np.flatnonzero(repeats.copies))
    may_repeat = is_probed and (is_erratic or repeats.count < FREE_REPEATS)
    as_measured = Assessment(front, estimates, stds, none, none, front[:0], repeats, is_erratic, may_repeat)
    rows = np.flatnonzero(history.ok & ~repeats.copies)
    rows = rows if among is None else np.intersect1d(rows, among)
    is_worthwhile = (is_erratic and len(rows) >= 2) or (is_probed and len(rows) >= FEWEST_JUDGED)
    if not (is_worthwhile and history.space.dim and history.problem.objectives):
        return as_measured
    try:
        return _assess_by_models(history, rows, as_measured, is_over)
    except np.linalg.LinAlgError as error:
        logger.warning("No model of the noise could be fitted (%s), so results are ranked as measured.", error)
        return as_measured


def _assess_by_models(history: History, rows: Ints, measured: Assessment, is_over: bool) -> Assessment:
    from optserver.core.surrogate.smoothing import Smoother  # on use, so that reading a problem does not wait for SciPy

    settings, repeats, width = history.problem.run, measured.repeats, history.objectives.shape[1]
    smoother, everyone = Smoother(history, rows, expects_noise=settings.noisy is True), np.arange(len(history))
    outliers = np.isin(everyone, smoother.find_outliers() if len(rows) >= FEWEST_JUDGED else [])
    is_confirmed = _share_design(history, repeats.copies)
    is_confirmed &= ~_share_design(history, repeats.pairs[repeats.differences.any(axis=1), 0])
    doubted = outliers & ~is_confirmed
    outliers |= _share_design(history, outliers & is_confirmed)

    eligible, values = history.feasible & np.isin(everyone, rows), history.objectives
    leaders = values[on_front(values, eligible & ~doubted)]
    surprises = [
        row
        for row in np.flatnonzero(eligible & doubted)
        if len(history.find_repeats(row)) == 1 and not (leaders <= values[row]).all(axis=1).any()
    ]
    can_check = _share_design(history, history.pending) | (measured.may_repeat and history.spent < settings.budget)
    eligible &= ~(doubted & (measured.is_erratic | (can_check & (not is_over))))

    noisy = repeats.differences[~doubted[repeats.pairs].any(axis=1)].any(axis=0)
    if settings.noisy and not noisy.any():
        noisy[:] = True
    estimates, stds = measured.estimates.copy(), measured.stds.copy()
    if noisy.any():
        near, means, deviations = smoother.estimate(np.flatnonzero(doubted), noisy)
        estimates[near], stds[near] = means[:, :width], deviations[:, :width]
        believed = eligible & np.isin(everyone, near[(means[:, width:] <= 0).all(axis=1)])
        if believed.any():
            eligible, values = believed, estimates
    front = np.flatnonzero(on_front(values, eligible))
    return replace(
        measured,
        front=np.sort(front[np.unique(history.designs[front], return_index=True)[1]]),
        estimates=estimates,
        stds=stds,
        outliers=outliers,
        doubted=doubted,
        surprises=np.array(surprises, dtype=np.int64),
        is_noisy=bool(noisy.any()),
        seems_noisy=smoother.seems_noisy,
    )


def _share_design(history: History, rows: Ints | Bools) -> Bools:
    """(n,): which rows have the design of one of these."""
    return np.isin(history.designs, history.designs[rows])

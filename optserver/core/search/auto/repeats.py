"""Which designs are worth solving again."""

import numpy as np

from optserver.core.arrays import Ints
from optserver.core.history import History
from optserver.core.noise import FREE_REPEATS, Assessment, suspects_noise
from optserver.core.search.auto import tuning

STD_PER_MEDIAN_ERROR = 1.48  # of normal noise


def choose_repeats(history: History, assessment: Assessment, budget: int, rng: np.random.Generator, count: int) -> Ints:
    """At most `count` rows: surprises, then one test of the solver, or with noise a leader that is still uncertain."""
    repeats, rows = assessment.repeats, assessment.surprises
    if not assessment.may_repeat:
        return rows[:0]
    if not assessment.is_erratic:
        # No repeat has disagreed yet, so the solver may well be exact, and only a few are spent on finding out.
        # The last is kept for a surprise, unless no suspect has been tested yet.
        if not (len(rows) or assessment.has_true_suspect or history.pending[repeats.rows].any()):
            tests_noise = not repeats.count and suspects_noise(history, assessment)
            rows = np.r_[np.flatnonzero(assessment.suspects), assessment.front[: int(tests_noise)]][:1]
        rows = rows[: FREE_REPEATS - repeats.count]
    elif not assessment.is_noisy:
        # So far only outliers have disagreed. Whether the other results scatter takes a test of its own.
        is_tested = repeats.copies.any() or history.pending[history.designs != np.arange(len(history))].any()
        rows = np.r_[rows, assessment.front[: int(not is_tested and suspects_noise(history, assessment))]]
    elif history.spent >= (1 - tuning.CONFIRMING) * budget and rng.random() < tuning.REPEATED_SHARE * count:
        rows = np.r_[rows, _find_uncertain_leader(history, assessment)]
    rows = rows[history.may_be_solved_again[rows] & ~np.isin(history.designs[rows], history.designs[history.pending])]
    return rows[:count]


def _find_uncertain_leader(history: History, assessment: Assessment) -> Ints:
    """The leader with the widest estimate, if one more result of it would narrow that notably."""
    front, known = assessment.front, ~np.isnan(assessment.estimates).any(axis=1) & ~assessment.outliers
    scatter = np.median(abs(history.objectives - assessment.estimates)[known], axis=0) * STD_PER_MEDIAN_ERROR
    shares = (assessment.stds[front] / (scatter + 1e-300)).max(axis=1)
    return front[np.argsort(-shares)[:1]][: int((shares > tuning.UNCERTAIN).any())]

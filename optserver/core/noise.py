"""Which results to believe when a solver is noisy or sometimes plainly wrong, and so which design is the best.

Everything here follows from the history alone, so the search, `Optimizer` and the server all reach the same verdict.
docs/auto.md describes the method.
"""

import logging
import math
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from optserver.core import blas
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.flags import repeats_few_values, repeats_one_value
from optserver.core.front import on_front
from optserver.core.history import FULL_FIDELITY, History
from optserver.core.problem import Problem

logger = logging.getLogger("optserver")

AGREEMENT = 1e-6  # of a value: two results that differ by less are the same, as a parallel solver's last digits vary
FREE_REPEATS = 2  # the most that a solver which always agrees with itself is asked for
FEWEST_JUDGED = 12  # results, before any may be called an outlier
LATEST = 32  # results, or a batch if that is more, which a run may have ended too soon to solve again


@dataclass(frozen=True)
class Estimate:
    mean: float
    std: float

    def __str__(self) -> str:
        """To the second digit of its uncertainty."""
        if not 0 < self.std < math.inf:
            return f"{self.mean:.6g}"
        return f"{round(self.mean, 1 - math.floor(math.log10(self.std))) + 0.0:.12g} ± {float(f'{self.std:.2g}'):g}"


def name_estimates(problem: Problem, estimates: Floats, stds: Floats) -> dict[str, Estimate]:
    """One row's (m,) minimized estimates by objective, in the user's signs."""
    found = zip(problem.objectives, (estimates * problem.signs).tolist(), stds.tolist(), strict=True)
    return {objective.name: Estimate(mean, std) for objective, mean, std in found if not math.isnan(mean)}


@dataclass(frozen=True)
class Repeats:
    """What the designs with several rows have shown."""

    copies: Bools
    """(n,): the row only confirms its design's first result."""
    pairs: Ints
    """(p, 2): a design's first result, and a later one."""
    differences: Bools
    """(p, m + q): which objectives and excesses of a pair disagree."""
    rows: Ints
    """Those that repeat a design, finished or not."""

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def show_exactness(self) -> bool:
        """Whether all the free repeats have agreed. `auto` spends at least one of them on a suspect result."""
        return bool(self.copies.sum() >= FREE_REPEATS and not self.differences.any())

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
        return cls(copies, pairs, differences, later)


@dataclass(frozen=True)
class Assessment:
    front: Ints
    """The rows that lead, one for each design. With noise they are chosen by `estimates`."""
    contenders: Bools
    """(n,): the rows that the front is chosen from, one for each design."""
    estimates: Floats
    """(n, m), minimized: the model's value of a row's design. NaN without noise, and far from the best designs."""
    stds: Floats
    """(n, m): the uncertainty of each estimate; 0 for an objective that is exact."""
    outliers: Bools
    """(n,): the suspects that are shown as such and never lead: all of an erratic solver, and else the surprises."""
    suspects: Bools
    """(n,): results far from all that the others suggest, which have not come again. The search avoids them.

    An exact solver has them too, at cliffs and spikes, where they are true but would bend a model.
    """
    surprises: Ints
    """The suspects that would lead, and have been solved only once."""
    repeats: Repeats
    is_erratic: bool
    """Whether the solver has disagreed with itself, or is declared to be noisy."""
    may_repeat: bool
    is_noisy: bool = False
    """Whether results scatter, apart from the outliers."""
    seems_noisy: bool = False
    """Whether a model takes a notable part of the objectives for noise, which only a repeat can confirm."""
    estimated_excesses: Floats | float = math.nan
    """(n, q): the model's value of each excess. NaN where `estimates` is."""
    has_true_suspect: bool = False
    """Whether a result that is far from all that the others suggest has come again."""

    def rank_values(self, history: History) -> Floats:
        """(n, m): what rows are ranked by. That is the estimate where there is one, and else the result."""
        return np.where(np.isnan(self.estimates), history.objectives, self.estimates)


_latest: WeakKeyDictionary[History, tuple[object, Assessment]] = WeakKeyDictionary()


def assess(
    history: History, is_over: bool = False, among: Ints | None = None, finds_suspects: bool = False
) -> Assessment:
    """Judges all results, or some rows.

    Where `[run] noisy` leaves room for doubt this fits models, which takes up to a few tenths of a second.
    Without `finds_suspects` it does so only if there may be an outlier.
    """
    measured = _take_as_measured(history)
    rows = _list_judged(history, measured)
    rows = rows if among is None else np.intersect1d(rows, among)
    if measured.is_erratic:
        needs_models = len(rows) >= 2
    else:
        needs_models = _is_probed(history) and len(rows) >= FEWEST_JUDGED
        needs_models = needs_models and (finds_suspects or _may_hold_surprise(history, measured, rows, is_over))
    if not (needs_models and history.space.dim and history.problem.objectives):
        return measured
    key = len(history), history.pending.sum(), rows.tobytes()  # these tell any change, as a row's first result stands
    if (latest := _latest.get(history)) and latest[0] == key:
        return latest[1]
    try:
        with blas.one_thread():
            _latest[history] = key, _assess_by_models(history, rows, measured)
    except np.linalg.LinAlgError as error:
        logger.warning("No model of the noise could be fitted (%s), so results are ranked as measured.", error)
        return measured
    return _latest[history][1]


def assess_quickly(history: History) -> Assessment:
    """For what is asked after every result. It believes a solver that has never disagreed with itself."""
    measured = _take_as_measured(history)
    return assess(history) if measured.is_erratic else measured


def suspects_noise(history: History, assessment: Assessment) -> bool:
    """Whether a repeat should test for noise, in an objective or in a constraint that holds the best designs back."""
    from optserver.core.surrogate.smoothing import Smoother

    rows = np.setdiff1d(_list_judged(history, assessment), np.flatnonzero(assessment.suspects))
    if assessment.seems_noisy or len(rows) < FEWEST_JUDGED or not history.excesses.size:
        return assessment.seems_noisy
    try:
        return Smoother(history, rows, expects_noise=False).has_noisy_limit()
    except np.linalg.LinAlgError:
        return False


def _list_judged(history: History, assessment: Assessment) -> Ints:
    return np.flatnonzero(history.ok & ~assessment.repeats.copies & (history.fidelities == FULL_FIDELITY))


def _is_probed(history: History) -> bool:
    return history.problem.run.noisy is not False and history.problem.run.algorithm == "auto"


def _take_as_measured(history: History) -> Assessment:
    repeats, noisy = Repeats.of(history), history.problem.run.noisy
    is_erratic = noisy is True or (noisy is None and bool(repeats.differences.any()))
    (estimates, stds), none = np.full((2, *history.objectives.shape), np.nan), np.zeros(len(history), dtype=bool)
    front, contenders = history.front(), history.feasible & ~repeats.copies
    if repeats.copies[front].any():  # by its last digits, a copy may have pushed its first result off the front
        front = np.flatnonzero(on_front(history.objectives, contenders))
    may_repeat = _is_probed(history) and (is_erratic or repeats.count < FREE_REPEATS)
    return Assessment(front, contenders, estimates, stds, none, none, front[:0], repeats, is_erratic, may_repeat)


def _may_hold_surprise(history: History, measured: Assessment, rows: Ints, is_over: bool) -> bool:
    """Whether the front may hold one. Once a run has ended, its search has tested all but the latest."""
    settings = history.problem.run
    if measured.repeats.show_exactness:
        return False
    if not is_over and measured.may_repeat and history.spent < settings.budget:
        return True
    untested = _share_design(history, history.pending | history.failed)
    untested[rows[-max(LATEST, settings.batch or 0) :]] = True
    return bool(untested[measured.front].any())


def _assess_by_models(history: History, rows: Ints, measured: Assessment) -> Assessment:
    from optserver.core.surrogate.smoothing import Smoother  # on use, so that reading a problem does not wait for SciPy

    settings, repeats, width = history.problem.run, measured.repeats, history.objectives.shape[1]
    smoother, everyone = Smoother(history, rows, expects_noise=settings.noisy is True), np.arange(len(history))
    is_confirmed = _share_design(history, repeats.copies)
    is_confirmed &= ~_share_design(history, repeats.pairs[repeats.differences.any(axis=1), 0])
    is_far = np.isin(everyone, smoother.find_outliers() if len(rows) >= FEWEST_JUDGED else [])
    suspects = is_far & ~is_confirmed

    eligible, values = history.feasible & np.isin(everyone, rows), history.objectives
    leaders, would_lead = values[on_front(values, eligible & ~suspects)], eligible & suspects
    would_lead[would_lead] = [not (leaders <= each).all(axis=1).any() for each in values[would_lead]]
    if repeats.show_exactness and not measured.is_erratic:
        suspects &= ~would_lead
    outliers = suspects & (would_lead | measured.is_erratic)
    surprises = [row for row in np.flatnonzero(suspects & would_lead).tolist() if len(history.find_repeats(row)) == 1]
    eligible &= ~outliers

    noisy = repeats.differences[~suspects[repeats.pairs].any(axis=1)].sum(axis=0) > 0
    if settings.noisy and not noisy.any():
        noisy[:] = True
    estimates, stds = measured.estimates.copy(), measured.stds.copy()
    excesses = np.full(history.excesses.shape, np.nan)
    if noisy.any():
        near, means, deviations = smoother.estimate(np.flatnonzero(suspects), noisy)
        estimates[near], stds[near] = means[:, :width], deviations[:, :width]
        values = np.where(np.isnan(estimates), values, estimates)
        excesses[near] = _vote_on_flags(history, near, means[:, width:])
        # If every limit that was kept was kept by luck, the least violation leads, and not the greatest luck.
        violations = excesses[near].clip(0).sum(axis=1)
        least = np.nanmin(violations[eligible[near]], initial=np.inf)
        believed = eligible & np.isin(everyone, near[violations <= least])
        if believed.any():
            eligible = believed | _find_beaten(values, eligible & ~np.isin(everyone, near), believed)
    candidates = np.flatnonzero(eligible)
    contenders = np.isin(everyone, candidates[np.unique(history.designs[candidates], return_index=True)[1]])
    return replace(
        measured,
        front=np.flatnonzero(on_front(values, contenders)),
        contenders=contenders,
        estimates=estimates,
        stds=stds,
        outliers=outliers,
        suspects=suspects,
        surprises=np.array(surprises, dtype=np.int64),
        is_noisy=bool(noisy.any()),
        seems_noisy=smoother.seems_noisy,
        estimated_excesses=excesses,
        has_true_suspect=bool((is_far & is_confirmed).any()),
    )


def _vote_on_flags(history: History, rows: Ints, estimated: Floats) -> Floats:
    """Some rows' (n, q) estimated excesses, where a flag is kept if it is so in most results of the row's design.

    A flag has no slack, so the least error of a model would put a design past its limit.
    """
    excesses, designs = estimated.copy(), history.designs[history.ok]
    for column, measured in enumerate(history.excesses[history.ok].T):
        if repeats_one_value(measured[measured <= 0]) or repeats_few_values(measured):
            votes = np.bincount(designs, np.where(measured > 0, 1, -1))
            excesses[:, column] = votes[history.designs[rows]] >= 0
    return excesses


def _find_beaten(values: Floats, unestimated: Bools, believed: Bools) -> Bools:
    """(n,): the rows without an estimate that a believed one beats. They show how the run began, and never lead."""
    is_beaten = np.zeros(len(values), dtype=bool)
    for leader in values[on_front(values, believed)]:
        is_beaten |= (leader < values).all(axis=1)
    return unestimated & is_beaten


def _share_design(history: History, rows: Ints | Bools) -> Bools:
    """(n,): which rows have the design of one of these."""
    return np.isin(history.designs, history.designs[rows])

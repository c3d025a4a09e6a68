"""The part of the history that `auto` works on. It is bounded, so a proposal costs no more as the run grows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.history import History
from optserver.core.noise import Assessment
from optserver.core.search.auto.ordering import rank_rows
from optserver.core.space import Space
from optserver.core.surrogate.distances import squared_distances
from optserver.core.surrogate.warps import HUGE, choose_scales

MOST_ROWS = 1000
KEPT_BEST, KEPT_LATEST, KEPT_ANY = 500, 200, 150  # what is left of them after a trim
CONTENDERS, CONTENDER_SPACING = 9, 0.02
COMPARED = 400  # of the best results, to find those that lie apart
# An output's worst value is a placeholder if it lies this many times the range of all others beyond them.
REPEATED_GAP, LONE_GAP, FEWEST_OTHERS = 30, 1e4, 4
LATEST_PENDING = 128  # older designs under way are kept clear of only as repeats


@dataclass(frozen=True)
class Observations:
    """The kept results, best first. Those outside the bounds come last.

    A *place* is an index into these arrays, so that place 0 is the best result. `rows` gives its row of the history.
    """

    space: Space
    rows: Ints
    unit: Floats
    features: Floats
    objectives: Floats
    """(n, m), each divided by its scale."""
    scales: Floats
    """(m,): powers of two that bring the objectives near 1, whatever their unit."""
    excesses: Floats
    """(n, q), scaled likewise."""
    feasible: Bools
    """(n,): lies within the bounds, and keeps every limit as measured and as estimated."""
    zeros: Floats
    """(q,): the excess at which a constraint's own quantity vanishes."""
    residuals: dict[int, dict[int, Floats]]
    leader_count: int
    """How many share the first rank: the front or, with nothing feasible, the least violation."""
    inside_count: int
    """How many lie within the bounds. Earlier results may not."""
    failed: Floats
    """(f, k): features of the designs that failed, or came back with a placeholder or a suspect result."""
    lost: Bools
    """Which of the finished designs those are, in the order in which they were proposed."""
    pending: Floats
    """(p, k): features of the designs under way."""
    is_noisy: bool
    has_noisy_objective: bool

    @classmethod
    def of(cls, space: Space, history: History, kept: Ints, assessment: Assessment) -> Self:
        done = kept[((history.ok | history.failed | history.pruned) & ~assessment.repeats.copies)[kept]]
        lost = history.failed[done] | assessment.suspects[done]
        all_excesses = history.continuous_excesses
        scales, excess_scales = (choose_scales(values[done[~lost]]) for values in (history.objectives, all_excesses))

        def scale(rows: Ints) -> tuple[Floats, Floats]:
            objectives, excesses = history.objectives[rows] / scales, all_excesses[rows] / excess_scales
            return objectives.clip(-HUGE, HUGE), excesses.clip(-HUGE, HUGE)

        lost[~lost] = find_placeholders(*scale(done[~lost]))
        rows, failed, pending = done[~lost], done[lost], kept[history.pending[kept]][-LATEST_PENDING:]
        outside = rows[~history.inside[rows]]
        # A design that kept a limit by luck would lead, and make every truly feasible one look worse.
        believed = np.fmax(all_excesses, assessment.estimated_excesses)
        ranked, leaders = rank_rows(history, rows[history.inside[rows]], believed)
        rows = np.r_[ranked, outside]
        objectives, excesses = scale(rows)
        return cls(
            space,
            rows,
            history.unit[rows],
            space.features(history.unit[rows])[0],
            objectives,
            scales,
            excesses,
            (believed[rows] <= 0).all(axis=1) & history.inside[rows],
            # A limit of 0 mostly stands for a ratio less 1, such as stress / strength - 1.
            np.where(history.excesses_of_zero == 0, -1, history.excesses_of_zero) / excess_scales,
            history.residuals,
            max(leaders, 1),
            len(ranked),
            space.features(history.unit[failed])[0],
            lost,
            space.features(history.unit[pending])[0],
            assessment.is_noisy,
            bool((assessment.stds > 0).any()),
        )

    def measure_gain(self, place: int | None, rival: int) -> float:
        """By how much one result beat another, in units of the gap; infinite if the other was infeasible."""
        if place is None or place >= rival:
            return 0.0
        gain = self.objectives[rival, 0] - self.objectives[place, 0]
        return float(gain / (self.gap + 1e-300)) if self.feasible[rival] else np.inf

    def find_distinct(self, spacing: float) -> Ints:
        """Places of the best results, less each that is closer than `spacing`, in the mean coordinate, to a better."""
        close = self._squared_distances < spacing**2 * self.features.shape[1]
        apart = np.ones(len(close), dtype=bool)
        for place in np.flatnonzero(close.sum(axis=1) > 1):
            if apart[place]:
                apart[place + 1 :] &= ~close[place, place + 1 :]
        return np.flatnonzero(apart)

    @cached_property
    def contenders(self) -> Ints:
        """Places of a few good designs that are not close to each other."""
        return self.find_distinct(CONTENDER_SPACING)[:CONTENDERS]

    @property
    def gap(self) -> float:
        """With one objective: how far the last contender is behind the best. Progress is measured against it."""
        return float(abs(self.objectives[self.contenders[-1], 0] - self.objectives[0, 0]))

    @cached_property
    def _squared_distances(self) -> Floats:
        return squared_distances(self.features[:COMPARED], self.features[:COMPARED])

    def select_starts(self) -> Floats:
        """(n, d): the contenders, the best most often, and the best design with each value of each choice."""
        firsts = [np.unique(column, return_index=True)[1] for column in self.unit[:, self.space.is_choice].T]
        return self.unit[np.concatenate([[0, 0, 0], self.contenders, *firsts])].clip(0, 1)

    def select_parents(self, count: int) -> Floats:
        """(at most count, d): the best designs, moved into the cube only if none lies there."""
        return self.unit[: min(count, self.inside_count or count)].clip(0, 1)


def find_placeholders(objectives: Floats, excesses: Floats) -> Bools:
    """(n,): results such as 1e10, which many solvers report in place of a failure, and which would swamp a model."""
    found = np.zeros(len(objectives), dtype=bool)
    for column, values in enumerate(np.hstack([objectives, excesses]).T):
        worst = values == values.max(initial=-HUGE)
        rest = values[~worst]
        if len(rest) >= FEWEST_OTHERS and (column < objectives.shape[1] or values.max() > 0):
            gap = REPEATED_GAP if worst.sum() > 1 else LONE_GAP
            found |= worst & (0 < gap * np.ptp(rest) < values.max() - rest.max())
    return found


def trim_rows(history: History, kept: Ints, rng: np.random.Generator) -> Ints:
    """The kept rows or, if they have grown too many, the best, the latest, a sample of the rest and all pending."""
    waiting = history.pending[kept]
    done = kept[~waiting]
    if len(done) <= MOST_ROWS:
        return kept
    best = np.empty(0, dtype=np.int64)
    usable = done[history.ok[done] & history.inside[done]]
    for start in range(0, len(usable), 2 * MOST_ROWS):  # in pieces: sorting 100,000 rows into fronts takes minutes
        rows = np.union1d(best, usable[start : start + 2 * MOST_ROWS])
        best = rank_rows(history, rows, history.continuous_excesses)[0][:KEPT_BEST]
    return np.unique(np.r_[best, done[-KEPT_LATEST:], rng.choice(done, KEPT_ANY, replace=False), kept[waiting]])

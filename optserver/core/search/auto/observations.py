"""The part of the history that `auto` works on. It is bounded, so a proposal costs no more as the run grows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.history import History
from optserver.core.search.ranking import fronts
from optserver.core.space import Space
from optserver.core.surrogate.distances import squared_distances

MOST_ROWS = 1000
KEPT_BEST, KEPT_LATEST, KEPT_ANY = 500, 200, 150  # what is left of them after a trim
CONTENDERS, CONTENDER_SPACING = 9, 0.02
COMPARED = 400  # of the best results, to find those that lie apart
HUGE = 1e100  # values are capped here, so that their squares stay finite
# An output's worst value is a placeholder if it lies this many times the range of all others beyond them.
REPEATED_GAP, LONE_GAP, FEWEST_OTHERS = 30, 1e4, 4
LATEST = 24  # designs that the failure rate is taken over
LATEST_PENDING = 128  # older designs under way are kept clear of only as repeats


@dataclass(frozen=True)
class Observations:
    """The kept results, best first. Those outside the bounds come last."""

    rows: Ints
    unit: Floats
    features: Floats
    objectives: Floats
    excesses: Floats
    leaders: int
    """How many share the first rank: the front or, with nothing feasible, the least violation."""
    inside: int
    failed: Floats
    """(f, k): features of the designs that failed, or came back with a placeholder."""
    failure_rate: float
    """Among the latest designs."""
    pending: Floats
    """(p, k): features of the designs under way."""

    @classmethod
    def of(cls, space: Space, history: History, kept: Ints) -> Self:
        done = kept[history.ok[kept] | history.failed[kept]]
        lost = history.failed[done]
        lost[~lost] = _placeholders(history.objectives[done[~lost]], history.excesses[done[~lost]])
        rows, failed, pending = done[~lost], done[lost], kept[history.pending[kept]][-LATEST_PENDING:]
        outside = rows[~history.inside[rows]]
        ranked, leaders = ranked_rows(history, rows[history.inside[rows]])
        rows = np.r_[ranked, outside]
        return cls(
            rows,
            history.unit[rows],
            space.features(history.unit[rows])[0],
            history.objectives[rows].clip(-HUGE, HUGE),
            history.excesses[rows].clip(-HUGE, HUGE),
            max(leaders, 1),
            len(ranked),
            space.features(history.unit[failed])[0],
            float(lost[-LATEST:].mean()) if len(done) else 0.0,
            space.features(history.unit[pending])[0],
        )

    @property
    def any_feasible(self) -> bool:
        return bool(self.inside and (self.excesses[0] <= 0).all())

    def distinct(self, spacing: float) -> Ints:
        """Places of the best results, less each that is closer than `spacing`, in the mean coordinate, to a better."""
        close = self._squared_distances < spacing**2 * self.features.shape[1]
        apart = np.ones(len(close), dtype=bool)
        for place in np.flatnonzero(close.sum(axis=1) > 1):
            if apart[place]:
                apart[place + 1 :] &= ~close[place, place + 1 :]
        return np.flatnonzero(apart)

    @cached_property
    def contenders(self) -> Ints:
        """Places of a few good designs that lie well apart."""
        return self.distinct(CONTENDER_SPACING)[:CONTENDERS]

    @property
    def gap(self) -> float:
        """With one objective: how far the last contender is behind the best. Progress is measured against it."""
        return float(abs(self.objectives[self.contenders[-1], 0] - self.objectives[0, 0]))

    @cached_property
    def _squared_distances(self) -> Floats:
        return squared_distances(self.features[:COMPARED], self.features[:COMPARED])

    def parents(self, count: int) -> Floats:
        """(at most count, d): the best designs, moved into the cube only if none lies there."""
        return self.unit[: min(count, self.inside or count)].clip(0, 1)


def _placeholders(objectives: Floats, excesses: Floats) -> Bools:
    """(n,): results such as 1e10, which many solvers report in place of a failure, and which would swamp a network."""
    found = np.zeros(len(objectives), dtype=bool)
    for column, values in enumerate(np.hstack([objectives, excesses]).clip(-HUGE, HUGE).T):
        worst = values == values.max(initial=-HUGE)
        rest = values[~worst]
        if len(rest) >= FEWEST_OTHERS and (column < objectives.shape[1] or values.max() > 0):
            gap = REPEATED_GAP if worst.sum() > 1 else LONE_GAP
            found |= worst & (0 < gap * np.ptp(rest) < values.max() - rest.max())
    return found


def ranked_rows(history: History, rows: Ints) -> tuple[Ints, int]:
    """Rows with a result, best first, and how many share the first rank. Of equals, the later comes first."""
    rows = rows[::-1]
    order, leaders = best_first(history.objectives[rows].clip(-HUGE, HUGE), history.excesses[rows])
    return rows[order], leaders


def best_first(objectives: Floats, excesses: Floats) -> tuple[Ints, int]:
    """An order by front, in which the least crowded of the first front lead, and the size of that front."""
    standing = fronts(objectives, excesses).astype(float)
    first = np.flatnonzero(standing == 0)
    if objectives.shape[1] > 1 and len(first) > 2:
        standing[first] = -_room(objectives[first])
    return np.argsort(standing, kind="stable"), len(first)


def _room(front: Floats) -> Floats:
    """(n,): the distance to the two nearest others or, on a vast front, the crowding distance. Ends have the most."""
    scaled = (front - front.min(axis=0)) / np.maximum(np.ptp(front, axis=0), 1e-300)
    if front.shape[1] == 2 or len(front) > 300:
        order = scaled.argsort(axis=0, kind="stable")
        gaps = np.empty_like(scaled)
        np.put_along_axis(gaps, order, np.gradient(np.take_along_axis(scaled, order, axis=0), axis=0), axis=0)
        room = gaps.sum(axis=1)
    else:
        room = np.sqrt(np.partition(squared_distances(scaled, scaled), 2, axis=1)[:, :3]).sum(axis=1)
    room[front.argmin(axis=0)] = np.inf
    return room


def trimmed(history: History, kept: Ints, rng: np.random.Generator) -> Ints:
    """The kept rows or, if they have grown too many, the best, the latest, a sample of the rest and all pending."""
    waiting = history.pending[kept]
    done = kept[~waiting]
    if len(done) <= MOST_ROWS:
        return kept
    best = np.empty(0, dtype=np.int64)
    usable = done[history.ok[done] & history.inside[done]]
    for start in range(0, len(usable), 2 * MOST_ROWS):  # in pieces: sorting 100,000 rows into fronts takes minutes
        best = ranked_rows(history, np.union1d(best, usable[start : start + 2 * MOST_ROWS]))[0][:KEPT_BEST]
    return np.unique(np.r_[best, done[-KEPT_LATEST:], rng.choice(done, KEPT_ANY, replace=False), kept[waiting]])

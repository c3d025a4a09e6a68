"""Collects the designs of one proposal, and sees to it that each is new."""

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.history import History
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import snap_candidates
from optserver.core.search.sampling import latin_hypercube, new_among, unseen
from optserver.core.space import Space
from optserver.core.surrogate.distances import squared_distances

SAME = 1.1e-5  # of each real variable's range: a design this close to another is not worth a solver's time
SPREAD_TRIES = 4  # hypercubes among which the one that keeps farthest from known designs is taken
LATEST_COMPARED = 400  # known designs that a new one keeps its distance from
RUNNERS_UP = 20  # screened candidates that are kept with a generation


class Batch:
    def __init__(self, space: Space, history: History, known: Floats) -> None:
        self._space, self._history, self._known = space, history, known
        self._tolerances = np.where(space.levels > 0, 0.5 / np.maximum(space.levels, 1) ** 2, SAME)
        self._screened = [np.empty((0, space.dim))]
        self.designs = np.empty((0, space.dim))
        self.screened_count = 0
        """Candidates that the models have ranked."""

    def __len__(self) -> int:
        return len(self.designs)

    def is_new(self, design: Floats) -> bool:
        if any((abs(unit - design) < self._tolerances).all(axis=1).any() for unit in (self._known, self.designs)):
            return False
        return bool(np.isfinite(design).all() and len(new_among(self._space, self._history, design[None])))

    def measure_gaps(self, unit: Floats) -> Floats:
        """(n,): each design's squared distance from the nearest of the latest known ones."""
        latest = np.vstack([self._known, self.designs])[-LATEST_COMPARED:]
        return squared_distances(unit, latest).min(axis=1, initial=np.inf)

    def take_first(self, candidates: Floats) -> bool:
        """Adds the first of (n, d) snapped candidates that is new, if any is."""
        for design in filter(self.is_new, candidates):
            self.designs = np.vstack([self.designs, design])
            return True
        return False

    def note_screened(self, candidates: Floats, count: int = 0) -> None:
        """Records (n, d) candidates that the models have ranked, best first, out of `count` if there were more."""
        self.screened_count += count or len(candidates)
        self._screened.append(candidates[:RUNNERS_UP])

    def list_runners_up(self) -> Floats:
        """(n, d): the leading candidates of each screening that were not taken."""
        screened = np.vstack(self._screened)
        ranks = np.concatenate([np.arange(len(candidates)) for candidates in self._screened])
        joined = np.vstack([self.designs, screened[np.argsort(ranks, kind="stable")[: 4 * RUNNERS_UP]]])
        new = new_among(self._space, self._history, joined)
        return joined[new[new >= len(self)][:RUNNERS_UP]]

    def fill(self, count: int, rng: np.random.Generator) -> None:
        """Tops the batch up to `count` with designs that spread over the cube. No other kind may follow."""
        missing = count - len(self)
        if missing <= 0:
            return
        tries = [latin_hypercube(missing, self._space.dim, rng) for _ in range(SPREAD_TRIES if len(self._known) else 1)]
        spread = max(tries, key=lambda unit: self.measure_gaps(unit).sum())
        widths = np.array(tuning.START_WIDTHS[len(self._history) + len(self) :][:missing])[:, None]
        first = spread[: len(widths)]
        first[:] = np.where(self._space.is_choice, first, 0.5 + widths * (first - 0.5))
        joined = np.vstack([self.designs, snap_candidates(self._space, spread)])
        joined = joined[new_among(self._space, self._history, joined)]
        self.designs = np.vstack([joined, unseen(self._space, self._history, count - len(joined), rng, joined)])

"""Tries each value of a choice once, beside the best design. A model cannot tell what an untried value is worth."""

from collections.abc import Iterator

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import snap_candidates
from optserver.core.search.auto.proposer import Context, Proposer

CANDIDATES = 64


class UntriedChoices(Proposer):
    name = "untried choices"

    def claim_share(self, context: Context) -> float:
        is_early = len(context.observations.lost) < tuning.GLOBAL_RESULTS
        return tuning.UNTRIED_SHARE * (is_early and bool(_find_untried(context).any()))

    def propose(self, context: Context) -> Iterator[Floats]:
        """The best design with as many untried values as can be had at once."""
        space, best = context.space, context.observations.select_parents(1)
        while True:
            untried = _find_untried(context)
            is_open = np.isin(np.arange(space.dim), space.features(best)[1][untried])
            candidates = snap_candidates(space, np.where(is_open, context.rng.random((CANDIDATES, space.dim)), best))
            counts = (space.features(candidates)[0][:, untried] > 0).sum(axis=1)
            yield candidates[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]]


def _find_untried(context: Context) -> Bools:
    """(k,): the features that stand for a value that no design has had."""
    observations, (chosen, axes) = context.observations, context.space.features(context.batch.designs)
    seen = np.vstack([observations.features, observations.failed, observations.pending, chosen])
    return context.space.is_choice[axes] & ~seen.any(axis=0)

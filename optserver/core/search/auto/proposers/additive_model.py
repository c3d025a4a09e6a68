"""One objective: moves to the best value of each variable on its own, which crosses any number of local minima."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import draw_axes, mutate_discrete, snap_candidates
from optserver.core.search.auto.models import MOST_TRAINED
from optserver.core.search.auto.observations import Observations
from optserver.core.search.auto.proposer import Context, Feedback, Proposer
from optserver.core.surrogate.additive import USUAL, AdditiveProcess

CLUSTER = 0.004  # designs closer than this in the mean coordinate count once
CANDIDATES = 8
CONTENDING = 0.5  # the credit for a design that is not the best, but joins the contenders


@dataclass
class AdditiveModel(Proposer):
    name = "additive model"
    log_weights: Floats = field(default_factory=USUAL.copy)

    def claim_share(self, context: Context) -> float:
        return context.share_by_roughness(tuning.ADDITIVE_SHARE)

    def propose(self, context: Context) -> Iterator[Floats]:
        space, observations, rng = context.space, context.observations, context.rng
        apart = observations.find_distinct(CLUSTER)[:MOST_TRAINED]
        unit, values = observations.unit[apart], observations.objectives[apart, 0]
        process = AdditiveProcess(unit, values, self.log_weights, context.refit)
        self.log_weights = process.log_weights
        while True:
            lowest = process.sample_minimum(rng.choice(tuning.SPREADS), rng)
            shares = rng.choice(tuning.MOVED_SHARES) * 0.7 ** np.arange(CANDIDATES)[:, None]
            moved = np.where(draw_axes((CANDIDATES, space.dim), shares, rng), lowest, observations.select_parents(1))
            yield context.sort_safest_first(
                snap_candidates(space, np.vstack([moved, mutate_discrete(space, moved, 1, rng)]))
            )

    def learn(self, feedback: Feedback, observations: Observations) -> float:
        return super().learn(feedback, observations) or CONTENDING * (
            feedback.place in observations.contenders.tolist()
        )

"""One objective: long steps that local ripples and noise do not mislead.

This is an evolution strategy that forgets. Its mean is that of the better of its latest designs, pulled downhill on
a smooth model, and its steps get shorter as the search goes on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import mutate_discrete, snap_candidates
from optserver.core.search.auto.descent import Region, descend, lower_bound
from optserver.core.search.auto.observations import Observations
from optserver.core.search.auto.proposer import Context, Feedback, Proposer
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.kernel import Hyperparameters, Weights
from optserver.core.surrogate.model import ScalarModel
from optserver.core.surrogate.scaling import Scaling
from optserver.core.surrogate.warps import PowerWarp, typical_size

TRAINED = 100
CLUSTER = 0.2  # of a step: designs closer than this count once
WINDOW, PARENTS = 16, 10  # its latest designs, and the best of them that the next ones are bred from
REACH = 0.8  # in steps: how far off the trend's minimum may lie
TREND = Weights(1, 1, 1e-9, 0.3, 1e-9, 1e-9, noise=0.03, precision=0.15, growth=1e-9)  # a fitted one moves too little
SPARES = 15  # tried in turn if a step is expected to fail or break a constraint


@dataclass
class EvolutionStrategy(Proposer):
    name = "evolution strategy"
    latest: list[int] = field(default_factory=list)
    """The rows of its latest results."""

    def claim_share(self, context: Context) -> float:
        return context.share_by_roughness(tuning.EVOLUTION_SHARE)

    def propose(self, context: Context) -> Iterator[Floats]:
        """The trend's minimum first, and then random steps. Choosing among steps would narrow the view."""
        space, observations, rng = context.space, context.observations, context.rng
        step = tuning.LAST_STEP + (tuning.FIRST_STEP - tuning.LAST_STEP) * context.remaining**3
        own = np.isin(observations.rows, self.latest)
        own[observations.find_distinct(CLUSTER * step)[: max(PARENTS - own.sum(), 0)]] = True
        parents = observations.unit[own][:PARENTS].clip(0, 1)
        weights = np.log(len(parents) + 0.5) - np.log(np.arange(1, len(parents) + 1))  # those of CMA-ES
        mean = np.where(space.is_choice, parents[0], weights @ parents / weights.sum())
        lowest = _minimize_trend(context, mean, step)
        centre, first = mean + tuning.PULL * (lowest - mean), lowest[None][: not context.first_turn]
        while True:
            # Steps at right angles teach the model most.
            directions = np.linalg.qr(rng.standard_normal((space.dim, min(space.dim, 8))))[0].T
            for direction in directions * rng.choice([-1, 1], (len(directions), 1)) * np.sqrt(space.dim):
                steps = np.vstack([direction, -direction, rng.standard_normal((SPARES, space.dim))])
                candidates = snap_candidates(space, mutate_discrete(space, centre + step * steps, 0.3, rng))
                yield context.sort_safest_first(np.vstack([first, candidates]))
                first = first[:0]

    def learn(self, feedback: Feedback, observations: Observations) -> float:
        self.latest = [*self.latest, feedback.row][-WINDOW:]
        return super().learn(feedback, observations)


def _minimize_trend(context: Context, mean: Floats, step: float) -> Floats:
    space, observations = context.space, context.observations
    centre, apart = space.features(mean[None])[0][0], observations.find_distinct(CLUSTER * step)
    near = apart[np.argsort(((observations.features[apart] - centre) ** 2).sum(axis=1), kind="stable")[:TRAINED]]
    points, values = observations.features[near], observations.objectives[near, :1]
    rise = typical_size(values[:, 0] - values.min())
    warp = PowerWarp(values.min() - 1.5 * rise, rise)
    hyperparameters = Hyperparameters(np.ones(len(centre)), np.log(TREND))
    trend = ScalarModel(
        GaussianProcess(points, warp.forward(values), Scaling.around(points, centre), hyperparameters), warp
    )
    region = Region(mean, np.eye(space.dim), REACH * step * np.sqrt(space.dim))
    return descend(space, lower_bound(trend, 0), context.models.all_constraints, 0.5, region, mean, context.rng)

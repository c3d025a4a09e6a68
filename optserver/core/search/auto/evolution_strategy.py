"""One objective: long steps that local ripples and noise do not mislead.

This is an evolution strategy that forgets. Its mean is that of the better of its latest designs, pulled downhill on
a smooth network, and its steps get shorter as the search goes on.
"""

from functools import partial

import numpy as np

from optserver.core.arrays import Floats, Ints
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.breeding import hop, settled
from optserver.core.search.auto.descent import Region, descend
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations
from optserver.core.space import Space
from optserver.core.surrogate.gaussian_process import GaussianProcess, Scaling
from optserver.core.surrogate.kernel import Hyperparameters, Weights
from optserver.core.surrogate.responses import CurveResponse, Response
from optserver.core.surrogate.warps import PowerWarp, typical_size

TRAINED = 100
CLUSTER = 0.2  # of a step: designs closer than this count once
FIRST_STEP, LAST_STEP = 0.18, 0.02  # in each coordinate
PARENTS = 10
PULL = 0.4  # of the way from the parents' mean to the network's lowest point
REACH = 0.8  # in steps: how far off that point may lie
TREND = Weights(1, 1, 1e-9, 0.3, 1e-9, 1e-9, noise=0.03, sharpness=0.15, growth=1e-9)  # a learned one moves too little
PROBE = 0.06  # the step at which roughness is judged
SPARES = 15  # tried in turn if a step is expected to fail or break a constraint


def roughness(results: Observations, models: Models, rng: np.random.Generator) -> float:
    """The objective's change over a quarter of a wide step, divided by that over a whole one: 1/4 if it is smooth."""
    model, best = models.objectives[0], results.features[0]
    if isinstance(model, CurveResponse):
        return 0.0
    steps = PROBE * rng.standard_normal((30, len(best)))
    return model.process.variation(best, best + steps / 4) / (model.process.variation(best, best + steps) + 1e-300)


class EvolutionStrategy:
    def __init__(
        self,
        space: Space,
        results: Observations,
        models: Models,
        latest: Ints,
        left: float,
        rng: np.random.Generator,
    ) -> None:
        """`latest` are the rows of its own latest designs. `left` falls from 1 to 0 as the search goes on."""
        self._space, self._results, self._models, self._rng = space, results, models, rng
        self._step = LAST_STEP + (FIRST_STEP - LAST_STEP) * left**3
        own = np.isin(results.rows, latest)
        own[results.distinct(CLUSTER * self._step)[: max(PARENTS - own.sum(), 0)]] = True
        parents = results.unit[own][:PARENTS].clip(0, 1)
        weights = np.log(len(parents) + 0.5) - np.log(np.arange(1, len(parents) + 1))  # those of CMA-ES
        mean = np.where(space.is_choice, parents[0], weights @ parents / weights.sum())
        self._lowest = self._lowest_near(mean, results)
        self._centre = mean + PULL * (self._lowest - mean)
        self._directions: list[Floats] = []

    def add_to(self, batch: Batch, turn: int) -> bool:
        """Adds the network's lowest point at turn 0, and else a random step. Choosing among steps narrows the view."""
        space, rng = self._space, self._rng
        if not self._directions:  # steps at right angles teach the network most
            square = np.linalg.qr(rng.standard_normal((space.dim, min(space.dim, 8))))[0].T
            self._directions = list(square * rng.choice([-1, 1], (len(square), 1)) * np.sqrt(space.dim))
        direction = self._directions.pop()
        steps = np.vstack([direction, -direction, rng.standard_normal((SPARES, space.dim))])
        candidates = settled(space, hop(space, self._centre + self._step * steps, 0.3, rng))
        if not turn:
            candidates = np.vstack([self._lowest, candidates])
        return batch.take_first(self._models.safest_first(space, self._results, candidates)) is not None

    def _lowest_near(self, mean: Floats, results: Observations) -> Floats:
        space = self._space
        centre, apart = space.features(mean[None])[0][0], results.distinct(CLUSTER * self._step)
        squares = ((results.features[apart] - centre) ** 2).mean(axis=1)
        near = np.argsort(squares, kind="stable")[:TRAINED]
        scaling = Scaling(centre, np.full(len(centre), np.sqrt(squares[near].mean() + 1e-24)))
        values = results.objectives[apart[near], :1]
        rise = typical_size(values[:, 0] - values.min())
        warp = PowerWarp(values.min() - 1.5 * rise, rise)
        shape = Hyperparameters(np.ones(len(centre)), np.log(TREND))
        trend = Response(GaussianProcess(results.features[apart[near]], warp.forward(values), scaling, shape), warp)
        region = Region(mean, np.eye(space.dim), REACH * self._step * np.sqrt(space.dim))
        return descend(space, partial(trend.slope, beta=0), self._models.constraints, 0.5, region, mean, self._rng)

"""One objective: jumps to the best value of each variable on its own, which cross any number of local minima."""

import numpy as np

from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.breeding import hop, settled, some_axes
from optserver.core.search.auto.learning import Learner
from optserver.core.search.auto.models import MOST_TRAINED, Models
from optserver.core.search.auto.observations import Observations
from optserver.core.space import Space

CLUSTER = 0.004  # designs closer than this in the mean coordinate count once
DOUBTS = (0.1, 0.3, 0.6)  # 1 would be Thompson sampling, which is too restless with many variables
SHARES = (1, 1, 0.3, 0.05)  # of the variables, that jump; the others keep the best design's values
CANDIDATES = 8


class AdditiveModel:
    def __init__(
        self, space: Space, results: Observations, models: Models, learner: Learner, rng: np.random.Generator
    ) -> None:
        self._space, self._results, self._models, self._rng = space, results, models, rng
        apart = results.distinct(CLUSTER)[:MOST_TRAINED]
        self._network = learner.fit_additive(results.unit[apart], results.objectives[apart, 0])

    def add_to(self, batch: Batch, turn: int) -> bool:
        space, rng = self._space, self._rng
        lowest = self._network.lowest(rng.choice(DOUBTS), rng)
        shares = rng.choice(SHARES) * 0.7 ** np.arange(CANDIDATES)[:, None]
        moved = np.where(some_axes((CANDIDATES, space.dim), shares, rng), lowest, self._results.parents(1))
        candidates = settled(space, np.vstack([moved, hop(space, moved, 1, rng)]))
        return batch.take_first(self._models.safest_first(space, self._results, candidates)) is not None

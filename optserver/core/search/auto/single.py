"""The search for one objective: mixes near steps, wide steps and jumps, and knows when to start afresh."""

from collections.abc import Callable
from functools import cache

import numpy as np

from optserver.core.history import History
from optserver.core.search.algorithm import State
from optserver.core.search.auto.additive_model import AdditiveModel
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.credit import Credit, Kind
from optserver.core.search.auto.evolution_strategy import EvolutionStrategy, roughness
from optserver.core.search.auto.learning import Learner
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations
from optserver.core.search.auto.trust_region import PLANS, TrustRegion
from optserver.core.space import Space

HORIZON, HORIZON_A_VARIABLE = 100, 50  # results over which wide steps shrink, unless the budget ends sooner
LAST_SHARE, LAST_ROUGHNESS = 0.1, 0.35  # in this last part of the horizon even a rough objective is polished
PATIENCE, PATIENCE_A_VARIABLE, PATIENT_ROUNDS = 40, 10, 8  # results without progress before a restart
STANDSTILL = 1e-4  # of the gap to the contenders


class SingleObjective:
    """One search, from a set of starting designs to a standstill."""

    def __init__(self, space: Space, budget: int, started: int) -> None:
        self._space, self._budget = space, budget
        self._started = started  # the budget that was spent before it
        self._credit = Credit()

    def choose(
        self,
        history: History,
        results: Observations,
        models: Models,
        learner: Learner,
        batch: Batch,
        count: int,
        rng: np.random.Generator,
    ) -> None:
        """Adds up to `count` designs to the batch."""
        space, credit = self._space, self._credit
        credit.settle(history, results)
        horizon = min(self._budget - self._started, HORIZON + HORIZON_A_VARIABLE * space.dim)
        left = max(1 - (history.spent - self._started) / max(horizon, 1), 0)
        steps: dict[Kind, Callable[[], TrustRegion | EvolutionStrategy | AdditiveModel]] = {
            Kind.NEAR: cache(lambda: TrustRegion(space, results, models, credit.zoom, rng)),
            Kind.WIDE: cache(lambda: EvolutionStrategy(space, results, models, credit.latest_wide, left, rng)),
            Kind.JUMP: cache(lambda: AdditiveModel(space, results, models, learner, rng)),
        }
        # Designs asked for one or two at a time draw their turn, so that a steady run sees the same mix as a batch.
        width = int(np.clip(count + len(results.pending), 3, len(PLANS)))
        turns = dict.fromkeys(Kind, 0 if count > 2 else int(rng.integers(width)))
        rough = min(roughness(results, models, rng), np.inf if left > LAST_SHARE else LAST_ROUGHNESS)
        for dealt in credit.deal(count, rough, rng):
            for kind in (dealt, Kind.WIDE):
                turns[kind] += 1
                if steps[kind]().add_to(batch, turns[kind] - 1):
                    credit.note(len(history) + len(batch) - 1, kind, results.rows[0])
                    break

    def has_stalled(self, history: History, results: Observations, count: int) -> bool:
        """Whether it has stood still for long, with budget enough left for another attempt."""
        patience = PATIENCE + PATIENCE_A_VARIABLE * self._space.dim
        patience = max(patience, PATIENT_ROUNDS * (count + len(results.pending)))
        if min(history.spent - self._started, self._budget - history.spent) < patience or not results.any_feasible:
            return False
        old = results.rows[: results.inside] < len(history) - patience
        before = np.flatnonzero(old & (results.excesses[: results.inside] <= 0).all(axis=1))
        values = results.objectives[:, 0]
        return bool(len(before) and values[before[0]] - values[0] <= STANDSTILL * results.gap)

    def state(self) -> State:
        return {"started": self._started, "credit": self._credit.state()}

    def restore(self, state: State) -> None:
        self._started = state["started"]
        self._credit.restore(state["credit"])

"""Shares a batch among the proposers, by what each has achieved lately; eq. 16 of docs/auto.md."""

from collections.abc import Iterator

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.history import History
from optserver.core.search.algorithm import State
from optserver.core.search.auto import tuning
from optserver.core.search.auto.observations import Observations
from optserver.core.search.auto.proposer import Context, Feedback, Proposer
from optserver.core.search.auto.proposers.additive_model import AdditiveModel
from optserver.core.search.auto.proposers.evolution_strategy import EvolutionStrategy
from optserver.core.search.auto.proposers.expected_improvement import ExpectedImprovement
from optserver.core.search.auto.proposers.gauss_newton import GaussNewton
from optserver.core.search.auto.proposers.knowledge_gradient import KnowledgeGradient
from optserver.core.search.auto.proposers.pareto import Pareto
from optserver.core.search.auto.proposers.trust_region import TrustRegion
from optserver.core.search.auto.proposers.untried_choices import UntriedChoices
from optserver.core.space import Space

# In the order in which they choose. One that has nothing new to offer passes its turn to the next.
PROPOSERS: list[type[Proposer]] = [
    UntriedChoices,
    GaussNewton,
    TrustRegion,
    KnowledgeGradient,
    ExpectedImprovement,
    EvolutionStrategy,
    AdditiveModel,
    Pareto,
]


class Portfolio:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._proposers = {kind.name: kind() for kind in PROPOSERS}
        self._credits = {name: tuning.FIRST_CREDITS.get(name, 0.0) for name in self._proposers}
        self._under_way: list[State] = []

    def choose(self, context: Context, count: int) -> None:
        """Adds up to `count` designs to the batch."""
        claims = {name: proposer.claim_share(context) for name, proposer in self._proposers.items()}
        names = [name for name, claim in claims.items() if claim > 0]
        sources: dict[str, Iterator[Floats]] = {name: self._proposers[name].propose(context) for name in names}
        edges = np.cumsum([claims[name] + self._credits[name] for name in names])
        # Systematic sampling: evenly spaced pointers give each proposer its share, to within one design.
        pointers = (np.arange(count) + context.rng.random()) / count
        for first in np.searchsorted(edges[:-1] / edges[-1], pointers):
            for name in names[first:]:
                if context.batch.take_first(next(sources[name])):
                    design, rival = context.batch.designs[-1].copy(), int(context.observations.rows[0])
                    self._under_way.append({"proposer": name, "design": design, "rival": rival})
                    break

    def learn(self, history: History, observations: Observations) -> None:
        """Credits the designs that have come back since the last call."""
        places = {row: place for place, row in enumerate(observations.rows.tolist())}
        designs = np.array([entry["design"] for entry in self._under_way]).reshape(-1, self._space.dim)
        entries, self._under_way = self._under_way, []
        for entry, row in zip(entries, history.find(self._space.to_points(designs)).tolist(), strict=True):
            if row >= 0 and history.pending[row]:
                self._under_way.append(entry)
            elif row >= 0:
                name, feedback = entry["proposer"], Feedback(row, places.get(row), places.get(entry["rival"], 0))
                earned = self._proposers[name].learn(feedback, observations)
                self._credits[name] += (1 - tuning.CREDIT_MEMORY) * (earned - self._credits[name])

    def state(self) -> State:
        proposers = {name: proposer.state() for name, proposer in self._proposers.items()}
        return {"proposers": proposers, "credits": dict(self._credits), "under_way": list(self._under_way)}

    def restore(self, state: State) -> None:
        """A proposer that the state does not know starts afresh."""
        self._proposers = {kind.name: kind(**state["proposers"].get(kind.name, {})) for kind in PROPOSERS}
        self._credits |= state["credits"]
        self._under_way = list(state["under_way"])

"""What a proposer is, and what it is given. A new one is a file in `proposers/` and a line in `portfolio.py`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.search.algorithm import State
from optserver.core.search.auto import tuning
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations
from optserver.core.space import Space

MOST_CONDITIONED = 96  # designs of one batch that the models take into account; each makes the next step dearer
MOST_DESCENTS = 24  # in one batch; further designs are only screened, which is many times cheaper


@dataclass
class Context:
    """One generation."""

    space: Space
    observations: Observations
    models: Models
    """Trained around the best design or the front."""
    fit_global_models: Callable[[], Models]
    batch: Batch
    """The designs chosen so far."""
    rng: np.random.Generator
    refit: bool
    """Whether enough is new to improve hyperparameters."""
    remaining: float
    """Falls from 1 to 0 as the search goes on."""
    first_turn: int
    """The index of the first design's `Acquisition`. Random for one or two designs, to give the mix of a batch."""

    @cached_property
    def roughness(self) -> float:
        """Of the first objective at the best design; see `Model.measure_roughness`."""
        roughness = self.models.objectives[0].measure_roughness(self.observations.features[0], self.rng)
        is_polishing = self.remaining <= tuning.LAST_SHARE or self.observations.is_noisy
        return min(roughness, tuning.LAST_ROUGHNESS) if is_polishing else roughness

    @property
    def earliness(self) -> float:
        """Falls from 1 to 0 as results come in, whatever the budget."""
        return float(np.exp(-((len(self.observations.rows) / tuning.GLOBAL_RESULTS) ** 2)))

    def share_by_roughness(self, shares: tuple[float, ...]) -> float:
        """A share for one objective, from a row of `tuning`; 0 with several."""
        return float(np.interp(self.roughness, tuning.ROUGHNESS, shares)) * (len(self.models.objectives) == 1)

    def sort_safest_first(self, unit: Floats) -> Floats:
        """(n, d): those that are expected to succeed and be feasible keep their order, and lead."""
        return unit[np.argsort(self.models.predict_violation(self.space.features(unit)[0]), kind="stable")]

    def follow_pending(self) -> Iterator[Floats]:
        """Each time, the features of the designs that have got under way since the last; at first, of all."""
        earlier, seen = self.observations.pending, 0
        while True:
            chosen = self.batch.designs[seen:MOST_CONDITIONED]
            yield np.vstack([earlier, self.space.features(chosen)[0]])
            earlier, seen = earlier[:0], seen + len(chosen)


class Feedback(NamedTuple):
    """What became of a proposer's design. Places count in `Observations`, from the best; a failure has none."""

    row: int
    place: int | None
    rival: int
    """The place of the design that was the best when this one was proposed."""


@dataclass
class Proposer(ABC):
    """One named source of designs. Its fields are its state, and so are numbers or arrays."""

    name: ClassVar[str]

    @abstractmethod
    def claim_share(self, context: Context) -> float:
        """Its weight in the batch, to which its credit is added; 0 if it does not suit the problem."""

    @abstractmethod
    def propose(self, context: Context) -> Iterator[Floats]:
        """For each design that it is asked for, (n, d) snapped candidates, best first. The first new one is taken."""

    def learn(self, feedback: Feedback, observations: Observations) -> float:
        """Takes note of one of its results, and returns the credit that this earns, from 0 to 1."""
        return float(observations.measure_gain(feedback.place, feedback.rival) > 0)

    def state(self) -> State:
        return dict(vars(self))

"""What an algorithm is to the rest of the product."""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from optserver.core.arrays import Floats, Ints
from optserver.core.history import History
from optserver.core.settings import RunSettings
from optserver.core.space import Space

State = dict[str, Any]
"""JSON values and NumPy arrays, nested in dictionaries and lists. It refers to results by their row in the history."""


@dataclass(frozen=True)
class Proposal:
    """One generation. Designs are unit vectors; objectives are minimized."""

    designs: Floats
    """(n, d): for the solver, most wanted first. Any that the history already holds is dropped as repeated."""
    points: Floats | None = None
    """(n, variables): the same in the user's units, from a plan whose designs are allowed and must keep every digit."""
    fidelities: Ints | None = None
    """(n,): the level of each of `points`, which are then taken as they are. Otherwise all are solved at the last."""
    predicted: Floats | None = None
    """(n, m): what the models expect of them."""
    members: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """Rows of the history that are in the population beside the new designs; a row may stand several times."""
    screened: Floats | None = None
    """(s, d): members of the population that are known by prediction only."""
    screened_predicted: Floats | None = None
    """(s, m)"""
    screened_out: int = 0
    """Candidates that the models turned away."""
    repeated: int = 0
    """Candidates whose result was already known."""
    repeats: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """Rows whose designs are to be solved again, ahead of the new ones."""
    notice: str = ""
    """Something that the user should hear of, such as a fit that broke down."""


class Algorithm(Protocol):
    def __init__(self, space: Space, settings: RunSettings) -> None: ...

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Proposal:
        """The next generation: `count` designs, or as many as a generational algorithm needs.

        Rows of the history may still be pending. Proposing nothing new ends the run.
        """

    def state(self) -> State:
        """All that `restore` needs, beside the history, to go on bit for bit."""

    def restore(self, state: State) -> None: ...


@runtime_checkable
class LevelChooser(Protocol):
    """An algorithm that also solves at cheap fidelities."""

    def confirm(self, history: History, rng: np.random.Generator) -> Proposal:
        """The last solve of a run, at the last level."""

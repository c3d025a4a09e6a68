"""What the kinds of step have achieved lately, which decides their shares of a batch and how far near steps go."""

from enum import IntEnum

import numpy as np

from optserver.core.arrays import Ints
from optserver.core.history import History
from optserver.core.search.algorithm import State
from optserver.core.search.auto.observations import Observations


class Kind(IntEnum):
    NEAR = 0
    WIDE = 1
    JUMP = 2


FIRST = (0.2, 0.1, 0.08)  # each kind's credit
MEMORY = 0.93  # of a kind's credit, after one more of its results
FULL_GAIN = 0.1  # of the gap to the contenders: a near step earns its whole credit only with this much
CONTENDING_JUMP = 0.5  # the credit for a jump that is not the best, but joins the contenders

# Added to each kind's credit, by the objective's roughness. On a rough one, near steps win often and lead nowhere.
ROUGHNESS = (0, 0.3, 0.55)
GRANTS = ((5, 0, 0), (0.3, 0.01, 0.01), (0.02, 1.2, 0.02))

CLOSE = 5  # places behind the best, within which a near step shows that its region was not too large
WIDEN, NARROW, ZOOMS = 1.1, 0.93, (0.1, 1.5)
WINDOW = 16  # wide steps that the next ones are bred from


class Credit:
    def __init__(self) -> None:
        self._success = np.array(FIRST)
        self._open = np.empty((0, 3), dtype=np.int64)  # a design's row, its kind, and the best row at the time
        self.zoom = 1.0
        """A factor on the size of the near steps' regions."""
        self.latest_wide = np.empty(0, dtype=np.int64)
        """Rows of the latest wide steps that have come back."""

    def note(self, row: int, kind: Kind, best: int) -> None:
        self._open = np.vstack([self._open, [row, kind, best]])

    def settle(self, history: History, results: Observations) -> None:
        """Credits the designs that have come back since the last call."""
        done = ~history.pending[self._open[:, 0]]
        places = {row: place for place, row in enumerate(results.rows.tolist())}
        for row, kind, rival in self._open[done].tolist():
            place, bar = places.get(row, len(places) + CLOSE), places.get(rival, 0)
            self._success[kind] += (1 - MEMORY) * (_earned(results, kind, place, bar) - self._success[kind])
            overshot = bar < place < len(places) and results.objectives[place, 0] < results.objectives[bar, 0]
            if kind == Kind.NEAR and not overshot:  # to gain but break a constraint calls for caution, not less room
                self.zoom = float(np.clip(self.zoom * (WIDEN if place < bar + CLOSE else NARROW), *ZOOMS))
        self.latest_wide = np.r_[self.latest_wide, self._open[done & (self._open[:, 1] == Kind.WIDE), 0]][-WINDOW:]
        self._open = self._open[~done]

    def deal(self, count: int, roughness: float, rng: np.random.Generator) -> list[Kind]:
        """The kind of each design, in order of kind."""
        edges = np.cumsum(self._success + np.array([np.interp(roughness, ROUGHNESS, g) for g in np.transpose(GRANTS)]))
        kinds: Ints = np.searchsorted(edges[:-1] / edges[-1], (np.arange(count) + rng.random()) / count)
        return [Kind(kind) for kind in kinds]

    def state(self) -> State:
        return {"success": self._success.copy(), "open": self._open, "zoom": self.zoom, "latest_wide": self.latest_wide}

    def restore(self, state: State) -> None:
        self._success, self._open = state["success"].copy(), state["open"]
        self.zoom, self.latest_wide = state["zoom"], state["latest_wide"]


def _earned(results: Observations, kind: int, place: int, bar: int) -> float:
    """From 0 to 1, for the result at `place`, which had to beat the one at `bar`."""
    if place >= bar:
        return CONTENDING_JUMP if kind == Kind.JUMP and place in results.contenders else 0.0
    if (results.excesses[bar] > 0).any():
        return 1.0
    gain = results.objectives[bar, 0] - results.objectives[place, 0]
    return float(np.clip(gain / (FULL_GAIN * results.gap + 1e-300), 0, 1) if kind == Kind.NEAR else gain > 0)

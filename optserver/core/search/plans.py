"""`lhs`, `sobol`, `grid`, `oat` and `table`: hands out a plan of experiments in its order."""

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.history import History
from optserver.core.plans import DRAWN_PLANS, LISTED_PLANS
from optserver.core.search.algorithm import Proposal, State
from optserver.core.search.sampling import unseen
from optserver.core.settings import RunSettings
from optserver.core.space import Space


class ExperimentPlan:
    """Its state says how to lay the plan out again, so its designs depend neither on a restart nor on the batch."""

    def __init__(self, space: Space, settings: RunSettings) -> None:
        self._space, self._settings = space, settings
        self._seed: int | None = None
        self._sizes: list[int] = []  # of a drawn plan: what the budget left for it, and then each extension
        self._given = 0
        self._points: Floats | None = None

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Proposal:
        if self._seed is None:
            self._seed = int(rng.integers(2**62))
        points = self._take_new(history, count)
        if not len(points) and self._settings.algorithm in DRAWN_PLANS:
            self._sizes.append(int(self._settings.budget - history.spent))
            self._points = None
            points = self._take_new(history, count)
            if not len(points):  # as in a small finite space, of which the plan drew only known designs
                points = self._space.to_points(unseen(self._space, history, count, rng))
        return Proposal(self._space.to_unit(points), points=points)

    def _take_new(self, history: History, count: int) -> Floats:
        if self._points is None:
            self._points = self._lay_out()
        taken = self._points[:0]
        while len(taken) < count and len(following := self._points[self._given :][: count - len(taken)]):
            self._given += len(following)
            taken = np.vstack([taken, following])
            taken = taken[history.new_among(taken)]
        return taken

    def _lay_out(self) -> Floats:
        name, space = self._settings.algorithm, self._space
        if name in LISTED_PLANS:
            return LISTED_PLANS[name](space, self._settings.levels)
        parts = [np.empty((0, len(space.middle)))]  # a table's designs are queued when its run starts
        for index, size in enumerate(self._sizes):
            rng = np.random.default_rng([self._seed or 0, index])
            if name == "sobol":  # an extension goes on with the same sequence
                done = sum(self._sizes[:index])
                drawn = DRAWN_PLANS[name](space, done + size, np.random.default_rng(self._seed))[done:]
            else:
                drawn = DRAWN_PLANS[name](space, size, rng)
            parts += [drawn, space.to_points(space.sample(size - len(drawn), rng))]
        return np.vstack(parts)

    def state(self) -> State:
        return {"seed": self._seed, "sizes": self._sizes, "given": self._given}

    def restore(self, state: State) -> None:
        self._seed, self._sizes, self._given = state["seed"], state["sizes"], state["given"]
        self._points = None

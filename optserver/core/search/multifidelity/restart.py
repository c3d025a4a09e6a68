"""A fresh search at the cheapest level, once the last level has stopped gaining. It may find a better basin.

The usual cheap search keeps refining its best design, and every promotion then goes to that one basin.
"""

from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.history import History
from optserver.core.search.auto import Auto
from optserver.core.search.multifidelity import tuning
from optserver.core.search.multifidelity.levels import Link
from optserver.core.search.sampling import latin_hypercube, new_among
from optserver.core.stopping.stall import measure_stall


@dataclass(frozen=True)
class CheapRestart:
    """The rows of the history that it fills. No design is promoted meanwhile."""

    start: int = 0
    end: int = 0

    def renew_if_due(self, history: History, links: list[Link], costs: Floats) -> "CheapRestart":
        settings, count = history.problem.run, tuning.RESTARTED + tuning.RESTARTED_A_VARIABLE * history.space.dim
        most_cost = min(tuning.RESTART_SHARE * settings.budget, (settings.budget - history.spent) / 2)
        is_due = (
            count * costs[links[-1].cheap] <= most_cost
            and len(history.problem.objectives) == 1
            and history.feasible.any()
            and history.ok[self.end :].sum() >= tuning.RESTART_PATIENCE
            and measure_stall(history, settings.stall_tolerance).length >= tuning.RESTART_PATIENCE
            and links[0].measure_worth(costs[links[0].cheap]) >= tuning.SURE
        )
        return CheapRestart(len(history), len(history) + count) if is_due else self

    def propose(self, seen: History, done: int, count: int, rng: np.random.Generator) -> Floats:
        """New points: first a Latin hypercube, and then the steps of `auto`. `seen` has only this restart's results."""
        space, length = seen.space, self.end - self.start
        if done < length // 2:
            unit = latin_hypercube(length // 2, space.dim, np.random.default_rng(self.start))[done : done + count]
        else:
            seen.spent = done
            unit = Auto(space, seen.problem.run.model_copy(update={"budget": length})).propose(seen, count, rng).designs
        unit = space.repair(unit)
        return space.to_points(unit[new_among(space, seen, unit)])

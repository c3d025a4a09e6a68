"""How runs stand, in the few figures that a list of them shows."""

from dataclasses import dataclass

import numpy as np

from optserver.core.noise import Estimate
from optserver.runs import events, results
from optserver.runs.models import Run


@dataclass(frozen=True)
class RunFigures:
    budget: int
    cost: float
    """Of its own evaluations that have ended, to a tenth. Each whole solve at the last fidelity counts 1."""
    finished: int
    """The least budget that covers those evaluations."""
    failed: int
    front_size: int
    best: tuple[tuple[str, float, str, Estimate | None], ...]
    """Each objective's name, its best value on the front, its unit and any estimate. Empty while there is no front."""
    none_feasible: bool
    """There are results, and every one breaks a constraint or a bound."""
    has_objective: bool


@events.cached_until_changed(maxsize=4096)
def of(run: Run) -> RunFigures:
    found = results.load(run)
    front, problem = np.flatnonzero(found.front), found.problem
    leaders = front[found.rank_values[front].argmin(axis=0)].tolist() if len(front) else []
    units = problem.units
    best = tuple(
        (goal.name, float(found.values[row, k]), units.get(goal.name, ""), found.list_estimates(row).get(goal.name))
        for k, (goal, row) in enumerate(zip(problem.objectives, leaders, strict=False))
    )
    return RunFigures(
        budget=problem.run.budget,
        cost=round(found.cost, 1),
        finished=found.used,
        failed=int((found.own & found.failed).sum()),
        front_size=len(front),
        best=best,
        none_feasible=not len(front) and bool((found.ok & ~found.excluded).any()),
        has_objective=bool(problem.objectives),
    )

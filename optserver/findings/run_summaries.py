"""How runs stand, in the few figures that a list of them shows."""

from dataclasses import dataclass

from optserver.runs import events, results
from optserver.runs.models import Run


@dataclass(frozen=True)
class RunFigures:
    budget: int
    finished: int
    """Evaluations of its own that have a result or have failed."""
    failed: int
    front_size: int
    best: tuple[tuple[str, float, str], ...]
    """Each objective's name, its best value on the front, and its unit. Empty while there is no front."""
    none_feasible: bool
    """There are results, and every one breaks a constraint or a bound."""
    has_objective: bool


@events.cached_until_changed(maxsize=4096)
def of(run: Run) -> RunFigures:
    found = results.load(run)
    front, problem = found.objectives[found.front], found.problem
    values = (front.min(axis=0) * problem.signs).tolist() if len(front) else []
    return RunFigures(
        budget=problem.run.budget,
        finished=int(found.calls.sum()),
        failed=int((found.own & found.failed).sum()),
        front_size=len(front),
        best=tuple((goal.name, value, goal.unit) for goal, value in zip(problem.objectives, values, strict=False)),
        none_feasible=not len(front) and bool((found.ok & ~found.excluded).any()),
        has_objective=bool(problem.objectives),
    )

"""How runs stand, in the few figures that a list of them shows."""

from dataclasses import dataclass
from functools import lru_cache

from django.db.models import OuterRef, QuerySet, Subquery

from optserver.runs import results
from optserver.runs.models import Event, Run


@dataclass(frozen=True)
class Standing:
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


def with_cursors(runs: QuerySet[Run]) -> QuerySet[Run]:
    latest = Event.objects.filter(run=OuterRef("pk")).order_by("-number").values("number")[:1]
    return runs.annotate(cursor=Subquery(latest))


def of(run: Run) -> Standing:
    """For a run of `with_cursors`. Its evaluations are read only if an event has come since the last call."""
    return _standing(run, vars(run)["cursor"])


@lru_cache(maxsize=4096)
def _standing(run: Run, cursor: int | None) -> Standing:
    found = results.load(run)
    front, problem = found.objectives[found.front], found.problem
    values = (front.min(axis=0) * problem.signs).tolist() if len(front) else []
    return Standing(
        budget=problem.run.budget,
        finished=int(found.calls.sum()),
        failed=int((found.own & found.failed).sum()),
        front_size=len(front),
        best=tuple((goal.name, value, goal.unit) for goal, value in zip(problem.objectives, values, strict=False)),
        none_feasible=not len(front) and bool((found.ok & ~found.excluded).any()),
        has_objective=bool(problem.objectives),
    )

"""What a problem must pass before it is saved or run. A problem that is already stored opens without it."""

from collections.abc import Iterator

from optserver.core.errors import Mistake
from optserver.core.problem import Problem
from optserver.core.schema import refusal


def check_readiness(problem: Problem) -> None:
    if mistakes := list(_find_maximized_curves(problem)):
        raise refusal(mistakes, problem)


def _find_maximized_curves(problem: Problem) -> Iterator[Mistake]:
    for index, objective in enumerate(problem.objectives):
        if objective.curve and objective.goal == "maximize":
            yield Mistake("a curve's distance from its target can only be minimized", ("objectives", index, "goal"))

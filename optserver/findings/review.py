"""What a report says of the best design beyond its values: what limits it, and how its parts would turn out."""

from contextlib import suppress
from dataclasses import dataclass, field

from optserver.core.errors import InputError
from optserver.core.prediction.optimum import ActiveConstraint
from optserver.core.prediction.tolerances import Tolerances
from optserver.findings.exploring import models_of
from optserver.findings.solved_parts import SolvedParts, list_solved_parts
from optserver.runs.models import Run

MOST_WORK = 8_000  # processes × results; with more, the report would wait a minute for the models


@dataclass
class Review:
    number: int = 0
    """Of the evaluation that it is about."""
    active: list[ActiveConstraint] = field(default_factory=list)
    tolerances: Tolerances | None = None
    solved_parts: list[SolvedParts] = field(default_factory=list)
    is_too_large: bool = False


def review_best(run: Run, for_member: bool) -> Review:
    problem, review = run.problem, Review(solved_parts=list_solved_parts(run) if for_member else [])
    has_scatter = any(variable.scatter for variable in problem.variables)
    if problem.objectives and (problem.constraints or has_scatter):
        with suppress(InputError):  # too few results, or only inactive variables have scatter
            explorer = models_of(run).explorer
            predictor, review.number = explorer.predictor, (explorer.best_row or 0) + 1
            processes = sum(predictor.model(name).processes for name in problem.output_names)
            review.is_too_large = processes * len(predictor.training.points) > MOST_WORK
            if not review.is_too_large:
                review.active = explorer.active_constraints()
                review.tolerances = explorer.tolerances() if has_scatter else None
    return review

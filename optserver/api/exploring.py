"""What a run's models predict. None of it is a result, and none of it is stored."""

from typing import Annotated, Any
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BeforeValidator, Field

from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import Answer
from optserver.api.runs import RunAnswer, described
from optserver.core.prediction.explorer import ModelSummary
from optserver.core.prediction.optimum import ActiveConstraint
from optserver.core.prediction.tolerances import Tolerances
from optserver.core.schema import Table
from optserver.core.variables import Design, Number, Whole, is_finite
from optserver.findings import solved_parts
from optserver.findings.exploring import models_of
from optserver.teams.models import Role

router = Router(tags=["predictions"])

MOST_DESIGNS = 10_000
OUTPUTS = "By default the objectives and constraints or, if there are none, every numeric output"
NumberOrNone = Annotated[float | None, BeforeValidator(lambda number: number if is_finite(number) else None)]


class DesignsToPredict(Table):
    designs: list[dict[str, Any]] = Field(min_length=1, max_length=MOST_DESIGNS)
    outputs: list[str] = Field([], description=OUTPUTS)


class PredictedValue(Answer):
    mean: NumberOrNone = Field(description="Null where a formula has no value")
    std: NumberOrNone


class PredictedDesign(Answer):
    design: Design
    predicted: dict[str, PredictedValue]
    chance_feasible: float = Field(description="That it keeps every constraint, if the solver succeeds")
    chance_of_failure: float


class ScatteredDesign(Table):
    design: dict[str, Any] | None = Field(None, description="By default the best; of a front, the middle one")
    scatter: dict[str, Any] = Field({}, description='Replaces that of some variables: a number, or a share as "1%"')


class TolerancesQuestion(ScatteredDesign):
    outputs: list[str] = Field([], description=OUTPUTS)


class PartsToSolve(ScatteredDesign):
    count: Whole = solved_parts.USUAL_PARTS


class ShareToKeep(ScatteredDesign):
    share: Number = Field(description="Of feasible parts, such as 0.99")
    budget: Whole = solved_parts.USUAL_BUDGET


@router.post("runs/{uuid:run_id}/predictions", response=list[PredictedDesign])
def predict(request: UserRequest, run_id: UUID, body: DesignsToPredict) -> list[dict[str, Any]]:
    """Each output's mean and standard deviation. About 95% of true values lie within two."""
    return models_of(member_run(request, run_id)).explorer.predict_many(body.designs, body.outputs)


@router.get("runs/{uuid:run_id}/models", response=dict[str, ModelSummary])
def summarize_models(
    request: UserRequest, run_id: UUID, output: list[str] = Query([], description=OUTPUTS)
) -> dict[str, ModelSummary]:
    """How well each output is predicted, judged on results that its model had not seen, and what moves it."""
    explorer = models_of(member_run(request, run_id)).explorer
    return {name: explorer.summarize(name) for name in output or explorer.usual_outputs}


@router.get("runs/{uuid:run_id}/active-constraints", response=list[ActiveConstraint])
def list_active_constraints(request: UserRequest, run_id: UUID) -> list[ActiveConstraint]:
    """The constraints that the best design reaches, with the predicted gain from relaxing each by 1%."""
    return models_of(member_run(request, run_id)).explorer.active_constraints()


@router.post("runs/{uuid:run_id}/tolerances", response=Tolerances)
def predict_tolerances(request: UserRequest, run_id: UUID, body: TolerancesQuestion) -> Tolerances:
    """The predicted spread of each output over a design's parts, and the share of them that is feasible."""
    return models_of(member_run(request, run_id)).explorer.tolerances(body.design, body.scatter, body.outputs)


@router.post("runs/{uuid:run_id}/parts", response={201: RunAnswer})
def solve_parts(request: UserRequest, run_id: UUID, body: PartsToSolve) -> Status:
    """Starts a run that solves some parts of a design."""
    run = member_run(request, run_id, Role.EDITOR)
    return Status(
        201, described(request, solved_parts.solve_parts(run, body.design, body.scatter, body.count, request.user))
    )


@router.get("runs/{uuid:run_id}/parts", response=list[solved_parts.SolvedParts])
def list_solved_parts(request: UserRequest, run_id: UUID) -> list[solved_parts.SolvedParts]:
    """What the latest ten such runs have found."""
    return solved_parts.list_solved_parts(member_run(request, run_id))


@router.post("runs/{uuid:run_id}/keep-share", response={201: RunAnswer})
def continue_to_share(request: UserRequest, run_id: UUID, body: ShareToKeep) -> Status:
    """Continues as a new run, towards the best design of whose parts this share is feasible."""
    run = member_run(request, run_id, Role.EDITOR)
    continued = solved_parts.continue_to_share(run, body.share, body.design, body.scatter, body.budget, request.user)
    return Status(201, described(request, continued))

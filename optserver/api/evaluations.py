"""A run's evaluations and generations."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import lookups
from optserver.api import runs
from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import Answer, Page, Paging, gives_file, page_of
from optserver.core.errors import InputError
from optserver.core.noise import Estimate
from optserver.core.schema import Table
from optserver.core.variables import Choice, Value
from optserver.findings.case_table import summarize_cases
from optserver.runs import events, results, steering
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.teams.models import Role
from optserver.transfer import downloads, exports
from optserver_worker.job import FileEntry

router = Router(tags=["evaluations"])


class EvaluationAnswer(Answer):
    id: int = Field(description="Within the run, from 1")
    generation: int
    origin: Evaluation.Origin
    status: Evaluation.Status
    reason: str
    excluded: bool
    feasible: bool
    front: bool
    seconds: float | None
    design: dict[str, Value]
    fidelity: str | None = Field(description="The level at which it is solved, if the problem has any")
    cost: float = Field(description="Against the budget; 0 for an earlier result")
    values: dict[str, float] | None = Field(description="Objectives and constraints, in your signs")
    other_outputs: dict[str, float] = Field(description="Every other number that the solver returned, by its column")
    estimates: dict[str, Estimate] = Field(description="With noise, near the front: each objective as it is ranked")
    is_outlier: bool = Field(description="Whether it lies far from all that the other results suggest")
    repeat_of: int | None = Field(description="The first evaluation of the same design, if this is a later one")


class CaseAnswer(Answer):
    name: str
    status: Evaluation.Status
    reason: str
    seconds: float | None


class AttemptAnswer(Answer):
    case: str = Field(description="The one that it solved; empty without cases")
    state: Attempt.State
    worker_name: str
    batch_job: str = Field(description="The id that Slurm gave it")
    batch_wait: str = Field(description="Why that job is not running, or why it was given back")
    started_at: datetime
    seconds: float | None
    exit_status: int | None
    reason: str
    log: str
    kept: dict[str, FileEntry]


class EvaluationDetail(EvaluationAnswer):
    run_id: UUID
    outputs: Any = Field(description="All that the solver returned; with cases, as case.name")
    cases: list[CaseAnswer]
    attempts: list[AttemptAnswer]


class OwnDesign(Table):
    design: dict[str, Choice]


class Exclusion(Table):
    excluded: bool


class RunChanges(Answer):
    cursor: int = Field(description="Pass it as `after` next time")
    more: bool = Field(description="Whether more changes are waiting already")
    run: runs.RunProgress
    evaluations: list[EvaluationAnswer] = Field(description="Those that changed, as they stand now")
    front: list[int]


class GenerationAnswer(Answer):
    number: int
    screened_out: int = Field(description="Candidates known by prediction only")
    repeated: int = Field(description="Candidates that had been evaluated before")
    notice: str
    importance: list[list[float]] | None = Field(description="Learned: for each objective, each variable's share")


@router.get("runs/{uuid:run_id}/evaluations", response=Page[EvaluationAnswer])
def list_evaluations(
    request: UserRequest, run_id: UUID, paging: Query[Paging], status: Evaluation.Status | None = None
) -> dict[str, Any]:
    """In the order in which they were proposed."""
    run = member_run(request, run_id)
    found = run.evaluations.filter(status=status) if status else run.evaluations.all()
    return page_of(found.order_by("number").values_list("number", flat=True), paging, lambda page: described(run, page))


@router.get("runs/{uuid:run_id}/front", response=Page[EvaluationAnswer])
def list_front(request: UserRequest, run_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """The feasible designs that nothing dominates, by the first objective. With one objective: the best.

    With a noisy solver they are chosen and sorted by their `estimates`.
    """
    run = member_run(request, run_id)
    return page_of(exports.front_numbers(run), paging, lambda page: described(run, page))


@router.get("runs/{uuid:run_id}/changes", response=RunChanges)
def read_changes(request: UserRequest, run_id: UUID, after: int = Query(0, ge=0, lt=2**63)) -> dict[str, Any]:
    """What has changed since a cursor. From 0 it gives the whole run."""
    run = member_run(request, run_id)
    progress = runs.described(request, run)  # read first: a run that it calls ended has no event still to come
    changes = events.since(run.pk, after)
    return {
        "cursor": changes.cursor,
        "more": changes.cursor < events.cursor(run.pk),
        "run": progress,
        "evaluations": described(run, sorted(changes.subjects.get(events.EVALUATIONS, ()))),
        "front": exports.front_numbers(run),
    }


@router.post("runs/{uuid:run_id}/evaluations", response={201: EvaluationDetail})
def add_design(request: UserRequest, run_id: UUID, body: OwnDesign) -> Status:
    """Queues a design of your own, which costs one evaluation of the budget. A budget that is used up grows by one.

    It is solved even if the run has paused or ended, and the run stays so.
    """
    run = member_run(request, run_id, Role.EDITOR)
    return Status(201, _detail(run, steering.add_design(run, body.design, request.user).number))


@router.post("projects/{uuid:project_id}/trials", response={201: EvaluationDetail})
def try_design(request: UserRequest, project_id: UUID, body: OwnDesign) -> Status:
    """Evaluates one design, in a run of its own."""
    evaluation = steering.try_design(lookups.project(request, project_id, Role.EDITOR), body.design, request.user)
    return Status(201, _detail(evaluation.run, evaluation.number))


@router.get("runs/{uuid:run_id}/evaluations/{int:number}", response=EvaluationDetail)
def get_evaluation(request: UserRequest, run_id: UUID, number: int) -> dict[str, Any]:
    """With every output, and each attempt's log."""
    return _detail(member_run(request, run_id), number)


@router.patch("runs/{uuid:run_id}/evaluations/{int:number}", response=EvaluationDetail)
def exclude_evaluation(request: UserRequest, run_id: UUID, number: int, body: Exclusion) -> dict[str, Any]:
    """Takes a bad result off the front and out of what the algorithm learns from, or puts it back."""
    steering.set_excluded(run := member_run(request, run_id, Role.EDITOR), number, body.excluded, request.user)
    return _detail(run, number)


@router.post("runs/{uuid:run_id}/evaluations/{int:number}/cancel", response=EvaluationDetail)
def cancel_evaluation(request: UserRequest, run_id: UUID, number: int) -> dict[str, Any]:
    """Ends this evaluation or trial, and its solver. A retry becomes the failure that it was."""
    run = member_run(request, run_id, Role.EDITOR)
    steering.cancel_evaluation(run, get_object_or_404(run.evaluations, number=number).number, request.user)
    return _detail(run, number)


@router.get("runs/{uuid:run_id}/evaluations/{int:number}/kept/{path:path}", openapi_extra=gives_file())
def get_kept_file(request: UserRequest, run_id: UUID, number: int, path: str, case: str = "") -> downloads.Download:
    """A file that the solver's `keep` names, from the last attempt that left one. Give `case` if cases differ."""
    attempts = get_object_or_404(member_run(request, run_id).evaluations, number=number).attempts.all()
    attempts = attempts.filter(case=case) if case else attempts
    latest = {name: kept for name, kept in attempts.values_list("case", "kept") if path in kept}
    if len({kept[path]["digest"] for kept in latest.values()}) > 1:
        raise InputError(f"case: give one of {', '.join(sorted(latest))}, since each has its own {path}", ("case",))
    return downloads.stored_file(next(iter(latest.values()), {}), path)


@router.get("runs/{uuid:run_id}/generations", response=Page[GenerationAnswer])
def list_generations(request: UserRequest, run_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """The algorithm's steps."""
    return page_of(
        member_run(request, run_id).generations.order_by("number").values(*GenerationAnswer.model_fields), paging
    )


def described(run: Run, numbers: Collection[int]) -> list[dict[str, Any]]:
    """In the order of `numbers`."""
    front = set(exports.front_numbers(run))
    loaded = results.load(run, numbers, with_other_outputs=True)
    found = {
        entry["id"]: entry | {"other_outputs": loaded.list_other_outputs(row)}
        for row, entry in enumerate(exports.described(loaded, front))
    }
    return [found[number] for number in numbers]


def _detail(run: Run, number: int) -> dict[str, Any]:
    evaluation = get_object_or_404(run.evaluations.defer(None), number=number)
    more = {"run_id": run.pk, "outputs": evaluation.outputs, "attempts": list(evaluation.attempts.all())}
    return described(run, [number])[0] | more | {"cases": summarize_cases(run, evaluation)}

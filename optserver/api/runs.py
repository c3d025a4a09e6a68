"""Starting, following and steering runs."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q
from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import bin, lookups
from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.core.problem import Problem
from optserver.core.schema import Table
from optserver.core.settings import RunSettings
from optserver.dispatch import eligibility
from optserver.findings.stall import find_stall
from optserver.runs import continuing, lifecycle, steering
from optserver.runs.models import Evaluation, Run
from optserver.teams import links
from optserver.teams.models import Role
from optserver.teams.names import checked_name

router = Router(tags=["runs"])


class RunSummary(Answer):
    id: UUID
    project_id: UUID
    number: int = Field(description="Within the project")
    name: str
    is_trial: bool = Field(description="One design, tried by hand")
    parent_id: UUID | None = Field(description="The run that it continues")
    study_id: UUID | None
    state: Run.State
    message: str = Field(description="Why it is in this state")
    created_at: datetime
    seconds: float = Field(description="Running time, without pauses")


class RunProgress(RunSummary):
    url: str = Field(description="Its page")
    budget: int
    spent: float = Field(description="The sum of its evaluations' costs, those under way included")
    counts: dict[Evaluation.Status, int] = Field(description="Of its evaluations, earlier results left out")
    earlier: int = Field(description="Earlier results, which cost no budget")
    busy: bool = Field(description="It runs or waits for its turn in a study, or a solver or a request is not done")
    remark: str = Field(description="Such as that it waits for a worker, or is no longer improving")
    stalled_since: int | None = Field(description="The evaluation since which it is no longer improving, if so")


class RunAnswer(RunProgress):
    problem: dict[str, Any] = Field(description="Its own copy, with its settings under `run`")


class Start(Table):
    name: str = ""
    settings: RunSettings | None = Field(None, description="Keys that replace those of the problem's [run] table")
    paused: bool = Field(False, description="To add earlier results or designs before its first step")


class RunChange(Table):
    name: str | None = None
    settings: RunSettings | None = Field(None, description=f"Only {', '.join(lifecycle.ADJUSTABLE)}; null clears one")


class Retry(Table):
    evaluations: list[Annotated[int, Field(ge=1, lt=2**31)]] | None = Field(
        None, max_length=10_000, description="Without it, every failure within the bounds"
    )


class Retried(Answer):
    queued: int
    remark: str = Field("", description="Only if the project's solver has changed since: a retry uses the old one")


@router.get("runs", response=Page[RunSummary])
def list_runs(
    request: UserRequest, paging: Query[Paging], project_id: UUID | None = None, state: Run.State | None = None
) -> dict[str, Any]:
    """The runs of your teams, the latest first."""
    wanted = {key: value for key, value in (("project", project_id), ("state", state)) if value}
    return page_of(Run.objects.visible_to(request.user).filter(**wanted), paging)


@router.post("projects/{uuid:project_id}/runs", response={201: RunAnswer})
def start_run(request: UserRequest, project_id: UUID, body: Start) -> Status:
    """Starts a run of the project as it stands."""
    project, name = lookups.project(request, project_id, Role.EDITOR), checked_name(body.name, required=False)
    with transaction.atomic():
        run = lifecycle.start(project, request.user, _given(body.settings), name=name)
        if body.paused:
            lifecycle.pause(run)
    return Status(201, described(request, run))


@router.get("runs/{uuid:run_id}", response=RunAnswer)
def get_run(request: UserRequest, run_id: UUID) -> dict[str, Any]:
    """Its state, counts and problem."""
    return described(request, member_run(request, run_id))


@router.patch("runs/{uuid:run_id}", response=RunAnswer)
def change_run(request: UserRequest, run_id: UUID, body: RunChange) -> dict[str, Any]:
    """Renames it, or changes its budget, batch or stopping rules. Resume a run that has ended to use more budget."""
    run = member_run(request, run_id, Role.EDITOR)
    with transaction.atomic():
        if body.name is not None:
            lifecycle.rename(run, body.name, request.user)
        if body.settings is not None:
            lifecycle.adjust(run, _given(body.settings), request.user)
    return described(request, run)


@router.delete("runs/{uuid:run_id}", response={204: None})
def delete_run(request: UserRequest, run_id: UUID) -> None:
    """Cancels it and moves it to the bin."""
    bin.discard(member_run(request, run_id, Role.EDITOR), request.user)


@router.post("runs/{uuid:run_id}/pause", response=RunAnswer)
def pause_run(request: UserRequest, run_id: UUID) -> dict[str, Any]:
    """Hands out no more work. Solvers under way finish."""
    lifecycle.pause(run := member_run(request, run_id, Role.EDITOR), user=request.user)
    return described(request, run)


@router.post("runs/{uuid:run_id}/resume", response=RunAnswer)
def resume_run(request: UserRequest, run_id: UUID) -> dict[str, Any]:
    """Goes on from where it paused or ended."""
    lifecycle.resume(run := member_run(request, run_id, Role.EDITOR), request.user)
    return described(request, run)


@router.post("runs/{uuid:run_id}/stop", response=RunAnswer)
def stop_run(request: UserRequest, run_id: UUID) -> dict[str, Any]:
    """Finishes the run now, as a stopping rule would. Solvers under way finish."""
    lifecycle.stop(run := member_run(request, run_id, Role.EDITOR), request.user)
    return described(request, run)


@router.post("runs/{uuid:run_id}/cancel", response=RunAnswer)
def cancel_run(request: UserRequest, run_id: UUID) -> dict[str, Any]:
    """Ends the run, all that was asked for by hand, and the solvers under way."""
    lifecycle.cancel(run := member_run(request, run_id, Role.EDITOR), request.user)
    return described(request, run)


@router.post("runs/{uuid:run_id}/retry", response=Retried, exclude_defaults=True)
def retry_failures(request: UserRequest, run_id: UUID, body: Retry) -> dict[str, Any]:
    """Queues failed evaluations again, at no cost in budget. A run that has paused or ended stays so.

    A pruned evaluation that is named is solved to its end, at its whole cost.
    """
    run = member_run(request, run_id, Role.EDITOR)
    queued = steering.retry_failures(run, body.evaluations, request.user)
    return {"queued": queued, "remark": steering.describe_solver_changes(run)}


@router.post("runs/{uuid:run_id}/continue", response={201: RunAnswer})
def continue_run(request: UserRequest, run_id: UUID, problem: Problem, leave_behind: bool = False) -> Status:
    """A new run that reuses the results of this one. Send its problem, with changed bounds or constraints.

    The answer's `message` names the results that do not fit. If none fits, it is refused without `leave_behind`.
    """
    parent = member_run(request, run_id, Role.EDITOR)
    run = continuing.continue_as_new(parent, problem, request.user, "all" if leave_behind else "some")
    return Status(201, described(request, run))


def described(request: UserRequest, run: Run) -> dict[str, Any]:
    run.refresh_from_db()
    is_busy = lifecycle.is_busy(run)  # before the counts, which are then final if it is not
    is_earlier = Q(origin=Evaluation.Origin.EARLIER)
    by_status = {status: Count("pk", filter=Q(status=status) & ~is_earlier) for status in Evaluation.Status.values}
    counts = run.evaluations.aggregate(earlier=Count("pk", filter=is_earlier), **by_status)
    stall = find_stall(run)
    remark = eligibility.remark(run, eligibility.slots_for(run, eligibility.available())) if is_busy else ""
    return vars(run) | {
        "url": links.absolute(request, run.get_absolute_url()),
        "budget": run.problem.run.budget,
        "spent": round(run.evaluations.sum_costs(), 6),
        "earlier": counts.pop("earlier"),
        "counts": counts,
        "busy": is_busy,
        "remark": f"{remark} {stall or ''}".strip(),
        "stalled_since": stall and stall.since,
        "problem": run.problem.to_dict(),
    }


def _given(settings: RunSettings | None) -> dict[str, Any]:
    return settings.model_dump(exclude_unset=True) if settings else {}

"""Workers and worker tokens, for users."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import Field

from optserver.access import lookups
from optserver.api.accounts import Named
from optserver.api.auth import UserRequest
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.core.schema import Table
from optserver.dispatch import seats, worker_health, worker_status
from optserver.runs import licences
from optserver.runs.models import Licence
from optserver.teams.models import Role

router = Router(tags=["workers"])


class WorkerAnswer(Answer):
    id: UUID
    name: str
    backend: str
    slots: int
    tags: list[str]
    state: str = Field(description="working, idle, draining, in trouble, left or lost")
    trouble: str
    running: int = Field(description="Evaluations under way")
    busy: float = Field(description="The share of its slots' time that solvers took in the last hour")
    ok: int = Field(description="In the last hour")
    failed: int = Field(description="In the last hour")
    set_aside: dict[UUID, str] = Field(description="Runs that it may not serve, with its last failure on each")
    seen_at: datetime


class WorkerTokenAnswer(Answer):
    id: int
    name: str
    created_at: datetime


class NewWorkerToken(WorkerTokenAnswer):
    token: str = Field(description="For OPTSERVER_TOKEN. It cannot be shown again.")


class LicenceSeats(Table):
    name: str
    seats: int


class LicenceAnswer(Answer):
    name: str
    seats: int
    held: int = Field(description="By solvers under way")


@router.get("workers", response=Page[WorkerAnswer])
def list_workers(request: UserRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Those that your teams can use, or could in the last hour."""
    described = [
        vars(entry.worker) | vars(entry) | {"set_aside": {run.pk: reason for run, reason in entry.set_aside}}
        for entry in worker_status.describe_workers(request.user)
    ]
    return page_of(described, paging)


@router.post("runs/{uuid:run_id}/workers/{uuid:worker_id}/let-back", response={204: None})
def let_worker_back(request: UserRequest, run_id: UUID, worker_id: UUID) -> None:
    """Lets a worker that was set aside take the run's work again."""
    run = lookups.run(request, run_id, Role.EDITOR).run
    worker_health.let_back(get_object_or_404(worker_status.visible_to(request.user), pk=worker_id), run)


@router.get("teams/{uuid:team_id}/worker-tokens", response=Page[WorkerTokenAnswer])
def list_worker_tokens(request: UserRequest, team_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """For owners."""
    return page_of(lookups.team(request, team_id, Role.OWNER).worker_tokens.order_by("pk"), paging)


@router.post("teams/{uuid:team_id}/worker-tokens", response={201: NewWorkerToken})
def create_worker_token(request: UserRequest, team_id: UUID, body: Named) -> Status:
    """Lets any number of workers take the team's jobs. For owners."""
    token, secret = worker_status.issue_token(lookups.team(request, team_id, Role.OWNER), body.name, request.user)
    return Status(201, vars(token) | {"token": secret})


@router.delete("teams/{uuid:team_id}/worker-tokens/{int:token_id}", response={204: None})
def revoke_worker_token(request: UserRequest, team_id: UUID, token_id: int) -> None:
    """Stops its workers. For owners."""
    team = lookups.team(request, team_id, Role.OWNER)
    worker_status.revoke_token(get_object_or_404(team.worker_tokens, pk=token_id), team, request.user)


@router.get("teams/{uuid:team_id}/licences", response=Page[LicenceAnswer])
def list_licences(request: UserRequest, team_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """The seats that the team's runs share."""
    owned = lookups.team(request, team_id, Role.VIEWER).licences.all()
    return page_of(owned, paging, lambda page: list(map(_describe_licence, page)))


@router.post("teams/{uuid:team_id}/licences", response=LicenceAnswer)
def set_licence(request: UserRequest, team_id: UUID, body: LicenceSeats) -> dict[str, Any]:
    """Adds a licence, or changes its seats. For owners."""
    team = lookups.team(request, team_id, Role.OWNER)
    return _describe_licence(licences.set_seats(team, body.name, body.seats, request.user))


def _describe_licence(licence: Licence) -> dict[str, Any]:
    return vars(licence) | {"held": seats.count_held(licence)}

"""A team's destinations, and which of them are told about a project or a run."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import Field, field_validator

from optserver.access import lookups
from optserver.api.auth import UserRequest, member_run
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.core.errors import InputError
from optserver.core.schema import Table
from optserver.notifications import destinations, subscriptions
from optserver.runs.models import Occasion, Project, Run
from optserver.teams import links
from optserver.teams.models import Role

router = Router(tags=["notifications"])


class NewDestination(Table):
    name: str = Field(description="What members see")
    url: str = Field(description="One URL of Apprise, such as json://HOST/PATH. It is never shown again.")

    @field_validator("url", mode="before")
    @classmethod
    def _refuse_without_quoting(cls, url: Any) -> str:
        if not isinstance(url, str):
            raise InputError("should be text")
        return url


class DestinationAnswer(Answer):
    id: int
    name: str
    service: str
    created_at: datetime
    is_sending: bool = Field(description="Whether a message waits for it")
    tried_at: datetime | None
    failure: str = Field(description="Why the last try failed; empty if it did not")


class ChosenDestination(Table):
    destination: int = Field(description="Its id")
    occasions: list[Occasion] = Field(default_factory=lambda: list(Occasion), description="By default, all")


class ChosenDestinations(Table):
    notify: list[ChosenDestination]


@router.get("teams/{uuid:team_id}/destinations", response=Page[DestinationAnswer])
def list_destinations(request: UserRequest, team_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """Where the team's messages can go. Their URLs are never given."""
    return page_of(destinations.list_of(lookups.team(request, team_id)), paging)


@router.post("teams/{uuid:team_id}/destinations", response={201: DestinationAnswer})
def add_destination(request: UserRequest, team_id: UUID, body: NewDestination) -> Status:
    """For administrators. Nothing is sent yet."""
    team = lookups.team(request, team_id)
    added = destinations.add(team, body.name, body.url, lookups.administrator(request))
    return Status(201, destinations.list_of(team).get(pk=added.pk))


@router.delete("teams/{uuid:team_id}/destinations/{int:destination_id}", response={204: None})
def remove_destination(request: UserRequest, team_id: UUID, destination_id: int) -> None:
    """For administrators. Messages that still wait for it are not sent."""
    team, user = lookups.team(request, team_id), lookups.administrator(request)
    destinations.remove(get_object_or_404(team.destinations, pk=destination_id), user)


@router.post("teams/{uuid:team_id}/destinations/{int:destination_id}/test", response={204: None})
def send_test_message(request: UserRequest, team_id: UUID, destination_id: int) -> None:
    """For administrators. The destination's `failure` says how it went, once its `is_sending` is false."""
    team, _ = lookups.team(request, team_id), lookups.administrator(request)
    destinations.send_test(get_object_or_404(team.destinations, pk=destination_id), links.origin(request))


@router.get("projects/{uuid:project_id}/notifications", response=ChosenDestinations)
def read_project_notifications(request: UserRequest, project_id: UUID) -> dict[str, Any]:
    """Who is told about every run of the project."""
    return _describe(lookups.project(request, project_id))


@router.put("projects/{uuid:project_id}/notifications", response=ChosenDestinations)
def choose_project_notifications(request: UserRequest, project_id: UUID, body: ChosenDestinations) -> dict[str, Any]:
    """Replaces the choices. They hold for runs that are under way, and for later ones."""
    return _choose(request, lookups.project(request, project_id, Role.EDITOR), body)


@router.get("runs/{uuid:run_id}/notifications", response=ChosenDestinations)
def read_run_notifications(request: UserRequest, run_id: UUID) -> dict[str, Any]:
    """Who is told about this run, beside those that its project names."""
    return _describe(member_run(request, run_id))


@router.put("runs/{uuid:run_id}/notifications", response=ChosenDestinations)
def choose_run_notifications(request: UserRequest, run_id: UUID, body: ChosenDestinations) -> dict[str, Any]:
    """Replaces the run's own choices."""
    return _choose(request, member_run(request, run_id, Role.EDITOR), body)


def _choose(request: UserRequest, subject: Project | Run, body: ChosenDestinations) -> dict[str, Any]:
    choices: dict[int, list[str]] = {}
    for chosen in body.notify:
        choices.setdefault(chosen.destination, []).extend(chosen.occasions)
    subscriptions.choose(subject, choices, links.origin(request), request.user)
    return _describe(subject)


def _describe(subject: Project | Run) -> dict[str, Any]:
    choices = subscriptions.list_choices(subject).items()
    return {"notify": [{"destination": key, "occasions": occasions} for key, occasions in choices]}

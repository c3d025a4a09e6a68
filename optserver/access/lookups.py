"""The look-ups through which pages, their data and their websockets reach a team, a project or a run.

Somebody who is not logged in is sent to log in. An outsider gets 404, and so cannot tell what exists. A member whose
role is too low gets 403.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar
from uuid import UUID

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest

from optserver.access import bin
from optserver.runs import guests
from optserver.runs.models import Dataset, Project, Run, ShareLink, Study
from optserver.teams.models import Role, Team

SHARE_LINKS = "share_links"  # in the session: those that the visitor has opened

Owned = TypeVar("Owned", Project, Dataset)


class LoginRequired(PermissionDenied):
    """The 403 handler turns it into a redirect."""


@dataclass(frozen=True)
class RunAccess:
    run: Run
    role: Role | None
    """None for a visitor with a share link, who may read this run and nothing else of its team."""

    @property
    def is_member(self) -> bool:
        return self.role is not None

    @property
    def can_edit(self) -> bool:
        return self.role is not None and self.role >= Role.EDITOR


def user(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise LoginRequired
    return request.user


def administrator(request: HttpRequest) -> User:
    if not (found := user(request)).is_superuser:
        raise PermissionDenied("This takes an administrator.")
    return found


def team(request: HttpRequest, team_id: UUID, role: Role = Role.VIEWER) -> Team:
    visitor = user(request)
    if (found := Team.objects.filter(pk=team_id).first()) is None:
        raise Http404
    _require(found.role_of(visitor), role)
    return found


def can_edit(request: HttpRequest, team: Team) -> bool:
    """For choosing what a page offers."""
    return team.role_of(request.user) in (Role.EDITOR, Role.OWNER)


def project(request: HttpRequest, project_id: UUID, role: Role = Role.VIEWER) -> Project:
    return _of_a_team(request, Project.objects.filter(pk=project_id), role)


def dataset(request: HttpRequest, dataset_id: UUID, role: Role = Role.VIEWER) -> Dataset:
    return _of_a_team(request, Dataset.objects.filter(pk=dataset_id), role)


def study(request: HttpRequest, study_id: UUID, role: Role = Role.VIEWER) -> Study:
    user(request)
    if (found := Study.objects.filter(pk=study_id, deleted_at=None).first()) is None:
        raise Http404
    found.project = project(request, found.project_id, role)
    return found


def binned(request: HttpRequest, team_id: UUID, thing_id: UUID) -> bin.Binned:
    """For owners."""
    for thing in bin.contents(team(request, team_id, Role.OWNER)):
        if thing.pk == thing_id:
            return thing
    raise Http404


def run(request: HttpRequest, run_id: UUID, role: Role | None = None) -> RunAccess:
    """Without `role`, a share link is enough. With one, the visitor must be a member who has at least that."""
    found = _find_run(request, run_id)
    if found is None or (role is not None and not found.is_member):
        user(request)
        raise Http404
    if role is not None:
        _require(found.role, role)
    return found


def socket_run(scope: Mapping[str, Any], run_id: UUID) -> RunAccess | None:
    """What a websocket's visitor may see now. Reads the session afresh, so a logout or a new password counts."""
    request = HttpRequest()
    cookie = scope["cookies"].get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(cookie)
    request.user = auth.get_user(request)
    return _find_run(request, run_id)


def remember(request: HttpRequest, link: ShareLink) -> None:
    """Lets the visitor read the link's run for as long as the link is valid."""
    still_valid = ShareLink.valid().filter(digest__in=[link.digest, *request.session.get(SHARE_LINKS, [])])
    request.session[SHARE_LINKS] = list(still_valid.values_list("digest", flat=True))


def _of_a_team(request: HttpRequest, candidates: QuerySet[Owned], role: Role) -> Owned:
    visitor = user(request)
    if (found := candidates.select_related("team").filter(deleted_at=None).first()) is None:
        raise Http404
    _require(found.team.role_of(visitor), role)
    return found


def _find_run(request: HttpRequest, run_id: UUID) -> RunAccess | None:
    runs = Run.objects.select_related("project__team").defer("project__definition", "project__files")
    if (found := runs.outside_the_bin().filter(pk=run_id).first()) is None:
        return None
    if (role := found.team.role_of(request.user)) is not None:
        return RunAccess(found, role)
    opened = ShareLink.valid().filter(run=found, digest__in=request.session.get(SHARE_LINKS, []))
    return RunAccess(guests.hide_quotes(found), None) if opened.exists() else None


def _require(held: Role | None, needed: Role) -> None:
    if held is None:
        raise Http404
    if held < needed:
        raise PermissionDenied(f"This takes the role of {needed.word}; yours is {held.word}.")

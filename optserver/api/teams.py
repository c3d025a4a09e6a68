"""Teams: members, invitations, the audit log and the bin."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from django.db.models import F
from django.shortcuts import get_object_or_404
from ninja import Query, Router, Status
from pydantic import BeforeValidator, Field

from optserver.access import bin, lookups, rights
from optserver.api.accounts import LinkAnswer, Named
from optserver.api.auth import UserRequest
from optserver.api.messages import Answer, Page, Paging, page_of
from optserver.core.schema import Table
from optserver.teams import links, members
from optserver.teams.models import Invitation, Role, Team

router = Router(tags=["teams"])

RoleName = Literal["viewer", "editor", "owner"]
HeldRole = Annotated[RoleName, BeforeValidator(lambda role: Role(role).word)]


class TeamAnswer(Answer):
    id: UUID
    name: str
    role: HeldRole = Field(description="Yours")


class Member(Answer):
    user_id: int
    username: str
    role: HeldRole


class RoleChoice(Table):
    role: RoleName


class Invite(RoleChoice):
    name: str = Field("", description="Whom it is meant for")


class OpenInvitation(Answer):
    id: int
    name: str
    role: HeldRole
    expires_at: datetime


class NewInvitation(OpenInvitation, LinkAnswer):
    pass


class LoggedAction(Answer):
    at: datetime
    who: str
    what: str
    subject: str


class Binned(Answer):
    id: UUID
    kind: str
    name: str
    deleted_at: datetime


class Erased(Answer):
    freed_bytes: int = Field(description="Of stored files that nothing uses any more")


@router.get("teams", response=Page[TeamAnswer])
def list_teams(request: UserRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Your teams."""
    teams = Team.objects.with_role(request.user, Role.VIEWER)
    return page_of(teams, paging, lambda page: [_described(request, team) for team in page])


@router.post("teams", response={201: TeamAnswer})
def create_team(request: UserRequest, body: Named) -> Status:
    """For administrators."""
    return Status(201, _described(request, members.create_team(body.name, lookups.administrator(request))))


@router.patch("teams/{uuid:team_id}", response=TeamAnswer)
def rename_team(request: UserRequest, team_id: UUID, body: Named) -> dict[str, Any]:
    """For owners."""
    members.rename_team(team := lookups.team(request, team_id, Role.OWNER), body.name, request.user)
    return _described(request, team)


@router.get("teams/{uuid:team_id}/members", response=Page[Member])
def list_members(request: UserRequest, team_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """Who is in the team, in which role."""
    return page_of(
        lookups.team(request, team_id).memberships.annotate(username=F("user__username")).order_by("pk"), paging
    )


@router.put("teams/{uuid:team_id}/members/{int:user_id}", response={204: None})
def set_role(request: UserRequest, team_id: UUID, user_id: int, body: RoleChoice) -> None:
    """For owners."""
    membership = get_object_or_404(lookups.team(request, team_id, Role.OWNER).memberships, user=user_id)
    rights.set_role(membership, Role[body.role.upper()], request.user)


@router.delete("teams/{uuid:team_id}/members/{int:user_id}", response={204: None})
def remove_member(request: UserRequest, team_id: UUID, user_id: int) -> None:
    """For owners, and for a member who leaves. The links and worker tokens that they made are revoked too."""
    team = lookups.team(request, team_id, Role.VIEWER if user_id == request.user.pk else Role.OWNER)
    rights.remove_member(get_object_or_404(team.memberships, user=user_id), request.user)


@router.get("teams/{uuid:team_id}/invitations", response=Page[OpenInvitation])
def list_invitations(request: UserRequest, team_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """Those that can still be used. For owners."""
    return page_of(Invitation.valid().filter(team=lookups.team(request, team_id, Role.OWNER)).order_by("pk"), paging)


@router.post("teams/{uuid:team_id}/invitations", response={201: NewInvitation})
def invite(request: UserRequest, team_id: UUID, body: Invite) -> Status:
    """A link with which one person joins. For owners."""
    team = lookups.team(request, team_id, Role.OWNER)
    invitation, path = members.invite(team, Role[body.role.upper()], body.name, request.user)
    return Status(201, vars(invitation) | {"url": links.absolute(request, path)})


@router.delete("teams/{uuid:team_id}/invitations/{int:invitation_id}", response={204: None})
def revoke_invitation(request: UserRequest, team_id: UUID, invitation_id: int) -> None:
    """For owners."""
    team = lookups.team(request, team_id, Role.OWNER)
    members.revoke_invitation(get_object_or_404(team.invitations, pk=invitation_id), request.user)


@router.get("teams/{uuid:team_id}/record", response=Page[LoggedAction])
def read_audit_log(request: UserRequest, team_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """The audit log: who did what, the latest first."""
    return page_of(lookups.team(request, team_id).audit_log.all(), paging)


@router.get("teams/{uuid:team_id}/bin", response=Page[Binned])
def list_bin(request: UserRequest, team_id: UUID, paging: Query[Paging]) -> dict[str, Any]:
    """What was deleted. For owners."""
    things = bin.contents(lookups.team(request, team_id, Role.OWNER))
    return page_of([vars(thing) | {"kind": bin.kind(thing), "name": str(thing)} for thing in things], paging)


@router.post("teams/{uuid:team_id}/bin/{uuid:thing_id}/restore", response={204: None})
def restore_from_bin(request: UserRequest, team_id: UUID, thing_id: UUID) -> None:
    """For owners."""
    bin.restore(lookups.binned(request, team_id, thing_id), request.user)


@router.delete("teams/{uuid:team_id}/bin/{uuid:thing_id}", response=Erased)
def delete_for_good(request: UserRequest, team_id: UUID, thing_id: UUID) -> Erased:
    """For owners. It cannot be undone."""
    return Erased(freed_bytes=bin.erase([lookups.binned(request, team_id, thing_id)], request.user))


def _described(request: UserRequest, team: Team) -> dict[str, Any]:
    return vars(team) | {"role": team.role_of(request.user)}

"""Teams and who is in them. Callers check that `user` is an owner, unless a function says otherwise.

Pages and the API change and end roles through access/rights.py, which also revokes what the role allowed.
"""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse

from optserver.core.errors import InputError
from optserver.teams import audit_log
from optserver.teams.models import Invitation, Membership, Role, Team
from optserver.teams.names import checked_name

INVITATION_LIFETIME = timedelta(days=7)


@transaction.atomic
def create_team(name: str, user: User) -> Team:
    """For administrators, since every team draws on the server's own slots."""
    team = Team.objects.create(name=checked_name(name))
    team.memberships.create(user=user, role=Role.OWNER)
    audit_log.add(user, "created the team", team)
    return team


def rename_team(team: Team, name: str, user: User) -> None:
    team.name = checked_name(name)
    team.save(update_fields=["name"])
    audit_log.add(user, f"renamed the team to {team}", team)


def invite(team: Team, role: Role, name: str, user: User) -> tuple[Invitation, str]:
    """An invitation for one person, and the path of its link."""
    name = checked_name(name, required=False)
    invitation, secret = Invitation.issue(INVITATION_LIFETIME, team=team, role=role, name=name, created_by=user)
    audit_log.add(user, f"invited {invitation} as {role.word}", team)
    return invitation, reverse("invitation", args=[secret])


def revoke_invitation(invitation: Invitation, user: User) -> None:
    audit_log.add(user, f"revoked the invitation of {invitation}", invitation.team)
    invitation.delete()


def is_of_use(invitation: Invitation, user: User) -> bool:
    """It is not to its maker, nor to a member who has that role or a higher one."""
    has_role = invitation.team.memberships.filter(user=user, role__gte=invitation.role).exists()
    return not has_role and invitation.created_by != user


@transaction.atomic
def accept(invitation: Invitation, user: User) -> None:
    """For whoever holds the link. One that would give them nothing is kept for the person whom it was meant for."""
    team, role = invitation.team, Role(invitation.role)
    if not is_of_use(invitation, user):
        raise InputError(f"you already have that role in {team}; pass the link on, since it still works")
    if not invitation.use_up():
        raise InputError("this invitation has been used")
    team.memberships.update_or_create(user=user, defaults={"role": role})
    audit_log.add(user, f"accepted an invitation as {role.word}", team)


@transaction.atomic
def set_role(membership: Membership, role: Role, user: User) -> None:
    if role < Role.OWNER:
        _require_another_owner(membership)
    membership.role = role
    membership.save(update_fields=["role"])
    audit_log.add(user, f"gave {membership.user} the role of {role.word}", membership.team)


@transaction.atomic
def remove(membership: Membership, user: User) -> None:
    """For owners, and for the member."""
    _require_another_owner(membership)
    membership.delete()
    what = "left the team" if membership.user == user else f"removed {membership.user} from the team"
    audit_log.add(user, what, membership.team)


def _require_another_owner(membership: Membership) -> None:
    team = Team.objects.select_for_update(no_key=True).get(pk=membership.team_id)
    owners = team.memberships.filter(role=Role.OWNER)
    if list(owners.filter(user__is_active=True) or owners) == [membership]:
        others = ", apart from disabled accounts" if len(owners) > 1 else ""
        raise InputError(f"{membership.user} is the team's only owner{others}; make somebody else an owner first")

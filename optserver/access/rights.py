"""Changing what a person may do. Whoever loses a right also loses the links and tokens that they made with it.

Each of those was shown to them, so they could otherwise still get in by it.
"""

from django.contrib.auth.models import User
from django.db import transaction

from optserver.access import sharing
from optserver.dispatch import worker_status
from optserver.runs.models import ShareLink
from optserver.storage import wakeups
from optserver.teams import members, people
from optserver.teams.models import Invitation, Membership, Role, Team, WorkerToken


@transaction.atomic
def set_role(membership: Membership, role: Role, user: User) -> None:
    members.set_role(membership, role, user)
    _revoke_beyond_rights(membership.user, user)


@transaction.atomic
def remove_member(membership: Membership, user: User) -> None:
    members.remove(membership, user)
    _revoke_beyond_rights(membership.user, user)


@transaction.atomic
def set_active(person: User, active: bool, administrator: User) -> None:
    if active:  # an account that release 0.1.0 disabled still has its share links
        _revoke_beyond_rights(person, administrator)
    people.set_active(person, active, administrator)
    _revoke_beyond_rights(person, administrator)


@transaction.atomic
def set_administrator(person: User, granted: bool, administrator: User) -> None:
    people.set_administrator(person, granted, administrator)
    _revoke_beyond_rights(person, administrator)


def _revoke_beyond_rights(person: User, user: User) -> None:
    owned = Team.objects.with_role(person, Role.OWNER)
    Invitation.objects.filter(created_by=person).exclude(team__in=owned).delete()
    for token in WorkerToken.objects.filter(created_by=person).exclude(team__in=owned).select_related("team"):
        if token.team:
            worker_status.revoke_token(token, token.team, user)
    readable = Team.objects.with_role(person, Role.VIEWER)
    for link in ShareLink.objects.filter(created_by=person).exclude(run__project__team__in=readable):
        sharing.revoke(link, user)
    wakeups.notify(wakeups.ACCESS)

"""The first user, and the links with which people get in without a mail server."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse

from optserver.teams import login_limit
from optserver.teams.models import LoginLink, Membership, ResetLink, Role, Team

FIRST_USERNAME = "admin"
FIRST_TEAM = "My team"
LINK_LIFETIME = timedelta(hours=24)


@transaction.atomic
def first_user() -> User:
    """The earliest administrator. If there is none, makes one without a password."""
    administrator = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
    return administrator or User.objects.create_superuser(FIRST_USERNAME)


@transaction.atomic
def first_team() -> Team:
    """The earliest team that has members. If there is none, makes one for the first user."""
    if (team := Team.objects.exclude(memberships=None).first()) is None:
        team = Team.objects.create(name=FIRST_TEAM)
        Membership.objects.create(team=team, user=first_user(), role=Role.OWNER)
    return team


@transaction.atomic
def first_login_path() -> str | None:
    """A link that logs the first user in, once, for as long as they have no password.

    It replaces the one before, which may still stand in a log.
    """
    first_team()
    LoginLink.objects.all().delete()
    if (user := first_user()).has_usable_password():
        return None
    _, secret = LoginLink.issue(LINK_LIFETIME, user=user)
    return reverse("login-link", args=[secret])


@transaction.atomic
def reset_path(user: User) -> str:
    """A link with which to choose a new password, once. It replaces the user's earlier one."""
    ResetLink.objects.filter(user=user).delete()
    _, secret = ResetLink.issue(LINK_LIFETIME, user=user)
    return reverse("password-reset", args=[secret])


def revoke_links_of(user: User) -> None:
    """Those that would let somebody in without the user's password."""
    for kind in (LoginLink, ResetLink):
        kind.objects.filter(user=user).delete()


def note_new_password(user: User) -> None:
    """It works at once, whatever was guessed before, and it is now the only way in."""
    revoke_links_of(user)
    login_limit.forget_everywhere(user.username)

"""The tokens, links and logins of a restored backup. It cannot know which of them were revoked after it was taken."""

from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet

from optserver.dispatch import leases
from optserver.runs.models import Attempt, ShareLink
from optserver.teams.models import ApiToken, Invitation, LoginLink, ResetLink, WorkerToken


def describe_all() -> list[str]:
    """A line for each that works. It reads only columns that every release had, so it needs no migration."""
    kinds = {
        "API token '{}' of {}": ApiToken.valid().values_list("name", "user__username"),
        "worker token '{}' of {}": _find_team_tokens().values_list("name", "team__name"),
        "invitation '{}' to {}": Invitation.valid().values_list("name", "team__name"),
        "share link '{}' to run {} of {}": ShareLink.valid().values_list("name", "run__number", "run__project__name"),
        "password reset link of {}": ResetLink.valid().values_list("user__username"),
        "login link of {}": LoginLink.valid().values_list("user__username"),
    }
    return [phrase.format(*row).replace(" ''", "") for phrase, rows in kinds.items() for row in rows]


def set_due(is_due: bool) -> None:
    """Call it before the database is loaded. If the restore is cut short, the next command then revokes them."""
    if is_due:
        _locate_reminder().touch()
    else:
        _locate_reminder().unlink(missing_ok=True)


def revoke_if_due() -> None:
    """It needs a migrated database."""
    if _locate_reminder().exists():
        revoke_all()
        set_due(False)


def _locate_reminder() -> Path:
    return Path(settings.DATA_FOLDER, "revoke-restored-tokens")


@transaction.atomic
def revoke_all() -> None:
    leases.retire(_find_team_tokens(), Attempt.State.RELEASED)
    for kind in (ApiToken, Invitation, ShareLink, ResetLink, LoginLink, Session):
        kind.objects.all().delete()


def _find_team_tokens() -> QuerySet[WorkerToken]:
    """Without those that the server makes for itself, and shows to nobody."""
    return WorkerToken.objects.exclude(team=None)

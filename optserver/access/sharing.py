"""Letting outsiders read a run."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.urls import reverse

from optserver.core.errors import InputError
from optserver.runs.models import Run, ShareLink
from optserver.storage import wakeups
from optserver.teams import audit_log
from optserver.teams.names import checked_name

MOST_DAYS = 3650


def share(run: Run, name: str, days: float | None, user: User) -> tuple[ShareLink, str]:
    """For editors. A link, and its path. Without `days` it lasts until it is revoked."""
    if days is not None and not 0 < days <= MOST_DAYS:
        raise InputError(f"days: should be above 0 and at most {MOST_DAYS:,}")
    lifetime = None if days is None else timedelta(days=days)
    link, secret = ShareLink.issue(lifetime, run=run, name=checked_name(name, required=False), created_by=user)
    audit_log.add(user, f"made {_described(link)}", run)
    return link, reverse("share-link", args=[secret])


def revoke(link: ShareLink, user: User) -> None:
    """For editors. Pages that are open on the link lose their connection."""
    audit_log.add(user, f"revoked {_described(link)}", link.run)
    link.delete()
    wakeups.notify(wakeups.ACCESS)


def _described(link: ShareLink) -> str:
    return f"a share link for {link.name}" if link.name else "a share link"

"""A team's audit log: who did what."""

from collections.abc import Iterable
from typing import Protocol

from django.contrib.auth.models import User

from optserver.teams.models import AuditEntry, Team


class Subject(Protocol):
    """A project, a study, a run or a map."""

    @property
    def team(self) -> Team: ...

    @property
    def title(self) -> str: ...

    def get_absolute_url(self) -> str: ...


def add(user: User | None, what: str, subject: Team | Subject) -> None:
    """`what` follows the user's name in a sentence. What the server does by itself has no user, and leaves no entry."""
    if user is None:
        return
    entry = AuditEntry(who=user.username, what=what)
    if isinstance(subject, Team):
        entry.team = subject
    else:
        entry.team, entry.subject, entry.path = subject.team, subject.title, subject.get_absolute_url()
    entry.save()


def unlink(subjects: Iterable[Subject], team: Team) -> None:
    """Their entries stay, but no longer lead to their pages."""
    team.audit_log.filter(path__in=[subject.get_absolute_url() for subject in subjects]).update(path="")

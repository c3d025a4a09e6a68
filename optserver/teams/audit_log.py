"""A team's record of who did what."""

from collections.abc import Iterable
from typing import Protocol

from django.contrib.auth.models import User

from optserver.teams.models import Action, Team


class Subject(Protocol):
    """A project, a study, a run or a map."""

    @property
    def team(self) -> Team: ...

    @property
    def title(self) -> str: ...

    def get_absolute_url(self) -> str: ...


def add(user: User | None, what: str, subject: Team | Subject) -> None:
    """`what` follows the user's name in a sentence. What the server does by itself has no user, and leaves no line."""
    if user is None:
        return
    action = Action(who=user.username, what=what)
    if isinstance(subject, Team):
        action.team = subject
    else:
        action.team, action.subject, action.path = subject.team, subject.title, subject.get_absolute_url()
    action.save()


def unlink(subjects: Iterable[Subject], team: Team) -> None:
    """Their lines stay, but no longer lead to their pages."""
    team.actions.filter(path__in=[subject.get_absolute_url() for subject in subjects]).update(path="")

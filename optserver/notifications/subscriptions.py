"""Which of its team's destinations are told about a run, or about every run of a project."""

from collections.abc import Collection, Mapping

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from optserver.core.errors import InputError
from optserver.runs import projects
from optserver.runs.models import Occasion, Project, Run, Subscription
from optserver.teams import audit_log

Choices = Mapping[int, Collection[str]]
"""Occasions, by a destination's id."""


def list_choices(subject: Project | Run) -> dict[int, list[str]]:
    """A run's are without those of its project, which hold for it too."""
    chosen = set(_find(subject).values_list("destination", "occasion"))
    return {key: [each for each in Occasion.values if (key, each) in chosen] for key, _ in sorted(chosen)}


@transaction.atomic
def choose(subject: Project | Run, choices: Choices, origin: str, user: User) -> None:
    """Replaces the subject's choices. `origin` is where the user reaches the server, such as https://opt.example."""
    run = subject if isinstance(subject, Run) else None
    project = projects.locked(subject.project if isinstance(subject, Run) else subject)
    known = dict(project.team.destinations.values_list("pk", "name"))
    for key, occasions in choices.items():
        if key not in known:
            raise InputError(f"the team has no destination {key}; an administrator may have removed it")
        if not set(occasions) <= set(Occasion.values):
            raise InputError(f"occasions: should be some of {', '.join(Occasion.values)}")
    before = list_choices(subject)
    _find(subject).delete()
    Subscription.objects.bulk_create(
        Subscription(destination_id=key, project=project, run=run, occasion=occasion, origin=origin)
        for key, occasions in choices.items()
        for occasion in set(occasions)
    )
    if (after := list_choices(subject)) != before:
        audit_log.add(user, f"chose to notify {', '.join(known[key] for key in after) or 'nobody'}", subject)


def _find(subject: Project | Run) -> QuerySet[Subscription]:
    return subject.subscriptions.all() if isinstance(subject, Run) else subject.subscriptions.filter(run=None)

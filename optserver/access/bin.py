"""Deleting. Editors move things to a bin; owners restore them, or erase them for good."""

from collections.abc import Iterable
from functools import partial
from operator import attrgetter

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from optserver.coordinator import ownership
from optserver.core.errors import InputError
from optserver.runs import lifecycle, unused_files
from optserver.runs.models import Dataset, Project, Run, Study
from optserver.storage import wakeups
from optserver.teams import audit_log
from optserver.teams.models import Team

Binned = Project | Study | Run | Dataset


@transaction.atomic
def discard(thing: Binned, user: User | None) -> None:
    """Cancels its work, and closes its pages."""
    thing.deleted_at = timezone.now()
    thing.save(update_fields=["deleted_at"])
    for run in runs_in(thing):
        lifecycle.cancel(run)
    audit_log.add(user, f"moved the {kind(thing)} to the bin", thing)
    wakeups.notify(wakeups.ACCESS)


def restore(thing: Binned, user: User | None) -> None:
    """A run that was under way comes back cancelled, and can be resumed."""
    if type(thing).objects.filter(pk=thing.pk).update(deleted_at=None):
        thing.deleted_at = None
        audit_log.add(user, f"restored the {kind(thing)}", thing)


def erase(things: Iterable[Binned], user: User | None) -> int:
    """Deletes for good those that have been in the bin since they were read. Returns the bytes of files freed."""
    for thing in things:
        _erase(thing, user)
    return unused_files.free()


@transaction.atomic
def _erase(thing: Binned, user: User | None) -> None:
    still_binned = type(thing).objects.filter(pk=thing.pk, deleted_at=thing.deleted_at).exclude(deleted_at=None)
    if not still_binned.select_for_update().values_list("pk"):
        return
    runs = runs_in(thing)
    if runs.filter(owned=True).exists():
        raise InputError(f"a command is still working on {thing.title}; try again once it has ended")
    audit_log.add(user, f"deleted the {kind(thing)} for good", thing)
    gone: list[Binned] = [thing, *runs, *(thing.studies.all() if isinstance(thing, Project) else [])]
    audit_log.unlink(gone, thing.team)
    for each in gone:
        transaction.on_commit(partial(ownership.forget, each.pk))
    still_binned.delete()


def runs_in(thing: Binned) -> QuerySet[Run]:
    """Those that go with it."""
    if isinstance(thing, Project | Study):
        return thing.runs.all()
    return Run.objects.filter(pk=thing.pk) if isinstance(thing, Run) else Run.objects.none()


def kind(thing: Binned) -> str:
    return "map" if isinstance(thing, Dataset) else type(thing).__name__.lower()


def contents(team: Team) -> list[Binned]:
    """The latest first. What belongs to a project or a study that is in the bin shows only once that is back."""
    of_projects = {"project__team": team, "project__deleted_at": None, "deleted_at__isnull": False}
    runs = Run.objects.filter(**of_projects, study__deleted_at=None)
    things: list[Binned] = [
        *team.projects.exclude(deleted_at=None).defer("definition", "files"),
        *Study.objects.filter(**of_projects).select_related("project"),
        *runs.select_related("project").defer("project__definition", "project__files"),
        *team.datasets.exclude(deleted_at=None),
    ]
    return sorted(things, key=attrgetter("deleted_at"), reverse=True)

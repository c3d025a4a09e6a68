"""Runs and studies that a command advances itself. A file lock shows that their owner is alive."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, UUIDField
from django.db.models.functions import Coalesce
from filelock import BaseFileLock, FileLock, Timeout

from optserver.core.errors import InputError
from optserver.runs import events, lifecycle
from optserver.runs.models import Evaluation, Run, Study
from optserver_worker.workspace import remove

ORPHANED = "Its command has ended. Run the same command again, or resume it here."
LOOK_SECONDS = 1.0  # the server holds the lock for a moment whenever it looks for orphans


@contextmanager
def owning(run: Run | Study) -> Iterator[None]:
    """Takes the run from the server or from a dead owner, without waiting for any lease, and pauses it afterwards."""
    lock = _lock(run.pk)
    try:
        lock.acquire(timeout=LOOK_SECONDS)
    except Timeout:
        kind = run._meta.verbose_name
        raise InputError(
            f"another `optserver {kind}` is working on this {kind}; add --new to start one beside it"
        ) from None
    try:
        _hand_over(run.pk, owned=True)
        yield
    finally:
        _hand_over(run.pk, owned=False)
        lock.release()


def pause_orphans() -> None:
    for scope in (
        Run.objects.filter(owned=True)
        .order_by()
        .values_list(Coalesce("study", "pk", output_field=UUIDField()), flat=True)
        .distinct()
    ):
        # Without its lock file, the owner has another data folder, and only the database in common with us.
        if _path(scope).exists():
            with suppress(Timeout), _lock(scope).acquire(timeout=0):
                _hand_over(scope, owned=False)


@transaction.atomic
def _hand_over(scope: UUID, owned: bool) -> None:
    runs = Run.objects.within(scope)
    runs.filter(waiting=True, state=Run.State.PAUSED).update(message=ORPHANED)
    runs.update(owned=owned, waiting=False)
    under_way = Evaluation.objects.filter(status=Evaluation.Status.RUNNING).values("run")
    for run_id in runs.filter(Q(state=Run.State.RUNNING) | Q(pk__in=under_way)).values_list("pk", flat=True):
        with events.locked(run_id) as run:
            lifecycle.take_back_leases(run)
            if not owned:
                lifecycle.pause(run, ORPHANED)


def work_folder(scope: UUID) -> Path:
    """For its command's workers."""
    return settings.DATA_FOLDER / "work" / str(scope)


def forget(scope: UUID) -> None:
    """Removes what its commands left, such as the folders of failed solvers."""
    remove(work_folder(scope))
    _path(scope).unlink(missing_ok=True)


def _path(scope: UUID) -> Path:
    return settings.DATA_FOLDER / "locks" / f"{scope}.owner"


def _lock(scope: UUID) -> BaseFileLock:
    return FileLock(_path(scope))

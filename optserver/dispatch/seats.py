"""The licence seats that solvers hold.

A cancelled solver runs on until its worker has heard of it, so a seat is free only once the worker has reported, no
longer names the lease, or has gone silent.
"""

from collections.abc import Collection, Iterable
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from optserver.dispatch import batch_jobs
from optserver.runs import licences
from optserver.runs.models import Attempt, HeldSeats, Licence, Run, Worker
from optserver.storage import wakeups


def count_held(licence: Licence) -> int:
    is_heard = Q(attempt__worker__seen_at__gt=timezone.now() - timedelta(seconds=settings.LEASE_SECONDS))
    may_be_queued = Q(attempt__renewed_at__gt=batch_jobs.find_grace_start()) & ~Q(attempt__batch_job="")
    held = licence.held.filter(Q(attempt__state=Attempt.State.LEASED) | is_heard | may_be_queued)
    return held.aggregate(total=Sum("count", default=0))["total"]


def limit_to_free(run: Run, solvers: int) -> int:
    """How many of that many solvers may start. Call it inside `events.locked`: other runs then wait until it ends."""
    if not (needs := licences.list_needs(run.problem)):
        return solvers
    locked = _find_licences(run).select_for_update(no_key=True)
    free = {licence.name: licence.seats - count_held(licence) for licence in locked}
    return min(solvers, *(free.get(name, 0) // needed for name, needed in needs.items()))


def limit_to_owned(run: Run, solvers: int) -> int:
    """How many of that many solvers could run at once, if the run had all seats to itself."""
    if not (needs := licences.list_needs(run.problem)):
        return solvers
    return min([solvers, *(max(licence.seats // needs[licence.name], 1) for licence in _find_licences(run))])


def hold(run: Run, attempts: Iterable[Attempt]) -> None:
    if needs := licences.list_needs(run.problem):
        HeldSeats.objects.bulk_create(
            HeldSeats(attempt=attempt, licence=licence, count=needs[licence.name])
            for licence in _find_licences(run)
            for attempt in attempts
        )


def free_reported(run: Run, lease: UUID) -> None:
    if licences.list_needs(run.problem):
        _free(HeldSeats.objects.filter(attempt=lease))


def free_unnamed(worker: Worker, named: Collection[UUID]) -> None:
    ended = HeldSeats.objects.filter(attempt__worker=worker).exclude(attempt__state=Attempt.State.LEASED)
    _free(ended.exclude(attempt__in=named))


def describe_wait(run: Run) -> str:
    """Only for a run of which no solver can start, and none is under way."""
    if not (needs := licences.list_needs(run.problem)):
        return ""
    if shortage := next(licences.describe_shortages(run.team, run.problem), ""):
        return f"Waiting, since {shortage}."
    for licence in _find_licences(run):
        is_short = (held := count_held(licence)) + needs[licence.name] > licence.seats
        if is_short and not licence.held.filter(attempt__evaluation__run=run).exists():
            return f"Waiting for the licence {licence}, of which other runs hold {held} of {licence.seats} seats."
    return ""


def _find_licences(run: Run) -> QuerySet[Licence]:
    return Licence.objects.filter(team=run.project.team_id, name__in=licences.list_needs(run.problem))


def _free(held: QuerySet[HeldSeats]) -> None:
    if held.exists():
        held.delete()
        wakeups.notify(wakeups.WORK)

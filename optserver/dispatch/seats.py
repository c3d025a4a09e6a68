"""The licence seats that solvers hold.

A cancelled solver runs on until its worker has heard of it, so a seat is free only once the worker has reported or no
longer names the lease. A silent worker may be dead or only cut off, so its seats are kept for a solver's time limit.
"""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from optserver.dispatch import batch_jobs
from optserver.runs import licences
from optserver.runs.models import Attempt, HeldSeats, Licence, Run, Worker
from optserver.storage import wakeups


def count_held(licence: Licence) -> int:
    return licence.held.filter(_is_watched()).aggregate(total=Sum("count", default=0))["total"] + _count_silent(licence)


def _is_watched() -> Q:
    is_heard = Q(attempt__worker__seen_at__gt=timezone.now() - timedelta(seconds=settings.LEASE_SECONDS))
    may_be_queued = Q(attempt__renewed_at__gt=batch_jobs.find_grace_start()) & ~Q(attempt__batch_job="")
    return Q(attempt__state=Attempt.State.LEASED) | is_heard | may_be_queued


def _count_silent(licence: Licence) -> int:
    """The seats of solvers that may still run, though no worker tells of them.

    A server's or a command's own workers cannot be cut off, and neither was one that has been started again.
    """
    successors = Worker.objects.exclude(pk=OuterRef("attempt__worker")).filter(
        token=OuterRef("attempt__worker__token"),
        name=OuterRef("attempt__worker__name"),
        joined_at__gt=OuterRef("attempt__worker__seen_at"),
    )
    may_be_cut_off = Q(attempt__worker__left=False, attempt__worker__token__team__isnull=False) & ~Exists(successors)
    silent = licence.held.exclude(_is_watched()).filter(may_be_cut_off | ~Q(attempt__batch_job=""))
    rows = silent.values_list("count", "attempt__renewed_at", "attempt__evaluation__run")
    runs = Run.objects.only("definition").in_bulk({run_id for *_, run_id in rows})
    return sum(count for count, heard_at, run_id in rows if run_id in runs and _may_still_run(runs[run_id], heard_at))


def _may_still_run(run: Run, heard_at: datetime) -> bool:
    """Without a time limit, the seats of a dead worker would be lost for ever."""
    solver = run.problem.solver
    limit = min(filter(None, [solver.timeout, solver.resources.seconds] if solver else []), default=0)
    return (timezone.now() - heard_at).total_seconds() < limit + settings.LEASE_SECONDS if limit else False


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
        if is_short and not licence.held.filter(_is_watched(), attempt__evaluation__run=run).exists():
            if silent := _count_silent(licence):
                return (
                    f"Waiting for the licence {licence}. A worker has gone silent, and its solvers may use {silent} of "
                    f"{licence.seats} seats until their time is up. Starting that worker again frees them."
                )
            return f"Waiting for the licence {licence}, of which other runs hold {held} of {licence.seats} seats."
    return ""


def _find_licences(run: Run) -> QuerySet[Licence]:
    return Licence.objects.filter(team=run.project.team_id, name__in=licences.list_needs(run.problem))


def _free(held: QuerySet[HeldSeats]) -> None:
    if held.exists():
        held.delete()
        wakeups.notify(wakeups.WORK)

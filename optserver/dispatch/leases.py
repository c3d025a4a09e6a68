"""A lease between its claim and its report: renewed by heartbeats, given back, or expired."""

from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from optserver.core import gate
from optserver.dispatch import batch_jobs, eligibility, seats
from optserver.runs import events, lifecycle, progress, pruning
from optserver.runs.models import Attempt, Evaluation, Run, Worker
from optserver.runs.outcomes import storable
from optserver.runs.solves import Solve, find_solve, read_case_state
from optserver.storage import wakeups
from optserver.teams.models import WorkerToken
from optserver_worker.job import DISK_FULL, LOG_END_BYTES, Heartbeat

MOST_EXPIRIES = 5  # a design that takes its worker down each time must not take them all
LOG_LENGTH = 2 * LOG_END_BYTES + 1000
UNHEARD_BEATS = 5  # that have not named a lease, after which the answer to its claim counts as lost


def heartbeat_seconds() -> float:
    """Short enough that a cancel and a solver's output arrive soon."""
    return min(2.0, settings.LEASE_SECONDS / 6)


def attempts_of(token: WorkerToken) -> QuerySet[Attempt]:
    """Not only one worker's: a worker reports what a dead one left on its disk."""
    return Attempt.objects.filter(evaluation__run__in=eligibility.runs_reached_by(token)).order_by()


def heartbeat(token: WorkerToken, beat: Heartbeat) -> list[UUID]:
    """Renews the worker's leases, and returns those whose solvers are no longer wanted."""
    worker = eligibility.check_in(token, beat.worker, leaving=beat.leaving)
    if beat.attached:
        _attach(worker, beat.attached)
    batch_jobs.store_notes(worker, beat.notes)
    rows = Attempt.objects.filter(worker=worker, state=Attempt.State.LEASED).order_by()
    overdue = timezone.now() - timedelta(seconds=0 if beat.leaving else UNHEARD_BEATS * heartbeat_seconds())
    named, released = set(beat.leases), set(beat.released)
    for lease, renewed_at in rows.values_list("pk", "renewed_at"):
        if lease in released or (lease not in named and renewed_at < overdue):
            if worker.trouble.startswith(DISK_FULL):
                _note_full_disk(lease)
            take_back(lease, Attempt.State.EXPIRED if lease in beat.lost else Attempt.State.RELEASED)
    seats.free_unnamed(worker, named)
    wanted = _renew(token, beat) if named else set()
    if shown := wanted & beat.progress.keys():
        wanted -= pruning.review_leases(shown)
    return [lease for lease in beat.leases if lease not in wanted]


def _attach(worker: Worker, attached: list[UUID]) -> None:
    """The worker has found the batch jobs of one before it. Their leases go on, if their results are still wanted."""
    found = Attempt.objects.filter(pk__in=attached)
    if found.count() > attempts_of(worker.token).filter(pk__in=attached).count():
        raise PermissionDenied("This token does not reach the jobs in the worker's folder.")
    for lease in found.values_list("pk", flat=True):
        Attempt.objects.filter(pk=lease).update(worker=worker, renewed_at=timezone.now())
        _revive(lease, Attempt.State.EXPIRED, Attempt.State.RELEASED)


def _renew(token: WorkerToken, beat: Heartbeat) -> set[UUID]:
    # A lease that expired goes on while its evaluation is open: its solver is the one furthest along.
    unfinished = (Attempt.State.LEASED, Attempt.State.EXPIRED)
    ours = attempts_of(token).filter(pk__in=beat.leases, state__in=unfinished, evaluation__status__in=Evaluation.OPEN)
    rows = ours.values_list("pk", "state", "renewed_at", "evaluation__cases", "case")
    found = [(lease, state, at) for lease, state, at, cases, case in rows if not read_case_state(cases, case).is_done]
    wanted = {lease for lease, _, _ in found}
    stale = timezone.now() - timedelta(seconds=UNHEARD_BEATS * heartbeat_seconds() / 2)
    if beat.logs or beat.progress or any(renewed_at < stale for _, _, renewed_at in found):
        with transaction.atomic():
            # A row that is locked is being reported. Waiting for it could deadlock with a batch of reports.
            free = Attempt.objects.filter(pk__in=wanted, state__in=unfinished).order_by()
            held = set(free.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True))
            Attempt.objects.filter(pk__in=held).update(renewed_at=timezone.now())
            for lease in beat.logs.keys() & held:
                Attempt.objects.filter(pk=lease).update(log=storable_log(beat.logs[lease]))
            for lease in beat.progress.keys() & held:
                progress.store(lease, beat.progress[lease])
    for lease, state, _ in found:
        if state == Attempt.State.EXPIRED:
            _revive(lease, Attempt.State.EXPIRED)
    return wanted


def _note_full_disk(lease: UUID) -> None:
    """Pauses the run unless a worker has room. A share link shows the message, so it names no worker and no path."""
    Attempt.objects.filter(pk=lease).update(reason=DISK_FULL)
    run = Run.objects.get(pk=_run_of(lease))
    if not any(eligibility.may_serve(worker, run) and _had_room(worker, run) for worker in eligibility.available()):
        lifecycle.pause(run, "A worker's disk is full; the Workers page says which. Make room, then resume.")


def _had_room(worker: Worker, run: Run) -> bool:
    """For its last solve. A disk that solvers fill has room again between them, and its worker then seems sound."""
    ended = Attempt.objects.filter(worker=worker, evaluation__run=run).exclude(state=Attempt.State.LEASED)
    return ended.order_by("started_at").values_list("reason", flat=True).last() != DISK_FULL


def take_back(lease: UUID, state: Attempt.State) -> None:
    """Ends a lease that brought no result, as expired or released, and queues its evaluation again."""
    with events.locked(_run_of(lease)) as run:
        attempt = attempt_with_evaluation(lease)
        if attempt.state != Attempt.State.LEASED:
            return
        Attempt.objects.filter(pk=lease).update(state=state)
        solve = find_solve(run, attempt)
        expiries = solve.expiries + (state == Attempt.State.EXPIRED)
        if solve.is_open and (expiries < MOST_EXPIRIES or solve.is_leased()):
            requeue(solve, expiries=expiries)
        elif solve.is_open:
            solve.settle(gate.Verdict(reason=f"its worker was lost {MOST_EXPIRIES} times"), None, None)
            wakeups.notify(wakeups.COORDINATOR)
        events.publish(run, events.EVALUATIONS, [attempt.evaluation.number])


def retire(tokens: QuerySet[WorkerToken], fate_of_leases: Attempt.State) -> None:
    """Deletes tokens and their workers, and queues again what those held."""
    held = Attempt.objects.filter(state=Attempt.State.LEASED, worker__token__in=tokens).order_by("evaluation__run")
    for lease in held.values_list("pk", flat=True):
        take_back(lease, fate_of_leases)
    tokens.delete()


def requeue(solve: Solve, **counts: int) -> None:
    """Call it inside `events.locked`. The solve stays running while another attempt is under way."""
    solve.follow_attempts(**counts)
    wakeups.notify(wakeups.WORK)


def _revive(lease: UUID, *states: Attempt.State) -> None:
    """The worker was only out of reach, so the expiry is not held against the design."""
    with events.locked(_run_of(lease)) as run:
        attempt = attempt_with_evaluation(lease)
        solve = find_solve(run, attempt)
        if attempt.state in states and solve.is_open:
            Attempt.objects.filter(pk=lease).update(state=Attempt.State.LEASED)
            solve.follow_attempts(expiries=max(solve.expiries - (attempt.state == Attempt.State.EXPIRED), 0))
            events.publish(run, events.EVALUATIONS, [attempt.evaluation.number])


def attempt_with_evaluation(lease: UUID) -> Attempt:
    large = ("log", "kept", "progress", "late_outputs", "evaluation__outputs")
    return Attempt.objects.select_related("evaluation").defer(*large).get(pk=lease)


def storable_log(text: str) -> str:
    return storable(text if len(text) <= LOG_LENGTH else f"{text[:LOG_END_BYTES]}\n[...]\n{text[-LOG_END_BYTES:]}")


def _run_of(lease: UUID) -> UUID:
    return Attempt.objects.values_list("evaluation__run", flat=True).get(pk=lease)

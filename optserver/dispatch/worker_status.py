"""Workers as their users see them: who is there, what each is doing and how busy, and the tokens that let them in."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from optserver.dispatch import leases
from optserver.runs.models import Attempt, Run, Worker
from optserver.teams import audit_log
from optserver.teams.models import Role, Team, WorkerToken
from optserver.teams.names import checked_name

WINDOW = timedelta(hours=1)  # over which a worker's figures are taken, and for which it is listed after it has gone
SHOWN_SOLVES = 8  # of one worker


@dataclass(frozen=True)
class RunningSolve:
    run: Run
    number: int
    started_at: datetime
    batch_job: str
    batch_wait: str


@dataclass(frozen=True)
class WorkerStatus:
    worker: Worker
    state: str  # working, idle, draining, in trouble, left or lost
    running: int
    solves: list[RunningSolve]
    """The oldest of those running, of runs that the reader may see."""
    busy: float
    """The share of its slots' time that solvers took."""
    ok: int
    failed: int
    set_aside: list[tuple[Run, str]]

    @property
    def unlisted(self) -> int:
        return self.running - len(self.solves)

    @property
    def is_connected(self) -> bool:
        return self.state not in ("left", "lost")


def visible_to(user: User) -> QuerySet[Worker]:
    """The workers of the user's teams and runs, and the server's local slots, which all teams share."""
    return Worker.objects.filter(
        Q(token__team__in=Team.objects.with_role(user, Role.VIEWER))
        | Q(token__only_run__in=Run.objects.visible_to(user).values("pk"))
        | Q(token__team=None, token__only_run=None)
    )


def describe_workers(user: User) -> list[WorkerStatus]:
    now = timezone.now()
    workers = visible_to(user).filter(seen_at__gt=now - WINDOW).select_related("token__team").order_by("name", "pk")
    connected = set(Worker.objects.connected().values_list("pk", flat=True))
    under_way: dict[UUID, list[tuple[UUID, int, datetime, str, str]]] = defaultdict(list)
    attempts = Attempt.objects.filter(worker__in=workers)
    columns = ("worker", "evaluation__run", "evaluation__number", "started_at", "batch_job", "batch_wait")
    for worker_id, run_id, number, at, job, wait in attempts.filter(state=Attempt.State.LEASED).values_list(*columns):
        under_way[worker_id].append((run_id, number, at, job, wait))
    finished = _finished(attempts, now - WINDOW)
    named = {run_id for solves in under_way.values() for run_id, *_ in solves}
    named |= {UUID(run_id) for worker in workers for run_id in worker.set_aside}
    runs = Run.objects.visible_to(user).select_related("project").defer("project__definition").in_bulk(named)

    def describe(worker: Worker) -> WorkerStatus:
        solves = under_way[worker.pk][-worker.slots :]  # a slot is refilled while its report is still on its way
        ok, failed, seconds = finished.get(worker.pk, (0, 0, 0.0))
        start, end = max(worker.joined_at, now - WINDOW), now if worker.pk in connected else worker.seen_at
        seconds += sum(max((end - max(at, start)).total_seconds(), 0) for _, _, at, _, wait in solves if not wait)
        barred = ((runs.get(UUID(run_id)), reason) for run_id, reason in worker.set_aside.items())
        return WorkerStatus(
            worker,
            state=_state(worker, worker.pk in connected, bool(solves)),
            running=len(solves),
            solves=[RunningSolve(runs[solve[0]], *solve[1:]) for solve in solves if solve[0] in runs][:SHOWN_SOLVES],
            busy=min(seconds / (worker.slots * max((end - start).total_seconds(), 1)), 1),
            ok=ok,
            failed=failed,
            set_aside=[(run, reason) for run, reason in barred if run and not run.has_ended],
        )

    return sorted(map(describe, workers), key=lambda entry: not entry.is_connected)


def count_recent_calls(user: User) -> int:
    """Of the user's teams, within `WINDOW`. A call counts even if its worker has been forgotten since."""
    timed = Attempt.objects.exclude(seconds=None)  # what people enter in a manual run has no duration
    ended = timed.filter(state__in=[Attempt.State.OK, Attempt.State.FAILED])
    return ended.filter(
        renewed_at__gt=timezone.now() - WINDOW, evaluation__run__in=Run.objects.visible_to(user)
    ).count()


def _finished(attempts: QuerySet[Attempt], since: datetime) -> dict[UUID, tuple[int, int, float]]:
    """For each worker: its successes, its failures and their seconds."""
    ok, failed = Q(state=Attempt.State.OK), Q(state=Attempt.State.FAILED)
    rows = attempts.filter(ok | failed, renewed_at__gt=since).order_by().values_list("worker")
    totals = rows.annotate(ok=Count("pk", ok), failed=Count("pk", failed), total=Sum("seconds", default=0.0))
    return {worker_id: (good, bad, seconds) for worker_id, good, bad, seconds in totals}


def _state(worker: Worker, connected: bool, working: bool) -> str:
    if not connected:
        return "left" if worker.left else "lost"
    if worker.trouble or worker.draining:
        return "in trouble" if worker.trouble else "draining"
    return "working" if working else "idle"


def issue_token(team: Team, name: str, user: User) -> tuple[WorkerToken, str]:
    token, secret = WorkerToken.issue(team=team, name=checked_name(name), created_by=user)
    audit_log.add(user, f"made the worker token {token}", team)
    return token, secret


@transaction.atomic
def revoke_token(token: WorkerToken, team: Team, user: User) -> None:
    """Its workers stop at their next heartbeat, and their evaluations are queued again at once."""
    audit_log.add(user, f"revoked the worker token {token}", team)
    leases.retire(WorkerToken.objects.filter(pk=token.pk), Attempt.State.RELEASED)

"""Which workers may take a run's work, and whether a run is short of them."""

from collections.abc import Iterable
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.utils import timezone

from optserver.dispatch import batch_jobs, seats
from optserver.runs.models import Attempt, Run, Worker
from optserver.storage import wakeups
from optserver.teams.models import WorkerToken
from optserver_worker.job import REVISION, WorkerInfo

OUTDATED = "it is older than the server, and has to be upgraded"


def check_in(token: WorkerToken, info: WorkerInfo, leaving: bool = False) -> Worker:
    """Notes that the worker is there. It writes only what is news, since every message brings the description."""
    described = info.model_dump(exclude={"id", "revision"})
    if info.revision < REVISION:
        described["trouble"] = OUTDATED
    worker, is_new = Worker.objects.filter(pk=info.id).first(), False
    if worker is None:
        defaults = described | {"token": token, "left": leaving}
        worker, is_new = Worker.objects.get_or_create(pk=info.id, defaults=defaults)
    if worker.token_id != token.pk:
        raise PermissionDenied("Another token's worker has this id.")
    # A message that was on its way does not bring back a worker that has begun to leave.
    described |= {"left": leaving or worker.left, "draining": info.draining or worker.draining}
    news = {key: value for key, value in described.items() if getattr(worker, key) != value}
    silence = (timezone.now() - worker.seen_at).total_seconds()
    if news or silence > settings.LEASE_SECONDS / 4:
        Worker.objects.filter(pk=worker.pk).update(seen_at=timezone.now(), **news)
        worker.refresh_from_db()
    if is_new or news or silence > settings.LEASE_SECONDS:
        wakeups.notify(wakeups.COORDINATOR)
    worker.token = token
    return worker


def reaches(token: WorkerToken, scope: UUID, team_id: object) -> bool:
    """Whether a token may hold leases of a team's run with this `Run.scope`."""
    return token.only_run == scope if token.only_run else token.team_id in (None, team_id)


def runs_reached_by(token: WorkerToken) -> QuerySet[Run]:
    """`reaches`, as a query."""
    if token.only_run:
        return Run.objects.within(token.only_run)
    return Run.objects.filter(project__team=token.team_id) if token.team_id else Run.objects.all()


def may_serve(worker: Worker, run: Run) -> bool:
    """Whether the worker may take new work of the run. `optserver run` and the server keep to their own workers."""
    token, solver = worker.token, run.problem.solver
    if str(run.pk) in worker.set_aside or run.problem.is_manual:
        return False
    if token.only_run or run.owned:
        return run.owned and token.only_run == run.scope
    is_fit = solver is not None and set(solver.tags) <= set(worker.tags)
    return is_fit and reaches(token, run.scope, run.project.team_id)


def available() -> list[Worker]:
    return list(Worker.objects.connected().filter(draining=False, trouble="").select_related("token"))


def slots_for(run: Run, workers: Iterable[Worker]) -> int:
    return sum(worker.slots for worker in workers if may_serve(worker, run))


def most_at_once(run: Run) -> int | None:
    """How many of the run's solvers may run at once, if its settings bound that."""
    chosen = run.problem.run
    if chosen.batch or (chosen.algorithm == "auto" and chosen.seed is not None):
        return chosen.batch_for(0) * max(len(run.problem.cases), 1)
    return None


def remark(run: Run, slots: int, public: bool = False) -> str:
    """What a running run's user should know about its workers; mostly nothing.

    One that is `public`, for pages that a share link shows, names no worker and quotes none.
    """
    solver, most = run.problem.solver, most_at_once(run)
    if run.problem.is_manual:
        return ""
    if not slots:
        tags = f" with the tag{'s' * (len(solver.tags) > 1)} {', '.join(solver.tags)}" if solver and solver.tags else ""
        if (hindrance := _hindrance(run)) and public:
            hindrance = " One is connected but cannot serve this run; the Workers page says why."
        return f"Waiting for a worker{tags}.{hindrance}"
    if wait := describe_wait(run, public):
        return wait
    if most is not None and most < slots:
        batch = run.problem.run.batch_for(0)
        return f"A batch of {batch} leaves {slots - most} of {slots} slots idle; raise batch to use them."
    return ""


def describe_wait(run: Run, public: bool = False) -> str:
    """Why no solver is at work, though there are workers."""
    return seats.describe_wait(run) or _describe_deferral(run, public) or batch_jobs.describe_wait(run, public)


def _describe_deferral(run: Run, public: bool) -> str:
    waiting = Attempt.objects.filter(evaluation__run=run, evaluation__status="queued", state=Attempt.State.DEFERRED)
    if run.deferred_since is None or not (last := waiting.values_list("evaluation__number", "reason").last()):
        return ""
    cause = f"The page of evaluation {last[0]} says why." if public else f"It said: {last[1]}"
    return f"The solver cannot start now, and is tried again at no cost. {cause}"


def _hindrance(run: Run) -> str:
    for worker in Worker.objects.connected().select_related("token"):
        if (reason := worker.set_aside.get(str(run.pk))) is not None:
            return f" {worker.name} was set aside, since it fails where others succeed: {reason}"
        if worker.trouble and may_serve(worker, run):
            return f" {worker.name} cannot run solvers: {worker.trouble}"
    return ""

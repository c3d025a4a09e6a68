"""Handing queued evaluations to workers, fairly among runs."""

import time
from collections import Counter, defaultdict
from functools import partial
from uuid import UUID

from django.db.models import Count

from optserver.dispatch import eligibility, jobs, worker_health
from optserver.runs import events
from optserver.runs.models import Attempt, Evaluation, Run, Worker
from optserver.runs.models.evaluation import unpack
from optserver_worker.job import Job

Status = Evaluation.Status
Tallies = dict[UUID, Counter[str]]  # of each run's open evaluations, by status

_last_served: dict[UUID, float] = defaultdict(float)  # breaks ties, so that one slot takes turns among runs
_found_empty_at = 0.0  # when a look last found no queued evaluation at all


def waiting() -> Tallies:
    """The runs that have queued evaluations which may start."""
    tallies: Tallies = defaultdict(Counter)
    for run_id, status, count in Evaluation.objects.wanted().values_list("run", "status").annotate(count=Count("*")):
        tallies[run_id][status] = count
    return {run_id: tally for run_id, tally in tallies.items() if tally[Status.QUEUED]}


def find_runs(tallies: Tallies) -> list[Run]:
    runs = Run.objects.filter(pk__in=tallies).order_by().select_related("project")
    return list(runs.only("revision", "owned", "study", "project__team"))


def claim(worker: Worker, free: int, tallies: Tallies) -> list[Job]:
    """Leases up to `free` evaluations, each from the run that has the fewest under way."""
    if not tallies or worker.draining or worker.left:
        return []
    runs = [run for run in find_runs(tallies) if eligibility.may_serve(worker, run)]
    places = {run.pk: _places(run, tallies[run.pk]) for run in runs}
    leased: list[Job] = []
    while shares := _shares(places, free - len(leased)):
        for run_id, count in shares.items():
            leased += (got := _lease(worker, run_id, count))
            places[run_id] = places[run_id][count:] if len(got) == count else range(0)  # another worker came first
    return leased


def claim_after_waiting(worker_id: UUID, free: int, woken_at: float) -> list[Job]:
    """One wake-up reaches every waiting worker. Once a look has found nothing left, the rest need not look."""
    global _found_empty_at
    if _found_empty_at > woken_at:
        return []
    now = time.monotonic()
    if not (tallies := waiting()):
        _found_empty_at = now
        return []
    worker = Worker.objects.filter(pk=worker_id).select_related("token").first()
    return claim(worker, free, tallies) if worker else []


def _places(run: Run, tally: Counter[str]) -> range:
    """For each evaluation that the run could start: how many it would have under way before it."""
    everything = tally[Status.RUNNING] + tally[Status.QUEUED]
    return range(tally[Status.RUNNING], min(everything, eligibility.most_at_once(run) or everything))


def _shares(places: dict[UUID, range], free: int) -> Counter[UUID]:
    turns = sorted((place, _last_served[run_id], run_id) for run_id in places for place in places[run_id][:free])
    return Counter(run_id for *_, run_id in turns[:free])


def _lease(worker: Worker, run_id: UUID, count: int) -> list[Job]:
    with events.locked(run_id) as run:
        if most := eligibility.most_at_once(run):
            count = min(count, most - run.evaluations.filter(status=Status.RUNNING).count())
        if count <= 0 or not (taken := _next_in_line(run, worker, count)):
            return []
        if not _lock_unless_left(worker.pk):
            return []
        Evaluation.objects.filter(pk__in=[each.pk for each in taken]).update(status=Status.RUNNING)
        attempts = [Attempt(evaluation_id=each.pk, worker_id=worker.pk, worker_name=worker.name) for each in taken]
        Attempt.objects.bulk_create(attempts)
        events.publish(run, events.EVALUATIONS, [evaluation.number for evaluation in taken])
        # Made before the commit: a database error after it would leave leases that no worker has heard of.
        problem, snapshot = run.problem, jobs.snapshot_of(run_id)
    _last_served[run_id] = time.monotonic()
    job_for = partial(jobs.job_for, problem, snapshot, run=run_id, study=run.study_id, is_sample=jobs.keeps_sample(run))
    return [
        job_for(unpack(each.point), lease=attempt.pk, number=each.number)
        for each, attempt in zip(taken, attempts, strict=True)
    ]


def _lock_unless_left(worker_id: UUID) -> bool:
    """So that its farewell either comes first, or waits and then finds the new leases to give back."""
    return Worker.objects.select_for_update(no_key=True).filter(pk=worker_id, left=False).exists()


def _next_in_line(run: Run, worker: Worker, count: int) -> list[Evaluation]:
    """Requests go first, since someone is waiting for them."""
    barred, last = worker_health.restrictions(run, worker)
    queued = Evaluation.objects.wanted().filter(run=run, status=Status.QUEUED).exclude(number__in=barred)
    allowed = queued.order_by("-requested", "number").only("number", "point")[: count + len(last)]
    return sorted(allowed, key=lambda evaluation: evaluation.number in last)[:count]

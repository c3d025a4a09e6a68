"""Handing queued evaluations to workers, fairly among runs."""

import time
from collections import Counter, defaultdict
from functools import partial
from typing import Any
from uuid import UUID

from django.db.models import Count, QuerySet

from optserver import statements
from optserver.dispatch import eligibility, jobs, worker_health
from optserver.runs import events
from optserver.runs.models import Attempt, Evaluation, Run, Worker
from optserver.runs.models.evaluation import unpack
from optserver_worker.job import Job

Status = Evaluation.Status
Tallies = dict[UUID, Counter[str]]  # of each run's open evaluations, by status

_last_served: dict[UUID, float] = defaultdict(float)  # breaks ties, so that one slot takes turns among runs


def waiting() -> Tallies:
    """The runs that have queued evaluations."""
    tallies: Tallies = defaultdict(Counter)
    for run_id, status, count in _open_counts():
        tallies[run_id][status] = count
    return {run_id: tally for run_id, tally in tallies.items() if tally[Status.QUEUED]}


@statements.compiled
def _open_counts() -> QuerySet[Evaluation, Any]:
    return Evaluation.objects.filter(status__in=Evaluation.OPEN).values_list("run", "status").annotate(n=Count("*"))


def running_runs(tallies: Tallies) -> list[Run]:
    return [run for run in _running() if run.pk in tallies]


@statements.compiled
def _running() -> QuerySet[Run]:
    runs = Run.objects.filter(state=Run.State.RUNNING).order_by().select_related("project")
    return runs.only("revision", "owned", "study", "project__team")


def claim(worker: Worker, free: int, tallies: Tallies) -> list[Job]:
    """Leases up to `free` evaluations, each from the run that has the fewest under way."""
    if not tallies or worker.draining or worker.left:
        return []
    runs = [run for run in running_runs(tallies) if eligibility.may_serve(worker, run)]
    places = {run.pk: _places(run, tallies[run.pk]) for run in runs}
    leased: list[Job] = []
    while shares := _shares(places, free - len(leased)):
        for run_id, count in shares.items():
            leased += (got := _lease(worker, run_id, count))
            places[run_id] = places[run_id][count:] if len(got) == count else range(0)  # another worker came first
    return leased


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
            count = min(count, most - len(_under_way(run_id)))
        if run.state != Run.State.RUNNING or count <= 0 or not (taken := _next_in_line(run, worker, count)):
            return []
        if not _lock_unless_left(worker.pk):
            return []
        for evaluation in taken:
            evaluation.status = Status.RUNNING
        statements.update(taken, ["status"])
        attempts = [Attempt(evaluation_id=each.pk, worker_id=worker.pk, worker_name=worker.name) for each in taken]
        statements.insert(attempts)
        events.publish(run, events.EVALUATIONS, [evaluation.number for evaluation in taken])
        # Made before the commit: a database error after it would leave leases that no worker has heard of.
        problem, snapshot = run.problem, jobs.snapshot_of(run_id)
    _last_served[run_id] = time.monotonic()
    job_for = partial(jobs.job_for, problem, snapshot, run=run_id, study=run.study_id)
    return [
        job_for(unpack(each.point), lease=attempt.pk, number=each.number)
        for each, attempt in zip(taken, attempts, strict=True)
    ]


@statements.compiled
def _under_way(run_id: UUID) -> QuerySet[Evaluation, int]:
    return Evaluation.objects.filter(run=run_id, status=Status.RUNNING).values_list("number", flat=True)


@statements.compiled
def _lock_unless_left(worker_id: UUID) -> QuerySet[Worker, Any]:
    """So that its farewell either comes first, or waits and then finds the new leases to give back."""
    return Worker.objects.select_for_update(no_key=True).filter(pk=worker_id, left=False).values_list("left")


def _next_in_line(run: Run, worker: Worker, count: int) -> list[Evaluation]:
    barred, last = worker_health.restrictions(run, worker)
    most = 2 ** (count + len(barred) + len(last) - 1).bit_length()  # a power of two, so that few queries are compiled
    allowed = [evaluation for evaluation in _queued(run.pk, most=most) if evaluation.number not in barred]
    return sorted(allowed, key=lambda evaluation: evaluation.number in last)[:count]


@statements.compiled
def _queued(run_id: UUID, *, most: int) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(run=run_id, status=Status.QUEUED).order_by("number").only("number", "point")[:most]

"""Handing queued evaluations to workers, fairly among runs."""

import time
from collections import Counter, defaultdict
from functools import partial
from uuid import UUID

from django.db.models import Count

from optserver.dispatch import eligibility, jobs, seats, worker_health
from optserver.runs import events, solves
from optserver.runs.models import Attempt, Evaluation, Run, Worker
from optserver.runs.models.evaluation import unpack
from optserver_worker.job import Job

Status = Evaluation.Status
Tallies = dict[UUID, Counter[str]]  # of each run's open evaluations, by status; queued while a case waits

_last_served: dict[UUID, float] = defaultdict(float)  # breaks ties, so that one slot takes turns among runs
_found_empty_at = 0.0  # when a look last found no queued evaluation at all


def waiting() -> Tallies:
    """The runs that have work which may start."""
    tallies: Tallies = defaultdict(Counter)
    counted = Evaluation.objects.wanted().values_list("run", "status", "has_waiting_case").annotate(count=Count("*"))
    for run_id, status, has_waiting_case, count in counted:
        tallies[run_id][Status.QUEUED if has_waiting_case else status] += count
    return {run_id: tally for run_id, tally in tallies.items() if tally[Status.QUEUED]}


def find_runs(tallies: Tallies) -> list[Run]:
    runs = Run.objects.filter(pk__in=tallies).order_by().select_related("project")
    return list(runs.only("definition", "owned", "study", "project__team"))


def claim(worker: Worker, free: int, tallies: Tallies) -> list[Job]:
    """Leases up to `free` evaluations or cases, each from the run that has the fewest under way."""
    if not tallies or worker.draining or worker.left or worker.trouble == eligibility.OUTDATED:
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
    """For each solver that the run could start, at most: about how many it would have under way before it."""
    cases = max(len(run.problem.cases), 1)
    running, everything = cases * tally[Status.RUNNING], cases * tally.total()
    return range(running, min(everything, eligibility.most_at_once(run) or everything))


def _shares(places: dict[UUID, range], free: int) -> Counter[UUID]:
    turns = sorted((place, _last_served[run_id], run_id) for run_id in places for place in places[run_id][:free])
    return Counter(run_id for *_, run_id in turns[:free])


def _lease(worker: Worker, run_id: UUID, count: int) -> list[Job]:
    with events.locked(run_id) as run:
        if most := eligibility.most_at_once(run):
            count = min(count, most - _count_solvers(run))
        count = seats.limit_to_free(run, count)
        if count <= 0 or not (taken := _next_in_line(run, worker, count)):
            return []
        if not _lock_unless_left(worker.pk):
            return []
        attempts = [
            Attempt(evaluation=evaluation, case=case, worker_id=worker.pk, worker_name=worker.name)
            for evaluation, case in taken[:count]
        ]
        Attempt.objects.bulk_create(attempts)
        seats.hold(run, attempts)
        started = {attempt.evaluation.pk: attempt.evaluation.number for attempt in attempts}
        Evaluation.objects.filter(pk__in=started).update(status=Status.RUNNING, has_waiting_case=False)
        if unfinished := started.keys() & {evaluation.pk for evaluation, _ in taken[count:]}:
            Evaluation.objects.filter(pk__in=unfinished).update(has_waiting_case=True)
        events.publish(run, events.EVALUATIONS, started.values())
        # Made before the commit: a database error after it would leave leases that no worker has heard of.
        problem, snapshot = run.problem, jobs.snapshot_of(run_id)
    _last_served[run_id] = time.monotonic()
    job_for = partial(jobs.job_for, problem, snapshot, run=run_id, study=run.study_id, is_sample=jobs.keeps_sample(run))
    return [
        job_for(
            unpack(each.evaluation.point),
            lease=each.pk,
            number=each.evaluation.number,
            case=each.case,
            fidelity=each.evaluation.fidelity,
        )
        for each in attempts
    ]


def _count_solvers(run: Run) -> int:
    running = run.evaluations.filter(status=Status.RUNNING)
    return (running.filter(attempts__state=Attempt.State.LEASED) if run.problem.cases else running).count()


def _lock_unless_left(worker_id: UUID) -> bool:
    """So that its farewell either comes first, or waits and then finds the new leases to give back."""
    return Worker.objects.select_for_update(no_key=True).filter(pk=worker_id, left=False).exists()


def _next_in_line(run: Run, worker: Worker, count: int) -> list[tuple[Evaluation, str]]:
    """The first `count` solves, each an evaluation and a case, and then the last evaluation's other waiting cases.

    Requests go first, since someone is waiting for them.
    """
    barred, last = worker_health.restrictions(run, worker)
    claimable = Evaluation.objects.claimable().filter(run=run).exclude(number__in=barred)
    allowed = claimable.order_by("-requested", "number").only("number", "point", "fidelity", "status", "cases")[
        : count + len(last)
    ]
    line: list[tuple[Evaluation, str]] = []
    for evaluation in sorted(allowed, key=lambda evaluation: evaluation.number in last):
        if len(line) < count:
            line += [(evaluation, case) for case in solves.list_waiting_cases(run, evaluation)]
    return line

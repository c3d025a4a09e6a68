"""Storing what workers report. The first result of any attempt wins, and one told twice changes nothing."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.core.exceptions import PermissionDenied

from optserver.core.arrays import Floats
from optserver.core.gate import Verdict
from optserver.dispatch import eligibility, leases, worker_health
from optserver.runs import events, lifecycle
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.models.evaluation import unpack
from optserver.runs.outcomes import SETTLED_FIELDS, judge, settle, storable
from optserver.storage import wakeups
from optserver.teams.models import WorkerToken
from optserver_worker.job import Report

Status = Evaluation.Status
UNREPORTED = (Attempt.State.LEASED, Attempt.State.EXPIRED, Attempt.State.RELEASED)


def store(token: WorkerToken, reports: Iterable[Report]) -> None:
    """A lease that is unknown here, as after its run was deleted, is passed over."""
    by_run: dict[UUID, list[tuple[Report, Floats]]] = defaultdict(list)
    columns = ("evaluation__run", "evaluation__run__study", "evaluation__run__project__team", "evaluation__point")
    for report in reports:
        found = Attempt.objects.filter(pk=report.lease).order_by().values_list(*columns)
        for run_id, study_id, team_id, point in found:
            if not eligibility.reaches(token, study_id or run_id, team_id):
                raise PermissionDenied("This token does not reach that lease.")
            by_run[run_id].append((report, unpack(point)))
    for run_id, own in by_run.items():
        with events.locked(run_id) as run:
            judged = [(report, judge(run.problem, report.outputs, report.reason, point)) for report, point in own]
            if changed := {number for report, verdict in judged for number in _store(run, report, verdict)}:
                events.publish(run, events.EVALUATIONS, changed)
                if any(verdict.values is None for _, verdict in judged) or _may_step(run):
                    wakeups.notify(wakeups.COORDINATOR)
                if eligibility.most_at_once(run):
                    wakeups.notify(wakeups.WORK)


def _may_step(run: Run) -> bool:
    """A success in the middle of an awaited generation changes nothing for the coordinator."""
    return run.problem.run.is_steady or not run.evaluations.filter(status__in=Evaluation.OPEN).exists()


def _store(run: Run, report: Report, verdict: Verdict) -> list[int]:
    """Returns the numbers of the evaluations that it touched."""
    attempt = leases.attempt_with_evaluation(report.lease)
    if attempt.state not in UNREPORTED:
        return []
    evaluation = attempt.evaluation
    is_withdrawn_retry = evaluation.requested and attempt.state == Attempt.State.RELEASED
    attempt.state = Attempt.State.FAILED if verdict.values is None else Attempt.State.OK
    attempt.reason, attempt.log = storable(verdict.reason), leases.storable_log(report.log)
    attempt.seconds, attempt.exit_status = report.seconds, report.exit_status
    is_late = evaluation.status == Status.OK or (evaluation.status == Status.FAILED and not is_withdrawn_retry)
    is_open_failure = verdict.values is None and evaluation.status in Evaluation.OPEN
    is_doubted = is_open_failure and not worker_health.note_failure(run, attempt)
    attempt.late_outputs = storable(report.outputs) if is_late else None
    attempt.doubted_outputs = storable(report.outputs) if is_doubted else None
    attempt.save(update_fields=["state", "reason", "log", "seconds", "exit_status", "late_outputs", "doubted_outputs"])
    if is_doubted:
        leases.requeue(run, evaluation)
    elif is_open_failure:
        _count_failure(run, attempt, report.outputs)
    elif verdict.values is not None and not is_late:
        _count_success(run, attempt, verdict, report.outputs)
        return [evaluation.number, *_count_doubted_failures(run, worker_health.note_success(run, attempt))]
    return [evaluation.number]


def _count_success(run: Run, attempt: Attempt, verdict: Verdict, outputs: dict | None) -> None:
    was_awaited = attempt.evaluation.status in Evaluation.OPEN
    settle(attempt.evaluation, verdict, outputs, attempt.seconds)
    attempt.evaluation.save(update_fields=SETTLED_FIELDS)
    if not was_awaited:  # the coordinator has stopped watching it
        lifecycle.revise(run)
    if run.has_ended:
        lifecycle.note_late_success(run)


def _count_failure(run: Run, attempt: Attempt, outputs: dict | None) -> None:
    evaluation, solver = attempt.evaluation, run.problem.solver
    if solver and evaluation.failures < solver.retries:
        leases.requeue(run, evaluation, failures=evaluation.failures + 1)
    else:
        settle(evaluation, Verdict(reason=attempt.reason), outputs, attempt.seconds)
        evaluation.save(update_fields=SETTLED_FIELDS)


def _count_doubted_failures(run: Run, doubted: list[str]) -> list[int]:
    """Counts failures that were doubted, unless a second opinion is already under way."""
    if not doubted:
        return []
    attempts = Attempt.objects.filter(pk__in=doubted, evaluation__status=Status.QUEUED).select_related("evaluation")
    for attempt in attempts:
        _count_failure(run, attempt, attempt.doubted_outputs)
        Attempt.objects.filter(pk=attempt.pk).update(doubted_outputs=None)
    return [attempt.evaluation.number for attempt in attempts]

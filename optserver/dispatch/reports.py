"""Storing what workers report. The first result of any attempt wins, and one told twice changes nothing."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.core.exceptions import PermissionDenied

from optserver.core.gate import REASON_LENGTH, Verdict
from optserver.dispatch import deferrals, eligibility, leases, seats, worker_health
from optserver.runs import events, lifecycle, progress, pruning
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.outcomes import storable
from optserver.runs.solves import Solve, find_solve
from optserver.storage import wakeups
from optserver.teams.models import WorkerToken
from optserver_worker.job import Report

Status = Evaluation.Status
UNREPORTED = (Attempt.State.LEASED, Attempt.State.EXPIRED, Attempt.State.RELEASED, Attempt.State.PRUNED)


def store(token: WorkerToken, reports: Iterable[Report]) -> None:
    """A lease that is unknown here, as after its run was deleted, is passed over."""
    by_run: dict[UUID, list[Report]] = defaultdict(list)
    owners = ("evaluation__run", "evaluation__run__study", "evaluation__run__project__team")
    for report in reports:
        for run_id, study_id, team_id in Attempt.objects.filter(pk=report.lease).order_by().values_list(*owners):
            if not eligibility.reaches(token, study_id or run_id, team_id):
                raise PermissionDenied("This token does not reach that lease.")
            by_run[run_id].append(report)
    for run_id, own in by_run.items():
        with events.locked(run_id) as run:
            if changed := [evaluation for report in own for evaluation in _store(run, report)]:
                events.publish(run, events.EVALUATIONS, {evaluation.number for evaluation in changed})
                if any(evaluation.status == Status.FAILED for evaluation in changed) or _may_step(run):
                    wakeups.notify(wakeups.COORDINATOR)
                if eligibility.most_at_once(run):
                    wakeups.notify(wakeups.WORK)


def _may_step(run: Run) -> bool:
    """A success in the middle of an awaited generation changes nothing for the coordinator."""
    return run.problem.run.is_steady or not run.evaluations.filter(status__in=Evaluation.OPEN).exists()


def _store(run: Run, report: Report) -> list[Evaluation]:
    """Returns the evaluations that it touched."""
    attempt = leases.attempt_with_evaluation(report.lease)
    seats.free_reported(run, report.lease)
    if attempt.state not in UNREPORTED:
        return []
    evaluation, solve = attempt.evaluation, find_solve(run, attempt)
    if report.batch_job:
        Attempt.objects.filter(pk=attempt.pk).update(batch_job=report.batch_job, batch_wait="")
    if report.try_later:
        _store_deferral(solve, attempt, report)
        return [evaluation]
    deferrals.note_result(run)
    verdict = solve.judge(report.outputs, report.reason)
    if report.progress:
        progress.store(report.lease, report.progress)
    is_pruned = pruning.review_report(run, attempt, has_result=verdict.values is not None)
    is_late = is_pruned or _is_decided(solve, attempt)
    attempt.state = Attempt.State.FAILED if verdict.values is None else Attempt.State.OK
    attempt.reason, attempt.log = storable(verdict.reason), leases.storable_log(report.log)
    attempt.seconds, attempt.exit_status = report.seconds, report.exit_status
    is_open_failure = verdict.values is None and solve.is_open
    # The fault may be the worker's and not the design's. Then another worker tries before the failure counts.
    is_doubted = is_open_failure and not worker_health.note_failure(run, attempt)
    attempt.late_outputs = storable(report.outputs) if is_late else None
    attempt.doubted_outputs = storable(report.outputs) if is_doubted else None
    attempt.save(update_fields=["state", "reason", "log", "seconds", "exit_status", "late_outputs", "doubted_outputs"])
    if is_doubted:
        leases.requeue(solve)
    elif is_open_failure:
        _count_failure(solve, attempt, report.outputs)
    elif verdict.values is not None and not is_late:
        _count_success(solve, attempt, verdict, report.outputs)
        return [evaluation, *_count_doubted_failures(run, worker_health.note_success(run, attempt))]
    return [evaluation]


def _is_decided(solve: Solve, attempt: Attempt) -> bool:
    """Whether the report comes too late to count. A retry that was withdrawn may still replace its old failure."""
    is_withdrawn_retry = solve.evaluation.requested and attempt.state == Attempt.State.RELEASED
    return solve.status == Status.OK or (solve.status == Status.FAILED and not is_withdrawn_retry)


def _store_deferral(solve: Solve, attempt: Attempt, report: Report) -> None:
    attempt.state, attempt.exit_status = Attempt.State.DEFERRED, report.exit_status
    attempt.reason, attempt.log = storable(report.reason[:REASON_LENGTH]), leases.storable_log(report.log)
    attempt.save(update_fields=["state", "exit_status", "reason", "log"])
    if solve.is_open:
        deferrals.defer(solve, attempt, report.seconds)


def _count_success(solve: Solve, attempt: Attempt, verdict: Verdict, outputs: dict | None) -> None:
    was_awaited = solve.evaluation.status in Evaluation.OPEN
    solve.settle(verdict, outputs, attempt.seconds)
    if not was_awaited:  # the coordinator has stopped watching it
        lifecycle.revise(solve.run)
    if solve.run.has_ended and solve.evaluation.status == Status.OK:
        lifecycle.note_late_success(solve.run)


def _count_failure(solve: Solve, attempt: Attempt, outputs: dict | None) -> None:
    solver = solve.run.problem.solver
    if solve.is_leased():  # its worker had been cut off, which may be why it failed, so the other attempt decides
        leases.requeue(solve)
    elif solver and solve.failures < solver.retries:
        deferrals.delay_retry(solve)
        leases.requeue(solve, failures=solve.failures + 1)
    else:
        solve.settle(Verdict(reason=attempt.reason), outputs, attempt.seconds)


def _count_doubted_failures(run: Run, doubted: list[str]) -> list[Evaluation]:
    """Counts failures that were doubted, unless a second opinion is already under way."""
    counted = []
    for lease in doubted:  # read one by one, since two may be cases of one evaluation
        attempt = leases.attempt_with_evaluation(UUID(lease))
        solve = find_solve(run, attempt)
        if solve.is_open and not solve.is_leased():
            _count_failure(solve, attempt, attempt.doubted_outputs)
            Attempt.objects.filter(pk=lease).update(doubted_outputs=None)
            counted.append(attempt.evaluation)
    return counted

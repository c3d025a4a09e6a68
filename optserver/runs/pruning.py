"""Ending evaluations whose progress shows that they cannot matter, and taking them up again on request."""

from collections.abc import Collection
from uuid import UUID

import numpy as np
from django.db.models import Q, QuerySet, Sum
from django.utils import timezone

from optserver.core.arrays import Bools, Floats
from optserver.core.history import FULL_FIDELITY
from optserver.core.pruning import FinishedSolve, Pruner, Pruning
from optserver.runs import events, progress, results, solves
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.models.evaluation import unpack
from optserver.storage import wakeups

Status = Evaluation.Status
MOST_COMPARED = 100  # the latest finished solves, from which the rest of a curve is foreseen


def _find_prunable(run: Run) -> QuerySet[Evaluation]:
    """Not the baseline, nor what a user asked for. A cheap level's solves cost too little to be worth the risk."""
    if not run.problem.run.prune:
        return run.evaluations.none()
    proposed = run.evaluations.filter(origin=Evaluation.Origin.SEARCH, requested=False, fidelity=FULL_FIDELITY)
    return proposed.filter(status__in=Evaluation.OPEN)


def review_leases(leases: Collection[UUID]) -> set[UUID]:
    """For attempts that have shown new progress. Returns those that it pruned. The run is locked only for that."""
    rows = list(Attempt.objects.filter(pk__in=leases).values_list("pk", "evaluation__run", "evaluation"))
    runs, pruned = Run.objects.in_bulk({run_id for _, run_id, _ in rows}), set()
    for run_id, key in dict.fromkeys(row[1:] for row in rows):
        if pruning := _judge(runs[run_id], key):
            with events.locked(run_id) as run:
                if evaluation := _find_prunable(run).filter(pk=key).first():
                    _prune(run, evaluation, pruning)
                    events.publish(run, events.EVALUATIONS, [evaluation.number])
                    pruned.add(key)
    return {lease for lease, _, key in rows if key in pruned}


def review_report(run: Run, attempt: Attempt, has_result: bool) -> bool:
    """Says whether a report comes too late to count. Call it inside `events.locked`.

    A seeded run may not depend on how soon a solver was stopped, so it also prunes one that has got to its end.
    """
    evaluation = attempt.evaluation
    if run.problem.run.seed is None:
        if has_result and evaluation.status == Status.PRUNED:
            _charge_late_result(run, evaluation)
        return False
    if pruning := _judge(run, evaluation.pk, attempt, has_result):
        _prune(run, evaluation, pruning)
    return evaluation.status == Status.PRUNED


def _charge_late_result(run: Run, evaluation: Evaluation) -> None:
    """It ran to its end after all. What it seemed to save may have been spent since, and the budget still holds."""
    left = max(run.problem.run.budget - run.evaluations.sum_costs(), 0)
    evaluation.cost = min(evaluation.cost + left, 1.0)
    evaluation.pruning = (evaluation.pruning or {}) | {"share": evaluation.cost}
    evaluation.save(update_fields=["cost", "pruning"])


def _judge(run: Run, key: int, reporting: Attempt | None = None, has_result: bool = False) -> Pruning | None:
    """Of the evaluation with this key. The report of `reporting` has come, and is yet to be stored."""
    if (evaluation := _find_prunable(run).filter(pk=key).first()) is None:
        return None
    states = solves.read_case_states(run, evaluation)
    failed = {name for name, state in states.items() if state.is_done and state.reason}
    ended = {name for name, state in states.items() if state.is_done and not state.reason}
    # An attempt that is made again, as after a failure, says nothing of where the next one is heading.
    counted = Q(state__in=(Attempt.State.LEASED, Attempt.State.OK)) | Q(case__in=failed)
    if reporting:
        counted |= Q(pk=reporting.pk)
        ended |= {reporting.case} if has_result else set()
    if not (tables := progress.load_tables(evaluation.attempts.filter(counted)).get(evaluation.number)):
        return None
    if run.problem.run.seed is None:
        pruning = _build_pruner(run, None).judge_now(unpack(evaluation.point), tables, ended)
    else:
        pruning = _build_pruner(run, evaluation.generation).judge_repeatably(unpack(evaluation.point), tables, ended)
    return None if pruning is None or _is_repeat(run, evaluation) else pruning


def _is_repeat(run: Run, evaluation: Evaluation) -> bool:
    """A design is solved again to test its first result, which only a whole solve can do."""
    earlier = run.evaluations.filter(number__lt=evaluation.number, fidelity=evaluation.fidelity)
    return earlier.filter(point=evaluation.point).exists()


@events.cached_until_changed(maxsize=32)
def _build_pruner(run: Run, before_generation: int | None) -> Pruner:
    found = results.load(run)
    counted = found.ok & ~found.excluded & (found.fidelities == FULL_FIDELITY)
    if before_generation is not None:
        counted &= found.generations < before_generation
    numbers = found.numbers[counted][-MOST_COMPARED:].tolist()
    solved = Attempt.objects.filter(evaluation__run=run, evaluation__number__in=numbers, state=Attempt.State.OK)
    others = dict(run.evaluations.filter(number__in=numbers).values_list("number", "other_outputs"))
    finished = [
        FinishedSolve(found.points[number - 1], tables, found.values[number - 1], others[number] or {})
        for number, tables in sorted(progress.load_tables(solved).items())
        if len(tables) == max(len(run.problem.cases), 1)
    ]
    return Pruner(run.problem, finished, _find_rivals(found, counted))


def _find_rivals(found: results.Results, counted: Bools) -> Floats:
    """Each feasible design once, by the worst of its results, so that one which a repeat has refuted beats nothing."""
    designs, places = np.unique(found.points[counted], axis=0, return_inverse=True)
    worst = np.full((len(designs), found.objectives.shape[1]), -np.inf)
    np.maximum.at(worst, places, found.objectives[counted])
    return np.delete(worst, places[~found.feasible[counted]], axis=0)


def _prune(run: Run, evaluation: Evaluation, pruning: Pruning) -> None:
    """Call it inside `events.locked`. Its solvers are ended in the answers to their heartbeats."""
    now = timezone.now()
    for lease, started_at in evaluation.attempts.filter(state=Attempt.State.LEASED).values_list("pk", "started_at"):
        Attempt.objects.filter(pk=lease).update(state=Attempt.State.PRUNED, seconds=(now - started_at).total_seconds())
    evaluation.status, evaluation.reason, evaluation.finished_at = Status.PRUNED, pruning.reason, now
    evaluation.seconds = evaluation.attempts.aggregate(seconds=Sum("seconds"))["seconds"]
    evaluation.pruning = {"share": pruning.share, "extrapolated": pruning.extrapolated.tolist()}
    if not run.problem.run.is_plan:  # a plan's budget is its number of designs
        evaluation.cost = pruning.share
    evaluation.has_waiting_case = False
    evaluation.save(update_fields=["status", "reason", "finished_at", "seconds", "pruning", "cost", "has_waiting_case"])
    wakeups.notify(wakeups.COORDINATOR, wakeups.WORK)


def reopen(run: Run, evaluation: Evaluation) -> None:
    """Makes a pruned evaluation a request, at its whole cost. Call it inside `events.locked`.

    A solver that had ended before it could be stopped has left its outputs, and is not run again.
    """
    evaluation.cost, evaluation.pruning = 1.0, (evaluation.pruning or {}) | {"share": 1.0}
    evaluation.status, evaluation.requested, evaluation.held = Status.QUEUED, True, False
    evaluation.save(update_fields=["cost", "pruning", "status", "requested", "held"])
    for attempt in evaluation.attempts.filter(state=Attempt.State.OK, late_outputs__isnull=False):
        attempt.evaluation = evaluation
        if (solve := solves.find_solve(run, attempt)).is_open:
            solve.settle(solve.judge(attempt.late_outputs, ""), attempt.late_outputs, attempt.seconds)
            Attempt.objects.filter(pk=attempt.pk).update(late_outputs=None)
    events.publish(run, events.EVALUATIONS, [evaluation.number])

"""Changing the course of a run without losing its history.

A design, a retry or a trial that a user asks for is a request. It is solved whatever state its run is in, and it leaves
that state alone: it never starts the search again.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.history import FULL_FIDELITY
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.formats.snapshot import is_for_solver
from optserver.runs import events, lifecycle, pruning, solves
from optserver.runs.models import Evaluation, Project, Run
from optserver.runs.models.evaluation import pack, unpack
from optserver.runs.outcomes import comparable, judge, settle
from optserver.storage import files
from optserver.teams import audit_log

Status = Evaluation.Status
STOPPED_BY_HAND = "stopped by hand"
NAMED_FILES = 3


@dataclass(frozen=True)
class EarlierResult:
    design: Mapping[str, Any]
    outputs: Mapping[str, Any] | None
    """None for a failure."""
    reason: str = ""
    seconds: float | None = None
    excluded: bool = False
    fidelity: int = FULL_FIDELITY


def try_design(project: Project, design: Mapping[str, Any], user: User | None) -> Evaluation:
    """Evaluates one design, in a run of its own."""
    with transaction.atomic():
        trial = lifecycle.start(project, user, {"algorithm": "table", "budget": 1}, is_trial=True)
        return add_design(trial, design)


def add_design(run: Run, design: Mapping[str, Any], user: User | None = None) -> Evaluation:
    """Queues a design of the user's own, which costs one evaluation at the last fidelity. A spent budget grows.

    A run that is declared to be noisy also takes a design that has a result, as a repeat.
    """
    with events.locked(run.pk) as run:
        problem = run.problem
        space = Space(problem)
        point = space.allowed_point(design)
        twins = run.evaluations.filter(point=pack(point), fidelity=FULL_FIDELITY).order_by("number")
        if twin := (twins.exclude(status=Status.OK) if problem.run.noisy else twins).first():
            if twin.status not in (Status.CANCELLED, Status.PRUNED):
                raise InputError(f"this design is already evaluation {twin.number}")
            retry_failures(run, [twin.number], user)
            return twin
        origin = Evaluation.Origin.BASELINE if space.is_baseline(point[None])[0] else Evaluation.Origin.USER
        append_request(run, evaluation := Evaluation(origin=origin, point=pack(point)))
        audit_log.add(user, f"added a design as evaluation {evaluation.number}", run)
        return run.evaluations.get(number=evaluation.number)


def add_table(run: Run, points: Floats, is_sample: bool = False) -> int:
    """Queues a table's allowed designs in their order, as the plan of a run. Says how many were new to the run.

    Each design of a sample counts, also if two are alike. Their origin tells them from designs that a user adds.
    """
    origin = Evaluation.Origin.SEARCH if is_sample else Evaluation.Origin.USER
    with events.locked(run.pk) as run:
        stored = run.evaluations.filter(fidelity=FULL_FIDELITY).values_list("point", "suggested")
        known = {bytes(point) for points in stored for point in points if point is not None}
        packed = list(map(pack, points))
        new = [point for point in (packed if is_sample else dict.fromkeys(packed)) if point not in known]
        lifecycle.redefine(run, run.problem.with_settings({"budget": max(lifecycle.spent(run) + len(new), 1)}))
        if new:
            _append(run, [Evaluation(origin=origin, point=point) for point in new])
    return len(new)


def append_request(run: Run, evaluation: Evaluation) -> None:
    """Call it inside `events.locked`."""
    evaluation.requested = True
    _append(run, [evaluation])
    _grow_budget(run)


def _grow_budget(run: Run) -> None:
    if (spent := lifecycle.spent(run)) > run.problem.run.budget:
        lifecycle.redefine(run, run.problem.with_settings({"budget": spent}))


def add_earlier(run: Run, results: Iterable[EarlierResult], user: User | None = None) -> int:
    """Adds results that cost no budget, through the same gate as any other, and says how many were new.

    A design may have several, as with a noisy solver. A result that tells the run nothing new is passed over, so adding
    the same results twice does no harm.
    """
    return store_earlier(run, judge_earlier(run.problem, results), user)


def judge_earlier(problem: Problem, results: Iterable[EarlierResult]) -> list[Evaluation]:
    """The slow half of `add_earlier`, which needs no run. A transaction around it would hold up other writers."""
    space = Space(problem)
    offered: list[Evaluation] = []
    results = list(islice(results, limits.EVALUATIONS + 1))
    _require_room(len(results))
    for result, point in zip(results, space.read_points([result.design for result in results]), strict=True):
        evaluation = Evaluation(
            origin=Evaluation.Origin.EARLIER, point=pack(point), excluded=result.excluded, fidelity=result.fidelity
        )
        verdict = judge(problem, result.outputs, result.reason, point, is_earlier=True)
        settle(evaluation, verdict, result.outputs, result.seconds)
        offered.append(evaluation)
    return offered


def store_earlier(run: Run, offered: list[Evaluation], user: User | None = None) -> int:
    """Of what `judge_earlier` gave for the run's problem, those that are new. Says how many."""
    with events.locked(run.pk) as run:
        if new := _select_new(run, offered):
            _require_room(run.evaluations.count() - run.evaluations.own().count() + len(new))
            _append(run, new)
            audit_log.add(user, f"imported {len(new):,} earlier results", run)
    return len(new)


def _select_new(run: Run, offered: list[Evaluation]) -> list[Evaluation]:
    """Any result is new to a design that has none, and so is a success after a failure.

    Another value is new with noise, or where a user has excluded the one that the run has.
    """
    known: dict[tuple[bytes, int], list[tuple[bytes, dict[str, float]] | None]] = {}  # None stands for any value
    settled = run.evaluations.filter(status__in=(Status.OK, Status.FAILED))
    rows = settled.values_list("point", "fidelity", "status", "excluded", "values", "other_outputs")
    for point, fidelity, status, excluded, values, others in rows.iterator():
        successes = known.setdefault((bytes(point), fidelity), [])
        if status == Status.OK:
            successes.append((bytes(values or b""), others or {}) if run.problem.run.noisy or excluded else None)

    def is_new(evaluation: Evaluation) -> bool:
        if (successes := known.get((bytes(evaluation.point), evaluation.fidelity))) is None:
            return True
        is_known = any(each is None or _agrees(evaluation, *each) for each in successes)
        return evaluation.status == Status.OK and not is_known

    return list(filter(is_new, offered))


def _agrees(evaluation: Evaluation, values: bytes, other_outputs: Mapping[str, float]) -> bool:
    """In every output that both results have. A plan may measure nothing but further outputs."""
    own = evaluation.other_outputs or {}
    return evaluation.values == values and all(own.get(name, x) == x for name, x in comparable(other_outputs).items())


def _require_room(earlier: int) -> None:
    if earlier > limits.EVALUATIONS:
        raise InputError(f"a run takes at most {limits.EVALUATIONS:,} earlier results")


def set_excluded(run: Run, number: int, excluded: bool, user: User | None = None) -> None:
    """Takes a result off the front and out of what the algorithm learns from, or puts it back."""
    with events.locked(run.pk) as run:
        if not run.evaluations.filter(number=number, status__in=(Status.OK, Status.FAILED)).update(excluded=excluded):
            raise InputError(f"evaluation {number} has no result")
        events.publish(run, events.EVALUATIONS, [number])
        audit_log.add(user, f"{'excluded' if excluded else 'put back'} evaluation {number}", run)
        lifecycle.revise(run)


def retry_failures(run: Run, numbers: Collection[int] | None = None, user: User | None = None) -> int:
    """Queues every failure again, or the failed or cancelled evaluations with these numbers, at no cost in budget.

    A failure keeps its reason until it has a new result, and its attempts stay on record. Of a design's cases, only
    those without a result are solved again. A pruned evaluation among the numbers is finished, at its whole cost.
    """
    with events.locked(run.pk) as run:
        finished = _finish_pruned(run, numbers or (), user)
        if numbers is None:
            failed = run.evaluations.filter(status=Status.FAILED)
            chosen = failed.exclude(number__in=_not_allowed(run, failed))
        else:
            chosen = run.evaluations.filter(number__in=numbers, status__in=(Status.FAILED, Status.CANCELLED))
        if unwritable := _list_unwritable(run, chosen):
            if numbers is not None:
                cause = "has more digits than the templates write; add its design instead"
                raise InputError(f"evaluation {unwritable[0]} {cause}")
            chosen = chosen.exclude(number__in=unwritable)
        afresh = {"requested": True, "held": False, "failures": 0, "expiries": 0}
        chosen = chosen.filter(excluded=False)
        chosen.filter(status=Status.CANCELLED).update(reason="")  # it is no longer stopped by hand
        for evaluation in chosen.filter(cases__isnull=False):
            solves.reopen_failed_cases(run, evaluation)
        if queued := lifecycle.set_status(run, chosen, Status.QUEUED, **afresh):
            audit_log.add(user, f"retried {len(queued):,} of the failures", run)
            lifecycle.revise(run)
    return len(queued) + finished


def _finish_pruned(run: Run, numbers: Collection[int], user: User | None) -> int:
    pruned = list(run.evaluations.filter(number__in=numbers, status=Status.PRUNED))
    for evaluation in pruned:
        pruning.reopen(run, evaluation)
        audit_log.add(user, f"asked to finish evaluation {evaluation.number}", run)
    if pruned:
        _grow_budget(run)
        lifecycle.revise(run)
    return len(pruned)


def _not_allowed(run: Run, evaluations: QuerySet[Evaluation]) -> list[int]:
    """The numbers of earlier results that could never be on the front, and so are worth no solver call."""
    space, earlier = Space(run.problem), evaluations.filter(origin=Evaluation.Origin.EARLIER)
    return [n for n, point in earlier.values_list("number", "point") if not space.allows(unpack(point)[None])[0]]


def _list_unwritable(run: Run, evaluations: QuerySet[Evaluation]) -> list[int]:
    """The numbers of earlier results for which the solver would get another design."""
    space, earlier = Space(run.problem), evaluations.filter(origin=Evaluation.Origin.EARLIER)
    points = ((number, unpack(point)[None]) for number, point in earlier.values_list("number", "point"))
    return [number for number, point in points if (space.round_for_templates(point) != point).any()]


def cancel_evaluation(run: Run, number: int, user: User | None = None) -> None:
    """Ends one evaluation and its solver, and nothing else. Only a retry takes it up again."""
    with events.locked(run.pk) as run:
        if run.is_trial:
            lifecycle.cancel(run, user)
        elif lifecycle.withdraw(run, run.evaluations.filter(number=number), reason=STOPPED_BY_HAND):
            audit_log.add(user, f"stopped evaluation {number}", run)
            lifecycle.revise(run)


def describe_solver_changes(run: Run) -> str:
    """What a user should know before a retry, if the project's solver is no longer the run's; else empty."""
    project, problem = run.project, run.problem
    before = files.manifest(run.files)
    now = {name: entry for name, entry in files.manifest(project.files).items() if is_for_solver(name, project.problem)}
    changed = sorted(name for name in before | now if before.get(name) != now.get(name))
    if len(changed) > NAMED_FILES:
        changed[NAMED_FILES:] = [f"{len(changed) - NAMED_FILES:,} more files"]
    if project.problem.solver != problem.solver:
        changed.append("the solver's settings")
    if not changed:
        return ""
    return f"Since {run} began, {', '.join(changed)} changed in the project. A retry still uses the old version."


def try_with_present_solver(run: Run, number: int, user: User | None) -> Evaluation:
    """A trial of an evaluation's design, with the project's problem and files as they are now."""
    point = run.evaluations.filter(number=number).values_list("point", flat=True).first()
    if point is None:
        raise InputError(f"the run has no evaluation {number}")
    return try_design(run.project, run.problem.design(unpack(point)), user)


def _append(run: Run, evaluations: list[Evaluation]) -> None:
    last = run.evaluations.aggregate(number=Max("number", default=0), generation=Max("generation", default=0))
    for number, evaluation in enumerate(evaluations, last["number"] + 1):
        evaluation.run, evaluation.number = run, number
        evaluation.generation = 0 if evaluation.origin == Evaluation.Origin.EARLIER else last["generation"]
    Evaluation.objects.bulk_create(evaluations)
    events.publish(run, events.EVALUATIONS, [evaluation.number for evaluation in evaluations])
    lifecycle.revise(run)

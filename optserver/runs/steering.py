"""Changing the course of a run without losing its history."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.problem import Problem, Solver
from optserver.core.space import Space
from optserver.formats.problem_file import with_targets
from optserver.runs import events, lifecycle, projects
from optserver.runs.models import Evaluation, Project, Run
from optserver.runs.models.evaluation import pack, unpack
from optserver.runs.outcomes import judge, settle
from optserver.storage import files
from optserver.teams import audit_log

Status = Evaluation.Status


@dataclass(frozen=True)
class EarlierResult:
    design: Mapping[str, Any]
    outputs: Mapping[str, Any] | None
    """None for a failure."""
    reason: str = ""
    seconds: float | None = None
    excluded: bool = False


def try_design(project: Project, design: Mapping[str, Any], user: User | None) -> Evaluation:
    """Evaluates one design, in a run of its own."""
    with transaction.atomic():
        return add_design(lifecycle.start(project, user, {"budget": 1}, is_trial=True), design)


def add_design(run: Run, design: Mapping[str, Any], user: User | None = None) -> Evaluation:
    """Queues a design of the user's own, which costs one evaluation of the budget. A run that had ended goes on."""
    with events.locked(run.pk) as run:
        problem = run.problem
        space = Space(problem)
        point = space.allowed_point(design)
        if twin := run.evaluations.filter(point=pack(point)).first():
            raise InputError(f"this design is already evaluation {twin.number}")
        if lifecycle.spent(run) >= problem.run.budget:
            raise InputError("the budget is used up; extend the run first")
        origin = Evaluation.Origin.BASELINE if space.is_baseline(point[None])[0] else Evaluation.Origin.USER
        evaluation = Evaluation(origin=origin, point=pack(point))
        _append(run, [evaluation])
        audit_log.add(user, f"added a design as evaluation {evaluation.number}", run)
        if run.has_ended:
            lifecycle.resume(run)
        return run.evaluations.get(number=evaluation.number)


def add_earlier(run: Run, results: Iterable[EarlierResult], user: User | None = None) -> int:
    """Adds results that cost no budget, through the same gate as any other, and says how many were new.

    A design that the run already has is passed over, so adding the same results twice does no harm.
    """
    problem, space = run.problem, Space(run.problem)
    offered: dict[bytes, Evaluation] = {}
    for result in results:
        point = pack(space.point(result.design))
        if point not in offered or offered[point].status != Status.OK:
            evaluation = Evaluation(origin=Evaluation.Origin.EARLIER, point=point, excluded=result.excluded)
            settle(evaluation, judge(problem, result.outputs, result.reason), result.outputs, result.seconds)
            offered[point] = evaluation
        _require_room(len(offered))
    with events.locked(run.pk) as run:
        known = {bytes(point) for point in run.evaluations.values_list("point", flat=True)}
        if new := [evaluation for point, evaluation in offered.items() if point not in known]:
            _require_room(len(known) - lifecycle.spent(run) + len(new))
            _append(run, new)
            audit_log.add(user, f"imported {len(new):,} earlier results", run)
    return len(new)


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
    """Queues failed evaluations again, all or some, at no cost in budget. Their attempts stay on record."""
    with events.locked(run.pk) as run:
        failed = run.evaluations.filter(status=Status.FAILED, excluded=False)
        if numbers is None:
            failed = failed.exclude(number__in=_not_allowed(run, failed))
        else:
            failed = failed.filter(number__in=numbers)
        cleared = {"reason": "", "failures": 0, "expiries": 0, "seconds": None, "finished_at": None}
        if queued := lifecycle.set_status(run, failed, Status.QUEUED, **cleared):
            audit_log.add(user, f"retried {len(queued):,} of the failures", run)
            lifecycle.revise(run)
            if run.has_ended:
                lifecycle.resume(run)
    return len(queued)


def _not_allowed(run: Run, evaluations: QuerySet[Evaluation]) -> list[int]:
    """The numbers of earlier results that could never be on the front, and so are worth no solver call."""
    space, earlier = Space(run.problem), evaluations.filter(origin=Evaluation.Origin.EARLIER)
    return [n for n, point in earlier.values_list("number", "point") if not space.allows(unpack(point)[None])[0]]


def continue_as_new(run: Run, problem: Problem, user: User | None) -> Run:
    """A run of a changed problem, on the same solver files, that starts from every result of this one."""
    before = run.problem
    if {v.name for v in problem.variables} != {v.name for v in before.variables}:
        raise InputError("a continued run needs the same variables; bounds, objectives and constraints may change")
    projects.require_permission(user, before, problem, files_changed=False)
    if _what_solves(problem) != _what_solves(before):
        raise InputError("solver: a continued run keeps it, or the old results would be wrong; start a new run instead")
    current = files.manifest(run.files) | files.manifest(run.project.files)  # a target is no part of the solver
    problem = with_targets(problem, lambda name: files.read(current, name))
    problem, entries = projects.ready(problem, files.manifest(run.files))
    with transaction.atomic():
        continued = lifecycle.start_on(run.project, problem, entries, user, parent=run)
        add_earlier(continued, _reusable(run, problem))
    return continued


def _what_solves(problem: Problem) -> object:
    return problem.solver and problem.solver.model_dump(exclude=set(Solver.FREE_KEYS))


def _reusable(run: Run, problem: Problem) -> Iterable[EarlierResult]:
    before = run.problem
    # An imported result has a curve objective's number without the curve, and that holds for its own target only.
    targets = {objective.name: (objective.curve, objective.target) for objective in before.objectives}
    stale = {o.name for o in problem.objectives if o.curve and targets.get(o.name) != (o.curve, o.target)}
    stale -= {objective.curve for objective in problem.objectives}
    finished = run.evaluations.filter(status__in=(Status.OK, Status.FAILED)).defer(None).order_by("number")
    for evaluation in finished.iterator():
        design = before.design(unpack(evaluation.point))
        try:
            problem.point(design)
        except InputError:  # a choice that is gone, or a fraction where there is now an integer
            continue
        outputs = {name: value for name, value in (evaluation.outputs or {}).items() if name not in stale}
        # A failure may pass now, as after a misspelt objective. A result that lacks a newly needed output is no
        # failure of its design, which may be solved again.
        if judge(problem, outputs).values is not None:
            yield EarlierResult(design, outputs, "", evaluation.seconds, evaluation.excluded)
        elif evaluation.status == Status.FAILED:
            yield EarlierResult(design, None, evaluation.reason, evaluation.seconds, evaluation.excluded)


def _append(run: Run, evaluations: list[Evaluation]) -> None:
    last = run.evaluations.aggregate(number=Max("number", default=0), generation=Max("generation", default=0))
    for number, evaluation in enumerate(evaluations, last["number"] + 1):
        evaluation.run, evaluation.number = run, number
        evaluation.generation = 0 if evaluation.origin == Evaluation.Origin.EARLIER else last["generation"]
    Evaluation.objects.bulk_create(evaluations)
    events.publish(run, events.EVALUATIONS, [evaluation.number for evaluation in evaluations])
    lifecycle.revise(run)

"""Starting, pausing, resuming and ending runs."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.runs import events, projects
from optserver.runs.models import Attempt, Checkpoint, Evaluation, Project, Run
from optserver.storage import files, wakeups
from optserver.teams import audit_log
from optserver.teams.names import checked_name

Status = Evaluation.Status
ADJUSTABLE = ("budget", "batch", "stop_after", "stop_at_value", "stop_when_stalled")


def start(project: Project, user: User | None, settings: Mapping[str, Any] | None = None, **fields: Any) -> Run:
    """A new run of the project as it stands. `settings` replace keys of its `[run]` table; `fields` are the Run's.

    To give it earlier results before its first step, call both inside one transaction.
    """
    problem = project.problem.with_settings(settings or {})
    return start_on(project, *projects.ready(problem, files.manifest(project.files)), user, **fields)


def start_on(project: Project, problem: Problem, entries: files.Manifest, user: User | None, **fields: Any) -> Run:
    """A new run of a problem that `projects.ready` passed."""
    with transaction.atomic():
        if Project.objects.select_for_update(no_key=True).only("deleted_at").get(pk=project.pk).deleted_at:
            raise InputError("the project is in the bin")
        run = Run.objects.create(
            project=project,
            number=(project.runs.aggregate(last=Max("number"))["last"] or 0) + 1,
            definition=problem.to_dict(),
            files=files.as_stored(entries),
            created_by=user,
            running_since=timezone.now(),
            **fields,
        )
        Checkpoint.objects.create(run=run)
        audit_log.add(user, f"continued {run.parent}" if run.parent else "started the run", run)
        wakeups.notify(wakeups.COORDINATOR)
    return run


def pause(run: Run, message: str = "", user: User | None = None) -> None:
    """Hands out no more work. Solvers under way finish, and their results are stored."""
    with events.locked(run.pk) as run:
        if run.state == Run.State.RUNNING:
            _move(run, Run.State.PAUSED, message)
            audit_log.add(user, "paused the run", run)


def resume(run: Run, user: User | None = None) -> None:
    """Goes on from where it paused or ended, with the designs that it had cancelled."""
    with events.locked(run.pk) as run:
        if run.state != Run.State.RUNNING:
            if set_status(run, run.evaluations.filter(status=Status.CANCELLED), Status.QUEUED):
                revise(run)
            run.forgiven = _own(run).filter(status=Status.FAILED, excluded=False).count()
            _move(run, Run.State.RUNNING)
            audit_log.add(user, "resumed the run", run)


def cancel(run: Run, user: User | None = None) -> None:
    """Ends the run, and the solvers under way."""
    with events.locked(run.pk) as run:
        release_leases(run, Status.CANCELLED)
        if not run.has_ended:
            end(run, Run.State.CANCELLED, "")
            audit_log.add(user, "cancelled the run", run)


def end(run: Run, state: Run.State, message: str) -> None:
    """Call it inside `events.locked`. Solvers under way finish, and their results are stored."""
    set_status(run, run.evaluations.filter(status=Status.QUEUED), Status.CANCELLED)
    _move(run, state, message)


def adjust(run: Run, settings: Mapping[str, Any], user: User | None = None) -> None:
    """Changes the budget, the batch or the stopping rules."""
    if fixed := [key for key in settings if key not in ADJUSTABLE]:
        raise InputError(f"{fixed[0]} cannot change during a run; continue it as a new run instead")
    with events.locked(run.pk) as run:
        problem = run.problem.with_settings(settings)
        if problem.run.budget < (used := spent(run)):
            raise InputError(f"budget: the run has already used {used:,}")
        for key in ADJUSTABLE:
            if (value := getattr(problem.run, key)) != getattr(run.problem.run, key):
                audit_log.add(user, f"cleared {key}" if value is None else f"set {key} to {value}", run)
        redefine(run, problem)


def extend(run: Run, budget: int, user: User | None = None) -> None:
    """Raises the budget to a new total, and goes on."""
    with transaction.atomic():
        adjust(run, {"budget": budget}, user)
        resume(run, user)


def rename(run: Run, name: str, user: User | None) -> None:
    """Without a name, a run goes by its number."""
    with events.locked(run.pk) as run:
        before, run.name = str(run), checked_name(name, required=False)
        run.save(update_fields=["name"])
        events.publish(run, events.RUN)
        audit_log.add(user, f"renamed {before}", run)


def spent(run: Run) -> int:
    return _own(run).count()


def _own(run: Run) -> QuerySet[Evaluation]:
    return run.evaluations.exclude(origin=Evaluation.Origin.EARLIER)


def redefine(run: Run, problem: Problem) -> None:
    """Call it inside `events.locked`, with a problem that has the same variables and outputs."""
    run.definition = problem.to_dict()
    run.save(update_fields=["definition"])
    revise(run)


def revise(run: Run) -> None:
    """Has the coordinator read the run afresh. Call it inside `events.locked`, after changing its history."""
    run.revision += 1
    run.save(update_fields=["revision"])
    events.publish(run, events.RUN)
    wakeups.notify(wakeups.COORDINATOR, wakeups.WORK)


def release_leases(run: Run, status: Evaluation.Status) -> None:
    """Takes back all that is under way. Call it inside `events.locked`. A result that comes anyway still counts."""
    Attempt.objects.filter(evaluation__run=run, state=Attempt.State.LEASED).update(state=Attempt.State.RELEASED)
    set_status(run, run.evaluations.filter(status=Status.RUNNING), status)


def set_status(run: Run, evaluations: QuerySet[Evaluation], status: Evaluation.Status, **fields: Any) -> list[int]:
    """Call it inside `events.locked`. Returns the numbers of the evaluations that it changed."""
    if numbers := list(evaluations.values_list("number", flat=True)):
        evaluations.update(status=status, **fields)
        events.publish(run, events.EVALUATIONS, numbers)
    return numbers


def _move(run: Run, state: Run.State, message: str = "") -> None:
    run.earlier_seconds = run.seconds
    run.running_since = timezone.now() if state == Run.State.RUNNING else None
    run.state, run.message, run.waiting = state, message, False
    run.save(update_fields=["state", "message", "earlier_seconds", "running_since", "forgiven", "waiting"])
    events.publish(run, events.RUN)
    wakeups.notify(wakeups.COORDINATOR, wakeups.WORK)

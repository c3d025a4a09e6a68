"""Starting, pausing, resuming and ending runs."""

import math
from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from optserver.core.costs import needs_confirming
from optserver.core.errors import InputError
from optserver.core.history import COST_ROUNDING
from optserver.core.problem import Problem
from optserver.core.stopping import StoppingRules
from optserver.runs import events, licences, outbox, projects, replay, results
from optserver.runs.models import Attempt, Checkpoint, Evaluation, Project, Run
from optserver.storage import files, wakeups
from optserver.teams import audit_log
from optserver.teams.names import checked_name

Status = Evaluation.Status
ADJUSTABLE = ("budget", "batch", *StoppingRules.model_fields)
BUDGET_USED = "The budget is used up."
BUDGET_LEFT = "Some of its budget is left. Resume it to go on."


def start(project: Project, user: User | None, settings: Mapping[str, Any] | None = None, **fields: Any) -> Run:
    """A new run of the project as it stands. `settings` replace keys of its `[run]` table; `fields` are the Run's.

    To give it earlier results before its first step, call both inside one transaction.
    """
    problem = project.problem.with_settings(settings or {})
    return start_on(project, *projects.ready(problem, files.manifest(project.files)), user, **fields)


def start_on(project: Project, problem: Problem, entries: files.Manifest, user: User | None, **fields: Any) -> Run:
    """A new run of a problem that `projects.ready` passed."""
    licences.require_enough(project.team, problem)
    with transaction.atomic():
        stored = Project.objects.select_for_update(no_key=True).defer("definition", "files").get(pk=project.pk)
        if stored.deleted_at:
            raise InputError("the project is in the bin")
        stored.last_run_number += 1
        stored.save(update_fields=["last_run_number"])
        run = Run(
            project=project,
            number=stored.last_run_number,
            files=files.as_stored(entries),
            created_by=user,
            **fields,
        )
        run.problem = problem
        run.save(force_insert=True)
        Checkpoint.objects.create(run=run)
        audit_log.add(user, f"continued {run.parent}" if run.parent else "started the run", run)
        wakeups.notify(wakeups.COORDINATOR)
    return run


def pause(run: Run, message: str = "", user: User | None = None) -> None:
    """Hands out no more work, not even what was requested so far. Solvers under way finish, and their results count."""
    with events.locked(run.pk) as run:
        if run.has_ended:
            return
        run.evaluations.filter(status__in=Evaluation.OPEN, requested=True).update(held=True)
        if run.state == Run.State.RUNNING or run.waiting:
            _move(run, Run.State.PAUSED, message)
            audit_log.add(user, "paused the run", run)
            if message and user is None and not run.problem.is_manual:  # it cannot go on, and says why
                outbox.tell_of_failure(run, "has had to pause")


def resume(run: Run, user: User | None = None) -> None:
    """Goes on from where it paused or ended, with the designs that it had cancelled."""
    with events.locked(run.pk) as run:
        if run.state != Run.State.RUNNING:
            set_status(run, run.evaluations.resumable(), Status.QUEUED)
            run.evaluations.filter(held=True).update(held=False)
            run.evaluations.exclude(not_before=None).update(not_before=None)
            run.forgiven = run.evaluations.own().filter(status=Status.FAILED, excluded=False).count()
            _move(run, Run.State.RUNNING)
            revise(run)
            audit_log.add(user, "resumed the run", run)


def stop(run: Run, user: User | None = None) -> None:
    """Ends the search as a stopping rule would."""
    with events.locked(run.pk) as run:
        if not run.has_ended:
            end(run, Run.State.FINISHED, f"Stopped by hand. {_describe_unconfirmed(run)}".rstrip())
            audit_log.add(user, "stopped the run", run)


def cancel(run: Run, user: User | None = None) -> None:
    """Ends the run, every request, and the solvers under way."""
    with events.locked(run.pk) as run:
        withdrawn = withdraw(run, run.evaluations.all())
        if not run.has_ended or run.waiting:
            _move(run, Run.State.CANCELLED, _describe_unconfirmed(run))
        elif not withdrawn:
            return
        revise(run)
        audit_log.add(user, "cancelled the run", run)


def _describe_unconfirmed(run: Run) -> str:
    """Whoever ends a run wants no further solve, which may take hours. So they are told what is left open."""
    if not (run.problem.chooses_levels and needs_confirming(replay.build_history(results.load(run)))):
        return ""
    return f"Its latest cheap results were not confirmed at {run.problem.name_fidelity(0)}, and do not count."


def end(run: Run, state: Run.State, message: str) -> None:
    """Ends the search. Call it inside `events.locked`. Solvers under way finish, and requests are still solved."""
    withdraw(run, run.evaluations.filter(status=Status.QUEUED).exclude(requested=True, held=False))
    _move(run, state, message)


def note_late_success(run: Run) -> None:
    """Call it inside `events.locked`, when a result comes for a run that has ended, and may say that none came."""
    if run.waiting or not (run.state == Run.State.FAILED or run.is_trial):
        return
    if _has_budget_left(run):
        _move(run, run.State(run.state), "Its first evaluations all failed, but one has succeeded since.")
    else:
        _move(run, Run.State.FINISHED, BUDGET_USED)


def adjust(run: Run, settings: Mapping[str, Any], user: User | None = None) -> None:
    """Changes the budget, the batch or the stopping rules."""
    if fixed := [key for key in settings if key not in ADJUSTABLE]:
        raise InputError(f"{fixed[0]} cannot change during a run; continue it as a new run instead")
    with events.locked(run.pk) as run:
        problem = run.problem.with_settings(settings)
        # Measured costs, and the solve that confirms cheap results, may have overrun the budget as it stands.
        if problem.run.budget != run.problem.run.budget and problem.run.budget < (used := spent(run)):
            raise InputError(f"budget: the run has already used {used:,}")
        for key in ADJUSTABLE:
            if (value := getattr(problem.run, key)) != getattr(run.problem.run, key):
                audit_log.add(user, f"cleared {key}" if value is None else f"set {key} to {value}", run)
        redefine(run, problem)


def extend(run: Run, budget: int, user: User | None = None) -> None:
    """Raises the budget to a new total, and goes on."""
    with events.locked(run.pk) as run:
        if budget <= run.problem.run.budget:
            raise InputError(f"budget: give a new total above the present {run.problem.run.budget:,}")
        adjust(run, {"budget": budget}, user)
        resume(run, user)


def rename(run: Run, name: str, user: User | None) -> None:
    """Without a name, a run goes by its number."""
    with events.locked(run.pk) as run:
        before, run.name = str(run), checked_name(name, required=False)
        run.save(update_fields=["name"])
        events.publish(run, events.RUN)
        audit_log.add(user, f"renamed {before}", run)


def is_busy(run: Run) -> bool:
    """Whether more results are to come without anyone's asking: it runs or waits its turn, or some work is open."""
    return run.state == Run.State.RUNNING or run.waiting or run.evaluations.wanted().exists()


def spent(run: Run) -> int:
    """The least budget that covers the costs so far."""
    return math.ceil(run.evaluations.sum_costs() - COST_ROUNDING)


def _has_budget_left(run: Run) -> bool:
    used = run.evaluations.sum_costs() - run.evaluations.resumable().sum_costs()
    return used + 1 <= run.problem.run.budget + COST_ROUNDING


def redefine(run: Run, problem: Problem) -> None:
    """Call it inside `events.locked`, with a problem that has the same variables and outputs."""
    run.problem = problem
    run.save(update_fields=["definition"])
    revise(run)


def revise(run: Run) -> None:
    """Has the coordinator read the run afresh. Call it inside `events.locked`, after changing its history."""
    run.revision += 1
    run.save(update_fields=["revision"])
    if run.message in (BUDGET_USED, BUDGET_LEFT):
        run.message = BUDGET_LEFT if _has_budget_left(run) else BUDGET_USED
        run.save(update_fields=["message"])
    events.publish(run, events.RUN)
    wakeups.notify(wakeups.COORDINATOR, wakeups.WORK)


def withdraw(run: Run, evaluations: QuerySet[Evaluation], **fields: Any) -> list[int]:
    """Takes back those that are open, and returns their numbers. Call it inside `events.locked`.

    A retry becomes what it was: failed or pruned. The others are cancelled, and get `fields`. A result that comes
    anyway still counts.
    """
    still_open = evaluations.filter(status__in=Evaluation.OPEN)
    _release_leases(still_open)
    retries = set_status(run, still_open.filter(pruning__isnull=False), Status.PRUNED)
    retries += set_status(run, still_open.exclude(finished_at=None), Status.FAILED)
    return retries + set_status(run, still_open, Status.CANCELLED, **fields)


def take_back_leases(run: Run) -> None:
    """For a run whose workers are gone. Call it inside `events.locked`."""
    running = run.evaluations.filter(status=Status.RUNNING)
    _release_leases(running)
    for evaluation in running:
        set_status(run, running.filter(pk=evaluation.pk), evaluation.status_without_attempt(run))


def _release_leases(evaluations: QuerySet[Evaluation]) -> None:
    Attempt.objects.filter(evaluation__in=evaluations, state=Attempt.State.LEASED).update(state=Attempt.State.RELEASED)


def set_status(run: Run, evaluations: QuerySet[Evaluation], status: Evaluation.Status, **fields: Any) -> list[int]:
    """Call it inside `events.locked`. Returns the numbers of the evaluations that it changed."""
    if numbers := list(evaluations.values_list("number", flat=True)):
        evaluations.update(status=status, **fields)
        events.publish(run, events.EVALUATIONS, numbers)
    return numbers


def _move(run: Run, state: Run.State, message: str = "") -> None:
    is_news = run.state != state
    run.state, run.message, run.waiting, run.deferred_since = state, message, False, None
    run.save(update_fields=["state", "message", "forgiven", "waiting", "deferred_since"])
    if is_news:
        outbox.tell_of_ending(run)
    events.publish(run, events.RUN)
    wakeups.notify(wakeups.COORDINATOR, wakeups.WORK)

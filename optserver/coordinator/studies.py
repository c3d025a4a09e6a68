"""Starting and steering studies.

A study's runs are ordinary runs, all made at once so that they share one problem and one snapshot. They wait, paused,
and the coordinator lets in a few at a time: a large study then costs it little, and does not crowd out other runs.
"""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field

from optserver.core import study_grid
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.schema import Table
from optserver.core.settings import STUDY_SEEDS
from optserver.core.variables import Text, Whole
from optserver.dispatch import eligibility
from optserver.runs import events, lifecycle, projects
from optserver.runs.models import Evaluation, Project, Run, Study
from optserver.runs.models.run import RunQuerySet
from optserver.storage import files, wakeups
from optserver.teams import audit_log

State = Run.State
WAITING = "It waits for its turn in the study."
MOST_AT_ONCE = 32  # runs of one study; each keeps several slots busy


class StudySettings(Table):
    """What a user asks of a study."""

    name: Text = ""
    seeds: Whole = Field(STUDY_SEEDS, description="Each variant runs with the seeds from 1 to this")
    grid: dict[str, list[Any]] = Field({}, description="For some keys of [run], the values to combine")
    settings: dict[str, Any] = Field({}, description="Keys of [run] to replace in every run, such as budget")

    def restore_budget(self, problem: Problem, asked: int) -> Problem:
        """A run's budget shrinks to the size of its plan. That size does not hold for other algorithms or levels."""
        return problem.with_settings({"budget": asked}) if self.grid.keys() & {"algorithm", "levels"} else problem


def start(project: Project, user: User | None, plan: StudySettings) -> Study:
    asked = project.problem.with_settings(plan.settings)
    problem, entries = projects.ready(asked, files.manifest(project.files))
    problem = plan.restore_budget(problem, asked.run.budget)
    with transaction.atomic():
        study = create(project, user, plan, study_grid.variants(problem, plan.grid, plan.seeds))
        fill(study, problem, entries, plan.seeds)
        resume(study)
        audit_log.add(user, "started the study", study)
    return study


def create(project: Project, user: User | None, plan: StudySettings, variants: Sequence[study_grid.Variant]) -> Study:
    if project.problem.is_manual:
        raise InputError("a study repeats a run many times over, so it needs a solver; this project's runs are manual")
    varied = [key for key, values in plan.grid.items() if len(values) > 1]
    name = plan.name.strip() or f"Study of {', '.join(varied) or 'seeds'}"[:200]
    pairs = [list(variant.items()) for variant in variants]  # PostgreSQL does not keep the order of an object's keys
    return Study.objects.create(project=project, name=name, variant_pairs=pairs, created_by=user)


def fill(study: Study, problem: Problem, entries: files.Manifest, seeds: int) -> None:
    """Makes the runs that the study lacks, paused. Call it inside a transaction."""
    taken = set(study.runs.values_list("place", flat=True))
    for place in range(seeds * len(study.variants)):
        if place not in taken:
            settings = study.settings_at(place)
            fields = {"study": study, "place": place, "name": study_grid.label(settings)[:200]}
            lifecycle.pause(lifecycle.start_on(study.project, problem.with_settings(settings), entries, None, **fields))


def runs_of(study: Study) -> QuerySet[Run]:
    return Run.objects.filter(study=study, deleted_at=None).order_by("place")


def listed(project: Project) -> list[tuple[Study, Run.State]]:
    return [(study, state(study)) for study in project.studies.filter(deleted_at=None)]


def state(study: Study) -> Run.State:
    """Running while any run is, or waits to; else the first of paused, cancelled and finished that any run is in."""
    found = {State.RUNNING if waiting else own for own, waiting in runs_of(study).values_list("state", "waiting")}
    order = (State.RUNNING, State.PAUSED, State.CANCELLED, State.FINISHED, State.FAILED)
    return next((candidate for candidate in order if candidate in found), State.CANCELLED)


def pause(study: Study, message: str = "", user: User | None = None) -> None:
    with transaction.atomic():
        _stop_waiting(study, message)
        for run in runs_of(study).filter(state=State.RUNNING):
            lifecycle.pause(run, message)
        audit_log.add(user, "paused the study", study)


def resume(study: Study, user: User | None = None) -> None:
    """Every run that has not finished waits for its turn again."""
    with transaction.atomic():
        enqueue(runs_of(study).exclude(state=State.FINISHED))
        audit_log.add(user, "resumed the study", study)


def enqueue(runs: QuerySet[Run]) -> None:
    runs.filter(state=State.PAUSED).update(message=WAITING)
    runs.exclude(state=State.RUNNING).update(waiting=True)
    wakeups.notify(wakeups.COORDINATOR)


def cancel(study: Study, user: User | None = None) -> None:
    with transaction.atomic():
        _stop_waiting(study, "")
        for run in runs_of(study):
            lifecycle.cancel(run)
        audit_log.add(user, "cancelled the study", study)


def _stop_waiting(study: Study, message: str) -> None:
    study.runs.filter(waiting=True, state=State.PAUSED).update(message=message)
    study.runs.filter(waiting=True).update(waiting=False)


def admit(runs: RunQuerySet) -> None:
    """Starts those of a coordinator's runs whose turn in their study has come."""
    waiting = runs.outside_the_bin().filter(waiting=True)
    for study in Study.objects.filter(pk__in=waiting.values("study")):
        if failed := _hopeless_run(study):
            pause(study, failed.message)
        elif first := (queue := waiting.filter(study=study).order_by("place")).first():
            at_once = min(max(eligibility.slots_for(first, eligibility.available()), 2), MOST_AT_ONCE)
            for run in queue[: max(at_once - runs_of(study).filter(state=State.RUNNING).count(), 0)]:
                with events.locked(run.pk) as current:
                    if current.waiting:
                        lifecycle.resume(current)


def _hopeless_run(study: Study) -> Run | None:
    """A run that has failed, if nothing in the whole study has succeeded: the solver is then likely to be broken."""
    failed = runs_of(study).filter(state=State.FAILED, waiting=False).first()
    successes = Evaluation.objects.filter(run__study=study, status=Evaluation.Status.OK)
    return failed if failed and not successes.exists() else None

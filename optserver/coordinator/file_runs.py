"""The run that a problem file stands for: the same file, seed and algorithm find the same run again."""

from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.solver import Solver
from optserver.formats.archive import SETTINGS_OF_FORMAT_1
from optserver.formats.snapshot import is_export
from optserver.formats.template_rounding import round_to_formats
from optserver.runs import events, licences, lifecycle, projects, solver_order
from optserver.runs.models import Project, Run
from optserver.storage import files
from optserver.teams.models import Team
from optserver_worker.job import EMPTY_FOLDER

TEAM = "Command line"  # it has no members, so only administrators see it
# Logs grow and folders fill while a run goes on, which is no edit to the problem.
CHANGING = ("*.log", "slurm-*.out", "nohup.out", EMPTY_FOLDER)
# What may differ when a run goes on. None of it changes what a design's result is.
FREE_KEYS = {
    "name": True,
    "description": True,
    "solver": set(Solver.FREE_KEYS),
    "run": set(lifecycle.ADJUSTABLE),
}


def command_line_team() -> Team:
    return Team.objects.filter(name=TEAM, memberships=None).first() or Team.objects.create(name=TEAM)


def source_of(path: Path) -> str:
    """What its project is known by. A link to a problem file is a problem of its own, with the link's folder."""
    return str(path.parent.resolve() / path.name)


class ProblemFile:
    def __init__(self, path: Path, settings: Mapping[str, Any], leave_out: Collection[Path] = ()) -> None:
        """`settings` replace keys of its `[run]` table. `leave_out` are files that the command writes or reads."""
        self._path, self._source = path, source_of(path)
        self._left_out = {file.resolve() for file in leave_out}
        self._written, self._all_files = projects.read_folder(path, leave_out, settings)
        self.asked = self._written.with_settings(settings)
        self.problem, self.files = projects.ready(self.asked, self._all_files)

    def locate_targets(self) -> dict[str, list[Path]]:
        """The tables that its curves are fitted to, by what a message calls each curve."""
        found: dict[str, list[Path]] = {}
        for fitted in self._written.fitted_curves:
            if isinstance(fitted.target, str):
                found.setdefault(f"the curve {fitted.curve}", []).append(self._path.parent / fitted.target)
        return found

    def set_licences(self, counts: Collection[str]) -> None:
        """Each is NAME=SEATS, and holds for all runs of the project's team until it is set again."""
        if counts or licences.list_needs(self.problem):
            project = self.known_projects().first()
            team = project.team if project else command_line_team()
            for name, _, seats in (count.rpartition("=") for count in counts):
                if not name:
                    raise InputError(f"--licence should read like ansys=2, not '{seats}'")
                licences.set_seats(team, name, seats, None)
            licences.require_enough(team, self.problem)

    def last_run(self) -> Run | None:
        """The run to go on with, if there is one. Refuses if the problem has changed since."""
        wanted = self.problem.run
        runs = Run.objects.filter(project__in=self.known_projects(), deleted_at=None, study=None)
        for run in runs.filter(created_by=None, is_trial=False, parent=None).order_by("-created_at"):
            if (run.problem.run.algorithm, run.problem.run.seed) == (wanted.algorithm, wanted.seed):
                self.require_unchanged(run, self.problem)
                return run
        return None

    def require_unchanged(self, run: Run, problem: Problem) -> None:
        if changes := list(self._changes_since(run, problem)):
            kind = "study" if run.study_id else "run"
            raise InputError(
                f"{self._path}: since its {kind} began, {'; '.join(changes[:10])}. "
                f"Undo that to go on with the {kind}, or add --new to start another."
            )

    def known_projects(self) -> QuerySet[Project]:
        return Project.objects.filter(source=self._source, deleted_at=None)

    def new_run(self) -> Run:
        """Paused, so that a server on the same data folder leaves it alone until its command owns it."""
        with transaction.atomic():
            run = lifecycle.start_on(self.project(), self.problem, self.files, None)
            lifecycle.pause(run)
        return run

    def project(self) -> Project:
        """The file's project, brought up to date."""
        if project := self.known_projects().first():
            return projects.update(project, self._written, self._all_files, None)
        return projects.create(command_line_team(), self._written, self._all_files, None, self._source)

    def go_on(self, run: Run) -> None:
        with transaction.atomic():
            take_over(run, self.problem)
            lifecycle.resume(run)

    def _changes_since(self, run: Run, problem: Problem) -> Iterator[str]:
        before, now = _what_decides_results(run.problem), _what_decides_results(_keep_old_defaults(run, problem))
        yield from (f"{place} changed" for place in _differences(before, now, ""))
        if before == now:
            yield from _changes_of_equal_values(run.problem, problem)
        for name, entry in files.manifest(run.files).items():
            may_change = any(fnmatch(PurePosixPath(name).name, pattern) for pattern in CHANGING)
            if may_change or (self._path.parent / name).resolve() in self._left_out:
                continue
            # An earlier release took a study's export into the snapshot.
            if self.files.get(name) != entry and not is_export(files.path_of(entry.digest)):
                yield f"{name} was {'edited' if name in self.files else 'removed'}"


def take_over(run: Run, problem: Problem) -> bool:
    """Gives the run the keys that may change, and says whether any did. The budget never falls below what is spent."""
    with events.locked(run.pk) as run:
        budget = max(problem.run.budget, lifecycle.spent(run))
        problem = _keep_old_defaults(run, problem).with_settings({"budget": budget})
        if changed := problem.to_dict() != run.problem.to_dict():
            lifecycle.redefine(run, problem)
    return changed


def _keep_old_defaults(run: Run, problem: Problem) -> Problem:
    """A run that was stored before there was some key goes on as it began, unless its file now sets that key."""
    if not any(variable.rounding for variable in run.problem.variables):
        problem = round_to_formats(problem, {})
    written, stored = problem.run.to_dict(), run.problem.run
    unset = {key: value for key, value in SETTINGS_OF_FORMAT_1.items() if key not in written}
    return problem.with_settings({key: value for key, value in unset.items() if getattr(stored, key) == value})


def _what_decides_results(problem: Problem) -> dict[str, Any]:
    return problem.model_dump(exclude=FREE_KEYS)  # type: ignore[arg-type]


def _changes_of_equal_values(before: Problem, now: Problem) -> Iterator[str]:
    """A solver may tell 2 from 2.0, and one that goes by position would mix up values that are reordered."""
    old, new = solver_order.list_kinds(before), solver_order.list_kinds(now)
    yield from (f"the type of {name} changed" for name in old if old[name] != new[name])
    if now.solver and now.solver.protocol != "json" and list(old) != list(new):
        yield "the order of the values changed"


def _differences(before: Any, now: Any, place: str) -> Iterator[str]:
    """Where two problems differ, named as errors name a place."""
    if before == now:
        return
    if isinstance(before, dict) and isinstance(now, dict) and not place.endswith("target"):
        for key in before | now:
            yield from _differences(before.get(key), now.get(key), f"{place}, {key}" if place else key)
    elif place in ("variables", "objectives", "constraints") and len(before) == len(now):
        for old, new in zip(before, now, strict=True):
            yield from _differences(old, new, f"{place} '{old['name']}'")
    else:
        yield place

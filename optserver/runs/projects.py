"""Creating and changing projects. Pages, the API and the command line all come through here."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction

from optserver.core.cases import split_name
from optserver.core.errors import InputError, Mistake, Place, naming
from optserver.core.paths import inner_path
from optserver.core.plans import fit_budget
from optserver.core.problem import Problem
from optserver.core.readiness import check_readiness
from optserver.core.schema import refusal, suggestion
from optserver.core.variables import Value
from optserver.formats import snapshot
from optserver.formats.problem_file import read_with_folder, with_targets
from optserver.formats.template_review import TemplateReview
from optserver.formats.template_rounding import round_to_formats
from optserver.runs.models import Project
from optserver.storage import files
from optserver.teams import audit_log
from optserver.teams.models import Team
from optserver_worker import solvers
from optserver_worker.job import FileEntry

NAME_BYTES = 255  # what a worker's file system takes
NAMED_CHANGES = 6  # in an entry of the audit log


def create(team: Team, problem: Problem, entries: files.Manifest, user: User | None, source: str = "") -> Project:
    """`user` is None for whoever runs a command on the server's own account."""
    check_problem(problem)
    return restore(team, problem, entries, user, source)


def restore(team: Team, problem: Problem, entries: files.Manifest, user: User | None, source: str = "") -> Project:
    """A project whose problem was stored before, and so opens even if a new one like it would be refused."""
    project = Project(team=team, created_by=user, source=source)
    require_permission(user, None, problem, files_changed=True)
    audit_log.add(user, "created the project", _save(project, problem, entries))
    return project


def update(project: Project, problem: Problem, entries: files.Manifest | None, user: User | None) -> Project:
    """Replaces the problem and, unless `entries` is None, the files. Runs keep their own copies."""
    with transaction.atomic():
        stored = locked(project)
        before = files.manifest(stored.files)
        entries = before if entries is None else entries
        require_permission(user, stored.problem, problem, files_changed=entries != before)
        if problem != stored.problem:
            check_problem(problem)
        _save(project, problem, entries)
        if changes := list(_changes(stored, project)):
            more = f" and {len(changes) - NAMED_CHANGES} more" if len(changes) > NAMED_CHANGES else ""
            audit_log.add(user, f"changed {', '.join(changes[:NAMED_CHANGES])}{more}", project)
    return project


def change_files(
    project: Project, changes: Mapping[str, FileEntry | None], user: User | None, problem: Problem | None = None
) -> Project:
    """Adds or replaces files, removes those given as None, and leaves the rest. It may replace the problem too."""
    with transaction.atomic():
        stored = locked(project)
        entries = {name: entry for name, entry in (files.manifest(stored.files) | dict(changes)).items() if entry}
        return update(project, problem or stored.problem, entries, user)


def locked(project: Project) -> Project:
    """The project as it is stored, held until the transaction ends."""
    return Project.objects.select_for_update(no_key=True).get(pk=project.pk)


def read_folder(
    path: Path, leave_out: Collection[Path] = (), run_settings: Mapping[str, Any] = {}
) -> tuple[Problem, files.Manifest]:
    """A problem file, with its folder's files stored. Its targets stay paths, and it can run with `run_settings`."""
    with naming(path):
        problem, paths = read_with_folder(path, [*leave_out, settings.DATA_FOLDER], run_settings)
        if path.parent.resolve() == settings.DATA_FOLDER.resolve():
            raise InputError("lies in the data folder, all of which its solver would be given; choose another --data")
        entries = files.store_folder(paths)
        ready(problem.with_settings(run_settings), entries)
    return problem, entries


def ready(problem: Problem, entries: files.Manifest) -> tuple[Problem, files.Manifest]:
    """What a new run takes. Says what is wrong, or still missing."""
    check_problem(problem)
    problem, entries = read_for_run(problem, entries)
    review = review_templates(problem, entries)
    review.refuse_mistyped_fields()
    if (rounded := round_to_formats(problem, review.list_formatted_fields())) != problem:
        check_readiness(rounded)
    return fit_budget(rounded), entries


def review_templates(problem: Problem, entries: files.Manifest) -> TemplateReview:
    return TemplateReview(
        problem, {name: files.read(entries, name) for name in snapshot.list_templates(entries, problem)}
    )


def read_for_run(problem: Problem, entries: files.Manifest) -> tuple[Problem, files.Manifest]:
    """The problem with its targets read, and the solver's files."""
    if problem.solver is None:
        raise InputError("solver: a run needs one, as command, steps, python or builtin")
    snapshot.check_named_files(entries, problem)
    for_solver = {name: entry for name, entry in entries.items() if snapshot.is_for_solver(name, problem)}
    return with_targets(problem, lambda name: files.read(entries, name)), for_solver


def may_set_up_code(user: User | None) -> bool:
    return user is None or user.has_perm("teams.set_up_code")


def require_permission(user: User | None, before: Problem | None, after: Problem, files_changed: bool) -> None:
    """Whatever decides which code runs, or which text reaches it, takes the permission to set up code."""
    if after.solver is None or not after.solver.runs_code or may_set_up_code(user):
        return
    if (
        before is None
        or files_changed
        or _what_code_sees(before) != _what_code_sees(after)
        or _names_new_outputs(before, after)
    ):
        raise PermissionDenied(
            "Setting up a command or a Python solver, or changing its files, names, choices, cases, fidelities or "
            "outputs, takes a permission that an administrator grants."
        )


def _what_code_sees(problem: Problem) -> object:
    solver = problem.solver and problem.solver.model_dump(exclude={"timeout", "retries"})
    levels = [level.inputs for level in problem.fidelities]
    return solver, [(v.name, v.choices) for v in problem.variables], problem.reading_rules, problem.cases, levels


def _names_new_outputs(before: Problem, after: Problem) -> bool:
    """Whether the solver is asked for something new. A name inside a formula reaches it only in Dakota's parameters."""
    named = after.solver_outputs
    if not after.solver or after.solver.protocol != "dakota":
        named = [name for name in named if name in after.output_names]
    known = {split_name(name, before.case_names)[1] for name in before.solver_outputs}
    known.update(rule.name for rule in before.reading_rules)
    return any(split_name(name, after.case_names)[1] not in known for name in named)


def check_problem(problem: Problem) -> None:
    """Refuses a problem that no files could make run."""
    check_readiness(problem)
    if mistakes := list(_find_misfits_of_builtin(problem)):
        raise refusal(mistakes, problem)


def _find_misfits_of_builtin(problem: Problem) -> Iterator[Mistake]:
    """A built-in's outputs are known, so a wrong name need not wait for a failed run."""
    if problem.solver is None or (name := problem.solver.builtin) is None:
        return
    settings: dict[Place, dict[str, Value]] = {("solver",): {}}
    settings |= {("cases", index, "values"): case.values for index, case in enumerate(problem.cases)}
    settings |= {("fidelities", index, "values"): level.values for index, level in enumerate(problem.fidelities)}
    for place, options in settings.items():
        try:
            solvers.check(name, problem.solver.options | options, [variable.name for variable in problem.variables])
        except ValueError as error:
            yield Mistake(str(error), place)
            return
    builtin = solvers.BUILTINS[name]
    formulas, numbers = problem.formulas, [*builtin.outputs, *(o.name for o in problem.objectives if o.curve_names)]
    for section in ("objectives", "constraints"):
        for index, entry in enumerate(getattr(problem, section)):
            key, known, needed = "name", numbers, formulas.list_solver_outputs([entry.name])
            if curves := getattr(entry, "curve_names", None):
                key, known, needed = "curve", [*builtin.curves], curves
            elif entry.name in formulas.by_name:
                key, known = "formula", [*numbers, *builtin.curves, *formulas.given]
            for wanted in needed:
                if split_name(wanted, problem.case_names)[1] not in known:
                    yield Mistake(f"{name} returns no '{wanted}'; {suggestion(wanted, known)}", (section, index, key))


def check_files(entries: files.Manifest, problem: Problem) -> None:
    snapshot.check_sizes({name: entry.size for name, entry in entries.items()}, problem)
    for name in entries:
        if inner_path(name) != name:
            raise InputError(f"{name!r} is not a plain path")
        if any(len(part.encode()) > NAME_BYTES for part in name.split("/")):
            raise InputError(f"'{name[:40]}…': a file's or folder's name is limited to {NAME_BYTES} bytes")
        if clash := next((str(folder) for folder in PurePosixPath(name).parents if str(folder) in entries), None):
            raise InputError(f"'{clash}' is both a file and a folder")


def _changes(before: Project, after: Project) -> Iterator[str]:
    for old, new, phrase in (
        (before.definition, after.definition, "the problem's {}"),
        (before.files, after.files, "{}"),
    ):
        yield from (phrase.format(key) for key in old | new if old.get(key) != new.get(key))


def _save(project: Project, problem: Problem, entries: files.Manifest) -> Project:
    check_files(entries, problem)
    project.name, project.definition, project.files = problem.name, problem.to_dict(), files.as_stored(entries)
    project.problem = problem
    project.save(update_fields=None if project._state.adding else ["name", "definition", "files"])
    return project

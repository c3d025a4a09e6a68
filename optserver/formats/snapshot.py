"""Which files of a problem's folder a run keeps and gives to its solver."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from optserver.core import limits, study_grid
from optserver.core.errors import InputError
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver.formats import left_out
from optserver_worker.folders import MOST_DEPTH
from optserver_worker.job import EMPTY_FOLDER
from optserver_worker.protocols import is_protocol_file

MOST_FILES = 10_000
SHOWN_LINKS = 10
# How our own exports begin: a run as CSV or JSON, a study, and a project's archive or a backup by its first member.
TEXT_EXPORT_START = re.compile(
    rf'{",".join(EXPORT_COLUMNS)}|\{{"format": \d+, "run": \{{"id"|(\w+,)*{",".join(study_grid.EXPORT_COLUMNS)}'
)
ZIP_EXPORT_START = re.compile(rb"PK\x03\x04.{26}optserver-\w+\.json", re.DOTALL)
NARROW = "move the problem to a folder of its own, or list what the solver needs in [solver] files"
SHARE = "large files that the solver only reads belong in [solver] read_only"


class SizeTally:
    """Adds up a project's files, and refuses as soon as they pass a limit."""

    def __init__(self, problem: Problem, advice: str = SHARE) -> None:
        self._problem, self._advice = problem, advice
        self._copied = self._read_only = 0

    def add(self, name: str, size: int) -> None:
        if is_read_only(name, self._problem):
            self._read_only += size
            if self._read_only > limits.READ_ONLY_BYTES:
                raise InputError(f"a project's read-only files are limited to {limits.READ_ONLY_BYTES >> 30} GB")
        else:
            self._copied += size
            if self._copied > limits.PROJECT_BYTES:
                raise InputError(f"a project's files are limited to {limits.PROJECT_BYTES >> 20} MB; {self._advice}")


def check_sizes(sizes: Mapping[str, int], problem: Problem) -> None:
    tally = SizeTally(problem)
    for name, size in sizes.items():
        tally.add(name, size)


def select_files(folder: Path, problem: Problem, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """The targets, and what the solver needs, by their path inside the folder."""
    folder = folder.resolve()
    chosen = {f.target: folder / f.target for f in problem.fitted_curves if isinstance(f.target, str)}
    if problem.solver is None or not problem.solver.runs_code:
        return chosen
    tally, roots = SizeTally(problem, f"{SHARE}; otherwise {NARROW}"), _find_roots(folder, problem)
    old_results = {output.file for output in problem.outputs}
    for path in _walk(folder, roots, {path.resolve() for path in leave_out}):
        name = path.relative_to(folder).as_posix()
        if not is_for_solver(name, problem):
            continue
        if path.name != EMPTY_FOLDER and name not in old_results and _is_inside(path, roots) and not is_export(path):
            chosen[name] = path
            tally.add(name, path.stat().st_size)
        elif path.parent != folder:  # its folder stays, though all that is in it may be left out
            chosen[PurePosixPath(name).with_name(EMPTY_FOLDER).as_posix()] = Path(os.devnull)
        if len(chosen) > MOST_FILES:
            raise InputError(f"{folder} holds more than the limit of {MOST_FILES:,} files; {NARROW}")
    return chosen


def describe_links_left_out(folder: Path, problem: Problem) -> list[str]:
    """A line for each link that a solver may well look for, and will not find."""
    if problem.solver is None or not problem.solver.runs_code:
        return []
    folder = folder.resolve()
    roots = _find_roots(folder, problem)
    outside = (
        path for path in _walk(folder, roots, set()) if path.name != EMPTY_FOLDER and not _is_inside(path, roots)
    )
    names = [name for path in outside if is_for_solver(name := path.relative_to(folder).as_posix(), problem)]
    advice = "to copy what it leads to, list it in [solver] files"
    return [f"Left out: {name} is a link that leads out of the folder; {advice}." for name in names[:SHOWN_LINKS]]


def is_for_solver(name: str, problem: Problem) -> bool:
    """A protocol's own files never are: a stale result must not pass for a new one."""
    solver = problem.solver
    if solver is None or not solver.runs_code or is_protocol_file(name):
        return False
    patterns = (*(solver.files or ()), *solver.templates, *solver.read_only)
    return solver.files is None or any(_matches(name, pattern) for pattern in patterns)


def is_read_only(name: str, problem: Problem) -> bool:
    """A template or a target never is, even in a read-only folder: each is read whole."""
    solver = problem.solver
    if solver is None or not any(_matches(name, pattern) for pattern in solver.read_only):
        return False
    is_target = any(curve.target == name for curve in problem.fitted_curves if isinstance(curve.target, str))
    return not is_target and not any(_matches(name, pattern) for pattern in solver.templates)


def list_read_only(names: Collection[str], problem: Problem) -> list[str]:
    return [name for name in names if is_read_only(name, problem)]


def list_templates(names: Collection[str], problem: Problem) -> list[str]:
    patterns = problem.solver.templates if problem.solver else ()
    matches = (name for pattern in patterns for name in names if _matches(name, pattern))
    return [name for name in dict.fromkeys(matches) if not name.endswith(EMPTY_FOLDER) and is_for_solver(name, problem)]


def check_named_files(names: Collection[str], problem: Problem) -> None:
    """Every file that the solver's table names must be there."""
    if problem.solver is not None:
        for key in ("files", "templates", "read_only"):
            for pattern in getattr(problem.solver, key) or ():
                if not any(_matches(name, pattern) for name in names):
                    raise InputError(f"solver, {key}: no file inside the problem's folder matches '{pattern}'")


def _matches(name: str, pattern: str) -> bool:
    """A pattern that matches a folder takes all that is in it."""
    path = PurePosixPath(name)
    return any(str(part) == pattern or fnmatchcase(str(part), pattern) for part in (path, *path.parents[:-1]))


def _find_roots(folder: Path, problem: Problem) -> list[Path]:
    """Where files may come from: the folder, and the links that `files` or `read_only` names one by one."""
    solver = problem.solver
    named = [folder / name for name in (*(solver.files or ()), *solver.read_only)] if solver else []
    return [folder, *(path.resolve() for path in named if path.is_symlink())]


def _walk(folder: Path, roots: list[Path], leave_out: set[Path]) -> Iterator[Path]:
    """Files, links that lead outside the roots, and a stand-in for each folder that has neither."""

    def is_wanted(path: Path) -> bool:
        is_marked = any(os.path.lexists(path / mark) for mark in left_out.FOLDER_MARKS)
        name = PurePosixPath(path.relative_to(folder))
        return not left_out.explain(name, [name] if is_marked else []) and path.resolve() not in leave_out

    def loops(path: Path) -> bool:
        return path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())

    for root, folders, names in os.walk(folder, followlinks=True):
        if len(Path(root).relative_to(folder).parts) > MOST_DEPTH:
            raise InputError(f"{folder} holds folders that are nested more than {MOST_DEPTH} deep")
        below = [path for name in sorted(folders) if is_wanted(path := Path(root, name)) and not loops(path)]
        folders[:] = [path.name for path in below if _is_inside(path, roots)]
        found = [path for name in sorted(names) if (path := Path(root, name)).is_file() and is_wanted(path)]
        yield from (*found, *(path for path in below if not _is_inside(path, roots)))
        if not found and not below and Path(root) != folder:
            yield Path(root, EMPTY_FOLDER)


def _is_inside(path: Path, roots: list[Path]) -> bool:
    return any(map(path.resolve().is_relative_to, roots))


def is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(1000)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    return bool(ZIP_EXPORT_START.match(start) or TEXT_EXPORT_START.match(start.decode("utf-8-sig", "replace")))

"""Which files of a problem's folder a run keeps and gives to its solver."""

import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver_worker.job import EMPTY_FOLDER
from optserver_worker.protocols import PROTOCOL_FILES

MOST_FILES = 10_000
NOT_SOLVER_FOLDERS = ("pyvenv.cfg", "conda-meta", "optserver.sqlite3", "secret-key")  # environments and data folders
# How our own exports begin: a run as CSV, a run as JSON, and a project's archive or a backup by its first member.
EXPORT_START = re.compile(
    rb'.{0,3}%b|\{"format": \d+, "run": \{"id"|PK\x03\x04.{26}optserver-\w+\.json' % ",".join(EXPORT_COLUMNS).encode(),
    re.DOTALL,
)
NARROW = "move the problem to a folder of its own, or list what the solver needs in [solver] files"


def select_files(folder: Path, problem: Problem, leave_out: Collection[Path] = ()) -> dict[str, Path]:
    """The targets, and what the solver needs, by their path inside the folder."""
    folder = folder.resolve()
    chosen = {o.target: folder / o.target for o in problem.objectives if isinstance(o.target, str)}
    if problem.solver is None or not problem.solver.runs_code:
        return chosen
    size = 0
    old_results = {output.file for output in problem.outputs}
    for path in _walk(folder, {path.resolve() for path in leave_out}):
        name = path.relative_to(folder).as_posix()
        if not is_for_solver(name, problem):
            continue
        if path.name != EMPTY_FOLDER and name not in old_results and _is_inside(path, folder) and not _is_export(path):
            chosen[name], size = path, size + path.stat().st_size
        elif path.parent != folder:  # its folder stays, though all that is in it may be left out
            chosen[PurePosixPath(name).with_name(EMPTY_FOLDER).as_posix()] = Path(os.devnull)
        if size > limits.PROJECT_BYTES:
            raise InputError(f"{folder} holds more than the limit of {limits.PROJECT_BYTES >> 20} MB; {NARROW}")
        if len(chosen) > MOST_FILES:
            raise InputError(f"{folder} holds more than the limit of {MOST_FILES:,} files; {NARROW}")
    return chosen


def surprises(folder: Path, problem: Problem) -> Iterator[str]:
    """What a solver may well look for, and will not find."""
    folder = folder.resolve()
    for path in _walk(folder, set()) if problem.solver and problem.solver.runs_code else ():
        if is_for_solver(name := path.relative_to(folder).as_posix(), problem):
            if not _is_inside(path, folder):
                yield f"{name} is a link that leads out of the folder; copy it in, or have the solver use its full path"
            elif path.name in PROTOCOL_FILES:
                yield f"{name} has the name of a protocol's file; rename it if it is an input"


def is_for_solver(name: str, problem: Problem) -> bool:
    """A protocol's own files never are: a stale result must not pass for a new one."""
    solver = problem.solver
    if solver is None or not solver.runs_code or name in PROTOCOL_FILES:
        return False
    return solver.files is None or any(_matches(name, pattern) for pattern in (*solver.files, *solver.templates))


def list_templates(names: Collection[str], problem: Problem) -> list[str]:
    patterns = problem.solver.templates if problem.solver else ()
    matches = (name for pattern in patterns for name in names if _matches(name, pattern))
    return [name for name in dict.fromkeys(matches) if not name.endswith(EMPTY_FOLDER) and is_for_solver(name, problem)]


def check_named_files(names: Collection[str], problem: Problem) -> None:
    """Every file that the solver's table names must be there."""
    if problem.solver is not None:
        for key, patterns in (("files", problem.solver.files or ()), ("templates", problem.solver.templates)):
            for pattern in patterns:
                if not any(_matches(name, pattern) for name in names):
                    raise InputError(f"solver, {key}: no file inside the problem's folder matches '{pattern}'")


def _matches(name: str, pattern: str) -> bool:
    """A pattern that matches a folder takes all that is in it."""
    path = PurePosixPath(name)
    return any(str(part) == pattern or fnmatchcase(str(part), pattern) for part in (path, *path.parents[:-1]))


def _walk(folder: Path, leave_out: set[Path]) -> Iterator[Path]:
    """Files, links that lead outside, and a stand-in for each folder that has neither."""

    def wanted(path: Path) -> bool:
        return not path.name.startswith(".") and path.resolve() not in leave_out

    def holds_solver_files(path: Path) -> bool:
        loops = path.is_symlink() and path.parent.resolve().is_relative_to(path.resolve())
        marked = any(os.path.lexists(path / mark) for mark in NOT_SOLVER_FOLDERS)
        return wanted(path) and path.name != "__pycache__" and not loops and not marked

    for root, folders, names in os.walk(folder, followlinks=True):
        below = [path for name in sorted(folders) if holds_solver_files(path := Path(root, name))]
        folders[:] = [path.name for path in below if _is_inside(path, folder)]
        found = [path for name in sorted(names) if wanted(path := Path(root, name)) and path.is_file()]
        yield from (*found, *(path for path in below if not _is_inside(path, folder)))
        if not found and not below and Path(root) != folder:
            yield Path(root, EMPTY_FOLDER)


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder)


def _is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return EXPORT_START.match(file.read(100)) is not None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None

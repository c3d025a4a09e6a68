"""Reading and deleting what a solver has left, however deep, read-only or full of links it is."""

import contextlib
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

MOST_DEPTH = 100  # of folders within folders that are looked into; Python's own path functions recurse


def matching_files(folder: Path, patterns: list[str]) -> Iterator[tuple[str, Path]]:
    """The files that a project asks to keep, by their path in `folder`. A folder stands for all that is in it."""
    matches: set[Path] = set()
    for pattern in patterns:
        with contextlib.suppress(RecursionError, OSError):  # `**` in folders that are nested without end
            matches.update(folder.glob(pattern))
    shallow = (match for match in matches if len(match.parts) - len(folder.parts) <= MOST_DEPTH)
    inside = (match for match in shallow if match.exists() and match.resolve().is_relative_to(folder))
    for path in sorted({path for match in inside for path in _walk(match)}):
        name = path.relative_to(folder).as_posix()
        with contextlib.suppress(OSError):  # its path may be longer than the system takes
            if path.is_file() and name.isprintable() and path.resolve().is_relative_to(folder):
                yield name, path


def count_bytes(folder: Path) -> int:
    total = 0
    for path in _walk(folder):
        with contextlib.suppress(OSError):
            total += path.lstat().st_blocks * 512
    return total


def empty(folder: Path) -> None:
    """Leaves the folder itself in place, since processes that a Python solver keeps have it as their working folder."""
    for path in list_entries(folder):
        remove(path)


def list_entries(folder: Path) -> list[Path]:
    """Of a folder that a solver may have locked, deleted or replaced. It is an ordinary folder afterwards."""
    if folder.is_symlink() or folder.is_file():
        folder.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)
    return list(folder.iterdir())


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        with contextlib.suppress(OSError):
            path.unlink()
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, path.absolute()], stderr=subprocess.DEVNULL, check=False)


def _walk(path: Path, depth: int = 0) -> Iterator[Path]:
    """The path and all below it. Links below it are not followed."""
    yield path
    with contextlib.suppress(OSError):  # it is a file, or cannot be read
        if depth < MOST_DEPTH and not (depth and path.is_symlink()):
            for entry in path.iterdir():
                yield from _walk(entry, depth + 1)

"""The pictures that a solver draws, which are kept without being asked for."""

import contextlib
import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

MEDIA_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
MOST_PICTURES = 8  # of one solve
PICTURE_BYTES = 4 * 1024 * 1024  # of one that is kept without being asked for
MOST_ENTRIES = 20_000  # of a working folder that are looked at, from its top down


def find_media_type(name: str) -> str | None:
    """None for what is no picture."""
    return MEDIA_TYPES.get(PurePosixPath(name).suffix.lower())


class DrawnPictures:
    """Tells the pictures that a solver draws from those that it was given, which it may also draw anew."""

    def __init__(self, root: Path, given: Iterable[str]) -> None:
        self._given = {path: _find_stamp(path) for name in given if find_media_type(name) and (path := root / name)}

    def find(self, folder: Path) -> dict[str, Path]:
        """By their paths in `folder`. Of too many, as of an animation's frames, the latest are taken."""
        stamps = {
            path: stamp
            for entry in islice(_walk_files(folder), MOST_ENTRIES)
            if find_media_type(entry.name) and entry.path.isprintable()
            if (stamp := _find_stamp(path := Path(entry.path))) != self._given.get(path)
            if 0 < stamp[1] <= PICTURE_BYTES
        }
        latest = sorted(stamps, key=lambda path: (stamps[path][0], path))[-MOST_PICTURES:]
        return {path.relative_to(folder).as_posix(): path for path in sorted(latest)}


def _find_stamp(path: Path) -> tuple[int, int]:
    """When it was written, and its size."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size


def _walk_files(folder: Path) -> Iterator[os.DirEntry[str]]:
    """No link is followed, and no hidden folder entered."""
    folders = deque([] if folder.is_symlink() else [str(folder)])
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield entry
                elif entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    folders.append(entry.path)

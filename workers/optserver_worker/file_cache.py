"""A node's copies of project files. Each is fetched once, in parts, and a broken transfer goes on where it stopped."""

import contextlib
import errno
import hashlib
import os
import shutil
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from optserver_worker.errors import Trouble
from optserver_worker.folders import remove
from optserver_worker.job import DISK_FULL, FULL_BYTES, FileEntry
from optserver_worker.read_only_files import ReadOnlyFile

Fetch = Callable[[str, int], bytes]  # a digest and an offset, to the part of the content that starts there

FETCHED_BYTES = 4 * 1024 * 1024  # of one part
CACHE_SECONDS = 30 * 24 * 3600  # since a file was last used
CROWDED_SECONDS = 24 * 3600  # the same, once a new file does not fit


class FileCache:
    """Several processes may share `folder`, also from several hosts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._drop_unused(CACHE_SECONDS)

    def get(self, entry: FileEntry, fetch: Fetch) -> Path:
        """A file to make copies of."""
        path = self._folder / entry.digest
        if not _has_size(path, entry.size):
            with self._sole_fetcher(path) as partial:
                if not _has_size(path, entry.size):
                    self._download(entry, fetch, partial)
                    partial.replace(path)
        os.utime(path)
        return path

    def share(self, path: str, entry: FileEntry, fetch: Fetch) -> ReadOnlyFile:
        """A file to give to solvers. It is kept apart from those of `get`, so that no change can spread to a copy."""
        name, kind = Path(path).name, "program" if entry.executable else "read-only"
        folder = self._folder / f"{entry.digest}-{kind}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        if not (copy := ReadOnlyFile.find(folder, name, entry)):
            with self._sole_fetcher(folder) as partial:
                if not (copy := ReadOnlyFile.find(folder, name, entry)):
                    remove(folder)  # a changed copy makes room first
                    self._download(entry, fetch, partial)
                    # Another host may have been quicker, since its lock need not show here.
                    copy = ReadOnlyFile.find(folder, name, entry) or ReadOnlyFile.install(partial, folder, name, entry)
                    partial.unlink(missing_ok=True)
        os.utime(folder)
        return copy

    @contextlib.contextmanager
    def _sole_fetcher(self, target: Path) -> Iterator[Path]:
        """Yields the path of an unfinished download, which nobody else writes to meanwhile."""
        lock, writer = FileLock(f"{target}.lock"), socket.gethostname()
        with self._thread_locks[target.name]:
            try:
                lock.acquire()
            except (NotImplementedError, OSError):  # some cluster file systems have no locks
                writer = uuid4().hex
            try:
                yield Path(f"{target}.{writer}.part")
            finally:
                lock.release()

    def _download(self, entry: FileEntry, fetch: Fetch, partial: Path) -> None:
        with partial.open("a+b") as file:
            file.seek(0)
            hashed = hashlib.file_digest(file, "sha256")
            self._require_room(entry.size - file.tell())
            while file.tell() < entry.size and (part := fetch(entry.digest, file.tell())):
                hashed.update(part)
                file.write(part)
            file.flush()
            os.fsync(file.fileno())
        if hashed.hexdigest() != entry.digest:
            partial.unlink()
            raise Trouble("a project file arrived damaged")

    def _require_room(self, size: int) -> None:
        """Before a large download, which would otherwise fill the disk for every solver."""

        def fits() -> bool:
            return size <= FETCHED_BYTES or size + FULL_BYTES <= shutil.disk_usage(self._folder).free

        if not fits():
            self._drop_unused(CROWDED_SECONDS)
        if not fits():
            raise OSError(errno.ENOSPC, DISK_FULL)

    def _drop_unused(self, seconds: float) -> None:
        for path in self._folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                may_be_held = path.suffix == ".lock" and seconds < CACHE_SECONDS
                if time.time() - path.stat().st_mtime > seconds and not may_be_held:
                    remove(path)


def _has_size(path: Path, size: int) -> bool:
    return path.is_file() and path.stat().st_size == size

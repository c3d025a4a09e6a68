"""A worker's folders: the cache of project files, a working folder for each slot, and recent failures."""

import contextlib
import errno
import math
import os
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from optserver_worker.errors import Interrupted, SolverFailure, Trouble
from optserver_worker.file_cache import Fetch, FileCache
from optserver_worker.folders import count_bytes, empty, list_entries, remove
from optserver_worker.job import DISK_FULL, EMPTY_FOLDER, FULL_BYTES, Job
from optserver_worker.protocols import is_protocol_file, templates
from optserver_worker.read_only_files import ReadOnlyFile

CACHE = "files"
FAILURES_KEPT = 20
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class Workspace:
    """Several workers may share `root`. Each has a folder of its own under `work`, locked while it lives."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        cache, self._failed, work = (self.root / name for name in (CACHE, "failed", "work"))
        for folder in (cache, self._failed, work):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._own = work / f"{socket.gethostname()}-{uuid4().hex[:8]}"
        self._lock = FileLock(f"{self._own}.lock", thread_local=False)
        with contextlib.suppress(NotImplementedError, OSError):  # some cluster file systems have no locks
            self._lock.acquire()
        self.cache = FileCache(cache)
        self._failure_bytes: dict[Path, int] = {}
        self._setting_aside = threading.Lock()
        self._room_made_at = -math.inf
        self._clear_leftovers()

    def close(self) -> None:
        remove(self._own)
        Path(self._lock.lock_file).unlink(missing_ok=True)
        self._lock.release()

    def slot_folder(self) -> Path:
        return self._own / uuid4().hex[:6]

    def fetch_files(self, job: Job, fetch: Fetch) -> None:
        """For a job that will be laid out where no server can be reached."""
        read_only = set(job.solver.read_only)
        for path, entry in job.files.items():
            if path in read_only:
                self.cache.share(path, entry, fetch)
            else:
                self.cache.get(entry, fetch)

    def lay_out(self, job: Job, folder: Path, fetch: Fetch) -> dict[str, ReadOnlyFile]:
        """Makes `folder` a fresh copy of the job's snapshot, with its templates filled in.

        Its read-only files are links to the cache. They are returned by their paths.
        """
        empty(folder)
        read_only, shared = set(job.solver.read_only), {}
        results = {rule.file for rule in job.outputs}  # an old one would pass for the solver's
        for path, entry in job.files.items():
            target = _inside(folder, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            if is_protocol_file(path) or path in results or target.name == EMPTY_FOLDER:
                continue
            if path in read_only:
                shared[path] = self.cache.share(path, entry, fetch)
                target.symlink_to(shared[path].path)
            else:
                shutil.copyfile(self.cache.get(entry, fetch), target)
                if entry.executable:
                    target.chmod(0o755)
        for path in job.solver.templates:
            if not (target := _inside(folder, path)).is_file():
                raise SolverFailure(f"the template {path} is not among the project's files")
            target.write_bytes(templates.fill(target.read_bytes(), job.design, job.solver.delimiters))
        return shared

    def set_aside(self, job: Job, folder: Path) -> Path | None:
        """Keeps a failed evaluation's files for a look. Returns their new folder, unless they are too large to keep."""
        kept = self._failed / f"{job.run.hex[:8]}-{job.number}-{job.lease.hex[:6]}"
        with self._setting_aside, contextlib.suppress(OSError):  # another worker may be clearing too
            kept.mkdir(exist_ok=True)
            for path in list_entries(folder):
                with contextlib.suppress(PermissionError):  # a read-only folder cannot be moved
                    path.rename(kept / path.name)
            self._drop_old_failures()
        return kept if kept.exists() else None

    def is_full(self) -> bool:
        return shutil.disk_usage(self.root).free < FULL_BYTES

    @contextlib.contextmanager
    def taking_blame(self, since: float) -> Iterator[None]:
        """An error of this machine is no failure of the design, whose job began at that monotonic time."""
        try:
            yield
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise Trouble(str(error)) from error
            if self.make_room(since):
                raise Interrupted from error  # it is given back, and nothing keeps this worker from trying again
            raise Trouble(f"{DISK_FULL} ({self.root})") from error

    def make_room(self, since: float) -> bool:
        """Deletes the folders of failures. Returns whether any have been deleted for room since that monotonic time."""
        with self._setting_aside:
            for folder in self._failed.glob("*"):
                remove(folder)
                if not folder.exists():
                    self._room_made_at = time.monotonic()
            return self._room_made_at > since

    def _drop_old_failures(self) -> None:
        """Together they never take more room than they leave."""
        oldest_first = sorted(self._failed.iterdir(), key=lambda path: path.stat().st_mtime)
        sizes = self._failure_bytes = {
            path: self._failure_bytes.get(path) or count_bytes(path) for path in oldest_first
        }
        for path in oldest_first:
            if len(sizes) > FAILURES_KEPT or sum(sizes.values()) + FULL_BYTES > shutil.disk_usage(self.root).free:
                remove(path)
                del sizes[path]

    def _clear_leftovers(self) -> None:
        # A lock may not show on another host, so only this host's folders are judged.
        for lock in self._own.parent.glob(f"{socket.gethostname()}-????????.lock"):
            folder = lock.with_suffix("")
            if folder != self._own and folder.exists():
                with contextlib.suppress(NotImplementedError, OSError), FileLock(lock, timeout=0):
                    remove(folder)
                    lock.unlink()


def write_whole(path: Path, content: bytes, durable: bool) -> None:
    """A reader finds all of `content` or no file. If `durable`, that holds after a power cut too."""
    handle, partial = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            if durable:
                os.fsync(handle)
        Path(partial).replace(path)
    except OSError:
        Path(partial).unlink(missing_ok=True)
        raise


def _inside(folder: Path, path: str) -> Path:
    if Path(path).is_absolute() or ".." in Path(path).parts:
        raise SolverFailure(f"{path} lies outside the project's folder")
    return folder / path

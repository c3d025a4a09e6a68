"""A node's one copy of a read-only file, and the record by which a change to it shows without reading it.

Permissions stop most solvers from writing to it, but neither root nor one that runs chmod.
"""

import contextlib
import hashlib
import os
import stat
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from optserver_worker.errors import SolverFailure, TryLater
from optserver_worker.job import FileEntry

BACKDATED_SECONDS = 2  # so that any write gives another time, also where a file system counts whole seconds


class _Record(NamedTuple):
    """Of the copy while it was known to be right."""

    version: int  # new with each fetch
    size: int
    written: int
    touched: int  # the kernel's time of any change, which no program can set


@dataclass(frozen=True)
class ReadOnlyFile:
    """The copy as an evaluation was given it."""

    folder: Path
    name: str  # its own, since a solver may resolve the link and go by the extension
    entry: FileEntry
    version: int

    @property
    def path(self) -> Path:
        return self.folder / "content" / self.name

    @classmethod
    def install(cls, whole: Path, folder: Path, name: str, entry: FileEntry) -> "ReadOnlyFile":
        """`whole` has the entry's content, and is moved."""
        copy = cls(folder, name, entry, uuid4().int)
        copy.path.parent.mkdir(parents=True, exist_ok=True)
        (folder / "record").unlink(missing_ok=True)
        os.utime(whole, (time.time(), time.time() - BACKDATED_SECONDS))
        whole.chmod(copy._mode)
        whole.replace(copy.path)
        copy._write_record(copy._describe())
        return copy

    @classmethod
    def find(cls, folder: Path, name: str, entry: FileEntry) -> "ReadOnlyFile | None":
        """None unless there is a copy that has not been changed."""
        record = _read_record(folder)
        return copy if record and (copy := cls(folder, name, entry, record.version)).is_intact() else None

    def note_use(self) -> None:
        """The cache drops files by the time of their last use."""
        with contextlib.suppress(FileNotFoundError):
            os.utime(self.folder)

    def is_intact(self) -> bool:
        """Whether it has had the right content all the time since it was given out."""
        try:
            record, now = _read_record(self.folder), self._describe()
            if record is None or record._replace(touched=now.touched) != now:
                return False
            return record == now or self._check_content()
        except (FileNotFoundError, PermissionError):
            return False

    def _check_content(self) -> bool:
        """After a chmod or a new link, or a write whose time was set back."""
        if stat.S_IMODE(self.path.stat().st_mode) != self._mode:
            self.path.chmod(self._mode)
        before = self._describe()
        with self.path.open("rb") as file:
            is_right = hashlib.file_digest(file, "sha256").hexdigest() == self.entry.digest
        record = _read_record(self.folder)
        if record is None or record.version != self.version or self._describe().written != before.written:
            return False
        if is_right:
            self._write_record(before)
        return is_right

    @property
    def _mode(self) -> int:
        return 0o555 if self.entry.executable else 0o444

    def _describe(self) -> _Record:
        with self.path.open("rb") as file:  # opening it makes NFS ask its server, and not its cache
            found = os.fstat(file.fileno())
        return _Record(self.version, found.st_size, found.st_mtime_ns, found.st_ctime_ns)

    def _write_record(self, record: _Record) -> None:
        draft = self.folder / uuid4().hex
        draft.write_text(" ".join(map(str, record)))
        draft.replace(self.folder / "record")


@contextlib.contextmanager
def require_intact(files: Mapping[str, ReadOnlyFile]) -> Iterator[None]:
    """Around a solve. With a file that was changed, neither its result nor its failure is the design's."""

    def check() -> None:
        if changed := next((name for name, file in files.items() if not file.is_intact()), None):
            raise TryLater(f"a solver changed a read-only file: {changed}. If it has to, take it out of read_only")

    try:
        yield
    except SolverFailure:
        check()
        raise
    check()


def _read_record(folder: Path) -> _Record | None:
    try:
        return _Record(*map(int, (folder / "record").read_text().split()))
    except (FileNotFoundError, TypeError, ValueError):  # a power cut may leave it empty
        return None

"""Results on disk, until the server has stored them."""

import contextlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from optserver_worker.folders import matching_files, remove
from optserver_worker.job import Report
from optserver_worker.workspace import write_whole

log = logging.getLogger(__name__)

ABANDONED_SECONDS = 24 * 3600
DURABLE_SECONDS = 1.0  # a quicker evaluation survives a killed worker, but is not worth a sync against a power cut


class Spool:
    """Reports are idempotent, so workers that share a spool need no lock: any of them may send any report."""

    def __init__(self, root: Path) -> None:
        self._folder = root.resolve() / "spool"
        self._in_memory: dict[UUID, dict[str, bytes]] = {}  # kept files for which the disk had no room
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in self._folder.glob("*/"):  # files kept by a worker that died before it had their report
            with contextlib.suppress(OSError):
                if not path.with_suffix(".json").exists() and time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    remove(path)

    def add(self, report: Report) -> None:
        try:
            content = report.model_dump_json().encode()
            write_whole(self._folder / f"{report.lease}.json", content, durable=report.seconds > DURABLE_SECONDS)
        except OSError as error:
            log.warning("A result is held only in memory until the server has it: %s", error)

    def keep(self, lease: UUID, name: str, content: bytes) -> None:
        path = self._folder / str(lease) / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content, durable=False)
        except OSError as error:
            log.warning("The kept file %s is held only in memory until the server has it: %s", name, error)
            self._in_memory.setdefault(lease, {})[name] = content

    def has_files(self, lease: UUID) -> bool:
        return lease in self._in_memory or (self._folder / str(lease)).exists()

    def kept(self, lease: UUID) -> Iterator[tuple[str, bytes]]:
        yield from self._in_memory.get(lease, {}).items()
        if (folder := self._folder / str(lease)).exists():
            for name, path in matching_files(folder, ["*"]):
                with contextlib.suppress(FileNotFoundError):  # another worker has sent it
                    yield name, path.read_bytes()

    def discard(self, lease: UUID) -> None:
        self._in_memory.pop(lease, None)
        with contextlib.suppress(OSError):
            (self._folder / f"{lease}.json").unlink()
        remove(self._folder / str(lease))

    def reports(self, older_than: float | None = None) -> Iterator[Report]:
        for path in self._folder.glob("*.json"):
            with contextlib.suppress(OSError, ValueError):  # sent meanwhile, or cut short by a power cut
                if older_than is None or time.time() - path.stat().st_mtime > older_than:
                    yield Report.model_validate_json(path.read_bytes())

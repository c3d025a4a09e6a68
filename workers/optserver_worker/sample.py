"""What a solver wrote when one design was tried, kept so that a user can point at the outputs in it."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from optserver_worker.folders import matching_files
from optserver_worker.job import PRINTED_FILES, SAMPLE_BYTES
from optserver_worker.protocols import PROTOCOL_FILES

CLOCK_TICK = 0.02  # seconds: a file's time is only so exact


class WrittenFiles:
    """Tells the files that a solver writes from those that it was given."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._given = self._list_times()
        time.sleep(CLOCK_TICK)

    def list_overwritten(self) -> list[str]:
        return [name for name, changed in self._list_times().items() if self._given.get(name, changed) != changed]

    def find_texts(self, folder: Path, printed: Sequence[BinaryIO]) -> Iterator[tuple[str, Path]]:
        """What the solver printed, and each text file that it wrote, by its path in `folder`."""
        written = [
            (name, path)
            for name, path in matching_files(folder, ["*"])
            if self._given.get(path.resolve().relative_to(self._folder).as_posix()) != path.stat().st_mtime_ns
        ]
        for name, stream in zip(PRINTED_FILES, printed, strict=False):
            if 0 < stream.seek(0, os.SEEK_END) <= SAMPLE_BYTES:
                stream.seek(0)
                with contextlib.suppress(FileExistsError, PermissionError), (folder / name).open("xb") as copy:
                    shutil.copyfileobj(stream, copy)
                    written.insert(0, (name, folder / name))
        return (entry for entry in written if entry[0] not in PROTOCOL_FILES and is_short_text(entry[1]))

    def _list_times(self) -> dict[str, int]:
        return {name: path.stat().st_mtime_ns for name, path in matching_files(self._folder, ["*"])}


def is_short_text(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return 0 < path.stat().st_size <= SAMPLE_BYTES and b"\0" not in file.read(1024)
    except OSError:
        return False

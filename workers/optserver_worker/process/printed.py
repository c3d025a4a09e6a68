"""All that a solver prints, for the rules that read it: on disk for `[[outputs]]`, and line by line for `fail_if`."""

import errno
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from optserver_worker.reading.patterns import compile_pattern

LONGEST_LINE = 64 * 1024


class PrintedText:
    """Standard output and standard error are kept apart, since one may break into a number of the other."""

    def __init__(self, fail_if: Sequence[str] = (), folder: Path | None = None, retry_if: Sequence[str] = ()) -> None:
        """Without a `folder`, nothing is stored."""
        self.streams: list[BinaryIO] = []
        if folder:
            self.streams = [tempfile.TemporaryFile(buffering=0, dir=folder) for _ in range(2)]  # noqa: SIM115
        self.write_error: OSError | None = None  # kept for later, since a process is also read as it is being ended
        self.fatal_line: bytes | None = None
        self.retry_line: bytes | None = None
        self._fail_if, self._retry_if = ([*map(compile_pattern, patterns)] for patterns in (fail_if, retry_if))
        self._unfinished = [b"", b""]

    def add(self, chunk: bytes, is_error: bool) -> None:
        try:
            if self.streams and self.streams[is_error].write(chunk) < len(chunk):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            self.write_error = error
        if self._fail_if or self._retry_if:
            lines, _, rest = (self._unfinished[is_error] + chunk).rpartition(b"\n")
            is_too_long = len(rest) > LONGEST_LINE
            self._search(lines + b"\n" + rest if is_too_long else lines)
            self._unfinished[is_error] = rest[-LONGEST_LINE // 2 :] if is_too_long else rest

    def finish_lines(self) -> None:
        """After a program has ended, whose last line may lack its line end."""
        for is_error in (False, True):
            self._search(self._unfinished[is_error])
            self._unfinished[is_error] = b""

    def start_step(self) -> None:
        """What a program prints never joins the last number of the one before."""
        for stream in self.streams:
            if stream.tell():
                stream.write(b"\n")

    def close(self) -> None:
        while self.streams:
            self.streams.pop().close()

    def _search(self, lines: bytes) -> None:
        if self.retry_line is None:
            self.retry_line = _find_line(self._retry_if, lines)
        if self.fatal_line is None:
            self.fatal_line = _find_line(self._fail_if, lines)


def _find_line(patterns: list[Any], lines: bytes) -> bytes | None:
    """The first that any pattern matches."""
    text = lines.replace(b"\r", b"\n")
    if not text or not (starts := [match.start() for pattern in patterns if (match := pattern.search(text))]):
        return None
    return text[text.rfind(b"\n", 0, min(starts)) + 1 :].lstrip().partition(b"\n")[0]

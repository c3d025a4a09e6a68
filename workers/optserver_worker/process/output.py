"""What a solver prints, in bounded memory."""

import re
import threading

from optserver_worker.job import LOG_END_BYTES
from optserver_worker.process.printed import PrintedText

ERROR_END_BYTES = 8192  # of each stream, searched for the line that explains a failure
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# Stack frames, and the notes that runtimes and launchers add after the real message.
NOISE = re.compile(r"#\d+ |at \S+$|Backtrace for this error|Error termination\. Backtrace|Note: The following floating")
# How programs announce an error, as against a residual such as "error = 1e-5" or "0 errors".
ANNOUNCEMENT = re.compile(
    r"(?:^\W*+(?i:error|fatal)\b|\b(?:ERROR|FATAL)\b|(?:Error|error|Exception):)(?!\W*+[\d.]++[eE]?[-+\d]*+\s*+$)"
)


class Output:
    """Standard output and error as they came. Another thread may read the text while it grows."""

    def __init__(self) -> None:
        self.size = 0
        self.printed = PrintedText()
        self._head = self._tail = b""
        self._ends = [b"", b""]  # of the present step's standard output and standard error
        self._lock = threading.Lock()

    def add(self, chunk: bytes, is_error: bool = False) -> None:
        self._log(chunk)
        self._ends[is_error] = (self._ends[is_error] + chunk)[-ERROR_END_BYTES:]
        self.printed.add(chunk, is_error)

    def note(self, text: str) -> None:
        self._log(f"\n[optserver: {text}]\n".encode(errors="replace"))

    def start_step(self) -> None:
        self._ends = [b"", b""]
        self.printed.start_step()

    def text(self) -> str:
        with self._lock:
            skipped = self.size - len(self._head) - len(self._tail)
            gap = f"\n[… {skipped:,} bytes left out …]\n".encode() if skipped else b""
            return _decode(self._head + gap + self._tail)

    def last_error(self) -> str:
        """The line that best explains why a program ended."""
        printed, errors = map(_list_telling_lines, self._ends)
        if errors and ANNOUNCEMENT.search(errors[-1]):
            return errors[-1]
        return _find_announcement(printed) or next(reversed(errors or printed), "")

    def announced_error(self) -> str:
        """For a program that ended as if all was well."""
        return _find_announcement([line for end in self._ends for line in _list_telling_lines(end)])

    def fatal_line(self) -> str | None:
        """The first line that `fail_if` matched."""
        line = self.printed.fatal_line
        return None if line is None else _decode(line).strip()

    def retry_line(self) -> str | None:
        """The first line that `retry_if` matched."""
        line = self.printed.retry_line
        return None if line is None else _decode(line).strip()

    def _log(self, chunk: bytes) -> None:
        with self._lock:
            self.size += len(chunk)
            room = LOG_END_BYTES - len(self._head)
            self._head += chunk[:room]
            self._tail = (self._tail + chunk[room:])[-LOG_END_BYTES:]


def _list_telling_lines(data: bytes) -> list[str]:
    lines = map(str.strip, _decode(data).splitlines())
    return [line for line in lines if any(map(str.isalpha, line)) and not NOISE.match(line)]


def _find_announcement(lines: list[str]) -> str:
    """The first, since later ones tend to say only that the program stops."""
    return next(filter(ANNOUNCEMENT.search, lines), "")


def _decode(data: bytes) -> str:
    return COLOUR.sub("", data.decode(errors="replace"))

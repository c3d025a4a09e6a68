"""Following the file in which a running solver shows its progress: lines of JSON, or a table."""

import contextlib
import json
import re
import time
from collections.abc import Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from optserver_worker.progress import MOST_COLUMNS, MOST_ROWS, NAME_LENGTH, SolverProgress, is_kept
from optserver_worker.reading.headings import UNIT, name_cells
from optserver_worker.reading.numbers import Unreadable, parse_number
from optserver_worker.reading.outputs import open_inside
from optserver_worker.reading.rows import TableRow, is_ruler, parse_row
from optserver_worker.reading.rule import ReadingRule
from optserver_worker.reading.source import BLOCK_BYTES, LINE_BYTES, decode

Row = dict[str, float | None]

STEP_NAME = re.compile(r"step|iter|epoch|cycle|time", re.IGNORECASE)
ROW_START = re.compile(rb"[\s|\"(]*+[-+]?\.?\d")
IN_COLUMNS = re.compile(r"\S(?:\t|\s\s++|\s*+[;|]\s*+|,)\S")  # as headings are, and a message is not
DIGITS = 9
PAUSE_SHARE, LONGEST_PAUSE = 0.02, 2.0  # between two looks: a share of the time so far, up to these seconds
LAST_BLOCKS = 64  # that are still read when the solver has ended
HEAD_LINES = 5  # above a table's rows, among which its heading is looked for


class JsonLines:
    """A value holds until a later line gives another, so a solver may write each on a line of its own."""

    def __init__(self, wanted: Sequence[str]) -> None:
        self._wanted = {"step", *wanted}
        self._row: Row = {}

    def take_line(self, line: bytes) -> bool:
        """Says whether it was a row."""
        try:
            entry = json.loads(line.decode("utf-8-sig"), parse_int=float)
        except (ValueError, RecursionError):
            return False
        numbers = {name: v for name, v in entry.items() if isinstance(v, float)} if isinstance(entry, dict) else {}
        for name, value in numbers.items():
            if name in self._row or name in self._wanted or len(self._row) < MOST_COLUMNS:
                self._row[name] = value
        return bool(numbers)

    def read_row(self) -> Row:
        return dict(self._row)


class TableLines:
    """Only the rows that are asked for are parsed. A column that an output is read from takes that output's name."""

    def __init__(self, rules: Sequence[ReadingRule]) -> None:
        self._rules = [rule for rule in rules if rule.column is not None and not rule.where]
        self._head: list[str] = []
        self._names: list[str] = []
        self._headings: list[str] = []  # as the solver wrote them
        self._is_other_table = False
        self._line = b""

    def take_line(self, line: bytes) -> bool:
        """Says whether it was a row."""
        if not ROW_START.match(line):
            if not is_ruler(text := decode(line).removeprefix("\ufeff")):
                self._head = [text, *self._head][:HEAD_LINES]
            return False
        if self._head or not self._names:
            if not (row := parse_row(decode(line))) or not row.is_numeric:
                return False
            self._take_head(row)
        self._line = self._line if self._is_other_table else line
        return not self._is_other_table

    def _take_head(self, row: TableRow) -> None:
        """The first table is followed. Rows below other headings are not its rows."""
        head, self._head = [line for line in self._head if UNIT.sub("", line).strip()], []
        readings = [names for line in head for names in name_cells(line, row)]
        if not self._names:
            self._headings = readings[0] if readings else []
            self._names = self._name_columns(readings, len(self._headings or row.cells))
        elif self._headings in readings:
            self._is_other_table = False
        elif self._headings and head and IN_COLUMNS.search(head[0]) and any(name_cells(head[0], row)):
            self._is_other_table = True

    def read_row(self) -> Row:
        row = parse_row(decode(self._line))
        if not row or row.sure is not None:
            return {}
        missing = len(self._names) - len(row.cells)
        if missing < 0 or (missing and not row.is_delimited):
            return {}
        return dict(zip_longest(self._names, map(parse_number, row.cells)))

    def _name_columns(self, readings: list[list[str]], width: int) -> list[str]:
        readings = [names for names in readings if len(names) == width]
        names = [
            f"{name or 'column'} {place}" if not name or self._headings.count(name) > 1 else name
            for place, name in enumerate(self._headings or [""] * width, 1)
        ]
        for rule in reversed(self._rules):
            places = [
                each.index(rule.column) for each in readings if isinstance(rule.column, str) and rule.column in each
            ]
            if isinstance(rule.column, int) and rule.column <= width:
                places = [rule.column - 1]
            if places:
                names = [f"column {k}" if name == rule.name else name for k, name in enumerate(names, 1)]
                names[places[0]] = rule.name
        return names


class ProgressReader:
    """Reads what has been appended since its last look. Nothing in the file can fail an evaluation."""

    def __init__(self, path: Path, root: Path, rules: Sequence[ReadingRule], wanted: Sequence[str]) -> None:
        """The file must lie in `root`. `wanted` names the outputs, which go first where there are too many columns."""
        self.progress: SolverProgress | None = None  # replaced whole, so that another thread may read it
        self._path, self._root, self._rules, self._wanted = path, root, rules, wanted
        self._started = self._due = time.monotonic()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._lines = JsonLines(self._wanted) if self._path.suffix == ".jsonl" else TableLines(self._rules)
        self._rows: list[Row] = []
        self._count = self._offset = 0
        self._last_read = self._rest = b""

    def read_if_due(self) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + min(PAUSE_SHARE * (now - self._started), LONGEST_PAUSE)
            self.read(blocks=1)

    def read(self, blocks: int = LAST_BLOCKS) -> None:
        before = self._offset
        with contextlib.suppress(Unreadable, OSError), open_inside(self._path, self._root) as file:
            file.seek(self._offset - len(self._last_read))
            if len(same := file.read(len(self._last_read))) < len(self._last_read):
                return  # a solver that writes the whole file each time has not got that far yet
            if same != self._last_read:
                self._start_afresh()
                before = file.seek(0) - 1
            for block in islice(iter(lambda: file.read(BLOCK_BYTES), b""), blocks):
                self._take_block(block)
        if self._offset != before and self._count:
            self.progress = self._summarize()

    def _take_block(self, block: bytes) -> None:
        """A line counts once it has its end."""
        self._offset, self._last_read = self._offset + len(block), block[-100:]
        *lines, rest = (self._rest + block).split(b"\n")
        self._rest = rest[: LINE_BYTES + 1]
        for line in lines:
            if len(line) <= LINE_BYTES and self._lines.take_line(line.rstrip(b"\r")):
                self._count += 1
                if is_kept(self._count) and len(self._rows) < MOST_ROWS:
                    self._rows.append(self._lines.read_row() | {"": self._count})

    def _summarize(self) -> SolverProgress:
        """A row holds its own number under the empty name."""
        rows = self._rows
        if rows[-1][""] != self._count:
            rows = [*rows, self._lines.read_row() | {"": self._count}]
        step = _choose_step(rows)
        found = dict.fromkeys(name for row in rows for name in row)
        names = [name for name in found if name != step and 0 < len(name) <= NAME_LENGTH and name.isprintable()]
        names = sorted(names, key=lambda name: name not in self._wanted)[:MOST_COLUMNS]
        return SolverProgress(
            steps=_list_steps(rows, step),
            columns={name: [_shorten(row.get(name)) for row in rows] for name in names},
            kept=len(self._rows) if len(rows) > 1 else 0,  # it takes two rows to tell which column counts
        )


def _choose_step(rows: Sequence[Row]) -> str:
    """`step`, or else the first column of a like name that rises: SU2 has three, of which two may stand still."""
    if "step" in rows[0]:
        return "step"
    first, second = rows[0], rows[min(1, len(rows) - 1)]
    counters = [name for name in first if STEP_NAME.search(name) and (first[name] or 0) < (second.get(name) or 0)]
    return min(counters, key=lambda name: not re.search("step|iter|epoch", name.lower()), default="")


def _list_steps(rows: Sequence[Mapping[str, Any]], name: str) -> list[float]:
    """Where a solver starts to count again, as for a second stage, the steps go on from where they were."""
    steps: list[float] = []
    offset = 0.0
    for row in rows:
        last = steps[-1] if steps else 0.0
        step = row.get(name)
        if step is None or not abs(step) < 1e100:
            step = last - offset
        if steps and step + offset < last:
            offset = last
        steps.append(max(step + offset, last))
    return steps


def _shorten(value: float | None) -> float | None:
    return float(f"{value:.{DIGITS}g}") if value is not None and abs(value) < 1e300 else None

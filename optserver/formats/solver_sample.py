"""A file that a solver wrote for one design, and the places in it that a rule reads."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from optserver_worker.reading import columns, text
from optserver_worker.reading.numbers import parse_number
from optserver_worker.reading.outputs import OutputReader
from optserver_worker.reading.rule import ReadingRule
from optserver_worker.reading.source import Source, Span, decode, end_lines


@dataclass(frozen=True)
class Cell:
    """Where a number stands: a line, and characters in it, all from 0."""

    line: int
    start: int
    end: int


class NumberedLine(str):
    number: int


class NumberedSource(Source):
    """Gives every line, and with its number, which stays with the rows that are made of it."""

    def __init__(self, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self.starts = [0, *accumulate(len(line) + 1 for line in content.split(b"\n"))]

    def find_line_number(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def read_lines(self, within: Span, last_rows: int | None = None) -> Iterator[str]:
        for number, line in enumerate(super().read_lines(within), self.find_line_number(within.start)):
            numbered = NumberedLine(line)
            numbered.number = number
            yield numbered


class SolverSample:
    def __init__(self, content: bytes) -> None:
        self.text = decode(end_lines(content))
        self.lines = self.text.split("\n")
        self.source = NumberedSource(self.text.encode())
        self.reader = OutputReader(io.BytesIO(content))

    def locate(self, rule: ReadingRule, value: Any = None) -> list[Cell]:
        """The numbers that a rule reads. `value` is what it gave, if it takes an extreme. Raises `Unreadable`."""
        if rule.wanted_columns:
            found = self._locate_rows(rule)
        else:
            tokens = text.find_tokens(self.source, rule) if rule.take else [text.find_token(self.source, rule)]
            found = [[self._locate_token(token)] for token in tokens]
        found = found[-(rule.tail or 0) :]
        if rule.y is not None or rule.take in ("all", "mean"):
            return [cell for cells in found for cell in cells]
        if rule.take in ("min", "max", "max_abs"):
            wanted = (value, -value) if rule.take == "max_abs" else (value,)
            return next((cells for cells in found if parse_number(self.get_text(cells[0])) in wanted), [])
        row = rule.take if isinstance(rule.take, int) else 1 if rule.take == "first" else -1
        return found[row - 1 if row > 0 else row] if abs(row) <= len(found) else []

    def get_text(self, cell: Cell) -> str:
        return self.lines[cell.line][cell.start : cell.end]

    def find_offset(self, line: int, character: int) -> int:
        return self.source.starts[line] + len(self.lines[line][:character].encode())

    def _locate_token(self, token: text.Token) -> Cell:
        line = self.source.find_line_number(token.end)
        end = len(self.source.read_text(self.source.starts[line], token.end))
        return Cell(line, end - len(token.text), end)

    def _locate_rows(self, rule: ReadingRule) -> list[list[Cell]]:
        if not (pairs := list(columns.find_rows(self.source, rule))):
            return []
        table = pairs[-1][0]
        places = [columns.find_column(table, column) for column in rule.wanted_columns]
        conditions = [(columns.find_column(table, column), value) for column, value in rule.conditions]
        found = []
        for row in (row for owner, row in pairs if owner is table and columns.is_selected(row, conditions)):
            assert isinstance(row.line, NumberedLine)
            spans = row.find_spans()
            found.append([Cell(row.line.number, *spans[min(place, len(spans) - 1)]) for place in places])
        return found

"""A table's cells, and their numbers in whichever way the table writes them."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.errors import InputError
from optserver.formats.cells import (
    UNSAVED_FORMULA,
    decimal_mark,
    is_missing,
    is_number,
    parse_number,
    reads_two_ways,
    unescape,
)
from optserver.formats.rows import SAMPLE_ROWS


@dataclass(frozen=True)
class DataTable:
    header: list[str] | None
    """A heading for each column, some of which may be ''; None if the table starts with its rows."""
    rows: list[list[str]]
    """Trimmed text, `width` cells in each."""
    lines: list[int]
    """Where each row is in the file, from 1."""
    separator: str = ""
    sheet: str = ""
    units: list[str] | None = None
    """For each column, if a row of them stands under the header."""
    notes: Sequence[str] = ()
    """What was passed over under the header, for the user to check."""
    percentages: Collection[tuple[int, int]] = ()
    """The line and column of each cell that holds 0.57 where its workbook shows 57%."""

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    def place(self, row: int, column: int) -> str:
        """Where a cell is, for a message."""
        heading = f"'{self.header[column][:60]}'" if self.header and self.header[column] else column + 1
        return f"{'row' if self.sheet else 'line'} {self.lines[row]}, column {heading}"

    def select(self, rows: Sequence[int]) -> Self:
        return replace(self, rows=[self.rows[row] for row in rows], lines=[self.lines[row] for row in rows])

    def show_percentages(self, units: Iterable[tuple[int, str]]) -> Self:
        """With 57 for a workbook's 57% in those of these columns whose unit is %."""
        if not self.percentages:
            return self
        columns = {column for column, unit in units if "%" in unit or unit.lower() == "percent"}
        rows = [list(cells) for cells in self.rows]
        for line, cells in zip(self.lines, rows, strict=True):
            for column in columns:
                if (line, column) in self.percentages and is_number(cells[column]):
                    cells[column] = f"{Decimal(cells[column]).scaleb(2):f}"
        return replace(self, rows=rows, percentages={place for place in self.percentages if place[1] not in columns})

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def texts(self, column: int) -> list[str]:
        """A column as text, without the escapes of our own exports."""
        return [unescape(row[column]) for row in self.rows]

    def is_numeric(self, column: int) -> bool:
        """Whether most filled cells are numbers, so that any other is a mistake rather than a label."""
        filled = list(islice((row[column] for row in self.rows if not is_missing(row[column])), SAMPLE_ROWS))
        return 2 * sum(is_number(cell) or cell == UNSAVED_FORMULA for cell in filled) > len(filled)

    def numbers(self, column: int, text_is_missing: bool = False) -> Floats:
        """(rows,): a column's numbers, with NaN for a missing one. Other text is an error that names its place."""
        cells = self.cells(column)
        if "_" not in "".join(cells) and self._has_mostly_points:
            try:
                return np.array([cell or "nan" for cell in cells], dtype=float)
            except ValueError:
                pass
        return np.array([self.number(row, column, text_is_missing) for row in range(len(cells))], dtype=float)

    def wanted_numbers(self, column: int, wanted: Bools) -> Floats:
        """(rows,): NaN for text. A row that is not wanted may hold anything, such as a total's formula."""
        try:
            return self.numbers(column, text_is_missing=True)
        except InputError:
            return np.array([self.number(row, column, True) if wanted[row] else np.nan for row in range(len(wanted))])

    def finite_numbers(self, column: int) -> Floats:
        """(rows,): as `numbers`, where every cell must hold one."""
        numbers = self.numbers(column)
        for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
            raise self.refuse_gap(row, column)
        return numbers

    def refuse_gap(self, row: int, column: int) -> InputError:
        cell = self.rows[row][column]
        return InputError(f"{self.place(row, column)}: {f'{cell!r} is not a finite number' if cell else 'is empty'}")

    def number(self, row: int, column: int, text_is_missing: bool = False) -> float:
        try:
            return self.read_cell(self.rows[row][column], text_is_missing)
        except InputError as error:
            raise InputError(f"{self.place(row, column)}: {error}") from None

    def read_cell(self, cell: str, text_is_missing: bool = False) -> float:
        if cell == UNSAVED_FORMULA:
            raise InputError("is a formula with no saved value; open the workbook in a spreadsheet program and save it")
        number = parse_number(cell)
        if number is None:
            if text_is_missing or is_missing(cell):
                return math.nan
            raise InputError(f"{cell[:40]!r} is not a number")
        if not reads_two_ways(cell):
            return number
        mark, marks = cell[-4], self.decimal_marks
        if marks == {mark} or (mark == "." and self._has_mostly_points):
            return number
        if marks == {"."} and self.separator == "," and any(map(decimal_mark, self._sample)):
            return float(round(number * 1000))
        raise InputError(
            f"'{cell}' could be {number:g} or {number * 1000:.0f}; "
            "save the table as xlsx, or with decimal points, commas between cells and no thousands separators"
        )

    @cached_property
    def _sample(self) -> list[str]:
        return [cell for row in self.rows[: 20 * SAMPLE_ROWS] for cell in row]

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that the table's numbers prove. Where none does, it is the point, except between semicolons."""
        return set(self._proofs) or (set() if self.separator == ";" else {"."})

    @cached_property
    def _proofs(self) -> Counter[str]:
        """How many cells prove each mark."""
        return Counter(filter(None, map(decimal_mark, self._sample)))

    @property
    def _has_mostly_points(self) -> bool:
        """A label such as 1.2 among decimal commas does not make 12.500 a fraction."""
        return "." in self.decimal_marks and not (
            self._proofs[","] >= max(self._proofs["."], 1) and self.separator != ","
        )

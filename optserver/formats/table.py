"""The one reader of tables as people save them: it finds the header and the rows among titles, notes and gaps."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.formats.cells import decimal_mark, is_missing, is_number, parse_number, reads_two_ways, unescape
from optserver.formats.grid import SAMPLE_CELLS, SAMPLE_ROWS, SPACES, Grid, Row, read_grids

_RULE = re.compile(r"[-=_:+ ]*")
_ONE_UNIT = (
    r"([nuµμmcdhkMG]?(m|g|s|Nm?|Pa|J|Wh?|Hz|V|A|L|bar)|K|°[CF]?|deg(rees)?|rad|rpm|min|h|t|lbf?|psi|ft|in|[%$€£])"
    r"(\^?-?[1-4]|[²³⁴])?"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|-?|(1/)?{_ONE_UNIT}([/*· ]{_ONE_UNIT}){{0,3}}")


@dataclass(frozen=True)
class Table:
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

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    def place(self, row: int, column: int) -> str:
        """Where a cell is, for a message."""
        heading = f"'{self.header[column][:60]}'" if self.header and self.header[column] else column + 1
        return f"{'row' if self.sheet else 'line'} {self.lines[row]}, column {heading}"

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def texts(self, column: int) -> list[str]:
        """A column as text, without the escapes of our own exports."""
        return [unescape(row[column]) for row in self.rows]

    def is_numeric(self, column: int) -> bool:
        """Whether most filled cells are numbers, so that any other is a mistake rather than a label."""
        filled = list(islice((row[column] for row in self.rows if not is_missing(row[column])), SAMPLE_ROWS))
        return 2 * sum(map(is_number, filled)) > len(filled)

    def numbers(self, column: int, text_is_missing: bool = False) -> Floats:
        """(rows,): a column's numbers, with NaN for a missing one. Other text is an error that names its place."""
        cells = self.cells(column)
        if "_" not in "".join(cells) and self._decimal_marks != {","}:
            try:
                return np.array([cell or "nan" for cell in cells], dtype=float)
            except ValueError:
                pass
        return np.array([self.number(row, column, text_is_missing) for row in range(len(cells))], dtype=float)

    def finite_numbers(self, column: int) -> Floats:
        """(rows,): as `numbers`, where every cell must hold one."""
        numbers = self.numbers(column)
        for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
            cell = self.rows[row][column]
            raise InputError(f"{self.place(row, column)}: {f'{cell!r} is not a finite number' if cell else 'is empty'}")
        return numbers

    def number(self, row: int, column: int, text_is_missing: bool = False) -> float:
        cell = self.rows[row][column]
        number = parse_number(cell)
        if number is None:
            if text_is_missing or is_missing(cell):
                return math.nan
            raise InputError(f"{self.place(row, column)}: {cell[:40]!r} is not a number")
        if not reads_two_ways(cell):
            return number
        mark, marks = cell[-4], self._decimal_marks
        if mark in marks if mark == "." else marks == {","}:
            return number
        if not marks and (mark == "." or self.separator == ";"):
            return number
        if marks == {"."} and self.separator == ",":
            return float(round(number * 1000))
        raise InputError(
            f"{self.place(row, column)}: '{cell}' could be {number:g} or {number * 1000:.0f}; "
            "save the table with one decimal mark and no thousands separators"
        )

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the table's numbers prove. Without a comma in any number, that is the point."""
        with_commas = (row for row in self.rows if "," in "".join(row))
        if not any("," in cell and is_number(cell) for row in with_commas for cell in row):
            return {"."}
        return {decimal_mark(cell) for row in self.rows[: 20 * SAMPLE_ROWS] for cell in row} - {""}


def read_table(content: bytes, max_rows: int = limits.EVALUATIONS, knows: Callable[[str], bool] | None = None) -> Table:
    """Reads CSV with any separator, columns parted by spaces, or xlsx.

    `knows` says whether a cell is a heading that the caller expects. The row with the most of those is the header, and
    its sheet is the table. Otherwise the header is found by its shape, on the sheet with numbers.
    """
    grid, top = _choose_sheet(read_grids(content), knows)
    header, start = _find_header(top, grid.separator, knows)
    rows = list(islice(chain(top[start:], grid.rows), max_rows + SAMPLE_ROWS + 1))
    units: list[str] = []
    if len(rows) <= max_rows + SAMPLE_ROWS:
        units, rows = _without_notes(rows, header, grid.separator)
    if len(rows) > max_rows:
        raise InputError(f"is past the limit of {max_rows:,} rows")
    if not rows and not header:
        raise InputError("holds no table")
    return _rectangle(grid, _headings(header.cells, grid.separator) if header else None, units, rows)


def _choose_sheet(grids: list[Grid], knows: Callable[[str], bool] | None) -> tuple[Grid, list[Row]]:
    """The grid that holds the table, and its first rows."""
    sheets = [(grid, top) for grid in grids if (top := list(islice(grid.rows, SAMPLE_ROWS)))]
    if not sheets:
        raise InputError("is empty")
    if len(sheets) > 1:
        fits = [(max(_known(top, knows)), _count_numbers(top) > 1) for _, top in sheets]
        sheets = [sheet for sheet, fit in zip(sheets, fits, strict=True) if fit == max(fits)]
    if len(sheets) > 1:
        names = " and ".join(f"'{grid.sheet}'" for grid, _ in sheets[:5])
        raise InputError(f"the sheets {names} could each be the table; hide or delete all but one")
    return sheets[0]


def _known(rows: list[Row], knows: Callable[[str], bool] | None) -> list[int]:
    if knows is None:
        return [0]
    return [sum(knows(unescape(cell).lstrip("#%")) or knows(unescape(cell)) for cell in set(row.cells)) for row in rows]


def _count_numbers(rows: Sequence[Row]) -> int:
    return sum(is_number(cell) for row in rows for cell in row.cells[:SAMPLE_CELLS])


def _find_header(top: list[Row], separator: str, knows: Callable[[str], bool] | None) -> tuple[Row | None, int]:
    """The header, and the index of the first row under it."""
    known = _known(top, knows)
    if max(known) > 1:
        index = known.index(max(known))
        return top[index], index + 1
    first = _first_data_row(top)
    if first is None:
        index = max(range(len(top)), key=lambda i: sum(map(bool, top[i].cells)))
        return top[index], index + 1
    width = len(top[first].cells)
    for index in reversed(range(first)):
        if _can_head(_headings(top[index].cells, separator), width, separator):
            if index and _is_units(top[index].cells) and len(top[index - 1].cells) >= width > 1:
                index -= 1
            return top[index], index + 1
    return None, next(i for i in range(first + 1) if i == first or not _is_title(top[i].cells, top[first].cells))


def _first_data_row(top: list[Row]) -> int | None:
    """The first row that has numbers where the later rows have them."""
    with_numbers = [row.cells[:SAMPLE_CELLS] for row in top if _count_numbers([row]) and not _is_comment(row.cells)]
    if not with_numbers:
        return None
    later = with_numbers[len(with_numbers) // 2 :]
    counts = [sum(is_number(cells[k]) for cells in later if k < len(cells)) for k in range(max(map(len, later)))]
    numeric = [k for k, count in enumerate(counts) if 2 * count > max(counts)]
    for index, row in enumerate(top):
        cells = [row.cells[k] for k in numeric if k < len(row.cells) and not is_missing(row.cells[k])]
        if 2 * len(cells) > len(numeric) and all(map(is_number, cells)) and not _is_comment(row.cells):
            return index
    return next(index for index, row in enumerate(top) if row.cells[:SAMPLE_CELLS] == later[0])


def _can_head(cells: list[str], width: int, separator: str) -> bool:
    names = [cell for cell in cells if not is_missing(cell) and not _RULE.fullmatch(cell)]
    if not names or any(map(is_number, names)):
        return False
    return len(cells) == width if separator == SPACES else len(cells) >= width and (len(names) > 1 or width <= 2)


def _is_units(cells: list[str]) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in cells)


def _is_title(cells: list[str], data: list[str]) -> bool:
    """A faulty first row is no title: it stays, to be reported."""
    if _is_comment(cells) or not any(map(is_number, cells)):
        return True
    first = next(filter(None, cells))
    return is_number(next(filter(None, data))) and first[0].isalpha() and not (is_missing(first) or is_number(first))


def _is_comment(cells: list[str]) -> bool:
    return (
        cells[0] in ("#", "%") or cells[0].startswith(("# ", "##", "//")) or (cells[0][:1] == "#" and len(cells) == 1)
    )


def _headings(cells: list[str], separator: str) -> list[str]:
    """Without the comment sign that marks a header, as in '# x Cp' and Dakota's '%eval_id'."""
    if separator != SPACES:
        return [unescape(cell) for cell in (cells[0].lstrip("# ") or cells[0], *cells[1:])]
    headings: list[str] = []
    for word in filter(None, (cells[0].lstrip("#%"), *cells[1:])):
        if headings and word[0] in "([":
            headings[-1] += f" {word}"
        else:
            headings.append(word)
    return headings


def _without_notes(rows: list[Row], header: Row | None, separator: str) -> tuple[list[str], list[Row]]:
    """The units under the header, if any, and the rows without comments, rules, a repeated header and closing notes."""
    repeated = header.cells if header else None
    rows = [
        row
        for row in rows
        if row.cells[0][:1].isdigit() or not (row.cells == repeated or _is_comment(row.cells) or _is_rule(row.cells))
    ]
    has_units = header and len(rows) > 1 and _is_units(rows[0].cells) and _count_numbers(rows[1:2])
    units = [cell.strip("()[] ") for cell in rows.pop(0).cells] if has_units else []
    while len(rows) > 1 and _is_footnote(rows[-1].cells, rows[0].cells, separator):
        rows.pop()
    return units, rows


def _is_rule(cells: list[str]) -> bool:
    return len(max(cells, key=len)) > 2 and all(_RULE.fullmatch(cell) for cell in cells)


def _is_footnote(cells: list[str], first: list[str], separator: str) -> bool:
    if separator == SPACES:
        return len(cells) != len(first) and cells[0][:1].isalpha() and is_number(first[0])
    note, *others = filter(None, cells)
    is_words = " " in note or (len(first) > 1 and is_number(first[0]))
    return not others and is_words and not note.lstrip("+-.−")[:1].isdigit()


def _rectangle(grid: Grid, header: list[str] | None, units: list[str], rows: list[Row]) -> Table:
    width = len(header) if header else len(rows[0].cells)
    if grid.sheet or (not header and grid.separator != SPACES):  # in a workbook no cell can slip into another column
        width = max(width, *(len(row.cells) for row in rows), 0)
    if width * len(rows) > limits.TABLE_CELLS:
        raise InputError(f"is past the limit of {limits.TABLE_CELLS:,} cells")
    for line, cells in rows:
        if len(cells) > width or (len(cells) < width and grid.separator == SPACES):
            hint = "; with commas between cells, decimal commas need quotes" if grid.separator == "," else ""
            raise InputError(f"line {line} has {len(cells)} cells where the table has {width} columns{hint}")
        cells.extend([""] * (width - len(cells)))
    header = header and header + [""] * (width - len(header))
    body = [row.cells for row in rows]
    used = [k for k in range(width) if (header and header[k]) or any(cells[k] for cells in body)]
    if len(used) < width:
        header, body = header and [header[k] for k in used], [[cells[k] for k in used] for cells in body]
    # Between spaces a column without a unit leaves no gap, so a shorter row cannot be matched to the columns.
    is_placed = len(units) == width or (units and grid.separator != SPACES)
    placed = [units[k] if k < len(units) else "" for k in used] if is_placed else None
    return Table(header, body, [row.line for row in rows], grid.separator, grid.sheet, placed)

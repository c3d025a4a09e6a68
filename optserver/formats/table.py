"""The one reader of tables as people save them: it finds the header and the rows among titles, notes and gaps."""

from itertools import chain, islice, pairwise

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.formats.data_table import DataTable
from optserver.formats.grid import Grid, read_grids
from optserver.formats.rows import SAMPLE_ROWS, SPACES, Row
from optserver.formats.table_header import (
    Knows,
    count_known,
    count_numbers,
    drop_repeated_headers,
    find_header,
    holds_only_units,
    states_units,
)
from optserver.formats.table_notes import is_rule, split_off_notes, uncomment
from optserver.formats.units import find_unit


def read_table(content: bytes, max_rows: int = limits.EVALUATIONS, knows: Knows = lambda cell: False) -> DataTable:
    """Reads CSV with any separator, columns between spaces, or xlsx.

    The row with the most headings that the caller `knows` is the header, and its sheet is the table. Otherwise the
    header is found by its shape, on the sheet with numbers.
    """
    grid, top = _choose_sheet(read_grids(content, knows), knows)
    rows = list(islice(chain(top, grid.rows), max_rows + 2 * SAMPLE_ROWS))
    headings, start = find_header(rows, grid.separator, knows)
    repeated = rows[start - 1].cells if headings else None
    body = [row for row in rows[start:] if row.cells[0].isdecimal() or not is_rule(row.cells)]
    units: list[str] = []
    if headings and len(body) > 1 and states_units(body[:SAMPLE_ROWS], len(headings)):
        units = uncomment(body.pop(0).cells)
    elif headings and start > 1 and holds_only_units(above := uncomment(rows[start - 2].cells), len(headings)):
        units = above
    if repeated and not count_numbers(repeated):
        body = drop_repeated_headers(body, repeated, units, grid.separator)
    body, notes = split_off_notes(body, grid.separator)
    if not headings:  # then nothing marks where the titles end
        notes = rows[:start] + notes
    if len(body) > max_rows or next(grid.rows, None):
        raise InputError(f"is past the limit of {max_rows:,} rows")
    if not body and not headings:
        raise InputError("holds no table")
    told = _describe(notes)
    if repeated and headings and len(headings) > len(repeated) and repeated[0] and not headings[0]:
        told.append("The header is a cell short, so the first column was taken for the rows' names, as R writes them.")
    table = _fill_rectangle(grid, headings, units, body, told)
    in_headings = (find_unit(heading, "%") for heading in table.header or ())
    return table.show_percentages(chain(enumerate(in_headings), enumerate(table.units or ())))


def _choose_sheet(grids: list[Grid], knows: Knows) -> tuple[Grid, list[Row]]:
    """The grid that holds the table, and its first rows."""
    sheets = [(grid, top) for grid in grids if (top := list(islice(grid.rows, SAMPLE_ROWS)))]
    if not sheets:
        raise InputError("is empty")
    if len(sheets) > 1:
        fits = [
            (max(count_known(row.cells, knows) for row in top), sum(count_numbers(row.cells) for row in top) > 1)
            for _, top in sheets
        ]
        sheets = [sheet for sheet, fit in zip(sheets, fits, strict=True) if fit == max(fits)]
    if len(sheets) > 1:
        names = " and ".join(f"'{grid.sheet}'" for grid, _ in sheets[:5])
        raise InputError(f"the sheets {names} could each be the table; hide or delete all but one")
    return sheets[0]


def _fill_rectangle(
    grid: Grid, header: list[str] | None, units: list[str], rows: list[Row], notes: list[str]
) -> DataTable:
    lengths = [len(row.cells) for row in rows]
    # Spaces leave no trace of an empty cell, so between them only the rows of a lower triangle may be short.
    may_be_short = grid.separator != SPACES or {b - a for a, b in pairwise(lengths)} == {1}
    width = len(header) if header else lengths[0]
    if grid.sheet or (not header and may_be_short):  # in a workbook no cell can slip into another column
        width = max([width, *lengths])
    if width * len(rows) > limits.TABLE_CELLS:
        raise InputError(f"is past the limit of {limits.TABLE_CELLS:,} cells")
    for line, cells in rows:
        if len(cells) > width or (len(cells) < width and not may_be_short):
            hint = "; with commas between cells, decimal commas need quotes" if grid.separator == "," else ""
            raise InputError(f"line {line} has {len(cells)} cells where the table has {width} columns{hint}")
        cells.extend([""] * (width - len(cells)))
    header = header and header + [""] * (width - len(header))
    body = [row.cells for row in rows]
    used = [k for k in range(width) if (header and header[k]) or any(cells[k] for cells in body)]
    if len(used) < width:
        header, body = header and [header[k] for k in used], [[cells[k] for k in used] for cells in body]
    if units and grid.separator == SPACES and len(units) != width:
        raise InputError(f"has {len(units)} units for {width} columns; write - for a column without one")
    placed = [units[k].strip("()[] ") if k < len(units) else "" for k in used] if units else None
    columns = {k: column for column, k in enumerate(used)}
    percentages = {(line, columns[k]) for line, k in grid.percentages if k in columns}
    return DataTable(header, body, [row.line for row in rows], grid.separator, grid.sheet, placed, notes, percentages)


def _describe(notes: list[Row]) -> list[str]:
    if not notes:
        return []
    more = f", and {len(notes) - 1:,} more" if len(notes) > 1 else ""
    return [f"Passed over as a note: line {notes[0].line}, '{' '.join(filter(None, notes[0].cells))[:40]}'{more}."]

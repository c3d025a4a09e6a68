"""Tables and distance matrices to map, and a map as CSV."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.diversity.distances import Population, in_ranges
from optserver.core.diversity.matrix import ROUNDING, check_size, checked
from optserver.core.errors import InputError
from optserver.core.problem import EXPORT_COLUMNS
from optserver.core.schema import suggestion
from optserver.formats.cells import fold, is_number, parse_number
from optserver.formats.grid import read_grids
from optserver.formats.result_table import text_cell
from optserver.formats.table import Table, read_table

LABEL_HEADINGS = frozenset(("", "id", "index", "unnamed:0", "name", "label", "class", "species", "cluster", "target"))
"""Columns that name or group the rows, even if they hold numbers."""


@dataclass(frozen=True)
class MapTable:
    population: Population
    labels: list[tuple[str, list[str]]]
    """Columns that are carried along, each with its heading."""
    note: str
    """How the file was read, for its owner to check."""


def read_rows(content: bytes, labels: Collection[str] = (), scale: bool = True) -> MapTable:
    """A point for each row, at Euclidean distances over the numeric columns, each scaled to its range if `scale`.

    Columns of text, those under `LABEL_HEADINGS` and those named in `labels` are no part of a distance.
    """
    table = _with_its_header(_table(content, limits.MAP_POINTS + 1), content)
    check_size(len(table.rows))
    headings = table.header or [f"column {k + 1}" for k in range(table.width)]
    for name in labels:
        if fold(name) not in map(fold, headings):
            raise InputError(f"has no column '{name}'; {suggestion(name, headings)}")
    apart = LABEL_HEADINGS | set(map(fold, labels))
    if tuple(headings[: len(EXPORT_COLUMNS)]) == EXPORT_COLUMNS:  # a run's export, whose failures lack their outputs
        apart |= {*EXPORT_COLUMNS, *(fold(heading) for k, heading in enumerate(headings) if "" in table.cells(k))}
    used = [k for k, heading in enumerate(headings) if fold(heading) not in apart and table.is_numeric(k)]
    if not used:
        raise InputError("has no column of numbers to map")
    values = np.column_stack([table.finite_numbers(k) for k in used])
    if _is_distance_matrix(values):
        raise InputError("holds a distance matrix, not rows of data; say so (--distances, or the box on the page)")
    if not scale and np.abs(values).max() > 1e30:
        raise InputError("holds numbers beyond 1e30, which must be scaled to be mapped")
    kept = [(headings[k] or "label", table.texts(k)) for k in sorted(set(range(table.width)) - set(used))]
    note = f"{len(values):,} rows by {len(used):,} numeric columns{', each scaled to its range' if scale else ''}."
    if kept:
        note += f" Labels: {', '.join(heading for heading, _ in kept[:10])}."
    return MapTable(in_ranges(values, values) if scale else Population(values, "euclidean"), kept, note)


def read_distances(content: bytes) -> MapTable:
    """A square matrix, with or without names above its columns and before its rows."""
    table = _without_numbered_header(_table(content, limits.MAP_POINTS + 1))
    count = len(table.rows)
    check_size(count)
    first = int(_has_row_names(table))
    if table.width - first != count:
        cause = f"it has {count} rows and {table.width - first} columns of distances"
        raise InputError(f"the matrix must be square, but {cause}")
    header = table.header and table.header[first:]
    names = table.texts(0) if first else header
    if first and header and names != header and sorted(table.texts(0)) == sorted(header):
        raise InputError("its rows and its columns have the same names in different orders; put them in one order")
    matrix = np.column_stack([table.finite_numbers(k) for k in range(first, table.width)])
    checked(matrix, [f"'{name}'" for name in names] if names else [str(k + 1) for k in range(count)])
    heading = (first and table.header and table.header[0]) or "label"
    return MapTable(Population(matrix, "given"), [(heading, names)] if names else [], f"Distances of {count:,} points.")


def open_array(path: Path) -> MapTable:
    """A matrix saved by NumPy, which is how the largest fit in a file. Its size is checked before it is read."""
    try:
        matrix = checked(np.load(path, mmap_mode="r", allow_pickle=False))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except (ValueError, EOFError):
        raise InputError("is not a NumPy array of numbers, or is damaged") from None
    return MapTable(Population(matrix, "given"), [], f"Distances of {len(matrix):,} points.")


def write_map(labels: list[tuple[str, list[str]]], points: Floats) -> str:
    headings = [f"{heading} (label)" if heading in ("x", "y") else heading for heading, _ in labels]
    rows = [[*map(text_cell, headings), "x", "y"]]
    for row, point in enumerate(points.tolist()):
        rows.append([*(_label_cell(values[row]) for _, values in labels), *map(repr, point)])
    return "".join(",".join(cells) + "\n" for cells in rows)


def _is_distance_matrix(values: Floats) -> bool:
    """Read as rows, it would give a plausible map of something else."""
    if not (len(values) == values.shape[1] > 2 and values.any()):
        return False
    slack = ROUNDING * np.abs(values).max()
    return bool(np.abs(values.diagonal()).max() <= slack and np.abs(values / 2 - values.T / 2).max() <= slack / 2)


def _label_cell(label: str) -> str:
    return label if is_number(label) and "," not in label else text_cell(label)


def _table(content: bytes, max_rows: int) -> Table:
    table = read_table(content, max_rows)
    if not table.rows:
        raise InputError("has a header but no rows")
    return table


def _with_its_header(table: Table, content: bytes) -> Table:
    """The table reader takes a header of numbers for a row or a title, and R's, which is a cell short, for a title."""
    if table.header:
        return table
    top, rest = table.rows[0], table.rows[1:]
    numbers = [cell for cell in top if is_number(cell)]
    # pandas numbers its columns from 0, and writes a measured 1 as 1.0.
    is_numbered = len(numbers) > 1 and numbers[0] == "0" and _counts_up(numbers)
    heads_decimals = not any(row[k].isdigit() for row in rest for k, cell in enumerate(top) if is_number(cell))
    if rest and ((top[0] and fold(top[0]) in LABEL_HEADINGS) or (is_numbered and heads_decimals)):
        return _headed_by_first_row(table)
    above = _row_above(table, content)
    if len(above) == table.width and fold(above[0]) in LABEL_HEADINGS:
        return replace(table, header=above)
    if len(above) == table.width - 1 > 1 and _counts_up(table.cells(0)):
        return replace(table, header=["", *above])
    return table


def _headed_by_first_row(table: Table) -> Table:
    return replace(table, header=table.rows[0], rows=table.rows[1:], lines=table.lines[1:])


def _row_above(table: Table, content: bytes) -> list[str]:
    if table.lines[0] == 1:
        return []
    grid = next(grid for grid in read_grids(content) if grid.sheet == table.sheet)
    return next((row.cells for row in islice(grid.rows, table.lines[0]) if row.line == table.lines[0] - 1), [])


def _without_numbered_header(table: Table) -> Table:
    """The table reader takes a header of numbers, such as pandas writes, for a row."""
    top, rest = table.rows[0], table.rows[1:]
    if table.header or not rest:
        return table
    repeats_row_names = top[1:] == [row[0] for row in rest] and not is_number(top[0])
    if repeats_row_names or (len(rest) == table.width and _counts_up(top)):
        return _headed_by_first_row(table)
    return table


def _has_row_names(table: Table) -> bool:
    """Numbers are names only where the file shows it: otherwise a column too many is a mistake."""
    if not table.is_numeric(0):
        return table.width > 1
    if table.width != len(table.rows) + 1:
        return False
    if table.header and (fold(table.header[0]) in LABEL_HEADINGS or table.header[1:] == table.cells(0)):
        return True
    header_was_skipped = table.lines[0] > 1 and all(map(str.isdigit, table.cells(0)))  # "id,7,5,9" looks like a title
    fits = all(parse_number(row[k + 1]) == 0 for k, row in enumerate(table.rows))
    return fits and (header_was_skipped or _counts_up(table.cells(0)))


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(k) for k in range(first, first + len(cells))] for first in (0, 1))

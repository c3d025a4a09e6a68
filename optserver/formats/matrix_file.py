"""Distance matrices to map: whole or as one triangle, with or without names."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.diversity.distances import PointSet
from optserver.core.diversity.matrix import checked
from optserver.core.errors import InputError
from optserver.formats.cells import is_missing, is_number, parse_number
from optserver.formats.data_table import DataTable
from optserver.formats.map_table import MapTable, read_label, read_labelled


def read_distances(content: bytes, labels: Collection[str] = ()) -> MapTable:
    """Columns of text, and those named in `labels`, are carried along."""
    table, headings, named = read_labelled(content, labels)
    count = len(table.rows)
    apart = [k for k in range(table.width) if _holds_names(table, k) or (k in named and table.width > count)]
    used = sorted(set(range(table.width)) - set(apart))
    if len(used) != count:
        raise InputError(f"the matrix must be square, but it has {count} rows and {len(used)} columns of distances")
    above = [headings[k] for k in used] if table.header else None
    kept = [(headings[k] if table.header and headings[k] else "label", read_label(table, k)) for k in apart]
    if above and any(names != above and sorted(names) == sorted(above) for _, names in kept):
        raise InputError("its rows and its columns have the same names in different orders; put them in one order")
    kept = kept or ([("label", above)] if above else [])
    names = above or (kept[-1][1] if kept else None)
    matrix = _read_square(table, used)
    checked(matrix, [f"'{name}'" for name in names] if names else [str(k + 1) for k in range(count)])
    if table.header and table.header == ["", *table.cells(0)] and _could_be_distances(table.header[1:], matrix):
        raise InputError("its first row could hold names or distances; put a heading or a 0 in its empty corner")
    return MapTable(PointSet(matrix, "given"), kept, " ".join([f"Distances of {count:,} points.", *table.notes]))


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
    return MapTable(PointSet(matrix, "given"), [], f"Distances of {len(matrix):,} points.")


def _holds_names(table: DataTable, column: int) -> bool:
    """Numbers are names only where they count the rows or head the columns: else a column too many is a mistake."""
    cells = table.cells(column)
    if not table.is_numeric(column):
        return not all(map(is_missing, cells))
    is_spare = column < table.width - len(cells) and table.is_numeric(table.width - 1)
    return is_spare and ((len(cells) > 2 and _counts_up(cells)) or cells == (table.header or [])[-len(cells) :])


def _read_square(table: DataTable, columns: list[int]) -> Floats:
    """An empty diagonal is 0, and an empty triangle mirrors the other. Any other gap is an error."""
    matrix = np.column_stack([table.numbers(k) for k in columns])
    np.fill_diagonal(matrix, np.where(np.isnan(matrix.diagonal()), 0, matrix.diagonal()))
    below = np.tri(len(matrix), k=-1, dtype=bool)
    for half in (below, below.T):
        if np.isnan(matrix[half]).all():
            matrix[half] = matrix.T[half]
    for row, k in np.argwhere(~np.isfinite(matrix))[:1]:
        raise table.refuse_gap(row, columns[k])
    return matrix


def _could_be_distances(names: list[str], matrix: Floats) -> bool:
    """Whether numbers above a matrix mostly keep the triangle inequality, as distances from one more point would."""
    if _counts_up(names) or not all(map(is_number, names)):
        return False
    reach = np.array([parse_number(name) for name in names], dtype=float)
    breaks = (np.abs(reach[:, None] - reach) > matrix) | (reach[:, None] + reach < matrix)
    return bool(2 * breaks.sum() <= len(names) * (len(names) - 1))


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(k) for k in range(first, first + len(cells))] for first in (0, 1))

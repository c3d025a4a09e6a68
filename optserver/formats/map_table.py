"""Tables to map, and a map as CSV."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.diversity.distances import PointSet, in_ranges
from optserver.core.diversity.matrix import ROUNDING, check_size
from optserver.core.errors import InputError
from optserver.core.problem import EXPORT_COLUMNS
from optserver.core.schema import suggestion
from optserver.formats.cells import fold, is_missing, is_number
from optserver.formats.data_table import DataTable
from optserver.formats.result_table import text_cell
from optserver.formats.table import read_table
from optserver.formats.table_header import NAME_HEADINGS, is_counter
from optserver.formats.table_notes import count_summaries

LABEL_HEADINGS = NAME_HEADINGS | {"", "class", "species", "cluster", "target"}
"""Columns that name or group the rows, even if they hold numbers."""


@dataclass(frozen=True)
class MapTable:
    population: PointSet
    labels: list[tuple[str, list[str]]]
    """Columns that are carried along, each with its heading."""
    note: str
    """How the file was read, for its owner to check."""


def read_rows(content: bytes, labels: Collection[str] = (), scale: bool = True) -> MapTable:
    """A point for each row, at Euclidean distances over the numeric columns, each scaled to its range if `scale`.

    Columns of text, counters, and columns named in `labels` or `LABEL_HEADINGS` are no part of a distance.
    """
    table, headings, apart = read_labelled(content, labels)
    notes = list(table.notes)
    if summaries := count_summaries(table.rows, _find_group_columns(table)):
        notes.append(f"Left out the last {summaries:,} of the rows, summing up the others.")
        table = table.select(range(len(table.rows) - summaries))
    if _is_distance_matrix(table):
        raise InputError("holds a distance matrix, not rows of data; say so (--distances, or the box on the page)")
    if tuple(headings[: len(EXPORT_COLUMNS)]) == EXPORT_COLUMNS:  # a run's export, whose failures lack their outputs
        apart |= {k for k in range(table.width) if k < len(EXPORT_COLUMNS) or "" in table.cells(k)}
    used = [k for k in range(table.width) if k not in apart and _is_measured(table, k, headings[k])]
    if not used:
        raise InputError("has no column of numbers to map")
    values = np.column_stack([table.numbers(k) for k in used])
    for row, k in np.argwhere(~np.isfinite(values))[:1]:
        whole = np.flatnonzero(np.isfinite(values).all(axis=1))
        if not len(whole):
            raise InputError(f"every row has a gap, the first at {table.place(row, used[k])}")
        notes.append(
            f"Left out {len(values) - len(whole):,} of the rows for a gap (first at {table.place(row, used[k])})."
        )
        table, values = table.select(whole.tolist()), values[whole]
    if not scale and np.abs(values).max() > 1e30:
        raise InputError("holds numbers beyond 1e30, which must be scaled to be mapped")
    kept = [(headings[k] or "label", read_label(table, k)) for k in sorted(set(range(table.width)) - set(used))]
    note = f"{len(values):,} rows by {len(used):,} numeric columns{', each scaled to its range' if scale else ''}."
    if kept:
        note += f" Labels: {', '.join(heading for heading, _ in kept[:10])}."
    population = in_ranges(values, values) if scale else PointSet(values, "euclidean")
    return MapTable(population, kept, " ".join([note, *notes]))


def read_labelled(content: bytes, labels: Collection[str]) -> tuple[DataTable, list[str], set[int]]:
    """The table, a heading for each column, and the columns whose headings make them labels."""
    table = read_table(content, limits.MAP_POINTS + 1, knows={*labels, *EXPORT_COLUMNS}.__contains__)
    if not table.rows:
        raise InputError("has a header but no rows")
    check_size(len(table.rows))
    headings = table.header or [f"column {k + 1}" for k in range(table.width)]
    for name in labels:
        if fold(name) not in map(fold, headings):
            raise InputError(f"has no column '{name}'; {suggestion(name, headings)}")
    apart = LABEL_HEADINGS | set(map(fold, labels))
    return table, headings, {k for k, heading in enumerate(headings) if fold(heading) in apart}


def read_label(table: DataTable, column: int) -> list[str]:
    """A column's text. One of numbers gets decimal points and empty gaps, so that it can colour the map."""
    texts = table.texts(column)
    if not all(is_number(text) or is_missing(text) for text in texts) or not table.is_numeric(column):
        return texts
    try:
        numbers = table.numbers(column).tolist()
    except InputError:
        return texts
    return [
        text if text.isdecimal() else f"{n:.15g}" if np.isfinite(n) else ""
        for text, n in zip(texts, numbers, strict=True)
    ]


def _find_group_columns(table: DataTable) -> set[int]:
    """Those in which the last row's cell also stands in earlier rows, so that a 'max' there is a group."""
    return {k for k, cell in enumerate(table.rows[-1]) if not is_number(cell) and table.cells(k).count(cell) > 1}


def _is_measured(table: DataTable, column: int, heading: str) -> bool:
    """Whether a column has numbers in most rows, and does not merely count them."""
    cells = table.cells(column)
    is_sparse = 2 * sum(map(is_missing, cells)) > len(cells)
    return table.is_numeric(column) and not is_counter(heading, cells) and not is_sparse


def write_map(labels: list[tuple[str, list[str]]], points: Floats) -> str:
    headings = [f"{heading} (label)" if heading in ("x", "y") else heading for heading, _ in labels]
    rows = [[*map(text_cell, headings), "x", "y"]]
    for row, point in enumerate(points.tolist()):
        rows.append([*(_label_cell(values[row]) for _, values in labels), *map(repr, point)])
    return "".join(",".join(cells) + "\n" for cells in rows)


def _is_distance_matrix(table: DataTable) -> bool:
    """Whether the last columns are one, whole or as a triangle. As rows, it would give a plausible map of nothing."""
    count = len(table.rows)
    if not 2 < count <= table.width:
        return False
    square = np.column_stack([table.numbers(k, text_is_missing=True) for k in range(table.width - count, table.width)])
    square = np.where(np.isnan(square), square.T, square)
    np.fill_diagonal(square, np.nan_to_num(square.diagonal()))
    if not (np.isfinite(square).all() and square.any()):
        return False
    slack = ROUNDING * np.abs(square).max()
    return bool(np.abs(square.diagonal()).max() <= slack and np.abs(square / 2 - square.T / 2).max() <= slack / 2)


def _label_cell(label: str) -> str:
    return label if is_number(label) and "," not in label else text_cell(label)

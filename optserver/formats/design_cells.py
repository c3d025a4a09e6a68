"""The designs in a table's rows."""

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.core.variables import Variable
from optserver.formats.cells import is_missing, is_number, unescape
from optserver.formats.data_table import DataTable
from optserver.formats.result_columns import Columns


def read_design_cells(columns: Columns, problem: Problem, wanted: Bools) -> Floats:
    """(rows, variables): NaN for a gap, unless its variable is inactive there. A wanted row's misfit is an error."""
    table, space = columns.table, Space(problem)
    points = np.tile(space.middle, (len(table.rows), 1))
    gaps = np.zeros(points.shape, dtype=bool)
    for index, variable in enumerate(problem.variables):
        if (column := columns.found.get(variable.name)) is None:
            continue
        if variable.type == "choice":
            numbers = read_choice_indices(table, column, variable)
        else:
            numbers = table.wanted_numbers(column, wanted)
        gaps[:, index] = wrong = ~np.isfinite(numbers) | ((variable.type == "integer") & (numbers != np.floor(numbers)))
        for row in np.flatnonzero(wrong & wanted).tolist():
            cell = table.rows[row][column]
            if not is_missing(cell) and cell.lower() != "nan":
                raise InputError(f"{table.place(row, column)}: {_describe_misfit(cell, variable)}")
        points[~wrong, index] = numbers[~wrong]
    return np.where(gaps & ~space.find_inactive(points), np.nan, points)


def _describe_misfit(cell: str, variable: Variable) -> str:
    wanted = {"real": "a finite number", "integer": "a whole number", "choice": f"one of {list(variable.choices)}"}
    return f"{cell[:40]!r} is not {wanted[variable.type]}"


def read_choice_indices(table: DataTable, column: int, variable: Variable) -> Floats:
    """Each cell's index among the choices: by its text, else by its number, else in any letter case.

    An empty cell is the choice None, which pandas and Optuna write so.
    """
    texts = [str(c).lower() if isinstance(c, bool) else str(c).strip() for c in variable.choices]
    folded = [text.casefold() for text in texts]
    indices: dict[str, float] = {}
    for row, cell in enumerate(table.cells(column)):
        if cell in indices:
            continue
        text = unescape(cell).strip() or ("" if "" in texts else "None")
        if texts.count(text) > 1:
            alike = " or ".join(repr(c) for c, own in zip(variable.choices, texts, strict=True) if own == text)
            raise InputError(f"{table.place(row, column)}: could be the choice {alike}, which look alike in a table")
        if text in texts:
            indices[cell] = texts.index(text)
        elif is_number(cell) and table.number(row, column) in variable.choices:
            indices[cell] = variable.choices.index(table.number(row, column))
        else:
            indices[cell] = folded.index(text.casefold()) if folded.count(text.casefold()) == 1 else np.nan
    return np.array([indices[cell] for cell in table.cells(column)], dtype=float)

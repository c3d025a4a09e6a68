"""The fidelity at which each row of a table of earlier results was solved."""

import numpy as np

from optserver.core.arrays import Bools, Ints
from optserver.core.errors import InputError
from optserver.core.fidelities import FIDELITY
from optserver.core.problem import Problem
from optserver.core.schema import suggestion
from optserver.formats.cells import fold
from optserver.formats.result_columns import Columns, TableSource

LEFT_OUT = -1
MOST_NAMED = 10


def find_level_column(columns: Columns, problem: Problem) -> int | None:
    """To a problem without fidelities, only our own export has one."""
    column = columns.extra(FIDELITY)
    if column is None or problem.fidelities:
        return column
    return column if columns.source is TableSource.OURS and not columns.table.is_numeric(column) else None


def list_level_names(columns: Columns, problem: Problem) -> list[str]:
    """Those that a user may choose among; none if there is no choice to make."""
    if problem.fidelities:
        return [level.name for level in problem.fidelities]
    column = find_level_column(columns, problem)
    names = [] if column is None else list(filter(None, dict.fromkeys(columns.table.texts(column))))
    return names[:MOST_NAMED] if len(names) > 1 or not _has_front(columns) else []


def _has_front(columns: Columns) -> bool:
    """Of our own export. Only the last level has one, so without it a lone level may be a cheap one."""
    column = columns.extra("front")
    return column is not None and "true" in map(fold, set(columns.table.cells(column)))


def read_levels(columns: Columns, problem: Problem, chosen: str, wanted: Bools) -> Ints:
    """(rows,). `chosen` is the level of every row or, if the table has a column for that, of the rows to keep."""
    column, names = find_level_column(columns, problem), list_level_names(columns, problem)
    if chosen and chosen not in names:
        raise InputError(f"there is no fidelity '{chosen}'; {suggestion(chosen, names)}", (FIDELITY,))
    if names and not chosen and column is None:
        cause = f"has no column '{FIDELITY}'; choose the fidelity at which it was solved: {', '.join(names)}"
        raise InputError(cause, (FIDELITY,))
    if names and not chosen and not problem.fidelities:
        found = "several fidelities" if len(names) > 1 else "a fidelity that may be a cheap one"
        raise InputError(f"has results of {found}; choose the one to take: {', '.join(names)}", (FIDELITY,))
    number = problem.find_fidelity(chosen) if chosen and problem.fidelities else 0
    if column is None or not names:
        return np.full(len(wanted), number)
    cells = columns.table.texts(column)
    numbers = {chosen: number} if chosen else {name: problem.find_fidelity(name) for name in names}
    folded = {fold(name): name for name in names}
    by_cell = {
        cell: numbers.get(cell if cell in names else folded.get(fold(cell), ""), LEFT_OUT) for cell in set(cells)
    }
    levels = np.array([by_cell[cell] for cell in cells], dtype=np.int64)
    if not chosen and len(unknown := np.flatnonzero(wanted & (levels == LEFT_OUT))):
        cell, line = cells[unknown[0]], columns.table.lines[unknown[0]]
        raise InputError(f"line {line}: there is no fidelity '{cell[:40]}'; {suggestion(cell, names)}", (FIDELITY,))
    return levels

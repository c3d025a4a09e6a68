"""Our CSV export has only the worst element of a list. A constraint that is computed from it may need another."""

import numpy as np

from optserver.core import gate
from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.formats.result_columns import Columns, TableSource

CHECKED_ROWS = 100
SIX_DIGITS = 1e-5  # of a row's largest value: what it may lose in a spreadsheet


def require_same_formulas(columns: Columns, problem: Problem, points: Floats, values: Floats) -> None:
    """Refuses an export in which such a constraint has another value than its formula gives. `values` are as read."""
    if columns.source is not TableSource.OURS or columns.returned:
        return
    formulas, names = problem.formulas, problem.output_names
    limited = names[len(problem.objectives) :]
    for name in filter(formulas.by_name.__contains__, limited):
        sources = [each for each in formulas.list_solver_outputs([name]) if each in limited]
        if not sources or name in columns.outputs or name not in columns.headings:
            continue
        for row in np.flatnonzero(np.isfinite(values).all(axis=1))[:CHECKED_ROWS].tolist():
            outputs = dict(zip(columns.outputs, values[row].tolist(), strict=True))
            if (judged := gate.judge(problem, outputs, points[row], is_earlier=True).values) is None:
                continue
            ours, theirs = judged[names.index(name)], columns.table.number(row, columns.headings.index(name), True)
            if abs(ours - theirs) > SIX_DIGITS * max(abs(ours), *(abs(outputs.get(each, 0)) for each in sources)):
                raise InputError(
                    f"line {columns.table.lines[row]}: {name} is {theirs:.6g}, but its formula gives {ours:.6g}. "
                    f"If {sources[0]} is a list, import the run's JSON export; if the formula is new, delete the column"
                )

"""Our CSV export has the worst element and the ends of a list. A constraint computed from it may need another."""

import math
from collections.abc import Mapping

import numpy as np

from optserver.core import gate
from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.other_outputs import has_only_ends, name_ends
from optserver.core.problem import Problem
from optserver.formats.result_columns import Columns, TableSource

CHECKED_ROWS = 100
SIX_DIGITS = 1e-5  # of a row's largest value: what it may lose in a spreadsheet


def require_same_formulas(
    columns: Columns, problem: Problem, points: Floats, values: Floats, others: Mapping[str, Floats]
) -> None:
    """Refuses an export in which such a constraint has another value than its formula gives.

    `values` and `others` are the outputs as read.
    """
    if columns.source is not TableSource.OURS or columns.returned:
        return
    formulas, names = problem.formulas, problem.output_names
    limited = names[len(problem.objectives) :]
    for name in filter(formulas.by_name.__contains__, limited):
        sources = [each for each in formulas.list_solver_outputs([name]) if each in limited]
        is_reduced = any(formulas.by_name[each].reduced_names for each in formulas.list_needed([name]))
        if not sources or (is_reduced and name in columns.outputs) or name not in columns.headings:
            continue
        for row in np.flatnonzero(np.isfinite(values).all(axis=1))[:CHECKED_ROWS].tolist():
            outputs = {each: float(column[row]) for each, column in others.items() if not math.isnan(column[row])}
            outputs |= zip(columns.outputs, values[row].tolist(), strict=True)
            ends = {each: [outputs[end] for end in name_ends(each)] for each in sources if has_only_ends(each, outputs)}
            read, anew = (
                gate.judge(problem, each, points[row], is_earlier=True).values for each in (outputs, outputs | ends)
            )
            if read is None or anew is None:
                continue
            ours, theirs = anew[names.index(name)], read[names.index(name)]
            if name not in columns.outputs:
                theirs = columns.table.number(row, columns.headings.index(name), True)
            if abs(ours - theirs) > SIX_DIGITS * max(abs(ours), *(abs(outputs.get(each, 0)) for each in sources)):
                raise InputError(
                    f"line {columns.table.lines[row]}: {name} is {theirs:.6g}, but its formula gives {ours:.6g}. "
                    f"If {sources[0]} is a list, import the run's JSON export; if the formula is new, delete the column"
                )

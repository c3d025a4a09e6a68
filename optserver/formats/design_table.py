"""A table of designs that are to be solved."""

from collections.abc import Mapping

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.schema import SHOWN_ERRORS
from optserver.core.space import Space
from optserver.formats.design_cells import read_design_cells
from optserver.formats.result_columns import find_columns


def read_designs(content: bytes, problem: Problem, chosen: Mapping[str, str]) -> Floats:
    """(n, variables), in the table's order. Unlike an earlier result, a row that cannot be used is an error."""
    columns = find_columns(content, problem, chosen, outputs=[])
    if columns.doubts:
        raise InputError("; ".join(list(columns.doubts.values())[:SHOWN_ERRORS]))
    table, space = columns.table, Space(problem)
    if not table.rows:
        raise InputError("holds no design")
    points = read_design_cells(columns, problem, np.ones(len(table.rows), dtype=bool))
    for row, index in np.argwhere(np.isnan(points))[:1].tolist():
        raise table.refuse_gap(row, columns.found[problem.variables[index].name])
    points = space.canonical(space.round_for_templates(space.canonical(points)))
    for row in np.flatnonzero(~space.allows(points))[:1].tolist():
        raise InputError(f"line {table.lines[row]}: {next(space.list_mistakes(points[row])).cause}")
    return points

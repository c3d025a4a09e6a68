"""The further columns of numbers in a table of results, which are kept as outputs."""

from contextlib import suppress

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Bools, Floats
from optserver.core.errors import InputError
from optserver.core.other_outputs import ESTIMATE_PREFIX, PREFIX
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver.formats.cells import is_missing, strip_prefix
from optserver.formats.level_cells import find_level_column
from optserver.formats.result_columns import Columns, TableSource, name_end_columns
from optserver.formats.table_header import is_counter

NAME_LENGTH = 200  # as of an objective


def read_other_outputs(columns: Columns, problem: Problem, wanted: Bools) -> tuple[dict[str, Floats], list[str]]:
    """(rows,) for each name, with NaN for a gap; and the headings of the columns that are then still unused.

    A name keeps its unit, as in 'mass (g)', so that it cannot later pass for an output in another.
    """
    table, is_ours = columns.table, columns.source is TableSource.OURS
    taken = {*problem.output_names, *columns.outputs, *(fitted.curve for fitted in problem.fitted_curves)}
    kept: dict[str, Floats] = {}
    unused, read = [], (columns.extra("seconds"), find_level_column(columns, problem))
    ends = name_end_columns(columns.headings, columns.found)
    for column in columns.unused:
        heading = columns.headings[column]
        if not heading or column in read or (is_ours and heading in (*EXPORT_COLUMNS, *taken)):
            continue
        if is_ours and heading.startswith(ESTIMATE_PREFIX):  # no result
            continue
        name = ends.get(heading) or (heading.removeprefix(PREFIX) if is_ours else _name_output(columns, column))
        is_free = (
            name not in taken and name not in kept and len(name) <= NAME_LENGTH and len(kept) < limits.OTHER_OUTPUTS
        )
        if is_free and table.is_numeric(column) and (is_ours or not is_counter(heading, table.cells(column))):
            with suppress(InputError):  # numbers that read two ways, in a column that nobody asked for
                numbers = table.wanted_numbers(column, wanted)
                kept[name] = np.where(np.isfinite(numbers), numbers, np.nan)
                continue
        unused.append(heading)
    return kept, unused


def _name_output(columns: Columns, column: int) -> str:
    unit = columns.table.units[column] if columns.table.units else ""
    name = strip_prefix(columns.headings[column])
    return name if is_missing(unit) else f"{name} ({unit})"

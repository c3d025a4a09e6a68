"""The numbers that a solver returns besides its objectives and constraints. Each is a column of its run."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.fidelities import FIDELITY
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver.core.variables import is_finite

PREFIX = "output."  # of a column whose own name is taken
ESTIMATE_PREFIX = "estimate."  # of the columns that an export of a noisy run ends with


def select_other_outputs(problem: Problem, outputs: Mapping[str, Any]) -> dict[str, float]:
    """Of plain values. True and false are no numbers here."""
    declared = set(problem.output_names)
    numbers = (
        (name, float(value))
        for name, value in outputs.items()
        if type(value) in (int, float) and name not in declared and is_finite(value)
    )
    return dict(islice(numbers, limits.OTHER_OUTPUTS))


def name_ends(name: str) -> tuple[str, str]:
    """Of a list's least and greatest element. In a table they mark its column, and any other limit needs no more."""
    return f"min({name})", f"max({name})"


def has_only_ends(name: str, numbers: Container[str]) -> bool:
    """Whether one of an earlier result's single `numbers` is known to stand for a list."""
    return all(each in numbers for each in (name, *name_ends(name)))


def gather_columns(problem: Problem, rows: Sequence[Mapping[str, float] | None]) -> dict[str, Floats]:
    """(rows,) for each heading, in alphabetical order, with NaN where a row has no such output."""
    counts = Counter(name for row in rows if row for name in row)
    most = min(limits.OTHER_OUTPUTS, limits.TABLE_CELLS // max(len(rows), 1))
    taken = {variable.name for variable in problem.variables} | ({FIDELITY} if problem.fidelities else set())
    columns = {}
    for name in sorted(name for name, _ in counts.most_common(most)):
        cells = [row.get(name, np.nan) if row else np.nan for row in rows]
        columns[name_column(name, taken)] = np.array(cells, dtype=float)
    return columns


def name_column(output: str, variables: Container[str]) -> str:
    is_taken = output in variables or output in EXPORT_COLUMNS or output.startswith((PREFIX, ESTIMATE_PREFIX))
    return PREFIX + output if is_taken else output

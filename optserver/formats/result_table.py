"""A run's evaluations as CSV: a row each, in the user's signs, with every bit of each number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.fidelities import FIDELITY
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver.core.variables import Value, Variable
from optserver.formats.cells import escape

EXCLUDED = "Excluded by a user."  # starts the reason of such a row, so that an import does not bring it back
CHUNK_ROWS = 1000  # few enough to stream, enough that a chunk's own cost is lost


@dataclass(frozen=True, slots=True)
class ResultRow:
    id: int
    generation: int | None
    status: str
    reason: str
    feasible: bool
    front: bool
    seconds: float | None
    point: Floats | Sequence[float]
    """As `Problem.point` gives it."""
    values: Floats | Sequence[float] | None
    """In the order of `Problem.output_names`; None without a result."""
    other_outputs: Sequence[float] = ()
    """NaN where it has none."""
    fidelity: int = 0
    estimates: Sequence[float] = ()


def write_csv(
    problem: Problem,
    rows: Iterable[ResultRow],
    other_headings: Iterable[str] = (),
    estimate_headings: Iterable[str] = (),
) -> Iterator[str]:
    """The header, then chunks of whole lines."""
    names = [
        *EXPORT_COLUMNS,
        *(variable.name for variable in problem.variables),
        *problem.output_names,
        *other_headings,
        *[FIDELITY] * bool(problem.fidelities),
        *estimate_headings,
    ]
    yield ",".join(map(text_cell, names)) + "\n"
    writers = [_writer(variable) for variable in problem.variables]
    no_values = "," * len(problem.output_names)
    levels = [f",{text_cell(level.name)}" for level in problem.levels] or [""]
    rows = iter(rows)
    while chunk := list(islice(rows, CHUNK_ROWS)):
        columns = np.array([row.point for row in chunk], dtype=float).T.tolist()
        designs = map(
            ",".join, zip(*(map(write, column) for write, column in zip(writers, columns, strict=True)), strict=True)
        )
        yield "".join(
            f"{_record(row)},{design}{no_values if row.values is None else _numbers(row.values)}"
            f"{_numbers(row.other_outputs).replace('nan', '')}{levels[row.fidelity]}"
            f"{_numbers(row.estimates).replace('nan', '')}\n"
            for row, design in zip(chunk, designs, strict=True)
        )


def text_cell(text: str) -> str:
    """Escaped for spreadsheets, and quoted if it holds any character that some spreadsheet splits on."""
    text = escape(text)
    return '"' + text.replace('"', '""') + '"' if any(letter in text for letter in ',;\t"\r\n') else text


def value_cell(value: Value) -> str:
    return text_cell(value) if isinstance(value, str) else repr(value).lower()


def _writer(variable: Variable) -> Callable[[float], str]:
    if variable.type == "choice":
        cells = [value_cell(choice) for choice in variable.choices]
        return lambda number: cells[int(number)]
    return "{:.0f}".format if variable.type == "integer" else repr


def _numbers(values: Floats | Sequence[float]) -> str:
    """Each after a comma."""
    return ",".join(["", *map(repr, map(float, values))])


def _record(row: ResultRow) -> str:
    generation = "" if row.generation is None else row.generation
    seconds = "" if row.seconds is None else repr(float(row.seconds))
    flags = f"{'true' if row.feasible else 'false'},{'true' if row.front else 'false'}"
    return f"{row.id},{generation},{row.status},{row.reason and text_cell(row.reason)},{flags},{seconds}"

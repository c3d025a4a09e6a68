"""Results from before a run: our own export, a spreadsheet, Dakota's table or Optuna's trials."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from optserver.core import gate
from optserver.core.arrays import Bools, Floats
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.schema import SHOWN_ERRORS
from optserver.core.variables import Variable
from optserver.formats.cells import fold, is_missing, is_number, unescape
from optserver.formats.result_columns import Columns, Source
from optserver.formats.result_table import EXCLUDED
from optserver.formats.table import Table

SUCCEEDED = ("", "ok", "complete", "completed", "done", "finished", "success", "successful", "converged", "passed")
FAILED = ("fail", "failed", "failure", "error", "crashed", "diverged", "notconverged", "timeout")
_SUMMARY = re.compile(
    r"((grand|sub)?totals?|sum|count|mean|average|avg|median|min(imum)?|max(imum)?|range|var(iance)?"
    r"|sd|std|(std?|standard)\.?dev(iation)?)[.:]*"
)
_TYPO = re.compile(r"(?!#|err|fail|exit).*\d", re.IGNORECASE)
DAKOTA_PRECISION = 1e-9  # it writes 10 digits, so a design on a bound can land just outside
STAND_IN_GAP = 100  # how many times larger than every other result a 999 or 1e10 must be to count as a stand-in


@dataclass(frozen=True)
class EarlierResults:
    points: Floats
    """(n, variables), each design once."""
    values: Floats
    """(n, outputs); NaN throughout a failed row."""
    reasons: list[str]
    """Why each failed; '' if it did not."""
    seconds: Floats
    """(n,); NaN where the table does not say."""
    notes: list[str]
    """What the user should know before saving: rows left out, and why."""

    def __len__(self) -> int:
        return len(self.reasons)

    @property
    def failed(self) -> int:
        return sum(map(bool, self.reasons))


def read_results(columns: Columns, problem: Problem) -> EarlierResults:
    if columns.doubts:
        spare = ", ".join(filter(None, (columns.headings[column] for column in columns.unused[:20])))
        causes = list(columns.doubts.values())[:SHOWN_ERRORS]
        raise InputError("; ".join(causes) + (f". Unused columns: {spare}" if spare else ""))
    left_out = _Omissions(columns.table)
    states = [fold(cell) for cell in _extra(columns, "status", "state")]
    failed = np.array([state in FAILED for state in states], dtype=bool)
    _drop_unfinished(columns, problem, states, left_out)
    points = _points(columns, problem, failed, left_out)
    values, reasons = _outputs(columns, problem, failed)
    notes = []
    if columns.source is Source.DAKOTA:
        points = _onto_bounds(points, problem)
        notes = _fail_stand_ins(values, reasons)
    _drop_repeats(points, reasons, left_out)
    kept = np.flatnonzero(left_out.kept)
    notes += left_out.notes()
    if not len(kept):
        raise InputError(" ".join(["holds no finished result.", *notes]))
    timing = columns.extra("seconds")
    seconds = np.full(len(states), np.nan) if timing is None else columns.table.numbers(timing, text_is_missing=True)
    seconds[~np.isfinite(seconds)] = np.nan
    notes += _outside(points[kept], problem)
    return EarlierResults(points[kept], values[kept], [reasons[row] for row in kept], seconds[kept], notes)


class _Omissions:
    """The rows that are not imported, by cause."""

    def __init__(self, table: Table) -> None:
        self.kept: Bools = np.ones(len(table.rows), dtype=bool)
        self._table = table
        self._lines: dict[str, list[int]] = defaultdict(list)

    def drop(self, row: int, cause: str) -> None:
        if self.kept[row]:
            self.kept[row] = False
            self._lines[cause].append(self._table.lines[row])

    def notes(self) -> list[str]:
        return [
            f"Left out {_count(len(lines), 'row')} {cause} (first at line {lines[0]})."
            for cause, lines in list(self._lines.items())[:10]
        ]


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def _extra(columns: Columns, *names: str) -> list[str]:
    column = columns.extra(*names)
    return [""] * len(columns.table.rows) if column is None else columns.table.cells(column)


def _drop_unfinished(columns: Columns, problem: Problem, states: list[str], left_out: _Omissions) -> None:
    rows = columns.table.rows
    outputs = [columns.found[name] for name in problem.output_names]
    for row, (state, reason) in enumerate(zip(states, _extra(columns, "reason"), strict=True)):
        if reason.startswith(EXCLUDED):
            left_out.drop(row, "that a user had excluded")
        elif state not in SUCCEEDED and state not in FAILED:  # a pruned trial has a value, but not a final one
            left_out.drop(row, f"with the status '{state[:40]}'")
        elif not state and not any(rows[row][column] for column in outputs):
            left_out.drop(row, "without a result")
    choices = {columns.found.get(variable.name) for variable in problem.variables if variable.type == "choice"}
    for row in reversed(range(len(rows))):
        first = next(column for column, cell in enumerate(rows[row]) if cell)
        if first in choices or not _SUMMARY.fullmatch(fold(rows[row][first])):
            break
        left_out.drop(row, "summing up the others")


def _points(columns: Columns, problem: Problem, failed: Bools, left_out: _Omissions) -> Floats:
    table = columns.table
    points = np.empty((len(table.rows), len(problem.variables)))
    for index, variable in enumerate(problem.variables):
        if (column := columns.found.get(variable.name)) is None:
            points[:, index] = variable.bounds[0]
            continue
        if variable.type == "choice":
            numbers = _choices(table, column, variable)
        else:
            numbers = table.numbers(column, text_is_missing=True) + 0.0
        wrong = ~np.isfinite(numbers) | ((variable.type == "integer") & (numbers != np.floor(numbers)))
        for row in np.flatnonzero(wrong & left_out.kept).tolist():
            cell = table.rows[row][column]
            if not (failed[row] and is_missing(cell)):
                raise InputError(f"{table.place(row, column)}: {_misfit(cell, variable)}")
            left_out.drop(row, "that failed before every variable had a value")
        points[:, index] = numbers
    return points


def _misfit(cell: str, variable: Variable) -> str:
    if not cell:
        return "is empty"
    wanted = {"real": "a finite number", "integer": "a whole number", "choice": f"one of {list(variable.choices)}"}
    return f"{cell[:40]!r} is not {wanted[variable.type]}"


def _choices(table: Table, column: int, variable: Variable) -> Floats:
    """Each cell's index among the choices: by its text, else by its number, else in any letter case."""
    texts = [str(c).lower() if isinstance(c, bool) else str(c).strip() for c in variable.choices]
    folded = [text.casefold() for text in texts]
    indices: dict[str, float] = {}
    for row, cell in enumerate(table.cells(column)):
        if cell in indices:
            continue
        text = unescape(cell).strip()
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


def _outputs(columns: Columns, problem: Problem, failed: Bools) -> tuple[Floats, list[str]]:
    table, names = columns.table, problem.output_names
    values = np.column_stack([table.numbers(columns.found[name], text_is_missing=True) for name in names])
    given = _extra(columns, "reason")
    reasons = [""] * len(values)
    for row in np.flatnonzero(failed | ~np.isfinite(values).all(axis=1)).tolist():
        if failed[row]:
            reasons[row] = unescape(given[row]).strip()[: gate.REASON_LENGTH] or "failed before it was imported"
        else:
            reasons[row] = gate.judge(
                problem, _returned(table, row, {name: columns.found[name] for name in names})
            ).reason
        values[row] = np.nan
    return values, reasons


def _returned(table: Table, row: int, outputs: dict[str, int]) -> dict[str, float | str]:
    """A row as a solver would have returned it. A word such as 'diverged' is a failure, but '1.2.3' is a typo."""
    return {
        name: table.number(row, column) if is_number(cell) or _TYPO.match(cell) else cell
        for name, column in outputs.items()
        if not is_missing(cell := table.rows[row][column])
    }


def _onto_bounds(points: Floats, problem: Problem) -> Floats:
    inside = np.clip(points, *np.array([variable.bounds for variable in problem.variables]).T)
    return np.where(np.isclose(points, inside, rtol=DAKOTA_PRECISION, atol=0), inside, points)


def _fail_stand_ins(values: Floats, reasons: list[str]) -> list[str]:
    """Dakota's table has no status: `failure_capture recover` leaves fixed values that look like results."""
    count = 0
    for sizes in np.abs(values).T:
        largest = np.nanmax(sizes, initial=0)
        others = sizes[sizes < largest]
        is_round = largest >= 999 and re.fullmatch(
            r"9+|10*", f"{largest:.9e}".split("e")[0].replace(".", "").rstrip("0")
        )
        if is_round and len(others) and largest >= STAND_IN_GAP * others.max():
            for row in np.flatnonzero((sizes == largest) & ~np.isnan(values[:, 0])):
                count += 1
                values[row], reasons[row] = np.nan, f"{largest:g} stands in for a failure in Dakota's table"
    found = f"Took {_count(count, 'row')} with a stand-in value such as 999 as failed. " if count else ""
    return [
        f"{found}Dakota's table marks no failures: delete any {'other ' * bool(count)}row that holds 'recover' values."
    ]


def _drop_repeats(points: Floats, reasons: list[str], left_out: _Omissions) -> None:
    """The first success of a design stands, else its first failure."""
    seen = set()
    for row in sorted(np.flatnonzero(left_out.kept).tolist(), key=lambda row: bool(reasons[row])):
        if (key := points[row].tobytes()) in seen:
            left_out.drop(row, "repeating a design")
        seen.add(key)


def _outside(points: Floats, problem: Problem) -> list[str]:
    lower, upper = np.array([variable.bounds for variable in problem.variables]).T
    outside = (points < lower) | (points > upper)
    if not outside.any():
        return []
    names = ", ".join(problem.variables[index].name for index in np.flatnonzero(outside.any(axis=0))[:5])
    designs = _count(int(outside.any(axis=1).sum()), "design")
    return [f"Outside the bounds of {names}: {designs}, kept for the search to learn from, but never on the front."]

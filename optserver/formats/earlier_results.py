"""Results from before a run: our own export, a spreadsheet, or another optimizer's table."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from optserver.core import gate
from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.schema import SHOWN_ERRORS
from optserver.core.space import Space
from optserver.formats.cells import is_missing, is_number
from optserver.formats.data_table import DataTable
from optserver.formats.design_cells import read_design_cells
from optserver.formats.kept_columns import read_other_outputs
from optserver.formats.level_cells import LEFT_OUT, read_levels
from optserver.formats.result_columns import Columns, TableSource
from optserver.formats.result_table import EXCLUDED
from optserver.formats.stand_ins import find_stand_ins
from optserver.formats.table_notes import count_summaries
from optserver.formats.worst_elements import require_same_formulas

_TYPO = re.compile(r"(?!#|err|fail|exit).*\d", re.IGNORECASE)


@dataclass(frozen=True)
class EarlierResults:
    points: Floats
    """(n, variables). Only our own export may hold a design twice."""
    names: list[str]
    """Of the outputs that were read."""
    values: Floats
    """(n, names); NaN throughout a failed row."""
    reasons: list[str]
    """Why each failed; '' if it did not."""
    seconds: Floats
    """(n,); NaN where the table does not say."""
    notes: list[str]
    """What the user should know before saving: rows left out, and why."""
    other_outputs: dict[str, Floats]
    """(n,) for each further column of numbers; NaN for a gap."""
    fidelities: Ints
    """(n,); 0 is the last level."""
    returned: list[Mapping[str, Any]]
    """For each: the outputs that a JSON export holds beside its numbers, or in their place."""

    def __len__(self) -> int:
        return len(self.reasons)

    @property
    def failed(self) -> int:
        return sum(map(bool, self.reasons))


def read_results(columns: Columns, problem: Problem, fidelity: str = "") -> EarlierResults:
    """`fidelity` names the level of every row or, if the table has a column for that, of the rows to take."""
    if columns.doubts:
        causes = list(columns.doubts.values())[:SHOWN_ERRORS]
        spare = _list_headings([name for k, name in enumerate(columns.headings) if k not in columns.found.values()])
        raise InputError("; ".join(causes) + (f". Unused columns: {spare}" if spare else ""))
    table, space = columns.table, Space(problem)
    left_out = _Omissions(table)
    reasons = _read_statuses(columns, problem, left_out)
    levels = read_levels(columns, problem, fidelity, left_out.kept)
    for row in np.flatnonzero(levels == LEFT_OUT).tolist():
        left_out.drop(row, "of another fidelity")
    points = _read_points(columns, problem, reasons, left_out)
    values = _read_outputs(columns, problem, points, reasons, left_out.kept)
    notes = _fail_stand_ins(columns, problem, points, values, reasons, left_out.kept)
    identities = _identify_rows(columns, np.column_stack([space.canonical(points), levels]))
    is_result = left_out.kept & np.array([not reason for reason in reasons], dtype=bool)
    if problem.run.noisy:  # a plan may measure nothing but further outputs
        further = {} if columns.outputs else read_other_outputs(columns, problem, is_result)[0]
        identities = np.column_stack([identities, values, *further.values()])
    _drop_repeats(identities, reasons, left_out)
    kept = np.flatnonzero(left_out.kept)
    notes += [*left_out.notes(), *table.notes]
    if not len(kept):
        raise InputError(" ".join(["holds no finished result.", *notes]))
    timing = columns.extra("seconds")
    seconds = np.full(len(reasons), np.nan) if timing is None else table.numbers(timing, text_is_missing=True)
    seconds[~np.isfinite(seconds)] = np.nan
    notes += _describe_disallowed(space.canonical(points[kept]), problem, space)
    others, unused = read_other_outputs(columns, problem, is_result & left_out.kept)
    require_same_formulas(columns, problem, points, values, others)
    for title, headings in (("Kept as further outputs", list(others)), ("Unused columns", unused)):
        notes += [f"{title}: {_list_headings(headings)}."] if headings else []
    others = {name: column[kept] for name, column in others.items()}
    return EarlierResults(
        points[kept],
        columns.outputs,
        values[kept],
        [reasons[row] for row in kept],
        seconds[kept],
        notes,
        others,
        levels[kept],
        [_select_returned(columns, row, values[row]) for row in kept.tolist()],
    )


class _Omissions:
    """The rows that are not imported, by cause."""

    def __init__(self, table: DataTable) -> None:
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


def _list_headings(headings: list[str]) -> str:
    headings = list(filter(None, headings))
    return ", ".join(headings[:20]) + (f" and {len(headings) - 20:,} more" if len(headings) > 20 else "")


def _read_statuses(columns: Columns, problem: Problem, left_out: _Omissions) -> list[str]:
    """Why each row failed, or '', by what the table says of it. Rows that are no finished evaluation are left out."""
    table, reason_column = columns.table, columns.extra("reason")
    if not (columns.outputs or columns.statuses):
        raise InputError(
            "has no status column. The problem takes no objective or constraint from the solver, so nothing else tells "
            "which rows have finished. Add a column 'status' with 'ok' or 'failed' in each row."
        )
    count = len(table.rows)
    choices = {columns.found.get(variable.name) for variable in problem.variables if variable.type == "choice"}
    for row in range(count - count_summaries(table.rows, choices), count):
        left_out.drop(row, "summing up the others")
    given = [""] * count if reason_column is None else table.texts(reason_column)
    reasons, is_stated = [""] * count, [False] * count
    for status in columns.statuses or ():
        cells = table.cells(status.column)
        endings = {cell: status.read_cell(cell) for cell in set(cells)}
        for row, cell in enumerate(cells):
            is_stated[row] |= endings[cell] != "unstated"
            if endings[cell] == "failed":
                reasons[row] = given[row].strip() or f"imported with '{cell}' under {status.heading}"
            elif endings[cell] == "unfinished":
                left_out.drop(row, f"with the {status.heading} '{cell[:40]}'")
            elif endings[cell] == "unknown":
                left_out.drop(row, f"with the {status.heading} '{cell[:40]}'; if that means success, choose it as such")
    outputs = [columns.found[name] for name in columns.outputs]
    for row, cells in enumerate(table.rows):
        if given[row].startswith(EXCLUDED):
            left_out.drop(row, "that a user had excluded")
        elif not is_stated[row] and not any(cells[column] for column in outputs):
            left_out.drop(row, "without a result")
    return [reason[: gate.REASON_LENGTH] for reason in reasons]


def _read_points(columns: Columns, problem: Problem, reasons: list[str], left_out: _Omissions) -> Floats:
    points = read_design_cells(columns, problem, left_out.kept)
    for index, variable in enumerate(problem.variables):
        if variable.type == "choice" and not variable.active_if and variable.name in columns.found:
            # A failed trial may have ended before this variable was drawn.
            cells = columns.table.cells(columns.found[variable.name])
            points[[bool(reason) and not cell for reason, cell in zip(reasons, cells, strict=True)], index] = np.nan
        gaps = np.isnan(points[:, index])
        for row in np.flatnonzero(gaps).tolist():
            left_out.drop(row, f"with no value for {variable.name}")
        points[gaps, index] = variable.bounds[0]
    return points


def _read_outputs(columns: Columns, problem: Problem, points: Floats, reasons: list[str], kept: Bools) -> Floats:
    """Adds to `reasons` for the rows that lack a finite number."""
    table, outputs = columns.table, {name: columns.found[name] for name in columns.outputs}
    wanted = kept & np.array([not reason for reason in reasons], dtype=bool)
    values = np.empty((len(reasons), len(outputs)))
    for index, column in enumerate(outputs.values()):
        values[:, index] = table.wanted_numbers(column, wanted)
    is_finite = np.isfinite(values).all(axis=1)
    for row in np.flatnonzero(wanted & ~is_finite).tolist():
        # A word such as 'diverged' is a failure, as if a solver had returned it, but '1.2.3' is a typing mistake.
        returned = {
            name: table.number(row, column) if is_number(cell) or _TYPO.match(cell) else cell
            for name, column in outputs.items()
            if not is_missing(cell := table.rows[row][column])
        }
        reasons[row] = gate.judge(problem, returned, points[row], is_earlier=True).reason or "has no finite result"
    values[~(wanted & is_finite)] = np.nan
    return values


def _select_returned(columns: Columns, row: int, values: Floats) -> Mapping[str, Any]:
    """A name that is read from a column keeps that number, unless this is the worst element of a list."""
    if not columns.returned:
        return {}
    selected = dict(returned := columns.returned[row])
    for name, value in zip(columns.outputs, values.tolist(), strict=True):
        original = returned.get(columns.headings[columns.found[name]])
        selected[name] = original if isinstance(original, list | dict) or original == value else value
    return selected


def _fail_stand_ins(
    columns: Columns, problem: Problem, points: Floats, values: Floats, reasons: list[str], kept: Bools
) -> list[str]:
    """Turns rows of stand-in values into failures, and says so."""
    if columns.source is TableSource.OURS or columns.statuses is None:
        return []
    table, is_dakota = columns.table, columns.source is TableSource.DAKOTA
    rows = np.flatnonzero(kept & np.isfinite(values).all(axis=1))
    responses = values
    if is_dakota and columns.outputs:  # its other responses, which stand last, are evidence too
        first_output = min(columns.found[name] for name in columns.outputs)
        spare = [table.numbers(k, True) for k in columns.unused if k > first_output and table.is_numeric(k)]
        responses = np.nan_to_num(np.column_stack([values, *spare]), posinf=0, neginf=0)
    _, first, inverse = np.unique(np.hstack([points, responses])[rows], axis=0, return_index=True, return_inverse=True)
    certain, possible = (rows[found[inverse]] for found in find_stand_ins(responses[rows[first]], is_dakota))
    notes = []
    for found, verdict in ((certain, "Took {} as failed"), (possible, "Kept {} that may be failures")):
        if len(found):
            numbers = ", ".join(f"{value:g}" for value in responses[found[0], :5])
            cause = f"for likely stand-in values such as {numbers} (first at line {table.lines[found[0]]})"
            notes.append(f"{verdict.format(_count(len(found), 'row'))}, {cause}.")
    if len(certain):
        notes[0] += " To keep them as results, choose no status column."
    for row in certain:
        reasons[row] = f"{values[row, np.abs(values[row]).argmax()]:g} stands in for a failure in the imported table"
    values[certain] = np.nan
    return notes


def _identify_rows(columns: Columns, points: Floats) -> Floats:
    """What tells two results apart: the design and, in our own export of a run that repeated designs, its number."""
    if columns.source is not TableSource.OURS or (column := columns.extra("id")) is None:
        return points
    return np.column_stack([points, columns.table.numbers(column, text_is_missing=True)])


def _drop_repeats(identities: Floats, reasons: list[str], left_out: _Omissions) -> None:
    """Of rows with one identity the first success stands, else the first failure."""
    seen = set()
    for row in sorted(np.flatnonzero(left_out.kept).tolist(), key=lambda row: bool(reasons[row])):
        if (key := identities[row].tobytes()) in seen:
            left_out.drop(row, "repeating a design")
        seen.add(key)


def _describe_disallowed(points: Floats, problem: Problem, space: Space) -> list[str]:
    lower, upper = np.array([variable.bounds for variable in problem.variables]).T
    outside = (points < lower) | (points > upper)
    names = ", ".join(problem.variables[index].name for index in np.flatnonzero(outside.any(axis=0))[:5])
    causes = {
        f"Outside the bounds of {names}": outside.any(axis=1),
        "Between steps, or otherwise not allowed": ~space.allows(points) & ~outside.any(axis=1),
    }
    return [
        f"{cause}: {_count(int(rows.sum()), 'design')}, kept for the search to learn from, but never on the front."
        for cause, rows in causes.items()
        if rows.any()
    ]

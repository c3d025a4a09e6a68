"""The sheet of a manual run: a row for each design to try, which people fill in and hand back."""

import io
from collections.abc import Container, Iterable, Sequence
from typing import Any

from optserver.core.cases import list_entered_names
from optserver.core.errors import InputError
from optserver.core.experiment import NO_REASON, Experiment
from optserver.core.problem import EXPORT_COLUMNS, Problem
from optserver.core.variables import Design, Value, Variable
from optserver.formats.cells import fold, is_missing, is_number, unescape
from optserver.formats.design_cells import read_choice_indices
from optserver.formats.result_columns import Columns, TableSource, find_columns
from optserver.formats.result_table import value_cell
from optserver.formats.row_status import StatusColumn
from optserver.formats.table_notes import count_summaries

STAMP = "sheet of"  # the heading over the run's name, which keeps another run's results out of this one
LEAST_WIDTH = 12  # of a workbook's column, in characters
TAKE_BACK = "If that result is wrong, take it back on its page."

Cell = Value | None


def lay_out(problem: Problem, designs: Iterable[tuple[int, Design]], stamp: str) -> list[list[Cell]]:
    """The header and the rows. `designs` come with their evaluations' numbers, and without inactive variables."""
    variables, outputs = [variable.name for variable in problem.variables], list_entered_names(problem)
    units, names = problem.units, [*variables, *outputs]
    headings = [f"{name} [{units[name]}]" if name in units else name for name in names]
    to_fill = ["status", "reason", *(["note"] if "note" not in map(fold, names) else [])]
    blanks: list[Cell] = [None] * (len(outputs) + len(to_fill))
    rows: list[list[Cell]] = [[number, *map(design.get, variables), *blanks, stamp] for number, design in designs]
    return [["id", *headings, *to_fill, STAMP], *rows]


def write_csv(rows: Sequence[Sequence[Cell]]) -> bytes:
    """With the byte-order mark without which Excel garbles a unit such as °C."""
    lines = (",".join("" if cell is None else value_cell(cell) for cell in row) + "\r\n" for row in rows)
    return "".join(lines).encode("utf-8-sig")


def write_workbook(rows: Sequence[Sequence[Cell]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.title, sheet.freeze_panes = "Experiments", "B2"
    for line, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = sheet.cell(line, column, value)
            if isinstance(value, str):
                cell.data_type = "s"  # text that starts with = stays text
    for cell in sheet[1]:
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = max(len(cell.value) + 2, LEAST_WIDTH)
    workbook.save(file := io.BytesIO())
    return file.getvalue()


def read_sheet(
    content: bytes, problem: Problem, stamp: str, to_correct: Container[int] = ()
) -> tuple[list[Experiment], list[str]]:
    """The rows that are filled in, and what the user should know of the rest.

    `to_correct` numbers the evaluations whose results the sheet may replace.
    """
    columns = find_columns(content, problem, outputs=list_entered_names(problem))
    sheet = _Sheet(columns, problem)
    sheet.require_columns()
    sheet.require_stamp(stamp)
    table, notes = columns.table, list(columns.table.notes)
    choices = {columns.found.get(variable.name) for variable in problem.variables if variable.type == "choice"}
    count = len(table.rows) - count_summaries(table.rows, choices)
    if count < len(table.rows):
        notes.append(f"Passed over as a summary of the others: line {table.lines[count]} and what follows.")
    filled = []
    for row in range(count):
        experiment = sheet.read_row(row)
        if experiment and not experiment.failure and (status := sheet.find_unfinished(row)):
            notes.append(f"Passed over as not finished: {experiment.source}, with {status}.")
        elif experiment:
            filled.append(experiment)
        elif (number := sheet.find_id(row)) and number in to_correct:
            notes.append(f"Evaluation {number} keeps its result, although its row is empty. {TAKE_BACK}")
    return filled, notes


class _Sheet:
    def __init__(self, columns: Columns, problem: Problem) -> None:
        self._columns, self._table, self._problem = columns, columns.table, problem
        self._outputs = list_entered_names(problem)
        self._variables = [variable for variable in problem.variables if variable.name in columns.found]
        self._id, self._reason, self._stamp = (columns.extra(fold(name)) for name in ("id", "reason", STAMP))
        own = EXPORT_COLUMNS if columns.source is TableSource.OURS else ("id", "status", "reason")
        not_entered = set(map(fold, [*own, STAMP, *problem.output_names, *problem.constants]))
        self._extras = [column for column in columns.unused if fold(columns.headings[column]) not in not_entered]

    def require_columns(self) -> None:
        """A table of ids and results needs no variables. With only some, a misspelt heading would hide a change."""
        doubts = self._columns.doubts
        if self._id is not None and not self._variables:
            doubts = {name: doubt for name, doubt in doubts.items() if name in self._outputs}
        if doubts:
            raise InputError("\n".join(doubts.values()))

    def require_stamp(self, stamp: str) -> None:
        """People replace every point in a sheet by a comma, to get their decimal mark."""
        for text in self._table.texts(self._stamp) if self._stamp is not None else ():
            if text and fold(text).replace(",", ".") != fold(stamp).replace(",", "."):
                raise InputError(f"is the sheet of {text[:60]}, and this is {stamp}; its ids stand for other designs")

    def read_row(self, row: int) -> Experiment | None:
        """None for a row that says nothing of a result."""
        table, cells = self._table, self._table.rows[row]
        outputs = {name: self._columns.found[name] for name in self._outputs}
        filled = {name: column for name, column in outputs.items() if not is_missing(cells[column])}
        remark = "" if self._reason is None else unescape(cells[self._reason])
        failure = self._read_failure(row, filled.values())
        if failure or (remark and not filled and not self.find_unfinished(row)):
            failure, remark, filled = remark or failure, "", {n: k for n, k in filled.items() if is_number(cells[k])}
        elif not filled:
            return None
        measured: dict[str, Any] = {name: table.number(row, column) for name, column in filled.items()}
        remarks = [remark] if remark else []
        for column in self._extras:
            heading, cell = self._columns.headings[column], cells[column]
            if heading and fold(heading) != "note" and is_number(cell):
                measured[heading] = table.number(row, column)
            elif not is_missing(cell):
                remarks.append(unescape(cell) if fold(heading) in ("", "note") else f"{heading}: {unescape(cell)}")
        design = {
            v.name: value for v in self._variables if (value := self._read_value(row, v)) is not None or v.active_if
        }
        source = f"{'row' if table.sheet else 'line'} {table.lines[row]}"
        names = [*self._outputs, *(self._columns.headings[column] for column in self._extras)]
        empty = [name for name in names if name not in measured]
        return Experiment(self._read_id(row), design, measured, failure, "; ".join(remarks), source, empty_cells=empty)

    def find_id(self, row: int) -> int | None:
        """Of a row without a result, which may hold any text."""
        cell = "" if self._id is None else self._table.rows[row][self._id]
        return int(cell) if cell.isdecimal() else None

    def find_unfinished(self, row: int) -> str:
        """The status by which a row's numbers are not final, or ''."""
        for status in self._columns.statuses or ():
            cell = self._table.rows[row][status.column]
            if not is_missing(cell) and status.read_cell(cell) == "unfinished":
                return f"'{cell[:40]}' under {status.heading}"
        return ""

    def _read_failure(self, row: int, outputs: Iterable[int]) -> str:
        """People write "failed" under status, or in the result's place."""
        cells = self._table.rows[row]
        statuses = self._columns.statuses or []
        for status in statuses:
            if status.read_cell(cell := cells[status.column]) == "unknown":
                place = self._table.place(row, status.column)
                raise InputError(f"{place}: {cell[:40]!r} is not understood; write failed, or leave it empty")
        for status in [*statuses, *(StatusColumn(column, "status") for column in outputs)]:
            if status.read_cell(cell := cells[status.column]) == "failed":
                return NO_REASON if fold(cell) == "failed" or len(cell) == 1 else cell
        return ""

    def _read_id(self, row: int) -> int | None:
        if self._id is None or is_missing(self._table.rows[row][self._id]):
            return None
        if not (number := self._table.number(row, self._id)).is_integer():
            raise InputError(f"{self._table.place(row, self._id)}: should be an evaluation's number, or empty")
        return int(number)

    def _read_value(self, row: int, variable: Variable) -> Value | None:
        column = self._columns.found[variable.name]
        cell = self._table.rows[row][column]
        if variable.type != "choice" or not cell:
            if cell.startswith("#"):  # a spreadsheet's error, which does not say that the value was as suggested
                raise self._table.refuse_gap(row, column)
            return None if is_missing(cell) else self._table.number(row, column)
        index = read_choice_indices(self._table.select([row]), column, variable)[0]
        return variable.value(index) if index >= 0 else cell  # which the problem then refuses, naming its choices

"""A table of variables, as pasted from a spreadsheet: a row each."""

import json
import math
import re
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import Any

from optserver.core import limits
from optserver.core.errors import InputError, Mistake
from optserver.core.variables import Value, Variable
from optserver.formats.cells import (
    decimal_mark,
    fold,
    is_missing,
    is_number,
    parse_flag,
    parse_number,
    reads_two_ways,
    split_unit,
    unescape,
)
from optserver.formats.data_table import DataTable
from optserver.formats.table import read_table

HEADINGS = {
    "name": ("name", "variable", "variablename", "designvariable", "parameter", "descriptor"),
    "lower": ("lower", "lowerbound", "lowerlimit", "min", "minimum", "low", "lb", "from"),
    "upper": ("upper", "upperbound", "upperlimit", "max", "maximum", "high", "ub", "to"),
    "type": ("type", "kind"),
    "choices": ("choices", "options", "values", "levels"),
    "log": ("log", "logarithmic", "logscale"),
    "step": ("step", "stepsize", "increment"),
    "importance": ("importance", "class", "importanceclass"),
    "unit": ("unit", "units"),
    "baseline": ("baseline", "initial", "initialvalue", "initialpoint", "nominal", "default"),
}
TYPES = {"float": "real", "double": "real", "continuous": "real", "int": "integer", "categorical": "choice"}
_SEPARATOR = re.compile("[;|]")
_WHOLE_NUMBER = re.compile(r"[-+−–]?(0|[1-9]\d{0,14}|[1-9]\d{0,2}([\s'’]\d{3}){1,4})")  # but 0012 is a name
_KEYS = {fold(key): key for key in Variable.model_fields if key != "rounding"} | {
    name: key for key in HEADINGS for name in HEADINGS[key]
}


@dataclass(frozen=True)
class VariableTable:
    entries: list[dict[str, Any]]
    """The keys of each row's variable. A cell that cannot be read stays as its text."""
    mistakes: list[Mistake]
    """Each one's place is the row's index and, unless it is about the whole row, a key."""
    importance: dict[str, float]
    """The classes made for rows that give a factor in place of a class's name."""
    notes: list[str]
    """The columns and rows that were not used."""


def read_variables(content: bytes) -> VariableTable:
    """Without a header the columns are name, lower and upper."""
    table = read_table(content, max_rows=limits.VARIABLES, knows=lambda cell: _key(cell) is not None)
    if not table.rows:
        raise InputError("has a header but no variables")
    columns = _columns(table)
    found = VariableTable([], [], {}, list(table.notes))
    if ignored := [heading for heading in table.header or () if heading and _key(heading) is None]:
        found.notes.append(f"Columns not used: {', '.join(ignored)}.")
    names = set()
    for row, cells in enumerate(table.rows):
        entry, mistakes = _read_entry(table, {key: unescape(cells[column]) for key, column in columns.items()})
        if row == len(table.rows) - 1 and _is_total(entry, found.entries):
            found.notes.append(f"Left out the last row, {entry['name']}.")
            break
        if isinstance(factor := entry.get("importance"), float):
            entry["importance"] = f"×{factor:g}"
            found.importance[entry["importance"]] = factor
        if not mistakes:
            try:
                Variable.from_dict(entry)
            except InputError as error:
                mistakes = list(error.mistakes)
        if "name" in entry and entry["name"] in names:
            mistakes.append(Mistake("is used twice", ("name",)))
        names.add(entry.get("name"))
        found.entries.append(entry)
        found.mistakes.extend(Mistake(mistake.cause, (row, *mistake.place[:1])) for mistake in mistakes)
    return found


def _is_total(entry: dict[str, Any], above: list[dict[str, Any]]) -> bool:
    uppers = [each.get("upper", 0.0) for each in (entry, *above)]
    is_named_so = len(above) > 1 and fold(entry.get("name", "")) in ("total", "sum")
    return (
        is_named_so
        and all(isinstance(upper, float) for upper in uppers)
        and math.isclose(uppers[0], sum(uppers[1:]), rel_tol=1e-6)
    )


def _key(heading: str) -> str | None:
    return _KEYS.get(fold(split_unit(heading)[0]).rstrip(".:"))


def _columns(table: DataTable) -> dict[str, int]:
    if table.header is None and table.width == 3:
        return {"name": 0, "lower": 1, "upper": 2}
    columns: dict[str, int] = {}
    for column, heading in enumerate(table.header or ()):
        if (key := _key(heading)) and columns.setdefault(key, column) != column:
            raise InputError(f"two columns could be the {key}; rename or remove '{heading}'")
    if "name" not in columns or not ("choices" in columns or {"lower", "upper"} <= columns.keys()):
        others = ", ".join(list(HEADINGS)[3:])
        raise InputError(f"needs a header with name, lower and upper; it may also have {others}")
    return columns


def _read_entry(table: DataTable, cells: dict[str, str]) -> tuple[dict[str, Any], list[Mistake]]:
    is_choice = not is_missing(cells.get("choices", ""))
    texts = ("name", "baseline") if is_choice else ("name",)  # where 'none' or 'NA' is meant as written
    marks = _find_marks(cells.get("choices", "")) or table.decimal_marks
    readers: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(("lower", "upper", "step"), table.read_cell),
        "baseline": (lambda cell: read_choice(cell, marks)) if is_choice else table.read_cell,
        "choices": lambda cell: read_choices(cell, marks),
        "type": lambda cell: TYPES.get(cell.lower(), cell.lower()),
        "log": lambda cell: cell if (flag := parse_flag(cell)) is None else flag,
        "importance": lambda cell: table.read_cell(cell) if is_number(cell) else cell,
    }
    entry: dict[str, Any] = {"type": "choice" if is_choice else "real"}
    mistakes = []
    for key, cell in cells.items():
        if not is_missing(cell) or (key in texts and cell.isalpha()):
            try:
                entry[key] = readers.get(key, str)(cell)
            except InputError as error:
                entry[key] = cell
                mistakes.append(Mistake(str(error), (key,)))
    return entry, mistakes


def read_choices(cell: str, marks: Set[str] = frozenset()) -> Any:
    """'alu, steel', or '0,5; 1,5' where the comma is the decimal mark, or a JSON list for `Variable` to judge.

    `marks` are the decimal marks of the table around it.
    """
    if cell.startswith("["):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            raise InputError('should be words between commas, or a list such as ["a, b", "c"]') from None
    if _SEPARATOR.search(cell):
        words = _SEPARATOR.split(cell)
    elif re.search(r",\s", cell) and re.search(r"\d,\d", cell):
        raise InputError("may have commas both in and between its choices; put semicolons between them")
    else:
        words = cell.split(",")
    marks = _find_marks(cell) or marks
    return [read_choice(word.strip(), marks) for word in words if word.strip()]


def _find_marks(choices: str) -> set[str]:
    """The decimal marks that choices between semicolons prove."""
    words = _SEPARATOR.split(choices)
    return {mark for word in words if len(words) > 1 and (mark := decimal_mark(word.strip()))}


def read_choice(word: str, marks: Set[str] = frozenset()) -> Value:
    if (number := parse_number(word)) is None:
        return {"true": True, "false": False}.get(word.lower(), word)
    if reads_two_ways(word) and ("," in word) != (marks == {","}):
        raise InputError(f"'{word}' could be {number:g} or {number * 1000:.0f}; write one of those")
    if _WHOLE_NUMBER.fullmatch(word):
        return int(number)
    return number if re.search(r"\d[.,eE]|[.,]\d", word) else word

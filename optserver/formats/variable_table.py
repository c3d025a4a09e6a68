"""A table of variables, as pasted from a spreadsheet: a row each."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from optserver.core import limits
from optserver.core.errors import InputError, naming
from optserver.core.variables import Value, Variable
from optserver.formats.cells import FLAGS, MISSING, fold, is_number, parse_number, split_unit, unescape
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
_KEYS = {heading: key for key, headings in HEADINGS.items() for heading in headings}


@dataclass(frozen=True)
class VariableTable:
    variables: tuple[Variable, ...]
    importance: dict[str, float]
    """The classes made for rows that give a factor in place of a class's name."""
    ignored: list[str]
    """Headings that mean nothing here."""


def read_variables(content: bytes) -> VariableTable:
    """Without a header the columns are name, lower and upper."""
    table = read_table(content, max_rows=limits.VARIABLES, knows=lambda cell: _key(cell) is not None)
    columns = _columns(table)
    importance: dict[str, float] = {}
    variables: dict[str, Variable] = {}
    for row, line in enumerate(table.lines):
        entry = _entry(table, row, columns)
        if is_number(entry.get("importance", "")):
            factor = table.number(row, columns["importance"])
            entry["importance"] = f"×{factor:g}"
            importance[entry["importance"]] = factor
        with naming(f"line {line}, '{entry.get('name', '')[:60]}'"):
            variable = Variable.from_dict(entry)
        if variables.setdefault(variable.name, variable) is not variable:
            raise InputError(f"line {line}: the name '{variable.name}' is used twice")
    if _ends_in_a_total(list(variables.values())):
        variables.popitem()
    if not variables:
        raise InputError("has a header but no variables")
    ignored = [heading for heading in table.header or () if heading and _key(heading) is None]
    return VariableTable(tuple(variables.values()), importance, ignored)


def _ends_in_a_total(variables: list[Variable]) -> bool:
    if len(variables) < 3 or fold(variables[-1].name) not in ("total", "sum"):
        return False
    return math.isclose(variables[-1].bounds[1], sum(variable.bounds[1] for variable in variables[:-1]), rel_tol=1e-6)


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


def _entry(table: DataTable, row: int, columns: dict[str, int]) -> dict[str, Any]:
    cells = {key: unescape(table.rows[row][column]) for key, column in columns.items()}
    is_choice = cells.get("choices", "").lower() not in MISSING
    texts = ("name", "baseline") if is_choice else ("name",)  # where 'none' or 'NA' is meant as written
    entry: dict[str, Any] = {
        key: cell for key, cell in cells.items() if cell.lower() not in MISSING or (key in texts and cell.isalpha())
    }
    for key in ("lower", "upper", "step") if is_choice else ("lower", "upper", "step", "baseline"):
        if key in entry:
            entry[key] = table.number(row, columns[key])
    kind = entry.get("type", "choice" if is_choice else "real").lower()
    entry["type"] = TYPES.get(kind, kind)
    if "log" in entry:
        entry["log"] = FLAGS.get(entry["log"].lower(), entry["log"])
    if is_choice:
        with naming(table.place(row, columns["choices"])):
            entry["choices"] = read_choices(entry["choices"])
        if "baseline" in entry:
            entry["baseline"] = read_choice(entry["baseline"])
    return entry


def read_choices(cell: str) -> Any:
    """'alu, steel', or '0,5; 1,5' where the comma is the decimal mark, or a JSON list for `Variable` to judge."""
    if cell.startswith("["):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            raise InputError('should be words between commas, or a list such as ["a, b", "c"]') from None
    return [
        read_choice(word.strip()) for word in re.split("[;|]" if re.search("[;|]", cell) else ",", cell) if word.strip()
    ]


def read_choice(word: str) -> Value:
    if re.fullmatch(r"-?(0|[1-9]\d{0,14})", word):
        return int(word)
    if re.search(r"\d[.,eE]|[.,]\d", word) and (number := parse_number(word)) is not None:
        return number
    return {"true": True, "false": False}.get(word.lower(), word)

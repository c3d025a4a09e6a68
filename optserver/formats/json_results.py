"""Our own JSON export of a run, as the table that its CSV export is."""

import json
import re
from typing import Any

from optserver.core import limits
from optserver.core.cases import split_name
from optserver.core.errors import InputError
from optserver.core.fidelities import FIDELITY
from optserver.core.other_outputs import name_column
from optserver.core.problem import EXPORT_COLUMNS
from optserver.formats.cells import escape
from optserver.formats.data_table import DataTable
from optserver.formats.result_table import EXCLUDED
from optserver.formats.text import decode

FORMAT = 2  # a reader of format 1 would take a cheap fidelity's results for the last one's


def is_json(content: bytes) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*"', decode(content[:100])) is not None


def read_json_export(content: bytes) -> tuple[DataTable, list[dict[str, Any]]]:
    """The table, and for each row all that its solver returned. A row's line is its place in the list, from 1."""
    # Counted first, since a parsed file takes up to twenty times its size.
    if content.count(b",") > limits.TABLE_CELLS or content.count(b"{") + content.count(b"[") > limits.JSON_PARTS:
        raise InputError(
            f"is past the limit of {limits.TABLE_CELLS:,} values or {limits.JSON_PARTS:,} lists and objects"
        )
    try:
        export = json.loads(decode(content))
        if export["format"] > FORMAT:
            raise InputError("was exported by a later version of optserver")
        if len(export["evaluations"]) > 2 * limits.EVALUATIONS:
            raise InputError(f"is past the limit of {limits.EVALUATIONS:,} rows")
        entries = [_flatten(entry) for entry in export["evaluations"]]
        returned = [_read_outputs(entry) for entry in export["evaluations"]]
        keys = ("outputs", "constraints", "objectives", "variables")
        declared = [entry for key in keys for entry in export["problem"].get(key, ())]
        cases = {case["name"] for case in export["problem"].get("cases", ())}
        units = {entry["name"]: str(entry["unit"]) for entry in declared if entry.get("unit")}
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise InputError("is JSON, but not a whole export of a run of optserver; save the results as CSV") from None
    header = list(dict.fromkeys([*EXPORT_COLUMNS, *(name for entry in entries for name in entry)]))
    if len(entries) * len(header) > limits.TABLE_CELLS:
        raise InputError(f"is past the limit of {limits.TABLE_CELLS:,} cells")
    rows = [[_format_value(entry.get(name)) for name in header] for entry in entries]
    lines = list(range(1, len(rows) + 1))
    stated = [units.get(name) or units.get(split_name(name, cases)[1], "") for name in header]
    return DataTable(header, rows, lines, units=stated), returned


def _read_outputs(entry: dict[str, Any]) -> dict[str, Any]:
    return entry["outputs"] if entry.get("values") is not None and isinstance(entry.get("outputs"), dict) else {}


def _flatten(entry: dict[str, Any]) -> dict[str, Any]:
    outputs = _read_outputs(entry)
    numbers = {
        name_column(name, entry["design"]): value for name, value in outputs.items() if type(value) in (int, float)
    }
    record = {name: entry.get(name) for name in EXPORT_COLUMNS}
    if entry.get(FIDELITY):
        record[FIDELITY] = entry[FIDELITY]
    if entry.get("excluded"):
        record["reason"] = EXCLUDED
    return numbers | entry["design"] | (entry["values"] or {}) | record


def _format_value(value: Any) -> str:
    return "" if value is None else escape(value) if isinstance(value, str) else json.dumps(value)

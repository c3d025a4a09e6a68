"""The visible sheets of an xlsx workbook, as rows of text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.formats.cells import UNSAVED_FORMULA
from optserver.formats.rows import MOST_LINES, Row, trim_rows
from optserver.formats.zip_file import check_ratio

# openpyxl makes an object of every element of these parts before it gives the first cell.
_PARTS_LOADED_WHOLE = re.compile(r"styles|workbook|Content_Types|\.rels|docProps|chartsheets")
_FORMULA = re.compile(rb"<(\w+:)?f[ >]")
_TO_BE_COMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a number format

Places = set[tuple[int, int]]  # of cells: their lines and columns


def read_sheets(content: bytes) -> dict[str, tuple[Iterator[Row], Places]]:
    """By title: the rows, and which cells of those read so far are shown as percentages.

    A formula gives the value that was saved with it.
    """
    try:
        parts = zipfile.ZipFile(io.BytesIO(content))
        _check_size(parts, len(content))
        has_formulas = any(_FORMULA.search(parts.read(name)) for name in parts.namelist() if "worksheets/" in name)
        is_uncomputed = any(_TO_BE_COMPUTED.search(parts.read(name)) for name in parts.namelist() if "workbook" in name)
        values = _load(content, data_only=True)
        formulas = _load(content, data_only=False) if has_formulas else None
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its parsers raise
        raise InputError("is not an xlsx workbook, or is damaged; save it as xlsx or CSV") from None
    sheets = {}
    for sheet in values.worksheets:
        if sheet.sheet_state == "visible":
            percentages: Places = set()
            rows = _read_sheet(sheet, formulas and formulas[sheet.title], is_uncomputed, percentages)
            sheets[sheet.title] = trim_rows(rows), percentages
    return sheets


def _check_size(parts: zipfile.ZipFile, packed: int) -> None:
    unpacked = sum(part.file_size for part in parts.infolist())
    if unpacked > limits.TABLE_BYTES:
        raise InputError(f"unpacks past the limit of {limits.TABLE_BYTES >> 20} MB for a table")
    check_ratio(unpacked, packed)
    loaded = map(parts.read, filter(_PARTS_LOADED_WHOLE.search, parts.namelist()))
    if sum(part.count(b"<") - part.count(b"</") for part in loaded) > limits.WORKBOOK_STYLES:
        raise InputError(f"is past the limit of {limits.WORKBOOK_STYLES:,} styles and names; save the sheet as CSV")


def _load(content: bytes, data_only: bool) -> Any:
    import openpyxl  # a fifth of a second, which no CSV should pay

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only, keep_links=False)


def _read_sheet(
    values: Any, formulas: Any, is_uncomputed: bool, percentages: Places
) -> Iterator[tuple[int, list[str]]]:
    """`formulas` is the same sheet with formulas in place of their values, or None if the workbook has none."""
    try:
        rows = zip(_read_cells(values), _read_cells(formulas) if formulas else repeat(()), strict=False)
        for line, (saved, written) in enumerate(rows, 1):
            texts = [_format_value(cell.value) for cell in saved]
            for column, cell in enumerate(written):
                if cell.data_type == "f" and _is_unsaved(saved[column], is_uncomputed):
                    texts[column] = UNSAVED_FORMULA
            percentages.update((line, column) for column, cell in enumerate(saved) if _is_percentage(cell))
            yield line, texts
    except Exception:
        raise InputError(f"sheet '{values.title}' is damaged; save it again as xlsx or CSV") from None


def _read_cells(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    return islice(sheet.iter_rows(), MOST_LINES)


def _is_unsaved(cell: Any, is_uncomputed: bool) -> bool:
    """Libraries that write formulas leave no value, or a 0 and a request to compute the workbook when it is opened."""
    return bool(cell.data_type == "n" and (cell.value is None or (is_uncomputed and cell.value == 0)))


def _is_percentage(cell: Any) -> bool:
    form = cell.number_format if type(cell.value) in (int, float) else ""
    return "%" in form and "%" in _LITERAL.sub("", form)


def _format_value(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

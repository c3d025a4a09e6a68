"""A file's cells as rows of text, from a workbook or from text with any separator."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.formats.cells import is_number
from optserver.formats.text import decode
from optserver.formats.zip_file import check_ratio

SPACES = " "
WHOLE_LINE = "\x1f"  # the separator of a single column: a character that no table holds
END = "\0"  # a last line of our own, which only an unclosed quote can swallow
SEPARATORS = ("\t", ";", "|", ",", SPACES, WHOLE_LINE)  # by how surely each one separates when it is there
SAMPLE_ROWS = 100  # enough to outnumber any title
SAMPLE_CELLS = 50  # of a row: enough to tell numbers from names
MOST_LINES = 2**20  # empty ones included; Excel's own limit
LINE_LENGTH = 64 * limits.TABLE_COLUMNS

_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_MARK = re.compile("[,;|]")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_TOUCHING = re.compile(r"(?<=\.\d{5})(?=-\d+\.\d)")  # XFOIL's columns of fixed width: 0.01234-10.12345


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""


class Grid(NamedTuple):
    rows: Iterator[Row]
    """None is empty."""
    separator: str = ""
    sheet: str = ""


def gather(chunks: Iterable[bytes]) -> bytes:
    """An upload's content, given up as soon as it is too large for a table."""
    content = io.BytesIO()
    for chunk in chunks:
        _check_size(content.tell() + len(chunk))
        content.write(chunk)
    return content.getvalue()


def _check_size(size: int) -> None:
    if size > limits.TABLE_BYTES:
        raise InputError(f"is past the limit of {limits.TABLE_BYTES >> 20} MB for a table")


def read_grids(content: bytes) -> list[Grid]:
    """One grid for a text file, and one for each visible sheet of a workbook."""
    _check_size(len(content))
    if content.startswith(b"PK\x03\x04"):
        return _sheets(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("is an old or password-protected Excel file; save it as xlsx or CSV, without a password")
    text = decode(content)
    if "\0" in text:
        raise InputError("is not a table: it holds zero bytes; save it as CSV in UTF-8, or as xlsx")
    separator = _separator("".join(islice(filter(str.strip, _lines(text)), SAMPLE_ROWS)))
    return [Grid(_split(text, separator), separator)]


def _lines(text: str) -> Iterator[str]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        if number > MOST_LINES:
            raise InputError(f"is past the limit of {MOST_LINES:,} lines")
        if line.end() - line.start() > LINE_LENGTH:
            raise InputError(f"has a line past the limit of {LINE_LENGTH:,} characters")
        yield line[0]


def _split(text: str, separator: str, strict: bool = True) -> Iterator[Row]:
    if separator == SPACES:
        return _filled(enumerate(map(_words, _lines(text)), 1))
    return _filled(_separated(text, separator, strict))


def _separated(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(chain(_lines(text), [END]), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [END]:
                return
            if cells and cells[-1].endswith(END):
                raise csv.Error("a quote is never closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"line {line}: {error}") from None


def _words(line: str) -> list[str]:
    line = _TOUCHING.sub(" ", line)
    return [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()


def _filled(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    count = 0
    for line, raw in rows:
        if (count := count + len(raw)) > limits.TABLE_CELLS:
            raise InputError(f"is past the limit of {limits.TABLE_CELLS:,} cells")
        if len(raw) > limits.TABLE_COLUMNS:
            raise InputError(f"line {line} is past the limit of {limits.TABLE_COLUMNS:,} columns")
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def _separator(sample: str) -> str:
    """The surest separator among those that bring out numbers in most rows."""
    if _has_lists_between_tabs(sample):
        return "\t"
    scores = {separator: _rows_with_numbers(sample, separator) for separator in SEPARATORS}
    if not any(scores.values()):
        return max((*SEPARATORS[:4], WHOLE_LINE), key=sample.count)
    separator = next(separator for separator, score in scores.items() if 2 * score > max(scores.values()))
    return WHOLE_LINE if separator == "," and _is_column_of_decimal_commas(sample) else separator


def _has_lists_between_tabs(sample: str) -> bool:
    """A spreadsheet's cells such as "2, 4, 8" would pass for columns, but their commas are not in the header."""
    header, *rows = sample.splitlines() or [""]
    is_plain = "\t" in header.strip() and not _MARK.search(header)
    return is_plain and any(map(_MARK.search, rows)) and all(0 < row.count("\t") <= header.count("\t") for row in rows)


def _rows_with_numbers(sample: str, separator: str) -> int:
    if separator == ",":  # in "1,5 2,5" the commas belong to the numbers
        sample = "".join(line for line in _lines(sample) if not _is_spaced_numbers(line))
    elif separator == WHOLE_LINE:
        sample = "".join(line for line in _lines(sample) if "," not in line)
    rows = [row.cells for row in _split(sample, separator, strict=False)]
    widths = Counter(
        len(cells)
        for cells in rows
        if (len(cells) > 1 or separator == WHOLE_LINE) and any(map(is_number, cells[:SAMPLE_CELLS]))
    )
    # Rows may end in empty cells, but spaces cannot mark an empty cell.
    return max(widths.values(), default=0) if separator == SPACES else widths.total()


def _is_spaced_numbers(line: str) -> bool:
    words = line.split(maxsplit=SAMPLE_CELLS)[:SAMPLE_CELLS]
    return len(words) > 1 and all(is_number(word) and word[0] != "," != word[-1] for word in words)


def _is_column_of_decimal_commas(sample: str) -> bool:
    """Tells one column of numbers like 1,5 from two columns of whole numbers."""
    lines = [line.strip() for line in _lines(sample)]
    numbers = [line for line in lines if re.match(r"[-+−]?\d", line)]
    if not numbers or not all(re.fullmatch(r"[-+−]?\d+(,\d+([eE][-+]?\d+)?)?", line) for line in numbers):
        return False
    if above := lines[: lines.index(numbers[0])]:
        return "," not in above[-1]
    if any("," not in line or re.search(r",0\d|^-0,", line) for line in numbers):
        return True
    raise InputError(f"'{numbers[0]}' could be one number or two; put a header above the columns")


def _sheets(content: bytes) -> list[Grid]:
    import openpyxl  # a fifth of a second, which no CSV should pay

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > limits.TABLE_BYTES:
            raise InputError(f"unpacks past the limit of {limits.TABLE_BYTES >> 20} MB for a table")
        check_ratio(unpacked, len(content))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever its parsers raise
        raise InputError("is not an xlsx workbook, or is damaged; save it as xlsx or CSV") from None
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return [Grid(_filled(_sheet_rows(sheet)), sheet=sheet.title) for sheet in visible]


def _sheet_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    try:
        for line, values in enumerate(islice(sheet.iter_rows(values_only=True), MOST_LINES), 1):
            if values:
                yield line, [_cell_text(value) for value in values]
    except Exception:
        raise InputError(f"sheet '{sheet.title}' is damaged; save it again as xlsx or CSV") from None


def _cell_text(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

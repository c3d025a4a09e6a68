"""One line of a table, split into its cells."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from optserver_worker.reading.numbers import VALUE
from optserver_worker.reading.source import LINE_BYTES, TOO_LONG

ONE_VALUE = re.compile(VALUE, re.VERBOSE)
VALUES = re.compile(rf"(?>{VALUE})++", re.VERBOSE)
PLAIN = r"[+-]?+[0-9]++\.?+[0-9]*+(?:[eE][+-]?+[0-9]++)?+"
PLAIN_ROW = re.compile(rf"\s*+{PLAIN}(?:(?P<commas>(?: *+, *+{PLAIN})++)|(?:\s++{PLAIN})*+)\s*+")
DECIMAL_COMMA = re.compile(r"[+-]?\d++,\d++(?:[eE][+-]?\d++)?")
INDEXED_NAME = r"[^\W\d]\w*+\([\w,]++\)"  # as ngspice's V(2) is, whose 2 is no cell
WORD = re.compile(rf"{INDEXED_NAME}|[^\s()\[\]]++")
BETWEEN_COMMAS = re.compile(rf"{INDEXED_NAME}|[^\s,()\[\]]++")
RULER = re.compile(r"[-=+_~|:#.\s]*+|\s*+\*{20,}+\s*+")
COLOUR = re.compile(r"\x1b\[[0-9;]*+[A-Za-z]")
SPREAD = re.compile(r"\t|\s\s")
QUOTES = "\"'"
COMMENT_MARKS = ("#", "%", "!", "//")
SEPARATORS = ";|,"
# What follows the first cell of a row that has no result.
NO_RESULT = re.compile(
    r"""(?:fail(?:ed|ure)?|diverged|aborted|crashed|error|timeout|(?:not[ ]|un)converged|no[ ]convergence)\b.*+
      | (?:n/?a|none|null|[-?,;|\s])*+""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(slots=True)
class TableRow:
    line: str
    cells: Sequence[str]
    shape: tuple[bool, ...]  # for each cell, whether it is a number or stands for one
    is_delimited: bool = False  # by commas or the like, so that an empty cell keeps its place
    sure: int | None = None  # if cells may have run together, how many come before that place
    fault: str = ""  # why the cells from `sure` on cannot be told
    separator: str = ""
    is_unclear: bool = False  # whether it is one of the table's rows at all

    @property
    def is_numeric(self) -> bool:
        return 2 * sum(self.shape) > len(self.shape)

    def find_spans(self) -> list[tuple[int, int]]:
        spans, end = [], 0
        for cell in self.cells:
            start = max(end, self.line.find(cell, end))  # a cell with quotation marks inside is not found as it is
            end = start + len(cell)
            spans.append((start, end))
        return spans


def is_ruler(line: str) -> bool:
    """Blank lines count too."""
    return RULER.fullmatch(line) is not None


def parse_row(line: str) -> TableRow | None:
    """None for a line that holds no number of its own, and for an equation or a comment."""
    if line.startswith(TOO_LONG):
        fault, end = f"the line is past the limit of {LINE_BYTES >> 10} KB", parse_row(line.removeprefix(TOO_LONG))
        return end and replace(end, line=line, is_delimited=True, sure=0, fault=fault)
    if plain := PLAIN_ROW.fullmatch(line):  # most rows, a few times faster
        cells = line.replace(",", " ").split()
        separator = "," if plain["commas"] else ""
        return TableRow(line, cells, (True,) * len(cells), is_delimited=bool(separator), separator=separator)
    if "=" in line or line.lstrip().startswith(COMMENT_MARKS):
        return None
    if is_ruler(line):
        return None
    row = split_delimited(line, next((mark for mark in SEPARATORS if mark in line), "")) or _split_spaced(line)
    return row if any(is_value and cell for cell, is_value in zip(row.cells, row.shape, strict=True)) else None


def split_delimited(line: str, separator: str) -> TableRow | None:
    if not separator or len(line) >= csv.field_size_limit():
        return None
    text = line.strip().removeprefix("|") if separator == "|" else line
    cells = [
        cell.strip() for cell in next(csv.reader([text.replace("\r", " ")], delimiter=separator, skipinitialspace=True))
    ]
    if any(len(words := WORD.findall(cell)) > 1 and all(map(VALUES.fullmatch, words)) for cell in cells):
        return None
    while cells and not cells[-1]:
        cells.pop()
    # Brackets open or close a vector. Around one number they may be a spreadsheet's minus, so that is no number.
    cells = [cell if re.fullmatch(r"\([\d.]++\)", cell) else cell.strip(f"{QUOTES}()[] ") for cell in cells]
    shape = tuple(not cell or _is_value(cell.strip("()")) for cell in cells)
    return TableRow(line, cells, shape, is_delimited=True, separator=separator)


def _split_spaced(line: str) -> TableRow:
    cells: list[str] = []
    sure = None
    for word in (WORD if re.search(r"\d,\d", line) else BETWEEN_COMMAS).finditer(line.replace("|", " ")):
        parts = ONE_VALUE.findall(word[0]) if VALUES.fullmatch(word[0]) else [word[0]]
        for index, part in enumerate(parts):
            # An overflow fills its whole field. If it touches what is before it, it may as well be two fields.
            may_be_two = part.count(".") > 1 or (part.startswith("**") and (index > 0 or word.start() == 0))
            if sure is None and may_be_two and _is_value(part):
                sure = len(cells)
            cells.append(part)
    fault = "" if sure is None else f"its columns run together in {cells[sure][:40]!r}"
    return TableRow(line, cells, tuple(map(_is_value, cells)), sure=sure, fault=fault)


def _is_value(cell: str) -> bool:
    return bool(ONE_VALUE.fullmatch(cell) or DECIMAL_COMMA.fullmatch(cell))


def parse_row_start(line: str, model: TableRow) -> TableRow:
    """The values with which a line begins, up to the model's count. They may be coloured, or marked with a star."""
    words = split_cells(line, model)
    cells = list(takewhile(_is_value, (word.removesuffix("*") for word in words[: len(model.cells)])))
    fault = f"only the first {len(cells)} columns have numbers"
    return TableRow(line, cells, (True,) * len(cells), is_delimited=True, sure=len(cells), fault=fault)


def parse_failed_row(line: str, model: TableRow) -> TableRow | None:
    """A row such as `3 failed` or `climb,,`, which has only its first cell."""
    text = line.strip().lstrip("| ")
    first, *rest = text.split(model.separator or None, 1) or [""]
    if not rest or not NO_RESULT.fullmatch(rest[0].strip()) or _is_value(first := first.strip()) != model.shape[0]:
        return None
    if not re.match(r"[-+.\"]?\w", first) or first.endswith(":"):
        return None
    if not model.shape[0] and re.search(r"\d", rest[0]):  # as in "Total error 0.5"
        return None
    return TableRow(line, [first.strip(QUOTES)], model.shape[:1], is_delimited=True, sure=1, fault="there is no result")


def split_cells(line: str, model: TableRow) -> list[str]:
    """At the model's separator, whatever they hold."""
    return [cell.strip() for cell in COLOUR.sub("", line).strip().strip("|").split(model.separator or None)]


def parse_similar_row(line: str, model: TableRow) -> TableRow | None:
    """An unclear row, if the line has the model's layout and numbers, or words for none, where that has numbers."""
    key, *cells = split_cells(line, model) or [""]
    if not key or is_ruler(line) or len(cells) + 1 < len(model.cells):
        return None
    if key.startswith(COMMENT_MARKS) or key.endswith((":", "=")):
        return None
    numbers = [cell for cell, is_value in zip(cells, model.shape[1:], strict=False) if is_value]
    if not numbers or not all(_is_value(cell) or NO_RESULT.fullmatch(cell) for cell in numbers):
        return None
    is_running_text = SPREAD.search(model.line) and not SPREAD.search(line) and not model.separator
    if is_running_text and not _is_value(key) and len(line) != len(model.line):
        return None
    return mark_unclear(TableRow(line, [key.strip(QUOTES)], (_is_value(key),)))


def mark_unclear(
    row: TableRow, fault: str = "it is unclear whether that is a row or a message", sure: int = 1
) -> TableRow:
    """Its first cell still tells `where` that it means another row."""
    return replace(row, sure=sure, fault=fault, is_unclear=True)


def cut_at_edges(row: TableRow, edges: Sequence[int]) -> TableRow | None:
    """The row as fields of fixed width, if each is blank or holds one value that ends at its right edge."""
    line = row.line.rstrip()
    if not edges or len(line) != edges[-1]:
        return None
    cells = [line[start:end].lstrip() for start, end in zip([0, *edges], edges, strict=False)]
    if not all(not cell or (ONE_VALUE.fullmatch(cell) and cell.count(".") < 2) for cell in cells):
        return None
    return replace(row, cells=cells, shape=(True,) * len(cells), sure=None, fault="")

"""Text as rows of cells, once its separator is known."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from optserver.core import limits
from optserver.core.errors import InputError

SPACES = " "
END = "\0"  # a last line of our own, which only an unclosed quote can swallow
SAMPLE_ROWS = 100  # enough to outnumber any title
SAMPLE_CELLS = 50  # of a row: enough to tell numbers from names
MOST_LINES = 2**20  # empty ones included; Excel's own limit
LINE_LENGTH = 64 * limits.TABLE_COLUMNS

_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_WORD = re.compile(r'"([^"]*)"|(\S+)')
_TOUCHING = re.compile(r"(?<=\.\d{5})(?=-\d+\.\d)")  # XFOIL's columns of fixed width: 0.01234-10.12345


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Trimmed, and without the empty ones at the end."""


def split_lines(text: str) -> Iterator[str]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        if number > MOST_LINES:
            raise InputError(f"is past the limit of {MOST_LINES:,} lines")
        if line.end() - line.start() > LINE_LENGTH:
            raise InputError(f"has a line past the limit of {LINE_LENGTH:,} characters")
        yield line[0]


def split_rows(text: str, separator: str, strict: bool = True) -> Iterator[Row]:
    if separator == SPACES:
        return trim_rows(enumerate(map(_split_words, split_lines(text)), 1))
    return trim_rows(_split_at(text, separator, strict))


def _split_at(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(chain(split_lines(text), [END]), delimiter=separator, skipinitialspace=True)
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


def _split_words(line: str) -> list[str]:
    line = _TOUCHING.sub(" ", line)
    return [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()


def trim_rows(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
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

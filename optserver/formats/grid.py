"""A file's cells as rows of text, from a workbook or from text with any separator."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.formats.rows import LINE_LENGTH, SPACES, Row, split_rows
from optserver.formats.separator import find_separator
from optserver.formats.table_header import Knows
from optserver.formats.text import decode
from optserver.formats.workbook import read_sheets

# Plot files declare their headings: Tecplot's VARIABLES = "x", "Cp" and Fluent's (labels "x" "Cp").
_DECLARATION = re.compile(r'^[ \t]*(?:variables[ \t]*=|\(labels )(?P<names>.*(?:\n[ \t,]*".*)*)', re.I | re.M)
_KEYWORD_LINE = re.compile(r"^[ \t]*(?:zone\b|[()]|\w[\w ]*=).*", re.I | re.M)


class Grid(NamedTuple):
    rows: Iterator[Row]
    """None is empty."""
    separator: str = ""
    sheet: str = ""
    percentages: Collection[tuple[int, int]] = ()
    """The line and column of each cell that a workbook shows as a percentage, among the rows read so far."""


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


def read_grids(content: bytes, knows: Knows = lambda cell: False) -> list[Grid]:
    """One grid for a text file, and one for each visible sheet of a workbook."""
    _check_size(len(content))
    if content.startswith(b"PK\x03\x04"):
        return [Grid(rows, "", title, percentages) for title, (rows, percentages) in read_sheets(content).items()]
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("is an old or password-protected Excel file; save it as xlsx or CSV, without a password")
    text = decode(content)
    if "\0" in text:
        raise InputError("is not a table: it holds zero bytes; save it as CSV in UTF-8, or as xlsx")
    if declaration := _DECLARATION.search(text, 0, LINE_LENGTH):
        return [Grid(split_rows(_strip_plot_keywords(text, declaration), SPACES), SPACES)]
    separator = find_separator(text, knows)
    return [Grid(split_rows(text, separator), separator)]


def _strip_plot_keywords(text: str, declaration: re.Match[str]) -> str:
    """A plot file as a header and columns between spaces, each row still on its own line."""
    if re.search(r"(packing|\bf)\s*=\s*block", text[:LINE_LENGTH], re.I):
        raise InputError("is a Tecplot file in block format; save it in point format")
    names, rest = declaration["names"], text[declaration.end() :]
    header = " ".join(f'"{quoted or bare}"' for quoted, bare in re.findall(r'"([^"]*)"|([^\s,)]+)', names))
    above = "\n" * text.count("\n", 0, declaration.end())
    return above + header + _KEYWORD_LINE.sub("", rest).replace(",", " ")

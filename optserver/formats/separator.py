"""Which character separates the cells of a text file."""

import re
from collections import Counter
from itertools import islice, zip_longest

from optserver.core.errors import InputError
from optserver.formats.cells import is_number
from optserver.formats.rows import SAMPLE_CELLS, SAMPLE_ROWS, SPACES, split_lines, split_rows
from optserver.formats.table_header import Knows, count_known

WHOLE_LINE = "\x1f"  # the separator of a single column: a character that no table holds
SEPARATORS = ("\t", ";", "|", ",", SPACES, WHOLE_LINE)  # by how surely each one separates when it is there
_MARK = re.compile("[,;|]")


def find_separator(text: str, knows: Knows) -> str:
    """The one that gives the most known headings, or else the surest that brings out numbers in most rows."""
    sample = "".join(islice(filter(str.strip, split_lines(text)), SAMPLE_ROWS))
    known = {separator: _count_known_headings(sample, separator, knows) for separator in SEPARATORS}
    best = [separator for separator, count in known.items() if count == max(known.values()) > 1]
    if len(best) == 1 and best != [SPACES]:  # between spaces, the words of a title would pass for headings
        return best[0]
    if _has_lists_between_tabs(sample):
        return "\t"
    scores = {separator: _rows_with_numbers(sample, separator) for separator in SEPARATORS}
    if not any(scores.values()):
        return max((*SEPARATORS[:4], WHOLE_LINE), key=sample.count)
    separator = next(separator for separator, score in scores.items() if 2 * score > max(scores.values()))
    return WHOLE_LINE if separator == "," and _is_column_of_decimal_commas(sample) else separator


def _count_known_headings(sample: str, separator: str, knows: Knows) -> int:
    """Of a row that has several cells under it, or nothing at all. A title may list the names too."""
    rows = [row.cells for row in split_rows(sample, separator, strict=False)]
    headers = (cells for cells, below in zip_longest(rows, rows[1:]) if below is None or len(below) > 1)
    return max((count_known(cells[:SAMPLE_CELLS], knows) for cells in headers), default=0)


def _has_lists_between_tabs(sample: str) -> bool:
    """A spreadsheet's cells such as "2, 4, 8" would pass for columns, but their commas are not in the header."""
    header, *rows = sample.splitlines() or [""]
    is_plain = "\t" in header.strip() and not _MARK.search(header)
    return is_plain and any(map(_MARK.search, rows)) and all(0 < row.count("\t") <= header.count("\t") for row in rows)


def _rows_with_numbers(sample: str, separator: str) -> int:
    if separator == ",":  # in "1,5 2,5" the commas belong to the numbers
        sample = "".join(line for line in split_lines(sample) if not _is_spaced_numbers(line))
    elif separator == WHOLE_LINE:
        sample = "".join(line for line in split_lines(sample) if "," not in line)
    rows = [row.cells for row in split_rows(sample, separator, strict=False)]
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
    lines = [line.strip() for line in split_lines(sample)]
    numbers = [line for line in lines if re.match(r"[-+−]?\d", line)]
    if not numbers or not all(re.fullmatch(r"[-+−]?\d+(,\d+([eE][-+]?\d+)?)?", line) for line in numbers):
        return False
    if above := lines[: lines.index(numbers[0])]:
        return "," not in above[-1]
    if any("," not in line or re.search(r",0\d|^-0,", line) for line in numbers):
        return True
    raise InputError(f"'{numbers[0]}' could be one number or two; put a header above the columns")

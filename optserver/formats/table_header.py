"""Where a table's header is: by the names that the caller expects, or else by the shape of the rows."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise, zip_longest
from typing import NamedTuple

from optserver.core.errors import InputError
from optserver.formats.cells import fold, is_missing, is_number, parse_number, split_unit, unescape
from optserver.formats.rows import SAMPLE_CELLS, SAMPLE_ROWS, SPACES, Row
from optserver.formats.table_notes import is_comment, is_rule, uncomment
from optserver.formats.units import find_quantity

Knows = Callable[[str], bool]
"""Says whether a cell is a heading that the caller expects."""

NAME_HEADINGS = frozenset(("id", "index", "unnamed:0", "name", "label"))
YEARS = range(1800, 2201)
_LEGEND_ENTRY = re.compile(r"\b(P\d+) - .*?(?=\s+P\d+ - |$)")  # Workbench explains the heading P1 in a comment
_COUNTER = re.compile(
    r".*[ _<.](id|index)>?"
    r"|(eval(uation)?|trial|run|row|case|design|sample|iter(ation)?|obs)?[ _]?(id|n[or]\.?|number|#)?"
)
_BRACKETED = re.compile(r"[(\[].*[)\]]")


class Header(NamedTuple):
    headings: list[str] | None
    start: int
    """The index of the first row under it."""


def find_header(rows: list[Row], separator: str, knows: Knows) -> Header:
    top = [row.cells for row in rows[:SAMPLE_ROWS]]
    first = _find_first_data_row(top)
    width = _usual_width(rows[first:])
    comments = [cell for cells in top[:first] if is_comment(cells) for cell in cells]
    legend = {entry[1]: entry[0] for cell in comments for entry in _LEGEND_ENTRY.finditer(cell)}
    readings = [[legend.get(text, text) for text in _read_headings(cells, separator, knows)] for cells in top]

    def read_header(index: int) -> Header:
        is_short = separator and len(readings[index]) == width - 1 and _has_row_names(rows[index + 1 :], separator)
        return Header([""] * bool(is_short) + readings[index], index + 1)

    def fits(index: int) -> bool:
        count = len(read_header(index).headings or ())
        return count == width if separator == SPACES else count >= width

    known = [count_known(cells, knows) if separator != SPACES or fits(k) else 0 for k, cells in enumerate(readings)]
    if max(known) > 1:
        best = [index for index, count in enumerate(known) if count == max(known)]
        index = max((index for index in best if index < first), default=best[0])
        if index and separator != SPACES and not is_comment(top[index - 1]):
            readings[index] = _add_upper_headings(readings[index], readings[index - 1], knows)
        return read_header(index)
    if first == len(top):  # no numbers at all
        return read_header(max(range(len(top)), key=lambda index: sum(map(bool, top[index]))))
    worded = [index for index in range(first) if _is_worded(readings[index], width) and fits(index)]
    if worded:
        return read_header(worded[-2] if _ends_in_units(worded, readings, width) else worded[-1])
    for index in range(max(first - 1, 0), first + 1):
        if not is_comment(top[index]) and fits(index) and _is_numbered(rows[index], rows[index + 1 :]):
            return read_header(index)
    return Header(None, next(index for index in range(first + 1) if not _is_title(top[index], top[first])))


def _add_upper_headings(headings: list[str], above: list[str], knows: Knows) -> list[str]:
    """In a header of two rows, a column that belongs to no group has its heading in the upper one."""
    if sum(map(bool, above)) < 2 or count_numbers(above):
        return headings
    above = [above[0] if knows(above[0]) else "", *above[1:]]  # a title may start over the rows' names
    return [own or upper for own, upper in zip_longest(headings, above, fillvalue="")]


def drop_repeated_headers(rows: list[Row], header: list[str], units: list[str], separator: str) -> list[Row]:
    """Of tables that were joined end to end. One with other columns or units is refused.

    A comment may also label a part of the table, so it counts only if it moves a column.
    """

    def read(cells: list[str]) -> list[str]:
        cells = [cells[0].lstrip("\ufeff"), *cells[1:]]  # each file may bring its byte-order mark
        return [fold(heading) for heading in _read_headings(cells, separator, lambda cell: False)]

    def place_names(headings: list[str]) -> dict[str, int]:
        return {split_unit(heading)[0]: column for column, heading in enumerate(headings) if heading}

    def has_units(index: int) -> bool:
        """Whether the row is one of units, next to a header."""
        if index and read(rows[index - 1].cells) == first:
            return states_units(rows[index : index + SAMPLE_ROWS], len(first))
        is_above = index + 1 < len(rows) and read(rows[index + 1].cells) == first
        return is_above and holds_only_units(uncomment(rows[index].cells), len(first))

    first, kept = read(header), []
    columns = place_names(first)
    for index, row in enumerate(rows):
        if not any(is_number(cell) and cell != "1" for cell in row.cells):
            if (headings := read(row.cells)) == first or (units and uncomment(row.cells) == units):
                continue
            moved = [columns[name] != column for name, column in place_names(headings).items() if name in columns]
            has_other_columns = 2 * len(moved) > max(len(headings), 2) and (any(moved) or not is_comment(row.cells))
            if has_other_columns or has_units(index):
                raise InputError(
                    f"line {row.line} starts a table with other columns or units; keep one table in a file"
                )
        kept.append(row)
    return kept


def count_known(cells: list[str], knows: Knows) -> int:
    return sum(map(knows, set(cells)))


def count_numbers(cells: list[str]) -> int:
    return sum(map(is_number, cells[:SAMPLE_CELLS]))


def is_counter(heading: str, cells: list[str]) -> bool:
    """Whether a column only numbers its rows, as Dakota's eval_id and Ax's trial_index do."""
    return _COUNTER.fullmatch(heading.lower()) is not None and all(map(str.isdecimal, cells))


def states_units(rows: list[Row], width: int) -> bool:
    """Whether the first of these has words only where the others have numbers, or well-known units there."""
    cells = rows[0].cells
    if is_comment(cells):
        return holds_only_units(uncomment(cells), width)
    # The very next row may be a failure, or wait for its result.
    below = max((row.cells for row in rows[1:] if not is_comment(row.cells)), key=count_numbers, default=[])
    over_text = [cell for cell, under in zip(cells, below, strict=False) if not (is_number(under) or is_missing(under))]
    over_numbers = [cell for cell, under in zip(cells, below, strict=False) if is_number(under)]
    is_blank = all(is_missing(cell) or _BRACKETED.fullmatch(cell) or "unit" in fold(cell) for cell in over_text)
    if is_blank and not count_numbers(cells):
        return any(over_numbers)
    words, units = ([cell for cell in part if cell != "1"] for part in (cells, over_numbers))  # 1 is a ratio's unit
    labels = Counter(cell for cell in words if not is_missing(cell)) - Counter(units)
    return labels.total() < 2 and not count_numbers(words) and _are_known_units(units)


def holds_only_units(cells: list[str], width: int) -> bool:
    """Above the header or in a comment, where any words may stand, only well-known units can be told."""
    return 1 < len(cells) <= width and _are_known_units(cells)


def _are_known_units(cells: list[str]) -> bool:
    words = [cell.strip("()[]") for cell in cells if not is_missing(cell.strip("()[]"))]
    return 2 * sum(bool(find_quantity(word)) for word in words) > len(words)


def _find_first_data_row(top: list[list[str]]) -> int:
    """The first row that has numbers where the later rows have them; past the end if there is none."""
    with_numbers = [cells[:SAMPLE_CELLS] for cells in top if count_numbers(cells) and not is_comment(cells)]
    if not with_numbers:
        return len(top)
    later = with_numbers[len(with_numbers) // 2 :]
    counts = [sum(is_number(cells[k]) for cells in later if k < len(cells)) for k in range(max(map(len, later)))]
    numeric = [k for k, count in enumerate(counts) if 2 * count > max(counts)]
    for index, cells in enumerate(top):
        filled = [cells[k] for k in numeric if k < len(cells) and not is_missing(cells[k])]
        if 2 * len(filled) > len(numeric) and all(map(is_number, filled)) and not is_comment(cells):
            return index
    return next(index for index, cells in enumerate(top) if cells[:SAMPLE_CELLS] == later[0])


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if count_numbers(row.cells[:3]) or len(row.cells) > 3)
    return max(widths, key=lambda width: (widths[width], width), default=len(rows[0].cells) if rows else 0)


def _read_headings(cells: list[str], separator: str, knows: Knows) -> list[str]:
    """On one line each, and without the comment sign that marks a header, as in '# x Cp' and Dakota's '%eval_id'."""
    first, *others = (re.sub(r"\s*[\r\n\t]\s*", " ", unescape(cell)) for cell in cells)
    if separator != SPACES:
        return [first if knows(first) or first.startswith("# of ") else first.lstrip("#% ") or first, *others]
    headings: list[str] = []
    for word in filter(None, (first.lstrip("#%!"), *others)):
        if headings and word[0] in "([" and headings[-1][0] not in "([":
            headings[-1] += f" {word}"
        else:
            headings.append(word)
    return headings


def _has_row_names(rows: list[Row], separator: str) -> bool:
    """R writes no heading above its row names. Between commas, the extra cell could also be half a decimal number."""
    names = [row.cells[0] for row in rows[:SAMPLE_ROWS]]
    if not all(name.isdecimal() for name in names):
        return len(set(names)) == len(names) and not count_numbers(names)
    has_points = any("." in cell for row in rows[:SAMPLE_ROWS] for cell in row.cells)
    is_rising = all((len(a), a) < (len(b), b) for a, b in pairwise(names))
    if separator == SPACES:
        return bool(names) and len(set(names)) == len(names)
    return bool(names) and is_rising and is_number(rows[0].cells[-1]) and (has_points or separator != ",")


def _is_worded(cells: list[str], width: int) -> bool:
    words = [cell for cell in cells if not is_missing(cell)]
    return len(words) > (width > 2) and not is_rule(cells) and not count_numbers(words)


def _ends_in_units(worded: list[int], readings: list[list[str]], width: int) -> bool:
    """Of two rows of words above the numbers, the lower holds units if it has only symbols, such as mm and kg/s."""
    if worded[-2:-1] != [worded[-1] - 1] or width == 1:
        return False
    cells = readings[worded[-1]]
    return len(set(cells)) < len(cells) or all(_BRACKETED.fullmatch(c) or not re.search(r"\w{4}", c) for c in cells)


def _is_numbered(row: Row, below: list[Row]) -> bool:
    """Whether a row with numbers heads the columns, as years, wavelengths and pandas' 0, 1, 2 do."""
    cells = row.cells
    if not below or _has_zero_diagonal([row, *below]):
        return False
    if fold(cells[0]) in NAME_HEADINGS or (len(below) > 2 and _has_zero_diagonal(below)):
        return True
    columns = [k for k, cell in enumerate(cells[:SAMPLE_CELLS]) if is_number(cell)]
    if not columns or not all(cells[k].isdecimal() for k in columns):
        return False
    numbers = [int(cells[k]) for k in columns]
    under = [other.cells[k] for other in below[:SAMPLE_ROWS] for k in columns if k < len(other.cells)]
    steps = {b - a for a, b in pairwise(numbers)}
    is_count = numbers == list(range(len(numbers))) and cells[0] in ("", "0")
    if is_count and not cells[0]:
        return True
    if not under or min(steps, default=0) <= 0:
        return False
    if all(number in YEARS for number in numbers) and max(steps) <= 10:
        return 2 * sum(cell.isdecimal() and parse_number(cell) in YEARS for cell in under) < len(under)
    heads_decimals = not any(cell.lstrip("-").isdecimal() for cell in under)
    if heads_decimals and len(steps) == 1 and len(numbers) > 2:
        return True
    if is_count and heads_decimals and not _rises([row, *below], columns[0]):
        return True
    if is_count and (heads_decimals or len(numbers) > 3):
        raise InputError(f"line {row.line} could be data, or number the columns; name the columns in a header")
    return False


def _has_zero_diagonal(rows: list[Row]) -> bool:
    """Whether the rows end in a square with zeros on its diagonal, as a distance matrix does."""
    labels = len(rows[-1].cells) - len(rows)
    return labels >= 0 and all(parse_number("".join(row.cells[k : k + 1])) == 0 for k, row in enumerate(rows, labels))


def _rises(rows: list[Row], column: int) -> bool:
    numbers = [parse_number("".join(row.cells[column : column + 1])) or 0.0 for row in rows[:5]]
    return all(a < b for a, b in pairwise(numbers))


def _is_title(cells: list[str], data: list[str]) -> bool:
    """A faulty first row is no title: it stays, to be reported."""
    if is_comment(cells) or not any(map(is_number, cells)):
        return cells != data
    first = next(filter(None, cells))
    return is_number(next(filter(None, data))) and first[0].isalpha() and not (is_missing(first) or is_number(first))

"""The rows of a file that are not its data: comments, rules, notes and closing statistics."""

import re
from collections.abc import Collection, Sequence

from optserver.formats.cells import fold, is_missing, is_number
from optserver.formats.rows import SPACES, Row

_COMMENT = re.compile(r"#(?! *of )(\s|#|$)|%$|//|!")  # "# of blades" and "#3" are names
_RULE = re.compile(r"[-=_:+` ]*")
_SUMMARY = re.compile(
    r"((grand|sub)?totals?|sum|count|mean|average|avg|median|min(imum)?|max(imum)?|range|var(iance)?"
    r"|sd|std|(std?|standard)\.?dev(iation)?)[.:]*"
)


def is_comment(cells: list[str]) -> bool:
    return bool(_COMMENT.match(cells[0])) or (cells[0][:1] == "#" and len(cells) == 1)


def uncomment(cells: list[str]) -> list[str]:
    """Without the comment sign before the first."""
    return cells[1:] if cells[0] == "#" else [cells[0].removeprefix("# "), *cells[1:]]


def is_rule(cells: list[str]) -> bool:
    """A line drawn with dashes or the like. One or two dashes are a missing value."""
    return len(max(cells, key=len)) > 2 and all(_RULE.fullmatch(cell) for cell in cells)


def split_off_notes(rows: list[Row], separator: str) -> tuple[list[Row], list[Row]]:
    """The data, and the comments and notes among it.

    Where rows start with a number, a note is a row of words that does not fill the columns. Where they start with
    a name, or have one cell, only words at the end can be told from a row.
    """
    first = next((row.cells for row in rows if not is_comment(row.cells) and any(map(is_number, row.cells))), [""])
    data: list[Row] = []
    notes: list[Row] = []
    for row in rows:
        is_note = not row.cells[0][:1].isdigit() and (is_comment(row.cells) or _is_caption(row.cells, first, separator))
        (notes if is_note else data).append(row)
    while len(data) > 1 and _is_sentence(data[-1].cells):
        notes.append(data.pop())
    return data, sorted(notes)


def _is_caption(cells: list[str], first: list[str], separator: str) -> bool:
    is_phrase = len(cells) != len(first) or (len(cells) == 2 and _is_word(cells[1]))
    is_short = is_phrase if separator == SPACES else len(cells) == 1 < len(first)
    return is_short and is_number(first[0]) and _is_word(cells[0])


def _is_sentence(cells: list[str]) -> bool:
    text, *others = filter(None, cells)
    return not others and " " in text and _is_word(text)


def _is_word(cell: str) -> bool:
    return not (cell.lstrip("+-.−")[:1].isdigit() or is_number(cell) or is_missing(cell))


def count_summaries(rows: Sequence[list[str]], choice_columns: Collection[int | None] = ()) -> int:
    """How many rows at the end are a Total, a Mean or the like. In `choice_columns` such words are values."""
    for count, cells in enumerate(reversed(rows)):
        first = next((column for column, cell in enumerate(cells) if cell), 0)
        is_quartile = count and cells[first] in ("25%", "50%", "75%")  # as pandas' describe has above its max
        if first in choice_columns or not (is_quartile or _SUMMARY.fullmatch(fold(cells[first]))):
            return count
    return 0

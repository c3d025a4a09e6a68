"""Where a table begins and ends among the other lines that a solver writes."""

import math
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from optserver_worker.reading.headings import PHRASE, WORD, name_cells
from optserver_worker.reading.numbers import Unreadable, is_cut_off, parse_number
from optserver_worker.reading.rows import (
    COMMENT_MARKS,
    TableRow,
    cut_at_edges,
    is_ruler,
    parse_failed_row,
    parse_row,
    parse_row_start,
    split_delimited,
)

HEAD_LINES = 12  # above a table's first row, that may hold its title, headings and units
GAP_LINES = 100  # of other text, after which the rows of a table with a title do not go on
FIRST_ROWS = 5  # from which a table's width is told
MOST_STEPS = 10  # by which a first column goes on past a message, where a larger leap begins another table
REMARK = re.compile(r"\W*+(warning|note|info)\b", re.IGNORECASE)
PROSE = re.compile(r"[^\W\d]{4}")
LONE_NUMBER = re.compile(r"(?<!\S)[+-]?\.?\d[\d.eEdD+-]*+(?!\S)")


@dataclass(eq=False)
class TextTable:
    """A table that is being read. Its rows come one by one, so that it may be of any length."""

    head: list[str]  # the lines above its first row
    model: TableRow  # one of its first rows, as complete as any
    trailer: Sequence[str] = ()  # the last lines of the file, if no table follows this one
    latest: deque[TableRow] = field(default_factory=lambda: deque(maxlen=3))

    @property
    def heading(self) -> str:
        """The text directly above the rows."""
        return next((line.strip() for line in reversed(self.head) if not is_ruler(line)), "")

    @property
    def has_spread_headings(self) -> bool:
        return _could_head(self.heading, self.model) and self._is_in_columns(self.heading)

    def fit(self, row: TableRow) -> TableRow:
        """The row with its cells in the table's columns, or with a fault that says why they cannot be told."""
        if not row.line.endswith("\n") and self._is_half_written(row):
            row = replace(row, sure=0, fault="the last line is half written")
        elif self._may_be_message(row):
            row = replace(row, sure=0, fault="it is unclear whether that is a row or a message")
        elif not row.is_delimited and (row.sure is not None or len(row.cells) != len(self.model.cells)):
            row = self.mend(row)
        self.latest.append(row)
        return row

    def _may_be_message(self, row: TableRow) -> bool:
        """As "100 2000 nodes" is, with words and whole numbers where the rows have fractions, or the reverse."""
        if not self.latest or (row.shape == self.latest[-1].shape and row.sure is None):
            return False
        if not PROSE.search(row.line) or PROSE.search(self.latest[-1].line) or self._is_next_count(row):
            return False
        pairs = zip(row.cells, self.latest[-1].cells, strict=False)
        return any(("." in new) != ("." in old) for new, old in pairs if parse_number(new) and parse_number(old))

    def is_continued_by(self, row: TableRow, gap: Sequence[str], label: str | None) -> bool | None:
        """Whether a row is one of this table's, though the lines of `gap` came between. None if that cannot be told.

        `label` is the line by which a rule chose the table.
        """
        if not gap:
            is_as_wide = len(row.cells) == len(self.model.cells)
            if row.shape[0] and not self.model.shape[0]:  # a name may be a number, as a circuit's node is
                return self.has_spread_headings and row.shape[1:] == self.model.shape[1:]
            return row.shape[0] == self.model.shape[0] and (is_as_wide or row.is_numeric)
        if row.shape != self.model.shape:
            return False
        if not (texts := _list_texts(gap)):
            return True
        others = [text for text in texts if text not in map(str.strip, self.head)]
        if not others:
            return self._counts_up(row)
        if label is not None and any(_is_like_title(text, label) for text in others):
            return False
        is_heading = _could_head(texts[-1], self.model)
        if is_heading and texts[-1] == self.heading:
            if label is None or not self._counts_up(row):
                return self._counts_up(row)
            return None if len(others) > 1 else False  # a single line is the next table's title
        if is_heading and self._is_in_columns(texts[-1]):
            return False if any(map(is_ruler, gap)) or _has_heading_for_each(texts[-1], row) else None
        return self._goes_on_past_message(row, gap, label)

    def _goes_on_past_message(self, row: TableRow, gap: Sequence[str], label: str | None) -> bool | None:
        """Running text may also be the title of another table, or its headings if it has a word for each column."""
        is_apart = not all(map(str.strip, gap))
        if not self._counts_up(row):
            is_message = label is None and not _could_head(_list_texts(gap)[-1], self.model)
            return None if (self.has_spread_headings or is_message) and not is_apart else False
        if label is not None and is_apart:
            return None if self.has_spread_headings else False
        is_counted = len(self.latest) > 1 and all(earlier.cells[0].isdigit() for earlier in self.latest)
        if is_counted and not row.cells[0].isdigit():
            return False if is_apart and self._count_steps(row) > MOST_STEPS else None  # a count has no fraction
        if not _could_head(_list_texts(gap)[-1], self.model) or self._is_next_count(row):
            return True
        if is_apart:
            return False if len(self.latest) > 1 and self._count_steps(row) > MOST_STEPS else None
        return True if self.has_spread_headings else None

    def _is_in_columns(self, text: str) -> bool:
        return bool(re.search(r"\t|\s\s", text) or (self.model.is_delimited and re.search("[,;|]", text)))

    def read_marked_row(self, line: str, gap: Sequence[str]) -> TableRow | None:
        """The next row, if a remark, a mark, a colour or a failure makes it look unlike the others."""
        if not all(map(REMARK.match, gap)):
            return None
        if (row := split_delimited(line, self.model.separator)) and self._has_numbers_of_row(row):
            return row
        if line not in self.head and (row := parse_failed_row(line, self.model)):
            return row if not row.cells[0].isdigit() or self._counts_up(row) else None  # and not "0 failed"
        if len((row := parse_row_start(line, self.model)).cells) < 2:
            return None
        is_complete = len(row.cells) == len(self.model.cells)
        return row if self._counts_up(row) and (is_complete or self._is_next_count(row)) else None

    def _has_numbers_of_row(self, row: TableRow) -> bool:
        """Whatever its cells of text hold, such as = or another separator."""
        is_comment = row.line.lstrip().startswith(COMMENT_MARKS)
        return row.shape == self.model.shape and not is_comment and not is_ruler(row.line)

    def _counts_up(self, row: TableRow) -> bool:
        """In the first column. Where that stands still, as a time step does, the next may count the iterations."""
        for index, (old, new) in enumerate(zip(self.latest[-1].cells, row.cells, strict=False)):
            if index and not (new.isdigit() and index < len(row.cells) - 1):
                break
            if (before := parse_number(old)) != (after := parse_number(new)):
                return before is not None and after is not None and before < after
        return False

    def _count_steps(self, row: TableRow) -> float:
        """How far the first column goes on, in steps of the size before, or of 1 after a single row."""
        *earlier, last, count = (parse_number(each.cells[0]) or 0 for each in (*self.latest, row))
        return (count - last) / ((last - earlier[-1] if earlier else 0) or 1)

    def _is_next_count(self, row: TableRow) -> bool:
        return math.isclose(self._count_steps(row), 1)

    def _is_half_written(self, row: TableRow) -> bool:
        if len(row.cells) < len(self.model.cells):
            return True
        if not self.latest and row.line.startswith(" "):  # a row of fixed widths is as long as its heading or ruler
            return len(row.line) < len(next((line.rstrip() for line in reversed(self.head) if line.strip()), ""))
        earlier = [other.cells[-1] for other in self.latest]
        return row.line.endswith(row.cells[-1]) and is_cut_off(row.cells[-1], earlier)

    def mend(self, row: TableRow) -> TableRow:
        """For a row whose cells touch or are missing, if the table has fields of fixed width."""
        width = len(self.model.cells)
        if self.model.sure is None:
            if len(row.cells) == width:
                return replace(row, sure=None, fault="")
            layouts = [[end for _, end in self.model.find_spans()]] if all(self.model.cells) else []
        else:  # no row is clean, so the rulers and headings must tell
            layouts = [[word.end() for word in WORD.finditer(line)] for line in reversed(self.head)]
        for edges in layouts:
            if mended := cut_at_edges(row, edges):
                return mended
        if row.sure is not None:
            return row
        return replace(row, sure=0, fault=f"it has {len(row.cells)} columns, where the table has {width}")


def read_tables(
    lines: Iterator[str], title: str | None = None, label: str | None = None
) -> Iterator[tuple[TextTable, TableRow]]:
    """Each row with its table. With the line that is its `title`, only the table that follows directly is read.

    `label` is the line by which a rule chose that table, if it is not the title.
    """
    table: TextTable | None = None
    gap: deque[str] = deque(maxlen=GAP_LINES)
    ahead: deque[str] = deque()
    while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
        row = parse_row(line)
        is_continued = table.is_continued_by(row, gap, label or title) if row and table else False
        if row and table and is_continued is None:
            advice = "" if title is None else "; without `after`, a column's heading may tell"
            fault = f"it is unclear whether the table goes on past {_list_texts(gap)[0][:40]!r}{advice}"
            yield table, replace(row, sure=0, fault=fault)
        if table and (following := row if is_continued else table.read_marked_row(line, gap)):
            gap.clear()
            yield table, table.fit(following)
        elif row and _could_start(row, gap, is_expected=title is not None and table is None):
            if table and title is not None:
                return
            ahead.extend(islice(lines, FIRST_ROWS - len(ahead)))
            first_rows = _take_first_rows(row, ahead)
            if len(row.cells) == 1 and row.cells[0].isdigit() and len(first_rows[-1].cells) > 1:
                continue  # the count of the rows that follow
            model = max(first_rows, key=lambda first: (first.sure is None, len(first.cells)))
            table = TextTable([*([title] if title else []), *gap][-HEAD_LINES:], model)
            if model.sure is not None:
                table.model = table.mend(model)
            gap.clear()
            yield table, table.fit(row)
        elif title is not None and len(gap) == (GAP_LINES if table else HEAD_LINES - 1):
            return
        elif not (table and len(gap) >= HEAD_LINES and REMARK.match(line)):  # no number of warnings ends a table
            gap.append(line)
    if table:
        table.trailer = gap


def _list_texts(gap: Sequence[str]) -> list[str]:
    return [line.strip() for line in gap if not is_ruler(line) and not REMARK.match(line)]


def _is_like_title(text: str, title: str) -> bool:
    """As "Set B" is like "Set A", and "Lower surface" like "Upper surface"."""
    words, others = text.split(), title.split()
    return words[:1] == others[:1] or (len(words) > 1 and words[1:] == others[1:])


def _could_start(row: TableRow, gap: deque[str], is_expected: bool) -> bool:
    """Rows with as many words as numbers look like running text, unless something announces them."""
    if row.is_numeric:
        return True
    above = next((line for line in reversed(gap) if not is_ruler(line)), None)
    if above is None:
        return is_expected and 2 * sum(row.shape) == len(row.shape)
    return not LONE_NUMBER.search(above) and _has_heading_for_each(above, row) and sum(row.shape) * 3 >= len(row.shape)


def _take_first_rows(first: TableRow, ahead: deque[str]) -> list[TableRow]:
    rows = [first]
    for row in map(parse_row, ahead):
        if row is None or row.shape[0] != first.shape[0] or not (row.is_numeric or row.shape == first.shape):
            break
        rows.append(row)
    return rows


def _has_heading_for_each(line: str, row: TableRow) -> bool:
    return any(len(names) == len(row.cells) for names in name_cells(line, row))


def _could_head(line: str, row: TableRow) -> bool:
    is_spread_out = re.search(r"\S(?:\t|\s\s++)\S", line)
    return not LONE_NUMBER.search(line) and bool(is_spread_out or _has_heading_for_each(line, row))


def check_title(table: TextTable) -> None:
    """Between a title and its rows stands at most one block of headings. Else its table is empty, and this another."""
    kinds = ""
    for above, line in pairwise(table.head):
        if is_ruler(line):
            kinds += "-" if line.strip() else " "
        else:
            is_wrapped = kinds.endswith("h") and _is_below_headings(line, above)
            kinds += "h" if is_wrapped or _is_head_line(line, table.model) else "?"
    texts = [line.strip() for line in table.head if not is_ruler(line)]
    if not re.fullmatch(r"[- ]*+(h[h-]*+)?[- ]*+", kinds) or len(set(texts)) < len(texts):
        other = next((line for line, kind in zip(table.head[1:], kinds, strict=True) if kind == "?"), texts[-1])
        raise Unreadable(f"no rows follow it before {other.strip()[:40]!r}")


def _is_below_headings(line: str, above: str) -> bool:
    """As the second line of a later column's heading is: CalculiX writes FACTOR below BUCKLING."""
    first = PHRASE.search(above)
    return bool(first and not line[: first.end()].strip() and not LONE_NUMBER.search(line))


def _is_head_line(line: str, row: TableRow) -> bool:
    return _could_head(line, row) or line.lstrip().upper().startswith(("#", "ZONE")) or bool(REMARK.match(line))

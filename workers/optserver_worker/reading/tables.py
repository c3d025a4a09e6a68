"""Where a table begins and ends among the other lines that a solver writes."""

import math
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, pairwise, takewhile
from typing import Literal

from optserver_worker.reading.headings import PHRASE, WORD, name_cells
from optserver_worker.reading.numbers import Unreadable, is_cut_off, parse_number
from optserver_worker.reading.rows import (
    COMMENT_MARKS,
    NO_RESULT,
    SPREAD,
    TableRow,
    cut_at_edges,
    is_ruler,
    mark_unclear,
    parse_failed_row,
    parse_row,
    parse_row_start,
    parse_similar_row,
    split_cells,
    split_delimited,
)

HEAD_LINES = 12  # above a table's first row, that may hold its title, headings and units
GAP_LINES = 100  # of other text before a row, that are kept
FIRST_ROWS = 5  # from which a table's width is told
MOST_STEPS = 10  # by which a first column goes on past a message, where a larger leap begins another table
REMARK = re.compile(r"\W*+(warning|note|info)\b", re.IGNORECASE)
TOTAL = re.compile(r"(totals?|sum|mean|average|avg|min(imum)?|max(imum)?)\b", re.IGNORECASE)
PROSE = re.compile(r"[^\W\d]{4}")
ELLIPSES = re.compile(r"\s*+(?:\.{2,3}+\s++){2,}+")  # where pandas shortens a long table
LONE_NUMBER = re.compile(r"(?<!\S)[+-]?\.?\d[\d.eEdD+-]*+(?!\S)")

Place = Literal["same", "other", "unclear"]  # the table that a row belongs to


@dataclass(eq=False)
class TextTable:
    """A table that is being read. Its rows come one by one, so that it may be of any length."""

    head: list[str]  # the lines above its first row
    model: TableRow  # one of its first rows, as complete as any
    first_key: str  # the first cell of its first row
    names: str = ""  # the line that names the columns, below which another may give their units
    trailer: Sequence[str] = ()  # the last lines of the file, if no table follows this one
    latest: deque[TableRow] = field(default_factory=lambda: deque(maxlen=3))

    @cached_property
    def heading(self) -> str:
        """The text directly above the rows."""
        return next((line.strip() for line in reversed(self.head) if not is_ruler(line)), "")

    @cached_property
    def has_headings(self) -> bool:
        """And not just a title."""
        return len(_list_texts(self.head)) > 1 or any(name_cells(self.heading, self.model)) or self.has_spread_headings

    @cached_property
    def has_spread_headings(self) -> bool:
        return _could_head(self.heading, self.model) and self._is_in_columns(self.heading)

    def fit(self, row: TableRow) -> TableRow:
        """The row with its cells in the table's columns, or with a fault that says why they cannot be told."""
        if row.is_unclear and self.latest:
            return row
        if not row.line.endswith("\n") and self._is_half_written(row):
            row = replace(row, sure=0, fault="the last line is half written")
        elif self._may_be_message(row):
            row = mark_unclear(row, sure=0)
        else:
            row = self.mend(row)
        self.latest.append(row)
        return row

    def _may_be_message(self, row: TableRow) -> bool:
        """As "100 2000 nodes" is, with a word in a number's place, or whole numbers where the rows have fractions."""
        if not self.latest or (row.shape == self.latest[-1].shape and row.sure is None):
            return False
        if self._is_next_count(row):
            return False
        words = [
            cell for cell, new, old in zip(row.cells, row.shape, self.model.shape, strict=False) if old and not new
        ]
        if not row.is_delimited and not all(map(NO_RESULT.fullmatch, words)):
            return True
        if not PROSE.search(row.line) or PROSE.search(self.latest[-1].line):
            return False
        pairs = zip(row.cells, self.latest[-1].cells, strict=False)
        return any(("." in new) != ("." in old) for new, old in pairs if parse_number(new) and parse_number(old))

    def read_row(self, line: str, row: TableRow | None, is_next: bool) -> TableRow | None:
        """The line as one of this table's rows, if it could be one. `row` is the line as it reads by itself."""
        model = self.model
        if row and row.shape == model.shape and row.separator == model.separator and (is_next or row.shape[0]):
            return row
        if is_next and ELLIPSES.fullmatch(line):
            return mark_unclear(TableRow(line, ["..."], (False,)), "the solver left out some rows")
        if line in self.head or is_ruler(line) or REMARK.match(line):
            return None
        if (
            row
            and not is_next
            and row.sure is None
            and row.shape[: len(model.cells) + 1].count(True) > len(model.cells)
        ):
            return None
        if row and row.shape[0] == model.shape[0] and row.separator == model.separator:
            is_as_wide = len(row.cells) == len(model.cells)
            if is_next + is_as_wide + row.is_numeric > 1:
                return row
            is_short = row.shape[0] and len(row.cells) < len(model.cells)
            if is_short and all(row.shape[1:]) and (self._is_next_count(row) or len(line) == len(model.line)):
                return row
            if row.sure is not None and row.is_numeric:
                return row
        if (cut := split_delimited(line, model.separator)) and self._has_numbers_of_row(cut):
            return cut
        if failed := parse_failed_row(line, model):
            is_count = failed.cells[0].isdigit() and failed.cells[0] != self.first_key and not self._counts_up(failed)
            return None if is_count and is_next else failed  # and not "0 failed"
        count = len((start := parse_row_start(line, model)).cells)
        if count > 1 and self._counts_up(start) and (count == len(model.cells) or self._is_next_count(start)):
            return start
        if not (alike := parse_similar_row(line, self.latest[-1])):
            return None
        if row and row.shape[1:] == model.shape[1:] and not model.shape[0]:
            return row if not row.shape[0] or self.has_spread_headings else alike  # a circuit's node may be a number
        return None if model.shape[0] and TOTAL.match(alike.cells[0]) else alike

    def place(self, row: TableRow, gap: Sequence[str], label: str | None) -> Place:
        """Whose a row is that follows the lines of `gap`. Each answer but "unclear" takes evidence.

        `label` is the line by which a rule chose the table.
        """
        if not (texts := _list_texts(gap)):
            return "same"
        row = self.mend(row)  # its first column may be blank
        others = [text for text in texts if text not in map(str.strip, self.head)]
        if label is not None and any(_is_like_title(text, label) for text in others):
            return "other"
        starts_again = row.cells[0] == self.first_key != self.latest[-1].cells[0]
        counts_up, is_apart = self._counts_up(row) and not starts_again, not all(map(str.strip, gap))
        if self.repeats_heading(gap):
            if label is not None and others:
                is_below_blank = "" in takewhile(lambda text: text != others[-1], map(str.strip, gap))
                is_title = is_below_blank and (not counts_up or len(others[-1].split()) == len(label.split()))
                return "other" if is_title or (row.cells[0] == self.first_key and not counts_up) else "unclear"
            return "same" if counts_up else "other" if row.cells[0] == self.first_key else "unclear"
        if texts[-1] == self.heading:  # below other names
            return "other"
        if _is_past_table(row, texts) and not (row.shape == self.model.shape and self._is_next_count(row)):
            return "other"
        could_head = _could_head(texts[-1], row)
        if could_head and self._is_in_columns(texts[-1]):
            return "other" if any(map(is_ruler, gap)) and not _is_message(texts[-1], row) else "unclear"
        if is_apart and (self._leaps(row) or not (label is None or self.has_headings or counts_up)):
            return "other"
        is_counted = len(self.latest) > 1 and all(earlier.cells[0].isdigit() for earlier in self.latest)
        if not counts_up or (is_counted and not row.cells[0].isdigit()) or (is_apart and label is not None):
            return "unclear"
        is_sure = self._is_next_count(row) or not (is_apart or (could_head and not self.has_spread_headings))
        return "same" if is_sure else "unclear"

    def repeats_heading(self, gap: Sequence[str]) -> bool:
        """And not only its last line, as the same units do below other names."""
        texts = _list_texts(gap)
        could_name = (self._is_in_columns(text) or _has_heading_for_each(text, self.model) for text in texts[:-1])
        return texts[-1:] == [self.heading] and not (self.names and self.names not in texts and any(could_name))

    def _leaps(self, row: TableRow) -> bool:
        """Far beyond a first column that has counted one by one."""
        keys = [parse_number(each.cells[0]) or 0 for each in self.latest]
        return {after - before for before, after in pairwise(keys)} == {1} and self._count_steps(row) > MOST_STEPS

    def _is_in_columns(self, text: str) -> bool:
        return bool(SPREAD.search(text) or (self.model.is_delimited and re.search("[,;|]", text)))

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
        if row.is_delimited or (row.sure is None and len(row.cells) == width):
            return row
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
    """Each row with its table. A line that could be a row is never left out in silence: it comes as an unclear row.

    With a `title`, only the table below that line is read, and those that repeat its headings.
    With a `label`, the line by which a rule chose the table, only the first of these is read.
    """
    table: TextTable | None = None
    gap: deque[str] = deque(maxlen=GAP_LINES)
    ahead: deque[str] = deque()
    place: Place = "same"  # of the last line that could be a row
    doubt = ""
    while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
        row = parse_row(line)
        if table and (following := table.read_row(line, row, is_next=not gap or all(map(REMARK.match, gap)))):
            is_named_again = gap and title is not None and table.names in _list_texts(gap)
            if gap and (place == "same" or is_named_again or table.repeats_heading(gap)):
                place = table.place(following, gap, label)
                if place == "other" and is_named_again and not table.repeats_heading(gap):
                    place = "unclear"
                doubt = _describe_doubt(gap, label) if place == "unclear" else ""
            if place == "other" and label is not None:
                return
            if place != "same" and label is None and table.repeats_heading(gap):
                table = TextTable(table.head, table.model, following.cells[0], table.names)
                if place == "unclear":  # the rows before may be this table's too
                    yield table, mark_unclear(following, doubt, sure=0)
                place = "same"
            if place != "other" or title is not None:
                gap.clear()
                if place == "unclear":
                    yield table, mark_unclear(following, doubt)
                elif place == "same":
                    yield table, table.fit(following)
                continue
        if table and title is not None:
            if label is not None and row and all(row.shape) and not table.has_headings and _list_texts(gap):
                return
        elif row and _could_start(row, gap, is_expected=title is not None):
            ahead.extend(islice(lines, FIRST_ROWS - len(ahead)))
            first_rows = _take_first_rows(row, ahead)
            if line.rstrip("\r\n").lstrip().isdigit() and len(first_rows[-1].cells) > 1:
                continue  # the count of the rows that follow
            head = [*([title] if title else []), *gap]
            if row.is_numeric or not _is_heading(row, head, ahead):
                table, place = _start_table(head, first_rows), "same"
                if label is None:
                    table.names = title.strip() if title else _find_names(table)
                rows_above = list(_find_rows_above(gap, table.model))
                if table.model.shape[0]:  # OpenFOAM's "0 N/A N/A" is no heading
                    table.head = [text for text in table.head if all(text != above.line for above in rows_above)]
                yield from ((table, above) for above in rows_above)
                gap.clear()
                yield table, table.fit(row)
                continue
        elif title is not None and len(gap) == HEAD_LINES - 1:
            return
        if not (table and len(gap) >= HEAD_LINES and REMARK.match(line)):
            gap.append(line)
    if table:
        table.trailer = gap


def _start_table(head: list[str], first_rows: list[TableRow]) -> TextTable:
    model = max(first_rows, key=lambda first: (first.sure is None, len(first.cells)))
    table = TextTable(head[-HEAD_LINES:], model, first_rows[0].cells[0])
    table.model = table.mend(model)
    return table


def _find_names(table: TextTable) -> str:
    """The line above the last one of its headings, if that is spaced alike and has a name for each column."""
    upper = "".join(_list_texts(table.head)[-2:-1])
    is_alike = SPREAD.search(upper) or not SPREAD.search(table.heading)
    return upper if is_alike and _has_heading_for_each(upper, table.model) and not parse_row(upper) else ""


def _find_rows_above(gap: Sequence[str], model: TableRow) -> Iterator[TableRow]:
    """Those up to a blank line that could not begin the table, as one without a result cannot."""
    for line in takewhile(str.strip, reversed(gap)):
        row = parse_similar_row(line, model)
        if row and row.shape[0] == model.shape[0] and len(split_cells(line, model)) == len(model.cells):
            yield row


def _is_heading(row: TableRow, head: Sequence[str], ahead: Sequence[str]) -> bool:
    """As `Time  Mode 1` is, which holds a number too."""
    below = next((parse_row(line) for line in ahead if not is_ruler(line)), None)
    is_headed = any(_has_heading_for_each(text, row) for text in _list_texts(head)[-1:])
    return bool(below and (below.shape, below.separator) != (row.shape, row.separator) and not is_headed)


def _describe_doubt(gap: Sequence[str], label: str | None) -> str:
    advice = "" if label is None else "; without `after`, a column's heading may tell"
    return f"it is unclear whether the table goes on past {_list_texts(gap)[0][:40]!r}{advice}"


def _list_texts(gap: Sequence[str]) -> list[str]:
    return [line.strip() for line in gap if not is_ruler(line) and not REMARK.match(line)]


def _is_past_table(row: TableRow, texts: Sequence[str]) -> bool:
    """Two rows make another table. This one counts, if it is like the line above."""
    *earlier, above, own = map(parse_row, [*texts, row.line])
    rows = [*earlier, above, own if above and own and above.shape == own.shape else None]
    return sum(other.is_numeric for other in rows if other) > 1


def _is_message(text: str, row: TableRow) -> bool:
    """A colon marks one, unless the text heads each of many columns, as NEC's `No:  X  Y  Z` does."""
    return row.separator not in text or (": " in text and not len(PHRASE.findall(text)) == len(row.cells) > 3)


def _is_like_title(text: str, title: str) -> bool:
    """As "Set B" is like "Set A", and "Lower surface" like "Upper surface". CalculiX's titles end alike."""
    words, others = text.split(), title.split()
    return words[:1] == others[:1] or (len(words) > 1 and words[1:] == others[1:]) or len({*words} & {*others}) > 3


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
        if row.separator != first.separator or row.shape.count(False) > first.shape.count(False):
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

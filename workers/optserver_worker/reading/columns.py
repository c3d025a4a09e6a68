"""The table that a rule means, and the cells that it takes from each row."""

from collections.abc import Iterator
from itertools import chain, islice

from optserver_worker.reading.headings import Heading, name_cells, split_heading
from optserver_worker.reading.numbers import Unreadable, parse_number
from optserver_worker.reading.rows import TableRow
from optserver_worker.reading.rule import Column, ReadingRule
from optserver_worker.reading.source import NotFound, Source, Span
from optserver_worker.reading.tables import TextTable, check_title, read_tables

MOST_CANDIDATES = 10_000  # lines with a column's name in them that are tried as its heading
COMPARED_ROWS = 3  # before the last one, which show whether it is whole

Rows = Iterator[tuple[TextTable, TableRow]]


def list_headings(rule: ReadingRule) -> list[str]:
    columns = [*rule.wanted_columns, *(column for column, _ in rule.conditions)]
    return [column for column in columns if isinstance(column, str)]


def count_last_rows(rule: ReadingRule) -> int | None:
    """How many rows at the table's end the rule needs, or None if it needs all."""
    takes_last = rule.column is not None and rule.take in (None, "last")
    count = rule.tail or (1 if takes_last else None)
    return count + COMPARED_ROWS if count and not rule.where else None


def find_rows(source: Source, rule: ReadingRule) -> Rows:
    """Where a solver wrote the table several times, the rows of each come in turn, and the last table counts."""
    last_rows = count_last_rows(rule)
    names = list_headings(rule)
    if not rule.after:
        if not names:
            return _read_only_table(source, last_rows)
        heading = _find_heading(source, names[0], Span(0, source.size), backwards=True)
        return _read_pages(source, names[0], heading.start, last_rows)
    section = source.find_section(rule.after, rule.occurrence)
    label, _ = source.read_line(section.start - 1)
    if names:
        within = Span(source.find_line_start(section.start - 1), section.end)
        heading = _find_heading(source, names[0], within, backwards=False)
        rows = _read_titled(source, Span(heading.end, section.end), last_rows, label)
    else:
        rows = _read_titled(source, section, last_rows)
    table, _ = first = next(rows)
    is_among_headings = table.has_spread_headings and table.heading == label.strip()
    if is_among_headings and table.model.is_numeric and rule.occurrence is None:
        return _read_pages(source, rule.after, section.start - 1, last_rows)
    return chain([first], rows)


def _read_pages(source: Source, text: str, offset: int, last_rows: int | None) -> Rows:
    """The rows below the headings at an offset, which hold the text. The table may have begun on an earlier page."""
    line, _ = source.read_line(offset)
    if last_rows != 1 + COMPARED_ROWS:
        earlier = _find_lines(source, text, Span(0, source.size), backwards=False)
        offset = next((place.start for place, other in earlier if other == line), offset)
    return read_tables(source.read_lines(Span(source.read_line(offset)[1], source.size), last_rows), line)


def _read_titled(source: Source, section: Span, last_rows: int | None, label: str | None = None) -> Rows:
    title, start = source.read_line(section.start - 1)
    rows = read_tables(source.read_lines(Span(start, section.end), last_rows), title, label or title)
    if (first := next(rows, None)) is None:
        raise Unreadable("no rows follow it")
    check_title(first[0])
    yield first
    yield from rows


def _read_only_table(source: Source, last_rows: int | None) -> Rows:
    chosen: TextTable | None = None
    for table, row in read_tables(source.read_lines(Span(0, source.size), last_rows)):
        if table is not chosen:
            if chosen:
                if chosen.model.is_numeric and not table.model.is_numeric:
                    continue
                if (table.names, table.heading, table.model.shape) != (
                    chosen.names,
                    chosen.heading,
                    chosen.model.shape,
                ):
                    raise Unreadable("there are several tables; name the column's heading, or give `after`")
            chosen = table
        yield table, row
    if chosen is None:
        raise NotFound("there is no row of numbers" if source.size else "it is empty")
    if chosen.heading and chosen.heading in map(str.strip, chosen.trailer):
        raise Unreadable("the last table has no rows")


def _find_heading(source: Source, name: str, within: Span, backwards: bool) -> Span:
    """Where the name stands above rows. Running text may hold it too."""
    without_rows: set[str] = set()
    for place, line in _find_lines(source, name, within, backwards):
        names = {heading for headings in split_heading(line) for heading, _, _ in headings}
        if name not in names or "=" in names:
            continue
        try:
            next(_read_titled(source, Span(place.end, within.end), None))
        except Unreadable:
            without_rows.add(line.strip())
            continue
        if line.strip() not in without_rows:
            return place
        break
    if without_rows:
        raise Unreadable("the table has no rows")
    raise source.explain_absence(name, f"no column is headed {name!r}")


def _find_lines(source: Source, text: str, within: Span, backwards: bool) -> Iterator[tuple[Span, str]]:
    """Each line that holds a text, once, with the text's place."""
    last_end = None
    for place in islice(source.find_text(text, within, backwards), MOST_CANDIDATES):
        line, end = source.read_line(place.start)
        if end != last_end:
            yield place, line
        last_end = end


def find_column(table: TextTable, column: Column) -> int:
    """Its place among a row's cells."""
    if isinstance(column, int):
        return column - 1
    for line in reversed(table.head):
        namings = [names for names in name_cells(line, table.model) if column in names]
        # All must agree. So `Cd` is not also `Cd(f)`, which has that name only without its brackets.
        places = [place for place, names in enumerate(zip(*namings, strict=False)) if {*names} == {column}]
        if len(places) == 1:
            return places[0]
        if namings:
            raise Unreadable(f"either of two columns may be headed {column!r}; give the column's number")
    readings = [
        headings
        for line in reversed(table.head)
        for headings in split_heading(line)
        if any(name == column for name, _, _ in headings)
    ]
    if not readings:
        raise Unreadable(f"no column is headed {column!r}")
    return _find_column_below(table.model, column, readings)


def _find_column_below(row: TableRow, column: str, readings: list[list[Heading]]) -> int:
    """By position, in a table of fixed widths in which each cell lies below one heading of its own."""
    if row.sure is None and not row.is_delimited and row.line.startswith("  "):
        for headings in readings:
            above = [[h for h in headings if h[1] < end and start < h[2]] for start, end in row.find_spans()]
            names = [over[0][0] for over in above if len(over) == 1]
            if len(set(names)) == len(row.cells) and column in names:
                return names.index(column)
    count = f"has {len(readings[0])} names, and the row {row.line.strip()[:60]!r} has {len(row.cells)} columns"
    raise Unreadable(row.fault or f"the heading {count}")


def require_clear(row: TableRow) -> TableRow:
    if row.is_unclear:
        raise _explain_fault(row)
    return row


def _explain_fault(row: TableRow) -> Unreadable:
    return Unreadable(f"in the row {row.line.strip()[:60]!r}, {row.fault}")


def get_cell(row: TableRow, index: int) -> str:
    if row.sure is not None and index >= row.sure:
        raise _explain_fault(row)
    if index >= len(row.cells) and not row.is_delimited:
        raise Unreadable(f"the row {row.line.strip()[:60]!r} has only {len(row.cells)} columns")
    return row.cells[index] if index < len(row.cells) else ""


def is_selected(row: TableRow, conditions: list[tuple[int, int | float | str]]) -> bool:
    for index, value in conditions:
        cell = get_cell(row, index)
        if cell.startswith("**"):
            raise Unreadable(f"the row {row.line.strip()[:60]!r} has asterisks where `where` looks")
        if (cell if isinstance(value, str) else parse_number(cell)) != value:
            return False
    return True

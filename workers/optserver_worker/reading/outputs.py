"""The value of each `[[outputs]]` rule."""

import heapq
import statistics
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from optserver_worker.errors import SolverFailure
from optserver_worker.reading import columns, text
from optserver_worker.reading.numbers import Unreadable, require_number
from optserver_worker.reading.rows import TableRow
from optserver_worker.reading.rule import LONGEST_LIST, ReadingRule
from optserver_worker.reading.source import BLOCK_BYTES, NotFound, Source
from optserver_worker.reading.tables import TextTable

Item = TypeVar("Item")
MOST_VALUES = 5 * LONGEST_LIST  # of all lists and curves of one evaluation


class OutputReader:
    """Reads one source. Rules that take from the same short table share one pass over it."""

    def __init__(self, file: BinaryIO) -> None:
        self.source = Source(file)
        self._rows: dict[Hashable, list[tuple[TextTable, TableRow]]] = {}

    def read(self, rule: ReadingRule) -> Any:
        """A number, a list or a curve. Raises `Unreadable`."""
        if not rule.wanted_columns:
            if rule.take is None:
                return text.find_token(self.source, rule).to_number()
            return _take(text.find_tokens(self.source, rule), rule, text.Token.to_number)
        outcome: Any = Unreadable("the table has no rows")
        for _, pairs in groupby(self._find_rows(rule), key=lambda pair: pair[0]):
            try:
                outcome = _read_table(pairs, rule)
            except Unreadable as failure:  # it counts only in the last table
                outcome = failure
        if isinstance(outcome, Unreadable):
            raise outcome
        return outcome

    def _find_rows(self, rule: ReadingRule) -> Iterable[tuple[TextTable, TableRow]]:
        if self.source.size > BLOCK_BYTES:
            return columns.find_rows(self.source, rule)
        key = (rule.after, rule.occurrence, *columns.list_headings(rule)[:1], columns.count_last_rows(rule))
        if key not in self._rows:
            self._rows[key] = list(columns.find_rows(self.source, rule))
        return self._rows[key]


def read_outputs(rules: Sequence[ReadingRule], folder: Path, root: Path, printed: Sequence[BinaryIO]) -> dict[str, Any]:
    """Files are named from `folder` and must lie in `root`. `printed` is standard output and standard error."""
    outputs: dict[str, Any] = {}
    count = 0
    with ExitStack() as files:
        readers = {"": [OutputReader(stream) for stream in printed]}
        for rule in rules:
            try:
                if rule.file and rule.file not in readers:
                    readers[rule.file] = [OutputReader(files.enter_context(open_inside(folder / rule.file, root)))]
                _, value = read_first(readers[rule.file or ""], rule)
            except Unreadable as failure:
                raise SolverFailure(f"cannot read {rule.name}: {describe_rule(rule)}: {failure}") from None
            outputs[rule.name] = value
            count += 2 * len(value["y"]) if isinstance(value, dict) else len(value) if isinstance(value, list) else 1
            if count > MOST_VALUES:
                raise SolverFailure(f"the outputs hold more than {MOST_VALUES:,} numbers; keep fewer rows with `tail`")
    return outputs


def read_first(readers: Sequence[OutputReader], rule: ReadingRule) -> tuple[int, Any]:
    """Which is the first source that has what the rule looks for, and the value in it."""
    absences = []
    for index, reader in enumerate(readers):
        try:
            return index, reader.read(rule)
        except NotFound as absence:
            absences.append((reader.source.size == 0, absence))
    raise min(absences, key=lambda pair: pair[0])[1]


def describe_rule(rule: ReadingRule) -> str:
    """What is looked for, and where."""
    words = ["the number"]
    if wanted := rule.wanted_columns:
        words = [f"column{'s' if len(wanted) > 1 else ''} {' and '.join(map(repr, wanted))}"]
    elif rule.skip:
        words = [f"number {rule.skip + 1}"]
    if rule.pattern:
        words.append(f"that matches '{rule.pattern[:60]}'")
    if rule.after:
        words.append(f"after {rule.after[:60]!r}")
    if rule.occurrence:
        words.append(f"(occurrence {rule.occurrence})")
    return f"{' '.join(words)} in {rule.file or 'what the solver printed'}"


def open_inside(path: Path, root: Path) -> BinaryIO:
    try:
        if not path.resolve(strict=True).is_relative_to(root.resolve()):
            raise Unreadable("that is a link that leads out of the working folder")
        if not path.is_file():
            raise Unreadable("that is not a file")
        return path.open("rb")
    except FileNotFoundError:
        raise Unreadable("the solver wrote no such file") from None
    except (OSError, RuntimeError) as error:  # Python 3.11 raises the second for a loop of links
        raise Unreadable(f"it cannot be opened: {getattr(error, 'strerror', 'a link leads to itself')}") from None


def _read_table(pairs: Iterator[tuple[TextTable, TableRow]], rule: ReadingRule) -> Any:
    table, first = next(pairs)
    places = [columns.find_column(table, column) for column in rule.wanted_columns]
    conditions = [(columns.find_column(table, column), value) for column, value in rule.conditions]
    rows = (row for _, row in chain([(table, first)], pairs) if columns.is_selected(row, conditions))

    def read_cell(row: TableRow, place: int = places[0]) -> float:
        return require_number(columns.get_cell(columns.require_clear(row), place))

    if isinstance(rule.take, int) and rule.column is not None:  # an unclear row would shift the count
        last_count = rule.tail or max(0, -rule.take)
        rows = (columns.require_clear(row) for row in (deque(rows, maxlen=last_count) if last_count else rows))
    if rule.column is not None:
        return _take(rows, rule, read_cell)
    curve_rule = rule.model_copy(update={"take": "all"})
    points = _take(rows, curve_rule, lambda row: [read_cell(row, place) for place in places])
    return dict(zip(("x", "y")[-len(places) :], map(list, zip(*points, strict=True)), strict=True))


def _take(items: Iterator[Item], rule: ReadingRule, convert: Callable[[Item], Any]) -> Any:
    """Only the items that count are converted, so a fault elsewhere in the table does no harm."""
    if rule.tail:
        items = iter(deque(items, maxlen=rule.tail))
    values = map(convert, items)
    found: list[Any]
    match rule.take:
        case None | "last" | "first" | int():
            row = rule.take if isinstance(rule.take, int) else 1 if rule.take == "first" else -1
            kept = list(islice(items, row - 1, row)) if row > 0 else list(deque(items, maxlen=-row))
            found = [convert(kept[0])] if kept and len(kept) >= -row else []
        case "all":
            everything = list(islice(values, LONGEST_LIST + 1))
            if len(everything) > LONGEST_LIST:
                raise Unreadable(f"there are more than {LONGEST_LIST:,} rows; keep the last ones with `tail`")
            found = [everything] if everything else []
        case "min":
            found = heapq.nsmallest(1, values)
        case "max" | "max_abs":
            found = heapq.nlargest(1, map(abs, values) if rule.take == "max_abs" else values)
        case "mean":
            found = _find_mean(values)
    if not found:
        conditions = " and ".join(f"{value!r} in column {column!r}" for column, value in rule.conditions)
        row_name = f"row {rule.take}" if isinstance(rule.take, int) else "row"
        raise Unreadable(f"there is no {row_name}{' with ' if conditions else ''}{conditions}")
    return found[0]


def _find_mean(values: Iterator[float]) -> list[float]:
    try:
        return [statistics.fmean(values)]
    except statistics.StatisticsError:
        return []
    except OverflowError:
        raise Unreadable("the mean is too large a number") from None

"""From a number that a user points at in a sample to the rules that would read it.

Each rule is tried on the sample, and is offered only if it reads that very place.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from optserver.core.errors import InputError
from optserver.formats.solver_sample import Cell, SolverSample
from optserver_worker.reading.headings import name_cells
from optserver_worker.reading.numbers import Unreadable, parse_number
from optserver_worker.reading.rows import TableRow, is_ruler, parse_row
from optserver_worker.reading.rule import Column, ReadingRule
from optserver_worker.reading.source import Span
from optserver_worker.reading.text import TOKEN, find_values

Keys = dict[str, Any]
TITLE_LINES = 6  # above a table, that may hold its title or its headings
LABEL_LINES = 4  # above a number, that may hold its label
LABEL_WORDS = 5
SHORTEST_TITLE = 6  # characters; a shorter one may occur elsewhere for another design
CURVE_AXES = 8  # columns that are offered as a curve's x
# As in CalculiX's "for set NODE_SET-1 and time 0.1E+01".
SET_OR_TIME = re.compile(r"(?<!\S)[^\W\d]\w*+-\d[\w-]*+|\b(?:and|at) time[ =]++\d[\d.eE+-]*+(?!\S)")
WHOLE_NUMBER = re.compile(r"(?<![\w.+-])\d{1,9}+(?!\.?\w)")
NUMBERING_BYTES = 300  # before a value or the end of a title, that may hold its number in a list
TAKES = {
    "min": "The column's smallest",
    "max": "The column's largest",
    "max_abs": "The column's largest magnitude",
    "mean": "The column's mean",
    "all": "The whole column, as a list",
}


@dataclass(frozen=True)
class Suggestion:
    label: str
    keys: Keys


@dataclass(frozen=True)
class Suggestions:
    name: str
    choices: list[Suggestion]
    """The likeliest first."""


def suggest_rules(sample: SolverSample, line: int, character: int) -> Suggestions:
    if not 0 <= line < len(sample.lines):
        raise InputError("the file has no such line")
    found = _suggest_from_table(sample, line, character) or _suggest_from_label(sample, line, character)
    if found is None:
        raise InputError("No text or table near this number tells it from others. Add a rule with a pattern instead.")
    return found


def _reads(sample: SolverSample, keys: Keys, line: int, character: int) -> list[Cell]:
    """What the rule reads, if that place is among it."""
    with contextlib.suppress(Unreadable):
        cells = sample.locate(ReadingRule(name="", **keys))
        if any(cell.line == line and cell.start <= character < cell.end for cell in cells):
            return cells
    return []


def _suggest_from_table(sample: SolverSample, line: int, character: int) -> Suggestions | None:
    if (row := parse_row(sample.lines[line])) is None:
        return None
    above = _list_lines_above(sample, line)
    headings = _find_headings(sample, above, row)
    counted = [keys for number in above if (keys := _name_title(sample, number))]
    # Without an occurrence, headings that stand on each page name the whole table.
    titles = [keys for each in counted for keys in ([{"after": each["after"]}, each] if len(each) > 1 else [each])]
    # Where columns touch, the clicked number's place in its own row is only a lower bound.
    first = max((index for index, (start, _) in enumerate(row.find_spans()) if start <= character), default=0)
    for index in range(first, first + 3):
        tries: list[tuple[Keys, Column]] = [(keys, index + 1) for keys in [*titles, {}]]
        if index < len(headings) and headings[index] and headings.count(headings[index]) == 1:
            tries = [(keys, headings[index]) for keys in [{}, *titles]] + tries
        for keys, column in tries:
            if cells := _reads(sample, keys | {"column": column, "take": "all"}, line, character):
                named = headings if isinstance(column, str) else [""] * len(row.cells)
                names: list[Column] = [heading or number for number, heading in enumerate(named, 1)]
                choices = list(_list_table_choices(sample, keys, names, column, cells, line, row))
                name = column if isinstance(column, str) else keys.get("after") or f"column {column}"
                return Suggestions(_make_name(name), choices)
    return None


def _list_table_choices(
    sample: SolverSample, keys: Keys, names: list[Column], column: Column, cells: list[Cell], line: int, row: TableRow
) -> Iterator[Suggestion]:
    of_column = keys | {"column": column}
    position = [cell.line for cell in cells].index(line)
    last = Suggestion("The last row" if len(cells) > 1 else "This number", of_column)
    if position == len(cells) - 1:
        yield last
    if len(cells) > 1:
        first_cell = row.cells[0]
        key = int(first_cell) if re.fullmatch(r"[0-9]{1,15}", first_cell) else parse_number(first_cell)
        by_key = of_column | {"where": {str(names[0]): first_cell if key is None else key}}
        cell = cells[position]
        if column != names[0] and _reads(sample, by_key | {"take": "all"}, line, cell.start) == [cell]:
            yield Suggestion(f"The row in which {_describe(names[0])} is {first_cell}", by_key)
        yield Suggestion(f"Row {position + 1}", of_column | {"take": position + 1})
    if position < len(cells) - 1:
        yield last
    if len(cells) > 1:
        yield from (Suggestion(label, of_column | {"take": take}) for take, label in TAKES.items())
        axes = [name for name, is_number in zip(names, row.shape, strict=False) if is_number and name != column]
        for axis in axes[:CURVE_AXES]:
            yield Suggestion(f"A curve against {_describe(axis)}", keys | {"x": axis, "y": column})


def _list_lines_above(sample: SolverSample, line: int) -> list[int]:
    """The lines of text above a table's rows, from the nearest."""

    def is_text(number: int) -> bool:
        row = parse_row(sample.lines[number])
        return not is_ruler(sample.lines[number]) and not (row and 2 * sum(row.shape) >= len(row.shape))

    return list(islice(filter(is_text, range(line - 1, -1, -1)), TITLE_LINES))


def _find_headings(sample: SolverSample, above: list[int], row: TableRow) -> list[str]:
    """The upper line, where one of units stands below it."""
    found: list[str] = []
    for index, number in enumerate(above[:2]):
        fitting = [names for names in name_cells(sample.lines[number], row) if not any(map(parse_number, names))]
        is_below_units = re.fullmatch(r"(\s*[(\[]\S*[)\]])+\s*", sample.lines[above[0]])
        if fitting and (index == 0 or is_below_units):
            found = fitting[0]
    return found


def _name_title(sample: SolverSample, line: int) -> Keys:
    """The fewest words from the line's start that occur only as often as all its words before a number."""
    start, label = next(iter(_split_labels(sample.lines[line])), (0, ""))
    if not label:
        return {}
    words = label.split()[:12]
    prefixes = [" ".join(words[:count]) for count in range(1, len(words) + 1)]
    counts = [sum(1 for _ in sample.source.find_label(prefix)) for prefix in prefixes]
    telling = [prefix for prefix, count in zip(prefixes, counts, strict=True) if count == counts[-1]]
    enough = next((prefix for prefix in telling if len(prefix) >= SHORTEST_TITLE), telling[-1])
    offset = sample.find_offset(line, start)
    keys = _count_occurrence(sample, enough, offset)[0]
    # Another design may take more increments, so a set's name or a time tells a table better than a count does.
    if "occurrence" in keys:
        text = sample.lines[line][start:]
        names = (text[: name.end()] for name in SET_OR_TIME.finditer(text))
        named = [each for name in names if (each := _count_occurrence(sample, " ".join(name.split()), offset)[0])]
        keys = min([*named, keys], key=lambda each: each.get("occurrence", 0))
    return _count_from_nearer_end(sample, keys, sample.find_offset(line, len(sample.lines[line])))


def _suggest_from_label(sample: SolverSample, line: int, character: int) -> Suggestions | None:
    """The nearest label whose last occurrence this is, since that holds however many steps a solver takes."""
    starts = (token.start() for token in TOKEN.finditer(sample.lines[line]) if token.end() > character)
    character = min(character, next(starts, character))
    target = sample.find_offset(line, character)
    found: list[tuple[bool, bool, int, dict[str, Any]]] = []
    for number in range(line, max(-1, line - LABEL_LINES), -1):
        before = sample.lines[number][:character] if number == line else sample.lines[number]
        for start, whole in reversed(_split_labels(before)):
            label = _shorten_label(whole)
            keys, end = _count_occurrence(sample, label, sample.find_offset(number, start + len(whole) - 1))
            following = sample.source.read_text(end, target)
            skip = sum(1 for _ in find_values(following, label))
            keys |= {"skip": skip} if skip else {}
            if keys and _reads(sample, keys, line, character):
                found.append((number != line, "occurrence" in keys, len(found), keys))
    if not found:
        return None
    keys = min(found)[-1]
    choices = [Suggestion("This number", keys)]
    general = {key: value for key, value in keys.items() if key != "occurrence"}
    if occurrence := keys.get("occurrence"):
        choices = [
            Suggestion(f"Occurrence {occurrence} of this text", keys),
            Suggestion("Its last occurrence", general),
        ]
        if (nearer := _count_from_nearer_end(sample, keys, target)) != keys:
            choices.insert(0, Suggestion(f"Occurrence {-nearer['occurrence']} from the end", nearer))
    if len(list(islice(sample.source.find_label(keys["after"]), 2))) > 1:
        if not occurrence:
            choices = [
                Suggestion("Its last occurrence", keys),
                Suggestion("Its first occurrence", keys | {"occurrence": 1}),
            ]
        for take, word in (("min", "smallest"), ("max", "largest"), ("mean", "mean")):
            choices.append(Suggestion(f"The {word} of all occurrences", general | {"take": take}))
    return Suggestions(_make_name(found[0][-1]["after"]), choices)


def _split_labels(line: str) -> list[tuple[int, str]]:
    """The stretches of words between a line's numbers, each with where it starts."""
    values = [token.span() for token in TOKEN.finditer(line) if token.lastgroup == "value"]
    edges = [0, *(edge for span in values for edge in span), len(line)]
    stretches = (
        re.compile(r"[^\W\d](?:.*\S)?").search(line, *span) for span in zip(edges[::2], edges[1::2], strict=True)
    )
    return [(stretch.start(), stretch[0]) for stretch in stretches if stretch]


def _shorten_label(label: str) -> str:
    """Its end, without a prompt or another column that stands before a wide gap."""
    last = re.split(r"(?:\s{2,}|\t)(?=[^\W\d])", label)[-1]
    return " ".join(last.split()[-LABEL_WORDS:]) if len(last) > 40 else " ".join(last.split())


def _count_occurrence(sample: SolverSample, label: str, offset: int) -> tuple[Keys, int]:
    """The keys that name the label's occurrence at an offset, and where it ends. No keys if it does not occur there."""
    if not label.isprintable() or len(label) > 200:
        return {}, offset
    spans: list[Span] = list(sample.source.find_label(label))
    for count, span in enumerate(spans, 1):
        if span.start <= offset < span.end:
            return {"after": label} | ({} if count == len(spans) else {"occurrence": count}), span.end
    return {}, offset


def _count_from_nearer_end(sample: SolverSample, keys: Keys, offset: int) -> Keys:
    """Another design may take more iterations. An entry of a numbered list, such as mode 5, keeps its count."""
    if not (count := keys.get("occurrence")):
        return keys
    from_end = sum(1 for _ in sample.source.find_label(keys["after"])) - count + 1
    numbers = WHOLE_NUMBER.findall(sample.source.read_text(max(0, offset - NUMBERING_BYTES), offset))
    is_numbered = numbers and int(numbers[-1]) in (count - 1, count)
    return keys if is_numbered or count <= from_end else keys | {"occurrence": -from_end}


def _describe(column: Column) -> str:
    return column if isinstance(column, str) else f"column {column}"


def _make_name(text: str) -> str:
    """One that a formula can use without backticks."""
    words = re.findall(r"\w+", re.sub(r" [(\[].*", "", text))[:3]
    return "_".join(words) if words and not words[0][0].isdigit() else "output"

"""A line of headings, and which of them belongs to which cell of a row."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from optserver_worker.reading.rows import QUOTES, SEPARATORS, SPREAD, TableRow

Heading = tuple[str, int, int]  # a name, with where it starts and ends

# A heading may follow a comment mark, or Tecplot's keyword.
HEADING_START = re.compile(r"\s*+(?:[#%!]++|//|variables\s*+=)?", re.IGNORECASE)
NUMBER_SIGN = re.compile(r"\s*+(#)\s")  # a comment mark, or the heading of a column that counts
# Fluent's ("Iteration" "cd"), and OpenFOAM's (total_x total_y total_z).
NAME_LIST = re.compile(r'(?:^(?=\(".*"\))|(?<=\t))\((".*"|\w++(?: \w++){2,}+)\)')
UNIT = re.compile(r"\([^()]*+\)|\[[^\[\]]*+\]")
WORD = re.compile(r"\S++")
NAME = re.compile(r'"[^"]*+"(?!\S)|\S++')
PHRASE = re.compile(r"\S++(?: \S++)*+")  # a single space joins the words of one heading


def split_heading(line: str) -> Iterator[list[Heading]]:
    """Each way to read a line as headings."""
    line = NAME_LIST.sub(r" \1 ", line)
    bare = UNIT.sub("", line)
    separators = [mark for mark in SEPARATORS if mark in bare]
    for text, spelling in _list_spellings(line):
        if separators or '"' in bare:
            yield _split_at(SEPARATORS, text, spelling)
        yield from (_find_cells(cell, text, spelling) for cell in (NAME, PHRASE))
        if mark := NUMBER_SIGN.match(text):
            yield [("#", *mark.span(1)), *_find_cells(PHRASE, text, spelling)]
        if len(separators) > 1:
            yield from (_split_at(separator, text, spelling) for separator in separators)


def name_cells(line: str, row: TableRow) -> Iterator[list[str]]:
    """Each way to give a row's cells their names from a line. Empty cells may follow the row's."""
    line = line.rstrip().removesuffix("\\") if line.rstrip().endswith(" \\") else line  # pandas wraps a wide table so
    if names := _name_by_tabs(line, row) or _name_beside_index(line, row):
        yield names
        yield [UNIT.sub("", name).strip() for name in names]
        return
    if NUMBER_SIGN.match(line) and line.startswith(" ") and len(line.rstrip()) == len(row.line.rstrip()):
        edges = [0, *(end for _, end in row.find_spans())]
        yield [line[start:end].strip() for start, end in pairwise(edges)]
    readings = list(_split_like_row(line, row)) or [each for each in split_heading(line) if len(each) == len(row.cells)]
    yield from ([name for name, _, _ in each] for each in readings)
    if _has_name_of_words(row) and SPREAD.search(line):  # which may make up for a heading of two words
        spans = row.find_spans()
        for each in readings:
            yield [next((name for name, left, right in each if left < b and a < right), "") for a, b in spans]


def _has_name_of_words(row: TableRow) -> bool:
    """As `top skin` is, in a row whose columns stand further apart."""
    if all(row.shape) or row.is_delimited or "\t" in row.line or "  " not in row.line.strip():
        return False
    pairs = zip(row.shape, pairwise(row.find_spans()), strict=False)
    return any(not is_value and start == end + 1 for is_value, ((_, end), (start, _)) in pairs)


def _split_like_row(line: str, row: TableRow) -> Iterator[list[Heading]]:
    """At the row's separator, if the line has as many of them. Its spaces then part no headings."""
    if row.separator and row.separator in line:
        for text, spelling in _list_spellings(line):
            is_as_wide = _count_separators(text, row.separator) == _count_separators(row.line, row.separator)
            if len(headings := _split_at(row.separator, text, spelling)) >= len(row.cells) and is_as_wide:
                yield headings


def _count_separators(line: str, separator: str) -> int:
    return re.sub(r'"[^"]*+"', "", line).count(separator)


def _name_by_tabs(line: str, row: TableRow) -> list[str]:
    """Between two tabs, a heading may be empty, a row's name may have spaces, and a vector has a name for each part."""
    names = line.lstrip("#%").rstrip().split("\t")
    counts = [len(field.split()) for field in row.line.rstrip().split("\t")]
    if row.is_delimited or not 1 < len(names) == len(counts) or not all(counts) or sum(counts) != len(row.cells):
        return []
    named: list[str] = []
    for name, count in zip(names, counts, strict=True):
        parts = [name.strip(f"{QUOTES} ")] if count == 1 else name.strip("() ").split()
        is_vector = len(parts) == count > 2 and all(row.shape[len(named) : len(named) + count])
        named += parts if count == 1 or is_vector else [""] * count
    return named


def _name_beside_index(line: str, row: TableRow) -> list[str]:
    """pandas prints no heading above its index, and ends each other heading where its column ends."""
    edges = [end for _, end in row.find_spans()]
    if row.is_delimited or len(edges) < 2 or line[: edges[0]].strip() or len(line.rstrip()) != edges[-1]:
        return []
    ends = {word.end() for word in WORD.finditer(line)}
    return ["", *(line[start:end].strip() for start, end in pairwise(edges))] if ends >= {*edges[1:]} else []


def _list_spellings(line: str) -> Sequence[tuple[str, str]]:
    """The text that is split, and the one that the names are taken from."""
    without_units = UNIT.sub(lambda unit: " " * len(unit[0]), line)
    joined = UNIT.sub(lambda unit: unit[0].replace(",", "_"), line)  # V(1,2) is one heading
    return list({joined: line, line: line, without_units: without_units}.items())


def _find_start(line: str) -> int:
    return HEADING_START.match(line).end()  # type: ignore[union-attr]


def _find_cells(cell: re.Pattern[str], text: str, spelling: str) -> list[Heading]:
    spans = (match.span() for match in cell.finditer(text, _find_start(text)))
    return [(spelling[left:right].strip(f"{QUOTES} "), left, right) for left, right in spans]


@cache
def _compile_cell(separators: str) -> re.Pattern[str]:
    return re.compile(rf'"(?:[^"]|"")*+"|[^\s{separators}"](?:[^{separators}"]*[^\s{separators}"])?')


def _split_at(separators: str, text: str, spelling: str) -> list[Heading]:
    """And at quotes. A column without a name keeps its place, as the index does that pandas writes."""
    headings: list[Heading] = []
    end = 0
    for heading in _find_cells(_compile_cell(separators), text, spelling):
        gap = text[end : heading[1]]
        headings += [("", end, end)] * (max(map(gap.count, separators)) - bool(end or "|" in gap))
        headings.append(heading)
        end = heading[2]
    return headings

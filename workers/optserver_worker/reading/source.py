"""A solver's file of any size, searched and read a block at a time."""

import os
import re
import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import BinaryIO, NamedTuple

from optserver_worker.reading.numbers import Unreadable
from optserver_worker.reading.patterns import Pattern, compile_text

BLOCK_BYTES = 1024 * 1024
LINE_BYTES = 64 * 1024  # the longest line of a table, and the longest match of a pattern
TEXT_BYTES = 1024  # the longest match of a search text
BLOCK_SECONDS = 3  # of the processor: each search is linear, but a pattern can need very many in a block
TOO_LONG = "[a line that is too long] "  # stands for all of such a line but its end
ROW_BYTES = b"0123456789.eEdD+-,;| \t\r\n"
LONE_RETURN = re.compile(rb"\r(?=[^\n])")
# In UTF-8 or as Windows writes it, before a number. One that follows a number or a word is no minus.
EN_DASH = re.compile(rb"(?<![0-9A-DF-Za-df-z])(?:\xe2\x80\x93|(?<![\x80-\xff])\x96)(?=\.?\d|\Z)")
# What makes a longer name of a label, as in CL/CD, Cd(f) and rms[Rho].
NAME_START = re.compile(rb"\w/\w")
NAME_END = re.compile(rb"\w(?:/\w|[(\[])")
LABEL_END = re.compile(rb"[=:]|.[ \t]*+[=:]")
MOST_LABELS = 1000  # last occurrences of a text, among which one is looked for that is a whole label
NO_ROW = re.compile(rb"\n[^\d\n]*+\n")  # a blank line, a ruler or empty cells


class NotFound(Unreadable):
    """What a rule looks for is nowhere in this source."""


class Span(NamedTuple):
    start: int
    end: int


class Source:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)

    def read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return end_lines(self._file.read(max(0, end - start)))

    def read_text(self, start: int, end: int) -> str:
        return decode(self.read(start, end))

    def find(self, pattern: Pattern, within: Span, backwards: bool = False, reach: int = LINE_BYTES) -> Iterator[Span]:
        """The one group of each match. No match is longer than `reach`."""
        for block in _split_span(within, 4 * reach, backwards):
            # The search starts early and ends late, so that a match across a block's edge is found whole, and once.
            offset = max(0, max(within.start, block.start - reach) - 1)
            data = self.read(offset, min(within.end, block.end + reach))
            deadline = time.thread_time() + BLOCK_SECONDS
            spans = []
            for match in pattern.finditer(data, int(offset < max(within.start, block.start - reach))):
                if block.start <= offset + match.start() < block.end:
                    start, end = match.span(1) if match.start(1) >= 0 else (match.end(), match.end())
                    spans.append(Span(offset + start, offset + end))
                if time.thread_time() > deadline:
                    raise Unreadable("the search takes too long; give a simpler pattern")
            yield from reversed(spans) if backwards else spans

    def find_text(self, text: str, within: Span | None = None, backwards: bool = False) -> Iterator[Span]:
        return self.find(compile_text(text), within or Span(0, self.size), backwards, TEXT_BYTES)

    def find_label(self, text: str, within: Span | None = None, backwards: bool = False) -> Iterator[Span]:
        """A rule's `after`. Where `CD =` stands by itself, `CL/CD` and `CD(f)` are the names of other values."""

        @cache
        def stands_alone() -> bool:
            places = islice(self.find_text(text, backwards=True), MOST_LABELS)
            ends = (place.end for place in places if not self._is_in_name(place))
            return any(LABEL_END.match(self.read(end - 1, end + TEXT_BYTES)) for end in ends)

        places = self.find_text(text, within, backwards)
        return (place for place in places if not (self._is_in_name(place) and stands_alone()))

    def _is_in_name(self, place: Span) -> bool:
        start, end = self.read(max(0, place.start - 2), place.start + 1), self.read(place.end - 1, place.end + 2)
        return bool(NAME_START.match(start) or NAME_END.match(end))

    def find_section(self, text: str, occurrence: int | None) -> Span:
        """From the end of one occurrence of a text to the line of the next."""
        occurrence = occurrence or -1
        found = pick_occurrence(self.find_label(text, backwards=occurrence < 0), occurrence)
        if found is None:
            raise self.explain_absence(text, "that text is not there")
        rest = Span(found.end, self.size)
        following = None if occurrence == -1 else next(self.find_label(text, rest), None)
        return Span(found.end, max(found.end, self.find_line_start(following.start))) if following else rest

    def explain_absence(self, text: str, cause: str) -> NotFound:
        if not self.size:
            return NotFound("it is empty")
        end = Span(max(0, self.size - BLOCK_BYTES), self.size)
        similar = next(self.find(compile_text(text, any_case=True), end, reach=TEXT_BYTES), None)
        if similar and (spelling := self.read_text(*similar)).split() != text.split():
            return NotFound(f"{cause}, but {spelling!r} is")
        is_in_word = not similar and text.encode() in self.read(*end)
        return NotFound(f"{cause}, except inside a longer word" if is_in_word else cause)

    def find_line_start(self, offset: int) -> int:
        start = max(0, offset - LINE_BYTES)
        return start + self.read(start, offset).rfind(b"\n") + 1

    def read_line(self, offset: int) -> tuple[str, int]:
        """The line around an offset, and where the next one starts."""
        start = self.find_line_start(offset)
        line, newline, _ = self.read(start, offset + LINE_BYTES).partition(b"\n")
        return decode(line + newline), start + len(line + newline)

    def read_lines(self, within: Span, last_rows: int | None = None) -> Iterator[str]:
        """Each with its line end, if it has one. Of a long stretch of bare numbers, only `last_rows` may be given."""
        rest = b""
        for block in _split_span(within, 4 * TEXT_BYTES, backwards=False):
            data, newline, rest = (rest + self.read(*block)).rpartition(b"\n")
            if len(rest) > LINE_BYTES:
                rest = TOO_LONG.encode() + rest[-TEXT_BYTES:]
            is_bare = last_rows and not data.translate(None, ROW_BYTES) and not NO_ROW.search(data)
            if last_rows and is_bare and block.start > within.start:
                data = b"\n".join(data.rsplit(b"\n", last_rows)[-last_rows:])
            if newline:
                yield from (f"{line}\n" for line in decode(data).split("\n"))
        if rest:
            yield decode(rest)


def pick_occurrence(spans: Iterator[Span], occurrence: int) -> Span | None:
    """None if there is none at all."""
    count = 0
    for count, span in enumerate(islice(spans, abs(occurrence)), 1):
        if count == abs(occurrence):
            return span
    if count:
        raise Unreadable(f"it occurs only {'once' if count == 1 else f'{count:,} times'}")
    return None


def _split_span(within: Span, size: int, backwards: bool) -> Iterator[Span]:
    """Blocks that grow, since most searches end near where they begin."""
    start, end = within
    while start < end:
        if backwards:
            yield Span(max(start, end - size), end)
            end -= size
        else:
            yield Span(start, min(end, start + size))
            start += size
        size = min(2 * size, BLOCK_BYTES)


def end_lines(data: bytes) -> bytes:
    """A carriage return by itself ends a line too, as in a progress bar. No byte changes its place."""
    return LONE_RETURN.sub(b"\n", data) if b"\r" in data else data


def decode(data: bytes) -> str:
    data = data if data.isascii() else EN_DASH.sub(b"-", data)
    return data.decode("utf-8-sig", errors="replace").replace("\N{MINUS SIGN}", "-")

"""A number in running text, by the text before it or by a pattern."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from optserver_worker.reading.numbers import VALUE, Unreadable, is_cut_off
from optserver_worker.reading.patterns import MINUS_SIGN, compile_number_pattern
from optserver_worker.reading.rows import is_ruler, parse_row
from optserver_worker.reading.rule import ReadingRule
from optserver_worker.reading.source import LINE_BYTES, TEXT_BYTES, NotFound, Source, Span, pick_occurrence

TOKEN = re.compile(
    rf"""\x1b\[[0-9;]*+[A-Za-z] | [-=]++> | ={{2,}}+ | \^-?\d++ | \b1/(?=[^\W\d])   # colours, arrows and units
      | (?P<sign>[=:])
      | (?P<value>
            (?<![\d,])[+-]?(?:\d{{1,3}}(?:,\d{{3}})++(?:\.\d++)?|\d++,\d++(?:[eE][+-]?\d++)?)(?![.,]?\d)
          | {VALUE}
          | (?i:n/a|none|null|undefined)\b
        )
      | (?P<word>[^\W\d]\w*+|[-?]++)""",
    re.VERBOSE,
)
EQUATION = re.compile(r"(?:[^\W\d]\w*+|[ ()\[\]/.]){1,16}+=")  # as after the colon of "Final: lift = 0.5"
EXPONENT = re.compile(r"[eEdD][+-]?\d|[+-]\d{3}(?![\d.])")
MINUS = re.compile(rb"[^\w-]?-[\d.]")  # and not a hyphen, or the end of a row of dashes

# With a comma between thousands or before decimals, or with Fortran's exponent that has no letter
JOINED_NUMBER = re.compile(rb"(?<![\d.])(?:\d{1,3}(?:,\d{3})++(?:\.\d++)?|\d++,\d++|\d*+\.\d++[+-]\d{3})(?!\.?\d)")


class Token(NamedTuple):
    """What stands in a number's place. It need not be a number."""

    text: str
    end: int


def find_token(source: Source, rule: ReadingRule) -> Token:
    """What stands at the one occurrence that the rule names."""
    occurrence = rule.occurrence or -1
    within = Span(0, source.size)
    if rule.pattern and rule.after:
        within, occurrence = source.find_section(rule.after, occurrence), 1
    matches = _find_places(source, rule, within, backwards=occurrence < 0)
    if (place := pick_occurrence(matches, occurrence)) is None:
        raise _explain_absence(source, rule)
    token = _read_token(source, rule, place)
    if token.end >= source.size:
        before = islice(_find_places(source, rule, Span(0, place.start), backwards=True), 3)
        _require_whole(token, [_read_token(source, rule, earlier).text for earlier in before])
    return token


def find_tokens(source: Source, rule: ReadingRule) -> Iterator[Token]:
    """What stands at each occurrence."""
    earlier: list[str] = []
    for place in _find_places(source, rule, Span(0, source.size), backwards=False):
        token = _read_token(source, rule, place)
        if token.end >= source.size:
            _require_whole(token, earlier)
        yield token
        earlier = [*earlier[-2:], token.text]
    if not earlier:
        raise _explain_absence(source, rule)


def _require_whole(token: Token, earlier: list[str]) -> None:
    if token.text and is_cut_off(token.text, earlier):
        raise Unreadable(f"the last line is half written, and ends in {token.text[:40]!r}")


def _find_places(source: Source, rule: ReadingRule, within: Span, backwards: bool) -> Iterator[Span]:
    if rule.pattern:
        return source.find(compile_number_pattern(rule.pattern), within, backwards)
    return source.find_text(rule.after or "", within, backwards)


def _explain_absence(source: Source, rule: ReadingRule) -> NotFound:
    if rule.pattern:
        return NotFound("nothing matches it" if source.size else "it is empty")
    return source.explain_absence(rule.after or "", "that text is not there")


def _read_token(source: Source, rule: ReadingRule, place: Span) -> Token:
    """What the rule takes at one occurrence. Its end is a place in the file."""
    if rule.pattern:
        token = source.read_text(*place).strip()
        if token and EXPONENT.match(source.read_text(place.end, place.end + 6)):
            raise Unreadable(f"its group takes {token[:40]!r} and leaves out the exponent that follows")
        if token and _follows_minus(source, place.start):
            raise Unreadable(f"its group takes {token[:40]!r} and leaves out the minus before it")
        if "," not in rule.pattern and (whole := _find_longer_number(source, place)):
            raise Unreadable(f"its group takes {token[:40]!r}, which may be only a part of the number {whole!r}")
        return Token(token, place.end)
    end = min(source.size, place.end + min(LINE_BYTES, TEXT_BYTES * (2 + rule.skip)))
    text = source.read_text(place.end, end)
    found = next(islice(find_values(text, rule.after or ""), rule.skip, None), None)
    if found is None or (found.end == len(text) and end < source.size):
        return Token("", place.end)
    return Token(
        found.text, end if found.end == len(text) else min(end - 1, place.end + len(text[: found.end].encode()))
    )


def _follows_minus(source: Source, start: int) -> bool:
    sign = MINUS_SIGN.encode()
    is_typeset = source.read(max(0, start - len(sign)), start) == sign
    return is_typeset or bool(MINUS.fullmatch(source.read(max(0, start - 2), start + 1)))


def _find_longer_number(source: Source, place: Span) -> str:
    """The number, if any, of which a pattern's group has taken only some digits."""
    offset = max(0, place.start - 40)
    for number in JOINED_NUMBER.finditer(source.read(offset, place.end + 40)):
        start, end = offset + number.start(), offset + number.end()
        if start < place.start < end or start < place.end < end:
            return number[0].decode()
    return ""


def find_values(text: str, label: str = "") -> Iterator[Token]:
    """Each number's place in the text that follows a label.

    After = or : comes a value, so a word there stands for a missing one, and the next number is not taken for it.
    For the same reason the search leaves a line only for a row of numbers, or for more labelled values.
    """
    sign = label.rstrip()[-1:] if label.rstrip().endswith(("=", ":")) else ""
    has_only_words = False
    for index, line in enumerate(re.finditer(r"[^\n]*+\n?", text)):
        if index and is_ruler(line[0]):
            continue
        row = parse_row(line[0]) if index else None
        is_labelled = sign != "=" and not has_only_words and re.search("[=:]", line[0])
        if index and not is_labelled and not (row and all(row.shape)):
            return
        kinds = set()
        for token in filter(lambda token: token.lastgroup, TOKEN.finditer(text, *line.span())):
            kinds.add(token.lastgroup)
            is_in_values_place = sign == "=" or (sign == ":" and not EQUATION.match(text, token.start()))
            sign = token[0] if token.lastgroup == "sign" else ""
            if token.lastgroup == "value" or (token.lastgroup == "word" and is_in_values_place):
                yield Token(token[0], token.end())
        has_only_words = "word" in kinds and "value" not in kinds

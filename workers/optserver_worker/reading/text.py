"""A number in running text, by the text before it or by a pattern."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from optserver_worker.reading.headings import UNIT
from optserver_worker.reading.numbers import COMPOUND, VALUE, Unreadable, is_cut_off, parse_number, require_number
from optserver_worker.reading.patterns import COMMA, compile_number_pattern, split_at_group
from optserver_worker.reading.rows import COLOUR, is_ruler, parse_row
from optserver_worker.reading.rule import ReadingRule
from optserver_worker.reading.source import LINE_BYTES, TEXT_BYTES, NotFound, Source, Span, pick_occurrence

TOKEN = re.compile(
    rf"""{COLOUR.pattern} | [-=]++> | ={{2,}}+ | \^-?\d++ | \b1/(?=[^\W\d])   # colours, arrows and units
      | (?<=[^\W\d])-\d(?=(?:[ /][\w /-]{{0,20}})?[)\]])                          # a unit's power, as in [W m-2]
      | \.{{2,}}+                                                                 # dots that lead to a value
      | (?P<sign>[=:])
      | (?P<value>
            (?<![\d,])[+-]?(?:\d{{1,3}}(?:,\d{{3}})++(?:\.\d++)?|\d++,\d++(?:[eE][+-]?\d++)?)(?![.,]?\d)
          | {VALUE}
          | (?i:n/a|none|null|undefined)\b
        )
      | (?P<word>[^\W\d]\w*+|[-?]++)""",
    re.VERBOSE,
)
EQUATION = re.compile(
    r"(?!not |failed|diverged)(?:[^\W\d]\w*+|[ ()\[\]/.]){1,16}+="
)  # as after the colon of "Final: lift = 0.5"
HYPHEN = re.compile(r"(?<=\w)-\d++(?![.\w])")  # as in run-42
FAILURE = re.compile(
    r"""(?:[ ]?(?:\([^()\n]*+\)|\[[^\[\]\n]*+\]))?[ \t.]++(?=[^\W\d])     # past a unit
        (?: .*?(?=failed!)                              # ngspice's "meas ac fc when vdb(out)=-3 failed!" after fc
          | [^\n\d]*?(?:\d(?:(?![,;|][ ]|[ ]\().)*?)??  # not past the end of a value, as in "250 MPa, none failed"
        )
        \b(failed|diverged|not[ ]converged)\b(?![ \t]*+[=:\d])                   # nor the label of a count""",
    re.IGNORECASE | re.VERBOSE,
)
# The rest of a label, if its first number is in brackets, as in SU2's "Total CL (99%): 0.24".
BRACKETED = re.compile(r"[^\n\d=:]*?[(\[][^\n()\[\]]*+[)\]][ \t]*+[=:]")
LABEL_WORDS = re.compile(r"[ \t.]++([^\W\d]{2}[^\n\d=:]*+)")
COMPARED_LABELS = 20  # last occurrences of a text
NUMBER_BYTES = 40  # on each side of a group, in which the rest of its number is looked for


class Token(NamedTuple):
    """What stands in a number's place. It need not be a number."""

    text: str
    end: int
    doubt: str = ""  # why it may not be the value that is meant
    words: str = ""  # that lengthen its label

    def to_number(self) -> float:
        if self.doubt:
            raise Unreadable(f"{self.text!r} {self.doubt}")
        return require_number(self.text)


def find_token(source: Source, rule: ReadingRule) -> Token:
    """What stands at the one occurrence that the rule names."""
    occurrence = rule.occurrence or -1
    within = Span(0, source.size)
    if rule.pattern and rule.after:
        within, occurrence = source.find_section(rule.after, occurrence), 1
    matches = _find_places(source, rule, within, backwards=occurrence < 0)
    checked = (_check_group(source, rule, place) for place in matches)
    if (place := pick_occurrence(checked, occurrence)) is None:
        raise _explain_absence(source, rule)
    token = _check_label(
        _read_token(source, rule, place), lambda: not rule.occurrence and _has_plain_label(source, rule)
    )
    if token.end >= source.size:
        before = islice(_find_places(source, rule, Span(0, place.start), backwards=True), 3)
        _require_whole(token, [_read_token(source, rule, earlier).text for earlier in before])
    return token


def find_tokens(source: Source, rule: ReadingRule) -> Iterator[Token]:
    """What stands at each occurrence."""
    earlier: list[str] = []
    has_plain_label = cache(lambda: _has_plain_label(source, rule))
    everything = Span(0, source.size)
    last_count = rule.tail or int(rule.take == "last")  # if only the last ones count, the others may have any form
    for place in islice(_find_places(source, rule, everything, backwards=True), last_count if rule.pattern else 0):
        _check_group(source, rule, place)
    for place in _find_places(source, rule, everything, backwards=False):
        token = _read_token(source, rule, place if last_count else _check_group(source, rule, place))
        if token.end >= source.size:
            _require_whole(token, earlier)
        yield _check_label(token, has_plain_label)
        earlier = [*earlier[-2:], token.text]
    if not earlier:
        raise _explain_absence(source, rule)


def _check_label(token: Token, has_plain_label: Callable[[], bool]) -> Token:
    """Beside `CD = 0.5`, the lines `CD error = 0.01` and `CD converged in 12 steps` may be about something else."""
    if token.words and has_plain_label():
        advice = "make `after` longer, so that it tells the lines apart"
        return token._replace(doubt=f"follows the words {token.words[:40]!r}, which other lines lack; {advice}")
    return token


def _has_plain_label(source: Source, rule: ReadingRule) -> bool:
    places = islice(_find_places(source, rule, Span(0, source.size), backwards=True), COMPARED_LABELS)
    tokens = (_read_token(source, rule, place) for place in places)
    return any(not token.words and parse_number(token.text) is not None for token in tokens)


def _require_whole(token: Token, earlier: list[str]) -> None:
    if token.text and is_cut_off(token.text, earlier):
        raise Unreadable(f"the last line is half written, and ends in {token.text[:40]!r}")


def _find_places(source: Source, rule: ReadingRule, within: Span, backwards: bool) -> Iterator[Span]:
    if rule.pattern:
        return source.find(compile_number_pattern(rule.pattern), within, backwards)
    return source.find_label(rule.after or "", within, backwards)


def _explain_absence(source: Source, rule: ReadingRule) -> NotFound:
    if rule.pattern:
        return NotFound("nothing matches it" if source.size else "it is empty")
    return source.explain_absence(rule.after or "", "that text is not there")


def _read_token(source: Source, rule: ReadingRule, place: Span) -> Token:
    """What the rule takes at one occurrence. Its end is a place in the file."""
    if rule.pattern:
        return Token(source.read_text(*place).strip(), place.end)
    end = min(source.size, place.end + min(LINE_BYTES, TEXT_BYTES * (2 + rule.skip)))
    text = source.read_text(place.end, end)
    found = next(islice(find_values(text, rule.after or ""), rule.skip, None), None)
    if found is None or (found.end == len(text) and end < source.size):
        return Token("", place.end)
    if not rule.skip and (rest := BRACKETED.match(text)) and found.end < rest.end():
        label = " ".join(f"{rule.after}{rest[0]}".split())[:80]
        advice = "end `after` with the = or : before the value, or give `skip`"
        found = found._replace(doubt=f"is a part of the label {label!r}; {advice}")
    words = LABEL_WORDS.match(UNIT.sub("", text[: found.end - len(found.text)]))
    return found._replace(
        end=end if found.end == len(text) else min(end - 1, place.end + len(text[: found.end].encode())),
        words=words[1].strip() if words else "",
    )


def _check_group(source: Source, rule: ReadingRule, place: Span) -> Span:
    """The place, unless a pattern's group takes something other than the whole number that stands there."""
    if not rule.pattern:
        return place
    if place.start == place.end:
        line = source.read_line(place.end - 1)[0].strip()[:80]
        advice = r"let it take any, as (\S+) does, or add text that tells the lines apart"
        raise Unreadable(f"its group does not take the number in the line {line!r}; {advice}")
    taken = source.read_text(*place)
    if whole := _find_cut_number(rule.pattern, taken, *_read_neighbours(source, rule.pattern, place)):
        raise Unreadable(f"its group takes {taken[:40]!r}, which is only a part of the number {whole!r}")
    return place


def _find_cut_number(pattern: str, taken: str, left: str, right: str) -> str:
    """The number of which a group takes only a part, if there is one."""
    text, edges = left + taken + right, (len(left), len(left + taken))
    for token in TOKEN.finditer(text):
        start = token.start() + bool(HYPHEN.match(text, token.start()))
        is_cut = any(start < edge < token.end() for edge in edges)
        if is_cut and token["value"] and parse_number(token[0]) != parse_number(taken.strip()):
            return token[0]
    before, _, after = split_at_group(pattern)
    for edge, is_meant in zip(edges, (before.endswith(left[-1:]), after or not right), strict=True):
        if not is_meant and (whole := _find_compound(text, edge - 1, edge + 1)):
            return whole[0]
    return ""


def _find_compound(text: str, start: int, end: int) -> re.Match[str] | None:
    """The one that holds all of a stretch of the text."""
    near = COMPOUND.finditer(text, max(0, start - NUMBER_BYTES), end + NUMBER_BYTES)
    return next((whole for whole in near if whole.start() <= start and end <= whole.end()), None)


def _read_neighbours(source: Source, pattern: str, place: Span) -> tuple[str, str]:
    """What touches a group on its left and follows it on its line, unless the pattern parts it from the group."""
    before, _, after = split_at_group(pattern)
    comma = "," if COMMA.search(pattern) else ""
    left = re.split(rf"[\s{comma}]", source.read_text(max(0, place.start - NUMBER_BYTES), place.start))[-1]
    right = re.split(rf"[\n{comma}]", source.read_text(place.end, place.end + NUMBER_BYTES))[0]
    return "" if before.endswith(("-", r"\.")) else left, "" if re.match(r"\\\.(?![?*])", after) else right


def find_values(text: str, label: str = "") -> Iterator[Token]:
    """Each number's place in the text that follows a label.

    After = or : comes a value, so a word there stands for a missing one, and the next number is not taken for it.
    For the same reason the search leaves a line only for a row of numbers, or for more labelled values.
    """
    sign = label.rstrip()[-1:] if label.rstrip().endswith(("=", ":")) else ""
    if not sign and (failure := FAILURE.match(text)):
        yield Token(failure[1], failure.end())
        return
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
                yield _make_token(token)
        has_only_words = "word" in kinds and "value" not in kinds


def _make_token(found: re.Match[str]) -> Token:
    """Each part of a longer number is a token, and so counts for `skip`."""
    if not (whole := _find_compound(found.string, found.end() - 1, found.end())):
        return Token(found[0], found.end())
    if whole["spaced"]:
        return Token(whole[0], whole.end())
    return Token(found[0], found.end(), f"may be only a part of {whole[0]!r}, which is not a plain number")

"""Users' regular expressions and search texts, compiled by RE2, whose time is linear in the text."""

import re
from functools import lru_cache
from typing import Any

import re2

Pattern = Any  # RE2 keeps the name of its class to itself

BROKEN_NUMBER = r"(?i:[+-]?\b(?:nan|inf|infinity)\b)|\*{4,}"  # as a solver prints one that is not finite, or too wide
SIGN = "(?:\\B[+-]|\N{MINUS SIGN}|\N{EN DASH}|\\x96)??"
ANY_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eEdDqQ][+-]?\d+)?|\d*\.\d+[+-]\d{3}|1\.#\w+"
NO_NUMBER = r"(?i:\b(?:failed|diverged|not converged|n/a)\b)"
WORDS = r"[^\s\d][^\d\n]*?"
LABEL = re.compile(r"(?P<text>.*[=:])(?P<gap> *|(?: |\\s|\[ \\t\])[*+?]?)", re.DOTALL)  # before a group
SYNTAX = re.compile(r"\\.|\[[^\]]*+\]|\(\?\w*+[:)]")  # in which a letter or a colon is not meant as it stands
COMMA = re.compile(r",(?!\d*\})")  # and not that of {1,3}
OPENING = re.compile(r"\((?:\?P?<\w+>)?")
# The other choices pass over what is quoted, escaped or in a class, where $ and \n are no line's end.
LINE_END = re.compile(r"(\$|\\n|\n)|\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*+\]", re.DOTALL)


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> Pattern:
    """For bytes in any encoding, with ^ and $ at each line, which may end as on Windows. Raises ValueError."""
    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    try:
        re2.compile(pattern.encode(), options)  # so that an error quotes the pattern as it was written
        widened = LINE_END.sub(lambda found: rf"(?:\r?{found[1]})" if found[1] else found[0], pattern)
        return re2.compile(b"(?m)" + widened.encode(), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        if re.search(r"\(\?<?[=!]|\\[1-9]", pattern):
            cause = "looking ahead, looking behind and referring back are not supported"
        raise ValueError(f"is not a usable regular expression: {cause}") from None


@lru_cache(maxsize=1024)
def compile_number_pattern(pattern: str) -> Pattern:
    """Matches whatever number stands in the group's place, so that an earlier line is not read for the last.

    The group also takes a broken number and, where the match needs it, an exponent. A sign may come before it.
    Where the number has yet another form, the match has no group. Nor has it one for words after a label's = or :.
    """
    before, group, after = split_at_group(pattern)
    thousands = r"(?:\d+,)*" if before and not COMMA.search(pattern) else ""
    places = [rf"({BROKEN_NUMBER}|(?:{group})(?:[eEdD][+-]?\d+)??)", f"{thousands}(?:{ANY_NUMBER})"]
    places += [NO_NUMBER] if before.strip("^") else []
    line_ends = []
    if (label := LABEL.fullmatch(before)) and re.search(r"[^\W\d].*[=:]$", SYNTAX.sub("", label["text"])):
        before = rf"{label['text']}(?:{label['gap']}|[ \t]*)"  # padding changes with a number's sign and size
        places.append(WORDS)
        line_ends = [f"{before}(?:{WORDS})?$"] if _has_no_group(before) else []
    return compile_pattern("|".join([*(f"(?:{before}(?:{SIGN}{place}){after})" for place in places), *line_ends]))


@lru_cache(maxsize=1024)
def split_at_group(pattern: str) -> tuple[str, str, str]:
    """What stands before, in and after the brackets of its one group."""
    # RE2 itself says which bracket opens the group: with that one made plain, no group is left.
    for opening in OPENING.finditer(pattern):
        before, rest = pattern[: opening.start()], pattern[opening.end() :]
        if _has_no_group(f"{before}(?:{rest}"):
            rest += r"\E" if _has_no_group(rf"{before}(?:{rest}\E") else ""  # a \Q may be left open
            for closing in re.finditer(r"\)", rest):
                if _has_no_group(f"(?:{rest[: closing.end()]}"):
                    return before, rest[: closing.start()], rest[closing.end() :]
    return "", pattern, ""


def _has_no_group(pattern: str) -> bool:
    """False also if it is no pattern."""
    try:
        return not compile_pattern(pattern).groups
    except ValueError:
        return False


def compile_text(text: str, any_case: bool = False) -> Pattern:
    """Finds the text, as its one group, however it is spaced. `CD` is not in `CDp`, nor `mode 1` in `mode 10`."""
    words = r"[ \t]+".join("".join(map(_spell, word)) for word in text.split())
    start = r"\b" if re.match(r"\w", text.strip(), re.ASCII) else ""
    end = ""
    if re.search(r"[0-9]$", text.strip()):
        end = r"(?:[^\w.]|\.\D|\.?$)"
    elif re.search(r"\w$", text.strip(), re.ASCII):
        end = r"(?:\b|\d+\.)"  # Fortran lets a wide number touch its label
    return compile_pattern(f"{'(?i)' if any_case else ''}{start}({words}){end}")


def _spell(character: str) -> str:
    """A pattern for one character, in UTF-8 or as Windows writes it."""
    if character == "\N{REPLACEMENT CHARACTER}":  # how a page showed bytes that are not UTF-8
        return r"[\x80-\xff]{1,3}"
    single = b"" if character.isascii() else character.encode("windows-1252", errors="ignore")
    return rf"(?:{character}|\x{single.hex()})" if single else re2.escape(character)

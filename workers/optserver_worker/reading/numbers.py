"""Numbers as solvers write them, and what they write in a number's place."""

import math
import re
from collections.abc import Sequence

QUOTED_LENGTH = 40
# Fortran writes 1.5D-03, and drops the letter from an exponent of three digits: 1.5-103.
# XFOIL writes 1.000 e 6.
NUMBER = re.compile(
    r"([+-]?(?:\d++\.?\d*+|\.\d++))(?:(?:[edq]| e ?)([+-]?\d++)|([+-]\d{3}))?", re.IGNORECASE | re.ASCII
)
NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE | re.ASCII)
# What takes a number's place, also where it touches the next one. It is a number only if `parse_number` says so.
VALUE = r"""(?ai:
      \*{2,}+                                           # too wide for its Fortran format
    | [+-]?(?:nan(?:\(\w*+\))?|infinity|inf)(?![a-z_])
    | [+-]?1\.\#\w++                                    # 1.#INF and the like, of old Windows programs
    | [+-]?\d?\.\d*+[+-]\d{3}(?![\d.])
    | [+-]?(?:\d++\.?\d*+|\.\d++)
      (?: [edq][+-]\d\d(?=\d\.\d)                       # 1.0E+002.0E+00 is two numbers
        | (?:[edq][+-]?\d++|\.\d++)++                   # 123.456789.012 is two, but where they part is unknown
        | [edq][+-]?(?![a-z])                           # cut off
      )?
)"""

# What is or may be one number, of which `VALUE` takes only a part.
COMPOUND = re.compile(
    r"""[+-]?(?<![\d.])(?:
        (?P<spaced>\d++\.\d++[ ][eE][ ]?[+-]?\d\d?)
      | \d++(?::[0-5]\d)++(?:\.\d++)? | \d++(?:[hm][ ]?\d[\d.]*+)++[ms]     # 00:01:23 and 1m23.5s
      | (?<!,)[1-9]\d{0,2}(?:\.\d{3})++,\d++(?!,\d)                         # 1.234,5
      | \d{1,3}(?:['_\u2019\xa0\u202f]\d{3})++(?:[.,]\d++)?                 # 1'234.5
      | \d[\d.]*+(?:[fpnu\xb5k]|(?i:meg))\b                                 # SPICE's 4.7k; an m may be metres
      | \d\d++\.\d*+[+-]\d{3}                                               # 12.5-103
      | \d[\d.]*+[ ]?[x*\xb7\xd7][ ]?10(?:(?:\^|\*\*)[({]?[+-]?\d++|[\u2070-\u207b\xb2\xb3\xb9]++)  # 1.5 x 10^-3
    )(?!\.?\d)""",
    re.VERBOSE,
)


class Unreadable(Exception):
    """A value is not where a rule looks for it. The message says what is there."""


def parse_number(token: str) -> float | None:
    if match := NUMBER.fullmatch(token):
        return float(f"{match[1]}e{match[2] or match[3] or 0}")
    return float(token) if NOT_FINITE.fullmatch(token) else None


def require_number(token: str) -> float:
    value = parse_number(token)
    if value is not None and math.isfinite(value):
        return value
    found = repr(token[:QUOTED_LENGTH]) if token else "nothing"
    if token.startswith("**"):
        found += ", which Fortran writes for a number that is too wide for its format"
    elif re.search(r"\d,\d", token):
        found += ", whose comma could be a decimal mark or a separator"
    raise Unreadable(f"expected a {'number' if value is None else 'finite number'}, found {found}")


def is_cut_off(token: str, earlier: Sequence[str]) -> bool:
    """Whether a number at the very end of a file lacks digits that the same number had each time before."""
    decimals = {len(other.partition(".")[2]) for other in earlier}
    is_shorter = len(decimals) == 1 and max(len(token.partition(".")[2]), 2) < min(decimals)
    return is_shorter or bool(re.search(r"[eEdD][+-]0$", token))

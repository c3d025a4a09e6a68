"""One cell of a table: numbers as people write them, and text that a spreadsheet must not run."""

import re
import unicodedata

MISSING = frozenset(("", "-", "--", "–", "—", "na", "n/a", "n.a.", "#n/a", "none", "null", "<na>", "?", "#div/0!"))
_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "t", "x", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "f", "falsch", "nein", "faux", "non"), False),
}
UNSAVED_FORMULA = "=?"  # stands for a workbook's formula that was saved without its value
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")  # and the escape itself, which makes it reversible

_SPELLINGS = str.maketrans(
    {"−": "-", "–": "-", "d": "e", "D": "e", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'", "．": "."}
)
_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<group>[., '])\d{3}((?P=group)\d{3})*((?!(?P=group))[.,]\d*)?")
_TWO_WAYS = re.compile(r"[-+−–]?[1-9]\d{0,2}[.,]\d{3}")
_LONGEST_NUMBER = 400
_UNIT = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\])$")
# What Optuna, Workbench, scikit-learn, MLflow and Ray Tune put before a name.
_PREFIX = re.compile(
    r"^(params?_|values?_|user_attrs_|Param |UserAttribute |P\d+ - |(params|metrics)\.|config/)", re.IGNORECASE
)


def parse_number(cell: str) -> float | None:
    """The number in a cell, or None. A lone comma or point is read as the decimal mark; see `reads_two_ways`."""
    if "_" in cell or len(cell) > _LONGEST_NUMBER:
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        cell = cell.translate(_SPELLINGS)
    if _PLAIN.fullmatch(cell):
        return float(cell.replace(",", "."))
    if grouped := _GROUPED.fullmatch(cell):
        return float(cell.replace(grouped["group"], "").replace(",", "."))
    return None


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def parse_flag(cell: str) -> bool | None:
    """A word for yes or no, or 1 or 0 in any format; otherwise None."""
    number = parse_number(cell)
    return bool(number) if number in (0, 1) else _FLAGS.get(cell.lower())


def reads_two_ways(cell: str) -> bool:
    """Whether the cell's mark could be a decimal one or separate thousands, as in 1,234."""
    return _TWO_WAYS.fullmatch(cell) is not None


def decimal_mark(cell: str) -> str:
    """The decimal mark that a number proves its file to have, or ''."""
    marks = [letter for letter in cell if letter in ".,"]
    if not marks or reads_two_ways(cell) or not is_number(cell):
        return ""
    return marks[-1] if marks.count(marks[-1]) == 1 else ",."[marks[-1] == ","]


def escape(text: str) -> str:
    """Text as a cell that a spreadsheet shows and does not evaluate."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def unescape(cell: str) -> str:
    """The inverse of `escape`."""
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip(" ").startswith(FORMULA_STARTS) else cell


def fold(name: str) -> str:
    """What two spellings of one name share: 'Nose Radius', 'nose_radius' and 'NOSE-RADIUS'. A leading minus stays."""
    return re.sub(r"(?!^- *[^ -])[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def strip_prefix(heading: str) -> str:
    return _PREFIX.sub("", heading)


def split_unit(heading: str) -> tuple[str, str]:
    """'span (m)' and 'span [m]' as ('span', 'm')."""
    unit = _UNIT.search(heading[-60:])
    return (heading[: -len(unit[0])], unit[1][1:-1].strip()) if unit else (heading, "")

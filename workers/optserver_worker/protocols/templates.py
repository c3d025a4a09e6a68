"""Input files with fields such as `{name}`, `{2*radius:8.3f}` and Dakota's `{name=1.0}`."""

import math
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from optserver_worker.errors import SolverFailure
from optserver_worker.protocols.exchange import as_text, with_point

if TYPE_CHECKING:
    from optserver_worker.formula import Formula

BRACES = ("{", "}")
LONGEST_NUMBER = 16  # characters: the free field of many Fortran programs ends there, or at 20
CUT_AT, SMALLEST_PLAIN = 20, 1e-12  # characters that CalculiX reads, and the least number with 7 digits in them
FORMAT = re.compile(r"[<>^]?(?:\+| (?=.*[a-zA-Z]))?#?0?(?P<width>[1-9]\d?)?(?:\.\d\d?)?(?P<type>[eEfFgGds])?", re.ASCII)
NAME = re.compile(r"""`([^`]++)`|'[^']*+'|"[^"]*+"|([^\W\d]\w*+(?:\.[^\W\d]\w*+)*+)""")
WITH_DEFAULT = re.compile(r"""([^=]++)=\s*+(?:[-+.\w]++|"[^"]*+"|'[^']*+')""")

Value = bool | int | float | str


@dataclass(frozen=True)
class TemplateField:
    text: str  # what stands between the delimiters
    source: "str | Formula"  # an exact name, or a formula
    format: str = ""

    @property
    def names(self) -> Sequence[str]:
        return [self.source] if isinstance(self.source, str) else self.source.names

    def compute(self, values: Mapping[str, Value]) -> Value:
        if isinstance(self.source, str):
            return values[self.source]
        if isinstance(value := self.source.evaluate(values), list):
            raise ValueError("it gives a list, not a number")
        return value

    def write(self, values: Mapping[str, Value]) -> str:
        """Raises ValueError if there is no value, or if it does not fit the format."""
        value = self.compute(values)
        if self.format:
            return _apply_format(value, self.format)
        return _write_exactly(value) if isinstance(self.source, str) else _write_briefly(value)


def fill(template: bytes, values: Mapping[str, Value], delimiters: Sequence[str] = BRACES) -> bytes:
    """Every other byte stays as it is, whatever the file's encoding and line ends. Raises `SolverFailure`."""
    parts, position = [], 0
    for place, field in find_fields(template, values, delimiters):
        if field:
            try:
                parts += [template[position : place.start()], field.write(values).encode()]
            except ValueError as error:
                raise SolverFailure(f"the field {place[0].decode()[:80]} cannot be filled in: {error}") from None
            position = place.end()
    return b"".join([*parts, template[position:]])


def find_fields(
    template: bytes, names: Container[str], delimiters: Sequence[str] = BRACES
) -> Iterator[tuple[re.Match[bytes], TemplateField | None]]:
    """Each innermost pair of delimiters, with None if it is no field. The match's group is what the pair holds."""
    pair = _compile_pair(*delimiters)
    position = 0
    while place := pair.search(template, position):
        field = read_field(place[1].decode(errors="replace").strip(" \t"), names)
        yield place, field
        position = place.end() if field else place.start() + 1


def read_field(text: str, names: Container[str]) -> TemplateField | None:
    """It names at least one of `names`, and nothing else."""
    body, _, form = text.rpartition(":")
    readings = [(text, ""), (body.strip(), form)] if form and FORMAT.fullmatch(form) else [(text, "")]
    for body, form in readings:
        default = WITH_DEFAULT.fullmatch(body)
        for name in (body, default[1].strip() if default else body):
            if name in names:
                return TemplateField(text, name, form)
    body, form = readings[-1]
    # Gmsh's {x, y, 0} is a list, and stays.
    may_be_formula = any((quoted or bare) in names for quoted, bare in NAME.findall(body))  # parsing takes far longer
    formula = _parse_formula(body) if may_be_formula else None
    if formula and formula.names and not formula.is_list and all(name in names for name in formula.names):
        return TemplateField(text, formula, form)
    return None


@lru_cache(maxsize=4096)
def _parse_formula(text: str) -> "Formula | None":
    from optserver_worker.formula import Formula, FormulaError  # it loads NumPy, which most workers never need

    try:
        return Formula(text)
    except FormulaError:
        return None


@lru_cache
def _compile_pair(opening: str, closing: str) -> re.Pattern[bytes]:
    left, right = re.escape(opening.encode()), re.escape(closing.encode())
    shell_variable = rb"(?<!\$\{)" if opening == "{" else b""
    return re.compile(rb"%b%b((?:(?!%b|%b).)++)%b" % (left, shell_variable, left, right, right))


def _apply_format(value: Value, form: str) -> str:
    parts = FORMAT.fullmatch(form)
    assert parts
    if parts["type"] == "s" and isinstance(value, float) and as_text(value) not in format(as_text(value), form):
        raise ValueError(f"the format {form} would cut {as_text(value)} off; give one such as .6e")
    if parts["type"] == "d" and isinstance(value, float) and _is_whole(value):
        value = round(value)
    elif parts["type"] == "s" or (not parts["type"] and isinstance(value, bool)):
        value = as_text(value)
    try:
        text = format(value, form)
    except (ValueError, OverflowError):
        raise ValueError(f"{as_text(value)} cannot be written in the format {form}") from None
    if isinstance(value, float) and "." not in text and parts["type"] not in ("f", "F"):  # .0f asks for no point
        narrower = form.replace(parts["width"], str(max(1, int(parts["width"]) - 2)), 1) if parts["width"] else form
        text = with_point(format(value, narrower))
    if parts["width"] and len(text) > int(parts["width"]):
        raise ValueError(f"{text[:40]} is wider than {parts['width']} characters")
    return text


def _is_whole(value: float) -> bool:
    """But for what arithmetic loses, as in 1000 * 1.001."""
    return math.isfinite(value) and math.isclose(value, round(value), rel_tol=1e-14)


def _write_exactly(value: Value) -> str:
    """A solver that cuts a long number off reads 1.234567890123456e-05 as 1.23, so that gets no exponent."""
    text = as_text(value)
    is_at_risk = isinstance(value, float) and len(text) > CUT_AT and SMALLEST_PLAIN <= abs(value) < 1
    return f"{Decimal(text):f}" if is_at_risk else text


def _write_briefly(value: Value) -> str:
    """With as many digits as fit."""
    text = as_text(value)
    digits = LONGEST_NUMBER
    while len(text) > LONGEST_NUMBER:
        digits -= 1
        text = min(as_text(float(f"{value:.{digits}e}")), f"{value:.{digits}e}", key=len)
    return text

"""A working input deck as a template: a field takes the place of each number that a user has marked."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from optserver.core.errors import InputError
from optserver.core.variables import Variable
from optserver_worker.protocols.templates import FORMAT, find_fields
from optserver_worker.reading.numbers import parse_number

Layout = Literal["free", "same", "8", "10"]
"""How wide a value may be: as it needs, as the number that it replaces, or as a fixed column of the deck."""
DELIMITERS = (("{", "}"), ("<<", ">>"), ("@[", "]@"))


@dataclass(frozen=True)
class Mark:
    """A number in a deck, by its bytes, and the variable that it stands for."""

    path: str
    start: int
    end: int
    name: str
    reference: float | None = None
    """The variable's value for which the deck has this number. By default, its baseline."""


def read_marked_number(content: bytes, mark: Mark) -> float:
    value = parse_number(content[mark.start : mark.end].decode(errors="replace"))
    if value is None or not math.isfinite(value):
        raise InputError(f"{mark.path} has no number where '{mark.name}' is marked; choose the file again")
    return value


def choose_delimiters(decks: Collection[bytes], names: Collection[str]) -> tuple[str, str]:
    """Braces, unless the decks use them around such names themselves, as SPICE does for its parameters."""
    for delimiters in DELIMITERS:
        if not any(field for deck in decks for _, field in find_fields(deck, names, delimiters)):
            return delimiters
    raise InputError("the deck already has fields of these names; choose other names")


def insert_fields(
    content: bytes, marks: Sequence[Mark], variables: Mapping[str, Variable], layout: Layout, delimiters: Sequence[str]
) -> bytes:
    """A number that differs from its variable's value keeps its ratio to it, as a diameter does to a radius."""
    template, position = b"", 0
    for mark in sorted(marks, key=lambda mark: mark.start):
        variable = variables[mark.name]
        ratio = _find_ratio(content, mark, variable)
        start, end = _widen(content, mark, layout, delimiters)
        text = _write_product(ratio, mark.name)
        sign = "+" if layout in ("free", "same") and _needs_sign(content, mark) else ""
        is_whole = ratio.is_integer() and all(isinstance(value, int) for value in _list_numbers(variable))
        is_real = not re.fullmatch(rb"[+-]?\d+", content[mark.start : mark.end])  # F10.4 would read 45 as 0.0045
        if layout != "free":
            width = end - start if layout == "same" else int(layout)
            text += f":{_choose_format(variable, ratio, width, _list_formats(sign, width, is_whole, is_real))}"
        elif form := sign + (".1f" if is_whole and is_real else ""):
            text += f":{form}"
        field = f"{delimiters[0]}{text}{delimiters[1]}".encode()
        before = content[position:start]
        placed = [found for _, found in find_fields(before[-1:] + field, variables, delimiters)]
        if start < position or not placed or placed[-1] is None:
            raise InputError(f"{mark.path}: no field can stand where '{mark.name}' is marked")
        template, position = template + before + field, end
    return template + content[position:]


def _find_ratio(content: bytes, mark: Mark, variable: Variable) -> float:
    if any(isinstance(choice, str | bool) for choice in variable.choices):
        raise InputError(f"'{mark.name}' has choices that are no numbers; give the number another name")
    value = read_marked_number(content, mark)
    reference = variable.baseline if mark.reference is None else mark.reference
    if value != reference and not (value and reference):
        raise InputError(f"'{mark.name}' cannot stand for both {reference} and {value:g}; give one another name")
    return value / float(reference) if reference else 1.0


def _write_product(ratio: float, name: str) -> str:
    """A ratio such as a third gets all its digits, or a deck's 10 would come back as 9.99999999999999."""
    factor = f"{ratio:.12g}"
    if not math.isclose(float(factor), ratio, rel_tol=1e-15):
        factor = repr(ratio)
    return name if ratio == 1 else f"{factor}*{name if name.isidentifier() else f'`{name}`'}"


def _list_numbers(variable: Variable) -> list[int | float]:
    """Its choices or its bounds. They are integers only if all its values are."""
    values = variable.choices or map(variable.value, variable.bounds)
    return [value for value in values if not isinstance(value, str)]


def _needs_sign(content: bytes, mark: Mark) -> bool:
    """Whether its sign may be an operator. Without one, `2+0.5` would become `20.5`."""
    sign, before = content[mark.start : mark.start + 1], content[: mark.start][-1:]
    return sign == b"+" or (sign == b"-" and (before.isalnum() or before in (b".", b")", b"]", b"}")))


def _widen(content: bytes, mark: Mark, layout: Layout, delimiters: Sequence[str]) -> tuple[int, int]:
    """To the edges of its column, which holds nothing else."""
    if layout in ("free", "same"):
        return mark.start, mark.end
    width = int(layout)
    start = mark.start - _find_column(content, mark, delimiters) % width
    column = content[start : start + width].splitlines()[0]
    if column.strip() != content[mark.start : mark.end]:
        raise InputError(f"'{mark.name}' does not fill a column of {width} characters alone; choose another layout")
    return start, start + len(column)


def _find_column(content: bytes, mark: Mark, delimiters: Sequence[str]) -> int:
    """From 0, as the solver will count: with the earlier fields of its line filled in."""
    before = content[content.rfind(b"\n", 0, mark.start) + 1 : mark.start]
    column = len(before)
    for place, _ in find_fields(before, (), delimiters):
        _, colon, form = place[1].decode(errors="replace").rpartition(":")
        if not (colon and (parts := FORMAT.fullmatch(form.rstrip())) and parts["width"]):
            field = place[0].decode(errors="replace")
            raise InputError(f"'{mark.name}' has no fixed column, since {field} has no width; choose another layout")
        column += int(parts["width"]) - len(place[0])
    return column


def _list_formats(sign: str, width: int, is_whole: bool, is_real: bool) -> list[str]:
    """`is_whole` is about the values, and `is_real` about the number that the deck had."""
    if is_whole and not is_real:
        return [f"{sign}{width}d"]
    forms = [f"{width}.{decimals}{kind}" for kind in "fE" for decimals in range(width - 1, 0, -1)]
    return [sign + form for form in [*([f"{width}.1f"] if is_whole else forms), f"#{width}.0f"]]


def _choose_format(variable: Variable, ratio: float, width: int, forms: list[str]) -> str:
    """The one that fits the bounds, and writes most exactly the one that is nearer to 0."""
    bounds = [ratio * number for number in _list_numbers(variable)]
    small = min(abs(bound) for bound in bounds if bound) if any(bounds) else 1
    probe = small * math.pi / 3  # a number with digits without end
    if forms[0].endswith("d"):
        bounds, probe = list(map(round, bounds)), round(probe)
    fitting = [form for form in forms if all(len(format(bound, form)) <= width for bound in bounds)]
    if not fitting:
        raise InputError(f"the bounds of '{variable.name}' do not fit in {width} characters; choose another layout")
    return min(fitting, key=lambda form: abs(float(format(probe, form)) - probe))

"""A working input deck as a template: a field takes the place of each number that a user has marked."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from optserver.core.errors import InputError
from optserver.core.variables import Variable
from optserver_worker.protocols.templates import find_fields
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
    """A number that differs from its variable's baseline keeps its ratio to it, as a diameter does to a radius."""
    template, position = b"", 0
    for mark in sorted(marks, key=lambda mark: mark.start):
        variable, value = variables[mark.name], read_marked_number(content, mark)
        baseline = variable.baseline if isinstance(variable.baseline, int | float) else None
        if value != baseline and not (value and baseline):
            raise InputError(f"'{mark.name}' cannot stand for both {baseline} and {value:g}; give one another name")
        ratio = value / baseline if baseline else 1
        start, end = _widen(content, mark, layout)
        text = (
            mark.name if ratio == 1 else f"{ratio:.15g}*{mark.name if mark.name.isidentifier() else f'`{mark.name}`'}"
        )
        sign = "+" if layout in ("free", "same") and _needs_sign(content, mark) else ""
        if layout != "free":
            text += f":{_choose_format(variable, ratio, end - start if layout == 'same' else int(layout), sign)}"
        elif sign:
            text += f":{sign}"
        field = f"{delimiters[0]}{text}{delimiters[1]}".encode()
        before = content[position:start]
        placed = [found for _, found in find_fields(before[-1:] + field, variables, delimiters)]
        if start < position or not placed or placed[-1] is None:
            raise InputError(f"{mark.path}: no field can stand where '{mark.name}' is marked")
        template, position = template + before + field, end
    return template + content[position:]


def _needs_sign(content: bytes, mark: Mark) -> bool:
    """Whether its sign may be an operator. Without one, `2+0.5` would become `20.5`."""
    sign, before = content[mark.start : mark.start + 1], content[: mark.start][-1:]
    return sign == b"+" or (sign == b"-" and (before.isalnum() or before in (b".", b")", b"]", b"}")))


def _widen(content: bytes, mark: Mark, layout: Layout) -> tuple[int, int]:
    """To the edges of its column, which holds nothing else."""
    if layout in ("free", "same"):
        return mark.start, mark.end
    width = int(layout)
    start = mark.start - (mark.start - content.rfind(b"\n", 0, mark.start) - 1) % width
    column = content[start : start + width].splitlines()[0]
    if column.strip() != content[mark.start : mark.end]:
        raise InputError(f"'{mark.name}' does not fill a column of {width} characters alone; choose another layout")
    return start, start + len(column)


def _choose_format(variable: Variable, ratio: float, width: int, sign: str) -> str:
    """The one that fits the bounds, and writes most exactly the one that is nearer to 0."""
    bounds = [ratio * bound for bound in variable.bounds]
    small = min(abs(bound) for bound in bounds if bound) if any(bounds) else 1
    probe = small * math.pi / 3  # a number with digits without end
    forms = [f"{width}.{decimals}{kind}" for kind in "fE" for decimals in range(width - 1, 0, -1)] + [f"#{width}.0f"]
    if variable.type == "integer" and float(ratio).is_integer():
        forms, bounds, probe = [f"{width}d"], list(map(round, bounds)), round(probe)
    fitting = [sign + form for form in forms if all(len(format(bound, sign + form)) <= width for bound in bounds)]
    if not fitting:
        raise InputError(f"the bounds of '{variable.name}' do not fit in {width} characters; choose another layout")
    return min(fitting, key=lambda form: abs(float(format(probe, form)) - probe))

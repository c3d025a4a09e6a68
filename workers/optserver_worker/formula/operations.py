"""What the operators and functions of a formula compute, for many designs at once.

A number is an array (designs,) and a list an array (elements, designs), so the two broadcast by element.
NaN stands for "no value", in booleans too. It spreads, except from a branch that is not taken.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class FormulaError(ValueError):
    """A formula cannot be read, or has no value. The message says why."""


class NumberKind(IntEnum):
    """The type that Python would give a value, from the narrowest."""

    BOOLEAN = 0
    INTEGER = 1
    REAL = 2


@dataclass(frozen=True)
class Operand:
    numbers: Array
    kind: NumberKind
    cause: str = ""  # of the NaN among the numbers
    texts: Array | None = None  # of the same shape, with None in each number's place


@dataclass(frozen=True)
class Operation:
    compute: Callable[..., Array]
    fewest: int = 1
    most: int | None = 1
    kind: NumberKind | None = NumberKind.REAL  # None: as wide as its operands, and at least an integer
    reduces: bool = False  # whether it makes one number of a list

    def check_count(self, name: str, count: int) -> None:
        if count < self.fewest or count > (self.most or count):
            wanted = self.fewest if self.most == self.fewest else f"{self.fewest} or {self.most or 'more'}"
            raise FormulaError(f"{name} takes {wanted} {'value' if wanted == 1 else 'values'}, not {count}")


def _stack(*values: Array) -> Array:
    return np.stack(np.broadcast_arrays(*values))


def _reduction(reduce: Callable[..., Array], kind: NumberKind | None = None) -> Operation:
    """Over the elements of one list, or by element over several values."""

    def compute(*values: Array) -> Array:
        return reduce(np.atleast_2d(values[0]) if len(values) == 1 else _stack(*values), axis=0)

    return Operation(compute, most=None, kind=kind, reduces=True)


def _log(value: Array, base: Array | None = None) -> Array:
    return np.log(value) if base is None else np.log(value) / np.log(np.where(base > 0, base, np.nan))


def _round(value: Array, digits: Array | None = None) -> Array:
    if digits is None:
        return np.rint(value)
    return np.where(digits < 0, np.rint(value / 10**-digits) * 10**-digits, np.rint(value * 10**digits) / 10**digits)


def _index(values: Array, index: Array) -> Array:
    """Each design may take another element."""
    if values.ndim != 2 or index.ndim != 1:
        raise FormulaError("[] takes one element of a list, such as x[0] or x[-1]")
    exists = (index % 1 == 0) & (-len(values) <= index) & (index < len(values))
    places = np.where(exists, index, 0).astype(np.int64)
    return np.where(exists, np.take_along_axis(values, places[None], axis=0)[0], np.nan)


def _choose(condition: Array, chosen: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, chosen, otherwise))


def _strict(function: Callable[..., Array]) -> Callable[..., Array]:
    """For a function that would give a value for NaN, as NaN < 1 and NaN ** 0 do."""
    return lambda *values: np.where(np.isnan(_stack(*values)).any(axis=0), np.nan, function(*values))


def _comparison(compare: Callable[..., Array]) -> Operation:
    return Operation(_strict(compare), kind=NumberKind.BOOLEAN)


FUNCTIONS: dict[str, Operation] = {
    "abs": Operation(np.abs, kind=None),
    "min": _reduction(np.min),
    "max": _reduction(np.max),
    "sum": _reduction(np.sum),
    "prod": _reduction(np.prod),
    "mean": _reduction(np.mean, NumberKind.REAL),
    "median": _reduction(np.median, NumberKind.REAL),
    "std": _reduction(np.std, NumberKind.REAL),
    "hypot": _reduction(lambda values, axis: np.hypot.reduce(np.abs(values), axis), NumberKind.REAL),
    "any": _reduction(lambda values, axis: np.max(np.sign(np.abs(values)), axis), NumberKind.BOOLEAN),
    "all": _reduction(lambda values, axis: np.min(np.sign(np.abs(values)), axis), NumberKind.BOOLEAN),
    "len": Operation(
        lambda values: np.array([float(len(np.atleast_2d(values)))]), kind=NumberKind.INTEGER, reduces=True
    ),
    "pow": Operation(_strict(np.power), 2, 2, None),
    "log": Operation(_log, 1, 2),
    "round": Operation(_round, 1, 2, NumberKind.INTEGER),
    "int": Operation(np.trunc, kind=NumberKind.INTEGER),
    "float": Operation(np.positive),
    "atan2": Operation(np.atan2, 2, 2),
    **{name: Operation(getattr(np, name), kind=NumberKind.INTEGER) for name in ("floor", "ceil", "sign")},
    **{name: Operation(getattr(np, name)) for name in ("sqrt", "cbrt", "exp", "log10", "log2", "radians", "degrees")},
    **{name: Operation(getattr(np, name)) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    **{name: Operation(getattr(np, name)) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
}
OPERATIONS = FUNCTIONS | {
    "+": Operation(np.add, kind=None),
    "-": Operation(np.subtract, kind=None),
    "*": Operation(np.multiply, kind=None),
    "/": Operation(np.divide),
    "//": Operation(np.floor_divide, kind=None),
    "%": Operation(np.mod, kind=None),
    "**": FUNCTIONS["pow"],
    "negative": Operation(np.negative, kind=None),
    "positive": Operation(np.positive, kind=None),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "not": _comparison(np.logical_not),
    "and": Operation(lambda *values: functools.reduce(lambda a, b: _choose(a, b, a), values), kind=None),
    "or": Operation(lambda *values: functools.reduce(lambda a, b: _choose(a, a, b), values), kind=None),
    "if": Operation(_choose, kind=None),
    "list": Operation(_stack, kind=None),
    "index": Operation(_index, kind=None, reduces=True),
}
EQUALITIES = {"==": True, "in": True, "!=": False, "not in": False}  # what each gives for a match
# These hand on some of their operands as they are, so booleans stay booleans.
HANDED_ON = {"and": slice(None), "or": slice(None), "list": slice(None), "if": slice(1, None), "index": slice(1)}
KEEP_TEXTS = ("list", "if", "index")  # "and" and "or" take the truth of what they hand on, which a text lacks


def apply_operation(name: str, operands: Sequence[Operand]) -> Operand:
    lengths = sorted({len(operand.numbers) for operand in operands if operand.numbers.ndim == 2})
    if len(lengths) > 1:
        raise FormulaError(f"lists of {lengths[0]} and {lengths[1]} elements cannot be combined")
    if lengths and name == "list":
        raise FormulaError("a list cannot hold a list")
    if name in EQUALITIES:
        found = functools.reduce(np.maximum, (_match(operands[0], other) for other in operands[1:]))
        numbers = found if EQUALITIES[name] else 1 - found
    else:
        numbers = OPERATIONS[name].compute(*(operand.numbers for operand in operands))
    kind = _find_kind(name, operands)
    if (is_finite := np.isfinite(numbers)).all():
        return Operand(numbers, kind)
    cause = next((operand.cause for operand in operands if operand.cause), "") or _explain(name, operands)
    return Operand(np.where(is_finite, numbers, np.nan), kind, cause, _hand_on_texts(name, operands))


def _hand_on_texts(name: str, operands: Sequence[Operand]) -> Array | None:
    """The operation is repeated with each text's place in a table of all, where 0 stands for a number."""
    if name not in KEEP_TEXTS or all(operand.texts is None for operand in operands):
        return None
    table: list[str | None] = [None]
    taken = [operand.numbers for operand in operands]
    for index in range(len(operands))[HANDED_ON[name]]:
        if (texts := operands[index].texts) is None:
            taken[index] = np.zeros_like(taken[index])
        else:
            taken[index] = len(table) + np.arange(texts.size).reshape(texts.shape)
            table.extend(texts.flat)
    return np.array(table, dtype=object)[np.nan_to_num(OPERATIONS[name].compute(*taken)).astype(np.int64)]


def _match(first: Operand, second: Operand) -> Array:
    """1 where the two are equal, and 0 where they are not. A text equals only the same text."""
    found = _strict(np.equal)(first.numbers, second.numbers)
    if first.texts is None and second.texts is None:
        return found
    ours, theirs = (np.array([None]) if side.texts is None else side.texts for side in (first, second))
    return np.where(ours.astype(bool) | theirs.astype(bool), ours == theirs, found)


def _find_kind(name: str, operands: Sequence[Operand]) -> NumberKind:
    if name in EQUALITIES:
        return NumberKind.BOOLEAN
    if name in HANDED_ON:
        return max(operand.kind for operand in operands[HANDED_ON[name]])
    kind = None if name == "round" and len(operands) == 2 else OPERATIONS[name].kind
    return max(NumberKind.INTEGER, *(operand.kind for operand in operands)) if kind is None else kind


def _explain(name: str, operands: Sequence[Operand]) -> str:
    if name in ("/", "//", "%") and not operands[1].numbers.all():
        return "division by zero"
    if name == "index" and operands[1].numbers.size == 1:
        return f"a list of {len(operands[0].numbers)} has no element [{operands[1].numbers.item():g}]; the first is [0]"
    if any(operand.numbers.size > 1 for operand in operands) or len(operands) > 2:
        return f"{name} has no finite value for some of its elements"
    values = [f"{operand.numbers.item():g}" for operand in operands]
    return (f"{name}({', '.join(values)})" if name in FUNCTIONS else f" {name} ".join(values)) + " has no finite value"

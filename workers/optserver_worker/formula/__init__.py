"""The formula language: Python's arithmetic over named numbers and lists, which can reach nothing else."""

import math
import numbers
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from optserver_worker.formula.operations import (
    EQUALITIES,
    HANDED_ON,
    KEEP_TEXTS,
    OPERATIONS,
    Array,
    FormulaError,
    NumberKind,
    Operand,
    apply_operation,
)
from optserver_worker.formula.syntax import PI, Apply, Constant, Name, parse_formula

__all__ = ["Formula", "FormulaError"]

MOST_WORK = 20_000_000  # elements that one design's operations may take in, which is a fraction of a second
EXACT_INTEGERS = 2**53
KINDS = {"b": NumberKind.BOOLEAN, "i": NumberKind.INTEGER, "u": NumberKind.INTEGER, "f": NumberKind.REAL}


class Formula:
    """A parsed formula. Making or evaluating one raises only `FormulaError`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._instructions = parse_formula(text)
        used = (step.name for step in self._instructions if isinstance(step, Name) and step != PI)
        self.names = tuple(dict.fromkeys(used))  # in order of appearance
        self.uses_pi = PI in self._instructions
        last = self._instructions[-1]
        self.is_list = isinstance(last, Apply) and last.operation == "list"  # written as one, such as "x, y"

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def evaluate(self, values: Mapping[str, Any]) -> bool | int | float | list[bool | int | float]:
        """The value for one design, always finite. Each of `values` is a number, a boolean, a text or a list."""
        result = self._run(values, is_batch=False)
        if result.cause:
            raise FormulaError(result.cause)
        found = result.numbers[..., 0]
        if result.kind == NumberKind.BOOLEAN:
            found = found.astype(bool)
        elif result.kind == NumberKind.INTEGER and ((found % 1 == 0) & (abs(found) <= EXACT_INTEGERS)).all():
            found = found.astype(np.int64)
        return found.tolist()

    def evaluate_many(self, columns: Mapping[str, Any], count: int) -> Array:
        """Floats (count,), or (count, elements) for a list: 1 and 0 for booleans, and NaN where there is no value.

        A column is (count,), (count, elements) for a list, or one value for all. One with texts has dtype object.
        """
        found = self._run(columns, is_batch=True).numbers
        return np.broadcast_to(found, (*found.shape[:-1], count)).T.copy()

    def find_compared_constants(self) -> list[tuple[str, bool | int | float | str]]:
        """Each name with a constant that it is compared to, so that a mistyped choice can be refused."""
        pairs = []
        for place, step in enumerate(self._instructions):
            if isinstance(step, Apply) and step.operation in EQUALITIES:
                sides = self._instructions[place - step.count : place]
                names = [side.name for side in sides if isinstance(side, Name)]
                constants = [side.value for side in sides if isinstance(side, Constant)]
                if len(names) == 1 and len(constants) == step.count - 1:
                    pairs += [(names[0], value) for value in constants]
        return pairs

    @cached_property
    def reduced_names(self) -> frozenset[str]:
        """Those that it takes for lists, as in `mean(stress)` or `stress[0]`."""
        reduced: set[str] = set()
        stack: list[set[str]] = []
        for step in self._instructions:
            if not isinstance(step, Apply):
                stack.append({step.name} if isinstance(step, Name) else set())
                continue
            names = set().union(*stack[-step.count :])
            if _reduces(step):
                reduced |= stack[-step.count]
            stack[-step.count :] = [set() if step.operation == "list" else names]
        return frozenset(reduced)

    @cached_property
    def numeric_names(self) -> frozenset[str]:
        """Those that it takes for numbers or truth values, as in `not fins` or `code != 0`, and not for texts."""
        numeric: set[Name | Constant] = set()
        stack: list[set[Name | Constant]] = []  # of each value, where a text in it could come from
        for step in self._instructions:
            if not isinstance(step, Apply):
                stack.append({step} if isinstance(step, Name) or isinstance(step.value, str) else set())
                continue
            taken, kept = stack[-step.count :], []
            if step.operation in KEEP_TEXTS:
                kept = taken[HANDED_ON[step.operation]]
                del taken[HANDED_ON[step.operation]]
            if step.operation != "len" and not (step.operation in EQUALITIES and taken[0] and any(taken[1:])):
                numeric.update(*taken)
            stack[-step.count :] = [set().union(*kept)]
        return frozenset(leaf.name for leaf in numeric | stack[0] if isinstance(leaf, Name))

    @cached_property
    def paired_names(self) -> list[frozenset[str]]:
        """The groups of names whose elements it takes side by side. The last group gives the result its elements."""
        return [names for _, names in self._groups]

    @cached_property
    def indexed_names(self) -> frozenset[str]:
        """Those of whose elements it picks one, as in `stress[0]` or `abs(stress)[-1]`."""
        return frozenset().union(*(names for operation, names in self._groups if operation == "index"))

    @cached_property
    def _groups(self) -> list[tuple[str, frozenset[str]]]:
        """Each with the operation that makes one number of it."""
        groups: list[tuple[str, frozenset[str]]] = []
        stack: list[frozenset[str]] = []
        for step in self._instructions:
            if not isinstance(step, Apply):
                stack.append(frozenset([step.name] if isinstance(step, Name) else []))
            elif _reduces(step):
                groups += [(step.operation, names) for names in stack[-step.count :]]
                stack[-step.count :] = [frozenset()]
            else:
                stack[-step.count :] = [frozenset().union(*stack[-step.count :])]
        return [*groups, ("", stack[0])]

    def _run(self, values: Mapping[str, Any], is_batch: bool) -> Operand:
        if missing := [name for name in self.names if name not in values]:
            raise FormulaError(f"there is no value for '{missing[0]}'")
        operands = {name: _read_operand(f"'{name}'", values[name], is_batch) for name in self.names}
        stack: list[Operand] = []
        work = 0
        with np.errstate(all="ignore"):
            for step in self._instructions:
                if isinstance(step, Constant):
                    stack.append(_read_operand(repr(step.value), step.value, is_batch))
                elif step == PI:
                    stack.append(_read_operand("'pi'", values.get("pi", math.pi), is_batch))
                elif isinstance(step, Name):
                    stack.append(operands[step.name])
                else:
                    taken = stack[-step.count :]
                    work += step.count * max(math.prod(operand.numbers.shape[:-1]) for operand in taken)
                    if work > MOST_WORK:
                        raise FormulaError(f"the formula takes more than {MOST_WORK:,} operations on these lists")
                    stack[-step.count :] = [apply_operation(step.operation, taken)]
        return stack[0]


def _reduces(step: Apply) -> bool:
    """Whether it makes one number of a list. Over several values, the same functions work by element."""
    reduces = step.operation in OPERATIONS and OPERATIONS[step.operation].reduces
    return reduces and (step.count == 1 or step.operation == "index")


def _read_operand(label: str, value: Any, is_batch: bool) -> Operand:
    try:
        array = np.asarray(value)
    except ValueError:
        raise FormulaError(f"{label} is neither a number nor a list of numbers") from None
    if array.dtype.kind not in KINDS:
        array = np.asarray(value, dtype=object)  # which keeps the numbers among texts
    array = np.atleast_1d(array).T if is_batch else array[..., np.newaxis]
    if array.ndim > 2:
        raise FormulaError(f"{label} is neither a number nor a list of numbers")
    if array.ndim == 2 and not len(array):
        raise FormulaError(f"{label} is an empty list")
    kind, texts = KINDS.get(array.dtype.kind, NumberKind.REAL), None
    if array.dtype == object:
        texts = np.frompyfunc(lambda item: repr(str(item)) if isinstance(item, str) else None, 1, 1)(array)
        array = np.frompyfunc(_read_number, 1, 1)(array)
    floats = np.asarray(array, dtype=float)
    if (is_finite := np.isfinite(floats)).all():
        return Operand(floats, kind)
    cause = f"{label} is not a finite number" if floats.ndim == 1 else f"{label} holds what is not a finite number"
    return Operand(np.where(is_finite, floats, np.nan), kind, cause, texts)


def _read_number(item: Any) -> float:
    try:
        return float(item) if isinstance(item, numbers.Real) else math.nan
    except OverflowError:
        return math.nan

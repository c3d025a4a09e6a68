"""What a Python solver returns, as JSON's own types. A worker and `Optimizer.tell` read it by the same rules."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any


def make_plain(value: Any) -> Any:
    """For arrays, tensors, Decimals and the like. What is masked is NaN, and what has no form in JSON is text."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Mapping):
        return {make_plain(key): make_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [make_plain(item) for item in value]
    if hasattr(value, "mask") and hasattr(value, "filled"):  # NumPy's masked arrays
        value = value.astype(object).filled(math.nan)
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return make_plain(listed)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real) or (hasattr(value, "__float__") and not isinstance(value, numbers.Complex)):
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):  # such as a quantity with a unit
            pass
    return str(value)


def find_complaint(outputs: Mapping[str, Any]) -> str:
    """The failure that plain outputs report under "error": a message, a code or true. A float is a residual."""
    error = outputs.get("error")
    items = error if isinstance(error, list) else [error]
    is_residual = all(isinstance(item, float) and math.isfinite(item) for item in items)
    return "" if is_residual or not error else str(error)


def name_number(returned: Any, needed: Sequence[str]) -> Any:
    """A bare number stands for the output, where only one is needed. Anything else stays as it is."""
    plain = make_plain(returned)
    number = plain[0] if isinstance(plain, list) and len(plain) == 1 else plain
    return {needed[0]: number} if len(set(needed)) == 1 and type(number) in (int, float) else returned

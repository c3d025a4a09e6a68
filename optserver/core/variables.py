"""A design variable, and the values that it may take."""

import math
import numbers
import reprlib
import sys
import unicodedata
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, model_validator

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.schema import AnyCase, Table

EXACT_INTEGERS = 2**53  # a float holds every whole number up to here

Value = float | int | str | bool
Design = dict[str, Value]


def _printable(text: str) -> str:
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise ValueError("must not hold line breaks or other control characters")
    return text


def _trimmed(name: str) -> str:
    if name != name.strip():
        raise ValueError("must not start or end with a space")
    return name


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    return value


def is_finite(value: Any) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # an integer past the largest float
        return False


def _plain(value: Any) -> Any:
    """NumPy's integers and booleans would otherwise pass as floats."""
    return value.item() if isinstance(value, np.generic) else value


def _as_typed(value: Value) -> Value:
    """PostgreSQL gives a stored 1e17 back as an integer. One of many digits, such as a seed, stays as it is."""
    is_large = isinstance(value, int) and abs(value) >= 10**16 and is_finite(value)
    return float(value) if is_large and len(str(value).strip("-0")) <= sys.float_info.dig else value


Text = Annotated[str, Field(max_length=200), AfterValidator(_printable)]
Name = Annotated[Text, Field(min_length=1), AfterValidator(_trimmed)]
Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Choice = Annotated[StrictBool | StrictInt | Text | float, BeforeValidator(_plain), AfterValidator(_as_typed)]


class Variable(Table):
    name: Name
    type: Annotated[Literal["real", "integer", "choice"], AnyCase] = "real"
    lower: Number | None = None
    upper: Number | None = None
    choices: tuple[Choice, ...] = ()
    log: bool = False
    step: Number | None = Field(None, gt=0)
    importance: Name | None = None
    unit: Text = ""
    baseline: Choice | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type == "choice":
            self._check_choices()
        else:
            self._check_range()
        if self.baseline is not None:
            low, high = self.bounds
            if not low <= self.number(self.baseline) <= high:
                raise ValueError(f"baseline {self.baseline} is outside the bounds")
        return self

    def _check_choices(self) -> None:
        if not self.choices:
            raise ValueError("choices: a choice needs at least one")
        if len(self.choices) > limits.CHOICES:
            raise ValueError(f"choices: {len(self.choices):,} is past the limit of {limits.CHOICES:,}")
        if len(set(self.choices)) < len(self.choices):
            raise ValueError("choices: one is listed twice")
        if self.lower is not None or self.upper is not None or self.log or self.step:
            raise ValueError("a choice takes no lower, upper, log or step")

    def _check_range(self) -> None:
        if self.choices:
            raise ValueError('choices need type = "choice"')
        if self.lower is None or self.upper is None:
            raise ValueError(f"{'lower' if self.lower is None else 'upper'} is required")
        if self.upper < self.lower:
            raise ValueError(f"upper ({self.upper:g}) is below lower ({self.lower:g})")
        if self.log and self.lower <= 0:
            raise ValueError("log needs a lower bound above 0")
        if self.step and self.lower < self.upper:
            self._check_step(self.lower, self.upper, self.step)
        if self.type == "integer":
            for key, value in (("lower", self.lower), ("upper", self.upper), ("step", self.step or 1.0)):
                if not value.is_integer() or abs(value) >= EXACT_INTEGERS:
                    raise ValueError(f"{key} of an integer must be a whole number below 2^53, not {value:g}")

    @staticmethod
    def _check_step(lower: float, upper: float, step: float) -> None:
        if step < math.ulp(max(abs(lower), abs(upper))) or not (upper - lower) / step < EXACT_INTEGERS:
            raise ValueError("step is too small for the bounds")
        if (upper - lower) / step < 1 - 1e-9:
            raise ValueError(f"step ({step:g}) is larger than the range from lower to upper")

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest `number`."""
        if self.lower is None or self.upper is None:
            return 0.0, len(self.choices) - 1.0
        return self.lower, self.upper

    @property
    def spacing(self) -> float:
        """The gap between neighbouring numbers; 0 for a real without a step."""
        return self.step or (0.0 if self.type == "real" else 1.0)

    def number(self, value: Any) -> float:
        """A value as one float: itself, or a choice's index. It may lie outside the bounds."""
        if self.type == "choice":
            if value not in self.choices:
                raise InputError(f"{self.name} is {value!r}, which is not one of {reprlib.repr(list(self.choices))}")
            return float(self.choices.index(value))
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not is_finite(value):
            raise InputError(f"{self.name} is {value!r}, which is not a finite number")
        if self.type == "integer" and value != math.floor(value):
            raise InputError(f"{self.name} is {value!r}, which is not a whole number")
        return float(value) + 0.0  # -0.0 and 0.0 are one design

    def value(self, number: float) -> Value:
        """The inverse of `number`."""
        if self.type == "choice":
            return self.choices[int(number)]
        return int(number) if self.type == "integer" else float(number)

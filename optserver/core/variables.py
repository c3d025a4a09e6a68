"""A design variable, and the values that it may take."""

import math
import numbers
import re
import sys
import unicodedata
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, model_validator

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.formulas import FormulaText
from optserver.core.rounding import Rounding
from optserver.core.schema import AnyCase, Table, quote

EXACT_INTEGERS = 2**53  # a float holds every whole number up to here
TEXT_LENGTH = 200
PERCENTAGE = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,15})?|\.[0-9]{1,15})\s?%")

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


def _ordinary_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    if isinstance(value, int) and not is_finite(value):
        raise ValueError("is too large a number")
    return value


def is_finite(value: Any) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # an integer past the largest float
        return False


def _plain(value: Any) -> Any:
    """NumPy's integers and booleans would otherwise pass as floats, and each of a choice's types would complain."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str) and len(value) > TEXT_LENGTH:
        raise ValueError(f"should have at most {TEXT_LENGTH} characters")
    if not isinstance(value, str) and not (isinstance(value, numbers.Real) and is_finite(value)):
        raise ValueError(f"should be text, a finite number, true or false, not {quote(value)}")
    return _printable(value) if isinstance(value, str) else value


def _as_typed(value: Value) -> Value:
    """PostgreSQL gives a stored 1e17 back as an integer. One of many digits, such as a seed, stays as it is."""
    is_large = isinstance(value, int) and abs(value) >= 10**16 and is_finite(value)
    return float(value) if is_large and len(str(value).strip("-0")) <= sys.float_info.dig else value


def _check_scatter(value: Any) -> Any:
    if isinstance(value, str) and (match := PERCENTAGE.fullmatch(value.strip())) and float(match[1]) <= 100:
        return f"{match[1]}%"
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and is_finite(value) and float(value) >= 0:
        return float(value)
    raise ValueError(f'should be a number from 0, or a share of the value such as "1%", not {quote(value)}')


Text = Annotated[str, Field(max_length=TEXT_LENGTH), AfterValidator(_printable)]
Name = Annotated[Text, Field(min_length=1), AfterValidator(_trimmed)]
Number = Annotated[float, BeforeValidator(_ordinary_number)]
Whole = Annotated[int, BeforeValidator(_ordinary_number)]
Scatter = Annotated[float | str, BeforeValidator(_check_scatter)]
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
    active_if: FormulaText | None = None
    scatter: Scatter | None = None  # the standard deviation of the part as made
    rounding: Rounding | None = None  # a run sets it from the formats of its templates

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.type == "choice":
            self._check_choices()
        else:
            self._check_range()
        if self.scatter and self.type != "real":
            raise InputError("only a real variable can have scatter", ("scatter",))
        if self.scatter and self.lower == self.upper:
            raise InputError("scatter needs a range from lower to upper, to learn its effect from", ("scatter",))
        if self.rounding and not (self.is_continuous and self.rounded_bounds[0] < self.rounded_bounds[1]):
            raise InputError("does not fit this variable; leave it out, since each run sets it anew", ("rounding",))
        if self.baseline is not None:
            low, high = self.bounds
            try:
                number = self.number(self.baseline)
            except InputError as error:
                raise InputError(str(error), ("baseline",)) from None
            if not low <= number <= high:
                raise InputError(f"baseline {self.baseline} is outside the bounds", ("baseline",))
        return self

    def _check_choices(self) -> None:
        if not self.choices:
            raise InputError("a choice needs at least one", ("choices",))
        if len(self.choices) > limits.CHOICES:
            raise InputError(f"{len(self.choices):,} is past the limit of {limits.CHOICES:,}", ("choices",))
        if len(set(self.choices)) < len(self.choices):
            raise InputError("one is listed twice", ("choices",))
        if self.lower is not None or self.upper is not None or self.log or self.step:
            raise ValueError("a choice takes no lower, upper, log or step")

    def _check_range(self) -> None:
        if self.choices:
            raise InputError('choices need type = "choice"', ("choices",))
        if self.lower is None or self.upper is None:
            missing = "lower" if self.lower is None else "upper"
            raise InputError(f"{missing} is required", (missing,))
        if self.upper < self.lower:
            raise InputError(f"upper ({self.upper:g}) is below lower ({self.lower:g})", ("upper",))
        if self.log and self.lower <= 0:
            raise InputError("log needs a lower bound above 0", ("log",))
        if self.step and self.lower < self.upper:
            self._check_step(self.lower, self.upper, self.step)
        if self.type == "integer":
            for key, value in (("lower", self.lower), ("upper", self.upper), ("step", self.step or 1.0)):
                if not value.is_integer() or abs(value) >= EXACT_INTEGERS:
                    raise InputError(f"{key} of an integer must be a whole number below 2^53, not {value:g}", (key,))

    @staticmethod
    def _check_step(lower: float, upper: float, step: float) -> None:
        if step < math.ulp(max(abs(lower), abs(upper))) or not (upper - lower) / step < EXACT_INTEGERS:
            raise InputError("step is too small for the bounds", ("step",))
        if (upper - lower) / step < 1 - 1e-9:
            raise InputError(f"step ({step:g}) is larger than the range from lower to upper", ("step",))

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest `number`."""
        if self.lower is None or self.upper is None:
            return 0.0, len(self.choices) - 1.0
        return self.lower, self.upper

    @property
    def rounded_bounds(self) -> tuple[float, float]:
        """The least and the greatest value that can be solved."""
        return self.rounding.narrow_bounds(*self.bounds) if self.rounding else self.bounds

    @property
    def is_continuous(self) -> bool:
        return not self.spacing and self.lower != self.upper

    @property
    def spacing(self) -> float:
        """The gap between neighbouring numbers; 0 for a real without a step."""
        return self.step or (0.0 if self.type == "real" else 1.0)

    def measure_scatter(self, number: float) -> float:
        """The standard deviation of parts that are made to this value."""
        if isinstance(self.scatter, str):
            return abs(number) * float(self.scatter.removesuffix("%")) / 100
        return self.scatter or 0.0

    def number(self, value: Any) -> float:
        """A value as one float: itself, or a choice's index. It may lie outside the bounds."""
        if self.type == "choice":
            if not np.isscalar(value) or value not in self.choices:
                raise self._refusal(value, f"one of {quote(list(self.choices))}")
            return float(self.choices.index(value))
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not is_finite(value):
            raise self._refusal(value, "a finite number")
        if self.type == "integer" and value != math.floor(value):
            raise self._refusal(value, "a whole number")
        return float(value) + 0.0  # -0.0 and 0.0 are one design

    def _refusal(self, value: Any, wanted: str) -> InputError:
        return InputError(f"{self.name} is {quote(value)}, which is not {wanted}", ("design", self.name))

    def value(self, number: float) -> Value:
        """The inverse of `number`."""
        if self.type == "choice":
            return self.choices[int(number)]
        return int(number) if self.type == "integer" else float(number)

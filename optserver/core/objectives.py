"""An entry of `[[objectives]]`: an output, a formula, or the misfit between curves and their targets."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from optserver.core.curves import Curve
from optserver.core.errors import InputError, Place
from optserver.core.formulas import FormulaText
from optserver.core.paths import inner_path
from optserver.core.schema import AnyCase, Table
from optserver.core.variables import Name, Number, Text

MOST_CURVES = 20  # of one objective


def _read_target(value: Any) -> Any:
    if isinstance(value, str):
        return inner_path(value)
    return value if value is None else Curve.from_dict(value)


class FittedCurve(Table):
    curve: Name
    target: Annotated[str | Curve, BeforeValidator(_read_target)]  # a file's path, until it has been read
    sigma: Number | None = Field(None, gt=0)
    """The standard deviation of one point of the target. Left out, it is unknown, and differences are not scaled."""

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_target(cls, data: Any) -> Any:
        is_empty = isinstance(data, dict) and data.get("target") is None
        return {key: value for key, value in data.items() if key != "target"} if is_empty else data


class Objective(Table):
    name: Name
    goal: Annotated[Literal["minimize", "maximize"], AnyCase] = "minimize"
    unit: Text = ""
    formula: FormulaText | None = None
    curve: Name | None = None
    target: Annotated[str | Curve | None, BeforeValidator(_read_target)] = None
    curves: tuple[FittedCurve, ...] = Field((), max_length=MOST_CURVES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.curves and (self.curve or self.target):
            raise InputError("give curve and target, or curves, not both", ("curve",))
        if (self.curve is None) != (self.target is None):
            raise InputError("curve and target go together", ("curve",))
        if self.curve_names and self.formula:
            raise InputError("give a formula or a curve, not both", ("formula",))
        for index, name in enumerate(self.curve_names):
            if name in self.curve_names[:index]:
                raise InputError(f"'{name}' is listed twice", self.locate_curve(index))
        return self

    @property
    def fitted_curves(self) -> tuple[FittedCurve, ...]:
        """Those of `curves`, or the one that `curve` and `target` give."""
        if self.curve and self.target:
            return (FittedCurve.model_construct(curve=self.curve, target=self.target),)
        return self.curves

    @property
    def curve_names(self) -> list[str]:
        return [self.curve] if self.curve else [fitted.curve for fitted in self.curves]

    def locate_curve(self, index: int) -> Place:
        """Where the name of one of `fitted_curves` stands within the objective."""
        return ("curves", index, "curve") if self.curves else ("curve",)

    def with_targets(self, targets: list[str | Curve]) -> Self:
        """A copy with another target for each of `fitted_curves`."""
        if not self.curves:
            return self.replace(target=targets[0]) if targets else self
        return self.replace(curves=[fitted.replace(target=t) for fitted, t in zip(self.curves, targets, strict=True)])

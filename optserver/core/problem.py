"""The one definition of a problem. Files, forms and the API all validate through it."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from optserver.core import limits
from optserver.core.arrays import Floats
from optserver.core.cases import Case, derive_case_formulas, find_case_mistakes, list_case_constants
from optserver.core.decimals import add_as_written
from optserver.core.errors import InputError, Place
from optserver.core.fidelities import MOST_LEVELS, Fidelity, find_fidelity_mistakes
from optserver.core.formula_checks import find_formula_mistakes
from optserver.core.formulas import Formulas, FormulaText, link_formulas
from optserver.core.objectives import FittedCurve, Objective
from optserver.core.outputs import MOST_OUTPUTS, DeclaredOutput, find_output_mistakes
from optserver.core.schema import Table, quote, suggestion
from optserver.core.settings import RunSettings
from optserver.core.solver import Solver
from optserver.core.variables import Design, Name, Number, Text, Value, Variable
from optserver_worker.reading.rule import ReadingRule

EXPORT_COLUMNS = ("id", "generation", "status", "reason", "feasible", "front", "seconds")
EQUALITY_TOLERANCE = 1e-6  # of the value, for a constraint whose min is its max


class Constraint(Table):
    name: Name
    formula: FormulaText | None = None
    min: Number | None = None
    max: Number | None = None
    tolerance: Number | None = Field(None, ge=0)
    margin: Number | None = Field(None, ge=0)  # that a design keeps from the limits, so that its parts keep them too
    unit: Text = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is None and self.max is None:
            raise InputError("give min, max or both", ("min",))
        if self.min is not None and self.max is not None and self.max < self.min:
            raise InputError(f"max ({self.max:g}) is below min ({self.min:g})", ("max",))
        low, high = self.limits
        if low is not None and high is not None and high < low:
            raise InputError("margin leaves no room between min and max", ("margin",))
        return self

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """The least and the greatest value that a design may have: `part_limits`, narrowed by the margin."""
        return _widen(*self.part_limits, -(self.margin or 0.0))

    @property
    def part_limits(self) -> tuple[float | None, float | None]:
        """The same for a part as made: min and max, widened by the tolerance."""
        if self.tolerance is None and self.min is not None and self.min == self.max:
            return self.min - EQUALITY_TOLERANCE * abs(self.min), self.min + EQUALITY_TOLERANCE * abs(self.min)
        return _widen(self.min, self.max, self.tolerance or 0.0)

    @property
    def tells_truth_values(self) -> bool:
        """Whether it allows just one of 1 and 0, for which true and false may then stand."""
        return bool((self.measure_excesses(np.array([0.0, 1.0])) <= 0).all(axis=1).sum() == 1)

    def describe_limits(self) -> str:
        ends = [("at least", self.min), ("at most", self.max)] if self.min != self.max else [("equal to", self.min)]
        words = ", ".join(f"{side} {end:.15g}" for side, end in ends if end is not None)
        words += f" within {self.tolerance:.15g}" if self.tolerance else ""
        return f"{words} with a margin of {self.margin:.15g}" if self.margin else words

    def measure_excesses(self, values: Floats) -> Floats:
        """(...) to (..., 1 or 2): how far each value lies past each limit. It obeys where that is at most 0."""
        sides = [(sign, limit) for sign, limit in zip((-1.0, 1.0), self.limits, strict=True) if limit is not None]
        with np.errstate(over="ignore"):
            return np.stack([sign * (values - limit) for sign, limit in sides], axis=-1)


def _widen(low: float | None, high: float | None, by: float) -> tuple[float | None, float | None]:
    return None if low is None else add_as_written(low, -by), None if high is None else add_as_written(high, by)


class Problem(Table):
    name: Name = "problem"
    description: str = Field("", pattern=r"^[^\x00]*$", max_length=10_000)
    importance: dict[Name, Annotated[Number, Field(ge=1e-9, le=1e9)]] = {}
    variables: tuple[Variable, ...]
    objectives: tuple[Objective, ...] = ()  # a plan of experiments needs none
    constraints: tuple[Constraint, ...] = ()
    outputs: tuple[DeclaredOutput, ...] = ()
    cases: tuple[Case, ...] = ()
    fidelities: tuple[Fidelity, ...] = ()  # from the cheapest
    solver: Solver | None = None
    run: RunSettings = Field(default_factory=lambda: RunSettings.from_dict({}))

    @field_validator("variables", "objectives", "constraints", "outputs", "cases", "fidelities", mode="before")
    @classmethod
    def _count(cls, entries: Any, info: ValidationInfo) -> Any:
        most = {"variables": limits.VARIABLES, "objectives": limits.OBJECTIVES, "constraints": limits.CONSTRAINTS}
        most |= {"outputs": MOST_OUTPUTS, "cases": limits.CASES, "fidelities": MOST_LEVELS}
        key = info.field_name or ""
        if isinstance(entries, Mapping):
            raise ValueError(f"should be a list: write [[{key}]] above each one")
        if isinstance(entries, list | tuple):
            if len(entries) > most[key]:
                raise ValueError(f"{len(entries):,} is past the limit of {most[key]}")
            texts = [entry.get("formula") for entry in entries if isinstance(entry, Mapping)]
            if sum(len(text) for text in texts if isinstance(text, str)) > limits.FORMULA_CHARACTERS:
                raise ValueError(f"their formulas are past the limit of {limits.FORMULA_CHARACTERS:,} characters")
            if not entries and key == "variables":
                raise ValueError("at least one is needed")
        return entries

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in ("variables", "objectives", "constraints", "outputs", "cases", "fidelities"):
            names = [entry.name for entry in getattr(self, key)]
            for index, name in enumerate(names):
                if name in names[:index]:
                    raise InputError("the name is used twice", (key, index, "name"))
                if name in EXPORT_COLUMNS and key not in ("cases", "fidelities"):
                    raise InputError("exports have a column of that name; choose another", (key, index))
        outputs = {name for objective in self.objectives for name in (objective.name, *objective.curve_names)}
        outputs |= {constraint.name for constraint in self.constraints if constraint.formula}
        outputs |= {output.name for output in self.outputs}
        for name in self.values:
            if name in outputs or name in [v.name for v in self.variables] + [c.name for c in self.constraints]:
                raise InputError(f"a variable or an output is also called '{name}'", ("solver", "values"))
        for index, variable in enumerate(self.variables):
            if variable.name in outputs:
                raise InputError("an output has the same name", ("variables", index))
            if variable.importance is not None and variable.importance not in self.importance:
                hint = suggestion(variable.importance, self.importance)
                raise InputError(f"no class '{variable.importance}'; {hint}", ("variables", index, "importance"))
        if self.run.stop_at_value is not None and len(self.objectives) != 1:
            raise InputError("needs a problem with one objective", ("run", "stop_at_value"))
        if self.is_manual and self.run.stop_after is not None:
            raise InputError("a manual run has no time limit", ("run", "stop_after"))
        if self.run.niching != "none" and len(self.objectives) > 1:
            raise InputError("needs a problem with one objective", ("run", "niching"))
        checks = (find_formula_mistakes, find_output_mistakes, find_case_mistakes, find_fidelity_mistakes)
        if mistakes := [mistake for find in checks for mistake in find(self)]:
            raise InputError(mistakes[0].cause, mistakes=mistakes)
        return self

    def list_formulas(self) -> list[tuple[Place, str, str]]:
        """The place, the name and the text of each formula that computes an output."""
        return [
            ((key, index, "formula"), entry.name, entry.formula)
            for key in ("objectives", "constraints", "outputs")
            for index, entry in enumerate(getattr(self, key))
            if entry.formula
        ]

    @property
    def formulas(self) -> Formulas:
        texts = tuple((name, text) for _, name, text in self.list_formulas())
        variables = [variable.name for variable in self.variables]
        if self.cases:
            shared = frozenset([*variables, *self.values, *(o.name for o in self.objectives if o.curve_names)])
            shared |= {"pi"}.difference(*(case.values for case in self.cases))
            texts += derive_case_formulas(self.case_names, texts, tuple(self.output_names), shared)
        return link_formulas(texts, (*variables, *self.constants))

    @property
    def case_names(self) -> tuple[str, ...]:
        return tuple(case.name for case in self.cases)

    def find_case(self, name: Any) -> Case:
        if name not in self.case_names:
            raise InputError(f"there is no case {quote(name)}; {suggestion(str(name), self.case_names)}")
        return self.cases[self.case_names.index(name)]

    @property
    def levels(self) -> tuple[Fidelity, ...]:
        """The fidelities by the numbers that results have: the last one first."""
        return self.fidelities[::-1]

    @property
    def chooses_levels(self) -> bool:
        """Every other algorithm solves at the last level."""
        return bool(self.fidelities) and self.run.algorithm == "auto"

    def find_fidelity(self, name: Any) -> int:
        names = [level.name for level in self.levels]
        if name not in names:
            raise InputError(f"there is no fidelity {quote(name)}; {suggestion(str(name), names[::-1])}")
        return names.index(name)

    def name_fidelity(self, fidelity: int) -> str:
        """Empty if the problem has none."""
        return self.levels[fidelity].name if self.fidelities else ""

    def list_level_inputs(self, fidelity: int) -> dict[str, Value]:
        """What the solver gets of a level beside the variables."""
        return self.levels[fidelity].inputs if self.fidelities else {}

    @property
    def constants(self) -> dict[str, Any]:
        """What formulas may use beside variables and outputs: the solver's values, and those of the cases."""
        return self.values | list_case_constants(self.cases)

    @property
    def values(self) -> dict[str, Value]:
        """The constants that formulas and the solver get beside the variables."""
        return self.solver.values if self.solver else {}

    @property
    def is_manual(self) -> bool:
        return self.solver is not None and self.solver.manual

    @property
    def units(self) -> dict[str, str]:
        """By name, of the variables and outputs that declare one."""
        entries: list[Any] = [*self.outputs, *self.constraints, *self.objectives, *self.variables]
        units = {entry.name: entry.unit for entry in entries if entry.unit}
        return {name: unit for case in self.cases for name, unit in case.qualify(units).items()} | units

    @property
    def known_constraints(self) -> list[Constraint]:
        """Those on variables alone. No design that breaks one reaches the solver."""
        formulas = self.formulas
        return [constraint for constraint in self.constraints if formulas.is_known(constraint.name)]

    @property
    def solved_constraints(self) -> list[Constraint]:
        """Those that take a solve to judge."""
        formulas = self.formulas
        return [constraint for constraint in self.constraints if not formulas.is_known(constraint.name)]

    @property
    def solver_outputs(self) -> list[str]:
        """What the solver must return, in order. A curve objective stands for its curves."""
        formulas = self.formulas
        measured = [output.name for output in self.outputs if output.is_measured]
        return formulas.list_solver_outputs([*self.output_names, *measured, *formulas.by_name])

    @property
    def fitted_curves(self) -> list[FittedCurve]:
        """Those of all objectives."""
        return [fitted for objective in self.objectives for fitted in objective.fitted_curves]

    def name_curves(self, names: list[str]) -> list[str]:
        """The names, each once, with the curves of an objective in its place."""
        curves = {objective.name: objective.curve_names for objective in self.objectives}
        return list(dict.fromkeys(each for name in names for each in curves.get(name) or [name]))

    @property
    def reading_rules(self) -> list[ReadingRule]:
        """Of the outputs that are read from the solver's own text."""
        return [rule for output in self.outputs if (rule := output.rule)]

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name} | super().to_dict()

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """A validated copy with some keys of `[run]` changed."""
        return self.replace(run=self.run.to_dict() | dict(settings))

    @property
    def output_names(self) -> list[str]:
        """Objectives, then constraints, each name once: the columns of a result's `values`."""
        variables = {variable.name for variable in self.variables}  # a constraint may name one
        names = dict.fromkeys([o.name for o in self.objectives] + [c.name for c in self.constraints])
        return [name for name in names if name not in variables]

    @property
    def signs(self) -> Floats:
        """(objectives,): multiplying by them turns the user's values into values to minimize, and back."""
        return np.array([1.0 if objective.goal == "minimize" else -1.0 for objective in self.objectives])

    def point(self, design: Mapping[str, Any]) -> Floats:
        """A design as one number a variable, (variables,), with every bit kept."""
        if not isinstance(design, Mapping):
            raise InputError(f"a design is a dictionary of values by name, not {type(design).__name__}")
        if missing := [variable.name for variable in self.variables if variable.name not in design]:
            raise InputError(f"the design has no value for {', '.join(missing[:10])}")
        if len(design) > len(self.variables):
            names = [variable.name for variable in self.variables]
            unknown = next(str(name) for name in design if name not in names)
            raise InputError(f"the design has an unknown variable '{unknown}'; {suggestion(unknown, names)}")
        return np.array([variable.number(design[variable.name]) for variable in self.variables])

    def design(self, point: Floats) -> Design:
        """The inverse of `point`."""
        return {v.name: v.value(number) for v, number in zip(self.variables, point.tolist(), strict=True)}

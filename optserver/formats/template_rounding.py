"""Makes the design that a run stores the one that its templates write, or refuses the format that stands in the way."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.core.rounding import MOST_DECIMALS, MOST_DIGITS, Rounding
from optserver.core.space import Space
from optserver.core.variables import Value, Variable
from optserver_worker.formula import FormulaError
from optserver_worker.protocols.exchange import as_text
from optserver_worker.protocols.templates import TemplateField

TRIED_DESIGNS = 128
LAST_BITS = 1e-12  # of a value: what arithmetic may lose
SEVEN_DIGITS = 5e-7  # of a value: what a constant or a step such as 1/3 may lose
FORMULA_SHARE = 1e-3  # of its range: what a formula may lose, where no rounding of its variables makes it exact
LEAST_RANGE = 0.9  # the share of a variable's range that must lie between its rounded bounds
PRECISION = re.compile(r"(?:\.(\d+))?([a-zA-Z]?)$")


def round_to_formats(problem: Problem, fields: Mapping[str, TemplateField]) -> Problem:
    """The problem with each variable's `rounding`. `fields` are those with a format, by where they stand."""
    problem = _with_roundings(problem, {})
    if not fields:
        return problem
    trials = _Trials(problem)
    roundings: dict[str, Rounding] = {}
    for place, field in fields.items():
        for name, rounding in trials.find_roundings(field).items():
            roundings[name] = rounding.combine(roundings.get(name, rounding))
            _require_range(place, trials.variables[name], roundings[name])
    trials.columns |= {name: rounding.apply(trials.columns[name]) for name, rounding in roundings.items()}
    for place, field in fields.items():
        if loss := trials.describe_loss(field):
            advice = "" if isinstance(field.source, str) else ", or round in the formula if that is meant"
            raise _refusal(f"{place} {loss}, so another design would be solved; write more digits{advice}")
    return _with_roundings(problem, roundings)


def _with_roundings(problem: Problem, roundings: Mapping[str, Rounding]) -> Problem:
    variables = tuple(
        v if v.rounding == roundings.get(v.name) else v.replace(rounding=roundings.get(v.name))
        for v in problem.variables
    )
    return problem.model_copy(update={"variables": variables})


def _refusal(cause: str) -> InputError:
    return InputError(f"solver, templates: {cause}", ("solver", "templates"))


def _require_range(place: str, variable: Variable, rounding: Rounding) -> None:
    scale = math.log if variable.log else float
    (low, high), (lower, upper) = rounding.narrow_bounds(*variable.bounds), variable.bounds
    if low >= high or scale(high) - scale(low) < LEAST_RANGE * (scale(upper) - scale(lower)):
        cause = f"it cannot write the values from {lower:.15g} to {upper:.15g}"
        raise _refusal(f"{place} is too coarse for {variable.name}: {cause}; write more digits")


def _read_format(form: str) -> Rounding | None:
    """What it does to a number; None if it writes every digit."""
    parts = PRECISION.search(form)
    assert parts
    precision, kind = int(parts[1] or 6), parts[2].lower()
    if kind in ("f", "d"):
        return Rounding(decimals=precision if kind == "f" else 0)
    if kind == "s" or not (kind or parts[1]):
        return None
    return Rounding(digits=min(max(precision + (kind == "e"), 1), MOST_DIGITS))


class _Trials:
    """Designs across the ranges, with every choice and every case among them, to try the fields on."""

    def __init__(self, problem: Problem) -> None:
        self.variables = {variable.name: variable for variable in problem.variables}
        cases, levels = ([each.inputs for each in listed] or [{}] for listed in (problem.cases, problem.fidelities))
        settings = [problem.values | case | level for case, level in product(cases, levels)]
        self._count = max(TRIED_DESIGNS, len(settings), *(len(variable.choices) for variable in problem.variables))
        space = Space(problem)
        points = space.to_grid_points(np.random.default_rng(0).random((self._count, space.dim)))
        self.columns: dict[str, Any] = {name: self._repeat([each[name] for each in settings]) for name in settings[0]}
        for variable, column in zip(problem.variables, points.T, strict=True):
            self.columns[variable.name] = self._repeat(list(variable.choices)) if variable.choices else column

    def _repeat(self, values: list[Value]) -> Any:
        return np.resize(np.array(values, dtype=object), self._count)

    def find_roundings(self, field: TemplateField) -> dict[str, Rounding]:
        """Those of its continuous variables with which a field is exact, as 3 decimals of r are for `{2*r:.3f}`."""
        names = [name for name in field.names if name in self.variables and self.variables[name].is_continuous]
        if not names or (written := _read_format(field.format)) is None:
            return {}
        if isinstance(field.source, str):
            return {field.source: written}
        for roundings in self._list_candidates(field, names, written):
            values = self._compute(field, {name: each.apply(self.columns[name]) for name, each in roundings.items()})
            if len(set(values)) > 1 and (abs(written.apply(values) - values) <= LAST_BITS * abs(values).max()).all():
                return roundings
        return {}

    def _list_candidates(
        self, field: TemplateField, names: list[str], written: Rounding
    ) -> Iterator[dict[str, Rounding]]:
        if written.decimals == MOST_DECIMALS:  # a factor such as 2 takes one more digit
            yield from (dict.fromkeys(names, Rounding(digits=d)) for d in (written.digits, written.digits - 1) if d)
            return
        roundings = {}
        for name in names:
            lower, upper = self.variables[name].bounds
            first, last = (self._compute(field, {name: bound}) for bound in (lower, upper))
            slope = abs(last[0] - first[0]) / (upper - lower) if len(first) and len(last) else 0
            if not 1e-100 < slope < 1e100:
                return
            roundings[name] = Rounding(decimals=written.decimals + math.floor(math.log10(slope) + 1e-6))
        yield roundings

    def _compute(self, field: TemplateField, changes: Mapping[str, Any]) -> Floats:
        """A formula's values, where it has one. Elsewhere the evaluation fails, and says why."""
        assert not isinstance(field.source, str)
        columns = {
            name: changes.get(name, self.columns[name]) for name in (*field.names, *self.columns.keys() & {"pi"})
        }
        with suppress(FormulaError):
            values = field.source.evaluate_many(columns, self._count)
            return values[np.isfinite(values)]
        return np.empty(0)

    def describe_loss(self, field: TemplateField) -> str:
        """Empty if the format keeps the field's values."""
        if isinstance(field.source, str):
            return self._describe_loss_of_value(field, field.source)
        if (written := _read_format(field.format)) is None or not len(values := self._compute(field, {})):
            return ""
        scales = np.ptp(values) or abs(values)
        if any(name in self.variables and self.variables[name].log for name in field.names):
            scales = np.minimum(scales, abs(values))
        excesses = abs(written.apply(values) - values) - FORMULA_SHARE * scales - LAST_BITS * abs(values)
        worst = values[excesses.argmax()]
        return f"writes {worst:.10g} as {written.apply(np.array([worst]))[0]:.10g}" if excesses.max() > 0 else ""

    def _describe_loss_of_value(self, field: TemplateField, name: str) -> str:
        variable = self.variables.get(name)
        if variable and variable.is_continuous:
            return ""
        values = self.columns[name].tolist()
        if variable and not variable.choices:
            values = [*map(variable.value, values), *([] if variable.baseline is None else [variable.baseline])]
        for value in dict.fromkeys(values):
            with suppress(ValueError):  # a value that does not fit fails its evaluation, and says so
                text = field.write({name: value}).strip()
                if text != as_text(value).strip() and (isinstance(value, str) or not _is_same(float(text), value)):
                    return f"writes {as_text(value)} as {text}"
        return ""


def _is_same(written: float, value: float) -> bool:
    return abs(written - value) <= (0 if isinstance(value, int) else SEVEN_DIGITS * abs(value))

"""One design's values as the rows of a table, with each output's change from the baseline."""

import math
from dataclasses import dataclass

import numpy as np

from optserver.core.history import FULL_FIDELITY
from optserver.core.noise import Estimate
from optserver.core.objectives import Objective
from optserver.core.problem import Constraint
from optserver.core.variables import Value, Variable
from optserver.runs.results import Results


@dataclass(frozen=True)
class OutputRow:
    name: str
    unit: str
    role: str
    """Its goal, its limits, or both, in words."""
    value: float | None
    estimate: Estimate | None
    """Of a noisy objective. The change from the baseline is then one of estimates."""
    predicted: float | None
    baseline: float | None
    """What the change is from: with a noisy objective, the baseline's estimate."""
    change: str
    better: bool | None
    """Than the baseline; None unless it is an objective that changed."""
    violated: bool
    baseline_violated: bool


@dataclass(frozen=True)
class VariableRow:
    variable: Variable
    value: Value
    baseline: Value | None
    at_bound: bool


@dataclass(frozen=True)
class Sheet:
    outputs: list[OutputRow]
    variables: list[VariableRow]

    @property
    def has_predictions(self) -> bool:
        return any(row.predicted is not None for row in self.outputs)


def of(found: Results, row: int, baseline: Results | None) -> Sheet:
    """`baseline` holds that design alone."""
    problem = found.problem
    objectives, constraints = {o.name: o for o in problem.objectives}, {c.name: c for c in problem.constraints}
    estimates = {name: each for name, each in found.list_estimates(row).items() if each.std}
    is_cheap = found.fidelities[row] != FULL_FIDELITY  # and so not to be compared with the baseline's outputs
    estimates_before = baseline.list_estimates(0) if baseline else {}
    units = problem.units
    outputs = [
        _output_row(
            objectives.get(name),
            constraints.get(name),
            unit=units.get(name, ""),
            value=found.values[row, k],
            predicted=found.predicted[row, k] if name in objectives else math.nan,
            baseline=baseline.values[0, k] if baseline and not is_cheap else math.nan,
            is_feasible=found.feasible[row],
            was_feasible=baseline is None or baseline.feasible[0],
            estimate=estimates.get(name),
            estimate_before=estimates_before.get(name),
        )
        for k, name in enumerate(problem.output_names)
    ]
    design, before = problem.design(found.points[row]), problem.design(baseline.points[0]) if baseline else {}
    variables = [
        VariableRow(v, design[v.name], before.get(v.name), v.lower != v.upper and design[v.name] in (v.lower, v.upper))
        for v in problem.variables
    ]
    return Sheet(outputs, variables)


def _output_row(
    objective: Objective | None,
    constraint: Constraint | None,
    unit: str,
    value: float,
    predicted: float,
    baseline: float,
    is_feasible: bool,
    was_feasible: bool,
    estimate: Estimate | None,
    estimate_before: Estimate | None,
) -> OutputRow:
    declared = [entry for entry in (objective, constraint) if entry]
    roles = [entry.goal if isinstance(entry, Objective) else entry.describe_limits() for entry in declared]
    before = estimate_before.mean if estimate_before else float(baseline)
    rise = (estimate.mean if estimate else float(value)) - before
    change = "" if math.isnan(rise) else _show_percent(100 * rise / abs(before)) if before else f"{rise:+.4g}"
    better = (rise > 0) == (objective.goal == "maximize") if objective and change and rise else None
    violated = _violates(constraint, value, is_feasible), _violates(constraint, baseline, was_feasible)
    known = [None if math.isnan(number) else float(number) for number in (value, predicted, before)]
    name = declared[0].name
    return OutputRow(name, unit, ", ".join(roles), known[0], estimate, known[1], known[2], change, better, *violated)


def _show_percent(percent: float) -> str:
    """A fall of 99.9996% is not one of 100%."""
    return f"{percent:+.{7 if -100 < percent < -99.99 else 4}g}%"


def _violates(constraint: Constraint | None, value: float, is_feasible: bool) -> bool:
    """A feasible design may miss a known constraint by rounding."""
    return bool(constraint and not is_feasible and (constraint.measure_excesses(np.array(value)) > 0).any())

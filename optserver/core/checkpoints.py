"""A solve's progress as the problem's outputs, at the few steps at which solves are compared."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.problem import Problem
from optserver_worker.formula import FormulaError
from optserver_worker.progress import PROGRESS_FILE, SolverProgress

CHECKPOINTS = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8])  # shares of a typical solve's steps
WINDOW = np.linspace(0.6, 1, 9)  # shares of a checkpoint's steps, so that one spike or swing decides nothing
SAMPLED = np.outer(CHECKPOINTS, WINDOW)


@dataclass(frozen=True)
class ProgressTable:
    """What one solver has shown. A missing value is NaN."""

    steps: Floats
    columns: dict[str, Floats]
    kept: int
    """How many rows do not depend on when the solver's file was read."""

    @classmethod
    def of(cls, progress: SolverProgress) -> Self:
        columns = {name: np.array(column, dtype=float) for name, column in progress.columns.items()}
        return cls(np.array(progress.steps), columns, progress.kept)


@dataclass(frozen=True)
class StepRange:
    """The first and last step of a typical solve."""

    first: float
    last: float

    @classmethod
    def of(cls, tables: Sequence[ProgressTable]) -> Self:
        return cls(*np.median([table.steps[[0, -1]] for table in tables], axis=0).tolist())

    def find_steps(self, shares: Floats) -> Floats:
        return self.first + shares * (self.last - self.first)

    def measure_share(self, step: float) -> float:
        return (step - self.first) / (self.last - self.first)


def sample_outputs(
    problem: Problem, point: Floats, tables: Mapping[str, ProgressTable], ranges: Mapping[str, StepRange]
) -> Floats:
    """(checkpoints, window, outputs), as `Problem.output_names`; NaN for an output that the progress does not show.

    Both mappings go by the name of a case, which is empty without cases. Past a table's end, its last row holds.
    """
    columns = sample_columns(problem, tables, ranges)
    return compute_outputs(problem, point, columns, SAMPLED.size).reshape(*SAMPLED.shape, -1)


def sample_columns(
    problem: Problem, tables: Mapping[str, ProgressTable], ranges: Mapping[str, StepRange]
) -> dict[str, Floats]:
    """(checkpoints × window,) for each column of the progress, by the name that formulas know."""
    found: dict[str, Floats] = {}
    for case, table in tables.items():
        rows = np.searchsorted(table.steps, ranges[case].find_steps(SAMPLED.ravel())).clip(max=len(table.steps) - 1)
        columns = {name: column[rows] for name, column in table.columns.items()}
        found |= problem.find_case(case).qualify(columns) if case else columns
    return found


def compute_outputs(problem: Problem, point: Floats, columns: Mapping[str, Floats], count: int) -> Floats:
    """(count, outputs), from (count,) values of each column."""
    found: dict[str, Any] = dict(columns)
    for name in problem.solver_outputs if problem.cases else ():
        if all(f"{case}.{name}" in found for case in problem.case_names):
            found[name] = np.column_stack([found[f"{case}.{name}"] for case in problem.case_names])
    found |= problem.constants | problem.design(point)
    for name, formula in problem.formulas.by_name.items():
        with contextlib.suppress(FormulaError):  # it uses an output that shows no progress
            found[name] = formula.evaluate_many(found, count)
    return np.column_stack([_choose_column(problem, name, found.get(name), count) for name in problem.output_names])


def describe_progress(problem: Problem, point: Floats, tables: Mapping[str, ProgressTable]) -> str:
    """What one solve has shown, and whether pruning could use it. Empty if nothing was shown or expected."""
    expected = problem.solver.progress if problem.solver else None
    if not tables:
        is_missed = expected or problem.run.prune
        return f"Note: the solver showed no progress in {expected or PROGRESS_FILE}." if is_missed else ""
    table = next(iter(tables.values()))
    shown = f"Progress, up to step {table.steps[-1]:.10g}: {', '.join(table.columns)}."
    if not problem.run.prune:
        return shown
    sampled = sample_outputs(problem, point, tables, {case: StepRange.of([own]) for case, own in tables.items()})
    is_seen = [np.isfinite(values).any() for values in sampled.T]
    if unseen := [name for name, seen in zip(problem.output_names, is_seen, strict=True) if not seen]:
        return f"{shown}\nNote: pruning cannot judge by {', '.join(unseen)}, which the progress does not show."
    return shown


def _choose_column(problem: Problem, name: str, values: Floats | None, count: int) -> Floats:
    """A constraint on a list is stood for by its worst element, as in a result."""
    if values is not None and values.ndim == 1:
        return values
    constraint = next((constraint for constraint in problem.constraints if constraint.name == name), None)
    if values is None or constraint is None:
        return np.full(count, np.nan)
    return values[np.arange(len(values)), constraint.measure_excesses(values).max(axis=-1).argmax(axis=1)]

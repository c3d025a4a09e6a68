"""Several runs together: their convergence, fronts and settings."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np

from optserver.core import limits
from optserver.core.analysis.thinning import thinned
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.findings import analysis, details
from optserver.findings.value_sheet import limits_in_words
from optserver.runs import results
from optserver.runs.models import Run

MOST_FRONT_POINTS = 2000  # of one run; a larger front is thinned evenly


@dataclass(frozen=True)
class ComparedRun:
    id: UUID
    url: str
    name: str
    state: str
    calls: int
    """Finished solver calls."""
    failed: int
    front_size: int
    front: list[int]
    """Evaluations' numbers, by the first objective."""
    front_values: list[list[float]]
    """A list for each objective, in the user's signs."""
    progress: analysis.Progress


@dataclass(frozen=True)
class Setting:
    name: str
    values: list[str]
    """One a run; empty where a run has no such setting."""
    differs: bool


@dataclass(frozen=True)
class Comparison:
    objectives: list[dict[str, str]]
    """Name, goal and unit."""
    runs: list[ComparedRun]
    settings: list[Setting]


def compare(runs: Sequence[Run]) -> Comparison:
    if not 1 <= len(runs) <= limits.COMPARED_RUNS:
        raise InputError(f"choose 1 to {limits.COMPARED_RUNS} runs to compare, not {len(runs)}")
    goals = [", ".join(f"{o.goal} {o.name}" for o in run.problem.objectives) for run in runs]
    for run, goal in zip(runs, goals, strict=True):
        if goal != goals[0]:
            raise InputError(f"their objectives differ: {runs[0].title} has '{goals[0]}', and {run.title} '{goal}'")
    loaded = [results.load(run) for run in runs]
    one_project = len({run.project_id for run in runs}) == 1
    compared = [
        _compared(run, str(run) if one_project else run.title, found, progress)
        for run, found, progress in zip(runs, loaded, analysis.progress_of(loaded), strict=True)
    ]
    tables = [settings_in_words(run.problem) for run in runs]
    rows = {name: [table.get(name, "") for table in tables] for table in tables for name in table}
    return Comparison(
        [objective.model_dump(include={"name", "goal", "unit"}) for objective in runs[0].problem.objectives],
        compared,
        [Setting(name, values, len(set(values)) > 1) for name, values in rows.items()],
    )


def _compared(run: Run, name: str, found: results.Results, progress: analysis.Progress) -> ComparedRun:
    front = found.best_rows() if found.front.any() else np.empty(0, dtype=int)
    shown = thinned(front, MOST_FRONT_POINTS)
    return ComparedRun(
        id=run.pk,
        url=run.get_absolute_url(),
        name=name,
        state=run.state,
        calls=int(found.calls.sum()),
        failed=int((found.own & found.failed).sum()),
        front_size=len(front),
        front=found.numbers[shown].tolist(),
        front_values=found.values[shown, : len(found.problem.objectives)].T.tolist(),
        progress=progress,
    )


def settings_in_words(problem: Problem) -> dict[str, str]:
    """What was set, leaving out defaults and the solver's command, which a share link does not show."""
    settings = {"algorithm": problem.run.algorithm, "budget": problem.run.budget} | problem.run.to_dict()
    words = {name: _text(value) for name, value in settings.items()}
    if problem.solver:
        solver = problem.solver.model_dump(include={"builtin", "timeout", "retries"}, exclude_defaults=True)
        words |= {f"solver {name}": _text(value) for name, value in (solver | problem.solver.options).items()}
    for name, target in details.targets(problem).items():
        checksum = zlib.crc32(target.model_dump_json().encode())
        words[f"target of {name}"] = f"{len(target.y):,} points, checksum {checksum:08x}"
    for constraint in problem.constraints:
        words[f"constraint {constraint.name}"] = f"{limits_in_words(constraint)} {constraint.unit}".strip()
    for v in problem.variables:
        span = ", ".join(map(_text, v.choices)) or f"{_text(v.lower)} to {_text(v.upper)} {v.unit}".strip()
        weight = v.importance and f"{v.importance} ×{_text(problem.importance[v.importance])}"
        traits = (span, v.type == "integer" and "integer", v.log and "log", v.step and f"step {_text(v.step)}", weight)
        words[f"variable {v.name}"] = "; ".join(trait for trait in traits if trait)
    return words


def _text(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)

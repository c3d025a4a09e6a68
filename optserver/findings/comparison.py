"""Several runs together: their convergence, fronts and settings."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any
from uuid import UUID

import numpy as np

from optserver.core import limits
from optserver.core.analysis.thinning import thinned
from optserver.core.errors import InputError
from optserver.core.noise import Estimate
from optserver.core.problem import Problem
from optserver.core.schema import Table
from optserver.findings import analysis, details
from optserver.runs import results
from optserver.runs.models import Run
from optserver.storage import files

MOST_FRONT_POINTS = 2000  # of one run; a larger front is thinned evenly
MOST_FILES = 30  # that differ and are named; the rest are counted


@dataclass(frozen=True)
class ComparedRun:
    id: UUID
    url: str
    name: str
    state: str
    calls: int
    """Finished solver calls."""
    cost: int
    """The least budget that covers them, as `progress` counts it. Cheap and pruned solves cost less than 1."""
    failed: int
    earlier: int
    """Results that were imported or taken over, and so cost it no solver call."""
    front_size: int
    front: list[int]
    """Evaluations' numbers, by the first objective."""
    front_values: list[list[float]]
    """A list for each objective, in the user's signs."""
    front_estimates: list[dict[str, Estimate]]
    """With a noisy solver: what each design of `front` is ranked by. Otherwise empty."""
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
    """Name, goal and unit. The unit is empty unless every run declares it."""
    runs: list[ComparedRun]
    settings: list[Setting]


def compare(runs: Sequence[Run]) -> Comparison:
    if not 1 <= len(runs) <= limits.COMPARED_RUNS:
        raise InputError(f"choose 1 to {limits.COMPARED_RUNS} runs to compare, not {len(runs)}")
    if not runs[0].problem.objectives:
        raise InputError(f"{runs[0].title} has no objective to compare by")
    for one, other in combinations(runs, 2):
        if mismatch := _describe_mismatch(one, other):
            raise InputError(mismatch)
    loaded = [results.load(run) for run in runs]
    compared = list(map(_compared, runs, name_runs(runs), loaded, analysis.progress_of(loaded)))
    tables = [settings_in_words(run.problem) | _describe_code(run.problem) for run in runs]
    with_defaults = [_describe_defaults(run.problem) | table for run, table in zip(runs, tables, strict=True)]
    rows = {name: [table.get(name, "") for table in with_defaults] for table in tables for name in table}
    return Comparison(
        [{"name": o.name, "goal": o.goal, "unit": _find_shared_unit(runs, o.name)} for o in runs[0].problem.objectives],
        compared,
        [Setting(name, values, len(set(values)) > 1) for name, values in rows.items()] + _compare_files(runs),
    )


def select_comparable(chosen: Sequence[Run], others: Iterable[Run]) -> Iterator[Run]:
    """Those that `compare` takes beside the chosen. The runs of a study share their objectives, so one is read."""
    fits = {run.scope: True for run in chosen}
    for run in others:
        if run.scope not in fits:
            fits[run.scope] = not any(_describe_mismatch(one, run) for one in chosen)
        if fits[run.scope]:
            yield run


def name_runs(runs: Sequence[Run]) -> list[str]:
    """Names that tell these runs apart."""
    one_project = len({run.project_id for run in runs}) == 1
    names = list(map(str, runs)) if one_project else _list_titles(runs)
    counts = Counter(names)
    return [f"{name} (run {run.number})" if counts[name] > 1 else name for name, run in zip(names, runs, strict=True)]


def _list_titles(runs: Sequence[Run]) -> list[str]:
    """Projects that share a name are told apart by the start of their ids, which their pages' addresses show."""
    counts = Counter(project.name for project in {run.project for run in runs})
    return [
        f"{run.project} ({run.project_id.hex[:8]}) / {run}" if counts[run.project.name] > 1 else run.title
        for run in runs
    ]


def describe_goals(run: Run) -> str:
    """Runs can be compared only if this is the same for all, and not empty."""
    return ", ".join(f"{objective.goal} {objective.name}" for objective in run.problem.objectives)


def _describe_mismatch(one: Run, other: Run) -> str:
    """Why two runs cannot share axes, if so. An objective with no unit goes with any."""
    title, other_title = _list_titles([one, other])
    if (goals := describe_goals(one)) != (other_goals := describe_goals(other)):
        return f"their objectives differ: {title} has '{goals}', and {other_title} '{other_goals}'"
    for name in (objective.name for objective in one.problem.objectives):
        unit, other_unit = (run.problem.units.get(name) for run in (one, other))
        if unit and other_unit and unit != other_unit:
            return f"their units differ: {title} has {name} in {unit}, and {other_title} in {other_unit}"
    return ""


def _find_shared_unit(runs: Sequence[Run], name: str) -> str:
    units = {run.problem.units.get(name, "") for run in runs}
    return units.pop() if len(units) == 1 else ""


def _describe_defaults(problem: Problem) -> dict[str, str]:
    settings = problem.run.model_dump(exclude_none=True)
    return {key: _text(value) for key, value in settings.items() if problem.run.uses(key)}


def _describe_code(problem: Problem) -> dict[str, str]:
    """All that `settings_in_words` leaves out, for members of the team."""
    solver = problem.solver.to_dict() if problem.solver else {}
    words = {f"solver {key}": _text(value) for key, value in solver.items() if key != "options"}
    return words | ({"outputs": _text(problem.to_dict()["outputs"])} if problem.outputs else {})


def _compare_files(runs: Sequence[Run]) -> list[Setting]:
    """A row for each of the solver's files that is not the same in all runs."""
    manifests = [files.manifest(run.files) for run in runs]
    names = sorted({name for manifest in manifests for name in manifest})
    entries = {name: [manifest.get(name) for manifest in manifests] for name in names}
    words = {name: [e and f"{e.size:,} bytes, checksum {e.digest[:8]}" for e in row] for name, row in entries.items()}
    changed = [name for name, row in words.items() if len(set(row)) > 1]
    rows = [Setting(f"file {name}", [text or "" for text in words[name]], True) for name in changed[:MOST_FILES]]
    if (more := len(changed) - MOST_FILES) > 0:
        rows.append(Setting("other files", [f"{more:,} more differ"] * len(runs), True))
    return rows


def _compared(run: Run, name: str, found: results.Results, progress: analysis.Progress) -> ComparedRun:
    front = found.best_rows() if found.front.any() else np.empty(0, dtype=int)
    shown = thinned(front, MOST_FRONT_POINTS)
    return ComparedRun(
        id=run.pk,
        url=run.get_absolute_url(),
        name=name,
        state=run.state,
        calls=int(found.calls.sum()),
        cost=found.used,
        failed=int((found.own & found.failed).sum()),
        earlier=int((~found.own).sum()),
        front_size=len(front),
        front=found.numbers[shown].tolist(),
        front_values=found.values[shown, : len(found.problem.objectives)].T.tolist(),
        front_estimates=[found.list_estimates(row) for row in shown.tolist()] if found.is_estimated else [],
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
    for objective in problem.objectives:
        if rest := _describe_other_keys(objective, "name goal target"):
            words[f"objective {objective.name}"] = "; ".join(rest)
    for constraint in problem.constraints:
        limit = f"{constraint.describe_limits()} {constraint.unit}".strip()
        rest = _describe_other_keys(constraint, "name min max tolerance margin unit")
        words[f"constraint {constraint.name}"] = "; ".join([limit, *rest])
    for v in problem.variables:
        span = ", ".join(map(_text, v.choices)) or f"{_text(v.lower)} to {_text(v.upper)} {v.unit}".strip()
        weight = v.importance and f"{v.importance} ×{_text(problem.importance[v.importance])}"
        rest = _describe_other_keys(v, "name type choices lower upper unit log importance")
        traits = (span, v.type == "integer" and "integer", v.log and "log", weight, *rest)
        words[f"variable {v.name}"] = "; ".join(trait for trait in traits if trait)
    for case in problem.cases:
        words[f"case {case.name}"] = _list_values(case.values)
    for level in problem.fidelities:
        cost = f"; cost {_text(level.cost)}" if level.cost else ""
        words[f"fidelity {level.name}"] = _list_values(level.values) + cost
    return words


def _list_values(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {_text(value)}" for name, value in values.items()) or "no values"


def _describe_other_keys(table: Table, told: str) -> list[str]:
    return [f"{key} {_text(value)}" for key, value in table.to_dict().items() if key not in told.split()]


def _text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"{value:.15g}" if isinstance(value, float) else str(value)

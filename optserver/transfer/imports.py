"""Earlier results into a run. Pages, the API and the command line all come through here."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.formats.earlier_results import EarlierResults
from optserver.runs import lifecycle, projects, steering
from optserver.runs.models import Project, Run
from optserver.runs.outcomes import judge
from optserver.runs.results import load
from optserver.storage import files

SAME_VALUE = 1e-9  # of its size; a spreadsheet keeps fewer digits than we do


def add_to(run: Run, results: EarlierResults, user: User | None = None) -> int:
    """Says how many designs were new to the run. `results` were read for the run's problem."""
    return steering.add_earlier(run, _each(results, run.problem), user)


def describe_conflicts(run: Run, results: EarlierResults, added: int) -> list[str]:
    """A note if `add_to` has passed over rows that correct an earlier import, since the run keeps the old values."""
    if added == len(results):
        return []
    problem, found = run.problem, load(run)
    known: dict[tuple[bytes, int], list[int]] = {}
    for row in np.flatnonzero(found.succeeded & ~found.own):
        known.setdefault((found.points[row].tobytes(), int(found.fidelities[row])), []).append(int(row))
    offered, conflicts = list(_each(results, problem)), []
    for result, point in zip(offered, Space(problem).read_points([each.design for each in offered]), strict=True):
        rows = known.get((point.tobytes(), result.fidelity), [])
        if not (counted := [row for row in rows if not found.excluded[row]]):
            continue
        verdict = judge(problem, result.outputs, result.reason, point, is_earlier=True)
        if verdict.values is None:
            continue
        agrees = np.isclose(found.values[rows], verdict.values, rtol=SAME_VALUE, atol=0)
        if not agrees.all(axis=1).any():
            column = int(agrees[rows.index(counted[0])].argmin())
            kept = f"{problem.output_names[column]} = {found.values[counted[0], column]}"
            other = f"the table has another value, {verdict.values[column]}"
            conflicts.append(f"Evaluation {found.numbers[counted[0]]} keeps {kept}, though {other}")
    more = f" ({len(conflicts):,} rows differ)" * (len(conflicts) > 1)
    advice = "To take it, exclude that evaluation and import again, or start a new run."
    return [f"{conflicts[0]}{more}. {advice}"] if conflicts else []


def start_from(
    project: Project,
    results: EarlierResults,
    user: User | None,
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """A new run whose first step already knows the results."""
    problem, entries = projects.ready(project.problem.with_settings(settings or {}), files.manifest(project.files))
    offered = steering.judge_earlier(problem, _each(results, problem))
    with transaction.atomic():
        run = lifecycle.start_on(project, problem, entries, user)
        steering.store_earlier(run, offered, user)
    return run


def _each(results: EarlierResults, problem: Problem) -> Iterator[steering.EarlierResult]:
    rows = zip(results.points, results.values.tolist(), results.reasons, results.seconds.tolist(), strict=True)
    for row, (point, values, reason, seconds) in enumerate(rows):
        others = {
            name: float(column[row]) for name, column in results.other_outputs.items() if not math.isnan(column[row])
        }
        outputs = (
            None if reason else {**others, **dict(zip(results.names, values, strict=True)), **results.returned[row]}
        )
        timed, fidelity = None if math.isnan(seconds) else seconds, int(results.fidelities[row])
        yield steering.EarlierResult(problem.design(point), outputs, reason, timed, fidelity=fidelity)

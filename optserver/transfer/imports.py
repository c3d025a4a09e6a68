"""Earlier results into a run. Pages, the API and the command line all come through here."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from optserver.core.problem import Problem
from optserver.formats.earlier_results import EarlierResults
from optserver.runs import lifecycle, steering
from optserver.runs.models import Project, Run


def add_to(run: Run, results: EarlierResults, user: User | None = None) -> int:
    """Says how many designs were new to the run. `results` were read for the run's problem."""
    return steering.add_earlier(run, _each(results, run.problem), user)


def start_from(
    project: Project,
    results: EarlierResults,
    user: User | None,
    settings: Mapping[str, Any] | None = None,
) -> Run:
    """A new run whose first step already knows the results."""
    with transaction.atomic():
        run = lifecycle.start(project, user, settings)
        lifecycle.pause(run)
    add_to(run, results, user)  # outside the transaction, which would hold up SQLite's other writers for twice as long
    lifecycle.resume(run)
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

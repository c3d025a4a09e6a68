"""Tolerances by real solves, and the run that continues towards a design whose parts pass.

A design's parts are solved in a run of their own, so that they never reach the front of the run that they check.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from optserver.core import gate
from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.history import FULL_FIDELITY
from optserver.core.prediction import parts
from optserver.core.prediction.tolerances import PARTS, mirror_worst
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.core.variables import Design
from optserver.findings.exploring import models_of
from optserver.runs import continuing, lifecycle, projects, results, steering
from optserver.runs.models import Evaluation, Run
from optserver.runs.models.evaluation import pack
from optserver.storage import files

USUAL_PARTS, MOST_PARTS = 32, 1000
USUAL_BUDGET = 40  # of a continued run, whose best design lies near
MOST_LISTED = 10
CONFIDENCE = 1.96  # standard deviations, for 95%

Values = Mapping[str, Any]


@dataclass(frozen=True)
class SolvedSpread:
    mean: float
    std: float


@dataclass(frozen=True)
class SolvedParts:
    run_id: UUID
    name: str
    design: Design
    scatter: dict[str, float | str]
    is_busy: bool
    count: int
    finished: int
    feasible: int
    failed: int
    """They count as not feasible."""
    share_feasible: float | None
    """Of all parts, with those that break a known constraint and so need no solve. None until one has finished."""
    least_share: float | None
    most_share: float | None
    """Wilson's interval, which holds the true share in 95% of cases."""
    outputs: dict[str, SolvedSpread]


def solve_parts(run: Run, design: Values | None, scatter: Values, count: int, user: User | None) -> Run:
    """Starts a run of `count` parts, on the solver and the files that this one has."""
    if not 2 <= count <= MOST_PARTS:
        raise InputError(f"The number of parts should be from 2 to {MOST_PARTS:,}, not {count:,}.", ("count",))
    problem, point = parts.with_scatter(run.problem, scatter), models_of(run).explorer.find_point(design)
    wide = parts.describe_parts(problem, point).replace(run={"algorithm": "table", "budget": count})
    wide, entries = projects.ready(wide, files.manifest(run.files))
    _require_digits(wide, point)
    space = Space(wide)
    drawn = space.round_for_templates(parts.draw_parts(problem, point, PARTS))
    if not len(allowed := drawn[space.allows(drawn)][:count]):
        raise InputError("Every part breaks a constraint on variables, so there is nothing to solve.")
    twin = run.evaluations.filter(point=pack(point), fidelity=FULL_FIDELITY).order_by("number").first()
    name = f"Parts of {f'evaluation {twin.number}' if twin else 'a design'} of run {run.number}"
    with transaction.atomic():
        started = lifecycle.start_on(run.project, wide, entries, user, parent=run, name=name)
        steering.add_table(started, allowed, is_sample=True)
    return started


def _require_digits(problem: Problem, point: Floats) -> None:
    """Rounding to half a standard deviation widens the scatter by a hundredth."""
    for variable, number, std in zip(problem.variables, point, parts.measure_scatters(problem, point), strict=True):
        if variable.rounding and 0 < std < 2 * variable.rounding.measure_gaps(np.array([abs(number) + std]))[0]:
            raise InputError(f"The templates write {variable.name} with too few digits to show its scatter.")


def list_solved_parts(run: Run) -> list[SolvedParts]:
    """The latest first."""
    followers = Run.objects.outside_the_bin().filter(parent=run)
    of_parts = [each for each in followers if each.problem.run.algorithm == "table" and _find_parts(each).exists()]
    return [_summarize(each) for each in of_parts[:MOST_LISTED]]


def _find_parts(run: Run) -> QuerySet[Evaluation]:
    """They come first in their run. A design that somebody adds is no part."""
    return run.evaluations.filter(origin=Evaluation.Origin.SEARCH)


def _summarize(run: Run) -> SolvedParts:
    problem, space, is_busy = run.problem, Space(run.problem), lifecycle.is_busy(run)
    count = _find_parts(run).count()
    found = results.load(run, range(1, count + 1))
    ok, failed, feasible = (rows & ~found.excluded for rows in (found.ok, found.failed, found.feasible))
    shares: list[float | None] = [None] * 3
    if finished := int((ok | failed).sum()):
        allowed = space.allows(parts.draw_parts(problem, space.middle, PARTS)).mean() if space.known.constraints else 1
        shares = [float(allowed * share) for share in estimate_share(int(feasible.sum()), finished)]
    outputs = _measure_spreads(found.select(np.flatnonzero(ok))) if ok.sum() > 1 else {}
    scatter = {variable.name: variable.scatter for variable in problem.variables if variable.scatter}
    counts = count, finished, int(feasible.sum()), int(failed.sum())
    share, least, most = shares
    return SolvedParts(
        run.pk, str(run), problem.design(space.middle), scatter, is_busy, *counts, share, least, most, outputs
    )


def _measure_spreads(found: results.Results) -> dict[str, SolvedSpread]:
    """A list is measured as it is predicted, so that the two can be compared."""
    problem, first = found.problem, found.run.evaluations.get(number=found.numbers[0])
    lists = gate.judge(problem, first.outputs, found.points[0], is_earlier=True).lists
    columns = dict(zip(problem.output_names, found.values.T, strict=True))
    for constraint in problem.constraints:
        if constraint.name in lists:
            values = columns[constraint.name]
            columns[constraint.name] = mirror_worst(constraint, values, float(np.median(values)))
    return {name: SolvedSpread(float(each.mean()), float(each.std(ddof=1))) for name, each in columns.items()}


def estimate_share(passed: int, count: int) -> tuple[float, float, float]:
    """The share, and the ends of Wilson's interval."""
    middle = (passed + CONFIDENCE**2 / 2) / (count + CONFIDENCE**2)
    reach = CONFIDENCE * np.sqrt(passed * (count - passed) / count + CONFIDENCE**2 / 4) / (count + CONFIDENCE**2)
    return passed / count, middle - reach if passed else 0.0, middle + reach if passed < count else 1.0


def continue_to_share(
    run: Run, share: float, design: Values | None, scatter: Values, budget: int, user: User | None
) -> Run:
    """A new run from the results so far, whose constraints have the margins that this share of parts needs."""
    problem = models_of(run).explorer.keep_share(share, design, scatter)
    settings = {"algorithm": "auto", "steady": None} if problem.run.is_plan else {}
    return continuing.continue_as_new(run, problem.with_settings(settings | {"budget": budget}), user, "some")

"""What a run's results say of its variables, its models and its progress. Excluded results take no part."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from optserver.core import blas, gate
from optserver.core.analysis.accuracy import AccuracyWindow, accuracy_over_time
from optserver.core.analysis.importance import learn_importance
from optserver.core.analysis.progress import Box, hypervolumes, improvements
from optserver.core.analysis.thinning import thinned
from optserver.core.arrays import Floats, Ints
from optserver.core.space import Space
from optserver.runs import results
from optserver.runs.models import Run
from optserver.runs.models.evaluation import unpack

MOST_RESULTS = 3000  # that importance is learned from
MOST_CURVES = 400  # likewise; each has to be read and compared with its target


@dataclass(frozen=True)
class LearnedImportance:
    objective: str
    curve: str | None
    """The objective's curves, between commas, if the shares are of how far those move."""
    shares: list[float] | None
    """For each variable, summing to 1. None if the results cannot tell, and then `doubt` says why."""
    fit: float | None
    """R² of the model behind the shares, on results that it had not seen."""
    doubt: str


@dataclass(frozen=True)
class Importance:
    variables: list[str]
    """Those that are not fixed."""
    classes: list[str | None]
    declared: list[float]
    """The classes' factors, as shares."""
    learned: list[LearnedImportance]


def importance(run: Run) -> Importance:
    found, space = results.load(run), Space(run.problem)
    usable = np.flatnonzero(found.ok & ~found.excluded & ~found.refuted & space.can_place(found.points))
    curved = _residuals(run, usable)
    learned = []
    for column, objective in enumerate(run.problem.objectives):
        rows = thinned(usable, MOST_RESULTS)
        curves = curved.get(column, {})
        # A curve says far more of each variable than its one distance from the target. Imported results may lack it.
        by_curve = len(curves) > min(len(usable), MOST_CURVES) / 2
        rows, values = (
            (np.array([*curves]), np.array([*curves.values()])) if by_curve else (rows, found.values[rows, column])
        )
        with blas.one_thread():
            told = learn_importance(*space.features(space.to_unit(found.points[rows])), values)
        shares = None if told.shares is None else told.shares.tolist()
        learned.append(
            LearnedImportance(
                objective.name, ", ".join(objective.curve_names) if by_curve else None, shares, told.fit, told.doubt
            )
        )
    declared = (space.importance / space.importance.sum()).tolist()
    return Importance([v.name for v in space.variables], [v.importance for v in space.variables], declared, learned)


def _residuals(run: Run, usable: Ints) -> dict[int, dict[int, Floats]]:
    """For each curve objective, by its index: some of the rows, each with its curve minus the target."""
    found: dict[int, dict[int, Floats]] = defaultdict(dict)
    if run.problem.fitted_curves:
        stored = run.evaluations.filter(number__in=(thinned(usable, MOST_CURVES) + 1).tolist())
        for number, outputs, point in stored.order_by("number").values_list("number", "outputs", "point"):
            verdict = gate.judge(run.problem, outputs, unpack(point), is_earlier=True)
            for column, residual in verdict.residuals.items():
                found[column][number - 1] = residual
    return found


@dataclass(frozen=True)
class Accuracy:
    objective: str
    windows: list[AccuracyWindow]
    """In order of time; none until enough results had a prediction."""


def accuracy(run: Run) -> list[Accuracy]:
    found = results.load(run)
    rows = found.ok & ~found.excluded
    return [
        Accuracy(
            objective.name, accuracy_over_time(found.numbers[rows], found.predicted[rows, k], found.values[rows, k])
        )
        for k, objective in enumerate(run.problem.objectives)
    ]


@dataclass(frozen=True)
class Progress:
    """Steps of the best feasible value or, for several objectives, of the hypervolume as a share of a box."""

    measure: Literal["best", "hypervolume"]
    evaluations: list[int]
    """The number of the evaluation at each step."""
    calls: list[int]
    """Solver calls spent by then. Earlier results cost none, and a cheap fidelity's count by their cost."""
    values: list[float]
    ideal: list[float] | None = None
    reference: list[float] | None = None
    """The box's two corners, in the user's signs."""
    is_estimated: bool = False
    """With a noisy solver the steps are of today's estimates, so a lucky result makes none."""


def progress(run: Run) -> Progress:
    return progress_of([results.load(run)])[0]


def progress_of(runs: Sequence[results.Results]) -> list[Progress]:
    """For runs with the same objectives. Their hypervolumes share one box, so that they can be compared."""
    counted = [np.flatnonzero(found.contenders) for found in runs]
    box = None
    if len(runs[0].problem.objectives) > 1 and any(map(len, counted)):
        feasible = np.vstack([found.rank_values[rows] for found, rows in zip(runs, counted, strict=True)])
        box = Box.around(np.vstack([found.rank_values[found.front] for found in runs]), feasible)
    return [replace(_progress(found, box), is_estimated=found.is_estimated) for found in runs]


def _progress(found: results.Results, box: Box | None) -> Progress:
    rows = np.flatnonzero(found.contenders)
    calls, signs = found.spent, found.problem.signs
    if not len(signs):
        return Progress("best", [], [], [])
    if len(signs) == 1:
        rows = rows[improvements(found.rank_values[rows, 0])]
        values = found.rank_values[rows, 0] * signs[0]
        return Progress("best", found.numbers[rows].tolist(), calls[rows].tolist(), values.tolist())
    if box is None:
        return Progress("hypervolume", [], [], [])
    places, volumes = hypervolumes(found.rank_values[rows], box)
    steps = (found.numbers[rows[places]].tolist(), calls[rows[places]].tolist(), volumes.tolist())
    return Progress("hypervolume", *steps, (box.ideal * signs).tolist(), (box.reference * signs).tolist())

"""What a run that fits curves to measurements says of its parameters. Excluded results take no part."""

import numpy as np

from optserver.core import gate
from optserver.core.analysis.fit import NO_RESULT, ONLY_FOR_CURVES, Fit, assess_fit, is_fit, is_shown
from optserver.core.arrays import Floats, Ints
from optserver.core.space import Space
from optserver.runs import results
from optserver.runs.models import Run


def describe_fit(run: Run) -> Fit:
    problem = run.problem
    if not is_fit(problem):
        return Fit(remarks=[ONLY_FOR_CURVES])
    found, space = results.load(run), Space(problem)
    if not found.front.any():
        return Fit(remarks=[NO_RESULT])
    best = found.best_rows()[0]
    usable = np.flatnonzero(found.ok & ~found.excluded & ~found.refuted & space.can_place(found.points))
    rows = np.r_[best, usable[usable != best]]

    def read(places: Ints) -> dict[int, Floats]:
        numbers = found.numbers[rows[places]].tolist()
        outputs = dict(run.evaluations.filter(number__in=numbers).values_list("number", "outputs"))
        verdicts = {
            place: gate.judge(problem, outputs[number], found.points[rows[place]], is_earlier=True)
            for place, number in zip(places.tolist(), numbers, strict=True)
        }
        return {place: verdict.residuals[0] for place, verdict in verdicts.items() if verdict.residuals}

    return assess_fit(space, problem.objectives[0], found.points[rows], read)


def describe_shown_fit(run: Run) -> Fit | None:
    """For a run's page, report and summary."""
    return describe_fit(run) if is_shown(run.problem) else None

"""A manual run's sheet, out and back in."""

from collections.abc import Iterable

import numpy as np
from django.contrib.auth.models import User

from optserver.core.space import Space
from optserver.core.variables import Design
from optserver.formats import experiment_sheet
from optserver.runs import experiments
from optserver.runs.models import Evaluation, Run
from optserver.runs.models.evaluation import unpack
from optserver.transfer.downloads import Download, file_name

WRITERS = {".xlsx": experiment_sheet.write_workbook, ".csv": experiment_sheet.write_csv}


def write_sheet(run: Run, suffix: str) -> bytes:
    """The designs that wait for a result."""
    designs = list_designs(run, experiments.find_waiting(run))
    return WRITERS[suffix](experiment_sheet.lay_out(run.problem, designs, _stamp(run)))


def download_sheet(run: Run, suffix: str) -> Download:
    return Download([write_sheet(run, suffix)], file_name(f"{run.title} sheet", suffix))


def enter_sheet(run: Run, content: bytes, user: User | None, correct: bool = False) -> experiments.Receipt:
    experiments.require_manual(run)
    settled = run.evaluations.filter(status__in=experiments.SETTLED).values_list("number", flat=True)
    filled, notes = experiment_sheet.read_sheet(content, run.problem, _stamp(run), set(settled) if correct else ())
    receipt = experiments.enter_results(run, filled, user, correct)
    receipt.warnings += notes
    return receipt


def list_designs(run: Run, evaluations: Iterable[Evaluation]) -> list[tuple[int, Design]]:
    """Each one's number and design, without the variables that are inactive in it."""
    problem, found = run.problem, list(evaluations)
    points = np.array([unpack(evaluation.point) for evaluation in found]).reshape(-1, len(problem.variables))
    designs = []
    for evaluation, point, inactive in zip(found, points, Space(problem).find_inactive(points), strict=True):
        values = zip(problem.design(point).items(), inactive, strict=True)
        designs.append((evaluation.number, {name: value for (name, value), is_inactive in values if not is_inactive}))
    return designs


def _stamp(run: Run) -> str:
    """It outlasts a new name, and a move to another server."""
    return f"Run {run.number} from {run.created_at:%d %b %Y at %H.%M.%S}"

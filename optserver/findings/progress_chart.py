"""One column of solvers' progress: that of the solves under way, over the curves of finished ones."""

from collections.abc import Collection
from typing import Any

import numpy as np

from optserver.core.checkpoints import ProgressTable
from optserver.runs import events, progress
from optserver.runs.models import Attempt, Evaluation, Run

MOST_RUNNING = 16
MOST_ENDED = 40  # the latest
MOST_CHOSEN = 10


def describe(run: Run, column: str, chosen: Collection[int], seen_cursor: int | None) -> dict[str, Any]:
    """`chosen` numbers evaluations that are wanted whatever their age. An unknown `column` gives the first.

    If the run has not changed since `seen_cursor`, the curves of ended solves are left out.
    """
    cursor, rows = events.cursor(run.pk), run.evaluations.values_list("number", "status")
    ended = rows.exclude(finished_at=None).exclude(origin=Evaluation.Origin.EARLIER).order_by("-number")[:MOST_ENDED]
    running = rows.filter(status=Evaluation.Status.RUNNING).order_by("number")[:MOST_RUNNING]
    statuses = dict([*ended, *running, *rows.filter(number__in=list(chosen)[:MOST_CHOSEN])])
    tables = progress.load_tables(Attempt.objects.filter(evaluation__run=run, evaluation__number__in=statuses))
    found: dict[str, dict[int, tuple[ProgressTable, str]]] = {}
    for number, by_case in sorted(tables.items()):
        for case, table in sorted(by_case.items()):
            for name in table.columns:
                found.setdefault(f"{case}.{name}" if case else name, {})[number] = table, name
    names = _put_outputs_first(run, sorted(found, key=lambda name: _stands_still(*next(iter(found[name].values())))))
    column = column if column in found else next(iter(names), "")
    curves = [
        {"number": number, "status": statuses[number], "x": table.steps.tolist(), "y": _list_values(table, name)}
        for number, (table, name) in found.get(column, {}).items()
        if statuses[number] in Evaluation.OPEN or cursor != seen_cursor
    ]
    return {"cursor": cursor, "columns": names, "column": column, "curves": curves}


def _stands_still(table: ProgressTable, name: str) -> bool:
    """As do SU2's first columns, which would make a poor first chart."""
    return bool((table.columns[name] == table.columns[name][0]).all())


def _put_outputs_first(run: Run, names: list[str]) -> list[str]:
    problem = run.problem
    outputs = [*problem.output_names, *problem.solver_outputs]
    outputs += [f"{case}.{name}" for name in outputs for case in problem.case_names]
    return list(dict.fromkeys([name for name in outputs if name in names] + names))


def _list_values(table: ProgressTable, name: str) -> list[float | None]:
    return [None if np.isnan(value) else value for value in table.columns[name].tolist()]

"""A run's evaluations as files, and as the API gives them."""

import json
import math
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.other_outputs import ESTIMATE_PREFIX
from optserver.formats import json_results
from optserver.formats.result_table import EXCLUDED, ResultRow, write_csv
from optserver.runs import events, results
from optserver.runs.models import Evaluation, Run
from optserver.transfer.chunked_rows import split_numbers
from optserver.transfer.downloads import Download, file_name


def download(run: Run, suffix: str, with_solver: bool = True) -> Download:
    """`suffix` is .csv or .json. A share link's visitor does not see the solver's command."""
    return Download(as_json(run, with_solver) if suffix == ".json" else as_csv(run), file_name(run.title, suffix))


def as_csv(run: Run) -> Iterator[str]:
    found = results.load(run, with_other_outputs=True)
    estimates = _list_estimate_columns(found)
    rows = _rows(found, found.other_outputs.values(), estimates.values())
    return write_csv(found.problem, rows, found.other_outputs, estimates)


def _list_estimate_columns(found: results.Results) -> dict[str, Floats]:
    """None unless the solver is noisy or has disagreed with itself."""
    ranking = found.ranking
    columns: dict[str, Floats] = {}
    if not ranking.is_erratic:
        return {}
    for objective, means, stds in zip(
        found.problem.objectives, (ranking.estimates * found.problem.signs).T, ranking.stds.T, strict=True
    ):
        columns |= {f"{ESTIMATE_PREFIX}{objective.name}.mean": means, f"{ESTIMATE_PREFIX}{objective.name}.std": stds}
    return columns | {f"{ESTIMATE_PREFIX}is_outlier": np.where(found.ok, found.outliers, np.nan)}


def as_json(run: Run, with_solver: bool = True) -> Iterator[str]:
    """The problem, and each evaluation with all that its solver returned."""
    found = results.load(run)
    about = {
        "id": str(run.pk),
        "project": str(run.project),
        "name": str(run),
        "state": run.state,
        "message": run.message,
    }
    problem = {key: value for key, value in found.problem.to_dict().items() if with_solver or key != "solver"}
    head = _strict({"format": json_results.FORMAT, "run": about, "problem": problem})
    yield f'{head[:-1]}, "evaluations": ['
    entries = described(found, set(found.numbers[found.front].tolist()))
    for span in split_numbers(run, len(found)):
        outputs = dict(run.evaluations.filter(number__range=span).values_list("number", "outputs"))
        lines = []
        for entry in islice(entries, len(outputs)):
            is_open = entry["status"] in Evaluation.OPEN  # it may have ended since
            returned = None if is_open else outputs[entry["id"]]
            lines.append(("\n" if entry["id"] == 1 else ",\n") + _strict(entry | {"outputs": returned}))
        yield "".join(lines)
    yield "\n]}\n"


def described(found: results.Results, front: frozenset[int] | set[int]) -> Iterator[dict[str, Any]]:
    """Plain values for each row. `front` numbers the front of the whole run."""
    problem, names = found.problem, found.problem.output_names
    is_estimated = found.is_estimated
    extras = zip(found.origins.tolist(), found.excluded.tolist(), found.reasons, strict=True)
    for index, (row, (origin, excluded, reason)) in enumerate(zip(_rows(found), extras, strict=True)):
        yield {
            "id": row.id,
            "generation": row.generation,
            "origin": origin,
            "status": row.status,
            "reason": reason,
            "excluded": excluded,
            "feasible": row.feasible,
            "front": row.id in front,
            "seconds": row.seconds,
            "design": problem.design(found.points[index]),
            "fidelity": problem.name_fidelity(found.fidelities[index]) or None,
            "cost": float(found.costs[index]),
            "values": None if row.values is None else dict(zip(names, found.values[index].tolist(), strict=True)),
            "estimates": {name: vars(each) for name, each in found.list_estimates(index).items()}
            if is_estimated
            else {},
            "is_outlier": bool(found.outliers[index]),
            "repeat_of": int(found.ranking.repeat_of[index]) or None,
        }


@events.cached_until_changed(maxsize=64)
def front_numbers(run: Run) -> tuple[int, ...]:
    """By the first objective. Kept until the run changes, so that paging does not load the whole run for each page."""
    found = results.load(run)
    return tuple(found.numbers[found.best_rows()].tolist()) if found.front.any() else ()


def _rows(
    found: results.Results, further: Collection[Floats] = (), estimates: Collection[Floats] = ()
) -> Iterator[ResultRow]:
    arrays = (
        found.numbers,
        found.generations,
        found.statuses,
        found.feasible & found.ok,  # so that filtering and sorting a table never brings a cheap result to the top
        found.front,
        found.seconds,
        found.excluded,
    )
    for row, cells in enumerate(zip(*(array.tolist() for array in arrays), strict=True)):
        number, generation, status, feasible, front, seconds, excluded = cells
        reason = f"{EXCLUDED} {found.reasons[row]}".strip() if excluded else found.reasons[row]
        values = found.values[row] if status == "ok" else None
        timed = None if math.isnan(seconds) else seconds
        others, estimated = ([column[row] for column in columns] for columns in (further, estimates))
        record = number, generation, status, reason, feasible, front, timed
        yield ResultRow(*record, found.points[row], values, others, int(found.fidelities[row]), estimated)


def _strict(value: Any) -> str:
    return json.dumps(value, allow_nan=False, ensure_ascii=False)

"""What a run's page is told: a snapshot, then updates of the same shape. static/js/run/store.js applies them.

An update is strict JSON. A snapshot is a frame: the length of a JSON header as four bytes, the header, and then
the arrays as the browser's typed arrays hold them, which it reads without parsing.
"""

import json
import struct
from collections.abc import Collection
from typing import Any
from uuid import UUID

import numpy as np

from optserver.core.history import FULL_FIDELITY
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.dispatch import eligibility
from optserver.findings import pace
from optserver.runs import events, guests, lifecycle, results
from optserver.runs.models import Evaluation, Run

Message = dict[str, Any]

MOST_CELLS = 5_000_000  # 40 MB in the browser; a larger run shows its first variables only
MOST_NOTICES = 20
ALIGNMENT = 8


def columns(problem: Problem) -> list[dict[str, Any]]:
    """Objectives, constraints, then variables. An output that is both objective and constraint stands once."""
    outputs = {o.name: o.model_dump(include={"name", "goal"}) | {"kind": "objective"} for o in problem.objectives}
    names, units = problem.output_names, problem.units
    for constraint in (constraint for constraint in problem.constraints if constraint.name in names):
        described = outputs.setdefault(constraint.name, {"kind": "constraint"})
        described |= constraint.model_dump(include={"name", "min", "max", "margin"}) | {"limits": constraint.limits}
        # An equality that is kept by construction varies only in its last digits, which are not worth an axis.
        described["isConstant"] = constraint.min == constraint.max and problem.formulas.is_known(constraint.name)
    shown = {"name", "unit", "type", "log", "lower", "upper", "step"}
    variables = [
        v.model_dump(include=shown) | {"kind": "variable", "choices": v.choices or None} for v in problem.variables
    ]
    return [*(output | {"unit": units.get(name, "")} for name, output in outputs.items()), *variables]


def state_of(run: Run) -> Message:
    running = run.state == Run.State.RUNNING
    is_busy = lifecycle.is_busy(run)
    slots = eligibility.slots_for(run, eligibility.available()) if is_busy else 0
    return {
        "name": str(run),
        "state": run.state,
        "message": run.message,
        "seconds": run.seconds,
        "settings": run.problem.run.model_dump(include={"algorithm", "seed", *lifecycle.ADJUSTABLE}),
        "fidelities": [level.name for level in run.problem.levels],
        "manual": run.problem.is_manual,
        "slots": slots,
        "remark": eligibility.remark(run, slots, public=True) if is_busy else "",
        "pace": pace.seconds_per_result(run, slots) if running else None,
    }


def evaluations_of(found: results.Results, width: int | None = None) -> Message:
    """As columns. `width` limits how many of `columns`, and then of the other outputs, have their values sent."""
    reasons = {reason: code for code, reason in enumerate(dict.fromkeys(["", *found.reasons]))}

    space = Space(found.problem)
    is_baseline = space.is_baseline(found.points) & (found.fidelities == FULL_FIDELITY)
    declared = found.values.shape[1] + found.points.shape[1]

    def codes(words: Any, known: list[str]) -> Any:
        return np.select([words == word for word in known], list(range(len(known)))).astype("u1")

    return {
        "number": found.numbers.astype("<u4"),
        "baseline": None if space.baseline() is None else found.numbers[is_baseline].astype("<u4"),
        "generation": found.generations.astype("<u4"),
        "status": codes(found.statuses, Evaluation.Status.values),
        "origin": codes(found.origins, Evaluation.Origin.values),
        "excluded": found.excluded.astype("u1"),
        "feasible": found.feasible.astype("u1"),
        "fidelity": found.fidelities.astype("u1"),
        "cost": found.costs,
        "violation": found.violations if found.problem.constraints else None,
        "seconds": found.seconds.astype("<f4"),
        "reasons": list(reasons),
        "reason": np.array([reasons[reason] for reason in found.reasons], dtype="u1" if len(reasons) < 256 else "<u4"),
        "values": [*found.values.T, *found.points.T][:width],
        "outputs": list(found.other_outputs.items())[: None if width is None else max(width - declared, 0)],
        "predicted": [column if np.isfinite(column).any() else None for column in found.predicted.T],
    }


def noise_of(found: results.Results) -> Message:
    """What the whole run's results are ranked by. Estimates are in the user's signs, with a list for each design."""
    ranking = found.ranking
    estimated, repeats = np.isfinite(ranking.estimates + ranking.stds).all(axis=1), ranking.repeat_of > 0
    estimated &= found.is_estimated
    return {
        "estimated": found.numbers[estimated].tolist(),
        "means": (ranking.estimates[estimated] * found.problem.signs).tolist(),
        "stds": ranking.stds[estimated].tolist(),
        "withheld": found.numbers[ranking.withheld].tolist(),
        "outliers": found.numbers[ranking.outliers].tolist(),
        "repeats": np.column_stack([found.numbers, ranking.repeat_of])[repeats].tolist(),
    }


def generations_of(run: Run, numbers: Collection[int] | None = None) -> Message:
    found = run.generations.filter(number__gte=min(numbers or [0])).order_by("number")
    rows = list(found.values_list("number", "screened_out", "repeated", "notice"))
    number, screened_out, repeated = np.array([row[:3] for row in rows], dtype="<u4").reshape(-1, 3).T
    notices = sorted({row[3]: row[0] for row in rows if row[3]}.items(), key=lambda notice: notice[1])
    return {"number": number, "screened_out": screened_out, "repeated": repeated, "notices": notices[-MOST_NOTICES:]}


def snapshot(run_id: UUID, is_for_guest: bool = False) -> bytes:
    cursor = events.cursor(run_id)
    run = guests.load_run(run_id, is_for_guest)  # after the cursor, as all that it stands for must be
    found = results.load(run, with_other_outputs=True)
    width = max(MOST_CELLS // max(len(found), 1), len(run.problem.objectives))
    return as_frame(
        {
            "cursor": cursor,
            "run": state_of(run),
            "evaluations": evaluations_of(found, width) | {"number": None},  # every row, in order
            "generations": generations_of(run),
            "front": found.numbers[found.front].astype("<u4"),
            "noise": noise_of(found),
        }
    )


def as_json(message: Message) -> str:
    def listed(array: Any) -> list[Any]:
        return np.where(np.isfinite(array), array, np.array(None)).tolist()

    return json.dumps(message, default=listed, allow_nan=False, separators=(",", ":"))


def as_frame(message: Message) -> bytes:
    body = bytearray()

    def placed(array: Any) -> dict[str, Any]:
        reference = {"$array": array.dtype.name, "at": len(body), "length": len(array)}
        body.extend(array.tobytes() + bytes(-array.nbytes % ALIGNMENT))
        return reference

    header = json.dumps(message, default=placed, allow_nan=False, separators=(",", ":")).encode()
    header += b" " * (-(len(header) + 4) % ALIGNMENT)
    return b"".join([struct.pack("<I", len(header)), header, body])

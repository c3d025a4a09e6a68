"""The one gate that judges every result."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.curves import Curve, residual
from optserver.core.errors import InputError
from optserver.core.problem import Objective, Problem
from optserver.core.variables import is_finite

REASON_LENGTH = 500
WORST_EXCESS = 1e305  # so that a sum over every bound is still finite
NOT_FINITE = ("nan", "inf", "infinity")  # as text, which is how strict JSON carries them


@dataclass(frozen=True)
class Verdict:
    """What became of one design: `values` if it passed, else a `reason`."""

    values: Floats | None = None
    """In the order of `Problem.output_names`, in the user's signs."""
    residuals: dict[int, Floats] = field(default_factory=dict)
    """For each curve objective, by its index: the curve minus its target."""
    reason: str = ""


class _Rejected(Exception):
    pass


def judge(problem: Problem, outputs: Mapping[str, Any] | None) -> Verdict:
    """Passes outputs only if every objective and constraint has a finite number."""
    try:
        if outputs is None:
            raise _Rejected("the solver gave no result")
        if not isinstance(outputs, Mapping):
            raise _Rejected(f"expected a dictionary of outputs, found {type(outputs).__name__}")
        if "error" not in problem.output_names and _is_complaint(outputs.get("error")):
            raise _Rejected(str(outputs["error"]))
        return _measure(problem, outputs)
    except _Rejected as rejection:
        return Verdict(reason=str(rejection)[:REASON_LENGTH])


def _is_complaint(error: Any) -> bool:
    """Whether the value under "error" reports one: null, false, 0 and empty text do not."""
    return error.size > 0 if isinstance(error, np.ndarray) else bool(error)


def _measure(problem: Problem, outputs: Mapping[str, Any]) -> Verdict:
    # An earlier result may hold a curve objective's number without the curve.
    curves = {
        objective.name: (index, objective)
        for index, objective in enumerate(problem.objectives)
        if objective.curve and (objective.curve in outputs or objective.name not in outputs)
    }
    wanted = [curves[name][1].curve or name if name in curves else name for name in problem.output_names]
    if missing := [name for name in dict.fromkeys(wanted) if name not in outputs]:
        others = [str(name) for name in outputs if name not in wanted] or [f"only {', '.join(map(str, outputs))}"]
        raise _Rejected(f"expected {', '.join(missing)}, found {', '.join(others) if outputs else 'nothing'}")
    values, residuals = [], {}
    for name in problem.output_names:
        if name in curves:
            index, objective = curves[name]
            with np.errstate(over="ignore", invalid="ignore"):
                residuals[index] = _residual(objective, outputs[objective.curve or name])
                values.append(_number(name, np.mean(residuals[index] ** 2)))
        else:
            values.append(_number(name, outputs[name]))
    return Verdict(np.array(values), residuals)


def _number(name: str, value: Any) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, str) and value.lower().lstrip("+-") in NOT_FINITE:
        value = math.nan
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise _Rejected(f"{name} is not a number: {repr(value)[:40]}")
    if not is_finite(value):
        raise _Rejected(f"{name} is not finite")
    return float(value)


def _residual(objective: Objective, returned: Any) -> Floats:
    if not isinstance(objective.target, Curve):
        raise InputError(f"objectives '{objective.name}', target: the file {objective.target} has not been read")
    try:
        return residual(Curve.from_dict(returned), objective.target)
    except ValueError as error:
        cause = str(error).splitlines()[0]
        detail = "is not finite" if "finite" in cause else f"cannot be compared with its target: {cause}"
        raise _Rejected(f"{objective.curve} {detail}") from None


def minimized(problem: Problem, values: Floats) -> Floats:
    """(n, outputs) to (n, objectives), with every goal turned into minimizing."""
    return values[:, : len(problem.objectives)] * problem.signs


def excesses(problem: Problem, values: Floats) -> Floats:
    """(n, outputs) to (n, bounds): how far past each constraint's min and max. Feasible is at most 0 throughout."""
    names = problem.output_names
    bounds = [
        (names.index(constraint.name), sign, bound)
        for constraint in problem.constraints
        for sign, bound in zip((-1.0, 1.0), constraint.limits, strict=True)
        if bound is not None
    ]
    columns, signs, limits = np.array(bounds).reshape(-1, 3).T
    with np.errstate(over="ignore"):
        return np.clip((values[:, columns.astype(int)] - limits) * signs, -WORST_EXCESS, WORST_EXCESS)


def violations(problem: Problem, values: Floats) -> Floats:
    """(n,): the sum of each row's positive excesses; 0 is feasible."""
    return np.maximum(excesses(problem, values), 0).sum(axis=1)

"""Writes the gate's verdict, and what a solver said, into rows that any database can store."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from optserver.core import gate
from optserver.core.arrays import Floats
from optserver.core.gate import Verdict
from optserver.core.problem import Problem
from optserver.runs.models import Evaluation
from optserver.runs.models.evaluation import pack

SETTLED_FIELDS = ("status", "reason", "values", "outputs", "other_outputs", "seconds", "finished_at", "pruning")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")  # PostgreSQL refuses NUL; UTF-8 has no lone surrogates


def judge(
    problem: Problem,
    outputs: Mapping[str, Any] | None,
    reason: str = "",
    point: Floats | None = None,
    *,
    is_earlier: bool = False,
) -> Verdict:
    """The gate's verdict; where there are no outputs, the reason that came instead."""
    if outputs is None and reason:
        return Verdict(reason=reason[: gate.REASON_LENGTH])
    return gate.judge(problem, outputs, point, is_earlier=is_earlier, is_arriving=True)


def settle(evaluation: Evaluation, verdict: Verdict, outputs: Mapping[str, Any] | None, seconds: float | None) -> None:
    """Sets `SETTLED_FIELDS`, without saving."""
    evaluation.status = Evaluation.Status.FAILED if verdict.values is None else Evaluation.Status.OK
    evaluation.reason = storable(verdict.reason)
    evaluation.values = None if verdict.values is None else pack(verdict.values)
    evaluation.outputs = storable({**outputs, **verdict.computed} if outputs and verdict.computed else outputs)
    evaluation.other_outputs = storable(verdict.other_outputs) or None
    evaluation.seconds, evaluation.finished_at = seconds, timezone.now()
    evaluation.pruning = None


def comparable(stored: Any) -> Any:
    """A JSON value with floats for numbers. PostgreSQL gives 2.5e25 back as an integer, which differs from it."""
    return json.loads(json.dumps(stored), parse_int=float)


def storable(value: Any) -> Any:
    """The same text or JSON value, with non-finite numbers as text and no character that a database refuses."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, Mapping):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value

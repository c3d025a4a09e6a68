"""The analyses that a run's page asks for, shared among its viewers and never costing more than a share of the time."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any
from uuid import UUID

from pydantic_core import to_json

from optserver.findings import agreement, analysis, failure_causes, stall
from optserver.findings.fit import describe_fit
from optserver.runs import events
from optserver.runs.models import Run

Analysis = Callable[[Run], Any]

FOR_MEMBERS: dict[str, Analysis] = {
    "failures": failure_causes.failures,
    "importance": analysis.importance,
    "fit": describe_fit,
    "stall": stall.describe_stall,
    "accuracy": analysis.accuracy,
    "fidelities": agreement.compare_levels,
}
FOR_GUESTS = FOR_MEMBERS | {"failures": partial(failure_causes.failures, with_logs=False)}
REST = 20  # while a run is running, an answer stands for this many times as long as it took to find


@dataclass
class _CachedAnalysis:
    lock: threading.Lock = field(default_factory=threading.Lock)
    cursor: int = -1
    until: float = 0.0
    content: bytes = b""


@lru_cache(maxsize=256)
def _find_cached(run_id: UUID, analyse: Analysis) -> _CachedAnalysis:
    return _CachedAnalysis()


def finding(run: Run, analyse: Analysis) -> bytes:
    """JSON: the `answer`, the `cursor` that it stands for, and the seconds to `wait` before a newer one can be had."""
    kept = _find_cached(run.pk, analyse)
    with kept.lock:
        cursor, started = events.cursor(run.pk), time.monotonic()
        if cursor != kept.cursor and (started >= kept.until or run.state != Run.State.RUNNING):
            kept.content = to_json(analyse(run), inf_nan_mode="null")
            kept.cursor, kept.until = cursor, started + (REST + 1) * (time.monotonic() - started)
        wait = max(kept.until - time.monotonic(), 0)
        return b'{"cursor":%d,"wait":%.3f,"answer":%b}' % (kept.cursor, wait, kept.content)

"""What the results of a stored run are ranked by when its solver may be noisy. core/noise.py has the rule.

Finding that out may fit models. An answer is therefore kept for as long as the results that it rests on are the same.
"""

import hashlib
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Self
from uuid import UUID

import numpy as np
from django.db.models import QuerySet

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.noise import assess
from optserver.core.stopping.stall import Stall, measure_stall
from optserver.runs import replay
from optserver.runs.models import Evaluation, Run

if TYPE_CHECKING:  # results ask for their ranking
    from optserver.runs.results import Results


@dataclass(frozen=True)
class Ranking:
    """A row an evaluation."""

    withheld: Bools
    """Is feasible, but may not lead: an outlier, a repeat, or a design that is estimated to be infeasible."""
    estimates: Floats
    """(n, objectives), minimized. NaN without noise, and far from the best designs."""
    stds: Floats
    outliers: Bools
    repeat_of: Ints
    """The number of the first evaluation with the same design; 0 for that one itself."""
    is_erratic: bool = False
    """Whether the solver has disagreed with itself, or is declared to be noisy."""
    stall: Stall | None = None
    """Of the whole run, if the solver is erratic: it then rests on the same models."""

    @classmethod
    def as_measured(cls, count: int, objectives: int) -> Self:
        nothing, none = np.broadcast_to(np.nan, (count, objectives)), np.zeros(count, dtype=bool)
        return cls(none, nothing, nothing, none, np.zeros(count, dtype=np.int64))

    def select(self, rows: Ints) -> "Ranking":
        estimates, stds = self.estimates[rows], self.stds[rows]
        return Ranking(self.withheld[rows], estimates, stds, self.outliers[rows], self.repeat_of[rows], self.is_erratic)


@dataclass
class _Kept:
    lock: threading.Lock = field(default_factory=threading.Lock)  # viewers who ask at once share one fit
    ranking: Ranking | None = None


def allows_for_noise(run: Run) -> bool:
    """Whether it may hold several results of a design, and be ranked by estimates.

    Only `auto` repeats a design, but any run may have taken over repeats from an earlier one.
    """
    settings = run.problem.run
    if settings.noisy is not None or settings.algorithm == "auto":
        return settings.noisy is not False
    count = _find_earlier(run.pk).count()
    return count > 1 and _has_earlier_repeats(run.pk, count)


def _find_earlier(run_id: UUID) -> QuerySet[Evaluation]:
    return Evaluation.objects.filter(run=run_id, generation=0, origin=Evaluation.Origin.EARLIER)


@lru_cache(maxsize=256)
def _has_earlier_repeats(run_id: UUID, count: int) -> bool:
    return _find_earlier(run_id).values("point", "fidelity").distinct().count() < count


def rank(run: Run, found: "Results") -> Ranking:
    """`found` is the whole run."""
    kept = _keep(_digest(run, found))
    with kept.lock:
        if kept.ranking:
            return kept.ranking
        history = replay.build_history(found)
        assessment = assess(history, run.has_ended)
        repeat_of = np.zeros(len(found), dtype=np.int64)
        repeat_of[assessment.repeats.rows] = history.designs[assessment.repeats.rows] + 1
        kept.ranking = Ranking(
            history.feasible & ~assessment.contenders,
            assessment.estimates,
            assessment.stds,
            assessment.outliers,
            repeat_of,
            assessment.is_erratic,
            measure_stall(history, found.problem.run.stall_tolerance) if assessment.is_erratic else None,
        )
        return kept.ranking


@lru_cache(maxsize=256)
def _keep(digest: bytes) -> _Kept:
    return _Kept()


def _digest(run: Run, found: "Results") -> bytes:
    """Stays the same when a solver only starts, or someone writes a note."""
    digest = hashlib.sha256(f"{run.pk} {run.has_ended} {run.definition} {found.problem.run.noisy}".encode())
    for array in (found.points, found.values, found.ok, found.excluded, found.is_open, found.costs):
        digest.update(array.tobytes())
    return digest.digest()

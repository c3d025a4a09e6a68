"""What a study has found so far: for each variant, the median and spread of its runs' convergence."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal
from uuid import UUID

import numpy as np
from django.db.models import OuterRef, Subquery

from optserver.coordinator import studies
from optserver.core import limits, study_grid
from optserver.core.analysis.progress import improvements
from optserver.core.analysis.spread import Trace, spread, stations
from optserver.core.arrays import Ints
from optserver.core.front import merged_front
from optserver.dispatch import eligibility
from optserver.findings.analysis import progress_of
from optserver.runs import results
from optserver.runs.models import Event, Run, Study


@dataclass(frozen=True)
class StudyRun:
    id: UUID
    seed: int
    state: str
    """A run's state, or "waiting" for its turn."""
    calls: int
    value: float | None


@dataclass(frozen=True)
class VariantFindings:
    label: str
    settings: dict[str, Any]
    calls: list[int]
    """Numbers of solver calls. The next four lists have an entry for each."""
    counted: list[int]
    """How many runs have got that far."""
    median: list[float | None]
    """Null while too few runs have a feasible design."""
    lower_quartile: list[float | None]
    upper_quartile: list[float | None]
    runs: list[StudyRun]


@dataclass(frozen=True)
class Findings:
    state: Run.State
    message: str
    measure: Literal["best", "hypervolume"]
    """The best feasible value or, for several objectives, the hypervolume as a share of one box round all fronts."""
    title: str
    higher_is_better: bool
    calls: int
    budget: int
    variants: list[VariantFindings]

    def ranked(self) -> list[VariantFindings]:
        """By their latest median, the best first."""

        def merit(variant: VariantFindings) -> float:
            median = variant.median[-1] if variant.median else None
            return math.inf if median is None else -median if self.higher_is_better else median

        return sorted(self.variants, key=merit)


@dataclass(frozen=True)
class _Digest:
    """All of a run that its convergence depends on."""

    advances: results.Results
    calls: dict[int, int]
    """For each of their numbers: the solver calls spent by then."""
    finished: int


def findings(study: Study) -> Findings:
    last_event = Event.objects.filter(run=OuterRef("pk")).order_by("-number").values("number")[:1]
    runs = list(studies.runs_of(study).annotate(cursor=Subquery(last_event)))
    digests = [_digest(run, run.cursor) for run in runs]
    problem = digests[0].advances.problem if runs else study.project.problem
    single = len(problem.objectives) == 1
    sign = problem.signs[0] if single else -1.0
    members: list[list[tuple[StudyRun, Trace]]] = [[] for _ in study.variants]
    progresses = progress_of([digest.advances for digest in digests]) if runs else []
    for run, digest, progress in zip(runs, digests, progresses, strict=True):
        calls = np.array([digest.calls[number] for number in progress.evaluations], dtype=np.int64)
        trace = Trace(calls, sign * np.array(progress.values), _reach(run, digest))
        seed, state = study.settings_at(run.place)["seed"], "waiting" if run.waiting else run.state
        described = StudyRun(run.pk, seed, state, digest.finished, progress.values[-1] if progress.values else None)
        members[run.place % len(members)].append((described, trace))
    return Findings(
        state=(state := studies.state(study)),
        message=_message(runs, state),
        measure="best" if single else "hypervolume",
        title=f"Best {problem.objectives[0].name}" if single else "Hypervolume",
        higher_is_better=bool(sign < 0),
        calls=sum(digest.finished for digest in digests),
        budget=sum(digest.advances.problem.run.budget for digest in digests),
        variants=[
            _of_variant(variant, own, sign, math.inf if single else 0.0)
            for variant, own in zip(study.variants, members, strict=True)
        ],
    )


def _reach(run: Run, digest: _Digest) -> int:
    """A run that has come to its own end keeps its last value for the rest of its budget."""
    is_over = run.state in (Run.State.FINISHED, Run.State.FAILED) and not run.waiting
    return max(digest.advances.problem.run.budget if is_over else digest.finished, *digest.calls.values(), 0)


def _message(runs: Sequence[Run], state: str) -> str:
    if state == Run.State.RUNNING:
        first = next((run for run in runs if run.state == state), None)
        return (
            eligibility.remark(first, 0) if first and not eligibility.slots_for(first, eligibility.available()) else ""
        )
    return next((run.message for run in runs if run.state == state != Run.State.FINISHED and run.message), "")


def _of_variant(
    variant: study_grid.Variant, members: list[tuple[StudyRun, Trace]], sign: float, worst: float
) -> VariantFindings:
    found = spread([trace for _, trace in members], worst)
    lower, median, upper = (_finite(row) for row in (sign * found.quartiles + 0.0)[:: int(sign)].tolist())
    runs = [run for run, _ in members]
    return VariantFindings(
        study_grid.label(variant), variant, found.calls.tolist(), found.runs.tolist(), median, lower, upper, runs
    )


def _finite(values: Iterable[float]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values]


@lru_cache(maxsize=2 * limits.STUDY_RUNS)
def _digest(run: Run, cursor: int) -> _Digest:
    """Kept for each event cursor, so that a page which follows a study reads only the runs that have changed."""
    found = results.load(run)
    rows, costly = _advances(found), found.own
    calls = dict(zip(found.numbers[rows].tolist(), np.cumsum(costly)[rows].tolist(), strict=True))
    return _Digest(results.load(run, calls), calls, int(found.calls.sum()))


def _advances(found: results.Results) -> Ints:
    """The rows that have been the best or, at one of the stations, on the front."""
    rows = np.flatnonzero(found.feasible & ~found.excluded)
    if found.objectives.shape[1] == 1:
        return rows[improvements(found.objectives[rows, 0])]
    front = ever = rows[:0]
    for start, end in pairwise([0, *stations(len(rows))]):
        front = merged_front(found.objectives, front, rows[start:end])
        ever = np.union1d(ever, front)
    return ever


def as_csv(found: Findings) -> str:
    """A row for each variant and number of solver calls."""
    keys = list(dict.fromkeys(key for variant in found.variants for key in variant.settings))
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*keys, "evaluations", "runs", "median", "lower_quartile", "upper_quartile"])
    for v in found.variants:
        settings = [str(v.settings.get(key, "")).lower() for key in keys]
        rows = zip(v.calls, v.counted, v.median, v.lower_quartile, v.upper_quartile, strict=True)
        writer.writerows([*settings, *row] for row in rows)
    return text.getvalue()

"""What a study has found so far: for each variant, the median and spread of its runs' convergence."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal
from uuid import UUID

import numpy as np

from optserver.coordinator import studies
from optserver.core import limits, study_grid
from optserver.core.analysis.progress import improvements
from optserver.core.analysis.spread import Convergence, spread, stations
from optserver.core.arrays import Ints
from optserver.core.front import merged_front
from optserver.dispatch import eligibility
from optserver.findings import run_summaries
from optserver.findings.analysis import progress_of
from optserver.runs import events, results
from optserver.runs.models import Run, Study
from optserver.runs.ranking import rank


@dataclass(frozen=True)
class StudyRun:
    id: UUID
    seed: int
    state: str
    """A run's state, or "waiting" for its turn."""
    calls: int
    value: float | None
    """After its variant's `compared_at` solver calls, or as far as it has got."""
    is_counted: bool
    """Whether it has got as far as `compared_at`."""


@dataclass(frozen=True)
class VariantFindings:
    label: str
    settings: dict[str, Any]
    compared_at: int
    """The number of solver calls after which the variants are ranked. Later results take no part."""
    calls: list[int]
    """Numbers of solver calls. The next four lists have an entry for each."""
    counted: list[int]
    """How many runs have got that far."""
    median: list[float | None]
    """Null while too few runs have a feasible design."""
    lower_quartile: list[float | None]
    upper_quartile: list[float | None]
    runs: list[StudyRun]

    @property
    def is_ranked(self) -> bool:
        return any(run.is_counted for run in self.runs)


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
        """By their median at `compared_at`, the best first. Those with no run that far come last."""

        def merit(variant: VariantFindings) -> tuple[bool, float]:
            if not variant.is_ranked or (median := variant.median[-1]) is None:
                return not variant.is_ranked, math.inf
            return False, -median if self.higher_is_better else median

        return sorted(self.variants, key=merit)


@dataclass(frozen=True)
class _Digest:
    """All of a run that its convergence depends on."""

    advances: results.Results
    calls: dict[int, int]
    """For each of their numbers: the solver calls spent by then."""


def findings(study: Study) -> Findings:
    runs = list(events.with_cursors(studies.runs_of(study)))
    counts = _choose_counts(study, runs)
    digests = _digest_alike(runs, counts)
    problem = digests[0].advances.problem if runs else study.project.problem
    single = len(problem.objectives) == 1
    sign = problem.signs[0] if single else -1.0
    members: list[list[tuple[StudyRun, Convergence]]] = [[] for _ in study.variants]
    progresses = progress_of([digest.advances for digest in digests]) if runs else []
    for run, digest, progress in zip(runs, digests, progresses, strict=True):
        calls = np.array([digest.calls[number] for number in progress.evaluations], dtype=np.int64)
        variant = run.place % len(members)
        reach = min(max([_reach(run), *digest.calls.values()]), counts[variant])
        seed, state = study.settings_at(run.place)["seed"], "waiting" if run.waiting else run.state
        value = progress.values[-1] if progress.values else None
        described = StudyRun(run.pk, seed, state, run_summaries.of(run).finished, value, 0 < reach == counts[variant])
        members[variant].append((described, Convergence(calls, sign * np.array(progress.values), reach)))
    measure = f"Best {problem.objectives[0].name}" if single else "Hypervolume"
    return Findings(
        state=(state := studies.state(study)),
        message=_message(runs, state),
        measure="best" if single else "hypervolume",
        title=f"{measure}, estimated" if any(progress.is_estimated for progress in progresses) else measure,
        higher_is_better=bool(sign < 0),
        calls=sum(run_summaries.of(run).finished for run in runs),
        budget=sum(run_summaries.of(run).budget for run in runs),
        variants=[
            _of_variant(variant, count, own, sign, math.inf if single else 0.0)
            for variant, count, own in zip(study.variants, counts, members, strict=True)
        ],
    )


def _choose_counts(study: Study, runs: Sequence[Run]) -> list[int]:
    """For each variant, the solver calls at which to compare it.

    That is the count which every finished run has reached or, until one has finished, every run that has begun.
    A study that varies the budget has such a count for each budget.
    """
    budgets = [variant.get("budget") for variant in study.variants]
    counts = {}
    for budget in set(budgets):
        rivals = [run for run in runs if budgets[run.place % len(budgets)] == budget and _reach(run)]
        counts[budget] = min(map(_reach, list(filter(_is_over, rivals)) or rivals), default=0)
    return [counts[budget] for budget in budgets]


def _is_over(run: Run) -> bool:
    return run.state in (Run.State.FINISHED, Run.State.FAILED) and not run.waiting


def _reach(run: Run) -> int:
    """A run that has come to its own end keeps its last value for the rest of its budget."""
    summary = run_summaries.of(run)
    return max(summary.budget, summary.finished) if _is_over(run) else summary.finished


def _message(runs: Sequence[Run], state: str) -> str:
    if state == Run.State.RUNNING:
        first = next((run for run in runs if run.state == state), None)
        return (
            eligibility.remark(first, 0) if first and not eligibility.slots_for(first, eligibility.available()) else ""
        )
    return next((run.message for run in runs if run.state == state != Run.State.FINISHED and run.message), "")


def _of_variant(
    variant: study_grid.Variant, count: int, members: list[tuple[StudyRun, Convergence]], sign: float, worst: float
) -> VariantFindings:
    found = spread([trace for _, trace in members], worst)
    lower, median, upper = (_finite(row) for row in (sign * found.quartiles + 0.0)[:: int(sign)].tolist())
    runs = [run for run, _ in members]
    return VariantFindings(
        study_grid.label(variant), variant, count, found.calls.tolist(), found.runs.tolist(), median, lower, upper, runs
    )


def _finite(values: Iterable[float]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values]


def _digest_alike(runs: Sequence[Run], counts: list[int]) -> list[_Digest]:
    """The runs share a solver. If one knows it to be noisy, all are ranked so, or the luckiest result would win."""
    digests = [_digest(run, counts[run.place % len(counts)], False) for run in runs]
    knows_noise = [digest.advances.ranking.is_erratic for digest in digests]
    if not any(knows_noise):
        return digests
    return [
        digest if knows else _digest(run, counts[run.place % len(counts)], True)
        for run, digest, knows in zip(runs, digests, knows_noise, strict=True)
    ]


@events.cached_until_changed(maxsize=4 * limits.STUDY_RUNS)
def _digest(run: Run, most_calls: int, assumes_noise: bool) -> _Digest:
    """Kept, so that a page which follows a study reads only the runs that have changed."""
    found = results.load(run)
    if assumes_noise and len(found):
        noisy = replace(found, problem=found.problem.with_settings({"noisy": True}))
        found = replace(found, known_ranking=rank(run, noisy))
    spent = found.spent
    rows = _advances(found, np.flatnonzero(found.contenders & (spent <= most_calls)))
    calls = dict(zip(found.numbers[rows].tolist(), spent[rows].tolist(), strict=True))
    return _Digest(found.select(rows), calls)


def _advances(found: results.Results, rows: Ints) -> Ints:
    """Those of the rows that have been the best or, at one of the stations, on the front."""
    if found.objectives.shape[1] == 1:
        return rows[improvements(found.rank_values[rows, 0])]
    front = ever = rows[:0]
    for start, end in pairwise([0, *stations(len(rows))]):
        front = merged_front(found.rank_values, front, rows[start:end])
        ever = np.union1d(ever, front)
    return ever


def as_csv(found: Findings) -> str:
    """A row for each variant and number of solver calls."""
    keys = list(dict.fromkeys(key for variant in found.variants for key in variant.settings))
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*keys, *study_grid.EXPORT_COLUMNS])
    for v in found.variants:
        settings = [str(v.settings.get(key, "")).lower() for key in keys]
        rows = zip(v.calls, v.counted, v.median, v.lower_quartile, v.upper_quartile, strict=True)
        writer.writerows([*settings, *row] for row in rows)
    return text.getvalue()

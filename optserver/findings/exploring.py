"""A run's models, kept for as long as its results are the same. Nothing that they predict is stored."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import numpy as np

from optserver.core.arrays import Bools, Ints
from optserver.core.prediction.explorer import Explorer
from optserver.core.prediction.slices import Slicer
from optserver.runs import replay, results
from optserver.runs.models import Run

MOST_KEPT = 4  # runs; a process of 1,000 results takes 8 MB
CHUNK_ROWS = 200  # whose outputs, curves and all, are read at once


@dataclass(frozen=True)
class RunModels:
    version: str
    """Stands for the results that they have learned from."""
    explorer: Explorer
    slicer: Slicer


_kept: OrderedDict[tuple[UUID, str], RunModels] = OrderedDict()
_lock = threading.Lock()


def models_of(run: Run, version: str = "") -> RunModels:
    """Of the results so far. A page names the `version` that it has, so that no new result makes a slider wait."""
    if kept := _find_kept(run, version):
        return kept
    found = results.load(run)
    version = describe_version(found)
    if kept := _find_kept(run, version):
        return kept
    history = replay.build_history(replace(found, excluded=_find_left_out(found)))
    explorer = Explorer(history, lambda rows: _read_outputs(run, rows))
    models = RunModels(version, explorer, Slicer(explorer.predictor))
    with _lock:
        models = _kept.setdefault((run.pk, version), models)
        if len(_kept) > MOST_KEPT:
            _kept.popitem(last=False)
    return models


def describe_version(found: results.Results) -> str:
    """Stays the same when a design is only queued, or the budget changes.

    People may correct an output that is not among the values, so in a manual run every change counts.
    """
    rows = np.flatnonzero((found.ok | found.failed) & ~_find_left_out(found))
    revision = np.array(found.run.revision if found.problem.is_manual else 0)
    parts = rows, found.points[rows], found.values[rows], revision
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]


def _find_left_out(found: results.Results) -> Bools:
    """Also a first surprise, which the run's page keeps off the front until it has been solved again."""
    ranking = found.ranking
    return found.excluded | (ranking.withheld & ranking.outliers & (not ranking.is_erratic))


def _find_kept(run: Run, version: str) -> RunModels | None:
    with _lock:
        if kept := _kept.get((run.pk, version)):
            _kept.move_to_end((run.pk, version))
        return kept


def _read_outputs(run: Run, rows: Ints) -> Iterator[Mapping[str, Any]]:
    for start in range(0, len(rows), CHUNK_ROWS):
        stored = run.evaluations.filter(number__in=(rows[start : start + CHUNK_ROWS] + 1).tolist()).order_by("number")
        yield from (outputs or {} for outputs in stored.values_list("outputs", flat=True))

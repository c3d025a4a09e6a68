"""What solvers have shown on their way. An attempt holds its latest message."""

from functools import lru_cache
from uuid import UUID

from django.db.models import QuerySet

from optserver.core.checkpoints import ProgressTable
from optserver.runs.models import Attempt
from optserver_worker.progress import SolverProgress

KEPT_TABLES = 1000  # of up to 160 KB, and mostly a tenth of that
_FINAL = (Attempt.State.OK, Attempt.State.FAILED, Attempt.State.PRUNED)


def store(lease: UUID, progress: SolverProgress) -> None:
    Attempt.objects.filter(pk=lease).update(progress=progress.model_dump())


def load_tables(attempts: QuerySet[Attempt]) -> dict[int, dict[str, ProgressTable]]:
    """By the evaluation's number, and then by case. Of several attempts: the one that succeeded, or got furthest."""
    rows = attempts.filter(progress__isnull=False).values_list("pk", "evaluation__number", "case", "state")
    loaded = [
        (state == Attempt.State.OK, _read_final(lease, state) if state in _FINAL else _read(lease), number, case)
        for lease, number, case, state in rows
    ]
    tables: dict[int, dict[str, ProgressTable]] = {}
    for _, table, number, case in sorted(loaded, key=lambda entry: (entry[0], entry[1].steps[-1])):
        tables.setdefault(number, {})[case] = table
    return tables


def _read(lease: UUID) -> ProgressTable:
    stored = Attempt.objects.values_list("progress", flat=True).get(pk=lease)
    return ProgressTable.of(SolverProgress.model_validate(stored))


@lru_cache(KEPT_TABLES)
def _read_final(lease: UUID, state: str) -> ProgressTable:
    """A pruned attempt that reports after all gets another state, and is then read again."""
    return _read(lease)

"""Counts a run's running time while a coordinator attends to it, so that downtime and the wall clock play no part."""

import time

from django.db.models import F
from django.utils import timezone

from optserver.runs.models import Attempt, Run

SAVE_SECONDS = 1.0  # so much running time may go uncounted at a pause or a crash
LONGEST_IDLE = 5.0  # a coordinator looks every second; one that idled for longer was suspended, or lost its database


class Stopwatch:
    def __init__(self, run: Run) -> None:
        self._run_id = run.pk
        self._saved_at, self._cpu_at = time.monotonic() - _measure_head_start(run), time.process_time()

    @property
    def unsaved(self) -> float:
        """Seconds that `Run.seconds` still lacks."""
        return min(time.monotonic() - self._saved_at, time.process_time() - self._cpu_at + LONGEST_IDLE)

    def save(self) -> None:
        seconds = self.unsaved
        self._saved_at, self._cpu_at = time.monotonic(), time.process_time()
        Run.objects.filter(pk=self._run_id, state=Run.State.RUNNING).update(seconds=F("seconds") + seconds)

    def save_if_due(self) -> None:
        if self.unsaved >= SAVE_SECONDS:
            self.save()


def _measure_head_start(run: Run) -> float:
    """A table's designs need no step, so workers may have solved them all before the run has its first turn."""
    first = None if run.seconds else Attempt.objects.filter(evaluation__run=run).order_by("started_at").first()
    return max((timezone.now() - first.started_at).total_seconds(), 0) if first else 0.0

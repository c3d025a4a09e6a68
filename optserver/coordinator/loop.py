"""The process that advances runs. It holds each by a lease, and gives each its turns."""

import math
import threading
import time
import uuid
from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import Count, Q
from django.utils import timezone

from optserver.coordinator import disk, ownership, studies
from optserver.coordinator.parallel_turns import ParallelTurns
from optserver.coordinator.turns import Turns, find_open, note_outage
from optserver.dispatch import celery_notification, eligibility, seats
from optserver.runs import experiments
from optserver.runs.models import Checkpoint, Run, Worker
from optserver.storage import wakeups


class Coordinator:
    def __init__(self, only: set[UUID] | None = None, name: UUID | None = None, in_parallel: bool = False) -> None:
        """Advances the server's runs, or `only` some runs or studies that this process owns.

        One that replaces a dead coordinator takes its `name`, and so waits for none of its leases.
        `in_parallel` takes the turns in other processes, so that `tick` does not wait for them.
        """
        self._only, self._name = only, name or uuid.uuid4()
        self._turns = ParallelTurns() if in_parallel else Turns()
        self._renew_at: dict[UUID, float] = {}

    def serve(self, stop: threading.Event) -> None:
        if settings.REDIS_URL:
            threading.Thread(target=celery_notification.serve, args=[stop], name="celery", daemon=True).start()
        woken = threading.Event()
        with wakeups.listening(woken.set, wakeups.COORDINATOR):
            while not stop.is_set():
                woken.clear()
                try:
                    self.tick()
                except (DatabaseError, InterfaceError) as error:
                    self._keep_only(())
                    note_outage(error)
                woken.wait(wakeups.PATIENCE)
        connection.close()

    def tick(self) -> None:
        """Gives every running run its turn."""
        if self._only is None:
            ownership.pause_orphans()
        ours = Run.objects.filter(owned=False) if self._only is None else Run.objects.within(*self._only)
        studies.admit(ours)
        running = ours.filter(state=Run.State.RUNNING).select_related("project")
        runs = list(running.defer("project__definition", "project__files").order_by("created_at"))
        self._keep_only({run.pk for run in runs})
        if not runs or not disk.has_room(runs):
            return
        slots = _share_slots(runs, eligibility.available())
        held = [run for run in runs if self._only is not None or self._hold(run)]
        self._turns.give({run: _count_designs(run, slots[run.pk]) for run in held})

    def _keep_only(self, run_ids: Collection[UUID]) -> None:
        self._renew_at = {run_id: due for run_id, due in self._renew_at.items() if run_id in run_ids}
        self._turns.keep_only(run_ids)

    def _hold(self, run: Run) -> bool:
        """Takes or renews the lease. It only spares work: a step also checks that nobody else took it first."""
        if time.monotonic() < self._renew_at.get(run.pk, -math.inf):
            return True
        now, term = timezone.now(), timedelta(seconds=settings.LEASE_SECONDS / 4)
        has_lapsed = ~Q(held_until__range=(now, now + 2 * term))  # if it ends later, the clock was set back
        free = Checkpoint.objects.filter(Q(holder=self._name) | Q(holder=None) | has_lapsed, run=run)
        if not free.update(holder=self._name, held_until=now + term):
            if run.pk in self._renew_at:
                self._keep_only(self._renew_at.keys() - {run.pk})
            return False
        self._renew_at[run.pk] = time.monotonic() + term.total_seconds() / 3
        return True


def _count_designs(run: Run, slots: int) -> int:
    """How many evaluations fill that many slots. With cases it takes one more, as a design's cases end unevenly."""
    if run.problem.is_manual:
        return experiments.count_suggestions(run)
    cases, slots = len(run.problem.cases), seats.limit_to_owned(run, slots)
    return min(math.ceil(slots / cases) + 1, slots) if cases else slots


def _share_slots(runs: list[Run], workers: list[Worker]) -> dict[UUID, int]:
    """How many slots each run may count on: an even share of each of its workers, or more while some stand idle."""
    serving = {run.pk: {worker for worker in workers if eligibility.may_serve(worker, run)} for run in runs}
    open_counts = dict(find_open(runs).values_list("run").annotate(Count("pk"))) if len(runs) > 1 else {}
    shares = {}
    for run_id, own in serving.items():
        rivals = [other for other, theirs in serving.items() if own & theirs]
        total = sum(worker.slots for worker in own)
        taken = sum(open_counts.get(other, 0) for other in rivals if other != run_id)
        shares[run_id] = max(math.ceil(total / max(len(rivals), 1)), total - taken)
    return shares

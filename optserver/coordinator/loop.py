"""The process that advances runs. It holds each by a lease, and gives each one step in turn."""

import logging
import math
import threading
import time
import uuid
from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import Q
from django.utils import timezone

from optserver.coordinator import disk, ownership, studies
from optserver.coordinator.stepping import Stale, Stepper
from optserver.dispatch import celery_notification, eligibility, seats
from optserver.runs import experiments, lifecycle
from optserver.runs.models import Checkpoint, Evaluation, Run, Worker
from optserver.storage import wakeups

logger = logging.getLogger(__name__)


class Coordinator:
    def __init__(self, only: set[UUID] | None = None, name: UUID | None = None) -> None:
        """Advances the server's runs, or `only` some runs or studies that this process owns.

        One that replaces a dead coordinator takes its `name`, and so waits for none of its leases.
        """
        self._only, self._name = only, name or uuid.uuid4()
        self._steppers: dict[UUID, Stepper] = {}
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
                    logger.warning("The database is not answering, so runs wait: %s", error)
                    self._steppers.clear()
                    connection.close()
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
        self._steppers = {run.pk: self._steppers[run.pk] for run in runs if run.pk in self._steppers}
        if not runs or not disk.has_room(runs):
            return
        still_open: dict[UUID, list[int]] = defaultdict(list)
        for run_id, number in Evaluation.objects.filter(status__in=Evaluation.OPEN).values_list("run", "number"):
            still_open[run_id].append(number)
        slots = _share_slots(runs, eligibility.available(), still_open)
        for run in runs:
            if self._only is not None or self._hold(run):
                self._advance(run, still_open[run.pk], _count_designs(run, slots[run.pk]))

    def _advance(self, run: Run, still_open: list[int], slots: int) -> None:
        stepper = self._steppers.pop(run.pk, None)  # put back only if it is sure to match the database
        try:
            if stepper is None or stepper.run.revision != run.revision:
                stepper = Stepper(run, stepper.stopwatch if stepper else None)
            stepper.run = run
            stepper.advance(still_open, slots)
            self._steppers[run.pk] = stepper
        except Stale:
            wakeups.notify(wakeups.COORDINATOR)
        except (DatabaseError, InterfaceError) as error:
            if not disk.ran_out(error):
                raise
            disk.pause([run])
        except Exception as error:
            logger.exception("Run %s cannot take its next step", run.pk)
            lifecycle.pause(run, f"The next step failed ({type(error).__name__}: {error}). No result is lost.")

    def _hold(self, run: Run) -> bool:
        """Takes or renews the lease. It only spares work: a step also checks that nobody else took it first."""
        if run.pk in self._steppers and time.monotonic() < self._renew_at[run.pk]:
            return True
        now, term = timezone.now(), timedelta(seconds=settings.LEASE_SECONDS / 4)
        has_lapsed = ~Q(held_until__range=(now, now + 2 * term))  # if it ends later, the clock was set back
        free = Checkpoint.objects.filter(Q(holder=self._name) | Q(holder=None) | has_lapsed, run=run)
        if not free.update(holder=self._name, held_until=now + term):
            self._steppers.pop(run.pk, None)
            return False
        self._renew_at[run.pk] = time.monotonic() + term.total_seconds() / 3
        return True


def _count_designs(run: Run, slots: int) -> int:
    """How many evaluations fill that many slots. With cases it takes one more, as a design's cases end unevenly."""
    if run.problem.is_manual:
        return experiments.count_suggestions(run)
    cases, slots = len(run.problem.cases), seats.limit_to_owned(run, slots)
    return min(math.ceil(slots / cases) + 1, slots) if cases else slots


def _share_slots(runs: list[Run], workers: list[Worker], still_open: dict[UUID, list[int]]) -> dict[UUID, int]:
    """How many slots each run may count on: an even share of each of its workers, or more while some stand idle."""
    serving = {run.pk: {worker for worker in workers if eligibility.may_serve(worker, run)} for run in runs}
    shares = {}
    for run_id, own in serving.items():
        rivals = [other for other, theirs in serving.items() if own & theirs]
        total = sum(worker.slots for worker in own)
        taken = sum(len(still_open[other]) for other in rivals if other != run_id)
        shares[run_id] = max(math.ceil(total / max(len(rivals), 1)), total - taken)
    return shares

"""Notices what no change of state announces: a run that has stalled, or that waits for a worker."""

import time
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q

from optserver.dispatch import eligibility
from optserver.findings.stall import find_stall
from optserver.runs import outbox
from optserver.runs.allowance import Allowance
from optserver.runs.models import Occasion, Run, Subscription


class Watcher:
    def __init__(self) -> None:
        self._waiting_since: dict[UUID, float] = {}
        self._allowance = Allowance()

    def look(self) -> None:
        self._look_for_waits()
        if self._allowance.is_left:
            with self._allowance.spend():
                self._look_for_stalls()

    def _look_for_waits(self) -> None:
        """A worker that only restarts is back within a lease's time. One wait is told of once, until a result comes."""
        runs, now = _find_watched(Occasion.WAITS), time.monotonic()
        workers = eligibility.available() if runs else []
        waiting = [run for run in runs if not run.problem.is_manual and not eligibility.slots_for(run, workers)]
        self._waiting_since = {run.pk: self._waiting_since.get(run.pk, now) for run in waiting}
        for run in waiting:
            if now - self._waiting_since[run.pk] >= settings.LEASE_SECONDS:
                outbox.tell(run, Occasion.WAITS, "is waiting for a worker", since=outbox.count_finished(run))

    def _look_for_stalls(self) -> None:
        """A study's runs are meant to use their whole budget. A stall is told of once, until the run gains again."""
        for run in _find_watched(Occasion.STALLS):
            if not run.study_id and (stall := find_stall(run)):
                state = f"is no longer improving since evaluation {stall.since}"
                outbox.tell(run, Occasion.STALLS, state, since=stall.since)


def _find_watched(occasion: Occasion) -> list[Run]:
    is_about_it = Q(run=None) | Q(run=OuterRef("pk"))
    subscriptions = Subscription.objects.filter(is_about_it, project=OuterRef("project"), occasion=occasion)
    running = Run.objects.outside_the_bin().filter(Exists(subscriptions), state=Run.State.RUNNING)
    return list(running.select_related("project").defer("project__definition", "project__files"))

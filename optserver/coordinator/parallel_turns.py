"""Takes runs' turns in several processes, so that one run's long step does not hold up another.

A run stays with the process that has its history in memory. It has one to itself while there are enough.
Where runs must share, those behind a long step move to a process that is idle.
"""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Collection, Hashable
from contextlib import closing
from dataclasses import dataclass, field
from uuid import UUID

import psutil
from django.db.models import F

from optserver.coordinator.step_process import StepProcess, TurnOrder
from optserver.coordinator.turns import Shares
from optserver.runs import events, lifecycle
from optserver.runs.models import Run
from optserver.storage import wakeups

logger = logging.getLogger(__name__)

MOST_PROCESSES = 16  # each takes memory and a database connection
LONG_TURN_SECONDS = 0.25  # a run that moves has to read its history again, so it first waits this long
SPARE_AFTER_SECONDS = 10.0  # a process takes a second or two to start, so a run that lasts gets a spare beside it
IDLE_SECONDS = 60.0  # without a run, after which a process ends and frees its memory
MOST_DEATHS = 3  # of processes in a run's turns, in a row
DEADLY = "The next step keeps ending its process, most likely for lack of memory. No result is lost."


@dataclass(eq=False)
class _Place:
    """One process, as its runs see it."""

    runs: set[UUID] = field(default_factory=set)
    remembered: set[UUID] = field(default_factory=set)  # those of its runs that have had a turn here
    current: UUID | None = None
    since: float = field(default_factory=time.monotonic)  # the start or the end of its last turn
    opened_at: float = field(default_factory=time.monotonic)

    @property
    def is_held_up(self) -> bool:
        return self.current is not None and time.monotonic() - self.since > LONG_TURN_SECONDS


class ParallelTurns:
    """`give` returns at once. A thread for each process waits for its turns."""

    def __init__(self, most_processes: int | None = None) -> None:
        self._most = most_processes or min((psutil.cpu_count() or 1) + 1, MOST_PROCESSES)
        self._places: list[_Place] = []
        self._due: dict[UUID, int] = {}  # the slots of each run that waits for a turn, the longest waiting first
        self._given: dict[UUID, tuple[Hashable, float]] = {}  # what each run's last turn was for, and when
        self._deaths: Counter[UUID] = Counter()
        self._changed = threading.Condition()

    def keep_only(self, run_ids: Collection[UUID]) -> None:
        with self._changed:
            self._due = {run_id: slots for run_id, slots in self._due.items() if run_id in run_ids}
            self._given = {run_id: given for run_id, given in self._given.items() if run_id in run_ids}
            for place in self._places:
                place.runs.intersection_update(run_ids)
                place.remembered.intersection_update(run_ids)

    def give(self, shares: Shares) -> None:
        found = events.with_cursors(Run.objects.filter(pk__in=[run.pk for run in shares]))
        cursors = dict(found.values_list("pk", F("cursor")))
        for run, slots in shares.items():
            if self._deaths[run.pk] >= MOST_DEATHS:
                del self._deaths[run.pk]
                lifecycle.pause(run, DEADLY)
            else:
                self.offer(run.pk, (cursors.get(run.pk), slots), slots)

    def offer(self, run_id: UUID, news: Hashable, slots: int) -> None:
        """A run with the same `news` as before gets a turn only now and then, for the rules that watch the clock."""
        now = time.monotonic()
        with self._changed:
            known, given_at = self._given.get(run_id, (None, -math.inf))
            if news != known or now - given_at > wakeups.PATIENCE / 2:
                self._given[run_id], self._due[run_id] = (news, now), slots
                self._settle(run_id)
                self._changed.notify_all()

    def _settle(self, run_id: UUID) -> None:
        """Gives a run a place if it has none, or one of its own if it shares and there is one to be had."""
        home = self._find_home(run_id)
        if not self._is_under_way(run_id) and (home is None or len(home.runs) > 1):
            if empty := self._find_empty():
                self._move(run_id, empty)
            elif home is None:
                self._move(run_id, min(self._places, key=lambda place: (place.is_held_up, len(place.runs))))
        if self._needs_spare():
            self._find_empty()

    def _needs_spare(self) -> bool:
        return any(place.runs and time.monotonic() - place.opened_at > SPARE_AFTER_SECONDS for place in self._places)

    def _find_empty(self) -> _Place | None:
        """Starts a process if it has to, and may."""
        empty = next((place for place in self._places if not place.runs and not place.is_held_up), None)
        if empty is None and len(self._places) < self._most:
            self._places.append(empty := _Place())
            threading.Thread(target=self._serve, args=[empty], name="turns", daemon=True).start()
        return empty

    def _find_home(self, run_id: UUID) -> _Place | None:
        return next((place for place in self._places if run_id in place.runs), None)

    def _is_under_way(self, run_id: UUID) -> bool:
        return any(place.current == run_id for place in self._places)

    def _move(self, run_id: UUID, place: _Place) -> None:
        if home := self._find_home(run_id):
            home.runs.discard(run_id)
            home.remembered.discard(run_id)
        place.runs.add(run_id)

    def _serve(self, place: _Place) -> None:
        try:
            with closing(StepProcess()) as process:
                process.wait_until_ready()
                while order := self._wait_for_order(place):
                    process.take_turn(order)
                    self._deaths.pop(order.run_id, None)
        except (EOFError, OSError) as error:
            logger.warning("A process that takes steps has stopped, and its runs go to another: %r", error)
            self._deaths.update([place.current] if place.current else [])
            time.sleep(wakeups.PATIENCE)  # in case each new one dies at once
        finally:
            with self._changed:
                if place in self._places:
                    self._places.remove(place)

    def _wait_for_order(self, place: _Place) -> TurnOrder | None:
        """None once the process is no longer needed."""
        with self._changed:
            place.current, place.since = None, time.monotonic()
            while (run_id := self._choose_run(place)) is None:
                if not place.runs and time.monotonic() - place.since > IDLE_SECONDS and not self._is_the_spare(place):
                    self._places.remove(place)
                    return None
                self._changed.wait(LONG_TURN_SECONDS if self._due else IDLE_SECONDS)
            order = TurnOrder(run_id, self._due.pop(run_id), set(place.remembered))
            place.current, place.since = run_id, time.monotonic()
            place.remembered.add(run_id)
            return order

    def _is_the_spare(self, place: _Place) -> bool:
        return self._needs_spare() and all(other.runs for other in self._places if other is not place)

    def _choose_run(self, place: _Place) -> UUID | None:
        """One of its own, or else one that waits behind another's long step."""
        waiting = [run_id for run_id in self._due if not self._is_under_way(run_id)]
        if own := next((run_id for run_id in waiting if run_id in place.runs), None):
            return own
        for run_id in waiting:
            if (home := self._find_home(run_id)) is None or home.is_held_up:
                self._move(run_id, place)
                return run_id
        return None

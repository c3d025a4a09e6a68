"""One worker as the server knows it: it claims work while slots are free, and shows that it is alive."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable
from uuid import UUID

from optserver_worker.backends import Outcome, Slots
from optserver_worker.connection import Refused, ServerConnection, TooLarge, Unreachable
from optserver_worker.deadlines import Deadlines
from optserver_worker.errors import Trouble
from optserver_worker.job import LONGEST_WAIT, Claim, Claimed, Heartbeat, Report, WorkerInfo
from optserver_worker.outbox import Outbox
from optserver_worker.progress import SolverProgress

log = logging.getLogger(__name__)

TROUBLE_SECONDS = 10.0  # without claims, after this machine could not run a solver
PRUNING_SECONDS = 0.25  # between looks for new progress of a solver that may be pruned


class WorkerLoop:
    def __init__(
        self, connection: ServerConnection, info: WorkerInfo, slots: Slots, outbox: Outbox, deadlines: Deadlines
    ) -> None:
        # Asks for work and returns the answer. The default holds a claim open until there is some.
        self.seek: Callable[[], Claimed] = lambda: self.claim(LONGEST_WAIT)
        self.slots, self.joined = slots, False
        self._connection, self._info, self._outbox, self._deadlines = connection, info, outbox, deadlines
        self._changed = threading.Condition()
        self._running: dict[UUID, int] = {}  # the number of each lease's evaluation
        self._released: set[UUID] = set()
        self._lost: set[UUID] = set()
        self._may_be_pruned: set[UUID] = set()
        self._progress: dict[UUID, SolverProgress] = {}  # to go with the next heartbeat
        self._beat_now = threading.Event()
        self._heartbeat_seconds = 2.0
        self._trouble = ""
        self._awaits_slot = False
        self._to_report: list[Report] = []  # with the next claim

    def list_threads(self) -> list[Callable[[], None]]:
        """What to run for as long as the worker lives."""
        return [self.claim_forever, self.beat_forever]

    def claim_forever(self) -> None:
        self._outbox.wait_until_empty()  # what a dead worker finished goes first, or it would be handed out again
        while self._deadlines.takes_work():
            with self._changed:
                self._awaits_slot = True
                # A worker that has attached to more jobs than it has slots has reports before it has a free slot.
                self._changed.wait_for(lambda: self._to_report or len(self._running) < self._info.slots)
                self._awaits_slot = False
                reports, self._to_report = self._to_report, []
            if reports:
                self._report_and_claim(reports)
                continue
            if self._trouble:
                self._deadlines.stopping.wait(TROUBLE_SECONDS)
                self._trouble = ""
            if self._deadlines.takes_work():
                self._start(self.seek())

    def beat_forever(self) -> None:
        while not self._deadlines.stopping.is_set():
            self._wait_for_beat()
            self._beat_now.clear()
            if self.joined:
                self._connection.persist(self._beat, self._deadlines.stopping)

    def _wait_for_beat(self) -> None:
        due = time.monotonic() + self._heartbeat_seconds
        while (left := due - time.monotonic()) > 0 and not self._beat_now.wait(min(left, PRUNING_SECONDS)):
            self._progress |= self.slots.progress()
            if not self._may_be_pruned.isdisjoint(self._progress):
                return

    def is_busy(self) -> bool:
        with self._changed:
            return bool(self._running)

    def wait_for_starts(self) -> None:
        """Once the worker is stopping, no job starts after this has returned."""
        with self._changed:
            pass

    def give_all_back(self) -> None:
        """Before the solvers are ended, since a scheduler may kill the worker while one of them takes its time."""
        with self._changed:
            self._released.update(self._running)
        if self._released:
            self.say_farewell()

    def end_solvers(self) -> None:
        self.slots.close()

    def say_farewell(self) -> None:
        with contextlib.suppress(Unreachable, Refused):
            self._beat(leaving=True)

    def claim(self, wait: float) -> Claimed:
        def ask() -> Claimed:
            return self._connection.claim(self._write_claim(wait=wait if self.joined else 0))

        claimed = self._connection.persist(ask, self._deadlines.stopping)
        if not self.joined:
            log.info("%s joined %s with %d slots.", self._info.name, self._connection.server, self._info.slots)
        self.joined, self._heartbeat_seconds = True, claimed.heartbeat_seconds
        return claimed

    def fetch(self, lease: UUID, digest: str, offset: int) -> bytes:
        try:
            return self._connection.persist(
                lambda: self._connection.fetch_part(lease, digest, offset), self._deadlines.stopping
            )
        except Refused as refusal:
            raise Trouble(f"cannot fetch a project file ({refusal})") from None

    def keep(self, lease: UUID, name: str, content: bytes) -> None:
        self._outbox.spool.keep(lease, name, content)

    def finish(self, outcome: Outcome) -> None:
        if isinstance(outcome, Report):
            self._outbox.spool.add(outcome)
            log.info("Evaluation %d took %.3g s. %s", self._running[outcome.lease], outcome.seconds, outcome.reason)
        else:
            self._outbox.spool.discard(outcome.lease)
        self._deadlines.note_finished(outcome.seconds if isinstance(outcome, Report) else 0)
        with self._changed:
            if not isinstance(outcome, Report):
                self._lost.update([outcome.lease] if outcome.is_lost else [])
                self._give_back(outcome.lease, outcome.trouble)
            elif self._awaits_slot and not self._trouble and self._outbox.fits_in_claim(outcome):
                self._outbox.reserve(outcome)
                self._to_report.append(outcome)
            else:
                self._outbox.queue([outcome])
            del self._running[outcome.lease]
            self._may_be_pruned.discard(outcome.lease)
            self._changed.notify_all()

    def _report_and_claim(self, reports: list[Report]) -> None:
        """One request in place of two. If it fails, each half is tried again by itself."""
        try:
            claimed = self._connection.claim(self._write_claim(reports=reports))
        except (Unreachable, Refused):
            self._outbox.release(reports, stored=[])
        else:
            self._start(claimed)
            self._outbox.release(reports, claimed.stored)

    def _write_claim(self, wait: float = 0, reports: Iterable[Report] = ()) -> Claim:
        free = max(self._info.slots - len(self._running), 0) if self._deadlines.takes_work() else 0
        return Claim(worker=self._describe(), free=free, wait=wait, reports=list(reports))

    def _start(self, claimed: Claimed) -> None:
        with self._changed:
            for job in claimed.jobs:
                if self._deadlines.takes_work():
                    self._running[job.lease] = job.number
                    if job.may_be_pruned:
                        self._may_be_pruned.add(job.lease)
                    self.slots.start(job, self)
                else:
                    self._give_back(job.lease)

    def _give_back(self, lease: UUID, trouble: str = "") -> None:
        if trouble and not self._trouble:
            log.warning("An evaluation was given back: %s", trouble)
            self._trouble = trouble[:200]
        self._released.add(lease)
        self._beat_now.set()

    def _describe(self) -> WorkerInfo:
        return self._info.model_copy(update={"draining": self._deadlines.draining.is_set(), "trouble": self._trouble})

    def _beat(self, leaving: bool = False) -> None:
        with self._changed:
            released, leases = list(self._released), [*self._running, *self._outbox.leases()]
            lost = list(self._lost)
        self._send_beat(
            Heartbeat(worker=self._describe(), leases=leases, released=released, lost=lost, leaving=leaving)
        )

    def _send_beat(self, beat: Heartbeat) -> None:
        progress, self._progress = self._progress, {}
        try:
            answer = self._connection.heartbeat(
                beat.model_copy(update={"logs": self.slots.logs(), "progress": progress})
            )
        except (TooLarge, Refused):  # the leases matter more than logs and progress
            answer = self._connection.heartbeat(beat)
        with self._changed:
            self._released.difference_update(beat.released)
            self._lost.difference_update(beat.released)
        for lease in answer.cancel:
            self.slots.cancel(lease)

"""One worker as the server knows it: it claims work while slots are free, and shows that it is alive."""

import contextlib
import logging
import threading
from collections.abc import Callable
from uuid import UUID

from optserver_worker.backends import Outcome, Slots
from optserver_worker.client import Client, Refused, Unreachable
from optserver_worker.deadlines import Deadlines
from optserver_worker.errors import Trouble
from optserver_worker.job import LONGEST_WAIT, Claim, Claimed, Heartbeat, Report, WorkerInfo
from optserver_worker.outbox import Outbox

log = logging.getLogger(__name__)

TROUBLE_SECONDS = 10.0  # without claims, after this machine could not run a solver


class Worker:
    def __init__(self, client: Client, info: WorkerInfo, slots: Slots, outbox: Outbox, deadlines: Deadlines) -> None:
        # Asks for work and returns the answer. The default holds a claim open until there is some.
        self.seek: Callable[[], Claimed] = lambda: self.claim(LONGEST_WAIT)
        self.slots, self.joined = slots, False
        self._client, self._info, self._outbox, self._deadlines = client, info, outbox, deadlines
        self._changed = threading.Condition()
        self._running: dict[UUID, int] = {}  # the number of each lease's evaluation
        self._released: set[UUID] = set()
        self._beat_now = threading.Event()
        self._heartbeat_seconds = 2.0
        self._trouble = ""

    def claim_forever(self) -> None:
        self._outbox.wait_until_empty()  # what a dead worker finished goes first, or it would be handed out again
        while self._deadlines.takes_work():
            with self._changed:
                self._changed.wait_for(lambda: len(self._running) < self._info.slots)
            if self._trouble:
                self._deadlines.stopping.wait(TROUBLE_SECONDS)
                self._trouble = ""
            if self._deadlines.takes_work():
                self._start(self.seek())

    def beat_forever(self) -> None:
        while not self._deadlines.stopping.is_set():
            self._beat_now.wait(self._heartbeat_seconds)
            self._beat_now.clear()
            if self.joined:
                self._client.persist(self._beat, self._deadlines.stopping)

    def is_busy(self) -> bool:
        with self._changed:
            return bool(self._running)

    def wait_for_starts(self) -> None:
        """Once the worker is stopping, no job starts after this has returned."""
        with self._changed:
            pass

    def say_farewell(self) -> None:
        with contextlib.suppress(Unreachable, Refused):
            self._beat(leaving=True)

    def claim(self, wait: float) -> Claimed:
        def ask() -> Claimed:
            free = self._info.slots - len(self._running) if self._deadlines.takes_work() else 0
            return self._client.claim(Claim(worker=self._describe(), free=free, wait=wait if self.joined else 0))

        claimed = self._client.persist(ask, self._deadlines.stopping)
        if not self.joined:
            log.info("%s joined %s with %d slots.", self._info.name, self._client.server, self._info.slots)
        self.joined, self._heartbeat_seconds = True, claimed.heartbeat_seconds
        return claimed

    def fetch(self, lease: UUID, digest: str) -> bytes:
        try:
            return self._client.persist(lambda: self._client.file(lease, digest), self._deadlines.stopping)
        except Refused as refusal:
            raise Trouble(f"cannot fetch a project file ({refusal})") from None

    def keep(self, lease: UUID, name: str, content: bytes) -> None:
        self._outbox.spool.keep(lease, name, content)

    def finish(self, outcome: Outcome) -> None:
        if isinstance(outcome, Report):
            self._outbox.add(outcome)
            log.info("Evaluation %d took %.3g s. %s", self._running[outcome.lease], outcome.seconds, outcome.reason)
        else:
            self._outbox.spool.discard(outcome.lease)
        self._deadlines.note_finished(outcome.seconds if isinstance(outcome, Report) else 0)
        with self._changed:
            if not isinstance(outcome, Report):
                self._give_back(outcome.lease, outcome.trouble)
            del self._running[outcome.lease]
            self._changed.notify_all()

    def _start(self, claimed: Claimed) -> None:
        with self._changed:
            for job in claimed.jobs:
                if self._deadlines.takes_work():
                    self._running[job.lease] = job.number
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
        beat = Heartbeat(worker=self._describe(), leases=leases, released=released, leaving=leaving)
        try:
            pulse = self._client.heartbeat(beat.model_copy(update={"logs": self.slots.logs()}))
        except Refused:  # a proxy may find the logs too large
            pulse = self._client.heartbeat(beat)
        with self._changed:
            self._released.difference_update(released)
        for lease in pulse.cancel:
            self.slots.cancel(lease)

"""A worker's life: claim work while slots are free, show that it is alive, and leave cleanly."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from uuid import UUID

from optserver_worker.backends import Outcome, Slots
from optserver_worker.client import Client, Refused, Unreachable
from optserver_worker.errors import Interrupted, LaunchError, Trouble
from optserver_worker.job import LONGEST_WAIT, Claim, Claimed, Heartbeat, Report, WorkerInfo
from optserver_worker.outbox import Outbox
from optserver_worker.spool import Spool

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1  # between looks at the clock and at signals
TROUBLE_SECONDS = 10.0  # without claims, after this machine could not run a solver
FAREWELL_SECONDS = 3.0  # for the last reports, and again for the last heartbeat
ORPHAN_SECONDS = 60.0  # in a shared spool, after which a report counts as a dead worker's
DRAIN_MARGIN = 1.25  # times the longest evaluation so far, which a new one is expected to need


@dataclass(frozen=True)
class Limits:
    """When a worker leaves by itself, in seconds."""

    wall_time: float = math.inf
    idle: float = math.inf


class Worker:
    def __init__(self, client: Client, info: WorkerInfo, slots: Slots, folder: Path, limits: Limits) -> None:
        self.stopping = threading.Event()  # ends the solvers and gives their jobs back
        self.draining = threading.Event()  # lets the solvers finish
        # Asks for work and returns the answer. The default holds a claim open until there is some.
        self.seek: Callable[[], Claimed] = lambda: self.claim(LONGEST_WAIT)
        self._client, self._info, self._slots, self._limits = client, info, slots, limits
        self._gone = threading.Event()
        self._outbox = Outbox(client, Spool(folder), self._gone)
        self._changed = threading.Condition()
        self._running: dict[UUID, int] = {}  # the number of each lease's evaluation
        self._released: set[UUID] = set()
        self._beat_now = threading.Event()
        self._heartbeat_seconds = 2.0
        self._started = self._last_busy = time.monotonic()
        self._longest = 0.0
        self._trouble = ""
        self._joined = False
        self._error: Exception | None = None

    def run(self) -> None:
        """Returns when the worker has left. Raises `LaunchError` if the server turns it away."""
        self._outbox.adopt()
        for loop in (self._outbox.send_forever, self._claim_forever, self._beat_forever):
            threading.Thread(target=self._guard, args=[loop], daemon=True).start()
        try:
            while not self.stopping.wait(TICK_SECONDS) and not self._is_done():
                pass
        finally:
            self._leave()
        if self._error:
            raise self._error

    def claim(self, wait: float) -> Claimed:
        def ask() -> Claimed:
            is_leaving = self.draining.is_set() or self.stopping.is_set()
            free = 0 if is_leaving else self._info.slots - len(self._running)
            return self._client.claim(Claim(worker=self._describe(), free=free, wait=wait if self._joined else 0))

        claimed = self._client.persist(ask, self.stopping)
        if not self._joined:
            log.info("%s joined %s with %d slots.", self._info.name, self._client.server, self._info.slots)
        self._joined, self._heartbeat_seconds = True, claimed.heartbeat_seconds
        return claimed

    def fetch(self, lease: UUID, digest: str) -> bytes:
        try:
            return self._client.persist(lambda: self._client.file(lease, digest), self.stopping)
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
        with self._changed:
            if isinstance(outcome, Report):
                self._longest = max(self._longest, outcome.seconds)
            else:
                self._give_back(outcome.lease, outcome.trouble)
            del self._running[outcome.lease]
            self._last_busy = time.monotonic()
            self._changed.notify_all()

    def _give_back(self, lease: UUID, trouble: str = "") -> None:
        if trouble and not self._trouble:
            log.warning("An evaluation was given back: %s", trouble)
            self._trouble = trouble[:200]
        self._released.add(lease)
        self._beat_now.set()

    def _describe(self) -> WorkerInfo:
        return self._info.model_copy(update={"draining": self.draining.is_set(), "trouble": self._trouble})

    def _guard(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except Interrupted:
            return
        except Refused as refusal:
            wrong_token = refusal.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            advice = "set OPTSERVER_TOKEN to a token from its Workers page" if wrong_token else "check --server"
            self._error = LaunchError(f"{self._client.server} turned this worker away ({refusal}): {advice}")
        except Exception as error:
            self._error = error
        if self._error:
            self.stopping.set()

    def _claim_forever(self) -> None:
        # What a dead worker finished is reported first, or it would be handed out again.
        while not self._outbox.wait_until_empty(TICK_SECONDS):
            pass
        while not self.stopping.is_set() and not self.draining.is_set():
            with self._changed:
                self._changed.wait_for(lambda: len(self._running) < self._info.slots)
            if self._trouble:
                self.stopping.wait(TROUBLE_SECONDS)
                self._trouble = ""
            if not self.stopping.is_set() and not self._is_draining():
                self._start(self.seek())

    def _start(self, claimed: Claimed) -> None:
        with self._changed:
            for job in claimed.jobs:
                if self.stopping.is_set() or self._is_draining():
                    self._give_back(job.lease)
                else:
                    self._running[job.lease] = job.number
                    self._slots.start(job, self)

    def _beat_forever(self) -> None:
        while not self.stopping.is_set():
            self._beat_now.wait(self._heartbeat_seconds)
            self._beat_now.clear()
            if self._joined:
                self._client.persist(self._beat, self.stopping)
                self._outbox.adopt(older_than=ORPHAN_SECONDS)

    def _beat(self, leaving: bool = False) -> None:
        with self._changed:
            released, leases = list(self._released), [*self._running, *self._outbox.leases()]
        beat = Heartbeat(worker=self._describe(), leases=leases, released=released, leaving=leaving)
        try:
            pulse = self._client.heartbeat(beat.model_copy(update={"logs": self._slots.logs()}))
        except Refused:  # a proxy may find the logs too large
            pulse = self._client.heartbeat(beat)
        with self._changed:
            self._released.difference_update(released)
        for lease in pulse.cancel:
            self._slots.cancel(lease)

    def _is_draining(self) -> bool:
        if time.monotonic() - self._started + self._longest * DRAIN_MARGIN > self._limits.wall_time:
            self.draining.set()
        return self.draining.is_set()

    def _is_done(self) -> bool:
        now = time.monotonic()
        with self._changed:
            idle = not self._running and not self._outbox.leases()
        if idle and (self._is_draining() or now - self._last_busy > self._limits.idle):
            return True
        return now - self._started > self._limits.wall_time

    def _leave(self) -> None:
        with self._changed:
            self.stopping.set()
        self._slots.close()
        self._outbox.wait_until_empty(FAREWELL_SECONDS if self._joined else 0)
        self._gone.set()
        if left := self._outbox.leases():
            log.warning("%d results wait on disk. The next worker started on this folder reports them.", len(left))
        farewell = threading.Thread(target=self._say_farewell, daemon=True)
        farewell.start()
        farewell.join(FAREWELL_SECONDS)

    def _say_farewell(self) -> None:
        with contextlib.suppress(Unreachable, Refused):
            self._beat(leaving=True)

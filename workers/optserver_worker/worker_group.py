"""The workers of one process, which start and leave together: one, or under MPI one for each node."""

import logging
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from optserver_worker.backends import Slots
from optserver_worker.connection import Refused, ServerConnection
from optserver_worker.deadlines import Deadlines
from optserver_worker.errors import Interrupted, LaunchError
from optserver_worker.job import WorkerInfo
from optserver_worker.outbox import Outbox
from optserver_worker.spool import Spool
from optserver_worker.worker import WorkerLoop

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1  # between looks at the clock
FAREWELL_SECONDS = 3.0  # for the last reports, and again for the last heartbeats
ORPHAN_SECONDS = 60.0  # in a shared spool, after which a report counts as a dead worker's
ORPHAN_LOOK_SECONDS = 2.0


class WorkerGroup:
    def __init__(self, connection: ServerConnection, folder: Path, deadlines: Deadlines) -> None:
        self._connection, self._deadlines = connection, deadlines
        self._gone = threading.Event()
        self._outbox = Outbox(connection, Spool(folder), self._gone)
        self._workers: list[WorkerLoop] = []
        self._error: Exception | None = None

    def add(self, info: WorkerInfo, slots: Slots, kind: type[WorkerLoop] = WorkerLoop) -> WorkerLoop:
        self._workers.append(kind(self._connection, info, slots, self._outbox, self._deadlines))
        return self._workers[-1]

    def run(self) -> None:
        """Returns when all have left. Raises `LaunchError` if the server turns them away."""
        self._outbox.adopt()
        self._start(self._outbox.send_forever, self._adopt_forever)
        try:
            for worker in self._workers:
                self._start(*worker.list_threads())
            while not self._deadlines.stopping.wait(TICK_SECONDS) and not self._deadlines.are_over(self._is_idle()):
                pass
        finally:
            self._leave()
        if self._error:
            raise self._error

    def _is_idle(self) -> bool:
        return not any(worker.is_busy() for worker in self._workers) and not self._outbox.leases()

    def _start(self, *jobs: Callable[[], None]) -> list[threading.Thread]:
        threads = [threading.Thread(target=self._guard, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        return threads

    def _guard(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Interrupted:
            return
        except Refused as refusal:
            wrong_token = refusal.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            advice = "set OPTSERVER_TOKEN to a token from its Workers page" if wrong_token else "check --server"
            self._error = LaunchError(f"{self._connection.server} turned this worker away ({refusal}): {advice}")
        except Exception as error:
            self._error = error
        if self._error:
            self._deadlines.stopping.set()

    def _adopt_forever(self) -> None:
        while not self._deadlines.stopping.wait(ORPHAN_LOOK_SECONDS):
            if not self._outbox.leases():  # else the server may be away, and the spool full of this process's own
                self._outbox.adopt(older_than=ORPHAN_SECONDS)

    def _leave(self) -> None:
        self._deadlines.stopping.set()
        for worker in self._workers:
            worker.wait_for_starts()
        self._start(*(worker.give_all_back for worker in self._workers))
        for worker in self._workers:
            worker.end_solvers()
        self._outbox.wait_until_empty(FAREWELL_SECONDS if any(worker.joined for worker in self._workers) else 0)
        self._gone.set()
        if left := self._outbox.leases():
            log.warning("%d results wait on disk. The next worker started on this folder reports them.", len(left))
        deadline = time.monotonic() + FAREWELL_SECONDS
        for farewell in self._start(*(worker.say_farewell for worker in self._workers)):
            farewell.join(deadline - time.monotonic())

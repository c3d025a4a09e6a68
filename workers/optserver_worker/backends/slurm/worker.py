"""A worker whose solvers outlive it: it attaches to the jobs of the one before, and leaves its own to the next."""

import threading
from collections.abc import Callable

from optserver_worker.backends.slurm.slots import SlurmSlots
from optserver_worker.job import Heartbeat
from optserver_worker.worker import WorkerLoop


class BatchWorkerLoop(WorkerLoop):
    slots: SlurmSlots

    def list_threads(self) -> list[Callable[[], None]]:
        self._running |= self.slots.list_numbers()
        self._attached = threading.Event()
        return [self._attach_and_claim, self._watch, self.beat_forever]

    def give_all_back(self) -> None:
        """Its leases stay with its jobs."""

    def end_solvers(self) -> None:
        self.slots.stop_watching()
        if self._deadlines.cancels_jobs:
            self.slots.cancel_all(self)
        self.slots.close()

    def _attach_and_claim(self) -> None:
        """In this order, or the designs of its own jobs would be handed to it again."""
        if self._running:
            self._connection.persist(self._beat, self._deadlines.stopping)
            self._start(self.claim(0))
        self._attached.set()
        self.claim_forever()

    def _watch(self) -> None:
        self._attached.wait()
        self.slots.watch_forever(self)

    def _send_beat(self, beat: Heartbeat) -> None:
        attached = [] if self._attached.is_set() else [*beat.leases, *beat.released]
        super()._send_beat(beat.model_copy(update={"notes": self.slots.notes(), "attached": attached}))
        self.slots.forget(beat.released)

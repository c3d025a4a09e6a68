"""Slots on this machine: a thread and a warm process each."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

from optserver_worker.allocation import SlotPlace
from optserver_worker.backends import Outcome, Owner, Unfinished
from optserver_worker.errors import Interrupted, Trouble
from optserver_worker.evaluate import Slot, Task, process_key
from optserver_worker.job import Job, Report
from optserver_worker.progress import SolverProgress
from optserver_worker.workspace import Workspace

log = logging.getLogger(__name__)


class LocalSlots:
    def __init__(self, count: int, folder: Path, rank: int = 0, ranks: int = 1) -> None:
        """Under MPI, this process is number `rank` of the `ranks` that run solvers on this machine."""
        self._workspace = Workspace(folder)
        self._idle = [Slot(self._workspace, SlotPlace(rank * count + k, ranks * count)) for k in range(count)]
        self._threads = ThreadPoolExecutor(count, thread_name_prefix="slot")
        self._tasks: dict[UUID, Task] = {}
        self._sent: dict[UUID, int] = {}  # how much of each output `logs` has given
        self._sent_progress: dict[UUID, SolverProgress] = {}
        self._lock = threading.Lock()

    def start(self, job: Job, owner: Owner) -> None:
        task = Task(
            job,
            fetch=lambda digest, offset: owner.fetch(job.lease, digest, offset),
            keep=lambda name, path: owner.keep(job.lease, name, path.read_bytes()),
        )
        with self._lock:
            self._tasks[job.lease] = task
        self._threads.submit(self._run, task, owner)

    def cancel(self, lease: UUID) -> None:
        if task := self._tasks.get(lease):
            task.cancel.set()

    def logs(self) -> dict[UUID, str]:
        with self._lock:
            outputs = {lease: task.output for lease, task in self._tasks.items()}
        before, self._sent = self._sent, {lease: output.size for lease, output in outputs.items()}
        return {lease: outputs[lease].text() for lease, size in self._sent.items() if size > before.get(lease, 0)}

    def progress(self) -> dict[UUID, SolverProgress]:
        with self._lock:
            latest = {lease: progress for lease, task in self._tasks.items() if (progress := task.progress)}
            before, self._sent_progress = self._sent_progress, latest
        return {lease: progress for lease, progress in latest.items() if progress is not before.get(lease)}

    def close(self) -> None:
        for lease in list(self._tasks):
            self.cancel(lease)
        self._threads.shutdown()
        with ThreadPoolExecutor(len(self._idle) or 1) as closing:
            closing.map(Slot.close, self._idle)
        self._workspace.close()

    def _run(self, task: Task, owner: Owner) -> None:
        wanted = process_key(task.job)
        with self._lock:  # there are as many threads as slots
            slot = max(self._idle, key=lambda slot: (slot.process_key == wanted, slot.process_key is None))
            self._idle.remove(slot)
        try:
            outcome = _outcome(slot, task)
            with self._lock:
                del self._tasks[task.job.lease]
            owner.finish(outcome)
            slot.tidy()
        finally:
            with self._lock:
                self._idle.append(slot)


def _outcome(slot: Slot, task: Task) -> Outcome:
    try:
        return slot.evaluate(task)
    except Interrupted:
        return Unfinished(task.job.lease)
    except Trouble as trouble:
        return Unfinished(task.job.lease, str(trouble))
    except Exception as error:  # a job that never finished would hold its lease for ever
        log.exception("The worker failed on an evaluation.")
        return Report(lease=task.job.lease, reason=f"the worker failed: {error!r}", log=task.output.text())

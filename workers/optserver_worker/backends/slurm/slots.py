"""Slots that are batch jobs. One thread submits them, and another watches them all with one query.

No lease is submitted twice. A job is known in the queue by its folder: its id may be unknown, or another job's by now.
"""

import contextlib
import itertools
import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

from optserver_worker.backends import Outcome, Owner, Unfinished
from optserver_worker.backends.slurm import commands, endings
from optserver_worker.backends.slurm.commands import QueueEntry, SlurmError
from optserver_worker.backends.slurm.job_folder import (
    ENDED,
    JOB_ID,
    JOBS,
    REPORT,
    STARTED,
    JobFolder,
    Order,
)
from optserver_worker.backends.slurm.watched_job import WatchedJob, find_earlier_jobs, lock_folder
from optserver_worker.errors import Interrupted, Trouble
from optserver_worker.job import SUSPENDED, BatchNote, Job, Report
from optserver_worker.progress import SolverProgress
from optserver_worker.workspace import Workspace

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.2  # between looks at the jobs' folders
LOOK_SECONDS_A_JOB = 0.01
SHORTEST_PAUSE, LONGEST_PAUSE = 2.0, 30.0  # between queries: it doubles while nothing happens
MISSING_SECONDS = 5.0  # after a submission, in which the job may yet appear in the queue
UNSEEN_SECONDS = 90.0  # for which a network file system may hide a report that was written


class SlurmSlots:
    def __init__(self, folder: Path, site_options: Sequence[str]) -> None:
        """Takes over the jobs that an earlier worker left in `folder`."""
        self._workspace, self._site_options = Workspace(folder), site_options
        self._root = self._workspace.root / JOBS
        self._root.mkdir(mode=0o700, exist_ok=True)
        self._folder_lock = lock_folder(self._root)
        self._jobs = {job.folder.lease: job for job in find_earlier_jobs(self._root)}
        self._sent_logs: dict[UUID, str] = {}
        self._sent_progress: dict[UUID, SolverProgress] = {}
        self._submitting = ThreadPoolExecutor(1, thread_name_prefix="sbatch")
        self._closing = threading.Event()
        self._watching = threading.Lock()
        self._asked_at, self._pause = -math.inf, SHORTEST_PAUSE
        self._complaint = ""

    def list_numbers(self) -> dict[UUID, int]:
        """Of the evaluations whose jobs are not over."""
        return {job.folder.lease: job.number for job in self._list_open()}

    def notes(self) -> dict[UUID, BatchNote]:
        return {lease: BatchNote(job=job.id, wait=job.wait[:200]) for lease, job in self._jobs.copy().items()}

    def start(self, job: Job, owner: Owner) -> None:
        taken = {other.slot for other in self._list_open()}
        slot = next(index for index in itertools.count() if index not in taken)
        self._jobs[job.lease] = watched = WatchedJob(JobFolder(self._root / str(job.lease)), job.number, slot)
        self._submitting.submit(self._submit, job, watched, owner)

    def cancel(self, lease: UUID) -> None:
        if (job := self._jobs.get(lease)) and not job.is_cancelled:
            job.is_cancelled, self._pause = True, SHORTEST_PAUSE

    def forget(self, leases: Iterable[UUID]) -> None:
        """Once the server knows that they were given back. Until then, the next worker must find them."""
        for lease in leases:
            if job := self._jobs.pop(lease, None):
                job.folder.delete()

    def logs(self) -> dict[UUID, str]:
        latest = {job.folder.lease: job.status.log for job in self._list_open() if job.status.log}
        before, self._sent_logs = self._sent_logs, latest
        return {lease: text for lease, text in latest.items() if text != before.get(lease)}

    def progress(self) -> dict[UUID, SolverProgress]:
        latest = {job.folder.lease: job.status.progress for job in self._list_open() if job.status.progress}
        before, self._sent_progress = self._sent_progress, latest
        return {lease: progress for lease, progress in latest.items() if progress != before.get(lease)}

    def watch_forever(self, owner: Owner) -> None:
        while not self._closing.wait(max(LOOK_SECONDS, LOOK_SECONDS_A_JOB * len(self._jobs))):
            with self._watching, self._warning_of_errors():
                if not self._closing.is_set():
                    self._read_folders()
                    if time.monotonic() > self._asked_at + self._pause:
                        self._follow_queue(owner)

    def stop_watching(self) -> None:
        self._closing.set()
        self._submitting.shutdown()
        with self._watching:
            pass

    def cancel_all(self, owner: Owner) -> None:
        """After `stop_watching`. If Slurm does not answer, the jobs stay for the next worker."""
        for job in self._list_open():
            job.is_cancelled = True
        with self._warning_of_errors():
            if self._list_open():
                self._read_folders()
                self._follow_queue(owner)
            for job in self._list_open():
                self._finish(job, None, owner)

    def close(self) -> None:
        """The jobs go on."""
        self.stop_watching()
        self._workspace.close()
        if count := len(self._list_open()):
            log.warning("Slurm keeps %d of its jobs. The same command attaches to them again.", count)

    def _list_open(self) -> list[WatchedJob]:
        return [job for job in self._jobs.copy().values() if not job.is_over]

    def _submit(self, job: Job, watched: WatchedJob, owner: Owner) -> None:
        def fetch(digest: str, offset: int) -> bytes:
            if watched.is_cancelled or self._closing.is_set():
                raise Interrupted
            return owner.fetch(job.lease, digest, offset)

        try:
            with self._workspace.taking_blame(since=time.monotonic()):
                self._workspace.fetch_files(job, fetch)
                if watched.is_cancelled or self._closing.is_set():
                    raise Interrupted
                watched.folder.create(Order(job=job, slot=watched.slot))
        except Exception as error:  # a job that never finished would hold its lease for ever
            if not isinstance(error, Interrupted | Trouble):
                log.exception("The worker failed to submit an evaluation.")
            self._finish(watched, Unfinished(job.lease, str(error)), owner, "it was not submitted")
            return
        try:
            watched.id = commands.submit(job, watched.folder.path, self._site_options)
            watched.wait = "just submitted"
        except SlurmError as error:
            watched.refusal = f"Slurm did not take the job: {error}"
            self._complain(watched.refusal)
        else:
            with contextlib.suppress(OSError):
                watched.folder.mark(JOB_ID, watched.id)
        watched.submitted_at, self._pause = time.monotonic(), SHORTEST_PAUSE

    def _read_folders(self) -> None:
        for job in self._list_open():
            if job.submitted_at == math.inf:
                continue
            before, job.names = job.names, job.folder.list_names()
            if STARTED in job.names - before:
                job.wait = ""
            if ENDED in job.names - before:
                self._pause = SHORTEST_PAUSE
            if STARTED in job.names:
                job.status = job.folder.read_status()

    def _follow_queue(self, owner: Owner) -> None:
        asked_at, self._pause = time.monotonic(), min(2 * self._pause, LONGEST_PAUSE)
        submitted = [job for job in self._list_open() if job.submitted_at < asked_at]
        if not submitted and self._asked_at > -math.inf:
            self._pause = SHORTEST_PAUSE
            return
        try:
            queue = commands.read_queue()
        finally:
            self._asked_at = time.monotonic()
        by_folder = {entry.folder: entry for entry in queue}
        for job in submitted:
            self._follow(job, by_folder.get(job.folder.path), asked_at, owner)
        # A job whose submission took effect after it was given up would find no order, but would wait its turn first.
        known = {job.folder.path for job in self._list_open()}
        waiting = (entry for entry in queue if entry.folder.parent == self._root and entry.state == "PENDING")
        unwanted = [entry.id for entry in waiting if entry.folder not in known]
        others = {entry.id for entry in queue if entry.folder not in known}
        cancelled = [job.id for job in self._list_open() if job.is_cancelled and job.id and job.id not in others]
        if unwanted := unwanted + cancelled:
            commands.cancel(unwanted)

    def _follow(self, job: WatchedJob, entry: QueueEntry | None, asked_at: float, owner: Owner) -> None:
        names = job.folder.list_names()
        if entry is None and STARTED not in names and asked_at < job.submitted_at + MISSING_SECONDS:
            self._pause = SHORTEST_PAUSE
            return
        if entry:
            job.id, job.refusal = entry.id, ""
        # A failure waits for the job's end, since the cluster may be to blame.
        if ENDED in job.names and endings.is_success(job.folder, entry):
            self._finish(job, job.folder.read_report(), owner)
            return
        if entry and not entry.has_ended:
            if entry.state == "PENDING" and STARTED not in names:
                job.wait = "not yet scheduled" if entry.reason == "None" else entry.reason
            else:
                job.wait = SUSPENDED if entry.state == "SUSPENDED" else ""
            if job.is_cancelled or entry.state == "COMPLETING" or ENDED in names:
                self._pause = min(self._pause, 2 * SHORTEST_PAUSE)
            return
        if entry and entry.state == "COMPLETED" and REPORT not in names:
            job.completed_at = min(job.completed_at, asked_at)
            if asked_at < job.completed_at + UNSEEN_SECONDS:
                return
        if job.refusal and STARTED not in names:
            self._finish(job, endings.defer(job.folder, job.refusal), owner)
        elif job.is_cancelled and not endings.is_success(job.folder, entry):
            self._finish(job, None, owner)
        else:
            outcome, words = endings.judge_end(job.folder, entry)
            if isinstance(outcome, Report) and outcome.try_later and STARTED not in names:
                self._complain(f"An evaluation will be tried again, since {outcome.reason}")
            self._finish(job, outcome, owner, words)

    def _finish(self, job: WatchedJob, outcome: Outcome | None, owner: Owner, words: str = "cancelled") -> None:
        lease = job.folder.lease
        if isinstance(outcome, Report):
            for name, path in job.folder.list_kept():
                owner.keep(lease, name, path.read_bytes())
            job.is_over = True
            owner.finish(outcome.model_copy(update={"batch_job": job.id}))
            self.forget([lease])
        else:
            job.is_over, job.wait = True, words
            owner.finish(outcome or Unfinished(lease))

    @contextlib.contextmanager
    def _warning_of_errors(self) -> Iterator[None]:
        try:
            yield
        except (SlurmError, OSError) as error:
            self._complain(f"The jobs cannot be reached for now, and none is given up: {error}")

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            log.warning("%s", complaint)
        self._complaint = complaint

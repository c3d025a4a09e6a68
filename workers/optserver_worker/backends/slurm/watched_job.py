"""What a worker remembers of a job, and how it takes over those of the worker before it."""

import logging
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from optserver_worker.backends.slurm.job_folder import JOB_ID, STARTED, JobFolder, LiveStatus, list_job_folders
from optserver_worker.errors import LaunchError
from optserver_worker.folders import remove

log = logging.getLogger(__name__)

HANDOVER_SECONDS = 15.0  # for the worker before this one to leave


@dataclass
class WatchedJob:
    folder: JobFolder
    number: int
    slot: int
    submitted_at: float = math.inf  # when sbatch returned, whatever it said
    id: str = ""
    wait: str = "being submitted"
    refusal: str = ""
    is_cancelled: bool = False
    is_over: bool = False
    completed_at: float = math.inf
    names: set[str] = field(default_factory=set)  # in its folder
    status: LiveStatus = field(default_factory=LiveStatus)


def lock_folder(root: Path) -> FileLock:
    """It is held until the process ends."""
    lock = FileLock(root.with_suffix(".lock"), thread_local=False)
    try:
        lock.acquire(timeout=HANDOVER_SECONDS)
    except Timeout:
        raise LaunchError(f"another worker submits jobs from {root.parent}: give each its own --dir") from None
    except (NotImplementedError, OSError):
        log.warning("%s has no file locks, so see to it that no other slurm worker uses it.", root.parent)
    return lock


def find_earlier_jobs(root: Path) -> list[WatchedJob]:
    jobs = []
    for folder in list_job_folders(root.parent):
        order, job_id = folder.read_order(), folder.read_text(JOB_ID)
        wait = "" if STARTED in folder.list_names() else "being looked for"
        jobs.append(WatchedJob(folder, order.job.number, order.slot, time.monotonic(), job_id, wait))
    for leftover in set(root.iterdir()) - {job.folder.path for job in jobs}:
        remove(leftover)
    return jobs

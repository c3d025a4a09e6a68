"""Attempts that are jobs in a cluster's queue. Such a job goes on while no worker watches it."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from optserver.runs.models import Attempt, Run, Worker
from optserver_worker.job import SUSPENDED, BatchNote

LEASES_OF_GRACE = 10  # time enough to restart the machine that a worker runs on
SHOWN_REASONS = 3
# The reasons that squeue gives most often. Any other is shown as it came.
MEANINGS = {
    "Priority": "other jobs come first",
    "Resources": "the nodes are busy",
    "PartitionTimeLimit": "it asks for more time than the partition allows",
    "PartitionNodeLimit": "it asks for more nodes than the partition allows",
    "PartitionConfig": "it asks for more than the partition has",
    "PartitionDown": "the partition is down",
    "JobHeldUser": "it is on hold",
    "JobHeldAdmin": "an administrator holds it",
    "Licenses": "Slurm has no licence free",
}


def find_grace_start() -> datetime:
    """A job whose worker was heard since then keeps its design and its licence seats."""
    return timezone.now() - timedelta(seconds=LEASES_OF_GRACE * settings.LEASE_SECONDS)


def store_notes(worker: Worker, notes: Mapping[UUID, BatchNote]) -> None:
    """An attempt starts when its job leaves the queue, so that the wait does not pass for the solver's time."""
    unreported = (Attempt.State.LEASED, Attempt.State.EXPIRED, Attempt.State.RELEASED)
    own = Attempt.objects.filter(worker=worker, pk__in=notes, state__in=unreported).order_by()
    for lease, job, wait in own.values_list("pk", "batch_job", "batch_wait"):
        if (new := (notes[lease].job or job, notes[lease].wait)) != (job, wait):
            start = {"started_at": timezone.now()} if wait not in ("", SUSPENDED) and not new[1] else {}
            own.filter(pk=lease).update(batch_job=new[0], batch_wait=new[1], **start)


def explain(wait: str) -> str:
    return f"{MEANINGS[wait]} ({wait})" if wait in MEANINGS else wait


def describe_wait(run: Run, public: bool) -> str:
    """Only while none of the run's solvers is at work."""
    leased = Attempt.objects.filter(evaluation__run=run, state=Attempt.State.LEASED)
    waits = Counter(leased.order_by("started_at").values_list("batch_wait", flat=True))
    if not waits or "" in waits:
        return ""
    jobs = "Its job waits" if waits.total() == 1 else f"Its {waits.total()} jobs wait"
    reasons = [explain(wait) for wait in waits if wait in MEANINGS or not public][:SHOWN_REASONS]
    return f"{jobs} in the cluster's queue{': ' * bool(reasons)}{'; '.join(reasons)}."

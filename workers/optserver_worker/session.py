"""A worker as a process: its options, its signals, and the back end that it runs on."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from optserver_worker.allocation import undo_default_binding
from optserver_worker.backends.local import LocalSlots
from optserver_worker.connection import ServerConnection
from optserver_worker.deadlines import Deadlines
from optserver_worker.errors import LaunchError
from optserver_worker.job import REVISION, Backend, WorkerInfo
from optserver_worker.launch import CANCEL_JOBS, broker_url, check_slurm, require
from optserver_worker.signals import on_signals
from optserver_worker.worker_group import WorkerGroup


@dataclass(frozen=True)
class Options:
    server: str
    backend: Backend
    slots: int
    name: str
    tags: list[str]
    folder: Path
    deadlines: Deadlines
    follow_stdin: bool
    sbatch_options: Sequence[str] = ()


def run(options: Options) -> None:
    if options.backend == "mpi":
        _run_on_ranks(options)
        return
    if options.backend == "slurm":
        _run_as_jobs(options)
        return
    group = _group(options)
    broker = broker_url() if options.backend == "celery" else None
    worker = group.add(_info(options, options.name, options.slots), LocalSlots(options.slots, options.folder))
    if broker:
        from optserver_worker.backends.celery import CeleryListener

        worker.seek = CeleryListener(broker, options.name, worker.claim).seek
    group.run()


def _run_as_jobs(options: Options) -> None:
    from optserver_worker.backends.slurm.slots import SlurmSlots
    from optserver_worker.backends.slurm.worker import BatchWorkerLoop

    group = _group(options)
    check_slurm(options.folder, options.sbatch_options)
    slots = SlurmSlots(options.folder, options.sbatch_options)
    group.add(_info(options, options.name, options.slots), slots, BatchWorkerLoop)
    group.run()


def _run_on_ranks(options: Options) -> None:
    require("mpi4py", "mpi")
    undo_default_binding()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise LaunchError(f"mpi4py finds no MPI ({cause}): load your site's, or 'pip install mpich'") from None
    from optserver_worker.backends import mpi

    if MPI.COMM_WORLD.size < 2:
        raise LaunchError(
            "the mpi back end needs two ranks or more: start it with 'mpiexec -n N', of the MPI that mpi4py uses"
        )
    names = mpi.gather_names(options.name)
    if MPI.COMM_WORLD.rank != mpi.MASTER:
        with mpi.ending_the_job_on_errors():
            mpi.Rank(options.slots, options.folder, names).serve()
        return
    with contextlib.closing(mpi.Master()) as master:
        group = _group(options)
        for name, ranks in names.items():
            group.add(_info(options, name, len(ranks) * options.slots), mpi.Node(master, ranks * options.slots))
        group.run()


def _group(options: Options) -> WorkerGroup:
    if not (token := os.environ.get("OPTSERVER_TOKEN", "").strip()):
        raise LaunchError("set OPTSERVER_TOKEN to a worker token from the server's Workers page")
    deadlines = options.deadlines

    def handle(number: int) -> None:
        deadlines.cancels_jobs |= number == signal.SIGINT
        (deadlines.draining if number == signal.SIGUSR1 else deadlines.stopping).set()

    on_signals(handle)
    if options.follow_stdin:
        threading.Thread(target=_stop_when_stdin_closes, args=[deadlines], daemon=True).start()
    return WorkerGroup(ServerConnection(options.server, token), options.folder, deadlines)


def _info(options: Options, name: str, slots: int) -> WorkerInfo:
    return WorkerInfo(
        id=uuid4(), name=name[:200], backend=options.backend, slots=slots, tags=options.tags, revision=REVISION
    )


def _stop_when_stdin_closes(deadlines: Deadlines) -> None:
    try:
        while said := os.read(sys.stdin.fileno(), 4096):
            deadlines.cancels_jobs |= said == CANCEL_JOBS
    finally:
        deadlines.stopping.set()

"""Advances one run or study inside a command, with a coordinator, a worker API and workers of its own."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from uuid import UUID

import typer
from django.db.models import Q

from optserver.cli import web_server
from optserver.cli.progress import RunDisplay, StudyDisplay
from optserver.cli.signals import stop_on_signal
from optserver.coordinator import ownership, studies
from optserver.coordinator.loop import Coordinator
from optserver.core.errors import InputError
from optserver.core.problem import Problem
from optserver.dispatch.own_workers import OwnWorkers
from optserver.runs import lifecycle
from optserver.runs.models import Evaluation, Run, Study
from optserver.storage import connections, wakeups
from optserver_worker.backends.slurm.job_folder import list_job_folders
from optserver_worker.job import Backend, ResourceSpec
from optserver_worker.launch import LaunchError, check_slurm

LOOK_SECONDS = 0.1
MOST_IDLE_RESTARTS = 6  # of workers that died without one more result: they are not going to work


def run_to_the_end(run: Run | Study, backend: Backend, slots: int, sbatch_options: Sequence[str] = ()) -> bool:
    """Call it while owning the run or study. Returns False if a signal cut it short."""
    interrupted, done = stop_on_signal(), threading.Event()
    coordinator = Coordinator(only={run.pk})
    coordinator.tick()
    folder = ownership.work_folder(run.pk)
    if backend != "slurm" and list_job_folders(folder):
        typer.echo(
            "Jobs of an earlier --backend slurm may still be in the queue. Their designs are solved again.", err=True
        )

    def is_busy() -> bool:
        """A job that is no longer wanted is still to be cancelled, and its result may have come."""
        return _is_busy(run.pk) or (backend == "slurm" and bool(list_job_folders(folder)) and not _has_failed(run.pk))

    if not is_busy():
        return True
    with ExitStack() as stack:
        listener = web_server.listen("127.0.0.1", 0)
        web = stack.enter_context(ExitStack())  # loads while the workers start, and outlasts them
        address = web_server.address_of(listener)
        workers = stack.enter_context(
            OwnWorkers(f"run {run.pk}", backend, slots, address, folder, run.pk, sbatch_options)
        )
        from optserver.workers_site import application

        web.enter_context(web_server.serving(application, listener))
        threading.Thread(target=coordinator.serve, args=[done], name="coordinator", daemon=True).start()
        stack.callback(wakeups.notify, wakeups.COORDINATOR)
        stack.callback(done.set)
        progress = stack.enter_context(RunDisplay(run) if isinstance(run, Run) else StudyDisplay(run))
        restarts: list[int] = []

        def supervise() -> bool:
            """Returns whether there is more to do."""
            if not is_busy():
                return False
            progress.update()
            if workers.restart_if_dead():
                restarts.append(progress.finished)
                if restarts.count(progress.finished) > MOST_IDLE_RESTARTS:
                    raise InputError(f"the {backend} workers keep stopping; their messages are above")
            return True

        while connections.retry_through_outage(supervise, interrupted) and not interrupted.wait(LOOK_SECONDS):
            pass
        if interrupted.is_by_hand or not interrupted.is_set():
            workers.cancel_jobs_on_exit()
        if interrupted.is_set():
            message = "Interrupted. The same command resumes it."
            if isinstance(run, Run):
                lifecycle.pause(run, message)
            else:
                studies.pause(run, message)
    return not interrupted.is_set()


def check_backend(
    backend: Backend, sbatch_options: Sequence[str], problem: Problem, earlier: Run | Study | None
) -> None:
    """Before a run is made, so that what Slurm would refuse is said at once."""
    if sbatch_options and backend != "slurm":
        raise InputError("--sbatch goes with --backend slurm")
    if backend == "slurm" and problem.solver:
        resources = ResourceSpec.model_validate(problem.solver.resources, from_attributes=True)
        try:
            check_slurm(ownership.work_folder(earlier.pk) if earlier else None, sbatch_options, resources)
        except LaunchError as error:
            raise InputError(str(error)) from None


def _has_failed(scope: UUID) -> bool:
    return Run.objects.within(scope).filter(state=Run.State.FAILED).exists()


def _is_busy(scope: UUID) -> bool:
    """A run that has ended or paused still waits for its solvers and its requests, unless it failed: so would they."""
    runs = Run.objects.within(scope)
    if runs.filter(Q(state=Run.State.RUNNING) | Q(waiting=True, deleted_at=None)).exists():
        return True
    return Evaluation.objects.wanted().filter(run__in=runs.exclude(state=Run.State.FAILED)).exists()

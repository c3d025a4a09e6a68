"""The workers that `optserver serve` and `optserver run` start for themselves."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from optserver.core.errors import InputError
from optserver.dispatch import leases
from optserver.runs.models import Attempt
from optserver.teams.models import WorkerToken
from optserver_worker.backends.slurm.job_folder import list_job_folders
from optserver_worker.job import Backend
from optserver_worker.launch import CANCEL_JOBS, LaunchError, launch
from optserver_worker.workspace import CACHE

STOP_SECONDS = 20


class OwnWorkers:
    def __init__(
        self,
        name: str,
        backend: Backend,
        slots: int,
        server: str,
        folder: Path,
        only_run: UUID | None = None,
        sbatch_options: Sequence[str] = (),
    ) -> None:
        """`name` belongs to one living process at a time: whatever had it before is taken for dead."""
        self._tokens = WorkerToken.objects.filter(team=None, name=name)
        self._name, self._only_run = name, only_run
        self._backend, self._slots, self._server, self._folder = backend, slots, server, folder
        self._sbatch_options = sbatch_options

    def __enter__(self) -> Self:
        self._start(Attempt.State.RELEASED)
        return self

    def __exit__(self, *error: Any) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        leases.retire(self._tokens, Attempt.State.RELEASED)
        # No later worker would come to clear this run's copy of its files.
        if self._only_run and not list_job_folders(self._folder):
            shutil.rmtree(self._folder / CACHE, ignore_errors=True)
            for folder in (*self._folder.glob("*"), self._folder):
                with suppress(OSError):  # unless it is empty
                    folder.rmdir()

    def cancel_jobs_on_exit(self) -> None:
        """Otherwise batch jobs go on, and the next workers on this folder attach to them."""
        if self._backend == "slurm" and self._process.stdin:
            with suppress(BrokenPipeError):
                os.write(self._process.stdin.fileno(), CANCEL_JOBS)

    def restart_if_dead(self) -> bool:
        """A crash counts as an expiry, so a design that always takes the worker down fails in the end."""
        if dead := self._process.poll() is not None:
            self._start(Attempt.State.EXPIRED)
        return dead

    def _start(self, fate_of_leases: Attempt.State) -> None:
        leases.retire(self._tokens, fate_of_leases)
        _, secret = WorkerToken.issue(name=self._name, only_run=self._only_run)
        try:
            self._process = launch(self._backend, self._slots, self._server, secret, self._folder, self._sbatch_options)
        except LaunchError as error:
            raise InputError(str(error)) from None

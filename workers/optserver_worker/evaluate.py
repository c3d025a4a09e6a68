"""One evaluation, from a job to its report."""

import contextlib
import errno
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optserver_worker.errors import Interrupted, SolverFailure, Trouble
from optserver_worker.folders import empty, matching_files
from optserver_worker.job import DISK_FULL, KEPT_BYTES, KEPT_FILES, Job, Report
from optserver_worker.process.environment import ONE_THREAD, solver_environment
from optserver_worker.process.output import Output
from optserver_worker.process.solver_process import SolverProcess
from optserver_worker.protocols import PROTOCOLS, json_files
from optserver_worker.protocols.exchange import RESULT_BYTES
from optserver_worker.workspace import Fetch, Workspace

REASON_LENGTH = 300
# A scheduler that ends a job signals solver and worker alike. Such a death waits this long for the worker's own signal.
SHUTDOWN_SECONDS = 0.5
SHUTDOWN_SIGNALS = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGHUP)
SHELL_SIGNAL_BASE = 128
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


@dataclass
class Task:
    """A job in a slot's hands. Other threads may set `cancel` and read `output`."""

    job: Job
    fetch: Fetch
    keep: Callable[[str, Path], None] = lambda name, path: None  # takes a copy of a file that the project keeps
    cancel: threading.Event = field(default_factory=threading.Event)
    output: Output = field(default_factory=Output)
    exit_status: int | None = None
    seconds: float = 0.0
    met_full_disk: bool = False  # at some time while its solver ran


def process_key(job: Job) -> Hashable:
    """Jobs with the same key can follow each other in one warm process."""
    if job.solver.python:
        # What a module took from a template as it was imported holds for one design only.
        return job.lease if job.solver.templates else job.study or job.run
    return "builtin" if job.solver.builtin else "command"


class Slot:
    """Runs one solver at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self.process_key: Hashable = None
        self._workspace = workspace
        self._folder = workspace.slot_folder()
        self._process: SolverProcess | None = None

    def evaluate(self, task: Task) -> Report:
        """Raises `Interrupted` after a cancel, and `Trouble` if this machine is at fault."""
        started = time.monotonic()
        try:
            try:
                return _report(task, outputs=self._solve(task))
            except SolverFailure as failure:
                self._handle_failure(task, str(failure))
                return _report(task, reason=str(failure))
        except OSError as error:
            self.close()
            if error.errno not in NO_ROOM:
                raise Trouble(str(error)) from error
            if self._workspace.make_room(since=started):
                raise Interrupted from error  # it is given back, and nothing keeps this worker from trying again
            raise Trouble(f"{DISK_FULL} ({self._workspace.root})") from error

    def tidy(self) -> None:
        """Not part of `evaluate`, so that a result is safe before a large folder is deleted."""
        with contextlib.suppress(OSError):  # the next evaluation tries again
            empty(self._folder)

    def close(self, output: Output | None = None) -> None:
        if self._process:
            self._process.close(output)
        self._process = self.process_key = None

    def _solve(self, task: Task) -> dict[str, Any]:
        job = task.job
        if job.solver.builtin:
            return self._call_function(task)
        self._workspace.lay_out(job, self._folder, task.fetch)
        try:
            outputs = self._run_command(task, job.solver.command) if job.solver.command else self._call_function(task)
        finally:
            if not task.cancel.is_set():
                self._keep_files(task)
        if _looks_failed(job, outputs):
            self._handle_failure(task, str(outputs.get("error")))
        return outputs

    def _call_function(self, task: Task) -> dict[str, Any]:
        request = task.job.solver.model_dump(include={"python", "builtin", "options"})
        reply = self._call(task, request | {"design": task.job.design, "folder": str(self._folder)})
        if "outputs" not in reply:
            raise SolverFailure(reply.get("reason") or _exit_reason(task))
        if len(reply["outputs"]) > RESULT_BYTES:
            raise SolverFailure(f"the solver's outputs are larger than {RESULT_BYTES >> 20} MB")
        return json_files.parse(reply["outputs"], "what the solver returns")

    def _run_command(self, task: Task, command: str) -> dict[str, Any]:
        protocol = PROTOCOLS[task.job.solver.protocol]
        call = protocol.prepare(task.job, command, self._folder)
        self._call(task, {"command": call.command, "folder": str(call.folder), "variables": call.variables})
        try:
            outputs = protocol.read(task.job, call.folder)
        except (SolverFailure, PermissionError) as failure:
            raise SolverFailure(_exit_reason(task) if task.exit_status else str(failure)) from None
        # A solver that was killed may have been writing its result.
        if task.exit_status and (protocol.TRUSTS_EXIT_STATUS or _fatal_signal(task) or task.exit_status == 255):
            raise SolverFailure(str(outputs.get("error") or _exit_reason(task)))
        return outputs

    def _call(self, task: Task, request: dict[str, Any]) -> dict[str, Any]:
        def watch_disk() -> None:
            task.met_full_disk = task.met_full_disk or self._workspace.is_full()

        process = self._warm_process(task.job)
        start = time.perf_counter()
        try:
            reply = process.call(request, task.job.solver.timeout, task.output, task.cancel, watch_disk)
        except BaseException:
            task.seconds = time.perf_counter() - start
            self.close(task.output)
            raise
        task.seconds = reply.get("seconds", time.perf_counter() - start)
        task.exit_status = reply.get("status", reply.get("died"))
        if "died" in reply:
            self.close(task.output)
        if _fatal_signal(task) in SHUTDOWN_SIGNALS and task.cancel.wait(SHUTDOWN_SECONDS):
            raise Interrupted
        return reply

    def _warm_process(self, job: Job) -> SolverProcess:
        if self._process is None or not self._process.alive or self.process_key != process_key(job):
            self.close()
            self._process = SolverProcess(solver_environment() | (ONE_THREAD if job.solver.builtin else {}))
            self.process_key = process_key(job)
        return self._process

    def _keep_files(self, task: Task) -> None:
        inner = self._folder / "wrk" / "0"
        folder = inner if task.job.solver.protocol == "easy" else self._folder
        room = KEPT_BYTES
        for count, (name, path) in enumerate(matching_files(folder, task.job.solver.keep)):
            if count == KEPT_FILES:
                task.output.note(f"only the first {KEPT_FILES} files were kept")
                break
            try:
                if (size := path.stat().st_size) > room:
                    task.output.note(f"{name} was not kept: an evaluation may keep {KEPT_BYTES >> 20} MB")
                else:
                    task.keep(name, path)
                    room -= size
            except OSError as error:
                task.output.note(f"{name} was not kept: {error.strerror}")

    def _handle_failure(self, task: Task, reason: str) -> None:
        """Keeps its folder. If the disk ran out, even if the solver has tidied up since, the design is not to blame."""
        said = reason + task.output.text()
        if task.met_full_disk or self._workspace.is_full() or any(os.strerror(code) in said for code in NO_ROOM):
            raise OSError(errno.ENOSPC, DISK_FULL)
        if not task.job.solver.builtin and (kept := self._workspace.set_aside(task.job, self._folder)):
            task.output.note(f"the working folder is kept for a while on {socket.gethostname()}, in {kept}")


def evaluate_once(job: Job, fetch: Fetch, folder: Path) -> Report:
    """Runs one job without a server. `folder` takes the place of a worker's `--dir`."""
    workspace = Workspace(folder)
    slot = Slot(workspace)
    try:
        return slot.evaluate(Task(job, fetch))
    except Trouble as trouble:
        return Report(lease=job.lease, reason=str(trouble))
    finally:
        slot.close()
        workspace.close()


def _report(task: Task, outputs: dict[str, Any] | None = None, reason: str = "") -> Report:
    report = Report(
        lease=task.job.lease,
        outputs=outputs,
        reason=reason[:REASON_LENGTH].encode(errors="replace").decode().replace("\0", ""),
        exit_status=task.exit_status,
        log=task.output.text(),
        seconds=task.seconds,
    )
    try:
        return Report.model_validate_json(report.model_dump_json())
    except ValueError:
        raise SolverFailure("the outputs hold invalid text or numbers, or are nested too deeply") from None


def _looks_failed(job: Job, outputs: dict[str, Any]) -> bool:
    """Only a guess at the server's verdict, to decide whether the working folder is worth keeping."""
    has_curve = any(isinstance(value, list | dict) for value in outputs.values())
    values = (outputs.get(name, 0 if has_curve else None) for name in job.objectives + job.constraints)
    return bool(outputs.get("error")) or not all(isinstance(v, int | float) and abs(v) < math.inf for v in values)


def _fatal_signal(task: Task) -> signal.Signals | None:
    status = task.exit_status or 0
    number = -status if status < 0 else status - SHELL_SIGNAL_BASE
    return signal.Signals(number) if 0 < number <= signal.SIGTERM else None


def _exit_reason(task: Task) -> str:
    fatal = _fatal_signal(task)
    cause = f"exit status {task.exit_status}"
    if fatal:
        cause = f"killed by {fatal.name}" if (task.exit_status or 0) < 0 else f"{cause} ({fatal.name})"
    return ": ".join(filter(None, [cause, task.output.last_error()]))

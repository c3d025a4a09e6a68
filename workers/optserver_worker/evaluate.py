"""One evaluation, from a job to its report."""

import errno
import math
import signal
import socket
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optserver_worker.errors import Interrupted, SolverFailure, Trouble
from optserver_worker.job import DISK_FULL, KEPT_BYTES, KEPT_FILES, Job, Report
from optserver_worker.process.child import Child
from optserver_worker.process.environment import ONE_THREAD, solver_environment
from optserver_worker.process.output import Output
from optserver_worker.protocols import PROTOCOLS, json_files
from optserver_worker.protocols.exchange import RESULT_BYTES
from optserver_worker.workspace import Fetch, Workspace, matching_files, remove

REASON_LENGTH = 300
# A scheduler that ends a job signals solver and worker alike. Such a death waits this long for the worker's own signal.
SHUTDOWN_SECONDS = 0.5
SHUTDOWN_SIGNALS = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGHUP)
SHELL_SIGNAL_BASE = 128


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


def flavour(job: Job) -> Hashable:
    """Jobs of one flavour can follow each other in one warm process."""
    if job.solver.python:
        # What a module took from a template as it was imported holds for one design only.
        return job.lease if job.solver.templates else job.study or job.run
    return "builtin" if job.solver.builtin else "command"


class Slot:
    """Runs one solver at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self.flavour: Hashable = None
        self._workspace = workspace
        self._folder = workspace.slot_folder()
        self._child: Child | None = None

    def evaluate(self, task: Task) -> Report:
        """Raises `Interrupted` after a cancel, and `Trouble` if this machine is at fault."""
        try:
            try:
                return _report(task, outputs=self._solve(task))
            except SolverFailure as failure:
                self._workspace.check_room()
                self._set_aside(task)
                return _report(task, reason=str(failure))
        except OSError as error:
            self.close()
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            raise Trouble(f"{DISK_FULL} ({self._workspace.root})" if is_full else str(error)) from error

    def tidy(self) -> None:
        """Not part of `evaluate`, so that a result is safe before a large folder is deleted."""
        remove(self._folder)

    def close(self, output: Output | None = None) -> None:
        if self._child:
            self._child.close(output)
        self._child = self.flavour = None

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
            self._set_aside(task)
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
        child = self._warm_child(task.job)
        start = time.perf_counter()
        try:
            reply = child.call(request, task.job.solver.timeout, task.output, task.cancel)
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

    def _warm_child(self, job: Job) -> Child:
        if self._child is None or not self._child.alive or self.flavour != flavour(job):
            self.close()
            self._child = Child(solver_environment() | (ONE_THREAD if job.solver.builtin else {}))
            self.flavour = flavour(job)
        return self._child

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

    def _set_aside(self, task: Task) -> None:
        if self._folder.exists():
            kept = self._workspace.set_aside(task.job, self._folder)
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

"""One evaluation, from a job to its report."""

import contextlib
import errno
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from optserver_worker.allocation import SlotPlace, is_in_allocation
from optserver_worker.errors import Interrupted, SolverFailure, Trouble, TryLater
from optserver_worker.exits import describe_exit, find_fatal_signal
from optserver_worker.file_cache import Fetch
from optserver_worker.folders import empty, matching_files
from optserver_worker.job import DISK_FULL, KEPT_BYTES, KEPT_FILES, Job, Report
from optserver_worker.pictures import DrawnPictures, find_media_type
from optserver_worker.plain_values import find_complaint
from optserver_worker.process.environment import ONE_THREAD, solver_environment
from optserver_worker.process.launchers import put_launchers_first
from optserver_worker.process.output import Output
from optserver_worker.process.printed import PrintedText
from optserver_worker.process.solver_process import SolverProcess
from optserver_worker.progress import PROGRESS_FILE, SolverProgress
from optserver_worker.protocols import PROTOCOLS, json_files
from optserver_worker.protocols.exchange import RESULT_BYTES
from optserver_worker.read_only_files import ReadOnlyFile, require_intact
from optserver_worker.reading.outputs import read_outputs
from optserver_worker.reading.progress import ProgressReader
from optserver_worker.sample import WrittenFiles
from optserver_worker.signals import was_signalled, was_stopped
from optserver_worker.workspace import NO_ROOM, Workspace

REASON_LENGTH = 300
# A scheduler that ends a job signals solver and worker alike. Such a death waits this long for the worker's own signal.
SHUTDOWN_SECONDS = 0.5
SIGNAL_SECONDS, SIGNAL_SHARE = 0.2, 0.2  # a success waits too, but for no more than this share of its own time
SHUTDOWN_SIGNALS = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1)
NOTE_USE_SECONDS = 3600.0
SHORTEST_TIMEOUT = 1e-3  # for a step whose time is up, since 0 means that there is none
OVERWRITTEN = (
    "the solver overwrote {}, which came with the project's files. Delete old outputs from the project: "
    "where a solve fails to write one, the old one would pass for its result"
)
LAST_WORDS = 1000  # characters of output in which a lack of room explains a failure; an earlier one was only a warning


@dataclass
class Task:
    """A job in a slot's hands. Other threads may set `cancel` and read `output` and `progress`."""

    job: Job
    fetch: Fetch
    keep: Callable[[str, Path], None] = lambda name, path: None  # takes a copy of a file that the project keeps
    cancel: threading.Event = field(default_factory=threading.Event)
    output: Output = field(default_factory=Output)
    started_at: float = field(default_factory=time.monotonic)
    exit_status: int | None = None
    seconds: float = 0.0
    met_full_disk: bool = False  # at some time while its solver ran
    progress_reader: ProgressReader | None = None

    @property
    def progress(self) -> SolverProgress | None:
        return self.progress_reader.progress if self.progress_reader else None


def process_key(job: Job) -> Hashable:
    """Jobs with the same key can follow each other in one warm process."""
    if job.solver.python:
        # What a module took from a template as it was imported holds for one design only.
        return job.lease if job.solver.templates else job.study or job.run
    return "builtin" if job.solver.builtin else ("command", job.solver.resources.gpus)


class Slot:
    """Runs one solver at a time."""

    def __init__(self, workspace: Workspace, place: SlotPlace | None = None) -> None:
        self._place = place or SlotPlace()
        self._launchers = workspace.slot_folder()
        self.process_key: Hashable = None
        self._workspace = workspace
        self._folder = workspace.slot_folder()
        self._process: SolverProcess | None = None
        self._read_only: dict[str, ReadOnlyFile] = {}  # of the last evaluation
        self._use_noted_at = time.monotonic()

    def evaluate(self, task: Task) -> Report:
        """Raises `Interrupted` after a cancel, and `Trouble` if this machine is at fault."""
        with self._workspace.taking_blame(since=task.started_at):
            try:
                return self._solve_and_report(task)
            except OSError:
                self.close()
                raise

    def tidy(self) -> None:
        """Not part of `evaluate`, so that a result is safe before a large folder is deleted."""
        with contextlib.suppress(OSError):  # the next evaluation tries again
            empty(self._folder)

    def close(self, output: Output | None = None) -> None:
        if self._process:
            self._process.close(output)
        self._process = self.process_key = None

    def _solve_and_report(self, task: Task) -> Report:
        try:
            outputs = self._solve(task)
            self._refuse_cut_short(task)
            return _report(task, outputs=outputs)
        except TryLater as cause:
            return _report(task, reason=str(cause)).model_copy(update={"try_later": True})
        except SolverFailure as failure:
            self._handle_failure(task, str(failure))
            return _report(task, reason=str(failure))

    def _solve(self, task: Task) -> dict[str, Any]:
        job = task.job
        if job.solver.builtin:
            return self._call_function(task)
        self._lay_out(task)
        task.progress_reader = progress_reader = self._follow_progress(job)
        written = WrittenFiles(self._folder) if job.is_sample else None
        pictures = DrawnPictures(self._folder, job.files)
        is_read = job.is_sample or any(rule.file is None for rule in job.outputs)
        task.output.printed = printed = PrintedText(
            job.solver.fail_if, self._folder.parent if is_read else None, job.solver.retry_if
        )
        with contextlib.closing(printed), require_intact(self._read_only):
            try:
                outputs = self._call_function(task) if job.solver.python else self._run_commands(task)
                if not find_complaint(outputs):
                    with _adding_announced_error(task):
                        outputs |= read_outputs(
                            job.outputs, self._find_current_folder(job), self._folder, printed.streams
                        )
            finally:
                if not task.cancel.is_set():
                    progress_reader.read()
                    self._keep_files(task, written, pictures)
        if _looks_failed(job, outputs):
            self._handle_failure(task, find_complaint(outputs))
        return outputs

    def _lay_out(self, task: Task) -> None:
        def fetch(digest: str, offset: int) -> bytes:
            if task.cancel.is_set():
                raise Interrupted
            return task.fetch(digest, offset)

        before, self._read_only = self._read_only, self._workspace.lay_out(task.job, self._folder, fetch)
        if task.job.solver.python and self._read_only != before:
            self.close()  # a module may have loaded a copy that was changed, or still have it open

    def _follow_progress(self, job: Job) -> ProgressReader:
        """An old file that came with the project would pass for this solve's."""
        name = job.solver.progress or PROGRESS_FILE
        if name in job.files:
            (self._folder / name).unlink(missing_ok=True)
        rules = [rule for rule in job.outputs if rule.file == name]
        wanted = [*job.objectives, *job.constraints, *(rule.name for rule in job.outputs)]
        return ProgressReader(self._find_current_folder(job) / name, self._folder, rules, wanted)

    def _call_function(self, task: Task) -> dict[str, Any]:
        request = task.job.solver.model_dump(include={"python", "builtin", "options"})
        reply = self._call(task, request | {"design": task.job.design, "folder": str(self._folder)})
        if "outputs" not in reply:
            raise SolverFailure(reply.get("reason") or _explain_exit(task))
        if len(reply["outputs"]) > RESULT_BYTES:
            raise SolverFailure(f"the solver's outputs are larger than {RESULT_BYTES >> 20} MB")
        if reply["outputs"] == "null" and task.job.outputs:
            return {}
        return json_files.parse(reply["outputs"], "what the solver returns", task.job.objectives + task.job.constraints)

    def _run_commands(self, task: Task) -> dict[str, Any]:
        solver = task.job.solver
        protocol = PROTOCOLS[solver.protocol]
        call = protocol.prepare(task.job, solver.command or "", self._folder)
        variables = put_launchers_first(call.variables, self._launchers)
        for number, command in enumerate(solver.steps or [call.command], 1):
            task.output.start_step()
            with _naming_step(number, command) if solver.steps else contextlib.nullcontext():
                self._call(task, {"command": command, "folder": str(call.folder), "variables": variables})
                if task.exit_status:
                    raise SolverFailure(_read_complaint(task.job, call.folder) or _explain_exit(task))
        with _adding_announced_error(task):
            return protocol.read(task.job, call.folder)

    def _call(self, task: Task, request: dict[str, Any]) -> dict[str, Any]:
        """The solver's timeout holds for all its steps together."""

        def watch() -> None:
            task.met_full_disk = task.met_full_disk or self._workspace.is_full()
            _check_printed(task.output)
            self._note_use()
            if task.progress_reader:
                task.progress_reader.read_if_due()

        process = self._warm_process(task.job)
        request["variables"] = request.get("variables", {}) | {"OPTSERVER_EVALUATION": str(task.job.number)}
        limit = min(filter(None, [task.job.solver.timeout, task.job.solver.resources.seconds]), default=None)
        timeout = limit and max(limit - task.seconds, SHORTEST_TIMEOUT)
        start = time.perf_counter()
        try:
            reply = process.call(request, timeout, task.output, task.cancel, watch)
        except BaseException:
            task.seconds += time.perf_counter() - start
            task.exit_status = None
            self.close(task.output)
            raise
        task.seconds += reply.get("seconds", time.perf_counter() - start)
        task.exit_status = reply.get("status", reply.get("died"))
        if "died" in reply:
            self.close(task.output)
        task.output.printed.finish_lines()
        if task.exit_status == os.EX_TEMPFAIL:
            raise TryLater(task.output.retry_line() or _explain_exit(task))
        _check_printed(task.output)
        return reply

    def _note_use(self) -> None:
        """Or a solve that takes days would lose its mesh, once another file needs the room."""
        if time.monotonic() > self._use_noted_at + NOTE_USE_SECONDS:
            self._use_noted_at = time.monotonic()
            for file in self._read_only.values():
                file.note_use()

    def _warm_process(self, job: Job) -> SolverProcess:
        if self._process is None or not self._process.alive or self.process_key != process_key(job):
            self.close()
            environment = solver_environment(self._place, job.solver.resources.gpus or 0)
            environment = put_launchers_first(environment, self._launchers)
            self._process = SolverProcess(environment | (ONE_THREAD if job.solver.builtin else {}))
            self.process_key = process_key(job)
        return self._process

    def _find_current_folder(self, job: Job) -> Path:
        return self._folder / "wrk" / "0" if job.solver.protocol == "easy" else self._folder

    def _keep_files(self, task: Task, written: WrittenFiles | None, pictures: DrawnPictures) -> None:
        folder = self._find_current_folder(task.job)
        files = dict(islice(matching_files(folder, task.job.solver.keep), KEPT_FILES + 1))
        if task.job.solver.pictures and not any(map(find_media_type, files)):
            files |= pictures.find(folder)
        if written:
            if old := [name for name in written.list_overwritten() if name not in task.job.solver.templates]:
                task.output.note(OVERWRITTEN.format(", ".join(old[:KEPT_FILES])))
            files |= written.find_texts(folder, task.output.printed.streams)
        room = KEPT_BYTES
        for count, (name, path) in enumerate(files.items()):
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

    def _refuse_cut_short(self, task: Task) -> None:
        """Many solvers answer SIGTERM by writing what they have so far, and exit with 0."""
        if is_in_allocation() and not task.job.solver.builtin:
            time.sleep(SIGNAL_SECONDS if self._place.is_batch_job else min(SIGNAL_SECONDS, task.seconds * SIGNAL_SHARE))
        if was_stopped(since=task.started_at):
            raise Interrupted

    def _handle_failure(self, task: Task, reason: str) -> None:
        """Keeps its folder. If the disk ran out, even if the solver has tidied up since, the design is not to blame."""
        if _may_be_signalled(task):
            raise Interrupted
        said = reason + task.output.text()[-LAST_WORDS:]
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
        reason=reason[:REASON_LENGTH].encode(errors="replace").decode(),
        exit_status=task.exit_status,
        log=task.output.text(),
        seconds=task.seconds,
        progress=task.progress,
    )
    try:
        return Report.model_validate_json(report.model_dump_json())
    except ValueError:
        raise SolverFailure("the outputs hold invalid text or numbers, or are nested too deeply") from None


def _looks_failed(job: Job, outputs: dict[str, Any]) -> bool:
    """Only a guess at the server's verdict, to decide whether the working folder is worth keeping."""
    has_curve = any(isinstance(value, list | dict) for value in outputs.values())
    values = (outputs.get(name, 0 if has_curve else None) for name in job.objectives + job.constraints)
    return bool(find_complaint(outputs)) or not all(isinstance(v, int | float) and abs(v) < math.inf for v in values)


def _may_be_signalled(task: Task) -> bool:
    """Whether a failure may come from a signal meant for the worker, which a solver can catch and exit on."""
    if not task.job.solver.builtin and (is_in_allocation() or find_fatal_signal(task.exit_status) in SHUTDOWN_SIGNALS):
        task.cancel.wait(SHUTDOWN_SECONDS)
    return task.cancel.is_set() or was_signalled(since=task.started_at)


def _check_printed(output: Output) -> None:
    if output.printed.write_error:
        raise output.printed.write_error
    if (line := output.retry_line()) is not None:
        raise TryLater(line)
    if (line := output.fatal_line()) is not None:
        raise SolverFailure(f"the solver printed an error: {line}")


def _read_complaint(job: Job, folder: Path) -> str:
    """The reason that a solver which exited with an error may have written in its result's place."""
    try:
        return find_complaint(PROTOCOLS[job.solver.protocol].read(job, folder))
    except (SolverFailure, PermissionError):
        return ""


def _explain_exit(task: Task) -> str:
    return ": ".join(filter(None, [describe_exit(task.exit_status), task.output.last_error()]))


@contextlib.contextmanager
def _naming_step(number: int, command: str) -> Iterator[None]:
    """The command follows the first colon, up to which a share link shows a reason."""
    try:
        yield
    except SolverFailure as failure:
        cause, _, detail = str(failure).partition(": ")
        raise SolverFailure(": ".join(filter(None, [f"{cause} in step {number}", command[:60], detail]))) from None


@contextlib.contextmanager
def _adding_announced_error(task: Task) -> Iterator[None]:
    """Many solvers print an error, write no result, and exit with 0."""
    try:
        yield
    except (SolverFailure, PermissionError) as failure:
        raise SolverFailure(": ".join(filter(None, [str(failure), task.output.announced_error()]))) from None

"""The program that a batch job runs: one evaluation. It needs neither the server nor a token."""

import contextlib
import signal
import sys
import threading
from pathlib import Path
from typing import NoReturn

from optserver_worker.allocation import SlotPlace
from optserver_worker.backends.slurm.job_folder import ENDED, STARTED, STATUS, TROUBLE, JobFolder, LiveStatus
from optserver_worker.errors import Interrupted, Trouble
from optserver_worker.evaluate import Slot, Task
from optserver_worker.signals import on_signals
from optserver_worker.workspace import Workspace

STATUS_SECONDS = 1.0


def main(folder: JobFolder) -> bool:
    """Returns whether there is a report."""
    order = folder.read_order()
    task = Task(order.job, _refuse_fetch, folder.keep)
    on_signals(lambda number: None if number == signal.SIGUSR1 else task.cancel.set())
    (folder.path / STARTED).touch(exist_ok=False)
    threading.Thread(target=_show_status, args=[task, folder], daemon=True).start()
    with contextlib.ExitStack() as stack:
        stack.callback(folder.mark, ENDED)
        try:
            workspace = stack.enter_context(contextlib.closing(Workspace(folder.path.parent.parent)))
            slot = stack.enter_context(contextlib.closing(Slot(workspace, SlotPlace(order.slot, is_batch_job=True))))
            report = slot.evaluate(task)
            try:
                folder.write_report(report)
            except OSError:  # the solver's own files may have filled the disk
                slot.tidy()
                workspace.make_room(since=task.started_at)
                folder.write_report(report)
            return True
        except Interrupted:
            pass
        except (Trouble, OSError) as trouble:
            folder.mark(TROUBLE, str(trouble))
        return False


def _refuse_fetch(*wanted: object) -> NoReturn:
    raise Trouble("a project file was missing from the worker's folder")


def _show_status(task: Task, folder: JobFolder) -> None:
    shown = LiveStatus()
    while not task.cancel.wait(STATUS_SECONDS):
        if (status := LiveStatus(log=task.output.text(), progress=task.progress)) != shown:
            with contextlib.suppress(OSError):
                folder.mark(STATUS, status.model_dump_json())
                shown = status


if __name__ == "__main__":
    sys.exit(not main(JobFolder(Path(sys.argv[1]))))

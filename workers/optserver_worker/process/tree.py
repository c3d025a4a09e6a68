"""Ending every process below this one."""

import contextlib
import ctypes
import os
import signal
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

GRACE_SECONDS = 2.0  # between SIGTERM and SIGKILL: enough to give back a licence, and short for one who cancels
KILL_SECONDS = 10.0  # a process stuck in a dead network file system outlasts even SIGKILL
PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Keeps a descendant below this process when its parent exits, so that `setsid` and `nohup` hide nothing."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def has_leftovers(group: int) -> bool:
    """Whether a command that has exited, and led this process group, left anything running."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, 0)
        return True
    return _has_children()


def end_descendants() -> None:
    """SIGTERM, then SIGKILL. A process that has been seen once is followed even if its parent exits."""
    found = _find_descendants()
    _send_signal(found, signal.SIGTERM)
    start = time.monotonic()
    while (waited := time.monotonic() - start) < KILL_SECONDS:
        if not _has_children() and not any(map(_is_alive, found := found | _find_descendants())):
            return
        if waited > GRACE_SECONDS:
            _send_signal(found := found | _find_descendants(), signal.SIGKILL)
        time.sleep(0.01)


def _has_children() -> bool:
    """Reaps those that have exited."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _find_descendants() -> set["psutil.Process"]:
    """Where orphans cannot be adopted, they are still in the session that the supervisor leads."""
    import psutil  # most evaluations leave nothing behind, and the import would double a slot's start

    found, session = set(psutil.Process().children(recursive=True)), os.getsid(0)
    for pid in set(psutil.pids()) - {0, session, os.getpid()}:
        with contextlib.suppress(OSError, psutil.Error):
            if os.getsid(pid) == session:
                found.add(psutil.Process(pid))
    return found


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _send_signal(processes: set["psutil.Process"], number: int) -> None:
    """Parents first: a script whose child has ended might exit before its own handler has cleaned up."""
    import psutil

    ages = {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            ages[process] = (process.create_time(), process.pid)
    for process in sorted(ages, key=ages.__getitem__):
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)

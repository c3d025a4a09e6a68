"""The program that a slot starts. Its standard input is a lifeline, and its argument the socket to the worker."""

import contextlib
import os
import select
import signal
import socket
import sys

from optserver_worker.process import runner
from optserver_worker.process.tree import adopt_orphans, end_descendants

LIFELINE = 0
STOPPING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def main() -> None:
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # it drains the worker, and solvers inherit that it is ignored
    channel = socket.socket(fileno=int(sys.argv.pop()))
    channel.set_inheritable(False)
    adopt_orphans()
    if (child := os.fork()) == 0:
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), LIFELINE)
        runner.serve(channel)
        return
    status = _watch(child)
    end_descendants()
    with contextlib.suppress(OSError):
        runner.send(channel, {"died": status})
    os._exit(0)


def _watch(child: int) -> int:
    """Waits until the runner exits, the lifeline closes or a signal comes. Returns the runner's exit status."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, *STOPPING):
        signal.signal(number, lambda *_: None)
    while True:
        exited, status = os.waitpid(-1, os.WNOHANG)
        if exited == child:
            return os.waitstatus_to_exitcode(status)
        if exited:
            continue
        ready, _, _ = select.select([LIFELINE, signals], [], [])
        if LIFELINE in ready or set(os.read(signals, 4096)).intersection(STOPPING):
            return -signal.SIGTERM


if __name__ == "__main__":
    main()

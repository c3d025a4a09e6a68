"""The signals that stop or drain a worker. A scheduler sends them to the worker and its solvers alike."""

import _thread
import math
import signal
import time
from collections.abc import Callable

_last_at = _stopped_at = -math.inf


def on_signals(handle: Callable[[int], None]) -> None:
    def note(number: int, frame: object) -> None:
        global _last_at, _stopped_at
        _last_at = time.monotonic()
        if number != signal.SIGUSR1:
            _stopped_at = _last_at
        _thread.start_new_thread(handle, (number,))  # the interrupted code may hold a lock that `handle` needs

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, note)


def was_signalled(since: float) -> bool:
    """Whether one has come since that monotonic time."""
    return _last_at > since


def was_stopped(since: float) -> bool:
    """The same, without the signal to drain, which solvers ignore."""
    return _stopped_at > since

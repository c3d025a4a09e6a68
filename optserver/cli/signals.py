"""Ctrl-C, a batch system's SIGTERM and a closed terminal, as a request to stop in good order."""

import os
import signal
import threading
from pathlib import Path


class StopRequest(threading.Event):
    is_by_hand = False  # Ctrl-C, and not the machine's shutdown or a lost connection


def stop_on_signal() -> StopRequest:
    """The event is set by the first signal; a second Ctrl-C or SIGTERM ends the process at once, which is also safe."""
    stop = StopRequest()
    # Asked now, since a terminal that has hung up no longer says that it is one.
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def handle(number: int, frame: object) -> None:
        stop.is_by_hand |= number == signal.SIGINT
        if number == signal.SIGHUP:  # it comes twice, from the kernel and from the shell
            _discard_output(terminals)
        else:
            signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stop.set).start()  # the interrupted thread may be holding the event's own lock

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, handle)
    return stop


def _discard_output(descriptors: list[int]) -> None:
    """Writing to a closed terminal raises an error, which would cut the orderly stop short."""
    with Path(os.devnull).open("wb") as nowhere:
        for descriptor in descriptors:
            os.dup2(nowhere.fileno(), descriptor)

"""Child processes in which maps are computed, so that they hold neither the web server's interpreter nor its memory.

A child ends when its pipe closes, also if the server is killed. The children of loky and of a ProcessPoolExecutor
outlive a killed parent, which is why neither is used.
"""

import multiprocessing
import os
import queue
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from optserver.core.errors import InputError

Answer = TypeVar("Answer")

CHILDREN = 2  # so that one large map does not stop everyone else's
PATIENCE = 0.5  # seconds to wait for a free child; a waiting request holds a database connection
NICENESS = 5  # solvers come first

_idle: queue.LifoQueue[Connection | None] = queue.LifoQueue()
for _ in range(CHILDREN):
    _idle.put(None)


class Busy(InputError):
    """Every child is at work."""


def compute(function: Callable[..., Answer], *arguments: Any) -> Answer:
    """Calls a function that needs no Django in a child, which is started on first use."""
    try:
        pipe = _idle.get(timeout=PATIENCE)
    except queue.Empty:
        raise Busy("The server is busy with other maps. Try again in a moment.") from None
    sound = None
    try:
        if pipe is None or pipe.poll():  # an idle child says nothing, unless it has died
            pipe = _start_child()
        pipe.send((function, arguments))
        answer = pipe.recv()
        sound = pipe
    except (EOFError, OSError):
        raise InputError("the map could not be computed: its process ended, perhaps for lack of memory") from None
    finally:
        _idle.put(sound)
    if isinstance(answer, InputError):
        raise answer
    return answer


def _start_child() -> Connection:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    context.Process(target=_serve, args=(theirs,), name="optserver-maps", daemon=True).start()
    theirs.close()
    return ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        pipe.send(_answer(*pipe.recv()))  # at full priority: someone is waiting, and the imports make it slow
        if hasattr(os, "nice"):
            os.nice(NICENESS)
        while True:
            pipe.send(_answer(*pipe.recv()))
    except (EOFError, ConnectionError):
        return


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        return error

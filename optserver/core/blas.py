"""Keeps linear algebra to one thread. For small matrices more are far slower, and they would change the last bits."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit holds for the whole process, so it is lifted only when the last of its threads is done."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_find_libraries().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()


@cache
def _find_libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # SciPy brings a BLAS of its own, which is found only once it is loaded
    return ThreadpoolController()

"""Sets a process up for work on small matrices. More threads are far slower there, and would change the last bits."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module

import numpy as np
from threadpoolctl import ThreadpoolController

REUSED_BYTES = 8 << 20
_lock = threading.Lock()
_limit = ExitStack()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit holds for the whole process, so it is lifted only when the last of its threads is done."""
    global _users
    with _lock:
        if not _users:
            _keep_freed_memory()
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
def _keep_freed_memory() -> None:
    """Once a block of this size has been freed, glibc keeps smaller ones for reuse; see mallopt(3).

    Otherwise each step of a formula on matrices gets its memory from the system anew, which takes a fifth of a search.
    """
    np.empty(REUSED_BYTES, np.uint8)


@cache
def _find_libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # SciPy brings a BLAS of its own, which is found only once it is loaded
    return ThreadpoolController()

"""Keeps work that follows a run, such as fitting a model to each new result, to a small share of the time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

REST = 20  # times as long as the work took
SAVED_SECONDS = 30.0  # of rest that may be taken in advance, so that a slow solver's batch of results never waits


class Allowance:
    def __init__(self) -> None:
        self._rested_at = -float("inf")

    @property
    def is_left(self) -> bool:
        return time.monotonic() >= self._rested_at

    @contextmanager
    def spend(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        rested_at = max(self._rested_at, time.monotonic() - SAVED_SECONDS)
        self._rested_at = rested_at + REST * (time.thread_time() - started)

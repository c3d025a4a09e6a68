"""When a worker process stops taking work, and when it leaves."""

import math
import threading
import time

DRAIN_MARGIN = 1.25  # times the longest evaluation so far, which a new one is expected to need


class Deadlines:
    def __init__(self, wall_time: float = math.inf, idle: float = math.inf) -> None:
        """It leaves by itself within `wall_time` seconds from now, or after `idle` seconds without work."""
        self.stopping = threading.Event()  # ends the solvers and gives their jobs back
        self.draining = threading.Event()  # lets the solvers finish
        self.cancels_jobs = False  # on stopping; else batch jobs go on, for the next worker
        self._last_busy = time.monotonic()
        self._end, self._idle = self._last_busy + wall_time, idle
        self._longest = 0.0

    def note_finished(self, seconds: float) -> None:
        self._last_busy, self._longest = time.monotonic(), max(self._longest, seconds)

    def takes_work(self) -> bool:
        if time.monotonic() + self._longest * DRAIN_MARGIN > self._end:
            self.draining.set()
        return not self.draining.is_set() and not self.stopping.is_set()

    def are_over(self, is_idle: bool) -> bool:
        now = time.monotonic()
        return now > self._end or (is_idle and (not self.takes_work() or now - self._last_busy > self._idle))

"""Messages between MPI ranks, without spinning."""

import queue
import time
from collections.abc import Iterator
from typing import Any

from mpi4py import MPI

# A blocking receive would keep a core busy, so ranks poll. The pause is a share of the silence so far: quick solvers
# are answered quickly, and an idle rank wakes 50 times a second.
PAUSE_SHARE = 0.05
SHORTEST_PAUSE, LONGEST_PAUSE = 0.0005, 0.02

Note = tuple[Any, ...]  # a verb and its arguments


class RankChannel:
    """Any thread may `post`. All MPI calls are made by the one thread that `listen`s."""

    def __init__(self) -> None:
        # Not a SimpleQueue: on Python 3.11 its `get` waits for ever if a short timeout passes at the wrong moment.
        self._outgoing: queue.Queue[tuple[int, Note]] = queue.Queue()
        self._sending: list[MPI.Request] = []

    def post(self, rank: int, *note: Any) -> None:
        self._outgoing.put((rank, note))

    def listen(self) -> Iterator[tuple[int, Note]]:
        """Each note that arrives, with its sender. Meanwhile it sends what is posted."""
        status, last = MPI.Status(), time.monotonic()
        while True:
            pause = min(max((time.monotonic() - last) * PAUSE_SHARE, SHORTEST_PAUSE), LONGEST_PAUSE)
            # The first probe may only move a message along, and the second then finds it.
            if message := MPI.COMM_WORLD.improbe(status=status) or MPI.COMM_WORLD.improbe(status=status):
                yield status.source, message.recv()
                last = time.monotonic()
            elif self._send(SHORTEST_PAUSE if self._sending else pause):
                last = time.monotonic()

    def flush(self) -> None:
        while self._send(SHORTEST_PAUSE) or self._sending:
            pass

    def _send(self, wait: float) -> bool:
        self._sending = [request for request in self._sending if not request.Test()]
        try:
            rank, note = self._outgoing.get(timeout=wait)
        except queue.Empty:
            return False
        # Two ranks that each waited to send a large message would wait for ever.
        self._sending.append(MPI.COMM_WORLD.isend(note, rank))
        return True

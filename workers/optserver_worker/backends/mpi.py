"""Master and workers over MPI: rank 0 alone speaks to the server, and hands each free rank the next design."""

import contextlib
import logging
import queue
import signal
import socket
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

from mpi4py import MPI

from optserver_worker.backends import Outcome, Owner
from optserver_worker.backends.local import LocalSlots
from optserver_worker.backends.mpi_channel import RankChannel
from optserver_worker.errors import Interrupted, Trouble
from optserver_worker.job import Job
from optserver_worker.progress import SolverProgress
from optserver_worker.signals import on_signals

log = logging.getLogger(__name__)

MASTER = 0
PARTS_KEPT = 8
LOG_SECONDS = 1.0  # between a rank's notes on its solvers' output and progress


@contextlib.contextmanager
def ending_the_job_on_errors() -> Iterator[None]:
    """Otherwise the other ranks would wait for this one until the allocation ends."""
    try:
        yield
    except BaseException as error:
        log.error("Rank %d failed: %s", MPI.COMM_WORLD.rank, error, exc_info=not isinstance(error, OSError))
        MPI.COMM_WORLD.Abort(1)


def gather_names(name: str) -> dict[str, list[int]]:
    """Every rank calls it, and gets all but 0 by node, so that the server can tell a broken node from the rest."""
    places = MPI.COMM_WORLD.allgather((name, socket.gethostname()))
    is_spread = len({host for _, host in places[1:]}) > 1
    nodes = defaultdict(list)
    for rank, (given, host) in enumerate(places[1:], 1):
        nodes[f"{host} of {given}" if is_spread and given != host else given].append(rank)
    return nodes


class Node:
    """The slots of one node's ranks, as rank 0 sees them."""

    def __init__(self, master: "Master", free: list[int]) -> None:
        """`free` holds a rank once for each of its slots."""
        self.free = deque(free)
        self.new_logs: dict[UUID, str] = {}
        self.new_progress: dict[UUID, SolverProgress] = {}
        self._master = master
        master.nodes |= dict.fromkeys(free, self)

    def start(self, job: Job, owner: Owner) -> None:
        self._master.start(self.free.popleft(), job, owner)

    def cancel(self, lease: UUID) -> None:
        self._master.cancel(lease)

    def logs(self) -> dict[UUID, str]:
        return {lease: text for lease in list(self.new_logs) if (text := self.new_logs.pop(lease, None))}

    def progress(self) -> dict[UUID, SolverProgress]:
        return {lease: found for lease in list(self.new_progress) if (found := self.new_progress.pop(lease, None))}

    def close(self) -> None:
        self._master.close()


class Master:
    """Rank 0's end of the channel to every other rank."""

    def __init__(self) -> None:
        self.nodes: dict[int, Node] = {}  # by rank
        self._ranks = range(1, MPI.COMM_WORLD.size)
        self._jobs: dict[UUID, tuple[int, Job, Owner]] = {}
        self._channel = RankChannel()
        self._parts: dict[tuple[str, int], bytes] = {}  # by digest and offset, the latest last
        self._fetching = ThreadPoolExecutor(1)
        self._closed = False
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def start(self, rank: int, job: Job, owner: Owner) -> None:
        self._jobs[job.lease] = rank, job, owner
        self._channel.post(rank, "start", job)

    def cancel(self, lease: UUID) -> None:
        if entry := self._jobs.get(lease):
            self._channel.post(entry[0], "cancel", lease)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            for rank in self._ranks:
                self._channel.post(rank, "close")
            self._listener.join()

    def _listen(self) -> None:
        open_ranks = set(self._ranks)
        with ending_the_job_on_errors():
            for rank, note in self._channel.listen():
                match note:
                    case "finish", outcome:
                        _, _, owner = self._jobs.pop(outcome.lease)
                        self.nodes[rank].new_logs.pop(outcome.lease, None)
                        self.nodes[rank].free.append(rank)
                        owner.finish(outcome)
                    case "keep", lease, name, content:
                        self._jobs[lease][2].keep(lease, name, content)
                    case "fetch", lease, digest, offset:
                        self._fetching.submit(self._fetch, *self._jobs[lease], digest, offset)
                    case "logs", logs:
                        self.nodes[rank].new_logs.update({key: text for key, text in logs.items() if key in self._jobs})
                    case "progress", progress:
                        self.nodes[rank].new_progress.update(progress)
                    case "signal", number:
                        signal.raise_signal(number)
                    case ("closed",):
                        open_ranks.remove(rank)
                if not open_ranks:
                    return

    def _fetch(self, rank: int, job: Job, owner: Owner, digest: str, offset: int) -> None:
        """Nodes that start together ask for the same parts, so the latest are kept at hand."""
        try:
            part = self._parts.pop((digest, offset), None) or owner.fetch(job.lease, digest, offset)
        except (Interrupted, Trouble) as error:
            self._channel.post(rank, "file", error)
            return
        self._parts[digest, offset] = part
        if len(self._parts) > PARTS_KEPT:
            del self._parts[next(iter(self._parts))]
        self._channel.post(rank, "file", part)


class Rank:
    """Any rank but 0: local slots whose owner is at the other end of a channel."""

    def __init__(self, slots: int, folder: Path, nodes: dict[str, list[int]]) -> None:
        neighbours = next(ranks for ranks in nodes.values() if MPI.COMM_WORLD.rank in ranks)
        self._channel = RankChannel()
        self._slots = LocalSlots(slots, folder, neighbours.index(MPI.COMM_WORLD.rank), len(neighbours))
        self._files: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
        self._fetching = threading.Lock()  # an answer does not say whose it is
        self._closing = threading.Event()

    def fetch(self, lease: UUID, digest: str, offset: int) -> bytes:
        with self._fetching:
            self._channel.post(MASTER, "fetch", lease, digest, offset)
            answer = self._files.get()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def keep(self, lease: UUID, name: str, content: bytes) -> None:
        self._channel.post(MASTER, "keep", lease, name, content)

    def finish(self, outcome: Outcome) -> None:
        self._channel.post(MASTER, "finish", outcome)

    def serve(self) -> None:
        """Returns when rank 0 closes. A signal to any rank is meant for the whole worker."""
        on_signals(lambda number: self._channel.post(MASTER, "signal", number))
        threading.Thread(target=self._send_logs_then_close, daemon=True).start()
        for _, note in self._channel.listen():
            match note:
                case "start", job:
                    self._slots.start(job, self)
                case "cancel", lease:
                    self._slots.cancel(lease)
                case "file", answer:
                    self._files.put(answer)
                case ("close",):
                    self._closing.set()
                case ("closed",):
                    break
        self._channel.post(MASTER, "closed")
        self._channel.flush()

    def _send_logs_then_close(self) -> None:
        while not self._closing.wait(LOG_SECONDS):
            if logs := self._slots.logs():
                self._channel.post(MASTER, "logs", logs)
            if progress := self._slots.progress():
                self._channel.post(MASTER, "progress", progress)
        self._slots.close()  # not on the listening thread, since a slot may still wait for a file
        self._channel.post(MPI.COMM_WORLD.rank, "closed")

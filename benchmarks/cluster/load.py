"""500 slots and 20 runs on PostgreSQL, with ever quicker solvers until something saturates.

    python -m benchmarks.cluster.load [ALGORITHM] [SOLVER_SECONDS]...

The 50 workers are the product's own, in one process. Only their slots are simulated, by timers.
"""

import logging
import random
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import UUID, uuid4

import psutil

from benchmarks.cluster.overhead import VARIABLES
from optserver_worker.backends import Owner, Unfinished
from optserver_worker.connection import ServerConnection, Unreachable
from optserver_worker.deadlines import Deadlines
from optserver_worker.job import REVISION, Job, Report, WorkerInfo
from optserver_worker.worker_group import WorkerGroup
from tests.cluster import Cluster
from tests.services import Postgres, Redis

WORKERS, SLOTS_EACH, RUNS = 50, 10, 20
SETTLING_SECONDS, MEASURED_SECONDS = 20, 30


class TimerSlots:
    def __init__(self, seconds: float, spans: list[tuple[float, float]]) -> None:
        self._seconds, self._spans = seconds, spans
        self._ending: dict[UUID, threading.Event] = {}

    def start(self, job: Job, owner: Owner) -> None:
        self._ending[job.lease] = threading.Event()
        threading.Thread(target=self._solve, args=[job, owner], daemon=True).start()

    def _solve(self, job: Job, owner: Owner) -> None:
        now, seconds = time.monotonic(), self._seconds * random.uniform(0.5, 1.5)
        self._spans.append((now, now + seconds))
        outputs = {"f": sum(float(value) ** 2 for value in job.design.values())}
        cancelled = self._ending[job.lease].wait(seconds)
        del self._ending[job.lease]
        owner.finish(Unfinished(job.lease) if cancelled else Report(lease=job.lease, outputs=outputs, seconds=seconds))

    def cancel(self, lease: UUID) -> None:
        if ending := self._ending.get(lease):
            ending.set()

    def logs(self) -> dict[UUID, str]:
        return {}

    def progress(self) -> dict:
        return {}

    def close(self) -> None:
        for lease in list(self._ending):
            self.cancel(lease)


class CountingConnection(ServerConnection):
    errors = 0  # each connection counts its own

    def _request(self, *arguments, **options):  # type: ignore[no-untyped-def]
        try:
            return super()._request(*arguments, **options)
        except Unreachable:
            self.errors += 1
            raise


def cpu_seconds(processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def parts_of(cluster: Cluster, postgres: Postgres) -> dict[str, list[psutil.Process]]:
    web, database = psutil.Process(cluster.server.process.pid), psutil.Process(postgres.process.pid)
    coordinator = [child for child in web.children() if "coordinator" in child.cmdline()]
    coordinator += [child for parent in coordinator for child in parent.children()]
    return {
        "web": [web],
        "coordinator": coordinator,
        "maps": [child for child in web.children(recursive=True) if child not in coordinator],
        "PostgreSQL": [database, *database.children()],
        "workers": [psutil.Process()],
    }


def join(stack: ExitStack, cluster: Cluster, client: CountingConnection, slots: TimerSlots) -> Deadlines:
    info = WorkerInfo(id=uuid4(), name="simulated", slots=SLOTS_EACH, revision=REVISION)
    group = WorkerGroup(client, cluster.folder / str(info.id), deadlines := Deadlines())
    group.add(info, slots)
    thread = threading.Thread(target=group.run)
    thread.start()
    stack.callback(thread.join)
    return deadlines


def measure(algorithm: str, seconds: float) -> str:
    spans: list[tuple[float, float]] = []
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(Cluster(folder, DATABASE_URL=postgres.url, REDIS_URL=redis.url))
        clients = [CountingConnection(cluster.server.url, cluster.token) for _ in range(WORKERS)]
        for deadlines in [join(stack, cluster, client, TimerSlots(seconds, spans)) for client in clients]:
            stack.callback(deadlines.stopping.set)  # all are told before any is waited for
        settings = {"algorithm": algorithm, "budget": 5000} | ({"population": 100} if algorithm != "auto" else {})
        project = cluster.project(variables=VARIABLES, run=settings)
        runs = [cluster.start(project) for _ in range(RUNS)]
        time.sleep(SETTLING_SECONDS)
        parts, start = parts_of(cluster, postgres), time.monotonic()
        before = {name: cpu_seconds(processes) for name, processes in parts.items()}
        time.sleep(MEASURED_SECONDS)
        end = time.monotonic()
        cores = ", ".join(f"{name} {(cpu_seconds(parts[name]) - before[name]) / (end - start):.2f}" for name in parts)
        busy = sum(max(min(b, end) - max(a, start), 0) for a, b in spans) / (WORKERS * SLOTS_EACH * (end - start))
        rate = sum(start < b < end for _, b in spans) / (end - start)
        found = [cluster.run(run) for run in runs]
        complaints = [
            line for line in cluster.server.log.read_text().splitlines() if "WARNING" in line or "ERROR" in line
        ]
        stopped = sum(run["state"] != "running" for run in found)
        errors = sum(client.errors for client in clients) + len(complaints) + stopped
        done = [run["counts"]["ok"] for run in found]
        print(*complaints[:5], sep="\n", end="", file=sys.stderr)
    return (
        f"| {algorithm} | {seconds:g} s | {rate:.0f} | {busy:.0%} | {min(done)} to {max(done)} | {errors} | {cores} |"
    )


def main(algorithm: str = "auto", *solver_seconds: str) -> None:
    logging.basicConfig(level=logging.ERROR)
    print("| Algorithm | Solve | Evaluations a second | Slots busy | Results a run | Errors | Cores in use |")
    for seconds in solver_seconds or ("20", "5", "1"):
        print(measure(algorithm, float(seconds)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

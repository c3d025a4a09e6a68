"""A large read-only mesh on each of its ways: python -m benchmarks.cluster.large_files [gigabytes]

It needs about six times that much room in the temporary folder.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import tomli_w

from optserver.client import Client
from optserver_worker.folders import count_bytes, remove
from optserver_worker.job import FileEntry, Job, SolverSpec
from optserver_worker.workspace import Workspace
from tests.cluster import Cluster
from tests.making import problem_dict
from tests.servers import COMMAND, environment

MB, SLOTS, BUDGET = 2**20, 16, 32
SOLVER = {"command": 'echo "{\\"f\\": $(tail -c 2 mesh)}" > results.json', "read_only": ["mesh"]}


def write_case(folder: Path, gigabytes: float) -> Path:
    """The mesh does not compress, and its last bytes are the solver's result."""
    folder.mkdir()
    block = os.urandom(MB)
    with (folder / "mesh").open("wb") as mesh:
        mesh.writelines(block for _ in range(int(gigabytes * 1024) - 1))
        mesh.write(block[:-2] + b"42")
    problem = problem_dict(solver=SOLVER, run={"algorithm": "lhs", "budget": BUDGET})
    (folder / "problem.toml").write_text(tomli_w.dumps(problem))
    return folder / "problem.toml"


def read_peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def timing(what: str, *processes: psutil.Process) -> Iterator[None]:
    started = time.monotonic()
    yield
    peak = max(map(read_peak_megabytes, [psutil.Process(), *processes]))
    print(f"| {what} | {time.monotonic() - started:.1f} s | {peak:.0f} MB |", flush=True)


def time_command(*arguments: object, data: Path) -> None:
    started = time.monotonic()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment(data), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"| `optserver {arguments[0]}` | {time.monotonic() - started:.1f} s | {usage.ru_maxrss / 1024:.0f} MB |")


def time_set_up(folder: Path, entry: FileEntry) -> str:
    """A fresh working folder with the mesh, and the look at the mesh that follows a solve."""
    names = {"design": {}, "kinds": {}, "objectives": [], "constraints": []}
    ids = {"lease": uuid.uuid4(), "run": uuid.uuid4(), "number": 1}
    job, times = Job(solver=SolverSpec(**SOLVER), files={"mesh": entry}, **names, **ids), []
    with closing(Workspace(folder)) as workspace:
        working = workspace.slot_folder()
        for _ in range(200):
            started = time.perf_counter()
            assert workspace.lay_out(job, working, fetch=None)["mesh"].is_intact()
            times.append(1000 * (time.perf_counter() - started))
    return f"median {statistics.median(times):.2f} ms, longest {max(times):.1f} ms"


def measure_server(scratch: Path, file: Path) -> None:
    with Cluster(scratch / "server") as cluster, Client(cluster.server.url, cluster.server.admin_token) as client:
        web = psutil.Process(cluster.server.process.pid)
        with timing("Upload with the Python client", web):
            run = client.submit(file)
        for backend, slots in (("local", SLOTS), ("mpi", 2)):
            run = run if backend == "local" else client.run(cluster.start(run.status()["project_id"]))
            worker, started = cluster.add_worker(backend, slots, "--quiet"), time.monotonic()
            assert [row["f"] for row in cluster.finish(run.id, 3600)] == ["42.0"] * BUDGET
            seconds, peak = time.monotonic() - started, max(map(read_peak_megabytes, [web, *worker.ranks()]))
            room = f"which take {count_bytes(worker.folder) / MB:,.0f} MB of disk"
            print(f"| {BUDGET} evaluations on {slots} new {backend} slots, {room} | {seconds:.1f} s | {peak:.0f} MB |")
            project = cluster.call("GET", f"projects/{run.status()['project_id']}")
            print(
                f"| Setting up an evaluation | {time_set_up(worker.folder, FileEntry(**project['files']['mesh']))} | |"
            )
            cluster.stop_workers()
            remove(worker.folder)
        archive = scratch / "project.zip"
        export = cluster.http.stream("GET", f"projects/{project['id']}/archive")
        with timing("Export through the API", web), archive.open("wb") as saved, export as response:
            saved.writelines(response.iter_bytes())
        with timing("Import through the API", web), archive.open("rb") as saved:
            copy = cluster.call("POST", f"teams/{cluster.team}/archives", content=saved, timeout=3600)
        assert copy["files"] == project["files"]
        print(
            f"| Stored for two projects and four runs | {count_bytes(cluster.server.data / 'files') / MB:,.0f} MB | |"
        )
    archive.unlink()
    remove(scratch / "server")


def main(gigabytes: float) -> None:
    print(f"Load before: {psutil.getloadavg()[0]:.1f}\n| What | Time | Most memory of any process |")
    with tempfile.TemporaryDirectory() as name:
        file = write_case((scratch := Path(name)) / "case", gigabytes)
        measure_server(scratch, file)
        time_command("run", file, "--workers", SLOTS, data=scratch / "data")
        time_command("backup", scratch / "backup.zip", data=scratch / "data")
        time_command("restore", scratch / "backup.zip", data=scratch / "restored")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)

"""A server without slots of its own, driven through its API, and real workers that join it."""

import csv
import io
import os
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.making import problem_dict
from tests.servers import Server, wait_for

MPIEXEC = Path(sys.executable).with_name("mpiexec")
WORKER = [sys.executable, "-m", "optserver_worker"]


def marked_processes(mark):
    """The living processes that have `mark` as MARK in their environment."""
    found = psutil.process_iter(["environ"])
    return [process for process in found if (process.info["environ"] or {}).get("MARK") == mark]


class WorkerProcess:
    def __init__(self, backend, slots, server, folder, env, options=()):
        self.backend, self.folder, self.mark = backend, folder, uuid.uuid4().hex
        self.name, self.log = f"{backend}-{self.mark[:6]}", folder.with_suffix(".log")
        command = [*WORKER, "--server", server, "--backend", backend, "--dir", folder, "--name", self.name, *options]
        ranks = [MPIEXEC, "-n", str(slots + 1)]
        self._command = [*ranks, *command] if backend == "mpi" else [*command, "--slots", str(slots)]
        self._env = os.environ | env | {"MARK": self.mark}
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self._command, "--follow-stdin"], env=self._env, stdin=subprocess.PIPE, stdout=log, stderr=log
            )

    def ranks(self):
        """Its own processes, without mpiexec, supervisors and solvers: one, unless it uses MPI."""
        own = []
        for process in marked_processes(self.mark):
            with suppress(psutil.Error):
                own += [process] if process.cmdline()[:3] == WORKER else []
        return own

    def kill(self, index=-1):
        """SIGKILL to the worker, or to one of its ranks."""
        wait_for(self.ranks)[index].send_signal(signal.SIGKILL)
        self.wait()

    def wait(self):
        status = self.process.wait(90)
        self.process.stdin.close()
        return status

    def stop(self):
        self.process.stdin.close()
        return self.wait()


class Cluster:
    def __init__(self, folder, verify=True, **env):
        """`env` is the server's: DATABASE_URL, REDIS_URL, OPTSERVER_LEASE_SECONDS."""
        self.folder, self.server, self.workers = folder, Server(folder, workers=0, **env), []
        self._verify = verify

    def __enter__(self):
        self.server.__enter__()
        headers = {"Authorization": f"Bearer {self.server.admin_token}"}
        self.http = httpx.Client(
            base_url=f"{self.server.url}/api/v1/", headers=headers, timeout=90, trust_env=False, verify=self._verify
        )
        self.team = self.call("GET", "teams")["items"][0]["id"]
        self.token = self.call("POST", f"teams/{self.team}/worker-tokens", json={"name": "cluster"})["token"]
        return self

    def __exit__(self, *error):
        self.stop_workers()
        self.http.close()
        self.server.__exit__()

    def call(self, method, path, **request):
        response = self.http.request(method, path, **request)
        assert response.is_success, f"{response.status_code} {response.text}"
        return response.json() if response.content else None

    def add_worker(self, backend="local", slots=2, *options, server=None, folder=None, **env):
        folder = folder or self.folder / f"worker-{uuid.uuid4().hex[:6]}"
        env = {"OPTSERVER_TOKEN": self.token, "REDIS_URL": self.server.env.get("REDIS_URL", "")} | env
        self.workers.append(WorkerProcess(backend, slots, server or self.server.url, folder, env, options))
        return self.workers[-1]

    def stop_workers(self):
        for worker in self.workers:
            worker.process.stdin.close()
        while self.workers:
            self.workers.pop().wait()

    def described(self, worker):
        """The worker as the Workers page shows it, once it has joined."""
        return next(
            (item for item in self.call("GET", "workers?limit=1000")["items"] if item["name"] == worker.name), None
        )

    def project(self, files=(), **keys):
        """`files` are texts by name; all of them are executable."""
        project = self.call("POST", f"teams/{self.team}/projects", json=problem_dict(**keys))["id"]
        for name, text in dict(files).items():
            self.call("PUT", f"projects/{project}/files/{name}?executable=true", content=text)
        return project

    def start(self, project, **settings):
        return self.call("POST", f"projects/{project}/runs", json={"settings": settings})["id"]

    def run(self, run):
        return self.call("GET", f"runs/{run}")

    def evaluation(self, run, number=1):
        """With its attempts; empty until it has been proposed."""
        response = self.http.get(f"runs/{run}/evaluations/{number}")
        return response.json() if response.is_success else {"status": None, "attempts": []}

    def finish(self, run, seconds=120):
        """Waits for the run's end, and returns the rows of its export."""
        wait_for(lambda: self.run(run)["state"] != "running", seconds)
        return rows_of(self.http.get(f"runs/{run}/export.csv").text)


def rows_of(export):
    """Without the one column that differs between two runs of a seed."""
    return [row | {"seconds": ""} for row in csv.DictReader(io.StringIO(export.removeprefix("\ufeff")))]

"""Seeded runs on a team deployment under seeded faults, and an audit of what came through.

The solver writes a ledger of its own, outside the system, so that the audit does not rest on the server's word.
"""

import json
import random
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil

from optserver import Problem, minimize
from tests.cluster import Cluster, marked_processes
from tests.making import problem_dict
from tests.servers import COMMAND, wait_for
from tests.services import Postgres, Redis

LEASE_SECONDS = 6
LAST_MOMENT = 0.5  # for a solver to exit, its children to be ended, and its worker to read and spool the result
VARIABLES = [{"name": f"x{index}", "lower": 0, "upper": 1} for index in (1, 2, 3)]
SOLVER = """
import json, os, subprocess, sys, time
design, call = json.load(open("params.json")), os.urandom(8).hex()
def note(what):
    with open(sys.argv[1], "a") as ledger:
        ledger.write(json.dumps([what, call, list(design.values()), os.environ["MARK"], time.time()]) + "\\n")
note("started")
subprocess.Popen(["sleep", "100000"], start_new_session=True)
time.sleep(float(sys.argv[2]) * (0.2 + design["x2"]))
x1, x2, x3 = design.values()
with open("results.json", "w") as file:
    json.dump({"call": call} | ({"error": "mesh"} if x1 > 0.8 else {"f": x1 * x1 + x2 * x3}), file)
note("finished")
"""


def solve(design):
    x1, x2, x3 = design.values()
    return None if x1 > 0.8 else {"f": x1 * x1 + x2 * x3}


@dataclass
class Audit:
    faults: Counter = field(default_factory=Counter)
    runs: int = 0
    evaluations: int = 0
    solver_calls: int = 0
    cut_off: int = 0
    """Solves that ended within `LAST_MOMENT` of their worker's kill, before it had their result, and were repeated."""
    lost: list = field(default_factory=list)
    counted_twice: list = field(default_factory=list)
    changed_runs: list = field(default_factory=list)
    left_running: list = field(default_factory=list)

    @property
    def problems(self):
        return {name: found for name, found in vars(self).items() if isinstance(found, list) and found}


class Meddler(ThreadingHTTPServer):
    """A proxy between the workers and the server, which does to the next report what it has been told."""

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url, self.orders = f"http://127.0.0.1:{self.server_port}", []
        self.upstream = httpx.Client(base_url=server_url, timeout=60, trust_env=False)

    def handle_error(self, request, address):
        """A killed worker or server hangs up."""


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {"Authorization": self.headers["Authorization"]}
        order = None
        with suppress(IndexError):
            order = self.server.orders.pop() if b'"reports":[{' in body else None

        def forward():
            return self.server.upstream.request(self.command, self.path, content=body, headers=headers)

        def forward_again():
            with suppress(httpx.HTTPError, RuntimeError):
                forward()

        if order == "delay":
            time.sleep(LEASE_SECONDS + 1)
        if order == "repeat":
            for delay in (0, 1):
                threading.Timer(delay, forward_again).start()
        response = forward()
        if order != "unanswered":
            self.send_response(response.status_code)
            self.end_headers()
            self.wfile.write(response.content)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *arguments):
        pass


class Chaos:
    SOLVE = "python -S solve.py"
    FAULTS = (
        "kill a worker",
        "kill a Celery worker",
        "kill an MPI rank",
        "kill the coordinator",
        "kill the web process",
        "restart Redis",
        "restart PostgreSQL",
        "repeat a report",
        "delay a report",
        "lose a report's answer",
    )

    def __init__(self, cluster, postgres, redis, meddler, seed, budget, solver_seconds):
        self.cluster, self.postgres, self.redis, self.meddler = cluster, postgres, redis, meddler
        self.random, self.budget, self.solver_seconds = random.Random(seed), budget, solver_seconds
        self.workers = self._add_workers()
        self.runs, self.kills, self.audit = {}, defaultdict(list), Audit()

    def _add_workers(self):
        return {name: self.cluster.add_worker(name, server=self.meddler.url) for name in ("local", "mpi", "celery")}

    def inject(self, count):
        """Every kind of fault comes once before any comes again, each while at least two runs are under way."""
        rounds = [self.random.sample(self.FAULTS, len(self.FAULTS)) for _ in range(count)]
        for fault in [fault for faults in rounds for fault in faults][:count]:
            self._wait_for_progress()
            time.sleep(self.random.random() * self.solver_seconds)
            self._inject(fault)
            self.audit.faults[fault] += 1

    def _inject(self, fault):
        match fault.split():
            case ["kill", "a", "worker"]:
                self._kill(self.workers["local"])
            case ["kill", "a", "Celery", _]:
                self._kill(self.workers["celery"])
            case ["kill", _, "MPI", _]:
                self._kill(self.workers["mpi"])
            case ["kill", _, "coordinator"]:
                wait_for(self._coordinators)[0].kill()
            case ["kill", _, "web", _]:
                self.cluster.server.process.kill()
                self.cluster.server.process.wait()
                self.cluster.server.__enter__()
            case ["restart", name]:
                service = self.redis if name == "Redis" else self.postgres
                service.crash()
                time.sleep(self.random.random() * self.solver_seconds * 4)
                service.start()
            case [verb, *_]:
                self.meddler.orders.append({"lose": "unanswered"}.get(verb, verb))
                wait_for(lambda: self._keep_runs_going() and not self.meddler.orders)

    def _kill(self, worker):
        wait_for(lambda: self._keep_runs_going() and self._is_solving(worker))
        self.kills[worker.mark].append(time.time())
        worker.kill(self.random.randrange(3) if worker.backend == "mpi" else 0)
        self.kills[worker.mark].append(time.time())
        worker.start()

    def _is_solving(self, worker):
        calls = [line for run in self.runs for line in self._ledger(run) if line[3] == worker.mark]
        last = max(calls, key=lambda line: line[4], default=None)
        return last and last[0] == "started" and last[4] > max(self.kills[worker.mark], default=0)

    def _coordinators(self):
        with suppress(psutil.Error):
            children = psutil.Process(self.cluster.server.process.pid).children()
            return [child for child in children if "coordinator" in child.cmdline()]

    def _keep_runs_going(self):
        with suppress(httpx.HTTPError, AssertionError):  # the server may still be finding its database
            for _ in range(2 - self.cluster.call("GET", "runs?state=running")["count"]):
                self._start_run()
            return True

    def _start_run(self):
        number = len(self.runs)
        settings = {"algorithm": ("auto", "ga", "ipe")[number % 3], "budget": self.budget, "seed": number}
        settings |= {} if settings["algorithm"] == "auto" else {"population": 10}
        ledger = self.cluster.folder / f"ledger-{number}"
        ledger.touch()
        solver = {"command": f"{self.SOLVE} {ledger} {self.solver_seconds}"}
        project = self.cluster.project({"solve.py": SOLVER}, variables=VARIABLES, solver=solver, run=settings)
        self.runs[self.cluster.start(project)] = settings, ledger

    def _ledger(self, run):
        return [json.loads(line) for line in self.runs[run][1].read_text().split("\n")[:-1]]

    def _wait_for_progress(self):
        before = sum(len(self._ledger(run)) for run in self.runs)
        wait_for(lambda: self._keep_runs_going() and sum(len(self._ledger(run)) for run in self.runs) > before)

    def finish(self):
        wait_for(lambda: self.cluster.http.get("runs").is_success)
        exports = {run: self.cluster.finish(run, 600) for run in self.runs}
        self.cluster.stop_workers()
        for worker in self.workers.values():
            with suppress(AssertionError):
                wait_for(lambda worker=worker: not marked_processes(worker.mark), 15)
            self.audit.left_running += [process.cmdline() for process in marked_processes(worker.mark)]
        stored = json.loads(self.cluster.server.python(_STORED_CALLS))
        for run, rows in exports.items():
            planned = self._audit_designs(run, rows)
            self._audit_calls(run, planned, *stored[run])
        return self.audit

    def _audit_designs(self, run, rows):
        """Returns how often an undisturbed run solves each design: `auto` repeats some, to test for noise."""
        undisturbed = []
        problem = Problem.from_dict(problem_dict(variables=VARIABLES, run=self.runs[run][0]))
        minimize(lambda design: undisturbed.append(design) or solve(design), problem)
        expected = [(list(design.values()), solve(design) or "mesh") for design in undisturbed]
        found = [
            ([float(row[variable["name"]]) for variable in VARIABLES], row["reason"] or {"f": float(row["f"] or "nan")})
            for row in rows
        ]
        self.audit.runs += 1
        self.audit.evaluations += len(rows)
        self.audit.changed_runs += [run] if found != expected else []
        return Counter(tuple(design.values()) for design in undisturbed)

    def _audit_calls(self, run, planned, counted, others):
        """A result is lost if the server never stored it and had to have its design solved again."""
        ledger = self._ledger(run)
        started = {call: (design, at) for what, call, design, _, at in ledger if what == "started"}
        finished = {call: (design, mark, at) for what, call, design, mark, at in ledger if what == "finished"}
        self.audit.solver_calls += len(started)
        designs = Counter(tuple(started[call][0]) for call in counted if call in started)
        self.audit.counted_twice += [design for design, count in designs.items() if count > max(planned[design], 1)]
        won_at = {tuple(finished[call][0]): finished[call][2] for call in counted if call in finished}
        for call, (design, mark, at) in finished.items():
            if call not in counted and call not in others and won_at.get(tuple(design), at) >= at:
                kills = self.kills[mark]
                if any(
                    began - LAST_MOMENT < at < ended + LAST_MOMENT
                    for began, ended in zip(kills[::2], kills[1::2], strict=True)
                ):
                    self.audit.cut_off += 1
                else:
                    self.audit.lost.append((run, design, call))


_STORED_CALLS = """
    import json
    from optserver.runs.models import Attempt, Run
    def calls(outputs):
        return [found["call"] for found in outputs if found]
    print(json.dumps({
        str(run.pk): [
            calls(run.evaluations.values_list("outputs", flat=True)),
            calls(sum(Attempt.objects.filter(evaluation__run=run).values_list("late_outputs", "doubted_outputs"), ())),
        ]
        for run in Run.objects.all()
    }))
"""


@contextmanager
def deployment(folder, seed, budget, solver_seconds, kind=Chaos):
    """With a second coordinator beside the server's own, as if started by mistake."""
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        env = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "OPTSERVER_LEASE_SECONDS": str(LEASE_SECONDS)}
        cluster = stack.enter_context(Cluster(folder, **env))
        log = stack.enter_context((folder / "second-coordinator.log").open("w"))
        second = psutil.Popen([*COMMAND, "coordinator"], env=cluster.server.env, stderr=log)
        stack.callback(second.wait)
        stack.callback(second.kill)
        meddler = stack.enter_context(Meddler(cluster.server.url))
        threading.Thread(target=meddler.serve_forever, daemon=True).start()
        stack.callback(meddler.shutdown)
        yield kind(cluster, postgres, redis, meddler, seed, budget, solver_seconds)

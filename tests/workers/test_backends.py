"""One contract for the three back ends, on a server with real PostgreSQL and Redis."""

import os
import signal
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from optserver import Problem, minimize
from tests.cluster import MPIEXEC, WORKER, Cluster, marked_processes, rows_of
from tests.making import problem_dict
from tests.mixing import EVERYTHING, write_mixed_problem
from tests.servers import optserver, wait_for
from tests.services import Postgres, Redis, free_port

pytestmark = pytest.mark.waits

LEASE_SECONDS = 4
SEEDED = {"algorithm": "ga", "budget": 16, "population": 8, "seed": 3}
ONCE = {"algorithm": "ga", "budget": 1}
FAILS_ON_THE_RIGHT = """#!/bin/sh
echo "deck: $(cat deck.txt)"; cp deck.txt plot.txt
awk '$1 > 0.7 { print "mesh failed" > "/dev/stderr"; exit 3 }
     { printf "{\\"f\\": %.17g}", $1 + $2 }' deck.txt > results.json
"""
# It has a child in a session of its own, and works until the test makes the file `go`.
WAITS = """#!/bin/sh
setsid sleep 600 &
echo started >> {folder}/calls; echo "iteration 1"
until [ -e {folder}/go ]; do sleep 0.05; done
echo '{{"f": 1}}' > results.json
"""

every_backend = pytest.mark.parametrize("backend", ["local", "mpi", "celery"])


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with Postgres() as postgres, Redis() as redis:
        env = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "OPTSERVER_LEASE_SECONDS": str(LEASE_SECONDS)}
        with Cluster(tmp_path_factory.mktemp("cluster"), **env) as cluster:
            yield cluster


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    for run in running_cluster.call("GET", "runs?state=running")["items"]:
        running_cluster.call("POST", f"runs/{run['id']}/cancel")
    running_cluster.stop_workers()


def start_waiting_solver(cluster, folder, **solver):
    files = {"solve.sh": WAITS.format(folder=folder)}
    run = cluster.start(cluster.project(files, solver={"command": "./solve.sh"} | solver, run=ONCE))
    wait_for((folder / "calls").exists)
    return run


def sleepers(worker):
    return [process for process in marked_processes(worker.mark) if _is_sleeper(process)]


def _is_sleeper(process):
    try:
        return process.cmdline() == ["sleep", "600"]
    except psutil.Error:
        return False


def states(cluster, run):
    return [attempt["state"] for attempt in cluster.evaluation(run)["attempts"]]


def seeded_designs():
    seen = []

    def solve(design):
        seen.append(design)
        return None if design["x1"] > 0.7 else {"f": design["x1"] + design["x2"]}

    minimize(solve, Problem.from_dict(problem_dict(run=SEEDED)))
    return seen


def designs(rows):
    return [{name: float(row[name]) for name in ("x1", "x2")} for row in rows]


@every_backend
def test_a_seeded_script_gives_the_designs_of_the_python_loop_with_its_reasons_logs_and_files(cluster, backend):
    cluster.add_worker(backend)
    solver = {"command": "./solve.sh", "templates": ["deck.txt"], "keep": ["plot.*"]}
    files = {"solve.sh": FAILS_ON_THE_RIGHT, "deck.txt": "{x1} {x2}\n"}
    run = cluster.start(cluster.project(files, solver=solver, run=SEEDED))
    rows = cluster.finish(run)

    assert designs(rows) == seeded_designs()
    assert {row["reason"] for row in rows} == {"", "exit status 3: mesh failed"}
    assert all(float(row["f"]) == float(row["x1"]) + float(row["x2"]) for row in rows if row["status"] == "ok")
    deck = f"{rows[0]['x1']} {rows[0]['x2']}\n"
    assert f"deck: {deck}" in cluster.evaluation(run)["attempts"][0]["log"]
    assert cluster.http.get(f"runs/{run}/evaluations/1/kept/plot.txt").text == deck


@every_backend
def test_output_can_be_followed_and_a_cancel_ends_the_solver_and_its_children(cluster, backend, tmp_path):
    worker = cluster.add_worker(backend)
    run = start_waiting_solver(cluster, tmp_path)
    wait_for(lambda: "iteration 1" in cluster.evaluation(run)["attempts"][0]["log"])
    assert len(sleepers(worker)) == 1
    assert cluster.described(worker)["running"] == 1

    cluster.call("POST", f"runs/{run}/cancel")
    wait_for(lambda: not sleepers(worker))
    assert cluster.evaluation(run)["status"] == "cancelled"


@every_backend
def test_a_killed_worker_leaves_no_solver_and_its_design_goes_to_another(cluster, backend, tmp_path):
    worker = cluster.add_worker(backend)
    run = start_waiting_solver(cluster, tmp_path)
    worker.kill()
    wait_for(lambda: not marked_processes(worker.mark))

    (tmp_path / "go").touch()
    cluster.add_worker(backend)
    assert [row["status"] for row in cluster.finish(run)] == ["ok"]
    assert states(cluster, run) == ["expired", "ok"]


@every_backend
def test_a_draining_worker_finishes_a_solve_longer_than_its_lease_once_and_leaves(cluster, backend, tmp_path):
    worker = cluster.add_worker(backend)
    run = start_waiting_solver(cluster, tmp_path)
    worker.ranks()[-1].send_signal(signal.SIGUSR1)
    wait_for(lambda: cluster.described(worker)["state"] == "draining")
    time.sleep(LEASE_SECONDS + 1)

    (tmp_path / "go").touch()
    assert worker.wait() == 0
    assert states(cluster, run) == ["ok"]
    assert (tmp_path / "calls").read_text() == "started\n"
    assert cluster.described(worker)["state"] == "left"


@every_backend
def test_a_job_that_a_scheduler_ends_gives_its_design_back_and_fails_nothing(cluster, backend, tmp_path):
    worker = cluster.add_worker(backend)
    run = start_waiting_solver(cluster, tmp_path)
    ranks = worker.ranks()
    for process in [*wait_for(lambda: sleepers(worker))[0].parents()[:1], *ranks]:  # the solver hears of it first
        process.terminate()

    worker.wait()
    wait_for(lambda: not marked_processes(worker.mark))
    assert set(states(cluster, run)) == {"released"}
    assert cluster.evaluation(run)["status"] == "queued"


def run_mixed_problem(folder, backend, **env):
    problem, export = write_mixed_problem(folder / "case", EVERYTHING), folder / "out.csv"
    options = ["--backend", backend, "--licence", "flow=3", "--export", export]
    done = optserver("run", problem, *options, data=folder / "data", env=env | {"MARK": str(folder)})
    assert done.returncode == 0, done.stderr
    wait_for(lambda: not marked_processes(str(folder)))
    return rows_of(export.read_text())


@pytest.fixture(scope="module")
def local_rows(tmp_path_factory):
    return run_mixed_problem(tmp_path_factory.mktemp("local"), "local")


@pytest.mark.parametrize("backend", ["mpi", "celery"])
def test_optserver_run_starts_and_stops_its_back_end_and_gives_the_local_results(
    cluster, backend, local_rows, tmp_path
):
    env = {"REDIS_URL": cluster.server.env["REDIS_URL"]} if backend == "celery" else {}
    assert run_mixed_problem(tmp_path, backend, **env) == local_rows
    assert {row["fidelity"] for row in local_rows} == {"coarse", "fine"}
    assert [row["fidelity"] for row in local_rows if row["front"] == "true"] == ["fine"]
    assert all(float(row["low.lift"]) == float(row["x"]) / 7 for row in local_rows if row["status"] == "ok")


def test_a_solver_on_an_mpi_rank_may_use_mpi_itself_and_idle_ranks_do_not_spin(cluster):
    worker = cluster.add_worker("mpi")
    script = "from mpi4py import MPI\nif MPI.COMM_WORLD.rank == 0: print(MPI.COMM_WORLD.size)"
    command = 'echo "{\\"f\\": $(python size.py)$(mpiexec -n 2 python size.py)}" > results.json'
    run = cluster.start(cluster.project({"size.py": script}, solver={"command": command}, run=ONCE))
    assert float(cluster.finish(run)[0]["f"]) == 12

    ranks = worker.ranks()
    before = [sum(rank.cpu_times()[:2]) for rank in ranks]
    time.sleep(1)
    assert max(sum(rank.cpu_times()[:2]) - used for rank, used in zip(ranks, before, strict=True)) < 0.15


def test_celery_workers_are_called_by_message_on_their_team_s_queue(cluster, tmp_path):
    import redis

    cluster.add_worker("celery", 1)
    start_waiting_solver(cluster, tmp_path)  # a free slot could find the next design before any message is sent
    with redis.Redis.from_url(cluster.server.env["REDIS_URL"]) as broker, broker.monitor() as monitor:
        broker.delete(f"optserver.{cluster.team}")  # a lost message is sent again
        cluster.start(cluster.project(run=ONCE), seed=1)
        pushed = next(line["command"] for line in monitor.listen() if line["command"].startswith("LPUSH"))
    assert pushed.startswith(f"LPUSH optserver.{cluster.team} ")
    assert "x1" not in pushed


def test_a_celery_worker_that_starts_while_redis_is_away_works_all_the_same(cluster):
    run = cluster.start(cluster.project(run=ONCE), seed=1)  # with a seed, designs are queued before a worker is there
    wait_for(lambda: cluster.evaluation(run)["status"])
    cluster.add_worker("celery", REDIS_URL=f"redis://127.0.0.1:{free_port()}")
    assert [row["status"] for row in cluster.finish(run)] == ["ok"]


def test_results_wait_on_disk_while_the_server_is_away_even_if_their_worker_dies(cluster, tmp_path):
    worker = cluster.add_worker()
    run = start_waiting_solver(cluster, tmp_path)
    cluster.server.process.kill()
    (tmp_path / "go").touch()
    wait_for(lambda: list(worker.folder.glob("spool/*.json")))
    worker.kill()

    cluster.add_worker(folder=worker.folder)
    cluster.server.__enter__()
    assert [row["status"] for row in cluster.finish(run)] == ["ok"]
    assert (tmp_path / "calls").read_text() == "started\n"
    wait_for(lambda: not list(worker.folder.glob("spool/*")))


def test_a_worker_with_a_broken_solver_is_set_aside_and_changes_nothing(cluster):
    broken, sound = cluster.add_worker(LICENCE="none"), cluster.add_worker(LICENCE="valid")
    wait_for(lambda: cluster.described(broken) and cluster.described(sound))
    check_that_only_licensed_results_count(cluster, broken.name)


def check_that_only_licensed_results_count(cluster, broken):
    command = '[ "$LICENCE" = valid ] || { echo "no licence" >&2; exit 1; }; sleep 0.1; ./solve.sh'
    files = {"solve.sh": FAILS_ON_THE_RIGHT, "deck.txt": "{x1} {x2}\n"}
    run = cluster.start(cluster.project(files, solver={"command": command, "templates": ["deck.txt"]}, run=SEEDED))
    rows = cluster.finish(run)

    assert designs(rows) == seeded_designs()
    assert not any("licence" in row["reason"] for row in rows)
    assert cluster.server.python(
        f"from optserver.runs.models import Worker; print(Worker.objects.get(name='{broken}').set_aside['{run}'])"
    ) == ("exit status 1: no licence")


def test_one_broken_node_of_an_mpi_job_is_set_aside_and_the_others_work_on(cluster, tmp_path):
    def node(name, ranks, licence):
        options = ["--server", cluster.server.url, "--backend", "mpi", "--dir", tmp_path, "--follow-stdin"]
        return ["-n", str(ranks), "-env", "LICENCE", licence, *WORKER, *options, "--name", name]

    command = [MPIEXEC, *node("sound node", 3, "valid"), ":", *node("broken node", 1, "none")]
    with subprocess.Popen(command, env=os.environ | {"OPTSERVER_TOKEN": cluster.token}, stdin=subprocess.PIPE) as job:
        nodes = [SimpleNamespace(name=name) for name in ("sound node", "broken node")]
        wait_for(lambda: all(map(cluster.described, nodes)))
        assert [cluster.described(node)["slots"] for node in nodes] == [2, 1]
        check_that_only_licensed_results_count(cluster, "broken node")
    assert job.returncode == 0
    assert [cluster.described(node)["state"] for node in nodes] == ["left", "left"]


def test_a_worker_leaves_at_its_wall_time_or_when_idle_and_a_wrong_token_is_explained(cluster):
    timed, idle = (
        cluster.add_worker("local", 1, "--wall-time", "1s"),
        cluster.add_worker("local", 1, "--idle-exit", "1s"),
    )
    stranger = cluster.add_worker("mpi", OPTSERVER_TOKEN="guess")
    assert (timed.wait(), idle.wait(), stranger.wait()) == (0, 0, 2)
    assert stranger.log.read_text().count("set OPTSERVER_TOKEN to a token from its Workers page") == 1


@pytest.mark.parametrize("verb", ["claim", "heartbeat", "report"])
def test_only_a_worker_token_speaks_the_lease_protocol(cluster, verb):
    def post(token, body):
        return cluster.http.post(f"worker/{verb}", content=body, headers={"Authorization": token})

    assert post("", "{}").status_code == 401
    assert post(cluster.http.headers["Authorization"], "{}").status_code == 401  # the administrator's own
    assert post("Bearer guess", " " * 100_000).status_code == 401
    assert post(f"Bearer {cluster.token}", "{").status_code in (400, 422)
    assert "is required" in post(f"Bearer {cluster.token}", "{}").json()["detail"]

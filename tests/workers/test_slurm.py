"""Batch jobs, and workers inside an allocation, on a real Slurm with two nodes and with both Open MPI and MPICH."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cluster import Cluster
from tests.making import write_problem
from tests.servers import COMMAND, environment, optserver, wait_for
from tests.slurm import Slurm

pytestmark = pytest.mark.waits

ONCE = {"algorithm": "ga", "budget": 1}
WORKERS_SCRIPT = Path(__file__).parents[2] / "deploy" / "workers.slurm"
MPIS = ("openmpi", "mpich")
# The tests may run as root, and both nodes are one machine, whose shared memory their ranks would quarrel over.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "PMIX_MCA_gds": "hash",
}
# Each rank adds 1 if it is on node1, and 10 on node2. The fewest cores that any rank may use is reported too.
MPI_SOLVER = r"""
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
int main() {
    const char *node = getenv("SLURM_NODEID");
    int rank, own = node && atoi(node) ? 10 : 1, sum;
    cpu_set_t cores;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Reduce(&own, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    sched_getaffinity(0, sizeof cores, &cores);
    if (!rank) fprintf(fopen("results.json", "w"), "{\"f\": %d, \"cores\": %d}", sum, CPU_COUNT(&cores));
    return MPI_Finalize();
}
"""
# It works until the test makes the file `go`, and answers SIGTERM with a wrong result.
WAITS = """#!/bin/sh
trap 'echo "{{\\"f\\": -1}}" > results.json; exit 0' TERM
echo "$OPTSERVER_EVALUATION" >> {folder}/calls; echo "iteration 1 [$OPTSERVER_TOKEN]" | tee plot.txt
until [ -e {folder}/go ]; do sleep 0.05; done
echo '{{"f": 1}}' > results.json
"""


@pytest.fixture(scope="module")
def slurm():
    with Slurm() as running:
        yield running


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster, slurm):
    yield running_cluster
    for run in running_cluster.call("GET", "runs?state=running")["items"]:
        running_cluster.call("POST", f"runs/{run['id']}/cancel")
    running_cluster.stop_workers()
    slurm.empty_queue()


@pytest.fixture(scope="module")
def mpi_commands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mpi")
    (folder / "solver.c").write_text(MPI_SOLVER)
    for mpi in MPIS:
        subprocess.run([f"mpicc.{mpi}", "solver.c", "-o", mpi], cwd=folder, check=True)
    return [f"mpiexec.{mpi} -n 2 {folder / mpi}" for mpi in MPIS]


def start(cluster, command, files=(), budget=1, **solver):
    return cluster.start(cluster.project(files, solver={"command": command} | solver, run=ONCE | {"budget": budget}))


def start_waiting(cluster, folder, **keys):
    return start(cluster, "./solve.sh", {"solve.sh": WAITS.format(folder=folder)}, **keys)


@contextmanager
def command_in_background(arguments, env):
    """It is killed afterwards."""
    with subprocess.Popen([*COMMAND, *arguments], env=env) as process:
        try:
            yield process
        finally:
            process.kill()


def calls(folder):
    return sorted((folder / "calls").read_text().split()) if (folder / "calls").exists() else []


def attempts(cluster, run, *keys, number=1):
    return [tuple(attempt[key] for key in keys) for attempt in cluster.evaluation(run, number)["attempts"]]


def test_a_job_gets_its_resources_and_says_so_when_they_are_too_few(cluster, slurm, mpi_commands):
    spread = [start(cluster, command, resources={"cores": 2, "nodes": 2}) for command in mpi_commands]
    hungry = start(
        cluster, "python -c 'import time; x = b\"x\" * 2**28; time.sleep(600)'", resources={"memory": "200M"}
    )
    too_large = start(cluster, "true", resources={"cores": 64})
    refused = start(cluster, "true", resources={"gpus": 1})
    cluster.add_worker("slurm", 5, "--sbatch=--comment=from the site", **slurm.env, **OPEN_MPI)

    for run in spread:
        assert [(row["f"], row["reason"]) for row in cluster.finish(run)] == [("11.0", "")], attempts(
            cluster, run, "log"
        )
    assert cluster.finish(hungry)[0]["reason"].startswith("out of memory: ")
    assert cluster.evaluation(hungry)["seconds"] > 0
    wait_for(lambda: "more than the partition has (PartitionConfig)" in cluster.run(too_large)["remark"])
    wait_for(lambda: "It said: Slurm did not take the job: " in cluster.run(refused)["remark"])
    assert set(slurm.call("squeue", "-h", "--states=all", "--format=%k").splitlines()) == {"from the site"}


def test_jobs_wait_outlive_their_worker_and_cost_nothing_when_the_cluster_ends_them(cluster, slurm, tmp_path):
    run = start_waiting(cluster, tmp_path, budget=3, keep=["plot.txt"], resources={"cores": 3})
    worker = cluster.add_worker("slurm", 3, **slurm.env)
    wait_for(lambda: len(calls(tmp_path)) == 2 and attempts(cluster, run, "batch_wait", number=3) == [("Resources",)])
    wait_for(lambda: attempts(cluster, run, "log") == [("iteration 1 []\n",)])
    jobs = [attempts(cluster, run, "batch_job", number=number)[0][0] for number in (1, 2, 3)]
    assert sorted(jobs) == sorted(slurm.jobs())

    worker.kill()
    node = slurm.call("squeue", "-h", "--format=%N", f"--jobs={jobs[0]}")
    slurm.call("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    slurm.call("sbatch", "--partition=urgent", "--ntasks=4", "--wrap=true")
    wait_for(lambda: not set(jobs[:2]) & set(slurm.jobs("running,suspended")))
    slurm.call("scontrol", "update", f"NodeName={node}", "State=RESUME")
    worker.start()
    wait_for(lambda: all(len(attempts(cluster, run, number=number)) == 2 for number in (1, 2)))
    (tmp_path / "go").touch()

    assert [row["f"] for row in cluster.finish(run)] == ["1.0"] * 3
    assert calls(tmp_path) == ["1", "1", "2", "2", "3"]
    assert [attempts(cluster, run, "state", "batch_wait", number=number) for number in (1, 2, 3)] == [
        [("released", "its node failed"), ("ok", "")],
        [("released", "preempted"), ("ok", "")],
        [("ok", "")],
    ]
    assert list(attempts(cluster, run, "kept", number=3)[0][0]) == ["plot.txt"]


def test_a_killed_command_attaches_to_its_jobs_and_ctrl_c_cancels_them(slurm, tmp_path):
    (folder := tmp_path / "problem").mkdir()
    (folder / "solve.sh").write_text(WAITS.format(folder=tmp_path))
    problem = write_problem(folder, solver={"command": "sh solve.sh"}, run=ONCE | {"budget": 3})
    arguments = ["run", str(problem), "--backend=slurm", "--workers=2"]
    env = environment(tmp_path / "data", **slurm.env)

    with command_in_background(arguments, env):
        wait_for(lambda: calls(tmp_path) == ["1", "2"])
    with command_in_background([*arguments[:-1], "--workers=3"], env) as second:
        wait_for(lambda: len(calls(tmp_path)) >= 3)
        assert (calls(tmp_path), len(slurm.jobs())) == (["1", "2", "3"], 3)
        second.send_signal(signal.SIGINT)
        second.wait()
    assert slurm.jobs("pending,running") == []
    assert not list(tmp_path.glob("data/work/*/jobs/*"))

    refused = optserver(*arguments, "--sbatch=--partition=none", data=tmp_path / "data", env=slurm.env)
    assert (refused.returncode, "invalid partition" in refused.stderr) == (2, True)


@pytest.mark.parametrize("mpi", MPIS)
def test_workers_in_an_allocation_run_mpi_solvers_and_give_back_on_scancel(cluster, slurm, mpi_commands, tmp_path, mpi):
    (tmp_path / ".optserver-token").write_text(cluster.token)
    env = OPEN_MPI | {
        "HOME": str(tmp_path),
        "SCRATCH": str(tmp_path),
        "PATH": os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    if mpi == "openmpi":  # else the workers use pip's MPICH
        (tmp_path / "mpiexec").symlink_to(shutil.which("mpiexec.openmpi"))
        env["MPI4PY_LIBMPI"] = "libmpi.so.40"
    runs = [start(cluster, command) for command in mpi_commands]
    options = ["--parsable", "--ntasks=3", "--nodes=2", f"--output={tmp_path / 'out'}"]
    job = slurm.call("sbatch", *options, WORKERS_SCRIPT, cluster.server.url, **env)
    for run in runs:
        wait_for(lambda run=run: cluster.run(run)["state"] != "running" or not slurm.jobs())
        evaluation = cluster.evaluation(run)
        expected = {"f": 2, "cores": len(os.sched_getaffinity(0))}
        assert evaluation.get("outputs") == expected, (evaluation, (tmp_path / "out").read_text())

    run = start_waiting(cluster, tmp_path, budget=2)
    wait_for(lambda: all(attempts(cluster, run, "log", number=n) == [("iteration 1 []\n",)] for n in (1, 2)))
    slurm.call("scancel", job)
    wait_for(lambda: not slurm.jobs())
    assert [attempts(cluster, run, "state", number=number) for number in (1, 2)] == [[("released",)]] * 2

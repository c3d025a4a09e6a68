"""Starting a worker that lives only as long as its caller."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from optserver_worker.backends.slurm import commands
from optserver_worker.backends.slurm.job_folder import list_job_folders
from optserver_worker.errors import LaunchError
from optserver_worker.job import ResourceSpec
from optserver_worker.process.environment import SECRETS, UNBOUND, search_path, without

__all__ = ["LaunchError", "launch"]

CANCEL_JOBS = b"cancel\n"  # written to a worker's standard input before that is closed


def launch(
    backend: str, slots: int, server: str, token: str, folder: Path, sbatch_options: Sequence[str] = ()
) -> subprocess.Popen[bytes]:
    """The worker ends its solvers and exits when its `stdin` is closed, as it is when the caller dies."""
    command = [sys.executable, "-P", "-m", "optserver_worker", "--server", server, "--backend", backend]
    command += ["--dir", str(folder), "--follow-stdin", "--quiet"]
    environment = without((*SECRETS, "SLURM_JOB_END_TIME")) | {"OPTSERVER_TOKEN": token}
    if backend == "mpi":
        command = [_mpiexec(), "-n", str(slots + 1), *command]
        # Rank 0 only hands out work, so Open MPI should not count it against the cores.
        environment |= UNBOUND | {
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        }
    else:
        command += ["--slots", str(slots), *(f"--sbatch={option}" for option in sbatch_options)]
    if backend == "celery":
        environment["REDIS_URL"] = _answering_broker()
    # In a session of its own, Ctrl-C reaches only the caller, which then stops things in order.
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True)


def check_slurm(folder: Path | None, sbatch_options: Sequence[str], resources: ResourceSpec | None = None) -> None:
    """With jobs to attach to, a worker starts even if Slurm takes no more for now."""
    commands.check_options(sbatch_options)
    if not (folder and list_job_folders(folder)):
        commands.try_submitting(sbatch_options, resources or ResourceSpec())


def broker_url() -> str:
    require("celery", "celery")
    require("redis", "celery")
    if not (url := os.environ.get("REDIS_URL", "")).startswith(("redis://", "rediss://")):
        raise LaunchError("the celery back end needs REDIS_URL, such as redis://localhost:6379/0")
    return url


def _answering_broker() -> str:
    """A worker would wait for Redis to come back, but a user at a command line wants to know."""
    url = broker_url()
    import redis

    try:
        with redis.Redis.from_url(url, socket_connect_timeout=5) as connection:
            connection.ping()
    except (redis.RedisError, ValueError) as error:
        raise LaunchError(f"the Redis at REDIS_URL does not answer: {error}") from None
    return url


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise LaunchError(f"the {extra} back end needs {module}: install it with 'pip install {module}'")


def _mpiexec() -> str:
    require("mpi4py", "mpi")
    if not (program := shutil.which("mpiexec", path=search_path())):
        raise LaunchError("the mpi back end needs mpiexec: load your site's MPI, or 'pip install mpich'")
    return program

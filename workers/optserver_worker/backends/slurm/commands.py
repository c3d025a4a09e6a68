"""sbatch, squeue, scancel and sinfo. Accounting is never asked, since many sites have it off or slow."""

import math
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from optserver_worker.allocation import is_in_allocation
from optserver_worker.errors import LaunchError
from optserver_worker.job import Job, ResourceSpec
from optserver_worker.process.environment import ALLOCATION, MPI_JOB, SECRETS, without

OUTPUT = "slurm.out"  # in a job's folder
ANSWER_SECONDS = 120
FILTERS = ("SQUEUE_", "SCANCEL_", "SINFO_")  # a user's defaults would hide jobs
COLUMNS = ("JobID", "State", "PreemptTime", "Reason", "NodeList", "WorkDir")
SEPARATOR = "\x1f"
ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
)
UNFIT_OPTIONS = {
    ("--clusters", "--cluster", "-M", "SBATCH_CLUSTERS"): "set SLURM_CLUSTERS instead, which squeue follows too",
    (
        "--array",
        "-a",
        "--wait",
        "-W",
        "--test-only",
        "SBATCH_ARRAY_INX",
        "SBATCH_WAIT",
    ): "each evaluation is one plain job",
}


class SlurmError(Exception):
    """A command was refused, or got no answer. It may have taken effect all the same."""


@dataclass(frozen=True)
class QueueEntry:
    id: str
    state: str
    folder: Path
    preempted_at: float = math.inf  # when its time of grace began
    reason: str = ""  # for which it waits
    nodes: str = ""  # such as cfd[3-4,9]

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


def submit(job: Job, folder: Path, site_options: Sequence[str]) -> str:
    """Returns the job's id."""
    program = [sys.executable, "-P", "-m", "optserver_worker.backends.slurm.batch_job", str(folder)]
    output = str(folder / OUTPUT).replace("%", "%%")  # Slurm fills in a %j anywhere in the path
    # A job that Slurm queued again would run beside the one that replaces it.
    own = ["--parsable", "--no-requeue", f"--chdir={folder}", f"--output={output}", f"--error={output}"]
    options = [f"--job-name=optserver-{job.number}", *site_options, *list_options(job.solver.resources), *own]
    printed = _call("sbatch", *options, f"--wrap=exec {shlex.join(program)}")
    if not (job_id := printed.strip().rpartition("\n")[2].partition(";")[0]).isdecimal():
        raise SlurmError(f"sbatch printed no job id: {printed}")
    return job_id


def list_options(resources: ResourceSpec) -> list[str]:
    """Slurm counts memory by the core or by the node, and time in minutes."""
    megabytes, cores = resources.megabytes or 0, resources.cores
    values = {
        "ntasks": cores,
        "nodes": resources.nodes,
        "gpus": resources.gpus,
        "mem-per-cpu" if cores else "mem": math.ceil(megabytes / (cores or resources.nodes or 1)),
        "time": math.ceil((resources.seconds or 0) / 60),
    }
    return [f"--{name}={value}" for name, value in values.items() if value]


def read_queue() -> list[QueueEntry]:
    """All of this user's jobs, with those that ended in the last minutes."""
    columns = ",".join(f"{name}:{SEPARATOR}" for name in COLUMNS)
    printed = _call("squeue", "--me", "--all", "--states=all", "--noheader", f"--Format={columns}")
    rows = (row for line in printed.split("\n") if len(row := line.split(SEPARATOR)) > len(COLUMNS))
    return [
        QueueEntry(job_id, state, Path(folder), int(preempted) if preempted.isdecimal() else math.inf, reason, nodes)
        for job_id, state, preempted, reason, nodes, folder, *_ in rows
    ]


def has_dead_node(entry: QueueEntry) -> bool:
    """Of a job that has ended. One that ended before Slurm noticed the death counts as completed in the queue."""
    if not any(mark in entry.nodes for mark in ",["):  # a job's only node was alive, if it wrote anything
        return False
    try:
        states = _call("sinfo", "--all", "--Node", "--noheader", "--format=%T", f"--nodes={entry.nodes}").split()
    except SlurmError:  # a site may hide its nodes
        return False
    return any(state.startswith("down") or state.endswith("*") for state in states)  # a star: it does not answer


def cancel(job_ids: Iterable[str]) -> None:
    _call("scancel", "--quiet", *job_ids)


def check_options(site_options: Sequence[str]) -> None:
    if missing := [name for name in ("sbatch", "squeue", "scancel") if not shutil.which(name)]:
        raise LaunchError(f"the slurm back end needs {missing[0]}: start it on a machine that can submit jobs")
    for names, advice in UNFIT_OPTIONS.items():
        if variable := next((name for name in names if name in os.environ), None):
            raise LaunchError(f"the slurm back end cannot work with {variable} set: {advice}")
    for option in site_options:
        name = option.partition("=")[0] if option.startswith("--") else option[:2]
        if not option.startswith("-") or not name.strip("-") or " " in name:
            raise LaunchError(f"--sbatch takes one option of sbatch, as in --sbatch=--partition=cfd, not '{option}'")
        for names, advice in UNFIT_OPTIONS.items():
            if name in names:
                raise LaunchError(f"--sbatch cannot take {name}: {advice}")


def try_submitting(site_options: Sequence[str], resources: ResourceSpec) -> None:
    """Asks whether Slurm would take such a job, and submits none."""
    options = [*site_options, *list_options(resources)]
    try:
        _call("sbatch", *options, "--test-only", "--wrap=true")
    except SlurmError as error:
        raise LaunchError(f"Slurm takes no job with {shlex.join(options) or 'its defaults'}: {error}") from None


def _call(*command: str) -> str:
    """A job inherits this environment, so it holds neither the worker's secrets nor the worker's own allocation."""
    environment = without(SECRETS + FILTERS + MPI_JOB + (ALLOCATION if is_in_allocation() else ()))
    try:
        done = subprocess.run(
            command,
            env=environment | {"SLURM_TIME_FORMAT": "%s"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ANSWER_SECONDS,
            start_new_session=True,  # out of reach of Ctrl-C
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} did not answer in {ANSWER_SECONDS} s") from None
    except OSError as error:
        raise SlurmError(f"{command[0]}: {error.strerror}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").replace(f"{command[0]}: error: ", "")
        raise SlurmError("; ".join(said.strip().splitlines()) or f"{command[0]} failed")
    return os.fsdecode(done.stdout)

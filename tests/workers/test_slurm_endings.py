"""What a batch job asks of Slurm, and who is blamed for its end. The outputs are those of Slurm's own slurmstepd."""

import time

import pytest

from optserver_worker.backends import Unfinished
from optserver_worker.backends.slurm.commands import QueueEntry, check_options, list_options
from optserver_worker.backends.slurm.endings import judge_end
from optserver_worker.backends.slurm.job_folder import STARTED, JobFolder, Order
from optserver_worker.errors import LaunchError
from optserver_worker.job import Report, ResourceSpec
from tests.workers.jobs import job

ENDED_AT = "slurmstepd-node1: error: *** JOB 12 ON node1 CANCELLED AT 2027-01-04T15:50:07 {}***"


@pytest.fixture
def folder(tmp_path):
    made, _ = job({"command": "solve"})
    folder = JobFolder(tmp_path / str(made.lease))
    folder.create(Order(job=made, slot=0))
    return folder


def test_memory_counts_all_nodes_together_and_time_is_rounded_up():
    spread = ResourceSpec(cores=64, nodes=2, gpus=4, megabytes=131072, seconds=90)
    assert list_options(spread) == ["--ntasks=64", "--nodes=2", "--gpus=4", "--mem-per-cpu=2048", "--time=2"]
    assert list_options(ResourceSpec(nodes=2, megabytes=1001)) == ["--nodes=2", "--mem=501"]
    assert list_options(ResourceSpec()) == []


@pytest.mark.parametrize("option", ["cfd", "--partition cfd", "--array=1-9", "-Mother"])
def test_an_option_that_would_hide_a_job_from_its_worker_is_refused(option):
    with pytest.raises(LaunchError, match="--sbatch"):
        check_options([option])


@pytest.mark.parametrize(
    ("cause", "words"),
    [("DUE TO TIME LIMIT ", "out of time"), ("DUE TO PREEMPTION ", "preempted"), ("", "cancelled in Slurm")],
)
def test_a_job_that_slurm_has_forgotten_is_judged_by_its_output(folder, cause, words):
    folder.mark(STARTED)
    folder.mark("slurm.out", ENDED_AT.format(cause))
    outcome, given_back_since = judge_end(folder, None)
    assert (given_back_since or outcome.reason).startswith(words)


def test_a_failure_on_a_failed_node_and_a_result_from_a_time_of_grace_are_given_back(folder):
    folder.mark(STARTED)
    folder.write_report(Report(lease=folder.lease, reason="exit status 1"))
    assert judge_end(folder, QueueEntry("1", "NODE_FAIL", folder.path))[0] == Unfinished(folder.lease)

    folder.write_report(report := Report(lease=folder.lease, outputs={"f": 1}))
    assert judge_end(folder, QueueEntry("1", "COMPLETED", folder.path, time.time() - 60))[0] == Unfinished(folder.lease)
    assert judge_end(folder, QueueEntry("1", "PREEMPTED", folder.path, time.time() + 60))[0] == report


def test_a_job_that_cannot_reach_the_worker_s_folder_is_tried_later_and_says_so(folder):
    outcome, _ = judge_end(folder, QueueEntry("1", "FAILED", folder.path))
    assert (outcome.try_later, "every node must reach" in outcome.reason) == (True, True)

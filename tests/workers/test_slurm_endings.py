"""What a batch job asks of Slurm, and who is blamed for its end. The outputs are those of Slurm's own slurmstepd."""

import time

import pytest

from optserver_worker.backends import Unfinished
from optserver_worker.backends.slurm import commands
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


def test_a_variable_that_would_hide_a_job_from_its_worker_is_refused(monkeypatch):
    monkeypatch.setenv("SBATCH_CLUSTERS", "other")
    with pytest.raises(LaunchError, match="SBATCH_CLUSTERS"):
        check_options([])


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


def test_a_job_that_never_shows_in_the_queue_is_not_replaced_at_once(folder):
    assert judge_end(folder, None)[0].try_later


@pytest.mark.parametrize(
    ("state", "is_free"), [("down*", True), ("idle*", True), ("draining", False), ("idle~", False)]
)
def test_a_failure_beside_a_node_that_died_unnoticed_is_given_back(folder, monkeypatch, state, is_free):
    monkeypatch.setattr(commands, "_call", lambda *command: f"mixed\n{state}\n")
    folder.mark(STARTED)
    folder.write_report(report := Report(lease=folder.lease, reason="exit status 1"))
    outcome, _ = judge_end(folder, QueueEntry("1", "COMPLETED", folder.path, nodes="node[1-2]"))
    assert outcome == (Unfinished(folder.lease) if is_free else report)


@pytest.mark.parametrize("said", [{"outputs": {"f": -1}}, {"reason": "exit status 143"}])
def test_what_a_solver_said_in_a_time_of_grace_is_not_believed_once_slurm_has_forgotten_the_job(folder, said):
    folder.mark(STARTED)
    folder.write_report(Report(lease=folder.lease, log=ENDED_AT.format("").replace("JOB 12", "STEP 12.0"), **said))
    assert judge_end(folder, None)[0] == Unfinished(folder.lease)

"""Who is to blame when a job ends without a result: the design, or the cluster."""

import math
import re

from optserver_worker.backends import Outcome, Unfinished
from optserver_worker.backends.slurm.commands import QueueEntry, has_dead_node
from optserver_worker.backends.slurm.job_folder import REPORT, STARTED, TROUBLE, JobFolder
from optserver_worker.job import Report

REASON_LENGTH = 300
# Slurm forgets a job minutes after its end, but leaves the cause in its output. The first that matches holds.
LAST_WORDS = {
    "PREEMPTED": r"DUE TO PREEMPTION",
    "NODE_FAIL": r"DUE TO NODE FAILURE",
    "OUT_OF_MEMORY": r"oom[-_]kill|[Ee]xceeded (job |virtual )?memory limit",
    "TIMEOUT": r"DUE TO TIME LIMIT",
    "CANCELLED": r"\*\*\* JOB .* CANCELLED AT",
}
# What srun prints, among the solver's own output, when Slurm sends SIGTERM to its ranks.
STEP_ENDED = re.compile(r"\*\*\* STEP \S+ ON \S+ CANCELLED AT")
FREE_ENDS = {"PREEMPTED": "preempted", "NODE_FAIL": "its node failed", "CANCELLED": "cancelled in Slurm"}
FAILURES = {"OUT_OF_MEMORY": "out of memory", "TIMEOUT": "out of time"}
ADVICE = {"OUT_OF_MEMORY": "memory", "TIMEOUT": "time"}


def judge_end(folder: JobFolder, entry: QueueEntry | None) -> tuple[Outcome, str]:
    """The outcome of a job that is over, and a few words on why it was given back."""
    report, names, output = folder.read_report(), folder.list_names(), folder.read_last_output()
    state = _find_state(entry, output)
    if report and is_success(folder, entry):
        return report, ""
    if state in FREE_ENDS:
        return Unfinished(folder.lease), FREE_ENDS[state]
    if state in FAILURES and STARTED in names:
        status = folder.read_status()
        report = report or Report(
            lease=folder.lease, log=status.log, progress=status.progress, seconds=folder.measure_seconds()
        )
        reason = f"{FAILURES[state]}: Slurm ended the job; raise {ADVICE[state]} in [solver.resources]"
        return report.model_copy(update={"reason": reason, "try_later": False, "log": f"{report.log}\n{output}"}), ""
    if report and entry and has_dead_node(entry):
        return Unfinished(folder.lease), FREE_ENDS["NODE_FAIL"]
    if report and _may_be_preempted(report, entry):
        return Unfinished(folder.lease), "Slurm ended its solver"
    if report:
        return report, ""
    if TROUBLE in names and (trouble := folder.read_text(TROUBLE)):
        return Unfinished(folder.lease, trouble), trouble
    if STARTED in names:
        return Unfinished(folder.lease, is_lost=True), "it ended without a result"
    if entry is None and not output:  # a new job at once would flood a queue that hides its jobs from squeue
        return defer(folder, "its job is not in Slurm's queue"), ""
    cause = output.rpartition("\n")[2] or "every node must reach the worker's --dir and its Python"
    return defer(folder, f"its Slurm job ended before the solver started: {cause}", output), ""


def is_success(folder: JobFolder, entry: QueueEntry | None) -> bool:
    """A time of grace begins with SIGTERM to the solver's ranks alone, which may answer it with half a result."""
    report = folder.read_report()
    if report is None or report.outputs is None or _may_be_preempted(report, entry):
        return False
    return entry is None or (folder.path / REPORT).stat().st_mtime < entry.preempted_at


def defer(folder: JobFolder, reason: str, log: str = "") -> Report:
    return Report(lease=folder.lease, reason=reason[:REASON_LENGTH], try_later=True, log=log)


def _may_be_preempted(report: Report, entry: QueueEntry | None) -> bool:
    """A job that ends within its time of grace leaves no other trace, once Slurm has forgotten it."""
    return entry is None and bool(STEP_ENDED.search(report.log))


def _find_state(entry: QueueEntry | None, output: str) -> str:
    if entry and entry.preempted_at < math.inf:
        return "PREEMPTED"
    if entry and entry.state in ("PREEMPTED", "NODE_FAIL", *FAILURES):
        return entry.state
    said = (state for state, pattern in LAST_WORDS.items() if re.search(pattern, output))
    return next(said, entry.state if entry else "")

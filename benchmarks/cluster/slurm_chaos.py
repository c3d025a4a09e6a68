"""Faults under `--backend slurm`: python -m benchmarks.cluster.slurm_chaos [FAULTS] [SEED]

The audit is that of the other back ends. It also reads Slurm's own record of the jobs that have ended.
"""

import os
import shutil
import signal
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

import psutil

from benchmarks.cluster.chaos import run_chaos
from tests.chaos import LEASE_SECONDS, Audit, Chaos
from tests.servers import wait_for
from tests.slurm import Slurm

# When told to, it submits the job and then says that it could not, as a busy controller does.
SBATCH = """#!/bin/sh
case "$*" in *--test-only*) exec {real} "$@" ;; esac
rm {order} 2>/dev/null || exec {real} "$@"
{real} "$@" >/dev/null
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2
exit 1
"""


@dataclass
class QueueAudit(Audit):
    jobs: Counter = field(default_factory=Counter)
    submitted_twice: list = field(default_factory=list)
    solved_twice: list = field(default_factory=list)
    """Designs that were started again, though no fault had ended their job."""
    left_in_queue: list = field(default_factory=list)


class SlurmChaos(Chaos):
    SOLVE = "MARK=$MARK-$SLURM_JOB_ID python -S solve.py"
    FAULTS = (
        "kill the worker",
        "terminate the worker",
        "kill the web process",
        "restart PostgreSQL",
        "lose a report's answer",
        "lose sbatch's answer",
        "restart slurmctld",
        "cancel a job",
        "preempt a node's jobs",
        "fail a node",
    )

    def __init__(self, slurm, *arguments):
        self.slurm, self.cancelled, self.blows = slurm, set(), []
        super().__init__(*arguments)
        self.audit = QueueAudit()

    def _add_workers(self):
        (programs := self.cluster.folder / "bin").mkdir()
        self.order = programs / "lose-the-answer"
        (programs / "sbatch").write_text(SBATCH.format(real=shutil.which("sbatch"), order=self.order))
        (programs / "sbatch").chmod(0o755)
        env = self.slurm.env | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        # Two jobs fit the cluster, so the third waits in its queue.
        return {"slurm": self.cluster.add_worker("slurm", 3, "--sbatch=-c4", server=self.meddler.url, **env)}

    def _inject(self, fault):
        print(time.strftime("%X"), self.audit.faults.total() + 1, fault, flush=True)
        worker = self.workers["slurm"]
        match fault.split():
            case [verb, "the", "worker"]:
                worker.process.send_signal(signal.SIGKILL if verb == "kill" else signal.SIGTERM)
                worker.wait()
                time.sleep(self.random.random() * LEASE_SECONDS * 1.5)
                worker.start()
            case ["lose", "sbatch's", _]:
                self.order.touch()
                wait_for(lambda: self._keep_runs_going() and not self.order.exists())
            case ["restart", "slurmctld"]:
                self.slurm.stop("slurmctld")
                time.sleep(self.random.random() * LEASE_SECONDS)
                self.slurm.start("slurmctld")
                wait_for(self.slurm.answers)
            case ["cancel" | "preempt" | "fail" as verb, *_]:
                self._end_job(verb)
            case _:
                super()._inject(fault)

    def _end_job(self, verb):
        def list_running():
            lines = self.slurm.call("squeue", "-h", "-t", "running", "-p", "normal", "-o", "%i %N").splitlines()
            done = {row[3].rpartition("-")[2] for run in self.runs for row in self._ledger(run) if row[0] == "finished"}
            return [line for line in lines if line.split()[0] not in done]

        job, node = self.random.choice(wait_for(lambda: self._keep_runs_going() and list_running())).split()
        began = time.time()
        if verb == "cancel":
            self.cancelled.add(job)
            self.slurm.call("scancel", "--quiet", job)
        elif verb == "preempt":
            self.slurm.call("sbatch", "-p", "urgent", "-w", node, "--ntasks=4", "--wrap=true")
        else:
            self.slurm.call("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=chaos")
        wait_for(lambda: job not in self.slurm.jobs("running"))
        if verb == "fail":
            self.slurm.call("scontrol", "update", f"NodeName={node}", "State=RESUME")
        self.blows += [began, time.time()]

    def finish(self):
        wait_for(lambda: self.cluster.http.get("runs").is_success)
        for run in self.runs:
            self.cluster.finish(run, 1200)
        self.audit.left_in_queue += self.slurm.jobs("pending")
        wait_for(lambda: not self.slurm.jobs(), 15)
        mark = self.workers["slurm"].mark
        jobs = [job for job in self.slurm.ended_jobs() if job["Name"].startswith("optserver-")]
        self.audit.jobs.update(job["JobState"] for job in jobs)
        submissions = Counter(folder for folder, _ in {(job["WorkDir"], job["JobId"]) for job in jobs})
        self.audit.submitted_twice += [folder for folder, count in submissions.items() if count > 1]
        struck = self.cancelled | {job["JobId"] for job in jobs if job["JobState"] in ("PREEMPTED", "NODE_FAIL")}
        self.kills.update({f"{mark}-{job}": self.blows for job in struck})
        for run in self.runs:
            self._audit_starts(run)
        super().finish()
        for process in psutil.process_iter(["environ", "cmdline"]):
            if (process.info["environ"] or {}).get("MARK", "").startswith(mark):
                self.audit.left_running.append(process.info["cmdline"])
        return self.audit

    def _audit_starts(self, run):
        unharmed = defaultdict(int)
        for what, _, design, mark, _ in self._ledger(run):
            unharmed[tuple(design)] += what == "started" and mark not in self.kills
        self.audit.solved_twice += [design for design, starts in unharmed.items() if starts > 1]


def main(faults: int = 200, seed: int = 1) -> None:
    with Slurm() as slurm:
        run_chaos(faults, seed, budget=20, solver_seconds=1.5, kind=partial(SlurmChaos, slurm))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""What a solver sees of its slot and of the worker's allocation, and how it asks to be tried later."""

import os
import sys
from pathlib import Path

import pytest

from optserver_worker.allocation import SlotPlace, count_default_slots
from optserver_worker.evaluate import Slot, Task
from optserver_worker.workspace import Workspace
from tests.workers.jobs import evaluate, job

RESULT = """; echo '{"f": 1}' > results.json"""


def test_a_solver_knows_its_evaluation_slot_and_gpus_but_not_the_worker_s_allocation(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    monkeypatch.setenv("SLURM_STEP_ID", "0")
    slot = Slot(Workspace(tmp_path), SlotPlace(index=1, count=2))
    command = f'echo "$OPTSERVER_EVALUATION $OPTSERVER_SLOT $CUDA_VISIBLE_DEVICES [$SLURM_STEP_ID]"{RESULT}'
    logs = []
    for number, resources in ((7, {}), (8, {}), (9, {"gpus": 1})):
        made, fetch = job({"command": command, "resources": resources})
        logs.append(slot.evaluate(Task(made.model_copy(update={"number": number}), fetch)).log)
    slot.close()
    assert logs == ["7 1 6,7 []\n", "8 1 6,7 []\n", "9 1 5 []\n"]


def test_the_default_number_of_slots_is_what_fits_the_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "24")
    monkeypatch.setenv("SLURM_NTASKS", "49")
    assert [count_default_slots(), count_default_slots(cores_each=5), count_default_slots("mpi")] == [24, 4, 48]


def test_the_site_s_mpiexec_goes_before_pip_s_except_for_python(tmp_path, monkeypatch):
    (site := tmp_path / "mpiexec").write_text("#!/bin/sh\necho site\n")
    site.chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), str(tmp_path), os.defpath]))
    command = f"mpiexec -n 1 ./solver; mpiexec -n 1 python -S -c 'print(1 + 1)'{RESULT}"
    assert evaluate(tmp_path / "worker", {"command": command}).log == "site\n2\n"


def test_the_drain_signal_does_not_end_a_solver(tmp_path):
    assert evaluate(tmp_path, {"command": f"kill -USR1 $$ $PPID{RESULT}"}).outputs == {"f": 1}


@pytest.mark.parametrize(
    ("solver", "reason"),
    [
        ({"command": "echo no seat; exit 75"}, "exit status 75: no seat"),
        ({"command": "echo ERROR: license denied; sleep 600"}, "ERROR: license denied"),
        ({"python": "solve:solve"}, "exit status 75: SystemExit: 75"),
    ],
)
def test_a_solver_asks_to_be_tried_later(tmp_path, solver, reason):
    patterns = {"retry_if": ["license.*denied"], "fail_if": ["ERROR"]}
    report = evaluate(tmp_path, solver | patterns, {"solve.py": "def solve(design): raise SystemExit(75)"})
    assert (report.try_later, report.reason) == (True, reason)
    assert not list(tmp_path.glob("failed/*"))

"""A worker and its jobs, with stand-ins for Slurm and the server. test_slurm.py has the real ones."""

import errno
import queue
import threading
import uuid
from contextlib import suppress
from types import SimpleNamespace

import pytest

from optserver_worker.backends.slurm import batch_job, commands, slots
from optserver_worker.backends.slurm.commands import QueueEntry
from optserver_worker.backends.slurm.job_folder import ENDED, JOB_ID, JOBS, STARTED, JobFolder, Order
from optserver_worker.backends.slurm.slots import SlurmSlots
from optserver_worker.backends.slurm.worker import BatchWorkerLoop
from optserver_worker.deadlines import Deadlines
from optserver_worker.errors import Interrupted
from optserver_worker.job import DISK_FULL, Claimed, HeartbeatAnswer, Report, WorkerInfo
from optserver_worker.outbox import Outbox
from optserver_worker.spool import Spool
from tests.servers import wait_for
from tests.workers.jobs import job


@pytest.fixture
def slurm(monkeypatch):
    slurm = SimpleNamespace(queue=[], cancelled=[])
    monkeypatch.setattr(commands, "read_queue", lambda: slurm.queue)
    monkeypatch.setattr(commands, "cancel", slurm.cancelled.extend)
    for name in ("LOOK_SECONDS", "SHORTEST_PAUSE"):
        monkeypatch.setattr(slots, name, 0.01)
    return slurm


def leave_job(root, slurm, job_id, command="solve"):
    """As the worker before would."""
    made, _ = job({"command": command})
    (root / JOBS).mkdir(exist_ok=True)
    (folder := JobFolder(root / JOBS / str(made.lease))).create(Order(job=made, slot=0))
    folder.mark(JOB_ID, job_id)
    slurm.queue.append(QueueEntry(job_id, "RUNNING", folder.path))
    return folder


def test_a_worker_with_more_jobs_than_slots_reports_each_as_it_ends(tmp_path, slurm):
    first, _ = (leave_job(tmp_path, slurm, job_id) for job_id in "12")
    stored, deadlines = [], Deadlines()

    def claim(message):
        stored.extend(report.lease for report in message.reports)
        return Claimed(jobs=[], stored=stored, heartbeat_seconds=2)

    def run(thread):
        with suppress(Interrupted):
            thread()

    server = SimpleNamespace(server="", claim=claim, heartbeat=lambda beat: HeartbeatAnswer(cancel=[]))
    server.persist, server.fits_in_request = lambda ask, stop: ask(), lambda reports: True
    info, outbox = WorkerInfo(id=uuid.uuid4(), name="w", slots=1), Outbox(server, Spool(tmp_path), deadlines.stopping)
    worker = BatchWorkerLoop(server, info, SlurmSlots(tmp_path, []), outbox, deadlines)
    try:
        for thread in worker.list_threads():
            threading.Thread(target=run, args=[thread], daemon=True).start()
        wait_for(lambda: worker._awaits_slot)
        first.write_report(Report(lease=first.lease, outputs={"f": 1}))
        first.mark(ENDED)
        wait_for(lambda: stored == [first.lease], 10)
    finally:
        deadlines.stopping.set()
        worker.end_solvers()


def test_a_job_that_has_got_the_id_of_an_old_one_is_left_alone(tmp_path, slurm):
    leave_job(tmp_path, slurm, "7").mark(STARTED)
    leave_job(tmp_path, slurm, "8")
    slurm.queue[0] = QueueEntry("7", "RUNNING", tmp_path / "thesis")
    watched = SlurmSlots(tmp_path, [])
    watched.stop_watching()
    watched.cancel_all(SimpleNamespace(finish=lambda outcome: None))
    watched.close()
    assert slurm.cancelled == ["8"]


def test_a_mesh_that_does_not_fit_counts_as_a_full_disk(tmp_path, slurm, monkeypatch):
    made, _ = job({"command": "solve", "read_only": ["mesh"]}, {"mesh": "large"})
    large = made.model_copy(update={"files": {"mesh": made.files["mesh"].model_copy(update={"size": 2**30})}})
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=2**29))
    watched, outcomes = SlurmSlots(tmp_path, []), queue.Queue()
    watched.start(large, SimpleNamespace(finish=outcomes.put))
    assert outcomes.get(timeout=60).trouble.startswith(DISK_FULL)
    watched.close()


def test_a_job_whose_solver_has_filled_the_disk_makes_room_for_its_report(tmp_path, slurm, monkeypatch):
    folder = leave_job(tmp_path, slurm, "1", """touch field.vtk; echo '{"f": 1}' > results.json""")
    write_report = folder.write_report

    def write_if_there_is_room(report):
        if list(tmp_path.glob("work/*/*/field.vtk")):
            raise OSError(errno.EDQUOT, "Disk quota exceeded")
        write_report(report)

    monkeypatch.setattr(folder, "write_report", write_if_there_is_room)
    monkeypatch.setattr(batch_job, "on_signals", lambda handle: None)
    monkeypatch.setattr(batch_job, "_show_status", lambda task, folder: None)
    assert batch_job.main(folder)
    assert folder.read_report().outputs == {"f": 1}

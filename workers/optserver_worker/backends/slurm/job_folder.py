"""All that is known of one batch job. It outlives the worker, which is how the next one finds the job."""

import contextlib
import os
import shutil
from pathlib import Path
from uuid import UUID

from optserver_worker.backends.slurm.commands import OUTPUT
from optserver_worker.folders import matching_files, remove
from optserver_worker.job import Job, Message, Report
from optserver_worker.progress import SolverProgress
from optserver_worker.workspace import write_whole

JOBS = "jobs"  # in a worker's folder
ORDER, REPORT, STATUS, KEPT = "order.json", "report.json", "status.json", "kept"
JOB_ID, STARTED, ENDED, TROUBLE = "id", "started", "ended", "trouble"
OUTPUT_END_BYTES = 4096


class Order(Message):
    job: Job
    slot: int


class LiveStatus(Message):
    log: str = ""
    progress: SolverProgress | None = None


class JobFolder:
    """The worker writes the order and the id. The job writes everything else."""

    def __init__(self, path: Path) -> None:
        self.path, self.lease = path, UUID(path.name)

    def create(self, order: Order) -> None:
        self.path.mkdir(mode=0o700)
        write_whole(self.path / ORDER, order.model_dump_json().encode(), durable=True)

    def read_order(self) -> Order:
        return Order.model_validate_json((self.path / ORDER).read_bytes())

    def list_names(self) -> set[str]:
        """A network file system checks a listing with its server, but may answer for one name from its cache."""
        try:
            return set(os.listdir(self.path))  # noqa: PTH208
        except FileNotFoundError:
            return set()

    def mark(self, name: str, text: str = "") -> None:
        write_whole(self.path / name, text.encode(errors="replace"), durable=False)

    def read_text(self, name: str) -> str:
        with contextlib.suppress(FileNotFoundError):
            return (self.path / name).read_text(errors="replace")
        return ""

    def read_status(self) -> LiveStatus:
        with contextlib.suppress(OSError, ValueError):
            return LiveStatus.model_validate_json(self.read_text(STATUS))
        return LiveStatus()

    def write_report(self, report: Report) -> None:
        write_whole(self.path / REPORT, report.model_dump_json().encode(), durable=True)

    def read_report(self) -> Report | None:
        with contextlib.suppress(ValueError):
            return Report.model_validate_json(self.read_text(REPORT))
        return None

    def keep(self, name: str, source: Path) -> None:
        (target := self.path / KEPT / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)

    def list_kept(self) -> list[tuple[str, Path]]:
        return list(matching_files(self.path / KEPT, ["*"]))

    def read_last_output(self) -> str:
        """What Slurm, or a job that could not start, had to say. The solver's own output is not there."""
        with contextlib.suppress(FileNotFoundError), (self.path / OUTPUT).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - OUTPUT_END_BYTES, 0))
            return file.read().decode(errors="replace").strip()
        return ""

    def measure_seconds(self) -> float:
        """From the job's start to the last that was written of it."""
        with contextlib.suppress(FileNotFoundError):
            return max(path.stat().st_mtime for path in self.path.iterdir()) - (self.path / STARTED).stat().st_mtime
        return 0.0

    def delete(self) -> None:
        """The order goes first, so that half a folder is never taken for a job."""
        with contextlib.suppress(OSError):
            (self.path / ORDER).unlink()
        remove(self.path)


def list_job_folders(root: Path) -> list[JobFolder]:
    """Those with an order, in a worker's folder."""
    return [JobFolder(order.parent) for order in root.resolve().glob(f"{JOBS}/*-*-*-*-*/{ORDER}")]

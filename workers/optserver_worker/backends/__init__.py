"""Where a worker's jobs run. All back ends share one `WorkerLoop`, and so one lease protocol."""

from dataclasses import dataclass
from typing import Protocol
from uuid import UUID

from optserver_worker.job import Job, Report
from optserver_worker.progress import SolverProgress


@dataclass(frozen=True)
class Unfinished:
    """A job that ended without a report."""

    lease: UUID
    trouble: str = ""
    is_lost: bool = False  # for no known cause, which may lie in the design


Outcome = Report | Unfinished


class Owner(Protocol):
    """What a back end may ask of its worker, from any thread."""

    def fetch(self, lease: UUID, digest: str, offset: int) -> bytes: ...

    def keep(self, lease: UUID, name: str, content: bytes) -> None: ...

    def finish(self, outcome: Outcome) -> None:
        """Called once for each job, when its slot is free again."""


class Slots(Protocol):
    def start(self, job: Job, owner: Owner) -> None:
        """Returns at once. Called only while a slot is free."""

    def cancel(self, lease: UUID) -> None: ...

    def logs(self) -> dict[UUID, str]:
        """The output so far of running solvers, where it has grown since the last call."""

    def progress(self) -> dict[UUID, SolverProgress]:
        """That of running solvers, where it has changed since the last call."""

    def close(self) -> None:
        """Returns when every solver has ended and its job is finished."""

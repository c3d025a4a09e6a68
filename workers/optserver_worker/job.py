"""The messages of the lease protocol: claim, heartbeat, report.

Each is the JSON body of a POST to /api/v1/worker/<verb>, sent with `Authorization: Bearer <worker token>`.
"""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from optserver_worker.progress import SolverProgress
from optserver_worker.reading.rule import ReadingRule

LOG_END_BYTES = 64 * 1024  # kept of each end of a solver's output
KEPT_BYTES = 100 * 1024 * 1024  # of the files kept from one evaluation
KEPT_FILES = 100
MOST_TAGS, LABEL_LENGTH = 100, 200
SAMPLE_BYTES = 16 * 1024 * 1024  # of one file that is kept as a sample
PRINTED_FILES = ("standard-output.txt", "standard-error.txt")  # in a sample
FULL_BYTES = 4 * 1024 * 1024  # with less room than this, a disk counts as full
DISK_FULL = "the disk is full"  # how a worker's trouble begins in that case
SUSPENDED = "suspended"  # the wait of a batch job that has already started
EMPTY_FOLDER = ".empty-folder"  # a snapshot lists only files, so one of this name stands for its folder
LONGEST_WAIT = 25.0  # seconds that a claim may be held open; proxies commonly allow 30
DIGEST_PATTERN = r"^[0-9a-f]{64}$"  # SHA-256

# Raised whenever a job gains a key that changes its result, since an older worker would pass over that key.
REVISION = 2

WORK_TASK = "optserver.work"  # the one Celery task; it has no arguments

Backend = Literal["local", "mpi", "celery", "slurm"]
Label = Annotated[str, Field(max_length=LABEL_LENGTH, pattern=r"^[^\x00]*$")]


class Message(BaseModel):
    # Strict JSON has no NaN, so non-finite outputs travel as text and the server's gate fails them.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class FileEntry(Message):
    """One file of a snapshot."""

    digest: str = Field(pattern=DIGEST_PATTERN)
    size: int
    executable: bool = False


class ResourceSpec(Message):
    """What one evaluation needs, on all its nodes together."""

    cores: int | None = None
    nodes: int | None = None
    gpus: int | None = None
    megabytes: int | None = None
    seconds: float | None = None


class SolverSpec(Message):
    """The keys of a problem's `[solver]` table that a worker acts on."""

    command: str | None = None
    steps: list[str] = []
    python: str | None = None
    builtin: str | None = None
    options: dict[str, bool | int | float | str] = {}
    protocol: Literal["json", "dakota", "easy"] = "json"
    aprepro: bool = False
    timeout: float | None = None
    fail_if: list[str] = []
    retry_if: list[str] = []
    resources: ResourceSpec = ResourceSpec()
    read_only: list[str] = []  # paths, as `templates` are
    templates: list[str] = []
    delimiters: tuple[str, str] = ("{", "}")
    keep: list[str] = []
    pictures: bool = True
    progress: str | None = None


class Job(Message):
    """One design for the solver, under one lease."""

    lease: UUID
    run: UUID
    study: UUID | None = None  # its runs have one solver and one snapshot
    number: int  # of the evaluation, within its run
    design: dict[str, bool | int | float | str]  # in declared order
    kinds: dict[str, Literal["real", "integer", "stepped", "choice"]]  # of each variable
    choice_types: dict[str, Literal["integer", "string", "real"]] = {}  # what all of a variable's choices are
    objectives: list[str]  # these two name what the protocol's result file must hold
    constraints: list[str]
    outputs: list[ReadingRule] = []
    is_sample: bool = False  # whether to keep the text that the solver writes, for a user to point at
    may_be_pruned: bool = False  # then its progress is sent as soon as there is some
    solver: SolverSpec
    files: dict[str, FileEntry] = {}  # by path


class WorkerInfo(Message):
    id: UUID  # chosen by the worker when it starts
    name: Label
    backend: Backend = "local"
    slots: int = Field(1, ge=1, le=100_000)
    tags: list[Label] = Field([], max_length=MOST_TAGS)
    draining: bool = False
    trouble: Label = ""  # what keeps it from running solvers, such as a full disk
    revision: int = 1  # of these messages, as the worker knows them; those of revision 1 do not say


class Report(Message):
    """What one attempt gave. Only the server's gate decides whether `outputs` are a result."""

    lease: UUID
    outputs: dict[str, Any] | None = None
    reason: str = ""  # why there are no outputs, such as "timeout" or "exit status 1"
    try_later: bool = False  # the solver could not run now, for that reason, and the design is not to blame
    exit_status: int | None = Field(None, ge=-(2**31), lt=2**31)
    log: str = ""
    seconds: float = Field(0, ge=0, allow_inf_nan=False)
    progress: SolverProgress | None = None
    batch_job: Label = ""  # the id that a scheduler gave it


class Claim(Message):
    worker: WorkerInfo
    free: int = Field(1, ge=0, le=100_000)
    wait: float = Field(0, ge=0, le=LONGEST_WAIT)  # how long the server may wait for work before it answers
    reports: list[Report] = []  # of the solvers that have just freed those slots


class Claimed(Message):
    jobs: list[Job]
    stored: list[UUID] = []  # the leases of the claim's reports, which are now stored durably
    heartbeat_seconds: float
    queue: str = ""  # the Celery queue on which the server says that there is work


class BatchNote(Message):
    job: Label = ""  # the id that a scheduler gave it
    wait: Label = ""  # why it is not running


class Heartbeat(Message):
    worker: WorkerInfo
    leases: list[UUID] = []  # all that are under way, or whose report is not yet stored
    logs: dict[UUID, str] = {}  # the output so far, where it has changed
    progress: dict[UUID, SolverProgress] = {}  # likewise
    released: list[UUID] = []  # given back unfinished: queued again at once
    lost: list[UUID] = []  # of those, the ones that count as if their worker had died
    attached: list[UUID] = []  # of batch jobs that an earlier worker submitted, and that this one now watches
    notes: dict[UUID, BatchNote] = {}  # on each batch job
    leaving: bool = False


class HeartbeatAnswer(Message):
    cancel: list[UUID]  # end these solvers; they need no report


class Reports(Message):
    """Answered with 204 once all are stored durably. Sending one twice does no harm."""

    reports: list[Report]

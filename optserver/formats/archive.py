"""The records of a project archive, as docs/import-export.md describes them.

They are written out here, and not derived from the database's tables, so that a migration cannot change the format.
A new key needs a default; any other change needs a new FORMAT and a reader for the old one.
"""

import json
from collections.abc import Iterator
from typing import IO, Annotated, Any, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from optserver.core import limits
from optserver.core.errors import InputError
from optserver.core.paths import InnerPath
from optserver.formats.zip_file import ZipReader
from optserver_worker.progress import SolverProgress

FORMAT = 2
SETTINGS_OF_FORMAT_1 = {"stall_tolerance": 0, "noisy": False}  # how its runs behaved, where today's defaults differ
INDEX = "optserver-project.json"

Count = Annotated[int, Field(ge=0, lt=2**31)]
SmallCount = Annotated[int, Field(ge=0, lt=2**15)]
Number = Annotated[int, Field(ge=1, lt=2**31)]
LongText = Annotated[str, Field(pattern=r"^[^\x00]*$")]
ShortText = Annotated[LongText, Field(max_length=200)]


class Record(BaseModel):
    model_config = ConfigDict(
        allow_inf_nan=False, from_attributes=True, ser_json_bytes="base64", val_json_bytes="base64", defer_build=True
    )

    def line(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode() + b"\n"


class FileRecord(Record):
    digest: str = Field(pattern=r"^[0-9a-f]{64}$")
    size: int = Field(ge=0, le=limits.READ_ONLY_BYTES)
    executable: bool = False


Files = dict[InnerPath, FileRecord]


class StudyRecord(Record):
    name: ShortText
    created_at: AwareDatetime
    variant_pairs: list[list[tuple[str, Any]]] = Field(min_length=1)


class ProjectRecord(Record):
    format: int
    created_at: AwareDatetime
    definition: dict[str, Any]
    files: Files = {}
    runs: list[Number] = []
    last_run_number: Count = 0
    studies: list[StudyRecord] = []


class NoteRecord(Record):
    evaluation: Number | None = None
    author_name: Annotated[LongText, Field(max_length=150)]
    text: LongText
    created_at: AwareDatetime


class RunRecord(Record):
    name: ShortText = ""
    is_trial: bool = False
    parent: Number | None = None
    study: Count | None = None  # its index among the project's
    place: Count = 0
    state: Literal["running", "paused", "finished", "cancelled", "failed"]
    message: LongText = ""
    created_at: AwareDatetime
    seconds: float = Field(ge=0)
    forgiven: Count = 0
    steps: Count = 0
    algorithm_state: bytes | None = None
    definition: dict[str, Any]
    files: Files = {}
    notes: list[NoteRecord] = []
    shortlist: list[Number] = []


class GenerationRecord(Record):
    number: Number
    screened_out: Count = 0
    repeated: Count = 0
    notice: LongText = ""
    importance: list[list[float]] | None = None
    members: list[Number] = []
    screened: bytes = b""
    screened_predicted: bytes = b""


class CaseRecord(Record):
    is_done: bool = False
    reason: LongText = ""
    seconds: float | None = None
    failures: SmallCount = 0
    expiries: SmallCount = 0


class AttemptRecord(Record):
    case: ShortText = ""
    worker_name: ShortText = ""
    batch_job: ShortText = ""
    batch_wait: ShortText = ""
    state: Literal["leased", "ok", "failed", "expired", "released", "deferred", "pruned"]
    started_at: AwareDatetime
    renewed_at: AwareDatetime
    seconds: float | None = None
    exit_status: int | None = Field(None, ge=-(2**31), lt=2**31)
    reason: LongText = ""
    kept: Files = {}
    log: LongText = ""
    progress: SolverProgress | None = None
    late_outputs: Any = None
    doubted_outputs: Any = None


class PruningRecord(Record):
    share: float = Field(gt=0, le=1)
    extrapolated: list[float]


class EvaluationRecord(Record):
    number: Number
    generation: Count
    origin: Literal["search", "baseline", "user", "earlier"]
    status: Literal["queued", "running", "ok", "failed", "cancelled", "pruned"]
    fidelity: SmallCount = 0
    cost: float = Field(1, gt=0, le=limits.EVALUATIONS)
    excluded: bool = False
    requested: bool = False
    held: bool = False
    failures: SmallCount = 0
    expiries: SmallCount = 0
    seconds: float | None = None
    finished_at: AwareDatetime | None = None
    reason: LongText = ""
    point: list[float]
    suggested: list[float] | None = None
    values: list[float] | None = None
    predicted: bytes | None = None
    pruning: PruningRecord | None = None
    outputs: Any = None
    cases: dict[ShortText, CaseRecord] | None = None
    attempts: list[AttemptRecord] = []


AnyRecord = TypeVar("AnyRecord", bound=Record)


def member(run: int, name: str) -> str:
    return f"runs/{run}/{name}"


class ArchiveReader:
    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipReader(file, "a project archive", INDEX)
        index = self._zip.read(INDEX)
        require_known_format(index, FORMAT)
        self.project = _parse(ProjectRecord, index, INDEX)

    def run(self, number: int) -> RunRecord:
        name = member(number, "run.json")
        return _parse(RunRecord, self._zip.read(name), name)

    def records(self, kind: type[AnyRecord], name: str) -> Iterator[tuple[AnyRecord, int]]:
        """Each with its size in bytes."""
        for number, line in enumerate(self._zip.lines(name), 1):
            yield _parse(kind, line, f"{name}, line {number}"), len(line)

    def content(self, entry: FileRecord) -> Iterator[bytes]:
        return self._zip.chunks(f"files/{entry.digest}")


def require_known_format(index: bytes, known: int) -> None:
    """Looked at before all else, since a newer format may mean anything by its other keys."""
    try:
        is_newer = json.loads(index)["format"] > known
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError("is damaged: it does not say which format it has") from None
    if is_newer:
        raise InputError("was made by a newer version of optserver; upgrade to read it")


def _parse(kind: type[AnyRecord], text: bytes, place: str) -> AnyRecord:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"is damaged: {', '.join(map(str, (place, *first['loc'])))}: {first['msg']}") from None

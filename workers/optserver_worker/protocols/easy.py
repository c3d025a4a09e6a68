"""The `easy` protocol of NTUA's EASY: task.dat in, task.res and task.cns out, all by position."""

from pathlib import Path
from typing import Any

from optserver_worker.job import Job
from optserver_worker.protocols.exchange import Call, as_text, check_count, not_a_number, read_text
from optserver_worker.reading.numbers import parse_number

PARAMETERS, OBJECTIVES, CONSTRAINTS = "task.dat", "task.res", "task.cns"
FILES: tuple[str, ...] = (PARAMETERS, OBJECTIVES, CONSTRAINTS)


def prepare(job: Job, command: str, folder: Path) -> Call:
    # EASY's scripts look for their case two levels up. Links serve those that were run in the case's own folder.
    inner = folder / "wrk" / "0"
    inner.mkdir(parents=True, exist_ok=True)
    for entry in folder.iterdir():
        if entry.name != "wrk" and not (inner / entry.name).exists():
            (inner / entry.name).symlink_to(Path("..", "..", entry.name))
    lines = [str(len(job.design)), *map(as_text, job.design.values())]
    (inner / PARAMETERS).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return Call(command, inner)


def read(job: Job, folder: Path) -> dict[str, Any]:
    constraints = _column(folder / CONSTRAINTS, job.constraints) if job.constraints else {}
    return constraints | (_column(folder / OBJECTIVES, job.objectives) if job.objectives else {})


def _column(path: Path, names: list[str]) -> dict[str, Any]:
    tokens = read_text(path).split()
    if wrong := next((token for token in tokens if parse_number(token) is None), None):
        raise not_a_number(path.name, wrong)
    check_count(path.name, names, len(tokens))
    return dict(zip(names, map(parse_number, tokens), strict=True))

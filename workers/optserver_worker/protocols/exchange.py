"""What every protocol provides, and the reading and writing that they share."""

import json
import re
import typing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optserver_worker.errors import SolverFailure
from optserver_worker.job import Job
from optserver_worker.reading.numbers import QUOTED_LENGTH

RESULT_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True)
class Call:
    """A command line, where it runs, and what it adds to the environment."""

    command: str
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)


class Protocol(typing.Protocol):
    FILES: tuple[str, ...]

    def prepare(self, job: Job, command: str, folder: Path) -> Call:
        """Writes the design into a fresh copy of the snapshot."""

    def read(self, job: Job, folder: Path) -> dict[str, Any]:
        """The outputs in the call's folder. Raises `SolverFailure`."""


def read_result(path: Path) -> bytes:
    if not path.is_file():
        raise SolverFailure(f"the solver wrote no {path.name}")
    if path.stat().st_size > RESULT_BYTES:
        raise SolverFailure(f"{path.name} is larger than {RESULT_BYTES >> 20} MB")
    if not (content := path.read_bytes()).strip():
        raise SolverFailure(f"{path.name} is empty")
    return content


def read_text(path: Path) -> str:
    return read_result(path).decode("utf-8-sig", errors="replace")


def not_a_number(file: str, token: str) -> SolverFailure:
    return SolverFailure(f"{file}: expected a number, found {token[:QUOTED_LENGTH]!r}")


def check_count(file: str, names: list[str], found: int) -> None:
    if found != len(names):
        values = "value" if len(names) == 1 else "values"
        raise SolverFailure(f"{file}: expected {len(names)} {values}, found {found} (wanted: {', '.join(names)})")


def as_text(value: bool | int | float | str) -> str:
    """A variable's value with every bit."""
    text = value if isinstance(value, str) else json.dumps(value)
    return with_point(text) if isinstance(value, float) else text


def with_point(number: str) -> str:
    """Fortran scales a real number that has no point: F10.4 reads 1e-05 as 1e-09, and 3 as 0.0003."""
    return number if "." in number else re.sub(r"\d+", r"\g<0>.0", number, count=1)

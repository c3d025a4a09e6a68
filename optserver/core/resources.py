"""`[solver.resources]`: what one evaluation needs of a machine or a queue."""

import math
import re
from typing import Self

from pydantic import Field, model_validator

from optserver.core.errors import InputError
from optserver.core.schema import Table, quote
from optserver.core.variables import Whole
from optserver_worker.durations import read_duration

MEGABYTES = {"m": 1, "g": 1024, "t": 1024**2}
LONGEST_SECONDS = 365 * 86400


class Resources(Table):
    cores: Whole | None = Field(None, ge=1, le=1_000_000)  # on all nodes together, as are GPUs and memory
    nodes: Whole | None = Field(None, ge=1, le=100_000)
    gpus: Whole | None = Field(None, ge=0, le=100_000)
    memory: str | int | float | None = None  # a bare number is refused, with an example
    time: str | int | float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.memory is not None and not self.megabytes:
            raise InputError(f"write it with a unit, as 500M or 16G, not {quote(self.memory)}", ("memory",))
        if self.time is not None and not 0 < (self.seconds or 0) <= LONGEST_SECONDS:
            raise InputError(f"write it as 90s, 3h50m or 03:50:00, up to a year, not {quote(self.time)}", ("time",))
        if self.cores and self.nodes and self.cores < self.nodes:
            raise InputError(f"counts the cores of all {self.nodes} nodes, so it cannot be less", ("cores",))
        return self

    @property
    def megabytes(self) -> int | None:
        size = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([mgt])(?:i?b)?", str(self.memory).strip().lower())
        return math.ceil(float(size[1]) * MEGABYTES[size[2]]) if size else None

    @property
    def seconds(self) -> float | None:
        return read_duration(str(self.time))

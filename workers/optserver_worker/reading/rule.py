"""Where an output stands in what a solver wrote: the keys of `[[outputs]]` that a worker acts on."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Column = int | str  # a number from 1, or a heading
Take = Literal["last", "first", "min", "max", "mean", "max_abs", "all"]
LONGEST_LIST = 100_000


class ReadingRule(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    file: str | None = None  # None: what the solver printed
    after: str | None = None
    pattern: str | None = None
    occurrence: int | None = None  # from 1, or from -1 backwards; None: the last
    skip: int = 0
    column: Column | None = None
    x: Column | None = None
    y: Column | None = None
    where: dict[str, int | float | str] = {}
    tail: int | None = None
    take: Take | int | None = None  # None: the last

    @property
    def wanted_columns(self) -> list[Column]:
        return [column for column in (self.column, self.x, self.y) if column is not None]

    @property
    def conditions(self) -> list[tuple[Column, int | float | str]]:
        """`where`, by column. TOML's keys are always text, so one of digits is a column's number."""
        return [(int(key) if key.isascii() and key.isdigit() else key, value) for key, value in self.where.items()]

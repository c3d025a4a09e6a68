"""What a solver has shown on its way, in a bounded size."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

PROGRESS_FILE = "progress.jsonl"
MOST_COLUMNS = 32
MOST_ROWS = 640  # enough for some 16 million of the solver's
NAME_LENGTH = 200
ROWS_A_DOUBLING = 32  # kept of the solver's rows, each time that their count doubles


def is_kept(row: int) -> bool:
    """Rows count from 1: all of the first 64, every second up to 128, every fourth up to 256, and so on.

    Which rows are kept does not depend on when the file is read, so neither does pruning.
    """
    return row % (1 << ((row - 1) // (2 * ROWS_A_DOUBLING)).bit_length()) == 0


ColumnName = Annotated[str, Field(max_length=NAME_LENGTH, pattern=r"^[^\x00]+$")]


class SolverProgress(BaseModel):
    """The kept rows, and then the latest one if that is not among them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    steps: list[float] = Field(min_length=1, max_length=MOST_ROWS + 1)  # never falling
    columns: dict[ColumnName, list[float | None]] = Field(max_length=MOST_COLUMNS)
    kept: int = Field(ge=0)  # how many of the rows will be the same in any later message

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(len(column) != len(self.steps) for column in self.columns.values()) or self.kept > len(self.steps):
            raise ValueError("each column needs one value for each step")
        return self

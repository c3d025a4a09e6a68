"""What somebody reports of an experiment that they did by hand, whether by form, sheet or API."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

NO_REASON = "marked as failed"


@dataclass(frozen=True)
class Experiment:
    number: int | None
    """Of its evaluation. Without one, it goes by its design, which may be new to the run."""
    design: Mapping[str, Any] = field(default_factory=dict)
    """As it was really made. A variable that is left out was as the run has it."""
    outputs: Mapping[str, Any] = field(default_factory=dict)
    failure: str = ""
    """Why it failed; empty if it did not."""
    note: str = ""
    source: str = ""
    """Where it stands in a file, for messages."""
    emptied: Collection[str] = ()
    """Outputs that are to have no value. Any other that is left out keeps the one that the run has."""
    empty_cells: Collection[str] = ()
    """Outputs without a number in a sheet. A correction drops their numbers, but no list, which a cell cannot hold."""

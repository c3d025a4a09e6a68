"""Stops a run that has used its running time."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from optserver.core.stopping.rule import StoppingRule
from optserver.core.variables import Number

if TYPE_CHECKING:
    from optserver.core.run_rules import RunState


class TimeLimitRule(StoppingRule):
    READS_RESULTS: ClassVar[bool] = False

    stop_after: Number | None = Field(None, gt=0, title="Stop after seconds", description="Seconds of running time.")

    def find_reason(self, state: "RunState") -> str:
        if self.stop_after is None or state.seconds < self.stop_after:
            return ""
        return f"the time limit of {self.stop_after:g} s was reached"

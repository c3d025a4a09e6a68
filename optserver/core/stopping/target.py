"""Stops a run that has found a feasible design which is good enough."""

from typing import TYPE_CHECKING

from pydantic import Field

from optserver.core.stopping.rule import StoppingRule
from optserver.core.variables import Number

if TYPE_CHECKING:
    from optserver.core.run_rules import RunState


class TargetRule(StoppingRule):
    stop_at_value: Number | None = Field(
        None, title="Stop at a value", description="A value of the only objective that is good enough."
    )

    def find_reason(self, state: "RunState") -> str:
        if self.stop_at_value is None:
            return ""
        history, target = state.history, self.stop_at_value * state.problem.signs[0]
        if not (history.objectives[history.front(), 0] <= target).any():
            return ""
        # A lucky or a wrong result is no reason to stop.
        if not (state.assessment.rank_values(history)[state.assessment.front, 0] <= target).any():
            return ""
        return f"{state.problem.objectives[0].name} reached {self.stop_at_value:.15g}"

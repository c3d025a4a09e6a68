"""What a stopping rule is."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from optserver.core.schema import Table

if TYPE_CHECKING:  # a run's state holds its settings, of which the rules are a part
    from optserver.core.run_rules import RunState


class StoppingRule(Table):
    """Its fields are keys of `[run]` that may change while a run goes on. Forms show their titles and descriptions."""

    READS_RESULTS: ClassVar[bool] = True
    """Such a rule waits until a generation is whole, or the order of results would decide where a seeded run stops."""

    @abstractmethod
    def find_reason(self, state: "RunState") -> str:
        """Why the run should stop now, to follow "Stopped, as"; empty if it should go on."""

"""A run's stored evaluations, as the history that algorithms and stopping rules read."""

from typing import TYPE_CHECKING

from optserver.core.history import History, Outcome
from optserver.core.space import Space

if TYPE_CHECKING:  # results are replayed to be ranked
    from optserver.runs.results import Results


def build_history(found: "Results") -> History:
    """Of a whole run."""
    add_rows(history := History(found.problem, Space(found.problem)), found)
    return history


def add_rows(history: History, found: "Results") -> None:
    """Gives an empty history every evaluation of a run."""
    history.add(found.points, found.costs, found.fidelities)
    record_outcomes(history, found)


def record_outcomes(history: History, found: "Results") -> None:
    """Ends the rows whose evaluations have ended. One that is excluded or cancelled teaches nothing."""
    rows, ok = found.numbers - 1, found.succeeded & ~found.excluded
    history.charge(rows, found.costs)
    history.succeed(rows[ok], found.values[ok])
    history.prune(rows[found.pruned], found.extrapolated[found.pruned])
    history.close(rows[found.failed & ~found.excluded], Outcome.FAILED)
    history.close(rows[~found.is_open], Outcome.VOID)

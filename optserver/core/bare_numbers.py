"""A number in place of a dictionary, from a solver of which one output is needed."""

from collections.abc import Mapping
from typing import Any

from optserver.core.cases import Case, list_returned_names
from optserver.core.problem import Problem
from optserver_worker.plain_values import name_number


def name_bare_number(problem: Problem, case: Case | None, returned: Any) -> Mapping[str, Any] | None:
    """Anything else is left for the gate to judge."""
    if returned is None or isinstance(returned, Mapping):
        return returned
    return name_number(returned, list_returned_names(problem, case) if case else problem.solver_outputs)

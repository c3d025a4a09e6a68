"""An evaluation's cases side by side: how each stands, what it was given and what it returned."""

from dataclasses import dataclass

from optserver.core.variables import Value
from optserver.findings import details
from optserver.runs import solves
from optserver.runs.models import Evaluation, Run

Status = Evaluation.Status


@dataclass(frozen=True)
class CaseSummary:
    name: str
    status: str
    reason: str
    seconds: float | None
    values: dict[str, Value]
    outputs: dict[str, float | str]
    """By their bare names, without curves."""


def summarize_cases(run: Run, evaluation: Evaluation) -> list[CaseSummary]:
    if not run.problem.cases:
        return []
    states, leased = solves.read_case_states(run, evaluation), solves.find_leased_cases(evaluation)
    summaries = []
    for case in run.problem.cases:
        state = states[case.name]
        status = Status.RUNNING if case.name in leased and not state.is_done else _find_status(state, evaluation)
        returned = details.returned(run.problem, case.select(evaluation.outputs or {}), shown_elsewhere=())
        outputs = {} if status in Evaluation.OPEN else returned.others
        summaries.append(CaseSummary(case.name, status, state.reason, state.seconds, case.values, outputs))
    return summaries


def list_rows(cases: list[CaseSummary]) -> list[tuple[str, list[Value | None]]]:
    """Each value and each output, with a cell for each case."""
    cells = [case.values | case.outputs for case in cases]
    names = dict.fromkeys(name for own in cells for name in own)
    return [(name, [own.get(name) for own in cells]) for name in names]


def _find_status(state: solves.CaseState, evaluation: Evaluation) -> str:
    if evaluation.status in Evaluation.OPEN and not state.is_done:
        return Status.QUEUED
    if state.reason:
        return Status.FAILED
    # An earlier result has no states of its own.
    return Status.OK if state.seconds is not None else evaluation.status

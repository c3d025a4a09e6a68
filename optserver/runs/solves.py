"""What one attempt is for: a whole evaluation or, where the problem has cases, one case of it.

Everything here is called inside `events.locked`.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from optserver.core import gate
from optserver.core.case_results import join_reasons
from optserver.core.gate import Verdict
from optserver.runs import outcomes
from optserver.runs.models import Attempt, Evaluation, Run
from optserver.runs.models.evaluation import unpack

Status = Evaluation.Status
Outputs = Mapping[str, Any] | None


@dataclass(frozen=True)
class CaseState:
    """An entry of `Evaluation.cases`. During a retry it keeps the reason of its failure."""

    is_done: bool = False
    reason: str = ""
    seconds: float | None = None
    failures: int = 0
    expiries: int = 0


class Solve:
    """A whole evaluation."""

    def __init__(self, run: Run, evaluation: Evaluation) -> None:
        self.run, self.evaluation = run, evaluation

    @property
    def status(self) -> str:
        return self.evaluation.status

    @property
    def is_open(self) -> bool:
        return self.status in Evaluation.OPEN

    @property
    def failures(self) -> int:
        return self.evaluation.failures

    @property
    def expiries(self) -> int:
        return self.evaluation.expiries

    def is_leased(self) -> bool:
        return self.evaluation.attempts.filter(state=Attempt.State.LEASED).exists()

    def judge(self, outputs: Outputs, reason: str) -> Verdict:
        return outcomes.judge(self.run.problem, outputs, reason, unpack(self.evaluation.point))

    def settle(self, verdict: Verdict, outputs: Outputs, seconds: float | None) -> None:
        outcomes.settle(self.evaluation, verdict, outputs, seconds)
        self.evaluation.save(update_fields=outcomes.SETTLED_FIELDS)

    def follow_attempts(self, **counts: int) -> None:
        """Makes an open solve running or queued, as its attempts now stand, and sets `failures` or `expiries`."""
        evaluation = self.evaluation
        evaluation.status = Status.RUNNING if self.is_leased() else evaluation.status_without_attempt(self.run)
        Evaluation.objects.filter(pk=evaluation.pk).update(status=evaluation.status, **counts)


class CaseSolve(Solve):
    """One case. Its evaluation runs while any case does, and ends once each has a result or has failed."""

    def __init__(self, run: Run, evaluation: Evaluation, case: str) -> None:
        super().__init__(run, evaluation)
        self._case = run.problem.find_case(case)
        self._states = read_case_states(run, evaluation)

    @property
    def _state(self) -> CaseState:
        return self._states[self._case.name]

    @property
    def status(self) -> str:
        if not self._state.is_done:
            return self.evaluation.status
        return Status.FAILED if self._state.reason else Status.OK

    @property
    def failures(self) -> int:
        return self._state.failures

    @property
    def expiries(self) -> int:
        return self._state.expiries

    def is_leased(self) -> bool:
        return self._case.name in find_leased_cases(self.evaluation)

    def judge(self, outputs: Outputs, reason: str) -> Verdict:
        """A case that passes has no values of its own: they come from all cases together."""
        if outputs is not None or not reason:
            _, reason = gate.judge_case(self.run.problem, self._case, outputs)
        return Verdict(reason=reason[: gate.REASON_LENGTH]) if reason else Verdict(np.empty(0))

    def settle(self, verdict: Verdict, outputs: Outputs, seconds: float | None) -> None:
        evaluation, case = self.evaluation, self._case
        self._change(is_done=True, reason=outcomes.storable(verdict.reason), seconds=seconds)
        replaced = case.qualify(case.select(evaluation.outputs or {}))
        others = {name: value for name, value in (evaluation.outputs or {}).items() if name not in replaced}
        evaluation.outputs = others | outcomes.storable(case.qualify(outputs or {}))
        if all(state.is_done for state in self._states.values()):
            self._settle_evaluation()
        elif evaluation.status in Evaluation.OPEN:
            self._follow_cases()
        evaluation.save(update_fields=[*outcomes.SETTLED_FIELDS, "cases", "has_waiting_case"])

    def follow_attempts(self, **counts: int) -> None:
        self._change(**counts)
        self._follow_cases()
        self.evaluation.save(update_fields=["status", "cases", "has_waiting_case"])

    def _change(self, **fields: Any) -> None:
        self._states[self._case.name] = replace(self._state, **fields)
        self.evaluation.cases = {name: asdict(state) for name, state in self._states.items()}

    def _follow_cases(self) -> None:
        evaluation, leased = self.evaluation, find_leased_cases(self.evaluation)
        unsolved = {name for name, state in self._states.items() if not state.is_done}
        evaluation.status = Status.RUNNING if unsolved & leased else evaluation.status_without_attempt(self.run)
        evaluation.has_waiting_case = bool(unsolved - leased)

    def _settle_evaluation(self) -> None:
        evaluation = self.evaluation
        reasons = {name: state.reason for name, state in self._states.items() if state.reason}
        verdict = Verdict(reason=join_reasons(reasons)) if reasons else super().judge(evaluation.outputs, "")
        seconds = sum(state.seconds or 0.0 for state in self._states.values())
        outcomes.settle(evaluation, verdict, evaluation.outputs, seconds)
        evaluation.has_waiting_case = False


def find_solve(run: Run, attempt: Attempt) -> Solve:
    return CaseSolve(run, attempt.evaluation, attempt.case) if attempt.case else Solve(run, attempt.evaluation)


def read_case_state(cases: Mapping[str, Any] | None, name: str) -> CaseState:
    return CaseState(**(cases or {}).get(name, {}))


def read_case_states(run: Run, evaluation: Evaluation) -> dict[str, CaseState]:
    """Of every case, in the problem's order."""
    return {name: read_case_state(evaluation.cases, name) for name in run.problem.case_names}


def find_leased_cases(evaluation: Evaluation) -> set[str]:
    return set(evaluation.attempts.filter(state=Attempt.State.LEASED).values_list("case", flat=True))


def list_waiting_cases(run: Run, evaluation: Evaluation) -> list[str]:
    """Those of an open evaluation that need an attempt. A problem without cases has one, whose name is empty."""
    if not run.problem.cases:
        return [""]
    leased = find_leased_cases(evaluation) if evaluation.status == Status.RUNNING else set()
    states = read_case_states(run, evaluation)
    return [name for name, state in states.items() if not state.is_done and name not in leased]


def reopen_failed_cases(run: Run, evaluation: Evaluation) -> None:
    """For a retry. If every case succeeded, and only a formula over them failed, each is solved again."""
    states = read_case_states(run, evaluation)
    unsolved = [name for name, state in states.items() if state.reason or not state.is_done]
    for name in unsolved or list(states):
        states[name] = replace(states[name], is_done=False, failures=0, expiries=0)
    evaluation.cases = {name: asdict(state) for name, state in states.items()}
    evaluation.save(update_fields=["cases"])

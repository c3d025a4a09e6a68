"""What a run does next: one pure function of its state, which the coordinator and `Optimizer` both obey.

The rules are about the search. What a user asks for by hand is solved whatever they say (runs/steering.py).
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from optserver.core.arrays import Ints
from optserver.core.costs import expect_costs, needs_confirming
from optserver.core.history import COST_ROUNDING, FULL_FIDELITY, History
from optserver.core.noise import Assessment, assess
from optserver.core.problem import Problem
from optserver.core.stopping import RULES

HOPELESS = 20  # failures without one success that stop a run; fewer would stop too many hard problems by bad luck


@dataclass(frozen=True)
class RunState:
    problem: Problem
    history: History
    seconds: float
    """Running time."""
    batch: int
    """How many evaluations to keep under way; 0 while nothing could solve one."""
    is_steady: bool
    """Whether results count as they come, and not only once their generation is whole."""
    is_exhausted: bool = False
    """The algorithm has no new design to propose."""
    most_failures: float = HOPELESS
    """Of the run's own, before its first success."""

    @cached_property
    def pending(self) -> Ints:
        """The rows that are under way."""
        return np.flatnonzero(self.history.pending)

    @cached_property
    def failures_before_success(self) -> Ints:
        """The rows of its own failures, until one of its own succeeds. Earlier results say nothing of the solver."""
        own = self.history.costs > 0
        if (self.history.ok & own).any():
            return np.empty(0, dtype=np.int64)
        return np.flatnonzero(self.history.failed & own)

    @cached_property
    def assessment(self) -> Assessment:
        return assess(self.history)

    @property
    def is_spent(self) -> bool:
        return self.is_exhausted or not self.history.count_affordable(self.problem.run.budget)


class Ending(Enum):
    NO_SUCCESS = auto()
    STOPPING_RULE = auto()
    NO_NEW_DESIGN = auto()
    BUDGET = auto()


@dataclass(frozen=True)
class End:
    ending: Ending
    reason: str = ""
    """A stopping rule's own words."""


@dataclass(frozen=True)
class Propose:
    count: int


@dataclass(frozen=True)
class Confirm:
    """Solve the best design of the cheap fidelities at the last one."""


@dataclass(frozen=True)
class Wait:
    """For a result, or for a worker."""


Action = End | Propose | Confirm | Wait


def choose_action(state: RunState) -> Action:
    if state.problem.chooses_levels and (action := _close_levels(state)):
        return action
    is_done = state.is_spent and not len(state.pending)
    if _is_hopeless(state) or (is_done and not state.history.ok.any()):
        return End(Ending.NO_SUCCESS)
    if reason := find_stop_reason(state):
        return End(Ending.STOPPING_RULE, reason)
    if is_done:
        return End(Ending.NO_NEW_DESIGN if state.is_exhausted else Ending.BUDGET)
    if count := _count_wanted(state):
        return Propose(count)
    return Wait()


def find_stop_reason(state: RunState) -> str:
    """Of the first stopping rule that is met; empty if none is."""
    results_count = state.is_steady or not len(state.pending)
    rules = [rule for rule in RULES if results_count or not rule.READS_RESULTS]
    reasons = (rule.find_reason(state.problem.run, state) for rule in rules)
    return next(filter(None, reasons), "")


def _close_levels(state: RunState) -> Confirm | Wait | None:
    """When the budget or the time is nearly up, the cheap solves end, and the best of them is confirmed."""
    history, settings = state.history, state.problem.run
    is_cheap = history.fidelities != FULL_FIDELITY
    if state.is_exhausted or _is_hopeless(state):
        return None
    is_late = any(rule.find_reason(settings, state) for rule in RULES if not rule.READS_RESULTS)
    is_late = is_late and bool(state.batch or (history.succeeded & is_cheap).any())
    is_short = state.is_spent or settings.budget - history.spent + COST_ROUNDING < 1 + expect_costs(history).min()
    if (is_late or (is_short and not find_stop_reason(state))) and needs_confirming(history):
        return Wait() if len(state.pending) or not state.batch else Confirm()
    return Wait() if is_late and not is_cheap[state.pending].all() else None


def _is_hopeless(state: RunState) -> bool:
    """A failure often takes seconds and a success hours, so none counts before the designs ahead of it are in."""
    failures = state.failures_before_success
    if len(state.pending):
        failures = failures[failures < state.pending[0]]
    return len(failures) >= state.most_failures


def _count_wanted(state: RunState) -> int:
    if state.is_spent or len(state.failures_before_success) >= state.most_failures:
        return 0
    if state.is_steady:
        return max(state.batch - len(state.pending), 0)
    return 0 if len(state.pending) else state.batch

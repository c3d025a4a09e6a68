"""Drives any algorithm: holds its budget, its random generator and the rule that only a repeat is solved twice."""

from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from optserver.core import blas
from optserver.core.arrays import Ints
from optserver.core.costs import expect_costs
from optserver.core.history import History
from optserver.core.problem import Problem
from optserver.core.search.algorithm import Algorithm, LevelChooser, Proposal
from optserver.core.search.sampling import new_among, unseen
from optserver.core.search.state import dump_state, load_state
from optserver.core.settings import PLANS, RunSettings
from optserver.core.space import Space

# Imported on use, so that reading a problem does not wait for SciPy.
ALGORITHMS = {"auto": ("auto", "Auto"), "ipe": ("ipe", "ScreenedGA"), "ga": ("ga", "PlainGA")}
ALGORITHMS |= dict.fromkeys(PLANS, ("plans", "ExperimentPlan"))
WITH_FIDELITIES = ("multifidelity.generation", "MultiFidelity")


@dataclass(frozen=True)
class Step:
    rows: Ints
    """The history's new, pending rows; none if the run is over."""
    proposal: Proposal
    """With `designs` and `predicted` cut down to those rows."""


class Search:
    def __init__(self, problem: Problem, settings: RunSettings) -> None:
        self.problem, self.settings = problem, settings
        self.space = Space(problem)
        self.history = History(problem, self.space)
        module, name = WITH_FIDELITIES if problem.chooses_levels else ALGORITHMS[settings.algorithm]
        kind: type[Algorithm] = getattr(import_module(f"optserver.core.search.{module}"), name)
        self._algorithm = kind(self.space, settings)
        self._rng = np.random.default_rng(settings.seed)

    @property
    def budget_left(self) -> int:
        return self.history.count_affordable(self.settings.budget)

    def step(self, count: int) -> Step:
        """Adds the next generation to the history. The baseline, if it is new and allowed, comes first."""
        notice = "" if self.history.spent else self.space.describe_unsolved_baseline()
        rows = self._add_baseline()
        wanted = count - len(rows)
        if not (self.problem.chooses_levels and self.budget_left):  # what is left may pay for many cheap solves
            wanted = min(wanted, self.budget_left)
        proposal = Proposal(np.empty((0, self.space.dim)))
        if wanted > 0 and self.space.dim:
            with blas.one_thread():
                proposal = self._algorithm.propose(self.history, wanted, self._rng)
        if proposal.fidelities is not None:
            return self._add_at_levels(rows, replace(proposal, notice=notice or proposal.notice))
        rows = np.r_[rows, self.history.add(self.history.points[proposal.repeats])]
        if (points := proposal.points) is None:
            proposal = self._enforce_known_constraints(proposal)
            points = self.space.to_points(proposal.designs)
        new = self.history.new_among(points)
        new = new[self.space.allows(points[new])]
        kept = new[: self.budget_left]
        predicted = proposal.predicted
        if predicted is not None:
            predicted = np.vstack([np.full((len(rows), predicted.shape[1]), np.nan), predicted[kept]])
        rows = np.r_[rows, self.history.add(points[kept])]
        repeated = proposal.repeated + len(points) - len(new)
        proposal = replace(proposal, notice=notice or proposal.notice)
        return Step(rows, replace(proposal, designs=self.history.unit[rows], predicted=predicted, repeated=repeated))

    def confirm(self) -> Step:
        """Adds the design that cheap solves have found to be best, at the last fidelity, whatever the budget."""
        assert isinstance(self._algorithm, LevelChooser)
        with blas.one_thread():
            proposal = self._algorithm.confirm(self.history, self._rng)
        return self._add_at_levels(np.empty(0, dtype=np.int64), proposal)

    def _add_at_levels(self, baseline: Ints, proposal: Proposal) -> Step:
        points, fidelities, predicted = proposal.points, proposal.fidelities, proposal.predicted
        assert points is not None and fidelities is not None and predicted is not None
        rows = np.r_[baseline, self.history.add(points, expect_costs(self.history)[fidelities], fidelities)]
        predicted = np.vstack([np.full((len(baseline), predicted.shape[1]), np.nan), predicted])
        return Step(rows, replace(proposal, designs=self.history.unit[rows], predicted=predicted))

    def _enforce_known_constraints(self, proposal: Proposal) -> Proposal:
        """Repairs what is not allowed. If that leaves only old designs, a random one keeps the run going."""
        if not self.space.known.constraints or not len(proposal.designs):
            return proposal
        repaired = self.space.repair(proposal.designs)
        if len(new_among(self.space, self.history, repaired)):
            return replace(proposal, designs=repaired)
        return replace(proposal, designs=unseen(self.space, self.history, 1, self._rng), predicted=None)

    def _add_baseline(self) -> Ints:
        point = self.space.baseline() if self.space.dim else self.space.midpoint()
        if self.settings.algorithm == "table":
            point = None
        if point is None or not self.budget_left:
            return np.empty(0, dtype=np.int64)
        if (self.history.find(np.vstack([point, self.space.baseline_forms])) >= 0).any():
            return np.empty(0, dtype=np.int64)
        return self.history.add(point[None][self.space.allows(point[None])])

    def save(self) -> bytes:
        """The state without the history, which its owner stores once, as evaluations."""
        return dump_state({"random": self._rng.bit_generator.state, "algorithm": self._algorithm.state()})

    def restore(self, saved: bytes) -> None:
        state = load_state(saved)
        self._rng.bit_generator.state = state["random"]
        self._algorithm.restore(state["algorithm"])

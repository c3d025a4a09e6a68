"""`auto` as a sampler for Optuna: `optuna.create_study(sampler=Sampler(seed=1))`."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.search_space import intersection_search_space
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from optserver.core import gate, limits
from optserver.core.arrays import Floats
from optserver.core.history import Outcome
from optserver.core.problem import Problem
from optserver.core.search.engine import Search
from optserver.core.settings import RunSettings

Distributions = dict[str, BaseDistribution]


class Sampler(BaseSampler):
    """Chooses the parameters that all completed trials share. Any other is drawn at random.

    `budget` is the number of trials that the study will have, so that the search can spend its last ones near the best.
    """

    def __init__(self, *, seed: int | None = None, budget: int | None = None, noisy: bool | None = None) -> None:
        budget = limits.EVALUATIONS if budget is None else budget
        self._settings = RunSettings.from_dict({"seed": seed, "budget": budget, "noisy": noisy})
        self._random = RandomSampler(None if seed is None else seed % 2**32)
        self._search: _StudySearch | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        """Users pickle whole studies. The search is built again from the trials."""
        return self.__dict__ | {"_search": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        shared = intersection_search_space(study.get_trials(deepcopy=False))
        return {name: distribution for name, distribution in shared.items() if _can_search(distribution)}

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: Distributions) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            trials = study.get_trials(deepcopy=False)
            constraints = sorted({name for past in trials for name in past.constraints})
            search = self._search
            if search is None or not search.fits(study, search_space, constraints, len(trials)):
                search = self._search = _StudySearch(study, search_space, constraints, self._choose_settings(trial))
            search.learn([past for past in trials if past.number != trial.number])
            if params := search.propose(trial.number):
                return params
        # Every design has been tried, and Optuna still wants one.
        return {name: self.sample_independent(study, trial, name, values) for name, values in search_space.items()}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def _choose_settings(self, trial: FrozenTrial) -> dict[str, Any]:
        """A study may go on past its budget. Processes that share a study and a seed must not propose alike."""
        settings = self._settings.to_dict()
        if trial.number >= self._settings.budget:
            settings["budget"] = min(2 * trial.number, limits.EVALUATIONS)
        if self._settings.seed is not None:
            settings["seed"] = int(np.random.SeedSequence([self._settings.seed, trial.number]).generate_state(1)[0])
        return settings


class _StudySearch:
    """The search of one study over one space. Variables and outputs are numbered, as Optuna allows any name."""

    def __init__(self, study: Study, space: Distributions, constraints: list[str], settings: dict[str, Any]) -> None:
        self._study_name, self._space, self._constraints = study.study_name, dict(space), constraints
        self._problem = Problem.from_dict(
            {
                "variables": [{"name": f"x{i}"} | _describe_variable(d) for i, d in enumerate(space.values())],
                "objectives": [{"name": f"f{i}", "goal": goal.name.lower()} for i, goal in enumerate(study.directions)],
                "constraints": [{"name": f"g{i}", "max": 0} for i in range(len(constraints))],
                "run": settings,
            }
        )
        self._search = Search(self._problem, self._problem.run)
        self._pending_rows: dict[int, int] = {}  # by trial number
        self._finished: set[int] = set()

    def fits(self, study: Study, space: Distributions, constraints: list[str], trial_count: int) -> bool:
        budget = self._problem.run.budget
        is_same = (study.study_name, space, constraints) == (self._study_name, self._space, self._constraints)
        return is_same and (trial_count <= budget or budget == limits.EVALUATIONS)

    def propose(self, trial_number: int) -> dict[str, Any]:
        """Empty if there is no new design."""
        if not len(rows := self._search.step(1).rows):
            return {}
        self._pending_rows[trial_number] = int(rows[0])
        point = self._search.history.points[rows[0]].tolist()
        return {name: d.to_external_repr(x) for (name, d), x in zip(self._space.items(), point, strict=True)}

    def learn(self, trials: Sequence[FrozenTrial]) -> None:
        """Takes in every trial, also those that were enqueued, added, or run by another process."""
        for trial in trials:
            if trial.number in self._finished:
                continue
            row = self._place(trial)
            if trial.state.is_finished():
                self._finished.add(trial.number)
                self._pending_rows.pop(trial.number, None)
                if row is not None:
                    self._search.history.record(row, gate.judge(self._problem, self._read_outputs(trial)))

    def _place(self, trial: FrozenTrial) -> int | None:
        """The row of the design that a trial really has. Fixed parameters may have replaced the proposed ones."""
        history, row = self._search.history, self._pending_rows.get(trial.number)
        point = self._read_point(trial, None if row is None else history.points[row])
        if row is not None and (point is None or not np.array_equal(point, history.points[row])):
            history.close(np.array([self._pending_rows.pop(trial.number)]), Outcome.VOID)
        if point is not None and trial.number not in self._pending_rows:
            self._pending_rows[trial.number] = int(history.add(point[None], cost=1 if row is None else 0)[0])
        return self._pending_rows.get(trial.number)

    def _read_point(self, trial: FrozenTrial, proposed: Floats | None) -> Floats | None:
        """None if it lies in another space. A trial may fail before it has asked for all that was proposed."""
        point = np.full(len(self._space), np.nan) if proposed is None else proposed.copy()
        for index, (name, distribution) in enumerate(self._space.items()):
            if name in trial.params:
                if trial.distributions.get(name) != distribution:
                    return None
                point[index] = distribution.to_internal_repr(trial.params[name]) + 0.0
        return point if np.isfinite(point).all() else None

    def _read_outputs(self, trial: FrozenTrial) -> Mapping[str, Any] | None:
        """A pruned trial counts as a failure: it has no final value, and its like are not wanted."""
        if trial.state != TrialState.COMPLETE:
            return None
        constraints = trial.constraints  # to Optuna, one that was not set is met
        outputs = {f"g{i}": constraints.get(name, 0.0) for i, name in enumerate(self._constraints)}
        return outputs | {f"f{i}": value for i, value in enumerate(trial.values)}


def _can_search(distribution: BaseDistribution) -> bool:
    if isinstance(distribution, CategoricalDistribution) and len(distribution.choices) > limits.CHOICES:
        return False
    return not distribution.single()


def _describe_variable(distribution: BaseDistribution) -> dict[str, Any]:
    """Optuna's inner value of a parameter is this variable's number."""
    if isinstance(distribution, CategoricalDistribution):
        return {"type": "choice", "choices": list(range(len(distribution.choices)))}
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    described = {"lower": distribution.low, "upper": distribution.high, "log": distribution.log}
    if isinstance(distribution, IntDistribution):
        return described | {"type": "integer", "step": distribution.step if distribution.step > 1 else None}
    return described | {"step": distribution.step}

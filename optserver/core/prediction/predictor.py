"""Predicts any numeric output of any design, with its uncertainty, and whether the design would be feasible."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from optserver.core.arrays import Floats
from optserver.core.errors import InputError
from optserver.core.flags import count_distinct, count_known, is_constant, repeats_few_values, repeats_one_value
from optserver.core.prediction.flag_model import Border, FlagOutput, classify
from optserver.core.prediction.output_models import (
    ComputedOutput,
    ExactOutput,
    FittedOutput,
    OutputModel,
    OutputOverCases,
    Query,
)
from optserver.core.prediction.training import TrainingResults, compute_features
from optserver.core.problem import Constraint, Problem
from optserver.core.schema import quote, suggestion
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver_worker.formula import FormulaError

FEWEST_RESULTS = 2
MOST_PROCESSES = 48  # behind one output; past this, it gets a single one of its own
LEAST_EXPLAINED = 0.9  # the share of an output's results that its formula or its elements must account for
FAR_INSIDE = -10.0  # standard deviations from a border that no result lies beyond
FENCE = 1.5  # in the distance between the quartiles


@dataclass(frozen=True)
class Quality:
    """How well an output is predicted, judged on groups of results that its model had not seen."""

    is_exact: bool
    r_squared: float | None
    """None while there are too few results to hold any out."""
    error: float | None
    """The root of the mean squared error."""
    spread: float
    """The standard deviation of its results. A prediction that is as uncertain as this is a guess."""


class Predictor:
    def __init__(self, problem: Problem, training: TrainingResults) -> None:
        if len(training.points) < FEWEST_RESULTS:
            count, level = len(training.points), f" at {problem.name_fidelity(0)}" if problem.fidelities else ""
            raise InputError(
                f"Predictions take at least {FEWEST_RESULTS} results that succeeded{level}; so far, {count}."
            )
        self.problem, self.training, self.space = problem, training, training.space
        self.constraints = {constraint.name: constraint for constraint in problem.constraints}
        others = sorted(training.values.keys() - problem.formulas.given)
        numeric = [name for name in others if count_known(training.values[name]) >= FEWEST_RESULTS]
        self.names = list(dict.fromkeys([*problem.output_names, *numeric]))
        """The numeric outputs: objectives, constraints, and then the others."""
        self._models: dict[str, OutputModel | None] = {}
        flags = [constraint for constraint in problem.solved_constraints if self.is_flag(constraint)]
        returned = [c.name for c in flags if not c.formula and c.name not in training.lists]
        two_valued = [name for name in returned if count_distinct(training.values[name]) == 2 and self.space.dim]
        self._classified = {*two_valued, *(f"{case}.{name}" for case in problem.case_names for name in two_valued)}
        self.flags = {flag.name: self._find_kept(flag)[0] for flag in flags}
        """Of those that take a solve: a value that keeps each."""
        self.rough_flags = {flag.name for flag in flags if self._is_rough(flag)}
        """These are judged by their borders, and not by their predicted values."""
        self._borders: dict[str, list[Border]] = {}

    def query(self, points: Floats, with_std: bool = True) -> Query:
        if not (placed := self.space.can_place(points)).all():
            mistake = next(self.space.list_mistakes(points[~placed][0]))
            raise InputError(f"nothing can be predicted where {mistake.cause}", mistake.place)
        return Query(self.space, points, with_std)

    def model(self, name: str) -> OutputModel:
        if (name in self.names or name in self.constraints) and (model := self._find_model(name)):
            return model
        raise InputError(f"there is no numeric output {quote(name)}; {suggestion(str(name), self.names[:30])}")

    def predict(self, name: str, query: Query) -> Floats:
        """(2, n): means and standard deviations. A constraint on a list has those of its worst element."""
        return self.select_worst(name, query.ask(self.model(name)))

    def select_worst(self, name: str, answer: Floats) -> Floats:
        """(k, n, elements) to (k, n), by the values in `answer[0]`."""
        if name not in self.constraints or answer.shape[-1] == 1:
            return answer[..., 0]
        worst = self.constraints[name].measure_excesses(answer[0]).max(axis=-1).argmax(axis=-1)
        return answer[:, np.arange(len(worst)), worst]

    def predict_near(self, name: str, centre: Floats, query: Query) -> Floats:
        """As `Query.ask`. If the centre has been solved, the model is shifted to agree with its result exactly."""
        model = self.model(name)
        mean, std = query.ask(model)
        if (row := self._find_exact_result(centre)) is not None:
            error = np.nan_to_num(model.solved[row] - self.query(centre[None], False).ask(model)[0])
            is_centre = (query.points == centre).all(axis=1, keepdims=True)
            mean = np.where(is_centre, mean + error, self.shift(name, mean, error))
        return np.array([mean, std])

    def _find_exact_result(self, point: Floats) -> int | None:
        rows = np.flatnonzero((self.training.points == point).all(axis=1))
        return int(rows[0]) if len(rows) and not self.training.is_noisy else None

    def shift(self, name: str, means: Floats, error: Floats) -> Floats:
        """Where such as `max(0, overlap)` lies on its limit, it stays there. Else no design at all would keep it.

        A flag of two values is not shifted, since its error at the border says nothing of other designs.
        """
        if name in self._classified:
            return means
        if name in self.flags:
            return np.where(means == self.flags[name], means, means + error)
        return means + error

    def measure_borders(self, name: str, query: Query) -> Floats:
        """(n, borders): positive where a rough flag is predicted to be broken."""
        return _stack_borders([border.measure(query.features) for border in self._find_borders(name)], query)

    def score_borders(self, name: str, query: Query) -> Floats:
        """(n, borders): the same in standard deviations."""
        return _stack_borders([border.score(query.features) for border in self._find_borders(name)], query)

    def keeps_rough_flag(self, name: str, point: Floats) -> bool:
        """By the design's result, if it has one."""
        if (row := self._find_exact_result(point)) is not None:
            return bool(self.constraints[name].measure_excesses(self.training.values[name][row]).max() <= 0)
        return bool(self.measure_borders(name, self.query(point[None])).max() <= 0)

    def _find_borders(self, name: str) -> list[Border]:
        """One for each element, case and limit that a result breaks, as the worst of them has corners."""
        if name not in self._borders:
            excesses = self._measure_solved_excesses(name)
            broken = [(~np.isnan(column), column > 0) for column in excesses.T if (column > 0).any()]
            self._borders[name] = [Border(self.training.features[rows], beyond[rows]) for rows, beyond in broken]
        return self._borders[name]

    def _measure_solved_excesses(self, name: str) -> Floats:
        """(n, elements × sides): of the training results."""
        solved = self.model(name).solved
        return self.constraints[name].measure_excesses(solved).reshape(len(solved), -1)

    def predict_chance(self, constraint: Constraint, query: Query) -> Floats:
        """(n,): that a constraint which takes a solve holds."""
        if constraint.name in self.rough_flags:
            return ndtr(-self.score_borders(constraint.name, query)).prod(axis=1)
        mean, std = query.ask(self.model(constraint.name))
        with np.errstate(all="ignore"):
            excesses = constraint.measure_excesses(mean)
            broken = np.where(std[..., None] > 0, ndtr(excesses / std[..., None]), ~(excesses <= 0))
        return (1 - broken.sum(axis=-1)).clip(0, 1).prod(axis=-1)

    def predict_feasibility(self, query: Query) -> Floats:
        """(n,): the chance that every constraint holds, if their errors are independent."""
        known = self.space.known
        chance = known.check_limits(query.points, known.limits).all(axis=1).astype(float)
        for constraint in self.problem.solved_constraints:
            chance *= self.predict_chance(constraint, query)
        return chance

    def predict_failure(self, query: Query) -> Floats:
        """(n,): the chance that the solver fails. Where failures have no pattern, it is the same everywhere."""
        if self.classifier is None:
            return np.full(len(query.points), self.training.failure_rate)
        return ndtr(self.score_failure(query))

    def score_failure(self, query: Query) -> Floats:
        """(n,): in standard deviations, and positive in the region where the solver fails."""
        if self.classifier is None:
            return np.full(len(query.points), FAR_INSIDE)
        mean, std = self.classifier.predict(query.features)
        return mean[:, 0] / std

    @cached_property
    def classifier(self) -> GaussianProcess | None:
        """Positive where the solver fails. None if it never does, or does so at random."""
        if not len(self.training.failed_points) or not self.space.dim:
            return None
        features = compute_features(self.space, np.vstack([self.training.failed_points, self.training.points]))
        return classify(features, np.arange(len(features)) < len(self.training.failed_points))

    def measure_spread(self, name: str) -> float:
        """A positive size of an output's changes, by which outputs are put on one scale. Wild results do not count."""
        low, high = np.nanquantile(self.model(name).solved / 2, [0.1, 0.9]).tolist()  # halves cannot overflow
        return min(2 * max(high - low, 1e-3 * abs(high)), sys.float_info.max) or 1.0

    def measure_rounding(self, name: str) -> Floats:
        """(elements,): the least step between results, if they have fewer values than a variable has, and else 0."""
        solved = self.model(name).solved
        steps = np.zeros(solved.shape[1])
        for element, column in enumerate(solved.T):
            rows = ~np.isnan(column)
            values = np.unique(column[rows])
            if 1 < len(values) < max(map(count_distinct, self.training.points[rows].T)):
                steps[element] = np.diff(values).min() if self._varies_with_reals(column) else 0
        return steps

    def find_fences(self, name: str) -> Floats:
        """(2, elements): Tukey's fences around the results. Else one design that collapses decides every figure."""
        solved, weights = self.model(name).solved, self.training.weights
        rows = ~np.isnan(solved).any(axis=1)
        low, high = np.quantile(solved[rows], [0.25, 0.75], axis=0, weights=weights[rows], method="inverted_cdf")
        room = np.where(high > low, FENCE * (high - low), np.inf)
        return np.array([low - room, high + room])

    def judge(self, name: str) -> Quality:
        """Within the fences, and a list's elements together."""
        model, weights = self.model(name), self.training.weights
        rows = ~np.isnan(model.solved).any(axis=1)
        solved, predicted = (values[rows].clip(*self.find_fences(name)) for values in (model.solved, model.held_out[0]))
        scale = abs(solved).max() or 1.0
        solved, errors = solved / scale, predicted / scale - solved / scale
        variance = np.average((solved - np.average(solved, 0, weights[rows])) ** 2, 0, weights[rows]).mean()
        spread = float(np.sqrt(variance) * scale)
        if not (tested := ~np.isnan(errors).any(axis=1)).any():
            return Quality(False, None, None, spread)
        squared_error = np.average(errors[tested] ** 2, 0, weights[rows][tested]).mean()
        r_squared = float(max(1 - squared_error / variance, 0)) if squared_error and variance else 1.0
        return Quality(not model.processes, r_squared, float(np.sqrt(squared_error) * scale), spread)

    def is_flag(self, constraint: Constraint) -> bool:
        """Whether it has no slack to show: it is a status code, or all results that obey it have one value.

        That is its limit, 0, 1 or another whole number, unless this goes with a choice, as a material's price does.
        """
        if not len(kept := self._find_kept(constraint)):
            return False
        if self._is_code(values := self.training.values[constraint.name]):
            return True
        # Other values on both sides tell of an equality that is met to the last digit that the solver prints.
        if not repeats_one_value(kept) or np.nanmin(values) < kept[0] < np.nanmax(values):
            return False
        is_kept = values == kept[0]
        choices = self.training.points[:, self.space.free[self.space.is_choice]].T
        goes_with_choice = any(not np.isin(choice[is_kept], choice[~is_kept]).any() for choice in choices)
        return kept[0] in (constraint.min, constraint.max, 0, 1) or (kept[0].is_integer() and not goes_with_choice)

    def _is_code(self, values: Floats) -> bool:
        """Whether they are a few whole numbers, and do not follow from the integers, steps and choices."""
        is_whole = not (values[~np.isnan(values)] % 1).any()
        return repeats_few_values(values) and is_whole and self._varies_with_reals(values)

    def _varies_with_reals(self, values: Floats) -> bool:
        rows = ~np.isnan(values)
        discrete = list(map(tuple, self.training.points[rows][:, self.space.free[self.space.levels > 0]]))
        return len(set(zip(discrete, values[rows], strict=True))) > len(set(discrete))

    def _find_kept(self, constraint: Constraint) -> Floats:
        values = self.training.values.get(constraint.name, np.empty(0))  # it may name a variable, which is no flag
        return values[constraint.measure_excesses(values).max(axis=1) <= 0]

    def _is_rough(self, flag: Constraint) -> bool:
        """Whether its step or kink lies in what the solver returns.

        That of a formula such as `max(0, overlap)` does not, as its input has slack to show.
        """
        excesses = self._measure_solved_excesses(flag.name).max(axis=1)
        fitted = [column for column in self.model(flag.name).list_fitted() if not is_constant(column)]
        is_flat = any(is_constant(column[excesses <= 0]) or self._is_code(column) for column in fitted)
        return bool(is_flat and not is_constant(excesses) and self.space.dim)

    def _find_model(self, name: str) -> OutputModel | None:
        if name not in self._models:
            self._models[name] = self._choose_model(name)
        return self._models[name]

    def _choose_model(self, name: str) -> OutputModel | None:
        """The model that knows the most of how the output comes about, and that accounts for its results."""
        training = self.training
        if self.problem.formulas.is_known(name):
            return ExactOutput(training, name)
        candidates = [self._compute_from_inputs(name), self._join_cases(name)]
        if name in training.lists:  # its own elements are fewer than those of its inputs, except with cases
            candidates.insert(2 if self.problem.cases else 0, FittedOutput(training, training.lists[name]))
        if name in training.ends and name not in self._classified:
            candidates.append(FittedOutput(training, training.ends[name]))
        own = training.values.get(name)
        if own is not None:
            is_classified = name in self._classified and count_distinct(own) == 2
            candidates.append(FlagOutput(training, own) if is_classified else FittedOutput(training, own[:, None]))
        return next((model for model in candidates if model and self._accounts_for(name, model)), None)

    def _accounts_for(self, name: str, model: OutputModel) -> bool:
        """An imported result may lack a formula's inputs, and a long list is known by its ends alone."""
        values = self.select_worst(name, model.solved[None])[0]
        if model.processes > MOST_PROCESSES or count_known(values) < FEWEST_RESULTS:
            return False
        if (own := self.training.values.get(name)) is None:
            return True
        return bool(np.isclose(values, own, rtol=1e-9, atol=0).sum() >= LEAST_EXPLAINED * count_known(own))

    def _compute_from_inputs(self, name: str) -> OutputModel | None:
        formulas = self.problem.formulas
        if formula := formulas.by_name.get(name):
            used = [used for used in formula.names if used not in formulas.given]
            inputs = {each: model for each in used if (model := self._find_model(each))}
            if len(inputs) == len(used):
                with suppress(FormulaError):
                    return ComputedOutput(self.training, formula, inputs)
        return None

    def _join_cases(self, name: str) -> OutputModel | None:
        names = [f"{case}.{name}" for case in self.problem.case_names]
        found = [each for each in names if each in self.training.values or each in self.training.lists]
        by_case = [model for each in found if (model := self._find_model(each))]
        return OutputOverCases(by_case) if names and len(by_case) == len(names) else None


def _stack_borders(columns: list[Floats], query: Query) -> Floats:
    return np.column_stack(columns or [np.full(len(query.points), FAR_INSIDE)])

"""Whether a solve's progress shows that it cannot matter. docs/progress.md describes the method.

At a checkpoint, each output's final value is regressed on where it stands, over finished solves that stood similarly
there. A solve is pruned if even the kind end of that prediction is beaten, or breaks a constraint.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from optserver.core import gate
from optserver.core.arrays import Floats
from optserver.core.checkpoints import (
    CHECKPOINTS,
    SAMPLED,
    ProgressTable,
    StepRange,
    compute_outputs,
    sample_columns,
    sample_outputs,
)
from optserver.core.problem import Problem
from optserver.core.space import Space
from optserver.core.surrogate.distances import squared_distances
from optserver.core.surrogate.warps import HUGE

FEWEST_FINISHED = 5  # solves with progress, before any is pruned
NEIGHBOURS = 10  # finished solves in one regression; more make it steadier, and less true to a curved relation
CONFIDENCE = 0.99  # of each end of a prediction
BEATEN_BY = 2  # results, so that one wrong result cannot prune every later solve
PLAIN_SCATTER = 0.5  # of that of logarithms, below which plain values are fitted; among few, less could be chance
TRIED_VALUES = 17  # across an output's interval, at which the formulas that use it are computed
COST_UNIT = 1 / 64  # sums of its multiples are exact, in whatever order they come
UNSEEN = np.full(SAMPLED.size, np.nan)  # the samples of a column that a solve lacks

Tables = Mapping[str, ProgressTable]  # by the name of a case, which is empty without cases


@dataclass(frozen=True)
class FinishedSolve:
    point: Floats
    tables: Tables
    values: Floats
    """(outputs,): its result."""
    other_outputs: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Pruning:
    step: float
    share: float
    """Of a typical solve's steps, that it ran."""
    extrapolated: Floats
    """(outputs,): where it was heading. The search learns from it, and it is no result."""
    reason: str


@dataclass(frozen=True)
class Pruner:
    problem: Problem
    finished: Sequence[FinishedSolve]
    rivals: Floats
    """(r, objectives), minimized: every feasible result."""

    def judge_now(self, point: Floats, tables: Tables, ended: Collection[str] = ()) -> Pruning | None:
        """At the latest checkpoint that all its cases under way have passed. `ended` names those with a result."""
        if not self._is_ready or not (running := tables.keys() - ended):
            return None
        shares = {case: self._ranges[case].measure_share(table.steps[-1]) for case, table in tables.items()}
        slowest = min(sorted(running), key=shares.__getitem__)
        checkpoint = int(np.searchsorted(CHECKPOINTS, shares[slowest], side="right")) - 1
        if checkpoint < 0 or shares[slowest] >= 1:
            return None
        share = sum(1 if case in ended else min(shares[case], 1) for case in tables) / len(self._ranges)
        sampled = sample_outputs(self.problem, point, tables, self._ranges)
        return self._judge(point, tables, sampled, checkpoint, share, tables[slowest].steps[-1])

    def judge_repeatably(self, point: Floats, tables: Tables, ended: Collection[str] = ()) -> Pruning | None:
        """At the first checkpoint that prunes it. So the verdict is the same however late it is asked for."""
        if not self._is_ready or len(tables) < len(self._ranges):
            return None
        sampled = sample_outputs(self.problem, point, tables, self._ranges)
        for checkpoint, share in enumerate(CHECKPOINTS):
            steps = {case: float(span.find_steps(share)) for case, span in self._ranges.items()}
            passed = [case for case, step in steps.items() if (tables[case].steps[: tables[case].kept] >= step).any()]
            if not passed or steps.keys() - {*passed, *ended}:
                break
            table = tables[passed[0]]
            step = table.steps[np.searchsorted(table.steps, steps[passed[0]])]
            share = self._ranges[passed[0]].measure_share(step)
            if share < 1 and (pruning := self._judge(point, tables, sampled, checkpoint, share, step)):
                return pruning
        return None

    @cached_property
    def _is_ready(self) -> bool:
        """Until some design is feasible, any may be the one that comes closest."""
        if len(self.finished) < FEWEST_FINISHED or not len(self.rivals):
            return False
        return all(span.last > span.first for span in self._ranges.values())

    @cached_property
    def _ranges(self) -> dict[str, StepRange]:
        cases = self.problem.case_names or [""]
        return {case: StepRange.of([solve.tables[case] for solve in self.finished]) for case in cases}

    @cached_property
    def _sampled(self) -> Floats:
        """(finished, checkpoints, window, outputs)"""
        return np.array([sample_outputs(self.problem, s.point, s.tables, self._ranges) for s in self.finished])

    @cached_property
    def _results(self) -> Floats:
        return np.array([solve.values for solve in self.finished])

    @cached_property
    def _sources(self) -> dict[str, tuple[Floats, Floats]]:
        """For each output that a formula uses: its progress, (finished, checkpoints, window), and its final values."""
        problem, formulas = self.problem, self.problem.formulas
        used = formulas.list_solver_outputs(name for name in problem.output_names if name in formulas.by_name)
        used += [f"{case}.{name}" for name in used for case in problem.case_names]
        columns = [sample_columns(problem, solve.tables, self._ranges) for solve in self.finished]
        finals = [{**s.other_outputs, **dict(zip(problem.output_names, s.values, strict=True))} for s in self.finished]
        return {
            name: (
                np.array([own.get(name, UNSEEN) for own in columns]).reshape(-1, *SAMPLED.shape),
                np.array([own.get(name, np.nan) for own in finals]),
            )
            for name in used
            if any(name in own for own in columns)
        }

    def _judge(
        self, point: Floats, tables: Tables, sampled: Floats, checkpoint: int, share: float, step: float
    ) -> Pruning | None:
        now, others = sampled[checkpoint].T, self._sampled[:, checkpoint].transpose(2, 0, 1)
        with np.errstate(all="ignore"):
            found = np.array([_predict_final(*output) for output in zip(now, others, self._results.T, strict=True)])
        expected, low, high = np.where(np.isfinite(found).all(axis=1), found.T, np.nan)
        if not self._find_cause(low, high):
            return None
        reached = self._follow_formulas(point, tables, checkpoint)
        low, high = np.minimum(low, np.fmin.reduce([low, *reached])), np.maximum(high, np.fmax.reduce([high, *reached]))
        if not (cause := self._find_cause(low, high)):
            return None
        if np.isnan(expected).any():
            expected = np.where(np.isnan(expected), self._interpolate_results(point), expected)
        return Pruning(
            float(step), math.ceil(share / COST_UNIT) * COST_UNIT, expected, f"at step {step:.10g}, since {cause}"
        )

    def _follow_formulas(self, point: Floats, tables: Tables, checkpoint: int) -> Floats:
        """(k, outputs): what the formulas give as each output that they use in turn crosses its own interval.

        A formula such as (lift - 2)² is the same on both sides of its best, so its progress hides where it is heading.
        """
        shown, shares = sample_columns(self.problem, tables, self._ranges), np.linspace(0, 1, TRIED_VALUES)
        if not (count := TRIED_VALUES * len(self._sources)):
            return np.empty((0, len(self.problem.output_names)))
        columns = {}
        for place, (name, (others, finals)) in enumerate(self._sources.items()):
            now = shown.get(name, UNSEEN).reshape(SAMPLED.shape)[checkpoint]
            with np.errstate(all="ignore"):
                expected, low, high = _predict_final(now, others[:, checkpoint], finals)
                columns[name] = np.full(count, expected)
                columns[name].reshape(-1, TRIED_VALUES)[place] = low + shares * (high - low)
        return compute_outputs(self.problem, point, columns, count)

    def _find_cause(self, low: Floats, high: Floats) -> str:
        """A comparison with NaN is false, so an output that shows no progress prunes nothing."""
        names = self.problem.output_names
        for constraint in self.problem.solved_constraints:
            place = names.index(constraint.name)
            if (constraint.measure_excesses(np.array([low[place], high[place]])) > 0).all(axis=0).any():
                return f"{constraint.name} was not going to be {constraint.describe_limits()}"
        kindest = gate.minimized(self.problem, np.array([low, high])).min(axis=0)
        beats = (self.rivals <= kindest).all(axis=1) & (self.rivals < kindest).any(axis=1)
        if beats.sum() < BEATEN_BY:
            return ""
        if len(kindest) > 1:
            return "it was not going to reach the front"
        return f"{names[0]} was not going to beat the best"

    def _interpolate_results(self, point: Floats) -> Floats:
        """For the outputs that show no progress, since the search needs a value for each: a plane, and bumps on it."""
        space = Space(self.problem)
        features = space.features(space.to_unit(np.array([point, *(solve.point for solve in self.finished)])))[0]
        kernel = 10 * (1 + features @ features.T) + np.exp(-2 * squared_distances(features, features))
        results = self._results.clip(-HUGE, HUGE)
        mean = results.mean(axis=0)
        weights = np.linalg.solve(kernel[1:, 1:] + 1e-6 * np.eye(len(self.finished)), kernel[0, 1:])
        return mean + weights @ (results - mean)


def _predict_final(now: Floats, others: Floats, finals: Floats) -> Floats:
    """(3,): one output's expected final value, and the least and the greatest that are likely; NaN if unknown.

    `now` is (window,), and `others` (finished, window). A positive quantity is taken by its logarithm where that fits
    better, as for a loss, whose scatter grows with its size.
    """
    known = np.isfinite(others).all(axis=1) & np.isfinite(finals)
    others, finals = others[known], finals[known]
    if len(others) < FEWEST_FINISHED or not np.isfinite(now).all():
        return np.full(3, np.nan)
    interval, plain = _find_interval(now, others, finals)
    if min(now.min(), others.min(), finals.min()) > 0:
        logarithms, relative = _find_interval(np.log(now), np.log(others), np.log(finals))
        if not plain.scatter < PLAIN_SCATTER * relative.scatter * np.exp(relative.mean):
            return np.exp(logarithms)
    return interval


@dataclass(frozen=True)
class LineFit:
    prediction: float
    margin: float
    """On either side of the prediction, by Student's t."""
    mean: float
    scatter: float
    """Of the fitted values about the line."""


def _find_interval(now: Floats, others: Floats, finals: Floats) -> tuple[Floats, LineFit]:
    """Each end starts from the curve's own extreme, and is moved out by as much as it has gone against its trend."""
    middle = _fit_line(now.mean(), others.mean(axis=1), finals)
    lowest = _fit_line(now.min(), others.min(axis=1), finals)
    highest = _fit_line(now.max(), others.max(axis=1), finals)
    changes = np.diff(now)
    swing = (abs(changes).sum() - abs(changes.sum())) / 2
    low = np.minimum(lowest.prediction - lowest.margin - swing, middle.prediction)
    high = np.maximum(highest.prediction + highest.margin + swing, middle.prediction)
    return np.array([middle.prediction, low, high]), middle


def _fit_line(now: float, others: Floats, finals: Floats) -> LineFit:
    """Through those that stood nearest."""
    from scipy.special import stdtrit  # slow to load, and most runs prune nothing

    nearest = np.argsort(abs(others - now), kind="stable")[:NEIGHBOURS]
    centre, mean, count = others[nearest].mean(), finals[nearest].mean(), len(nearest)
    x, y = others[nearest] - centre, finals[nearest] - mean
    slope = x @ y / (x @ x)
    scatter = np.sqrt(((y - slope * x) ** 2).sum() / (count - 2))
    margin = stdtrit(count - 2, CONFIDENCE) * scatter * np.sqrt(1 + 1 / count + (now - centre) ** 2 / (x @ x))
    return LineFit(mean + slope * (now - centre), margin, mean, scatter)

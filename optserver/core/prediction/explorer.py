"""The questions that come after a run, by the names of variables and outputs. Python and the API both ask here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optserver.core import blas
from optserver.core.arrays import Floats, Ints
from optserver.core.errors import InputError
from optserver.core.history import History
from optserver.core.noise import Assessment, assess
from optserver.core.prediction import optimum, parts, tolerances
from optserver.core.prediction.design import Prediction, Predictions
from optserver.core.prediction.importance import measure_importance
from optserver.core.prediction.predictor import Predictor, Quality
from optserver.core.prediction.training import TrainingResults
from optserver.core.problem import Problem
from optserver.core.variables import Design

LEAST_R_SQUARED = 0.5  # of a model that is believed on what matters

Values = Mapping[str, Any]


@dataclass(frozen=True)
class ModelSummary:
    quality: Quality
    importance: dict[str, float] | None
    """Each variable's share, summing to 1. None if the output is predicted too badly to tell, or never varies."""


class Explorer:
    """Where `design` is left out, it is the best. `scatter` replaces that of some variables, by their names."""

    def __init__(self, history: History, read_outputs: Callable[[Ints], Iterable[Values]]) -> None:
        """`read_outputs` gives what the solver returned for some rows."""
        assessment = assess(history, is_over=True)
        self.predictor = predictor = Predictor(
            history.problem, TrainingResults.gather(history, assessment, read_outputs)
        )
        self.best_row = _find_best_row(history, assessment)
        """Of a front, the middle one. While none is feasible, the one that comes closest."""
        self._best = None if self.best_row is None else history.points[self.best_row].copy()
        self.usual_outputs = predictor.problem.output_names or predictor.names
        """The objectives and constraints or, if there are none, every numeric output."""
        self._summaries: dict[str, ModelSummary] = {}

    def find_point(self, design: Values | None) -> Floats:
        if design is not None:
            return self.predictor.space.point(design)
        if self._best is None:
            raise InputError("There is no best design, so give one.", ("design",))
        return self._best

    def list_notable_outputs(self) -> list[str]:
        """The objectives, the constraints from the one that the best design comes nearest to breaking, and the rest."""
        predictor, objectives = self.predictor, [objective.name for objective in self.predictor.problem.objectives]
        rows = np.flatnonzero(predictor.training.rows == self.best_row)

        def measure_slack(name: str) -> float:
            if name not in predictor.constraints or not len(rows):
                return np.inf
            constraint = predictor.constraints[name]
            size = max(abs(limit or 0) for limit in constraint.limits) or predictor.measure_spread(name)
            return float(-constraint.measure_excesses(predictor.training.values[name][rows]).max() / size)

        return objectives + sorted(predictor.names[len(objectives) :], key=measure_slack)

    def predict(self, design: Values) -> Predictions:
        return Predictions(self.predictor, self.predictor.space.point(design))

    def predict_many(self, designs: Sequence[Values], outputs: Sequence[str] = ()) -> list[dict[str, Any]]:
        """For each: its `design`, what is `predicted` of each output, `chance_feasible` and `chance_of_failure`."""
        predictor = self.predictor
        points = np.array([predictor.space.point(design) for design in designs])
        with blas.one_thread():
            query = predictor.query(points)
            found = {name: predictor.predict(name, query).T.tolist() for name in outputs or self.usual_outputs}
            feasible, failure = predictor.predict_feasibility(query), predictor.predict_failure(query)
        return [
            {
                "design": predictor.problem.design(point),
                "predicted": {name: Prediction(*rows[row]) for name, rows in found.items()},
                "chance_feasible": float(feasible[row]),
                "chance_of_failure": float(failure[row]),
            }
            for row, point in enumerate(points)
        ]

    def summarize(self, output: str) -> ModelSummary:
        """How well an output is predicted, and which variables move it."""
        if output not in self._summaries:
            with blas.one_thread():
                quality = self.predictor.judge(output)
                shares = measure_importance(self.predictor, output)
            importance = dict(zip((v.name for v in self.predictor.space.variables), shares.tolist(), strict=True))
            is_told = shares.any() and (quality.r_squared or 0) >= LEAST_R_SQUARED
            self._summaries[output] = ModelSummary(quality, importance if is_told else None)
        return self._summaries[output]

    def active_constraints(self, design: Values | None = None) -> list[optimum.ActiveConstraint]:
        with blas.one_thread():
            return optimum.list_active_constraints(self.predictor, self.find_point(design))

    def tolerances(
        self, design: Values | None = None, scatter: Values | None = None, outputs: Sequence[str] | None = None
    ) -> tolerances.Tolerances:
        """The spread of `outputs`, by default the usual ones, and the share of feasible parts."""
        problem = parts.with_scatter(self.predictor.problem, scatter or {})
        names = list(outputs or self.usual_outputs)
        with blas.one_thread():
            return tolerances.predict_tolerances(self.predictor, problem, self.find_point(design), names)

    def draw_parts(self, count: int, design: Values | None = None, scatter: Values | None = None) -> list[Design]:
        """Parts as they would be made, to be solved."""
        problem = parts.with_scatter(self.predictor.problem, scatter or {})
        return [problem.design(part) for part in parts.draw_parts(problem, self.find_point(design), count)]

    def keep_share(self, share: float, design: Values | None = None, scatter: Values | None = None) -> Problem:
        """The problem with a `margin` on each constraint, whose best design has this share of feasible parts."""
        problem = parts.with_scatter(self.predictor.problem, scatter or {})
        with blas.one_thread():
            return tolerances.keep_share(self.predictor, problem, self.find_point(design), share)


def _find_best_row(history: History, assessment: Assessment) -> int | None:
    front, allowed = assessment.front, np.flatnonzero(history.ok & history.inside)
    if not (history.problem.objectives and len(allowed)):
        return None
    if not len(front):
        return int(allowed[history.excesses[allowed].clip(0).sum(axis=1).argmin()])
    front = front[np.argsort(assessment.rank_values(history)[front, 0], kind="stable")]
    return int(front[len(front) // 2 if len(history.problem.objectives) > 1 else 0])

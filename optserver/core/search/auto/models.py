"""The models of one generation: one for each objective, for the constraints, and for where the solver fails."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.search.auto import tuning
from optserver.core.search.auto.observations import Observations
from optserver.core.surrogate import priors
from optserver.core.surrogate.classifier import fit_classifier
from optserver.core.surrogate.distances import squared_distances
from optserver.core.surrogate.fitting import Fitter, TrainingSet
from optserver.core.surrogate.formula_model import FormulaModel
from optserver.core.surrogate.model import ConstraintModel, CurveModel, Model, ScalarModel
from optserver.core.surrogate.scaling import Scaling
from optserver.core.surrogate.warps import HUGE, Warp, list_warps, typical_size

MOST_TRAINED, MOST_GLOBAL, MOST_CLASSIFIED = 260, 100, 160  # results: a fit's cost grows with their cube
OWN_MODELS = 8  # the constraints that are broken most have one each; the others share one


@dataclass(frozen=True)
class Models:
    objectives: list[Model]
    constraints: list[ConstraintModel]
    failures: list[ConstraintModel]
    """One more constraint if the solver fails in some region, and else none."""
    trained: Ints
    """The places, in the observations, of the training results."""

    @property
    def curves(self) -> list[CurveModel]:
        """Those of the objectives' models that predict a whole curve."""
        return [model for model in self.objectives if isinstance(model, CurveModel)]

    @property
    def all_constraints(self) -> list[ConstraintModel]:
        """The problem's own, and that the solver must not fail."""
        return self.constraints + self.failures

    def predict_objectives(self, points: Floats, beta: float = 0) -> Floats:
        """(n, m): μ - β σ, in the units of the observations."""
        pairs = [(model.warp, *model.predict(points)) for model in self.objectives]
        return np.column_stack([warp.back(mean - beta * std) for warp, mean, std in pairs])

    def predict_violation(self, points: Floats, margin: float = 0) -> Floats:
        """(n,): 0 where a design is expected to succeed and be feasible."""
        return sum(
            (each.predict_excess(points, margin).clip(0) for each in self.all_constraints), np.zeros(len(points))
        )

    def predict_log_chance(self, points: Floats) -> Floats:
        """(n,): that a design succeeds and is feasible."""
        return sum((each.predict_log_chance(points) for each in self.all_constraints), np.zeros(len(points)))

    def condition_on_pending(self, points: Floats) -> Self:
        """The models if these designs turn out as predicted. That a design succeeds is never taken for granted."""
        if not len(points):
            return self
        constraints = [replace(each, process=each.process.condition_on_pending(points)) for each in self.constraints]
        objectives = [model.condition_on_pending(points) for model in self.objectives]
        return replace(self, objectives=objectives, constraints=constraints)


def fit_local_models(fitter: Fitter, observations: Observations, fresh: Bools) -> Models:
    """Trained around the best design or the front. `fresh` marks the results that came after the last refit."""
    features = observations.features
    count = min(tuning.FEWEST_TRAINED + tuning.TRAINED_PER_VARIABLE * observations.unit.shape[1], MOST_TRAINED)
    if observations.objectives.shape[1] == 1:
        leaders, prior = features[:1], priors.FOR_BEST
        rank_by_distance = _measure_remoteness(features, leaders).argsort().argsort()
        rank_by_value = np.arange(len(features))  # the observations are sorted
        priority = (rank_by_distance + rank_by_value) * np.where(fresh, 0.5, 1)
    else:
        count += tuning.TRAINED_FOR_FRONT
        leaders, prior = features[: min(observations.leader_count, int(tuning.FRONT_SHARE * count))], priors.FOR_FRONT
        priority = np.where(fresh, 0, _measure_remoteness(features, leaders))
        priority[len(leaders) : observations.leader_count] = np.inf
    if observations.is_noisy:  # then results far from the best still say much about it
        count, prior = MOST_TRAINED, priors.FOR_NOISE
    places = np.argsort(priority, kind="stable")[:count]
    training = TrainingSet(features[places], leaders.mean(axis=0), prior, fresh[places])
    models = _fit_models(fitter, "", observations, places, training)
    return replace(models, failures=_fit_failures(observations, leaders))


def fit_global_models(fitter: Fitter, observations: Observations, local: Models) -> Models:
    """Trained on results from all over the space. The local models serve as long as they have seen everything."""
    if len(local.trained) == len(observations.rows):
        return local
    apart = observations.find_distinct(tuning.GLOBAL_SPACING)
    if len(apart) > MOST_GLOBAL:
        apart = apart[
            (np.linspace(0, 1, MOST_GLOBAL) ** 2 * (len(apart) - MOST_GLOBAL)).astype(int) + np.arange(MOST_GLOBAL)
        ]
    if len(apart) < 2:
        return local
    training = TrainingSet(observations.features[apart], observations.features[0], priors.FOR_BEST)
    models = _fit_models(fitter, "global ", observations, apart, training)
    return replace(models, failures=local.failures)


def _fit_models(fitter: Fitter, prefix: str, observations: Observations, places: Ints, training: TrainingSet) -> Models:
    objectives = [
        _fit_objective(fitter, f"{prefix}objective {k}", observations, k, places, training)
        for k in range(observations.objectives.shape[1])
    ]
    constraints = _fit_constraints(fitter, prefix, training, observations.excesses[places], observations.zeros)
    return Models(objectives, constraints, [], places)


def _fit_objective(
    fitter: Fitter, name: str, observations: Observations, k: int, places: Ints, training: TrainingSet
) -> Model:
    """The one place where a kind of model is chosen."""
    if observations.space.is_known_objective[k]:
        metric = Scaling.around(training.points, training.centre).slopes / np.sqrt(len(training.centre))
        return FormulaModel(observations.space, k, observations.scales[k], metric)
    residuals = [observations.residuals.get(k, {}).get(row) for row in observations.rows[places]]
    if curve := _fit_curve(fitter, f"curve of {name}", training, residuals, observations.scales[k]):
        return curve
    values = observations.objectives[places, k]
    warps = list_warps(values, least_offset=training.prior.least_offset)
    return ScalarModel(*fitter.fit(name, training, values[:, None], warps))


def _measure_remoteness(points: Floats, leaders: Floats) -> Floats:
    return squared_distances(points - leaders[0], leaders - leaders[0]).min(axis=1)


def _fit_curve(
    fitter: Fitter, name: str, training: TrainingSet, residuals: list[Floats | None], scale: float
) -> CurveModel | None:
    """None where too few results came with their curve, or the objective has none."""
    known = np.array([residual is not None for residual in residuals])
    if known.sum() < min(len(residuals), training.points.shape[1] + 1):
        return None
    curves = (np.array([each for each in residuals if each is not None]) / np.sqrt(scale)).clip(-HUGE, HUGE)
    unit = typical_size((curves**2).mean(axis=1))
    compact = np.transpose(np.linalg.qr(curves.T, mode="r"))  # fewer columns, with the same lengths and angles
    training = TrainingSet(training.points[known], training.centre, priors.FOR_CURVE)
    return CurveModel.of(fitter.fit(name, training, compact / np.sqrt(unit * curves.shape[1]), [Warp()])[0], unit)


def _fit_constraints(
    fitter: Fitter, prefix: str, training: TrainingSet, excesses: Floats, zeros: Floats
) -> list[ConstraintModel]:
    worst, spread = excesses.max(axis=0), np.ptp(excesses, axis=0)
    at_risk = np.flatnonzero((spread > 0) & (worst + spread > 0))
    at_risk = at_risk[np.argsort(-(excesses[:, at_risk] > 0).sum(axis=0), kind="stable")]
    constraints = []
    for column in at_risk[:OWN_MODELS]:
        values = excesses[:, column]
        warps = list_warps(values, zeros[column], is_constraint=True)
        process, warp = fitter.fit(f"{prefix}bound {column}", training, values[:, None], warps)
        constraints.append(ConstraintModel(process, warp.forward(np.zeros(1))))
    if len(rest := at_risk[OWN_MODELS:]):
        process = fitter.fit(f"{prefix}bounds", training, excesses[:, rest] / spread[rest], [Warp()])[0]
        constraints.append(ConstraintModel(process, np.zeros(len(rest))))
    return constraints


def _fit_failures(observations: Observations, leaders: Floats) -> list[ConstraintModel]:
    """Failing is one more constraint. There is none if the solver never fails, or fails at random."""
    if not len(observations.failed):
        return []

    def nearest(points: Floats, count: int) -> Floats:
        return points[np.argsort(_measure_remoteness(points, leaders), kind="stable")[:count]]

    failed = nearest(observations.failed, MOST_CLASSIFIED // 2)
    points = np.vstack([failed, nearest(observations.features, MOST_CLASSIFIED - len(failed))])
    process = fit_classifier(points, np.arange(len(points)) < len(failed), leaders.mean(axis=0))
    margin, (least, most) = tuning.FAILURE_MARGIN, tuning.FAILURE_MARGINS
    for is_lost in observations.lost[len(tuning.START_WIDTHS) :]:
        margin = min(max(margin + (tuning.FAILURE_UP if is_lost else -tuning.FAILURE_DOWN), least), most)
    return [ConstraintModel(process, np.zeros(1), margin)] if process else []

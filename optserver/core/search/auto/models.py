"""The networks of one generation: one for each objective, for the constraints, and for where the solver fails."""

from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.history import History
from optserver.core.search.auto.learning import Learner, Sample
from optserver.core.search.auto.observations import HUGE, Observations
from optserver.core.space import Space
from optserver.core.surrogate.distances import squared_distances
from optserver.core.surrogate.failures import failure_chance
from optserver.core.surrogate.gaussian_process import Scaling
from optserver.core.surrogate.likelihood import FOR_BEST, FOR_CURVE, FOR_FRONT
from optserver.core.surrogate.responses import ConstraintResponse, CurveResponse, Response
from optserver.core.surrogate.warps import Warp, typical_size, warps_for

FEWEST_TRAINED, TRAINED_A_VARIABLE, MOST_TRAINED = 20, 7, 260  # a fit's cost grows with the cube of its results
TRAINED_FOR_FRONT = 60  # more with several objectives
RISK, RISK_ABOVE_USUAL = -0.6, 0.3  # the most that the failures' network may predict
FRONT_SHARE = 0.6  # of the training results, at most, so that the networks also see what lies behind the front
WARINESS = 4  # standard errors of further margin if all of the latest designs failed
# With this many failures, and this share of them unexplained by where they lie, they are put down to chance.
TELLING, BY_CHANCE = 3, 0.9
FEWEST_FAILED = 8  # the nearest failures are remembered even when the training results all lie nearer
FRONT_OFFSET = 0.5  # the least of a warp for a front, whose middle matters as much as its low ends
OWN_NETWORKS = 8  # the constraints that are broken most have one each; the others share one


@dataclass(frozen=True)
class Models:
    objectives: list[Response]
    constraints: list[ConstraintResponse]

    def values(self, points: Floats, beta: float = 0) -> Floats:
        """(n, m): the objectives in their own units."""
        return np.column_stack([model.warp.back(model.level(points, beta)) for model in self.objectives])

    def violation(self, points: Floats, caution: float = 0) -> Floats:
        """(n,): 0 where a design is expected to succeed and be feasible."""
        return sum(
            (np.maximum(constraint.excess(points, caution), 0) for constraint in self.constraints),
            np.zeros(len(points)),
        )

    def safest_first(self, space: Space, results: Observations, unit: Floats) -> Floats:
        """(n, d) long steps, of which those that are expected to succeed and be feasible keep their order and lead.

        They may leave the ground that the failures' network knows, so the nearest designs of all have a say too.
        """
        features, tried = space.features(unit)[0], np.vstack([results.features, results.failed])
        doomed = failure_chance(features, tried, np.arange(len(tried)) >= len(results.rows)) > 0.5
        return unit[np.lexsort((self.violation(features), doomed))]

    def chance(self, points: Floats) -> Floats:
        """(n,): that a design succeeds and is feasible."""
        return np.prod([np.ones(len(points))] + [constraint.chance(points) for constraint in self.constraints], axis=0)


def fit_models(learner: Learner, results: Observations, history: History, fresh: Bools) -> Models:
    """`fresh` marks the results that came after the last fit of the shapes."""
    count = min(FEWEST_TRAINED + TRAINED_A_VARIABLE * results.unit.shape[1], MOST_TRAINED)
    several = results.objectives.shape[1] > 1
    if not several:
        leaders = results.features[:1]
        remoteness = _remoteness(results.features, leaders)
        priority = (remoteness.argsort().argsort() + np.arange(len(remoteness))) * np.where(fresh, 0.5, 1)
    else:
        count += TRAINED_FOR_FRONT
        leaders = results.features[: min(results.leaders, int(FRONT_SHARE * count))]
        remoteness = _remoteness(results.features, leaders)
        priority = np.where(fresh, 0, remoteness)
        priority[len(leaders) : results.leaders] = np.inf
    near = np.argsort(priority, kind="stable")[:count]
    scaling = Scaling.around(results.features[near], leaders.mean(axis=0))
    sample = Sample(results.features[near], scaling, fresh[near], FOR_FRONT if several else FOR_BEST)
    objectives = [
        _curve(learner, f"curve {k}", sample, [history.residuals.get(k, {}).get(row) for row in results.rows[near]])
        or fit_response(learner, f"objective {k}", sample, values[near])
        for k, values in enumerate(results.objectives.T)
    ]
    constraints = _constraints(learner, sample, results.excesses[near])
    failed = results.failed[np.argsort(_remoteness(results.failed, leaders), kind="stable")[: count // 2]]
    if len(near) < len(results.rows):
        failed = failed[: max((_remoteness(failed, leaders) <= remoteness[near].max()).sum(), FEWEST_FAILED)]
    if len(failed):
        constraints += _failures(learner, sample, failed, results.failure_rate)
    return Models(objectives, constraints)


def fit_response(learner: Learner, name: str, sample: Sample, values: Floats) -> Response:
    warps = warps_for(values, least_offset=FRONT_OFFSET if sample.prior is FOR_FRONT else 0)
    return Response(*learner.fit(name, sample, values[:, None], warps))


def _remoteness(points: Floats, leaders: Floats) -> Floats:
    return squared_distances(points - leaders[0], leaders - leaders[0]).min(axis=1)


def _curve(learner: Learner, name: str, sample: Sample, residuals: list[Floats | None]) -> Response | None:
    """None where too few results came with their curve, or the objective has none."""
    known = [place for place, residual in enumerate(residuals) if residual is not None]
    if len(known) < min(len(residuals), sample.points.shape[1] + 1):
        return None
    curves = np.array([residuals[place] for place in known]).clip(-HUGE, HUGE)
    unit = typical_size((curves**2).mean(axis=1))
    compact = np.transpose(np.linalg.qr(curves.T, mode="r"))  # fewer columns, with the same lengths and angles
    sample = Sample(sample.points[known], sample.scaling, prior=FOR_CURVE)
    return CurveResponse.of(learner.fit(name, sample, compact / np.sqrt(unit * curves.shape[1]), [Warp()])[0], unit)


def _constraints(learner: Learner, sample: Sample, excesses: Floats) -> list[ConstraintResponse]:
    worst, spread = excesses.max(axis=0), np.ptp(excesses, axis=0)
    at_risk = np.flatnonzero((spread > 0) & (worst + spread > 0))
    at_risk = at_risk[np.argsort(-(excesses[:, at_risk] > 0).sum(axis=0), kind="stable")]
    constraints = []
    for column in at_risk[:OWN_NETWORKS]:
        values = excesses[:, column]
        network, warp = learner.fit(f"bound {column}", sample, values[:, None], warps_for(values, around_zero=True))
        constraints.append(ConstraintResponse(network, warp.forward(np.zeros(1))))
    if len(rest := at_risk[OWN_NETWORKS:]):
        network = learner.fit("bounds", sample, excesses[:, rest] / spread[rest], [Warp()])[0]
        constraints.append(ConstraintResponse(network, np.zeros(len(rest))))
    return constraints


def _failures(learner: Learner, sample: Sample, failed: Floats, rate: float) -> list[ConstraintResponse]:
    """Failing is one more constraint: a network learns +1 for a failure and -1 for a success.

    There is none if the solver fails at random.
    """
    labels = np.r_[-np.ones(len(sample.points)), np.ones(len(failed))]
    tried = Sample(np.vstack([sample.points, failed]), sample.scaling)
    network = learner.fit("failures", tried, labels[:, None], [Warp()])[0]
    misses = network.left_out()[0]
    if len(failed) >= TELLING and (misses**2).mean() > BY_CHANCE * labels.var():
        return []
    # Where failures lie scattered among the successes, no place is safe: then any will do that is about as safe as
    # those successes looked beforehand. Their margin is no part of that, or each failure would raise the bar.
    usual = float(np.median((labels[:, None] - misses)[labels < 0]))
    return [ConstraintResponse(network, np.array([max(usual + RISK_ABOVE_USUAL, RISK)]), WARINESS * rate)]

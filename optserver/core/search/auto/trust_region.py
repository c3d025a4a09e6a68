"""One objective: steps from the best design, from timid to bold, each the best of its trust region on the networks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.breeding import hop, settled
from optserver.core.search.auto.descent import Region, descend, region_metric
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations
from optserver.core.space import Space
from optserver.core.surrogate.responses import CurveResponse, Response


class Plan(NamedTuple):
    reach: float
    """The region's radius, in units of the distance of the good designs from the best."""
    beta: float
    """Standard errors by which the objective is hoped to beat its prediction; below 0, feared to miss it."""
    caution: float
    """Standard errors by which constraints must hold."""
    discount: float = 0
    """For a curve: how strongly the parts of it that the network gets wrong are disregarded."""


PLANS: tuple[Plan, ...] = (
    Plan(1, 0, 0.5),
    Plan(0.3, 0.5, 1),
    Plan(0.15, 1.5, 1),
    Plan(0.3, 2, 0.3),
    Plan(1, 2, 0),
    Plan(0.3, 4, 0.5),
    Plan(0.6, 4, 0),
    Plan(0.3, 8, 0.5),
)
# The good designs crowd together where constraints meet, so their spread understates how far a step can go.
CONSTRAINED_PLANS = (
    Plan(2, 0, 0.5),
    Plan(1, -0.5, 1),
    Plan(0.3, 0.75, 1),
    Plan(0.6, 1, 0.3),
    Plan(2, 1, 0),
    Plan(0.6, 2, 0.5),
    Plan(1.2, 2, 0),
    Plan(0.6, 4, 0.5),
)
CONSTRAINED_ZOOM = 0.4  # at least
# A step on a curve's network is long and good, so it is held back where the network is unsure. The other designs
# start from its end, and measure the slopes there.
CURVE_PLANS = (
    Plan(0.75, -0.6, 0.5),
    Plan(1.3, -1, 0.3, discount=2000),
    Plan(0.2, 1.5, 1, discount=1300),
    Plan(0.15, 0, 1, discount=60),
    Plan(0.25, 2.3, 0.3, discount=20),
    Plan(0.35, 2.5, 0.5, discount=200),
    Plan(0.2, 1.5, 0, discount=1300),
    Plan(0.25, 2.3, 0.5, discount=20),
)
FIRST_SLOPES = 0.4  # of their reach, while there are too few results to know a slope in every direction
GOOD_A_VARIABLE = 4  # designs whose spread sets the regions' size
AHEAD = 0.95  # the cosine within which a design lies in a step's way
IN_SIGHT = 30  # steps: a failure farther off than this is no reason for care
BORDER = 1e-3  # a border of failures that is known this closely is not worth many more of them
WARINESS, LATEST = 8, 16  # caution grows by up to this factor as these latest results turn out infeasible
CANDIDATES = 40
DESCENTS = 24  # in one proposal; further designs are only screened, which is many times cheaper


class TrustRegion:
    def __init__(
        self, space: Space, results: Observations, models: Models, zoom: float, rng: np.random.Generator
    ) -> None:
        self._space, self._models, self._rng = space, models, rng
        self._objective = models.objectives[0].condition_on_pending(results.pending)
        self._plans = CURVE_PLANS if isinstance(self._objective, CurveResponse) else PLANS
        if results.excesses.shape[1] and self._plans is PLANS:
            self._plans, zoom = CONSTRAINED_PLANS, max(zoom, CONSTRAINED_ZOOM)
        self._metric = region_metric(space, models.objectives, models.constraints)
        good = results.parents(GOOD_A_VARIABLE * space.dim + 3)
        feasible = max((results.excesses[: len(good)] <= 0).all(axis=1).sum(), 1)
        self._centre = good[self._objective.level(results.features[:feasible]).argmin()]  # with noise, not the luckiest
        steps = results.unit[1 : GOOD_A_VARIABLE * space.dim + 3] - good[0]
        lengths = np.sqrt(((steps @ self._metric) * steps).sum(axis=1))
        self._radius = zoom * max(float(np.median(lengths)), 1e-6) if len(steps) else 1.0
        self._basis = np.linalg.inv(np.linalg.cholesky(self._metric))
        latest = results.excesses[np.argsort(results.rows)[-LATEST:]]
        self._wariness = 1 + WARINESS * results.any_feasible * (latest > 0).any(axis=1).mean() ** 2
        self._results, self._taken, self._daring = results, 0, 0

    def add_to(self, batch: Batch, turn: int) -> bool:
        """Adds the design of this turn's plan; False if all its candidates are known."""
        space, plan = self._space, self._plan(turn)
        region = Region(self._centre, self._metric, plan.reach * self._radius)
        candidates = self._ranked(self._candidates(region), plan)
        if self._taken < DESCENTS:
            goal = partial(self._response_for(plan).slope, beta=plan.beta)
            best = descend(space, goal, self._models.constraints, plan.caution, region, candidates[0], self._rng)
            candidates = np.vstack([self._short_of_failures(best), candidates])
        batch.considered += len(candidates)
        if batch.take_first(candidates) is None:
            return False
        self._taken += 1
        if self._plans is CURVE_PLANS and not turn:
            self._centre = batch.designs[-1]
        if self._taken < 4 * DESCENTS:
            self._objective = self._objective.condition_on_pending(space.features(batch.designs[-1:])[0])
        return True

    def _plan(self, turn: int) -> Plan:
        reach, beta, caution, discount = self._plans[turn % len(PLANS)]
        if turn >= len(PLANS):  # the same timid step again would find the same design
            reach, beta = reach * self._rng.uniform(0.5, 1.5), max(beta, 1)
        if self._plans is CURVE_PLANS and beta >= 0 and len(self._results.rows) <= self._space.dim:
            reach *= FIRST_SLOPES
        return Plan(reach, beta, caution * self._wariness, discount)

    def _response_for(self, plan: Plan) -> Response:
        """A timid step ignores the designs under way, or it would take the lack of doubt there for safety."""
        response = self._models.objectives[0] if plan.beta < 0 else self._objective
        return response.discounting(plan.discount) if isinstance(response, CurveResponse) else response

    def _short_of_failures(self, design: Floats) -> Floats:
        """A step straight at a failure stops halfway there, the next such step at a quarter, and so on.

        The failures' network cannot place a border that lies far closer than its other results.
        """
        centre, end = self._space.features(np.array([self._centre, design]))[0]
        failure = _places_ahead(self._results.failed - centre, end - centre).min(initial=np.inf)
        located = failure * np.linalg.norm(end - centre) < BORDER
        share = failure / 2 ** min(self._daring + (4 if located else 1), 8)
        self._daring += failure < IN_SIGHT
        if share >= 1 or (_places_ahead(self._results.features - centre, end - centre) > failure).any():
            return design  # with a success beyond it, that failure was one of chance
        shorter = np.where(self._space.is_choice, design, self._centre + share * (design - self._centre))
        return settled(self._space, shorter[None])[0]

    def _candidates(self, region: Region) -> Floats:
        space, rng = self._space, self._rng
        steps = rng.standard_normal((CANDIDATES, space.dim)) @ self._basis * region.radius / np.sqrt(space.dim)
        steps[:, space.is_choice] = 0
        return settled(space, hop(space, region.centre + rng.uniform(0.3, 1, (CANDIDATES, 1)) * steps, 0.5, rng))

    def _ranked(self, candidates: Floats, plan: Plan) -> Floats:
        features = self._space.features(candidates)[0]
        levels = self._objective.level(features, plan.beta)
        return candidates[np.lexsort((levels, self._models.violation(features, plan.caution)))]


def _places_ahead(others: Floats, step: Floats) -> Floats:
    """How many steps away each of (n, k) others lies, for those that lie in the step's direction."""
    along = others @ step
    return along[along > AHEAD * np.linalg.norm(others, axis=1) * np.linalg.norm(step)] / (step @ step)

"""One objective: steps from the best design, each to the least lower confidence bound within a trust region."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import mutate_discrete, snap_candidates
from optserver.core.search.auto.descent import Region, compute_metric, descend, lower_bound
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations
from optserver.core.search.auto.proposer import MOST_DESCENTS, Context, Feedback, Proposer
from optserver.core.search.auto.tuning import Acquisition

CANDIDATES = 40  # screened for the start of a descent
BACKTRACKS = 0.8 ** np.arange(16)  # shares of a step


@dataclass
class TrustRegion(Proposer):
    name = "trust region"
    zoom: float = 1.0
    """A factor on the region's size."""
    caution: float = 1.0
    """A factor on the constraints' margins."""

    def claim_share(self, context: Context) -> float:
        return 0.0 if context.models.curves else context.share_by_roughness(tuning.TRUST_REGION_SHARE)

    def propose(self, context: Context) -> Iterator[Floats]:
        is_constrained = bool(context.observations.excesses.shape[1])
        region = place_region(context, max(self.zoom, tuning.CONSTRAINED_ZOOM * is_constrained))
        acquisitions = tuning.CONSTRAINED_ACQUISITIONS if is_constrained else tuning.ACQUISITIONS
        if is_constrained and not context.observations.feasible[0]:
            acquisitions = tuning.INFEASIBLE_ACQUISITIONS
        for _, acquisition, models in self.follow_acquisitions(context, acquisitions):
            candidates = search_region(context, region, acquisition, models)
            yield candidates[_may_gain(context, region.centre, candidates, max(acquisition.beta, 0), models)]

    def follow_acquisitions(
        self, context: Context, acquisitions: tuple[Acquisition, ...]
    ) -> Iterator[tuple[int, Acquisition, Models]]:
        """Each turn with its acquisition, and the models to use for it."""
        models = context.models
        for turn, pending in enumerate(context.follow_pending(), context.first_turn):
            models, acquisition = models.condition_on_pending(pending), acquisitions[turn % len(acquisitions)]
            if turn >= len(acquisitions):  # the same greedy step again would find the same design
                reach = acquisition.reach * context.rng.uniform(0.5, 1.5)
                acquisition = acquisition._replace(reach=reach, beta=max(acquisition.beta, 1))
            acquisition = acquisition._replace(margin=acquisition.margin * self.caution)
            # A wary step ignores the designs under way, or it would take the lack of variance there for safety.
            yield turn, acquisition, context.models if acquisition.is_wary else models

    def learn(self, feedback: Feedback, observations: Observations) -> float:
        _, place, rival = feedback
        values = observations.objectives[:, 0]
        # To gain but break a constraint calls for a margin, not for less room.
        if place is None or place <= rival or values[place] >= values[rival]:
            is_close = place is not None and place < rival + tuning.CLOSE
            self.zoom = float(np.clip(self.zoom * (tuning.WIDEN if is_close else tuning.NARROW), *tuning.ZOOMS))
        if place is not None and observations.feasible[rival]:
            factor = tuning.MARGIN_DOWN if observations.feasible[place] else tuning.MARGIN_UP
            self.caution = float(np.clip(self.caution * factor, *tuning.MARGINS))
        return min(observations.measure_gain(place, rival) / tuning.FULL_GAIN, 1.0)


def place_region(context: Context, zoom: float) -> Region:
    """Around the feasible design with the best mean, and as large as the good designs are spread.

    A centre keeps the margin from a failing region if it can, since a step that breaks the margin falls back on it.
    """
    observations, models = context.observations, context.models
    metric = compute_metric(context.space, models.objectives, models.constraints)
    size = tuning.GOOD_PER_VARIABLE * context.space.dim + 3
    good, feasible = observations.select_parents(size), max(observations.feasible[:size].sum(), 1)
    features = observations.features[:feasible]
    risks = replace(models, constraints=[]).predict_violation(features)
    centre = good[np.lexsort((models.objectives[0].predict(features)[0], risks))[0]]
    steps = observations.unit[1:size] - good[0]
    lengths = np.sqrt(((steps @ metric) * steps).sum(axis=1))
    return Region(centre, metric, zoom * max(float(np.median(lengths)), 1e-6))


def search_region(context: Context, whole: Region, acquisition: Acquisition, models: Models) -> Floats:
    """(n, d): the solution of eq. 12 of docs/auto.md, but not late in a large batch, and then random candidates."""
    space, rng, model = context.space, context.rng, models.objectives[0]
    region = Region(whole.centre, whole.metric, acquisition.reach * whole.radius)
    steps = rng.standard_normal((CANDIDATES, space.dim)) @ np.linalg.inv(np.linalg.cholesky(region.metric))
    steps *= rng.uniform(0.3, 1, (CANDIDATES, 1)) * region.radius / np.sqrt(space.dim) * ~space.is_choice
    candidates = snap_candidates(space, mutate_discrete(space, region.centre + steps, 0.5, rng))
    features = space.features(candidates)[0]
    mean, std = model.predict(features)
    violations = models.predict_violation(features, acquisition.margin)
    candidates = candidates[np.lexsort((mean - acquisition.beta * std, violations))]
    context.batch.note_screened(candidates)
    if len(context.batch) >= MOST_DESCENTS:
        return candidates
    goal = lower_bound(model, acquisition.beta)
    best = descend(space, goal, models.all_constraints, acquisition.margin, region, candidates[0], rng)
    if models.predict_violation(space.features(best[None])[0]) > 0:  # a descent can get lost on steep models
        shorter = np.where(space.is_choice, best, region.centre + BACKTRACKS[:, None] * (best - region.centre))
        shorter = snap_candidates(space, shorter)
        best = shorter[models.predict_violation(space.features(shorter)[0]).argmin()]
    return np.vstack([best, candidates])


def _may_gain(context: Context, centre: Floats, candidates: Floats, beta: float, models: Models) -> Bools:
    """(n,): which are hoped to beat a feasible centre. If none is, the region has converged and passes its turn."""
    hopes = models.predict_objectives(context.space.features(candidates)[0], beta)[:, 0]
    bar = models.predict_objectives(context.space.features(centre[None])[0])[0, 0]
    return (hopes < bar - tuning.LEAST_GAIN * context.observations.gap) | ~context.observations.feasible[0]

"""One curve objective: Gauss-Newton steps, in a trust region on the nearly linear model of the whole curve."""

from collections.abc import Iterator
from dataclasses import replace

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.descent import Region
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations
from optserver.core.search.auto.proposer import Context
from optserver.core.search.auto.proposers.trust_region import TrustRegion, place_region, search_region
from optserver.core.search.auto.tuning import Acquisition


class GaussNewton(TrustRegion):
    name = "Gauss-Newton"

    def claim_share(self, context: Context) -> float:
        if not context.models.curves:
            return 0.0
        is_gaining = _has_gained(context.observations, tuning.GAINING_PER_VARIABLE * (context.space.dim + 1))
        return context.share_by_roughness(tuning.TRUST_REGION_SHARE) * (tuning.GAINING_SHARE if is_gaining else 1)

    def propose(self, context: Context) -> Iterator[Floats]:
        has_slopes = len(context.observations.rows) > context.space.dim
        is_gaining = _has_gained(context.observations, tuning.GAINING_PER_VARIABLE * (context.space.dim + 1))
        region = place_region(context, max(self.zoom, is_gaining))
        if has_slopes and _has_gained(context.observations, tuning.GREEDY_RESULTS):
            context = replace(context, first_turn=0)
        for turn, acquisition, models in self.follow_acquisitions(context, tuning.CURVE_ACQUISITIONS):
            if not acquisition.is_wary and not has_slopes:
                acquisition = acquisition._replace(reach=acquisition.reach * tuning.FIRST_SLOPES)
            before = len(context.batch)
            models = replace(models, objectives=[models.curves[0].discount_errors(acquisition.discount)])
            if not acquisition.is_wary:
                yield search_region(context, region, acquisition, models)
            elif turn:
                yield _step_warily(context, region, acquisition, models, tuning.WARINESS)
            else:
                yield _step_as_warily_as_pays(context, region, acquisition, models)
            if not turn and len(context.batch) > before:
                region = replace(region, centre=context.batch.designs[before])


def _has_gained(observations: Observations, latest: int) -> bool:
    """Whether the best result is among so many of the latest, and clearly beats all before them."""
    older = observations.objectives[observations.rows <= observations.rows.max() - latest, 0]
    return not len(older) or bool(observations.objectives[0, 0] < (1 - tuning.CLEAR_GAIN) * older[0])


def _step_warily(context: Context, region: Region, acquisition: Acquisition, models: Models, wariness: float) -> Floats:
    wary = replace(models.curves[0], wariness=wariness)
    return search_region(context, region, acquisition._replace(beta=0), replace(models, objectives=[wary]))


def _step_as_warily_as_pays(context: Context, region: Region, acquisition: Acquisition, models: Models) -> Floats:
    """The wariest step that is hoped to gain a good share of what the boldest does. A warier one would only creep."""

    def predict(unit: Floats) -> float:
        return float(models.curves[0].predict(context.space.features(unit[None])[0])[0][0] ** 2)

    steps = (_step_warily(context, region, acquisition, models, wariness) for wariness in tuning.WARINESSES)
    chosen, now = next(steps), predict(region.centre)
    wanted = now - tuning.KEPT_GAIN * (now - predict(chosen[0]))
    for candidates in steps:
        if predict(candidates[0]) > wanted:
            break
        chosen = candidates
    return chosen

"""One curve objective: Gauss-Newton steps, in a trust region on the nearly linear model of the whole curve."""

from collections.abc import Iterator
from dataclasses import replace

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.proposer import Context
from optserver.core.search.auto.proposers.trust_region import TrustRegion, place_region, search_region


class GaussNewton(TrustRegion):
    name = "Gauss-Newton"

    def claim_share(self, context: Context) -> float:
        return context.share_by_roughness(tuning.TRUST_REGION_SHARE) if context.models.curves else 0.0

    def propose(self, context: Context) -> Iterator[Floats]:
        region = place_region(context, self.zoom)
        for turn, plan, models in self.follow_plans(context, tuning.CURVE_PLANS):
            if plan.beta >= 0 and len(context.observations.rows) <= context.space.dim:
                plan = plan._replace(reach=plan.reach * tuning.FIRST_SLOPES)
            discounted, before = models.curves[0].discount_errors(plan.discount), len(context.batch)
            yield search_region(context, region, plan, replace(models, objectives=[discounted]))
            if not turn and len(context.batch) > before:
                region = replace(region, centre=context.batch.designs[before])

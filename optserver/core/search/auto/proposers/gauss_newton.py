"""One curve objective: Gauss-Newton steps, in a trust region on the nearly linear model of the whole curve."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.proposer import Context
from optserver.core.search.auto.proposers.trust_region import TrustRegion, place_region, search_region


class GaussNewton(TrustRegion):
    name = "Gauss-Newton"

    def claim_share(self, context: Context) -> float:
        return context.share_by_roughness(tuning.TRUST_REGION_SHARE) if context.models.curves else 0.0

    def propose(self, context: Context) -> Iterator[Floats]:
        region, pending = place_region(context, self.zoom), context.follow_pending()
        model = conditioned = context.models.curves[0]
        for turn in count(context.first_turn):
            conditioned = conditioned.condition_on_pending(next(pending))
            plan = self.choose_plan(context, tuning.CURVE_PLANS, turn)
            if plan.beta >= 0 and len(context.observations.rows) <= context.space.dim:
                plan = plan._replace(reach=plan.reach * tuning.FIRST_SLOPES)
            # A wary step ignores the designs under way, or it would take the lack of variance there for safety.
            chosen, before = model if plan.beta < 0 else conditioned, len(context.batch)
            yield search_region(
                context, region, plan, replace(context.models, objectives=[chosen.discount_errors(plan.discount)])
            )
            if not turn and len(context.batch) > before:
                region = replace(region, centre=context.batch.designs[before])

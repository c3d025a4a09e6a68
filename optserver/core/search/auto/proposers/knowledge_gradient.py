"""One noisy objective: the design whose result says most about which design is best; eq. 18 of docs/auto.md.

Near an optimum all designs look alike through the noise. Results from farther off locate it far better.
"""

from collections.abc import Iterator

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import draw_around
from optserver.core.search.auto.proposer import Context, Proposer

CANDIDATES, RIVALS = 500, 150


class KnowledgeGradient(Proposer):
    name = "knowledge gradient"

    def claim_share(self, context: Context) -> float:
        return tuning.NOISE_SHARE * (context.observations.is_noisy and len(context.models.objectives) == 1)

    def propose(self, context: Context) -> Iterator[Floats]:
        space, models, model = context.space, context.models, context.models.objectives[0]
        known = context.observations.features[models.trained]
        order = np.lexsort((model.predict(known)[0], models.predict_violation(known)))
        starts = context.observations.unit[models.trained[order[:3]]].clip(0, 1)
        candidates = draw_around(
            space, np.vstack([starts, starts, context.observations.select_starts()]), CANDIDATES, context.rng
        )
        features = space.features(candidates)[0]
        mean, std = model.predict(features)
        rivals = np.vstack(
            [known[order[:1]], features[np.lexsort((mean - std, models.predict_violation(features)))[:RIVALS]]]
        )
        means, covariance = model.predict(rivals)[0], model.predict_covariance(rivals, rivals)
        stds = np.sqrt(abs(covariance.diagonal() - 2 * covariance[0] + covariance[0, 0]))[1:] + 1e-12
        weights = np.exp(-(((means[1:] - means[0]) / stds) ** 2) / 2) / stds
        for turn, pending in enumerate(context.follow_pending()):
            if len(pending) or not turn:
                model = model.condition_on_pending(pending)
                between = model.predict_covariance(rivals, features)
                gains = (
                    weights @ (between[1:] - between[0]) ** 2 / (model.predict(features)[1] ** 2 + model.noise_std**2)
                )
                ranked = candidates[np.argsort(-gains * np.exp(models.predict_log_chance(features)), kind="stable")]
            if not turn:
                context.batch.note_screened(ranked)
            yield ranked

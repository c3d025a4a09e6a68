"""One noisy objective: the design whose result says most about which design is best; eq. 18 of docs/auto.md.

Near an optimum all designs look alike through the noise. Results from farther off locate it far better.
"""

from collections.abc import Iterator

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import draw_around
from optserver.core.search.auto.proposer import Context, Proposer
from optserver.core.surrogate.model import Model

CANDIDATES, RIVALS = 500, 150


class KnowledgeGradient(Proposer):
    name = "knowledge gradient"

    def claim_share(self, context: Context) -> float:
        return tuning.NOISE_SHARE * (context.observations.has_noisy_objective and len(context.models.objectives) == 1)

    def propose(self, context: Context) -> Iterator[Floats]:
        space, observations, models = context.space, context.observations, context.models
        model, known = models.objectives[0], observations.features[models.trained]
        leaders = models.trained[np.lexsort((model.predict(known)[0], models.predict_violation(known)))[:3]]
        starts = np.vstack([observations.unit[np.tile(leaders, 2)].clip(0, 1), observations.select_starts()])
        candidates = draw_around(space, starts, CANDIDATES, context.rng)
        features = space.features(candidates)[0]
        mean, std = model.predict(features)
        hopeful = np.lexsort((mean - std, models.predict_violation(features)))[:RIVALS]
        rivals = np.vstack([observations.features[leaders[0]], features[hopeful]])
        weights, chances = _weigh_rivals(model, rivals), np.exp(models.predict_log_chance(features))
        for turn, pending in enumerate(context.follow_pending()):
            if len(pending) or not turn:
                model = model.condition_on_pending(pending)
                between, variances = model.predict_covariance(rivals, features), model.predict(features)[1] ** 2
                gains = weights @ (between[1:] - between[0]) ** 2 / (variances + model.noise_std**2)
                ranked = candidates[np.argsort(-gains * chances, kind="stable")]
            if not turn:
                context.batch.note_screened(ranked)
            yield ranked


def _weigh_rivals(model: Model, points: Floats) -> Floats:
    """For each of the points but the first, which leads: the posterior's density of a tie with that."""
    means, covariance = model.predict(points)[0], model.predict_covariance(points, points)
    stds = np.sqrt(abs(covariance.diagonal() - 2 * covariance[0] + covariance[0, 0]))[1:] + 1e-12
    return np.exp(-(((means[1:] - means[0]) / stds) ** 2) / 2) / stds

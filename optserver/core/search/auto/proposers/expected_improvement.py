"""One objective: the logarithm of constrained expected improvement, over the whole space; eq. 13 of docs/auto.md."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import draw_around
from optserver.core.search.auto.descent import Goal, Region, descend
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations
from optserver.core.search.auto.proposer import MOST_DESCENTS, Context, Feedback, Proposer

CANDIDATES = 600
LATEST_FAILURES = 64  # that the objective's model is conditioned on
LOG_ROOT_2_PI = np.log(2 * np.pi) / 2


class ExpectedImprovement(Proposer):
    name = "expected improvement"

    def claim_share(self, context: Context) -> float:
        return max(tuning.GLOBAL_SHARE * context.earliness, 0.001) * (len(context.models.objectives) == 1)

    def propose(self, context: Context) -> Iterator[Floats]:
        space, observations, rng = context.space, context.observations, context.rng
        models = context.fit_global_models()
        candidates = draw_around(space, observations.select_starts(), CANDIDATES, rng)
        means = models.objectives[0].predict(observations.features[models.trained])[0]
        best = means[observations.feasible[models.trained]].min(initial=means.max())
        # A failed design leaves the objective as uncertain as it was, which would draw the search back there.
        objective = models.objectives[0].condition_on_pending(observations.failed[-LATEST_FAILURES:])
        models, least = replace(models, objectives=[objective]), np.log(tuning.LEAST_IMPROVEMENT * means.std() + 1e-300)
        for turn, pending in enumerate(context.follow_pending()):
            if len(pending) or not turn:
                hopeful = pending[replace(models, failures=[]).predict_violation(pending) <= 0]
                best = models.objectives[0].predict(hopeful)[0].min(initial=best)
                models = models.condition_on_pending(pending)
                ranked = _rank(context, models, best, candidates)
            if not turn:
                context.batch.note_screened(ranked)
            leading = ranked[:1]
            if len(context.batch) < MOST_DESCENTS:
                region = Region(ranked[0], np.eye(space.dim), tuning.IMPROVEMENT_REACH * np.sqrt(space.dim))
                refined = descend(space, _as_goal(models, best), models.failures, 0, region, ranked[0], rng)
                leading = _rank(context, models, best, np.vstack([refined, leading]))
            if observations.feasible[0] and _score(models, best, space.features(leading)[0])[0] < least:
                # Nothing is left to gain by this model, so it is tested far from all that it has seen.
                yield context.sort_safest_first(candidates[np.argsort(-context.batch.measure_gaps(candidates))])
            else:
                yield np.vstack([leading, ranked])

    def learn(self, feedback: Feedback, observations: Observations) -> float:
        return min(observations.measure_gain(feedback.place, feedback.rival) / tuning.FULL_GAIN, 1.0)


def compute_log_improvement(scores: Floats) -> Floats:
    """log(φ(u) + u Φ(u)), without underflow far below 0; Ament and others, 2023, eq. 9."""
    low, high = scores.clip(-1e6, -1), np.maximum(scores, -1)
    tail = -(low**2) / 2 - LOG_ROOT_2_PI + np.log1p(low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2)))
    return np.where(scores < -1, tail, np.log(np.exp(-(high**2) / 2 - LOG_ROOT_2_PI) + high * ndtr(high)))


def _rank(context: Context, models: Models, best: float, candidates: Floats) -> Floats:
    features = context.space.features(candidates)[0]
    is_unsafe = replace(models, constraints=[]).predict_violation(features) > 0
    return candidates[np.lexsort((-_score(models, best, features), is_unsafe))]


def _score(models: Models, best: float, features: Floats) -> Floats:
    mean, std = models.objectives[0].predict(features)
    return np.log(std) + compute_log_improvement((best - mean) / std) + models.predict_log_chance(features)


def _as_goal(models: Models, best: float) -> Goal:
    """Minus the score, and its gradient."""

    def goal(point: Floats) -> tuple[float, Floats]:
        mean, by_mean, std, by_std = models.objectives[0].differentiate(point)
        score = np.clip((best - mean) / std, -1e4, 1e6)
        improvement = compute_log_improvement(score)
        value = np.log(std) + improvement
        gradient = (by_std - np.exp(log_ndtr(score) - improvement) * (by_mean + score * by_std)) / std
        for constraint in models.all_constraints:
            log_chance, by_log_chance = constraint.differentiate_log_chance(point)
            value, gradient = value + log_chance, gradient + by_log_chance
        return -float(value), -gradient

    return goal

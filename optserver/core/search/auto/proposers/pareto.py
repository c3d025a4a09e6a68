"""Several objectives: a population evolves on the models, and the batch is picked by the hypervolume it may add."""

from collections.abc import Iterator

import moocore
import numpy as np
from scipy.special import ndtri

from optserver.core.arrays import Floats
from optserver.core.search.auto import tuning
from optserver.core.search.auto.breeding import breed_offspring
from optserver.core.search.auto.descent import Goal, Region, compute_metric, descend, lower_bound
from optserver.core.search.auto.hypervolume import MARGIN, Hypervolume
from optserver.core.search.auto.ordering import sort_best_first
from optserver.core.search.auto.proposer import MOST_DESCENTS, Context, Proposer
from optserver.core.search.sampling import latin_hypercube

OUTCOMES = 6  # drawn for each candidate, to average its gain over
TRADE = 0.1  # of the ranges: a design that gains less than this for each loss does not move the reference point
SOFTNESS = 0.01  # of the front's range: rounds the corner of the worst objective, so that a descent can follow it


class Pareto(Proposer):
    name = "hypervolume improvement"

    def claim_share(self, context: Context) -> float:
        return float(len(context.models.objectives) > 1)

    def propose(self, context: Context) -> Iterator[Floats]:
        return _FrontSearch(context).propose()


class _FrontSearch:
    def __init__(self, context: Context) -> None:
        self._space, self._observations, self._models = context.space, context.observations, context.models
        self._batch, self._rng = context.batch, context.rng
        self._reference_margin = MARGIN + tuning.EARLY_REFERENCE * context.earliness
        objectives = self._models.objectives
        self._beta = self._rng.choice(objectives[0].betas)
        self._normal_samples = ndtri(latin_hypercube(OUTCOMES, len(objectives), self._rng).clip(0.03, 0.97))
        self._metric = compute_metric(self._space, objectives, self._models.constraints)

    def propose(self) -> Iterator[Floats]:
        """Each design is the one that is expected to add most to all before it; eq. 14 of docs/auto.md."""
        batch, size = self._batch, tuning.POPULATION
        while True:
            population = self._evolve(size)
            batch.note_screened(population, size * (tuning.GENERATIONS + 1))
            features = self._space.features(population)[0]
            volume = self._measure_front(features[: size // 2])
            cover, chance = volume.cover(self._sample_outcomes(features)), self._predict_chance(features)
            gains = volume.gain(cover) * chance
            for _ in range(size):
                order = np.argsort(-gains, kind="stable") if gains.max() > 0 else self._rng.permutation(len(gains))
                candidates = population[order]
                if len(batch) < MOST_DESCENTS:
                    refined = self._refine(candidates[0], volume.span)[None]
                    point = self._space.features(refined)[0]
                    gain = volume.gain(volume.cover(self._sample_outcomes(point))) * self._predict_chance(point)
                    candidates = np.vstack([refined, candidates]) if gain >= gains[order[0]] else candidates
                yield candidates
                volume.add(self._sample_outcomes(self._space.features(batch.designs[-1:])[0]))
                gains[order[0]] = 0
                # A gain can only have fallen, so only those that may still be the largest are measured again.
                top = np.argsort(-gains, kind="stable")[:size]
                gains[top] = np.minimum(gains[top], volume.gain(cover[top]) * chance[top])

    def _predict_chance(self, features: Floats) -> Floats:
        return np.exp(self._models.predict_log_chance(features))

    def _measure_front(self, candidates: Floats) -> Hypervolume:
        """What the front and the pending designs cover, in a box that also holds the best of the candidates."""
        observations = self._observations
        known = observations.objectives[: observations.leader_count * observations.feasible[0]]
        if observations.is_noisy and len(known):
            known = self._models.predict_objectives(observations.features[: len(known)])
        predicted = np.minimum(self._models.predict_objectives(candidates), observations.objectives.max(axis=0))
        volume = Hypervolume(_choose_extent(known, predicted), self._rng, self._reference_margin)
        volume.add(known[:, None])
        volume.add(
            self._sample_outcomes(np.vstack([observations.pending, self._space.features(self._batch.designs)[0]]))
        )
        return volume

    def _evolve(self, size: int) -> Floats:
        """The last parents and their children, best first."""
        space, rng = self._space, self._rng
        parents = self._observations.select_parents(size // 2)
        spread = np.maximum(parents.std(axis=0), 0.05)
        population = np.vstack([parents, breed_offspring(space, np.resize(parents, (size, space.dim)), spread, rng)])
        scores = self._score(population)
        for _ in range(tuning.GENERATIONS):
            kept = sort_best_first(scores[:, 1:], scores[:, :1])[0][:size]
            children = breed_offspring(space, population[kept], spread, rng)
            population = np.vstack([population[kept], children])
            scores = np.vstack([scores[kept], self._score(children)])
        return population[sort_best_first(scores[:, 1:], scores[:, :1])[0]]

    def _score(self, unit: Floats) -> Floats:
        features = self._space.features(unit)[0]
        return np.column_stack(
            [self._models.predict_violation(features), self._models.predict_objectives(features, self._beta)]
        )

    def _sample_outcomes(self, features: Floats) -> Floats:
        """(n, outcomes, m). All designs share the normal samples, so a near twin of a chosen one adds nothing."""
        outcomes = []
        for model, samples in zip(self._models.objectives, self._normal_samples.T, strict=True):
            mean, std = model.predict(features)
            outcomes.append(model.warp.back(mean[:, None] + std[:, None] * samples))
        return np.stack(outcomes, axis=-1)

    def _refine(self, start: Floats, span: Floats) -> Floats:
        goal, region = self._improve_all(start, span), Region(start, self._metric, tuning.FRONT_REACH)
        return descend(self._space, goal, self._models.all_constraints, tuning.FRONT_MARGIN, region, start, self._rng)

    def _improve_all(self, start: Floats, span: Floats) -> Goal:
        """The least improvement on `start` among the objectives, as a share of the front's range, made smooth."""
        models, beta = self._models.objectives, self._beta
        values = self._models.predict_objectives(self._space.features(start[None])[0], beta)[0]
        ends = values[:, None] + np.outer(span, [0, SOFTNESS])
        levels, above = np.array([model.warp.forward(end) for model, end in zip(models, ends, strict=True)]).T
        units = np.maximum(above - levels, 1e-12)

        def goal(point: Floats) -> tuple[float, Floats]:
            found, slopes = zip(*(lower_bound(model, beta)(point) for model in models), strict=True)
            worse = (found - levels) / units
            shares = np.exp(worse - worse.max())
            return worse.max() + np.log(shares.sum()), shares / (shares.sum() * units) @ slopes

        return goal


def _choose_extent(known: Floats, predicted: Floats) -> Floats:
    """(n, m): the points that a volume's box is drawn around.

    Beyond two objectives, a poor design is often on the front only for being a hair better in one. A box that held it
    would reward more of its kind.
    """
    both = np.vstack([known, predicted])
    extent = np.vstack([known, both[moocore.is_nondominated(both)]])
    scaled = extent / (np.ptp(extent, axis=0) + 1e-300)
    fair = moocore.is_nondominated(scaled + TRADE * scaled.sum(axis=1, keepdims=True))
    return extent[fair] if fair.sum() > both.shape[1] > 2 else extent

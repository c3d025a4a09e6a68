"""Several objectives: a population evolves on the networks, and the batch is picked by the hypervolume it may add."""

import moocore
import numpy as np
from scipy.special import ndtri

from optserver.core.arrays import Floats
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.breeding import offspring
from optserver.core.search.auto.descent import Goal, Region, descend, region_metric
from optserver.core.search.auto.hypervolume import Hypervolume
from optserver.core.search.auto.models import Models
from optserver.core.search.auto.observations import Observations, best_first
from optserver.core.search.sampling import latin_hypercube
from optserver.core.space import Space
from optserver.core.surrogate.responses import CurveResponse

POPULATION = 100
GENERATIONS = 20
BETA = (0.0, 0.5, 1.0)  # one is drawn for each evolution
CURVE_BETA = -1.0  # a curve's network promises much, far from what it has seen
OUTCOMES = 6  # drawn for each candidate, to average its gain over
DESCENTS = 16  # designs of one batch that a descent refines
REACH, CAUTION = 0.6, 0.7  # of a descent: in the spread of the training results, and in standard errors
TRADE = 0.1  # of the ranges: a design that gains less than this for each loss does not move the reference point
SOFTNESS = 0.01  # of the front's range: rounds the corner of the worst objective, so that a descent can follow it


class Pareto:
    def __init__(self, space: Space, results: Observations, models: Models, rng: np.random.Generator) -> None:
        self._space, self._results, self._models, self._rng = space, results, models, rng
        self._beta = CURVE_BETA if isinstance(models.objectives[0], CurveResponse) else rng.choice(BETA)
        self._normal_samples = ndtri(latin_hypercube(OUTCOMES, len(models.objectives), rng).clip(0.03, 0.97))
        self._metric = region_metric(space, models.objectives, models.constraints)

    def choose(self, batch: Batch, count: int) -> None:
        """Adds up to `count` designs, each the one that is expected to add most to all before it."""
        size = int(np.clip(count, POPULATION, 4 * POPULATION))
        population = self._evolved(size)
        batch.considered += size * (GENERATIONS + 1)
        features = self._space.features(population)[0]
        volume = self._volume(features[: POPULATION // 2])
        cover, chance = volume.cover(self._outcomes(features)), self._models.chance(features)
        gains = volume.gain(cover) * chance
        while len(batch) < count:
            order = np.argsort(-gains, kind="stable") if gains.max() > 0 else self._rng.permutation(len(gains))
            candidates = population[order]
            if len(batch) < DESCENTS:
                refined = self._refined(candidates[0], volume.span)[None]
                point = self._space.features(refined)[0]
                if volume.gain(volume.cover(self._outcomes(point))) * self._models.chance(point) >= gains[order[0]]:
                    candidates = np.vstack([refined, candidates])
            if batch.take_first(candidates) is None:
                return
            volume.add(self._outcomes(self._space.features(batch.designs[-1:])[0]))
            gains[order[0]] = 0
            # A gain can only have fallen, so only those that may still be the largest are measured again.
            top = np.argsort(-gains, kind="stable")[:POPULATION]
            gains[top] = np.minimum(gains[top], volume.gain(cover[top]) * chance[top])

    def _volume(self, hopefuls: Floats) -> Hypervolume:
        """What the front and the pending designs cover, in a box that also holds the best of the hopefuls."""
        results = self._results
        known = results.objectives[: results.leaders * results.any_feasible]
        hopes = np.minimum(self._models.values(hopefuls), results.objectives.max(axis=0))
        volume = Hypervolume(_extent(known, hopes), self._rng)
        volume.add(known[:, None])
        volume.add(self._outcomes(results.pending))
        return volume

    def _evolved(self, size: int) -> Floats:
        """The last parents and their children, best first."""
        space, rng = self._space, self._rng
        parents = self._results.parents(size // 2)
        spread = np.maximum(parents.std(axis=0), 0.05)
        population = np.vstack([parents, offspring(space, np.resize(parents, (size, space.dim)), spread, rng)])
        scores = self._scores(population)
        for _ in range(GENERATIONS):
            kept = best_first(scores[:, 1:], scores[:, :1])[0][:size]
            children = offspring(space, population[kept], spread, rng)
            population = np.vstack([population[kept], children])
            scores = np.vstack([scores[kept], self._scores(children)])
        return population[best_first(scores[:, 1:], scores[:, :1])[0]]

    def _scores(self, unit: Floats) -> Floats:
        features = self._space.features(unit)[0]
        return np.column_stack([self._models.violation(features), self._models.values(features, self._beta)])

    def _outcomes(self, features: Floats) -> Floats:
        """(n, outcomes, m). All designs share one luck, so that a near twin of a chosen design adds nothing."""
        outcomes = []
        for model, luck in zip(self._models.objectives, self._normal_samples.T, strict=True):
            level, error = model.predict(features)
            outcomes.append(model.warp.back(level[:, None] + error[:, None] * luck))
        return np.stack(outcomes, axis=-1)

    def _refined(self, start: Floats, span: Floats) -> Floats:
        goal, region = self._all_better(start, span), Region(start, self._metric, REACH)
        return descend(self._space, goal, self._models.constraints, CAUTION, region, start, self._rng)

    def _all_better(self, start: Floats, span: Floats) -> Goal:
        """The least improvement on `start` among the objectives, as a share of the front's range, made smooth."""
        models, beta = self._models.objectives, self._beta
        values = self._models.values(self._space.features(start[None])[0], beta)[0]
        ends = values[:, None] + np.outer(span, [0, SOFTNESS])
        levels, above = np.array([model.warp.forward(end) for model, end in zip(models, ends, strict=True)]).T
        units = np.maximum(above - levels, 1e-12)

        def goal(point: Floats) -> tuple[float, Floats]:
            found, slopes = zip(*(model.slope(point, beta) for model in models), strict=True)
            worse = (found - levels) / units
            shares = np.exp(worse - worse.max())
            return worse.max() + np.log(shares.sum()), shares / (shares.sum() * units) @ slopes

        return goal


def _extent(known: Floats, hopes: Floats) -> Floats:
    """(n, m): the points that a volume's box is drawn around.

    Beyond two objectives, a poor design is often on the front only for being a hair better in one. A box that held it
    would reward more of its kind.
    """
    both = np.vstack([known, hopes])
    extent = np.vstack([known, both[moocore.is_nondominated(both)]])
    scaled = extent / (np.ptp(extent, axis=0) + 1e-300)
    fair = moocore.is_nondominated(scaled + TRADE * scaled.sum(axis=1, keepdims=True))
    return extent[fair] if fair.sum() > both.shape[1] > 2 else extent

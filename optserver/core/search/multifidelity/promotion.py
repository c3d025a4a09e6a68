"""Which of the designs that have a cheap result are worth a dearer solve."""

import numpy as np
from scipy.special import log_ndtr, ndtri

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.front import on_front
from optserver.core.search.auto.hypervolume import Hypervolume
from optserver.core.search.auto.ordering import sort_best_first
from optserver.core.search.auto.proposers.expected_improvement import compute_log_improvement
from optserver.core.search.multifidelity import tuning
from optserver.core.search.multifidelity.levels import SPREAD_RESULTS, Forecast, Levels, measure_spread
from optserver.core.search.sampling import latin_hypercube
from optserver.core.surrogate.distances import squared_distances
from optserver.core.surrogate.failures import failure_chance

MOST_CANDIDATES = 600  # the latest, and as many of the best
DOUBLINGS = 4
OUTCOMES = 8  # drawn for each candidate, to average the hypervolume that it adds


class Promotions:
    def __init__(self, levels: Levels, expected: Forecast, dear: int, cheap: int, rng: np.random.Generator) -> None:
        self._levels, self._expected, self._rng = levels, expected, rng
        history = levels.history
        inside = history.inside[levels.firsts]
        failed = levels.mark(history.has_failed)[:, : dear + 1].sum(axis=1) > 0
        self._solved = np.flatnonzero(levels.known[:, : dear + 1].any(axis=1) & ~failed)
        self._known = np.flatnonzero(levels.known[:, cheap])
        self._under_way: list[int] = np.flatnonzero(levels.mark(history.pending)[:, dear]).tolist()
        self._is_feasible = inside & (expected.excesses <= 0).all(axis=1) & ~np.isnan(expected.objectives[:, 0])
        is_open = history.may_be_solved_again[levels.firsts] & (levels.rows[:, : dear + 1] < 0).all(axis=1)
        found = np.flatnonzero(is_open & levels.known[:, cheap])
        if len(found) > 2 * MOST_CANDIDATES:
            violations = expected.excesses[found].clip(0).sum(axis=1)
            best = [
                np.lexsort((each, violations))[: MOST_CANDIDATES // levels.width]
                for each in expected.objectives[found].T
            ]
            found = np.union1d(found[np.concatenate(best)], found[-MOST_CANDIDATES:])
        self.candidates: Ints = found
        tried = np.r_[self._solved, np.flatnonzero(failed)]
        self._log_success = np.zeros(len(found))
        if len(found):
            self._log_success = np.log(
                1.001 - failure_chance(levels.features[found], levels.features[tried], failed[tried])
            )

    def take(self, hope: float, least_gain: float = 0) -> int:
        """The design that is expected to add most to the dearer level's front, if its `std` counts by `hope`.

        Early on a correction is often too sure. So while no design promises `least_gain`, a share of one objective's
        spread, the standard deviations are doubled: a step that teaches a slope is worth more than a last digit.
        """
        expected, found = self._expected, self.candidates
        novelty = self._measure_novelty()[:, None]
        means, stds = expected.objectives[found], hope * novelty * expected.objective_stds[found]
        excesses, errors = expected.excesses[found], expected.excess_stds[found]
        # An error that grows with the excess would give the worst designs a fair chance.
        usual = np.where(excesses <= np.maximum(excesses.min(axis=0), 0), errors, 0).max(axis=0)
        margins = -excesses / (np.minimum(errors, 2 * usual) + 1e-300)
        log_chances = self._log_success + log_ndtr(margins.clip(-1e3, 1e3)).sum(axis=1)
        rivals = np.array([each for each in [*self._solved.tolist(), *self._under_way] if self._is_feasible[each]], int)
        if means.shape[1] == 1:
            least = np.log(least_gain * measure_spread(expected.objectives[self._known[:SPREAD_RESULTS]]))
            for factor in 2 ** np.arange(DOUBLINGS + 1):
                log_gains = _score_improvement(means[:, 0], factor * stds[:, 0], expected.objectives[rivals, 0])
                if (log_gains + log_chances).max() >= least:
                    break
        else:
            is_likely = log_chances >= log_chances.max() - tuning.UNLIKELY
            log_gains = _score_hypervolume(means, stds, expected.objectives[rivals], is_likely, self._rng)
        scores = np.nan_to_num(log_gains + log_chances * (1 if len(rivals) else tuning.FIRST_CAUTION), nan=-np.inf)
        if (log_chances > -tuning.HOPELESS_CHANCE).any():
            place = int(scores.argmax())
        else:
            place = int(sort_best_first(means, expected.excesses[found])[0][0])
        self._under_way.append(int(found[place]))
        self.candidates, self._log_success = np.delete(found, place), np.delete(self._log_success, place)
        return self._under_way[-1]

    def _measure_novelty(self) -> Floats:
        """(n,): the share of a candidate's standard deviation that is left once the solves under way have ended."""
        points = self._levels.features[self.candidates]
        to_solved, to_pending = (
            squared_distances(points, self._levels.features[designs]).min(axis=1, initial=points.shape[1])
            for designs in (self._solved[-MOST_CANDIDATES:], self._under_way[-MOST_CANDIDATES:])
        )
        return np.sqrt((to_pending / (to_solved + 1e-300)).clip(0, 1))


def _score_improvement(means: Floats, stds: Floats, rivals: Floats) -> Floats:
    stds = stds + 1e-9 * np.ptp(means) + 1e-300
    best = rivals.min() if len(rivals) else np.quantile(means, 0.75)
    return np.log(stds) + compute_log_improvement(((best - means) / stds).clip(-1e6, 1e12))


def _score_hypervolume(
    means: Floats, stds: Floats, rivals: Floats, is_likely: Bools, rng: np.random.Generator
) -> Floats:
    both = np.vstack([rivals, means[is_likely]])
    volume = Hypervolume(both[on_front(both, np.ones(len(both), dtype=bool))], rng)
    volume.add(rivals[on_front(rivals, np.ones(len(rivals), dtype=bool)), None])
    normals = ndtri(latin_hypercube(OUTCOMES, means.shape[1], rng).clip(0.03, 0.97))
    gains = volume.gain(volume.cover(means[:, None] + stds[:, None] * normals))
    return np.log(gains + 1e-12 * volume.cover(means).mean(axis=1) + 1e-300)

"""`ipe`: the genetic algorithm with inexact pre-evaluation; Giotis, Giannakoglou and Périaux, section 4."""

from dataclasses import replace

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.front import on_front
from optserver.core.history import History
from optserver.core.search.ga import Brood, PlainGA
from optserver.core.search.population import Population
from optserver.core.surrogate.distances import weighted
from optserver.core.surrogate.failures import failure_chance
from optserver.core.surrogate.local import predict_locally

LIKELY_FAILURE = 0.5  # a lower bar fails less often, and is slower to reach an optimum that borders on failures


class ScreenedGA(PlainGA):
    def _choose(self, brood: Brood, history: History) -> Brood:
        """Phase 2: the best σL new designs by prediction or, if more, all that promise to improve the front."""
        if not self._in_phase_two(history):
            return brood
        members, new = self._with_predictions(brood.members, history), brood.chosen
        hopeful = new[~np.isnan(members.objectives[new, 0])]
        promising = self._promising(members[hopeful], history)
        order = np.lexsort((self._merit(members, brood.rivals, history)[hopeful], ~promising))
        share = max(round(self._settings.exact_share * self._settings.population), 1)
        chosen = hopeful[order[: max(share, int(promising.sum()))]]
        return replace(brood, members=members, chosen=chosen, turned_away=np.setdiff1d(new, chosen))

    def _in_phase_two(self, history: History) -> bool:
        """Whether the exact generations are over, or earlier results replace them, and there is data to train on."""
        settings, results = self._settings, int(history.ok.sum())
        over = (
            self._generation >= settings.exact_generations
            or results >= settings.exact_generations * settings.population
        )
        return over and results >= min(settings.neighbours, settings.population)

    def _with_predictions(self, members: Population, history: History) -> Population:
        """Fills in the members that have no result. One that is likely to fail is given none, as a failure has none."""
        unknown = np.flatnonzero((members.rows < 0) | members.having(history.pending))
        importance, ok, failed = self._space.importance, history.ok, history.failed
        queries, known = (weighted(self._space, unit, importance) for unit in (members.unit[unknown], history.unit))
        outputs = np.hstack([history.objectives, history.excesses])
        predicted = predict_locally(queries, known[ok], outputs[ok], self._settings.neighbours, importance.sum())
        if failed.any():
            predicted[failure_chance(queries, known[ok | failed], failed[ok | failed]) > LIKELY_FAILURE] = np.nan
        objectives, excesses = members.objectives.copy(), members.excesses.copy()
        objectives[unknown], excesses[unknown] = np.hsplit(predicted, [objectives.shape[1]])
        exact = self._space.known_objectives(members.unit[unknown])
        objectives[unknown] = np.where(np.isnan(exact + objectives[unknown]), objectives[unknown], exact)
        return replace(members, objectives=objectives, excesses=excesses)

    def _promising(self, candidates: Population, history: History) -> Bools:
        """(n,): predicted to be feasible, and to beat the best design or to stand on the temporary front."""
        feasible = (candidates.excesses <= 0).all(axis=1)
        front = history.objectives[history.front()]
        if front.shape[1] == 1:
            return feasible & (candidates.objectives[:, 0] < front.min(initial=np.inf))
        eligible = np.r_[feasible, np.ones(len(front), dtype=bool)]
        return on_front(np.vstack([candidates.objectives, front]), eligible)[: len(candidates)]

    def _merit(self, members: Population, rivals: Population | None, history: History) -> Floats | Ints:
        """(n,), lower is better: a member's standing or, under crowding, how far it is behind its own rival."""
        return self._standing(members, history) if rivals is None else members.behind(rivals)

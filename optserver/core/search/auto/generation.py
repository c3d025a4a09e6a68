"""One generation of `auto`: fit the networks, let them choose the designs, and report what they know."""

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.history import History
from optserver.core.search.algorithm import Proposal, State
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.breeding import neighbours, offspring
from optserver.core.search.auto.learning import Learner
from optserver.core.search.auto.models import Models, fit_models
from optserver.core.search.auto.observations import Observations, trimmed
from optserver.core.search.auto.pareto import Pareto
from optserver.core.search.auto.single import SingleObjective
from optserver.core.settings import RunSettings
from optserver.core.space import Space
from optserver.core.surrogate.distances import blocks

START = 16  # designs spread over the cube before the networks choose, at most
CURVE_START = 8  # a curve says so much more than a number
FEWEST_RESULTS = 4  # that networks are fitted to
RARE = 3  # after this many failures for each result that is needed, new designs keep close to the successes
STUDY_EVERY = 6  # results between two fits of the shapes, at most
MOST_FRESH = 16
CLASS_WEIGHT = 1.5  # the most that a user's class says of a variable's log stretch; results can overrule that
MOST_CHOSEN = 1024  # designs of one batch that the networks choose; any more spread over the cube
MEMBERS, SCREENED = 40, 20  # the population on the map: the best results, and children of theirs
PROBES, PROBE_STEP = 16, 0.15  # where importance is measured
BREAKDOWN = "The networks could not be fitted ({}), so this generation's designs are spread over the space instead."
RESTART = "The search had come to a standstill, so it has started afresh elsewhere. The best design so far is kept."


class Auto:
    def __init__(self, space: Space, settings: RunSettings) -> None:
        self._space, self._budget = space, settings.budget
        self._axes = space.features(np.zeros((1, space.dim)))[1]
        classes = np.log(space.importance) / 2
        classes -= np.median(classes) if space.dim else 0
        self._learner = Learner(classes.clip(-CLASS_WEIGHT, CLASS_WEIGHT)[self._axes])
        self._attempt = SingleObjective(space, settings.budget, started=0)
        self._kept = np.empty(0, dtype=np.int64)
        self._seen = 0  # rows of the history that have had their chance to be kept
        self._studied = 0  # finished rows at the last fit of the shapes

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Proposal:
        with np.errstate(all="ignore"):
            results, notice = self._results(history, count, rng)
            batch = Batch(self._space, history, history.unit[self._kept])
            start = min(CURVE_START if history.residuals else START, 2 * self._space.dim + 2, self._budget // 3)
            if len(results.rows) >= FEWEST_RESULTS and len(self._kept) >= start:
                try:
                    return self._modelled(history, results, batch, count, rng)
                except (np.linalg.LinAlgError, ValueError) as error:
                    self._learner.forget()
                    notice = BREAKDOWN.format(error)
        if 0 < len(results.rows) < FEWEST_RESULTS <= len(results.failed) / RARE:
            for _ in range(min(count, MOST_CHOSEN)):
                batch.take_first(neighbours(self._space, results.parents(FEWEST_RESULTS), rng))
        batch.fill(count, rng)
        return Proposal(batch.designs, members=_members(results), notice=notice)

    def _results(self, history: History, count: int, rng: np.random.Generator) -> tuple[Observations, str]:
        """Brings the kept rows up to date, or drops them all for a restart."""
        self._kept = trimmed(history, np.r_[self._kept, np.arange(self._seen, len(history))], rng)
        self._seen = len(history)
        results = Observations.of(self._space, history, self._kept)
        if history.objectives.shape[1] > 1 or not self._attempt.has_stalled(history, results, count):
            return results, ""
        self._kept, self._attempt = self._kept[:0], SingleObjective(self._space, self._budget, history.spent)
        self._learner.forget()
        return Observations.of(self._space, history, self._kept), RESTART

    def _modelled(
        self, history: History, results: Observations, batch: Batch, count: int, rng: np.random.Generator
    ) -> Proposal:
        models = fit_models(self._learner, results, history, self._fresh(history, results))
        chosen = min(count, MOST_CHOSEN)
        if len(models.objectives) == 1:
            self._attempt.choose(history, results, models, self._learner, batch, chosen, rng)
        else:
            Pareto(self._space, results, models, rng).choose(batch, chosen)
        batch.fill(count, rng)
        parents = results.parents(SCREENED)
        screened = offspring(self._space, parents, parents.std(axis=0), rng)
        return Proposal(
            batch.designs,
            predicted=self._predicted(models, batch.designs),
            members=_members(results),
            screened=screened,
            screened_predicted=self._predicted(models, screened),
            screened_out=max(batch.considered - len(batch), 0) + len(screened),
            importance=self._importance(models, results, rng),
        )

    def _fresh(self, history: History, results: Observations) -> Bools:
        """Decides whether enough is new to fit the shapes again, and marks the results that are new to them."""
        finished = len(history) - int(history.pending.sum())
        news = finished - self._studied
        self._learner.refit = news >= min(STUDY_EVERY, 1 + len(results.rows) // 10)
        if self._learner.refit:
            self._studied = finished
        return (-results.rows).argsort().argsort() < min(news, MOST_FRESH)

    def _predicted(self, models: Models, unit: Floats) -> Floats:
        parts = [models.values(self._space.features(unit[block])[0]) for block in blocks(len(unit), 1000)]
        return np.nan_to_num(np.vstack([np.empty((0, len(models.objectives))), *parts]), nan=np.nan)

    def _importance(self, models: Models, results: Observations, rng: np.random.Generator) -> Floats:
        """Each variable's share of the squared slopes around the good designs.

        The metric alone would mislead: it says nothing of an objective that the trend explains.
        """
        good = np.resize(results.parents(PROBES), (PROBES, self._space.dim))
        probes = self._space.features((good + PROBE_STEP * rng.choice([-1, 1], good.shape)).clip(0, 1))[0]
        rows = np.empty((len(models.objectives), self._space.dim))
        for row, model in zip(rows, models.objectives, strict=True):
            squares = sum((model.process.slopes(probe, with_std=False)[1] ** 2).sum(axis=0) for probe in probes)
            row[:] = np.bincount(self._axes, np.nan_to_num(squares)) + 1e-300
        return rows / rows.sum(axis=1, keepdims=True)

    def state(self) -> State:
        return {
            "archive": self._kept,
            "seen": self._seen,
            "studied": self._studied,
            "learner": self._learner.state(),
            "attempt": self._attempt.state(),
        }

    def restore(self, state: State) -> None:
        self._kept, self._seen, self._studied = state["archive"], state["seen"], state["studied"]
        self._learner.restore(state["learner"])
        self._attempt.restore(state["attempt"])


def _members(results: Observations) -> Ints:
    return results.rows[: min(MEMBERS, results.inside)]

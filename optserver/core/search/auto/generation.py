"""One generation of `auto`: fit the models, and let the proposers choose the designs."""

import logging
from dataclasses import replace
from functools import cache

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.history import History
from optserver.core.noise import assess
from optserver.core.search.algorithm import Proposal, State
from optserver.core.search.auto import tuning
from optserver.core.search.auto.batch import Batch
from optserver.core.search.auto.breeding import draw_neighbours
from optserver.core.search.auto.models import Models, fit_global_models, fit_local_models
from optserver.core.search.auto.observations import MOST_ROWS, Observations, trim_rows
from optserver.core.search.auto.portfolio import Portfolio
from optserver.core.search.auto.proposer import Context
from optserver.core.search.auto.repeats import choose_repeats
from optserver.core.settings import RunSettings
from optserver.core.space import Space
from optserver.core.surrogate.distances import blocks
from optserver.core.surrogate.fitting import Fitter
from optserver.core.surrogate.scaling import list_transforms

logger = logging.getLogger("optserver")

FEWEST_RESULTS = 2  # that models are fitted to
RARE_SUCCESSES, RARE_FAILURES = 4, 12  # with fewer successes after so many failures, new designs keep close to them
REFIT_EVERY = 6  # results between two refits of the hyperparameters, at most
MOST_FRESH = 16  # of the results since the last refit, that the training set favours
MOST_CHOSEN = 1024  # designs of one batch that the proposers choose; any more spread over the cube
MEMBERS = 40  # the best results, which are a generation's population
BREAKDOWN = "The models could not be fitted ({}), so this generation's designs are spread over the space instead."
RESTART = "The search had come to a standstill, so it has started afresh elsewhere. The best design so far is kept."


class Auto:
    def __init__(self, space: Space, settings: RunSettings) -> None:
        self._space, self._budget = space, settings.budget
        self._transforms = list_transforms(space) if space.dim else []
        self._seen = 0  # rows of the history that have had their chance to be kept
        self._refitted = 0  # finished rows at the last refit
        self._start_afresh(spent=0)

    def _start_afresh(self, spent: float) -> None:
        self._fitter, self._portfolio = Fitter(self._transforms), Portfolio(self._space)
        self._kept = np.empty(0, dtype=np.int64)
        self._started = spent

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Proposal:
        with np.errstate(all="ignore"):
            self._kept = trim_rows(history, np.r_[self._kept, np.arange(self._seen, len(history))], rng)
            self._seen = len(history)
            assessment, notice = assess(history, among=self._kept, finds_suspects=True), ""
            repeats = choose_repeats(history, assessment, self._budget, rng, count)
            observations = Observations.of(self._space, history, self._kept, assessment)
            if self._has_stalled(history, observations, count):
                self._start_afresh(history.spent)
                observations, notice = Observations.of(self._space, history, self._kept, assessment), RESTART
            proposal = self._propose_new(history, observations, count - len(repeats), rng)
        members = observations.rows[: min(MEMBERS, observations.inside_count)]
        return replace(proposal, repeats=repeats, members=members, notice=notice or proposal.notice)

    def _propose_new(
        self, history: History, observations: Observations, count: int, rng: np.random.Generator
    ) -> Proposal:
        """The models choose the designs once there are results enough. Until then, designs spread over the cube."""
        known = np.union1d(self._kept, np.arange(len(history))[-2 * MOST_ROWS :])
        batch, notice = Batch(self._space, history, history.unit[known]), ""
        if 0 < len(observations.rows) < RARE_SUCCESSES and len(observations.failed) >= RARE_FAILURES:
            for _ in range(min(count, MOST_CHOSEN)):
                batch.take_first(draw_neighbours(self._space, observations.select_parents(RARE_SUCCESSES), rng))
        elif count and len(observations.rows) >= FEWEST_RESULTS and len(self._kept) >= tuning.START:
            try:
                return self._propose_from_models(history, observations, batch, count, rng)
            except np.linalg.LinAlgError as error:
                self._fitter, notice = Fitter(self._transforms), BREAKDOWN.format(error)
                logger.warning(notice)
        batch.fill(count, rng)
        return Proposal(batch.designs, notice=notice)

    def _propose_from_models(
        self, history: History, observations: Observations, batch: Batch, count: int, rng: np.random.Generator
    ) -> Proposal:
        models = fit_local_models(self._fitter, observations, self._decide_refit(history, observations))
        horizon = min(self._budget - self._started, tuning.HORIZON + tuning.HORIZON_PER_VARIABLE * self._space.dim)
        turns = int(np.clip(count + len(observations.pending), 3, len(tuning.ACQUISITIONS)))
        context = Context(
            self._space,
            observations,
            models,
            cache(lambda: fit_global_models(self._fitter, observations, models)),
            batch,
            rng,
            refit=self._fitter.refit,
            remaining=max(1 - (history.spent - self._started) / max(horizon, 1), 0),
            first_turn=0 if count > 2 else int(rng.integers(turns)),
        )
        self._portfolio.learn(history, observations)
        self._portfolio.choose(context, min(count, MOST_CHOSEN))
        batch.fill(count, rng)
        screened = batch.list_runners_up()
        return Proposal(
            batch.designs,
            predicted=self._predict(models, observations, batch.designs),
            screened=screened,
            screened_predicted=self._predict(models, observations, screened),
            screened_out=max(batch.screened_count - len(batch), len(screened)),
        )

    def _has_stalled(self, history: History, observations: Observations, count: int) -> bool:
        """Whether one objective has stood still for long, with budget enough left for another search."""
        patience = tuning.PATIENCE + tuning.PATIENCE_PER_VARIABLE * self._space.dim
        patience = max(patience, tuning.PATIENT_ROUNDS * (count + len(observations.pending)))
        has_time = min(history.spent - self._started, self._budget - history.spent) >= patience
        if not has_time or observations.is_noisy or observations.objectives.shape[1] > 1:
            return False
        before = np.flatnonzero((observations.rows < len(history) - patience) & observations.feasible)
        values = observations.objectives[:, 0]
        return bool(len(before) and values[before[0]] - values[0] <= tuning.STANDSTILL * observations.gap)

    def _decide_refit(self, history: History, observations: Observations) -> Bools:
        """Decides whether enough is new to improve the hyperparameters, and marks the results that are new to them."""
        finished = len(history) - int(history.pending.sum())
        news = finished - self._refitted
        self._fitter.refit = news >= min(REFIT_EVERY, 1 + len(observations.rows) // 10)
        if self._fitter.refit:
            self._refitted = finished
        ages = (-observations.rows).argsort().argsort()  # 0 for the latest result
        return ages < min(news, MOST_FRESH)

    def _predict(self, models: Models, observations: Observations, unit: Floats) -> Floats:
        parts = [models.predict_objectives(self._space.features(unit[block])[0]) for block in blocks(len(unit), 1000)]
        predicted = np.vstack([np.empty((0, len(models.objectives))), *parts])
        return np.nan_to_num(predicted * observations.scales, nan=np.nan)

    def state(self) -> State:
        return {
            "kept": self._kept,
            "seen": self._seen,
            "refitted": self._refitted,
            "started": self._started,
            "hyperparameters": self._fitter.state(),
            "portfolio": self._portfolio.state(),
        }

    def restore(self, state: State) -> None:
        self._kept, self._seen = state["kept"], state["seen"]
        self._refitted, self._started = state["refitted"], state["started"]
        self._fitter.restore(state["hyperparameters"])
        self._portfolio.restore(state["portfolio"])

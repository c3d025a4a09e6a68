"""One generation with several fidelities: which designs to solve, and at which level.

Two searches by `auto` supply the designs. The cheap one sees every result as the last level is expected to give it.
The plain one sees only the last level, and takes over as far as the cheap levels mislead.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from optserver.core import limits
from optserver.core.arrays import Floats, Ints
from optserver.core.costs import expect_costs, list_given_costs
from optserver.core.history import COST_ROUNDING, FULL_FIDELITY, History
from optserver.core.noise import assess
from optserver.core.search.algorithm import Proposal, State
from optserver.core.search.auto.repeats import choose_repeats
from optserver.core.search.engine import Search
from optserver.core.search.multifidelity import tuning
from optserver.core.search.multifidelity.corrected_history import correct_history
from optserver.core.search.multifidelity.levels import Forecast, Levels, Link, choose_links, forecast, is_broken
from optserver.core.search.multifidelity.promotion import Promotions
from optserver.core.search.multifidelity.restart import CheapRestart
from optserver.core.settings import RunSettings
from optserver.core.space import Space
from optserver.core.stopping.stall import measure_stall
from optserver.core.surrogate.correction import Draw

MEMBERS = 40  # the best results of the last level, which are a generation's population
SOLVES_A_COST = 4  # about how many designs the cheap search gets for each unit of the budget


@dataclass
class _Solves:
    """Those of one generation, as they are chosen."""

    costs: Floats
    left: float
    room: int
    points: list[Floats] = field(default_factory=list)
    fidelities: list[int] = field(default_factory=list)
    predicted: dict[int, Floats] = field(default_factory=dict)
    notice: str = ""

    def count_affordable(self, fidelity: int) -> int:
        """A cheap solve leaves enough for one of the last level, which confirms it."""
        left = self.left - (fidelity != FULL_FIDELITY) + COST_ROUNDING
        return max(min(int(left / self.costs[fidelity]), self.room), 0)

    def add(self, point: Floats, fidelity: int) -> None:
        self.points.append(point)
        self.fidelities.append(fidelity)
        self.left, self.room = self.left - self.costs[fidelity], self.room - 1


class MultiFidelity:
    def __init__(self, space: Space, settings: RunSettings) -> None:
        self._space, self._settings = space, settings
        problem = space.problem.model_copy(update={"fidelities": (), "run": settings})
        self._plain = Search(problem, settings)
        # The corrections change old values, which must not pass for noise.
        ample = settings.model_copy(update={"budget": SOLVES_A_COST * settings.budget, "noisy": False})
        self._cheap = Search(problem.model_copy(update={"run": ample}), ample)
        self._restart = CheapRestart()

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Proposal:
        with np.errstate(all="ignore"):
            levels = Levels(history)
            solves = _Solves(expect_costs(history), self._settings.budget - history.spent, count)
            links = choose_links(levels, solves.costs)
            self._add_missing_pairs(levels, links, solves)
            if links:
                self._search_with(levels, links, solves, rng)
            if not links or not solves.points:
                self._search_plainly(history, solves, solves.room)
        return self._describe(levels, solves)

    def confirm(self, history: History, rng: np.random.Generator) -> Proposal:
        """The last solve of a run: the design that is expected to be best, at the last level."""
        with np.errstate(all="ignore"):
            levels, solves = Levels(history), _Solves(expect_costs(history), 1, 1)
            links = choose_links(levels, solves.costs)
            if not history.ok.any():  # any cheap result is then better than a guess
                links = links or [Link(levels, FULL_FIDELITY, int(levels.known.sum(axis=0).argmax()))]
            if links:
                self._promote_last(levels, links, forecast(levels, links), solves, rng)
            self._search_plainly(history, solves, solves.room)
        return self._describe(levels, solves)

    def _search_with(self, levels: Levels, links: list[Link], solves: _Solves, rng: np.random.Generator) -> None:
        expected, cheapest = forecast(levels, links), links[-1].cheap
        if self._search_afresh(levels, links, expected, solves, rng):
            return
        for link in links:
            promotions = Promotions(levels, expected, link.dear, link.cheap, rng)
            least_gain = tuning.FIRST_GAIN * tuning.GAIN_DECAY ** (len(link.pairs) / (self._space.dim + 1))
            for turn in range(min(self._count_due(levels, link, solves), solves.room)):
                # The last solve that the budget allows waits for the last cheap results.
                if not len(promotions.candidates) or solves.left + COST_ROUNDING < 1 + solves.costs[link.dear]:
                    break
                if link.dear != FULL_FIDELITY or not self._take_turn_alone(levels, turn, solves, rng):
                    self._promote(levels, expected, promotions.take(tuning.HOPE, least_gain), link.dear, solves)
        is_overdue = self._count_due(levels, links[0], solves) > 3 and not solves.points
        if not is_overdue or levels.history.pending.any():
            draw = Draw(int(rng.integers(2**31)), tuning.MOST_BETA * tuning.BETA_RANGE ** -rng.random())
            self._search_cheaply(levels, links, forecast(levels, links, draw), cheapest, solves)
        if not solves.points:
            self._promote_last(levels, links, expected, solves, rng)

    def _search_afresh(
        self, levels: Levels, links: list[Link], expected: Forecast, solves: _Solves, rng: np.random.Generator
    ) -> bool:
        """Says whether a restart has taken this generation."""
        history, cheapest, before = levels.history, links[-1].cheap, len(solves.points)
        self._restart = restart = self._restart.renew_if_due(history, links, solves.costs)
        if len(history) < restart.end and (count := _count_cheap(history, solves, cheapest)):
            seen = correct_history(levels, links, expected, self._cheap.problem, count, restart.start)
            for point in restart.propose(seen, len(history) - restart.start, count, rng):
                solves.add(point, cheapest)
        return len(solves.points) > before

    def _count_due(self, levels: Levels, link: Link, solves: _Solves) -> int:
        """How many designs the link is to promote now."""
        history, cost = levels.history, solves.costs[link.cheap] / solves.costs[link.dear]
        is_promoted = (levels.rows[:, link.dear] > levels.rows[:, link.cheap]) & (levels.rows[:, link.cheap] >= 0)
        is_sparing = levels.width > 1 or (len(link.pairs) > 2 and link.measure_worth(cost) < tuning.SURE)
        spent = tuning.LITTLE_BETWEEN if is_sparing else tuning.SPENT_BETWEEN
        between = float(np.clip(spent / cost, tuning.FEWEST_BETWEEN, tuning.MOST_BETWEEN))
        if not is_promoted.any():
            first = tuning.FIRST + tuning.FIRST_A_VARIABLE * self._space.dim
            is_lowest = not (levels.rows[:, link.cheap + 1 :] >= 0).any()
            most_cost = min(tuning.FIRST_COST, tuning.FIRST_SHARE * self._settings.budget)
            first = min(first if is_lowest else between, most_cost / solves.costs[link.cheap])
            return int(levels.mark(~history.pending)[:, link.cheap].sum() >= first)
        latest = levels.rows[:, link.dear].max()
        since = int((history.fidelities[latest:] == link.cheap).sum())
        due = math.floor(since / between + 0.4)
        return min(due, 1) if latest < self._restart.end else due

    def _take_turn_alone(self, levels: Levels, turn: int, solves: _Solves, rng: np.random.Generator) -> bool:
        """Gives a turn of the last level to a repeat or, if promotions have stalled, to the plain search."""
        history, before = levels.history, len(solves.points)
        if not turn:
            for row in choose_repeats(history, assess(history), self._settings.budget, rng, 1):
                solves.add(history.points[row], FULL_FIDELITY)
        idle = measure_stall(history, self._settings.stall_tolerance).length
        is_stalled = idle >= tuning.PATIENCE + tuning.PATIENCE_A_VARIABLE * self._space.dim
        if len(solves.points) == before and is_stalled and rng.random() < 0.5:
            self._search_plainly(history, solves, 1)
        return len(solves.points) > before

    def _promote(self, levels: Levels, expected: Forecast, design: int, fidelity: int, solves: _Solves) -> None:
        point = levels.history.points[levels.firsts[design]]
        if any(f == fidelity and (p == point).all() for p, f in zip(solves.points, solves.fidelities, strict=True)):
            return
        if fidelity == FULL_FIDELITY:
            solves.predicted[len(solves.points)] = expected.objectives[design]
        solves.add(point, fidelity)

    def _promote_last(
        self, levels: Levels, links: list[Link], expected: Forecast, solves: _Solves, rng: np.random.Generator
    ) -> None:
        """From any level straight to the last."""
        promotions = Promotions(levels, expected, FULL_FIDELITY, links[-1].cheap, rng)
        if len(promotions.candidates) and solves.count_affordable(FULL_FIDELITY):
            self._promote(levels, expected, promotions.take(tuning.LAST_HOPE), FULL_FIDELITY, solves)

    def _add_missing_pairs(self, levels: Levels, links: list[Link], solves: _Solves) -> None:
        """Solves the last level's designs at the cheap levels too, while these are in use or in question."""
        history, in_use = levels.history, [link.cheap for link in links]
        solved = np.flatnonzero(levels.known[:, FULL_FIDELITY] & history.may_be_solved_again[levels.firsts])
        enough = tuning.COMPARED + tuning.COMPARED_A_VARIABLE * self._space.dim
        for cheap in range(1, len(solves.costs)):
            pairs = int((levels.rows[solved, cheap] >= 0).sum())
            is_open = pairs < enough and solves.costs[cheap] < tuning.DEAREST and not is_broken(levels, cheap)
            if cheap in in_use or is_open:
                best = levels.sort_best_first(solved[-1000:], FULL_FIDELITY)[: 2 * enough if cheap in in_use else None]
                missing = best[levels.rows[best, cheap] < 0][: None if cheap in in_use else enough - pairs]
                for design in missing[: min(solves.count_affordable(cheap), (solves.room + 1) // 2)]:
                    solves.add(history.points[levels.firsts[design]], cheap)
        # A cost is measured against the last level's time, so that is needed from the start.
        if np.isnan(list_given_costs(history.problem)).any() and not (history.fidelities == FULL_FIDELITY).any():
            self._search_plainly(history, solves, int(solves.left >= 2))

    def _search_plainly(self, history: History, solves: _Solves, count: int) -> None:
        if count := min(count, solves.count_affordable(FULL_FIDELITY)):
            rows = np.flatnonzero(history.fidelities == FULL_FIDELITY)
            self._plain.history = seen = history.select(rows, self._plain.problem)
            seen.spent = max(self._settings.budget - solves.left, 0)
            chosen = {p.tobytes() for p, f in zip(solves.points, solves.fidelities, strict=True) if f == FULL_FIDELITY}
            step = self._plain.step(count)
            for k, point in enumerate(seen.points[step.rows]):
                if point.tobytes() not in chosen:
                    if step.proposal.predicted is not None:
                        solves.predicted[len(solves.points)] = step.proposal.predicted[k]
                    solves.add(point, FULL_FIDELITY)
            solves.notice = step.proposal.notice

    def _search_cheaply(
        self, levels: Levels, links: list[Link], expected: Forecast, fidelity: int, solves: _Solves
    ) -> None:
        history = levels.history
        if not (count := _count_cheap(history, solves, fidelity)):
            return
        self._cheap.history = seen = correct_history(levels, links, expected, self._cheap.problem, count)
        seen.spent = min(SOLVES_A_COST * history.spent, self._cheap.settings.budget - count)
        step = self._cheap.step(count)
        chosen = {point.tobytes() for point in solves.points}
        for point in seen.points[step.rows]:
            if point.tobytes() not in chosen:
                solves.add(point, fidelity)

    def _describe(self, levels: Levels, solves: _Solves) -> Proposal:
        points = np.reshape(solves.points, (-1, levels.history.points.shape[1]))
        predicted = np.full((len(points), levels.width), np.nan)
        for place, objectives in solves.predicted.items():
            predicted[place] = objectives
        solved = np.flatnonzero(levels.mark(levels.history.ok & levels.history.inside)[:, FULL_FIDELITY])[-1000:]
        best: Ints = levels.sort_best_first(solved, FULL_FIDELITY)[:MEMBERS] if len(solved) else solved
        return Proposal(
            self._space.to_unit(points),
            points=points,
            fidelities=np.array(solves.fidelities, dtype=np.int64),
            predicted=predicted,
            members=levels.rows[best, FULL_FIDELITY],
            notice=solves.notice,
        )

    def state(self) -> State:
        searches = {name: np.frombuffer(search.save(), np.uint8) for name, search in self._searches.items()}
        return searches | {"restart": vars(self._restart)}

    def restore(self, state: State) -> None:
        self._restart = CheapRestart(**state.get("restart", {}))
        for name, search in self._searches.items():
            search.restore(state[name].tobytes())

    @property
    def _searches(self) -> dict[str, Search]:
        return {"plain": self._plain, "cheap": self._cheap}


def _count_cheap(history: History, solves: _Solves, fidelity: int) -> int:
    return solves.count_affordable(fidelity) if np.count_nonzero(history.costs) < limits.EVALUATIONS else 0

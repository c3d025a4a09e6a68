"""`ga`: the genetic algorithm of Giotis, Giannakoglou and Périaux, with every new design solved exactly."""

from dataclasses import dataclass, field, replace

import numpy as np

from optserver.core.arrays import Floats, Ints
from optserver.core.history import History
from optserver.core.search import crowding, ranking
from optserver.core.search.algorithm import Proposal, State
from optserver.core.search.operators import GrayCode, partners, tournament
from optserver.core.search.population import Population
from optserver.core.search.sampling import latin_hypercube, new_among, unseen
from optserver.core.settings import RunSettings
from optserver.core.space import Space

BARREN_GENERATIONS = 12  # bred in a row without a design to solve, before random ones are brought in
ELITE_SHARE = 0.1  # of the population: members of the stored front that are carried over
STORED_FRONT = 1000  # members of it that join the sorting and sharing; more cost time and add little


@dataclass(frozen=True)
class Brood:
    """A generation on its way to the solver."""

    members: Population
    chosen: Ints
    """Those to solve, most wanted first."""
    rivals: Population | None = None
    """Under crowding, the parent whose place each member competes for."""
    turned_away: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """New designs that are known by prediction only."""


class PlainGA:
    def __init__(self, space: Space, settings: RunSettings) -> None:
        self._space, self._settings = space, settings
        self._code = GrayCode(space, settings.bits)
        self._members: Population | None = None
        self._rivals: Population | None = None
        self._late: Ints = np.empty(0, dtype=np.int64)
        self._generation = 0

    def propose(self, history: History, count: int, rng: np.random.Generator) -> Proposal:
        """A whole generation, whatever `count` is. Where the last is not finished, the two overlap."""
        parents = self._survivors(history)
        if parents is None:
            brood = self._first_generation(history, rng)
        else:
            brood = self._next_generation(parents, history, rng)
        if self._settings.niching == "crowding" and parents is None and self._members is not None:
            self._late = np.flatnonzero(history.pending)  # of first generations that have no result yet
        self._members, self._rivals = brood.members, brood.rivals
        self._generation += 1
        return self._describe(brood)

    def state(self) -> State:
        members, rivals = (None if group is None else vars(group) for group in (self._members, self._rivals))
        return {"generation": self._generation, "members": members, "rivals": rivals, "late": self._late}

    def restore(self, state: State) -> None:
        self._generation, self._late = state["generation"], state["late"]
        self._members, self._rivals = (state[key] and Population(**state[key]) for key in ("members", "rivals"))

    def _choose(self, brood: Brood, history: History) -> Brood:
        """Narrows `chosen`, which holds every new design, to those worth solving."""
        return brood

    def _survivors(self, history: History) -> Population | None:
        """The population to breed from; None while there are too few results for one."""
        size = self._settings.population
        usable = history.ok & history.inside
        if self._members is None:
            earlier = np.flatnonzero(usable)
            return Population.best_of(history, earlier, size) if len(earlier) >= size else None
        if not usable.any():
            return None
        members = self._members.updated(self._space, history)
        if self._settings.niching == "crowding":
            return self._crowding_survivors(members, history)
        members = members[~members.having(history.pending) | ~np.isnan(members.objectives[:, 0])]
        if len(members) < size:  # recent results, late ones among them, stand in for members that are still out
            recent = np.setdiff1d(np.flatnonzero(usable)[-2 * size :], members.rows)
            members += Population.best_of(history, recent, size - len(members))
        return members

    def _crowding_survivors(self, children: Population, history: History) -> Population:
        """A child whose result is still out has its contest later, with whichever member is then most like it."""
        late = np.union1d(self._late, children.rows[children.having(history.pending)])
        self._late = late[history.pending[late]]
        if self._rivals is None:
            members = children[~children.having(history.pending)]
        else:
            members = crowding.winners(children, self._rivals.updated(self._space, history), history)
        arrived = np.setdiff1d(np.r_[late[history.ok[late]], history.front()], members.rows)
        if not len(members) and not len(arrived):
            return Population.best_of(history, np.flatnonzero(history.ok & history.inside), 1)
        return crowding.admit(members, Population.of_rows(history, arrived), self._settings.population, self._space)

    def _first_generation(self, history: History, rng: np.random.Generator) -> Brood:
        """Earlier results and the baseline, with designs spread over the space in the remaining places."""
        size, space = self._settings.population, self._space
        given = np.flatnonzero((history.ok | history.pending) & history.inside & (self._members is None))
        members = Population.best_of(history, given, size - 1)
        wanted = size - len(members)
        designs = self._code.decode(self._code.encode(latin_hypercube(wanted, space.dim, rng)))
        designs = designs[new_among(space, history, designs)]
        designs = np.vstack([designs, unseen(space, history, wanted - len(designs), rng, taken=designs)])
        return Brood(Population.of_designs(history, designs) + members, np.arange(len(designs)))

    def _next_generation(self, parents: Population, history: History, rng: np.random.Generator) -> Brood:
        """Breeds until there is something to solve, with twice the mutation each time that there is not."""
        rate = self._settings.mutation
        standing = self._standing(parents, history)
        for _ in range(BARREN_GENERATIONS):
            if self._settings.niching == "crowding":
                mates = parents[rng.permutation(len(parents))]
                members = self._children(mates, rate, history, rng)
                rivals = crowding.rivals_of(members, mates, self._space)
            else:
                members, rivals = self._breed(parents, standing, rate, history, rng), None
            unknown = np.flatnonzero(members.rows < 0)
            new = unknown[new_among(self._space, history, members.unit[unknown])]
            if len(new) and len((brood := self._choose(Brood(members, new, rivals), history)).chosen):
                return brood
            rate = min(max(2 * rate, 1 / (len(parents) * self._code.length)), 0.5)
        return self._with_strangers(parents[np.argsort(standing, kind="stable")], history, rng)

    def _with_strangers(self, parents: Population, history: History, rng: np.random.Generator) -> Brood:
        """Puts random new designs in the places of the worst of the sorted parents; none if the space is used up."""
        designs = unseen(self._space, history, max(len(parents) // 10, 1), rng)
        members = parents[: len(parents) - len(designs)] + Population.of_designs(history, designs)
        brood = Brood(members, np.arange(len(members) - len(designs), len(members)))
        if self._settings.niching == "crowding":
            brood = replace(brood, rivals=parents)
        screened = self._choose(brood, history) if len(designs) else brood
        return (
            screened
            if len(screened.chosen)
            else replace(screened, chosen=brood.chosen[:1], turned_away=brood.chosen[1:])
        )

    def _breed(
        self, parents: Population, standing: Floats, rate: float, history: History, rng: np.random.Generator
    ) -> Population:
        elite = self._elite(history, rng)
        mates = parents[tournament(standing, self._settings.population - len(elite), self._settings.tournament, rng)]
        return self._children(mates, rate, history, rng) + elite

    def _children(self, mates: Population, rate: float, history: History, rng: np.random.Generator) -> Population:
        """One child in the place of each mate; neighbours are crossed."""
        before = self._code.encode(mates.unit)
        after = self._code.mutate(self._code.cross(before, self._settings.crossover, rng), rate, rng)
        children = Population.of_designs(history, self._space.repair(self._code.decode(after)))
        # A parent may lie between the code's steps. Its copy is that very design, not a new one beside it.
        for source in (partners(len(mates)), np.arange(len(mates))):
            same = (after == before[source]).all(axis=1)
            children.unit[same], children.rows[same] = mates.unit[source[same]], mates.rows[source[same]]
        return children.updated(self._space, history)

    def _elite(self, history: History, rng: np.random.Generator) -> Population:
        """The best design, or a few from the stored front; until one is feasible, the least infeasible."""
        front = history.front()
        if not len(front):
            return Population.best_of(history, np.flatnonzero(history.ok & history.inside), 1)
        count = min(max(int(ELITE_SHARE * self._settings.population), 1), len(front))
        return Population.of_rows(history, rng.choice(front, count, replace=False))

    def _standing(self, members: Population, history: History) -> Floats:
        """(n,): the order in which members win tournaments; lower is better."""
        radius = self._settings.sharing_radius
        if members.objectives.shape[1] > 1:
            stored = np.setdiff1d(history.front(), members.rows)
            stored = stored[:: len(stored) // STORED_FRONT + 1]
            return ranking.shared_fronts(members.objectives, members.excesses, history.objectives[stored], radius)
        ranks = ranking.fronts(members.objectives, members.excesses)
        if self._settings.niching != "sharing":
            return ranks.astype(float)
        shared = ranking.shared_ranks(ranks, members.positions(self._space), radius)
        return np.where(np.isnan(members.objectives[:, 0]), 0.0, shared)  # an empty niche does not redeem a failure

    def _describe(self, brood: Brood) -> Proposal:
        members = brood.members
        screened = members[brood.turned_away]
        predicted = members.objectives[brood.chosen]
        # Under crowding the parents are the population: a child joins it only once its result is in.
        rows = members.rows if brood.rivals is None else brood.rivals.rows
        shown = screened[: len(screened) if brood.rivals is None else 0]
        return Proposal(
            members.unit[brood.chosen],
            predicted=None if np.isnan(predicted).all() else predicted,
            members=rows[rows >= 0],
            screened=shown.unit if len(shown) else None,
            screened_predicted=shown.objectives if len(shown) else None,
            screened_out=len(screened),
            repeated=len(members) - len(brood.chosen) - len(screened),
        )

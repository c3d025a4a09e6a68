"""The part of the cube that the known constraints leave, however small or thin: ways into it, and samples of it."""

from functools import cached_property

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.axes import Axes
from optserver.core.known import BLOCK_CELLS, KnownFormulas
from optserver.core.projection import Projection

POOL = 128  # allowed designs that are found once, to fall back on and to start walks from
MOST_DRAWS = 20_000  # at random, in search of them
DRAWS_A_SAMPLE = 20  # at random, before a sample is made by walking
POOL_MOVES, SAMPLE_MOVES = 40, 8  # of a walk; more spread its designs more evenly, and take longer
HALVINGS = 10  # of the way from a design of the pool to one that could not be projected


class AllowedRegion:
    """Designs are (n, d) unit vectors. Nothing here depends on a run's results, so a restart changes no design."""

    def __init__(self, axes: Axes, known: KnownFormulas) -> None:
        self._axes, self._known = axes, known
        self.projection = Projection(axes, known)
        self.movable: Ints = np.flatnonzero(np.isin(axes.free, known.involved))
        """The axes that the constraints depend on."""
        self._is_thin = bool((known.aims[0] == known.aims[1]).any())

    def repair(self, unit: Floats) -> Floats:
        """Each design snapped and, if it breaks a constraint, moved to a near one that breaks none."""
        unit = self._axes.snap(unit)
        if len(rows := np.flatnonzero(~self.projection.check_strictly(unit))):
            unit[rows] = self.projection.project(unit[rows], self.movable)
            if len(rows := rows[~self.projection.check(unit[rows])]) and len(self.found):
                unit[rows] = self._approach_from_pool(unit[rows])
        return unit

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """About evenly spread. A small finite region gives a design more than once, and an empty one gives none."""
        drawn = self._draw(DRAWS_A_SAMPLE * count, rng)[:count]
        if len(drawn) == count or not len(self.found):
            return drawn
        starts = rng.random((count - len(drawn), self._axes.dim))
        starts[:, self.movable] = self._pool[rng.integers(len(self._pool), size=len(starts))][:, self.movable]
        return np.vstack([drawn, self._walk(self._axes.snap(starts), self._pool, SAMPLE_MOVES, rng)])

    @cached_property
    def found(self) -> Floats:
        """Some allowed designs. If there are none, the constraints are taken to be beyond satisfying."""
        rng = np.random.default_rng(0)
        found = self._draw(MOST_DRAWS, rng)[:POOL]
        if len(found) < POOL:
            starts = np.vstack([self._axes.to_unit(self._axes.middle[None]), rng.random((POOL, self._axes.dim))])
            projected = self.projection.project(self._axes.snap(starts), self.movable)
            found = np.vstack([found, projected[self.projection.check(projected)]])
        return found

    @cached_property
    def _pool(self) -> Floats:
        """Projected designs lie on the region's edges. Their means lie inside, and a walk spreads these out again."""
        rng = np.random.default_rng(0)
        pool = np.resize(self.found, (POOL, self._axes.dim))
        means, is_allowed = self._settle(
            pool[rng.integers(POOL, size=(max(len(self.movable) // 4, 8), POOL))].mean(axis=0)
        )
        # Some stay, in case the region has several parts; but from a face of the cube a walk seldom gets away.
        stays = (np.arange(POOL) % 8 == 0) & (pool[:, self.movable] % 1 > 0).all(axis=1)
        pool = np.where((is_allowed & ~stays)[:, None], means, pool)
        for _ in range(POOL_MOVES):
            pool = self._walk(pool, pool, 1, rng)
        return pool

    def _draw(self, count: int, rng: np.random.Generator) -> Floats:
        """The allowed ones among random designs. None is drawn for an equality that a real variable would miss."""
        if self._is_thin and not self._axes.levels[self.movable].all():
            count = 0
        unit = rng.random((min(count, BLOCK_CELLS // max(self._axes.dim, 1)), self._axes.dim))
        return self._axes.snap(unit[self.projection.check_strictly(unit)])

    def _walk(self, unit: Floats, pool: Floats, moves: int, rng: np.random.Generator) -> Floats:
        """Hit and run inside the cube, along differences of the pool's designs, which follow the region's shape."""
        for _ in range(moves):
            first, second = pool[rng.integers(len(pool), size=(2, len(unit)))][..., self.movable]
            moved, start, direction = unit.copy(), unit[:, self.movable], first - second
            with np.errstate(divide="ignore", invalid="ignore"):
                ends = np.sort(np.where(direction == 0, [[[-np.inf]], [[np.inf]]], [-start, 1 - start] / direction), 0)
            back, forth = ends[0].max(axis=1, initial=-1), ends[1].min(axis=1, initial=1)
            moved[:, self.movable] += direction * (back + (forth - back) * rng.random(len(unit)))[:, None]
            settled, is_allowed = self._settle(moved)
            unit = np.where(is_allowed[:, None], settled, unit)
        return unit

    def _settle(self, unit: Floats) -> tuple[Floats, Bools]:
        """Snapped designs, put back on the equalities if there are any, and which of them are allowed."""
        unit = self._axes.snap(unit)
        if not self._is_thin:
            return unit, self.projection.check_strictly(unit)
        unit = self.projection.project(unit, self.movable)
        return unit, self.projection.check(unit)

    def _approach_from_pool(self, unit: Floats) -> Floats:
        """From the nearest allowed design that is known, as far towards each of these as the constraints let it go."""
        ours, theirs = unit[:, self.movable], self._pool[:, self.movable]
        nearest = ((theirs**2).sum(axis=1) - 2 * ours @ theirs.T).argmin(axis=1)
        inside, outside = unit.copy(), unit
        inside[:, self.movable] = theirs[nearest]
        for _ in range(HALVINGS):
            middle = (inside + outside) / 2
            is_allowed = self.projection.check_strictly(middle)[:, None]
            inside, outside = np.where(is_allowed, middle, inside), np.where(is_allowed, outside, middle)
        return self._axes.snap(inside)

"""Candidates for the models to screen. All are snapped, so that a model judges the design that would be run."""

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.space import Space

NEIGHBOURHOOD = 0.07  # in each coordinate
REDRAW = 0.25  # of the mutations: brings back variables in which the whole population has settled on one value


def snap_candidates(space: Space, unit: Floats) -> Floats:
    """(n, d): allowed designs, each in its canonical form."""
    return space.repair(space.snap(unit) if space.levels.any() or space.known.has_conditions else unit.clip(0, 1))


def draw_axes(shape: tuple[int, ...], share: float | Floats, rng: np.random.Generator) -> Bools:
    """(n, d): each axis with this probability, and at least one in every row."""
    chosen = rng.random(shape) < share
    chosen[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] = True
    return chosen


def mutate_discrete(space: Space, unit: Floats, rate: float, rng: np.random.Generator) -> Floats:
    """(n, d): in this share of rows, about one discrete variable takes a neighbouring value or any other choice."""
    axes = np.flatnonzero(space.levels)
    if not len(axes):
        return unit
    part = unit[:, axes]
    chosen = draw_axes(part.shape, 0.5 / len(axes), rng) & (rng.random((len(unit), 1)) < rate)
    stepped = part + rng.choice([-1, 1], part.shape) / space.levels[axes]
    hopped = unit.copy()
    hopped[:, axes] = np.where(chosen, np.where(space.is_choice[axes], rng.random(part.shape), stepped), part)
    return hopped


def draw_neighbours(space: Space, parents: Floats, rng: np.random.Generator) -> Floats:
    """(n, d): a design close to each parent, in random order."""
    steps = NEIGHBOURHOOD * rng.standard_normal(parents.shape) * ~space.is_choice
    return snap_candidates(space, mutate_discrete(space, rng.permutation(parents) + steps, 0.5, rng))


def draw_around(space: Space, starts: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(count, d): a quarter anywhere in the cube, and the others at all distances from (n, d) starts."""
    shape = (count, space.dim)
    moved = draw_axes(shape, rng.choice([2 / space.dim, 0.5, 1], (count, 1)), rng) & ~space.is_choice
    steps = moved * 10 ** rng.uniform(-2, -0.3, (count, 1)) * rng.standard_normal(shape)
    candidates = mutate_discrete(space, starts[rng.integers(len(starts), size=count)] + steps, 0.4, rng)
    candidates[: count // 4] = rng.random((count // 4, space.dim))
    return snap_candidates(space, candidates)


def breed_offspring(space: Space, parents: Floats, spread: Floats, rng: np.random.Generator) -> Floats:
    """(n, d): a child of each parent, best first, by differential evolution, sparse mutation or uniform crossover."""
    count, dim = parents.shape
    good, first, second = rng.integers(count, size=(3, count))
    pull = parents[good // 3] - parents + parents[first] - parents[second]
    differential = parents + rng.uniform(0.3, 0.9, (count, 1)) * pull
    axes = draw_axes(parents.shape, rng.choice([1 / dim, 3 / dim, 0.5], (count, 1)), rng)
    mutated = parents + axes * spread * 10 ** rng.uniform(-1, 0.7, (count, 1)) * rng.standard_normal(parents.shape)
    mutated = np.where(axes & (rng.random((count, 1)) < REDRAW), rng.uniform(-0.2, 1.2, parents.shape), mutated)
    crossed = np.where(rng.random(parents.shape) < 0.5, parents, parents[first])
    kind = rng.random((count, 1))
    children = np.where(kind < 0.4, differential, np.where(kind < 0.85, mutated, crossed))
    return snap_candidates(space, mutate_discrete(space, children, 0.2, rng))

"""Designs drawn without a model: to start a run, and to use up a finite space."""

import math

import numpy as np

from optserver.core.arrays import Floats, Ints
from optserver.core.history import History
from optserver.core.space import Space

DRAWS = 8  # rounds of random draws, each twice the last, before a space is listed or taken to be used up
MORE_LISTED = 50_000


def latin_hypercube(count: int, dim: int, rng: np.random.Generator) -> Floats:
    """(count, dim): one design in each of `count` equal slices of every axis."""
    return (rng.random((count, dim)).argsort(axis=0) + rng.random((count, dim))) / max(count, 1)


def new_among(space: Space, history: History, unit: Floats) -> Ints:
    """Which of (n, d) stand for designs that are allowed and new, in order; of several alike, the first."""
    points = space.to_points(unit)
    new = history.new_among(points)
    return new[space.allows(points[new])] if space.known.constraints else new


def unseen(space: Space, history: History, count: int, rng: np.random.Generator, taken: Floats | None = None) -> Floats:
    """(count, d): random allowed designs, neither in the history nor among `taken`. Fewer only if no more exist."""
    found = np.empty((0, space.dim)) if taken is None else taken[new_among(space, history, taken)]
    start, end = len(found), len(found) + count

    def add(candidates: Floats) -> Floats:
        joined = np.vstack([found, candidates])
        return joined[new_among(space, history, joined)[:end]]

    for attempt in range(DRAWS):
        if len(found) < end:
            found = add(space.sample(count << attempt, rng))
    if len(found) < end and space.levels.all():
        # Where the known constraints rule designs out, or several are one, more must be listed to find enough.
        is_plain = not (space.known.constraints or space.known.has_conditions)
        found = add(_distinct_designs(space, len(history) + end + (0 if is_plain else MORE_LISTED), rng))
    return found[start:]


def _distinct_designs(space: Space, count: int, rng: np.random.Generator) -> Floats:
    """`count` different designs of a finite space, or all of it, in random order."""
    size = min(math.prod(space.levels.tolist()), 2**62)
    numbers = rng.choice(size, min(count, size), replace=False)
    indices = np.empty((len(numbers), space.dim), dtype=np.int64)
    for axis, levels in enumerate(space.levels):
        numbers, indices[:, axis] = np.divmod(numbers, levels)
    return space.at_levels(indices)

"""Sorts results best first: by front and, within the first front, the least crowded first."""

import numpy as np

from optserver.core.arrays import Floats, Ints
from optserver.core.history import History
from optserver.core.search.ranking import fronts
from optserver.core.surrogate.distances import squared_distances


def rank_rows(history: History, rows: Ints, excesses: Floats) -> tuple[Ints, int]:
    """Rows with a result, best first, and how many share the first rank. Of equals, the later comes first."""
    rows = rows[::-1]
    objectives = history.objectives[rows] / 2  # no range overflows
    order, leaders = sort_best_first(objectives, excesses[rows])
    return rows[order], leaders


def sort_best_first(objectives: Floats, excesses: Floats) -> tuple[Ints, int]:
    """An order by front, in which the least crowded of the first front lead, and the size of that front."""
    standing = fronts(objectives, excesses).astype(float)
    first = np.flatnonzero(standing == 0)
    if objectives.shape[1] > 1 and len(first) > 2:
        standing[first] = -_measure_room(objectives[first])
    return np.argsort(standing, kind="stable"), len(first)


def _measure_room(front: Floats) -> Floats:
    """(n,): the distance to the two nearest others or, on a vast front, the crowding distance. Ends have the most."""
    scaled = (front - front.min(axis=0)) / np.maximum(np.ptp(front, axis=0), 1e-300)
    if front.shape[1] == 2 or len(front) > 300:
        order = scaled.argsort(axis=0, kind="stable")
        gaps = np.empty_like(scaled)
        np.put_along_axis(gaps, order, np.gradient(np.take_along_axis(scaled, order, axis=0), axis=0), axis=0)
        room = gaps.sum(axis=1)
    else:
        room = np.sqrt(np.partition(squared_distances(scaled, scaled), 2, axis=1)[:, :3]).sum(axis=1)
    room[front.argmin(axis=0)] = np.inf
    return room

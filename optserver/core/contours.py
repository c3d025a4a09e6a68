"""The order of points around an airfoil."""

import numpy as np

from optserver.core.arrays import Floats, Ints

LOOP_GAP = 0.1  # of the chord: how far from the tail a loop may start or end
ONE_SIDE = 0.98  # points sorted by x zigzag between two sides only if a loop through them is shorter than this share


def runs_clockwise(points: Floats) -> bool:
    """Whether a loop of (n, 2) goes along its lower side first, against Selig's order."""
    x, y = points.T
    return bool(np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)) < 0)  # twice the signed area


def order_around(points: Floats) -> Ints:
    """(n,): the order that puts (n, 2) points of an airfoil in Selig's loop. Those of one side alone keep theirs."""
    given, x = np.arange(len(points)), points[:, 0]
    steps, nose = np.diff(x), int(x.argmin())
    is_loop = (
        min(x[0], x[-1]) > x.max() - LOOP_GAP * np.ptp(x) and (steps[:nose] <= 0).all() and (steps[nose:] >= 0).all()
    )
    order = given if is_loop or len(points) < 4 else _find_shortest_loop(points)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    if is_sorted and _measure_loop(points[order]) > ONE_SIDE * _measure_loop(points):
        return given
    return order[::-1] if runs_clockwise(points[order]) else order


def _measure_loop(points: Floats) -> float:
    return float(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).sum())


def _find_shortest_loop(points: Floats) -> Ints:
    """The shortest loop along which x falls once and rises once: the bitonic tour of Cormen et al., problem 15-3."""
    by_x = np.argsort(points[:, 0], kind="stable")
    z, count = points[by_x] @ [1, 1j], len(points)
    # With the points up to i placed, lengths[j] is that of the shortest two sides that end in i and in j < i.
    lengths, joined = np.zeros(count), np.zeros(count + 1, dtype=int)
    for i in range(1, count):
        to_next = lengths[:i] + np.abs(z[:i] - z[min(i + 1, count - 1)])
        joined[i + 1] = to_next.argmin()
        lengths[:i] += abs(z[i] - z[min(i + 1, count - 1)])
        lengths[i] = to_next.min()
    on_first = np.zeros(count, dtype=bool)
    side, other_end = True, joined[count]
    for i in range(count - 1, 0, -1):
        on_first[i] = side
        if other_end == i - 1:
            side, other_end = not side, joined[i]
    # The last point closes both sides. It belongs to the one that would otherwise end further from it.
    on_first[-1] = not on_first[-2]
    return np.concatenate([by_x[on_first][::-1], by_x[~on_first]])

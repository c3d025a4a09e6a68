"""What a population's distances say of it (diversity, species), and how faithful a map is to them."""

import numpy as np
from scipy.spatial.distance import cdist

from optserver.core.analysis.ranks import spearman
from optserver.core.arrays import Floats, Ints, Matrix

SAMPLED_ROWS = 2000  # larger maps are judged on this many rows, or on this many pairs:
SAMPLED_PAIRS = 200_000

# A gap parts two species if it is wider than each of these:
GAP_TO_SPACING = 2.0  # × the median step from a point to the next, so that a sparse cloud is one species
GAP_TO_DIVERSITY = 0.35  # × the mean distance, so that chance gaps in a dense cloud don't count
GAP_TO_REFERENCE = 0.1  # × an earlier diversity, so that the fine grain of a collapsed population doesn't count


def diversity(distances: Matrix) -> float:
    """The mean distance between two members."""
    n = len(distances)
    return float(distances.sum(dtype=float)) / max(n * (n - 1), 1)


def species(distances: Matrix, reference: float = 0.0) -> Ints:
    """(n,): each member's species, numbered from the largest, or -1 for one that stands alone.

    Species are the groups that wide gaps part (single linkage). `reference` is the diversity that the run began with.
    """
    order, steps = _spanning_walk(distances)
    spacing = float(np.median(steps[1:])) if len(steps) > 1 else 0.0
    gap = max(GAP_TO_SPACING * spacing, GAP_TO_DIVERSITY * diversity(distances), GAP_TO_REFERENCE * reference)
    groups = np.empty(len(order), dtype=np.int64)
    groups[order] = np.cumsum(steps > gap)
    sizes = np.bincount(groups)
    numbers = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where(sizes[groups] >= min(2, len(order)), numbers[groups], -1)


def _spanning_walk(distances: Matrix) -> tuple[Ints, Floats]:
    """Prim's order of the points and the edge by which each joins. Every single-linkage group is a stretch of it.

    SciPy's `linkage` would need two more copies of half the matrix.
    """
    n = len(distances)
    order, steps = np.zeros(n, dtype=np.int64), np.zeros(n)
    reach, taken = np.full(n, np.inf), np.zeros(n)
    for k in range(1, n):
        taken[order[k - 1]] = np.inf
        np.maximum(np.minimum(reach, distances[order[k - 1]]), taken, out=reach)
        order[k] = reach.argmin()
        steps[k] = reach[order[k]]
    return order, steps


def trustworthiness(distances: Matrix, points: Floats, neighbours: int = 10) -> float:
    """1 if each point's nearest neighbours on the map are its nearest in truth, and 0.5 by chance (Venna and Kaski).

    Tied distances share the best of their ranks.
    """
    n = len(points)
    k = min(neighbours, (n - 1) // 2)
    if k == 0:
        return 1.0
    rows = np.random.default_rng(0).permutation(n)[:SAMPLED_ROWS]
    excess = 0
    for i in rows:
        lengths = cdist(points[i : i + 1], points)[0]
        lengths[i] = np.inf
        shown = np.argpartition(lengths, k)[:k]
        ranks = np.searchsorted(np.sort(distances[i]), distances[i, shown])  # the point itself takes rank 0
        excess += int(np.maximum(ranks - k, 0).sum())
    return 1 - 2 * excess / (len(rows) * k * (2 * n - 3 * k - 1))


def rank_correlation(distances: Matrix, points: Floats) -> float | None:
    """Spearman's correlation of true distances with those on the map; None if either are all equal."""
    n = len(points)
    if n * (n - 1) // 2 <= SAMPLED_PAIRS:
        i, j = np.triu_indices(n, 1)
    else:
        rng = np.random.default_rng(0)
        i = rng.integers(n, size=SAMPLED_PAIRS)
        j = (i + rng.integers(1, n, size=SAMPLED_PAIRS)) % n
    return spearman(distances[i, j], np.hypot(*(points[i] - points[j]).T))

"""The weights of energy C: strong springs between mutual neighbours, and weak ones between all.

Nearness is judged on each point's own scale and must be mutual, so a large cluster has no hold on a small one. Every
point's strong springs then have about the same sum, which gives each the same room on the map, whatever its
cluster's size. The weak springs keep the clusters in order and in view.
"""

import numpy as np

from optserver.core.arrays import Matrix
from optserver.core.diversity.matrix import Singles, in_single_precision
from optserver.core.diversity.triangle import Triangle

SHARPNESS = 6.0  # a spring falls by about e^6 from the nearest neighbour to the last; less lets small clusters merge
NARROWEST = 0.02  # of the last neighbour's distance: the scale of a point whose neighbours are all equally far
TWINS_LEAD = 0.9  # a twin counts as this much nearer than the nearest other design: first, but not the only hold
TOTAL = 0.75  # of each point's strong springs: more keeps clusters tighter, less keeps neighbours truer
STIFFEST = 0.16  # a lone spring w rests at 1/√w: less keeps close pairs from overlapping, but loosens clusters of two
LONELY = 0.1  # springs that add up to less than this are not scaled up, so that an outlier lies apart
FAINTEST = 16.0  # caps the falloff at 16^-16, clear of subnormal numbers, which are slow


def springs(distances: Matrix, neighbours: int, cohesion: float) -> Triangle:
    """The symmetric weights, for (n, n) distances of any scale."""
    n = len(distances)
    largest = distances.max() or 1.0
    weights, scales, total = Triangle.empty(n), np.empty((2, n), dtype=np.float32), 0.0
    for rows in weights.bands:
        scaled = in_single_precision(distances[rows], largest)
        total += float(scaled.sum(axis=1).sum(dtype=float))
        scales[:, rows] = _own_scales(scaled, min(neighbours, (n + 1) // 3))
    mean = np.float32(total / max(n * (n - 1), 1) or 1.0)
    for rows, block in weights.blocks():
        nearest, rate = scales[:, : rows.stop]
        scaled = in_single_precision(distances[rows, : rows.stop], largest)
        block[:] = _mutual_nearness(scaled, nearest, rate, rows)
        np.fill_diagonal(block[:, rows], 0)
    share = TOTAL / 2 / (weights.row_sums() + np.float32(LONELY))
    for rows, block in weights.blocks():
        weak = 2 * mean / (in_single_precision(distances[rows, : rows.stop], largest) + mean)
        weak *= weak
        strong = block * (share[rows, None] + share[: rows.stop])
        block[:] = strong / (1 + strong * np.float32(1 / STIFFEST)) + weak * weak * np.float32(cohesion / n)
    return weights


def _own_scales(block: Singles, k: int) -> Singles:
    """(2, rows): each row's distance to its nearest other design, and how fast nearness then falls. Spoils `block`."""
    same = block <= 1e-12
    block[same] = 1
    block.partition(k, axis=1)
    nearest, last = block[:, : k + 1].min(axis=1), block[:, k]
    if np.count_nonzero(same) > len(block):
        nearest[same.sum(axis=1) > 1] *= TWINS_LEAD
    return np.array([nearest, SHARPNESS / np.maximum(last - nearest, NARROWEST * last)])


def _mutual_nearness(block: Singles, nearest: Singles, rate: Singles, rows: slice) -> Singles:
    """(1 + z/16)^-16, an exponential with a longer tail, of the mean z of each pair's two views of its distance."""
    both = np.maximum(block - nearest[rows, None], 0) * rate[rows, None] + np.maximum(block - nearest, 0) * rate
    nearness = 1 / np.minimum(1 + both / 32, FAINTEST)
    for _ in range(4):
        nearness *= nearness
    return nearness

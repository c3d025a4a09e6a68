"""Artificial species: the cluster generator of Drchal and Šnorek (section 5.1), and a test of a map against it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from optserver.core.arrays import Bools, Floats, Ints

Interval = tuple[float, float]

COARSE: tuple[Interval, Interval] = ((0.1, 0.1), (0.9, 0.9))
RANDOMIZED: tuple[Interval, Interval] = ((0.1, 0.5), (0.5, 0.9))


def clusters(sizes: Sequence[int], inside: Interval, between: Interval, seed: int = 0) -> tuple[Floats, Ints]:
    """Eq. 11: (n, n) distances, uniform in `inside` within a cluster and in `between` across; and their labels."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    distances = np.zeros((len(labels), len(labels)))
    for i, label in enumerate(labels):
        low, high = np.where((labels[:i] == label)[:, None], inside, between).T
        distances[i, :i] = distances[:i, i] = rng.uniform(low, high)
    return distances, labels


def whole(points: Floats, labels: Ints, neighbours: int = 10) -> Bools:
    """For each cluster: whether every member's nearest points on the map, up to `neighbours`, are its fellows."""
    tree = KDTree(points)
    verdicts = []
    for label, size in zip(*np.unique(labels, return_counts=True), strict=True):
        _, nearest = tree.query(points[labels == label], k=min(neighbours + 1, size))
        verdicts.append((labels[nearest] == label).all())
    return np.array(verdicts)

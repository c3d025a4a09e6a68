"""How far down each other's list of neighbours two designs stand. Energy C keeps such pairs from lying together.

Ranks, unlike distances, mean the same in the dense heart of a converged run and among its first, scattered designs.
They are counted in a few quantiles only, which is many times faster than sorting every row and maps as well.
"""

import numpy as np

from optserver.core.arrays import Matrix
from optserver.core.diversity.matrix import in_single_precision
from optserver.core.diversity.triangle import Triangle

QUANTILES = 12
SAMPLED_COLUMNS = 128  # at least, from which a row's quantiles are taken


def measure_remoteness(distances: Matrix) -> Triangle:
    """For each pair, from 0 to 2 × (QUANTILES - 1): the quantile of each in the other's row of distances, added up."""
    n, largest = len(distances), distances.max() or 1.0
    remoteness, stride = Triangle.empty(n, np.uint8), max(n // SAMPLED_COLUMNS, 1)
    borders = np.empty((QUANTILES - 1, n), dtype=np.float32)
    for rows, block in remoteness.blocks():
        sample = np.sort(in_single_precision(distances[rows, ::stride], largest), axis=1)
        borders[:, rows] = sample[:, (np.arange(1, QUANTILES) * sample.shape[1] - 1) // QUANTILES].T
        scaled = in_single_precision(distances[rows, : rows.stop], largest)
        block[:] = 0
        for border in borders:
            block += (scaled > border[rows, None]).view(np.uint8)
            block += (scaled > border[: rows.stop]).view(np.uint8)
    return remoteness

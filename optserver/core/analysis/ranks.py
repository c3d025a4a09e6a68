"""Spearman's correlation, without scipy.stats, whose import takes longer than most maps."""

import numpy as np

from optserver.core.arrays import Floats, Matrix


def spearman(first: Matrix, second: Matrix) -> float | None:
    """Of two (n,) arrays; None if either has all its values alike."""
    if len(first) < 2 or first.min() == first.max() or second.min() == second.max():
        return None
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _ranks(values: Matrix) -> Floats:
    """Ties share their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]

"""Fewer of many rows."""

import numpy as np

from optserver.core.arrays import Ints


def thinned(rows: Ints, most: int) -> Ints:
    """At most this many, evenly spread from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]

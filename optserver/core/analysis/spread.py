"""The median and the quartiles of several runs' convergence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optserver.core.arrays import Floats, Ints

STATIONS = 100


@dataclass(frozen=True)
class Convergence:
    """One run's quality as steps, lower being better."""

    calls: Ints
    values: Floats
    reach: int
    """The number of solver calls up to which it is known."""


@dataclass(frozen=True)
class Spread:
    calls: Ints
    runs: Ints
    """How many runs have got that far; the quartiles are of those alone."""
    quartiles: Floats
    """(3, stations)"""


def stations(reach: int) -> Ints:
    return np.unique(np.ceil(np.linspace(0, reach, STATIONS + 1)).astype(np.int64))[1:]


def spread(traces: Sequence[Convergence], worst: float) -> Spread:
    """Before its first step a run counts as `worst`, which may be infinite: leaving it out would flatter the rest."""
    calls = stations(max((trace.reach for trace in traces), default=0))
    values = np.full((len(traces), len(calls)), np.nan)
    for row, trace in zip(values, traces, strict=True):
        known = calls <= trace.reach
        row[known] = np.r_[worst, trace.values][np.searchsorted(trace.calls, calls[known], side="right")]
    values.sort(axis=0)
    counts = (~np.isnan(values)).sum(axis=0)
    # By hand, since np.quantile makes NaN of a finite value that has an infinite neighbour.
    places = np.outer([0.25, 0.5, 0.75], counts - 1)
    below, above = (np.take_along_axis(values, end(places).astype(np.int64), axis=0) for end in (np.floor, np.ceil))
    with np.errstate(invalid="ignore", over="ignore"):
        between = np.where(np.isinf(above), above, below * (1 - places % 1) + above * (places % 1))
    return Spread(calls, counts, np.where(below == above, below, between))

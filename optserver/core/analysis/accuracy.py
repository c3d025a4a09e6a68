"""How well predictions matched the results that followed them."""

from dataclasses import dataclass

import numpy as np

from optserver.core.analysis.ranks import spearman
from optserver.core.arrays import Floats, Ints

LEAST_WINDOW = 10  # results; a rank correlation of fewer says next to nothing
MOST_WINDOWS = 30


@dataclass(frozen=True)
class AccuracyWindow:
    """A stretch of consecutive results."""

    first: int
    last: int
    """Evaluations' numbers."""
    count: int
    error: float
    """The median distance of a prediction from its result."""
    spread: float
    """The median distance of a result from the window's median: the error of knowing nothing of the design."""
    rank_correlation: float | None
    """Spearman's; None if the predictions or the results are all alike."""


def accuracy_over_time(numbers: Ints, predicted: Floats, exact: Floats) -> list[AccuracyWindow]:
    """All are (n,). Rows that lack a prediction or a result are passed over; too few give no window."""
    rows = np.flatnonzero(np.isfinite(predicted) & np.isfinite(exact))
    count = min(len(rows) // LEAST_WINDOW, MOST_WINDOWS)
    parts = np.array_split(rows, count) if count else []
    return [_window(numbers[part], predicted[part], exact[part]) for part in parts]


def _window(numbers: Ints, predicted: Floats, exact: Floats) -> AccuracyWindow:
    return AccuracyWindow(
        first=int(numbers[0]),
        last=int(numbers[-1]),
        count=len(numbers),
        error=_median_distance(predicted, exact),
        spread=_median_distance(exact, np.sort(exact)[len(exact) // 2]),
        rank_correlation=spearman(predicted, exact),
    )


def _median_distance(a: Floats, b: Floats) -> float:
    with np.errstate(over="ignore"):
        return float(np.nan_to_num(np.median(abs(a - b))))

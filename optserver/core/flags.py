"""How a flag such as `converged`, or a status code, is told by its results. NaN is a result that lacks it."""

import numpy as np

from optserver.core.arrays import Floats

FEWEST_ALIKE = 3  # results with one value, before that is taken to be no coincidence
MOST_CODES = 5


def count_distinct(values: Floats) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def count_known(values: Floats) -> int:
    return int((~np.isnan(values)).sum())


def is_constant(values: Floats) -> bool:
    return count_distinct(values) <= 1


def repeats_one_value(values: Floats) -> bool:
    return count_known(values) >= FEWEST_ALIKE and is_constant(values)


def repeats_few_values(values: Floats) -> bool:
    return 1 < count_distinct(values) <= min(MOST_CODES, count_known(values) / FEWEST_ALIKE)

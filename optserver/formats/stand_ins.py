"""Rows whose numbers stand in for a failure, as those of Dakota's `failure_capture recover` do."""

from collections import Counter

import numpy as np

from optserver.core.arrays import Bools, Floats

GAP = 100  # how many times larger than every other result a value must be to be far from them
MOST_CANDIDATES = 20  # tables of whole numbers have many rows that could be stand-ins; the commonest are looked at


def find_stand_ins(values: Floats, is_dakota: bool) -> tuple[Bools, Bools]:
    """Of (n, outputs), one row a design: which rows are stand-ins, and which others may be.

    A marker such as 999 is one. So are whole numbers beyond the range of the other results, with two of three signs:
    a far value or a lone -1, the same value in every output, and the same row for several designs. One sign is not
    enough, since results too can be far out, or equal.
    """
    certain, possible = np.zeros((2, len(values)), dtype=bool)
    for column in values.T:
        for extreme in {column.min(initial=0), column.max(initial=0)}:
            certain |= (column == extreme) & _is_marker(extreme, column[np.abs(column) != abs(extreme)])
    whole = (values == np.round(values)).all(axis=1) & ~certain
    for row, count in Counter(map(tuple, values[whole].tolist())).most_common(MOST_CANDIDATES):
        is_same = (values == row).all(axis=1)
        others = values[~is_same & ~certain]
        signs = _count_signs(np.array(row), others, count > 1, is_dakota) if len(others) else 0
        certain |= is_same & (signs > 1)
        possible |= is_same & (signs == 1 < count)
    return certain, possible


def _is_marker(value: float, others: Floats) -> bool:
    """Nines such as -999 among fractions. Far from the others, also a power of ten from 1e9, or anything from 1e30."""
    size, digits = abs(value), f"{abs(value):.9e}".partition("e")[0].replace(".", "").rstrip("0")
    is_far = len(others) > 0 and size / GAP >= np.abs(others).max()
    if size >= 999 and set(digits) == {"9"} and len(digits) > 2:
        return bool(is_far or (value % 1 == 0 and (others % 1).any()))
    return bool(is_far and (size >= 1e30 or (size >= 1e9 and digits == "1")))


def _count_signs(row: Floats, others: Floats, is_repeated: bool, is_dakota: bool) -> int:
    least, largest = others.min(axis=0), np.abs(others).max(axis=0)
    is_far = ((np.abs(row) / GAP >= largest) & (largest > 0)) | ((row == -1) & (least > 0))
    is_beyond = ((row < least) | (row > others.max(axis=0))) & (others != np.round(others)).any(axis=0)
    if not (is_far | is_beyond).any():
        return 0
    # Outputs can all be 0, as without a load. Dakota's stand-ins are any numbers, but always the same ones.
    is_filler = len(row) > 1 and ((row[0] != 0 and (row == row[0]).all()) or (is_dakota and is_repeated))
    return int(is_far.any()) + int(is_filler) + is_repeated

"""Rows whose numbers stand in for a failure, as those of Dakota's `failure_capture recover` do."""

from collections import Counter

import numpy as np

from optserver.core.arrays import Bools, Floats

GAP = 100  # how many times larger than every other result a value must be to be far from them
MOST_CANDIDATES = 20  # tables of whole numbers have many rows that could be stand-ins; the commonest are looked at


def find_stand_ins(values: Floats, is_dakota: bool) -> tuple[Bools, Bools]:
    """Of (n, outputs), one row a design: which rows are stand-ins, and which others may be.

    A stand-in is made of whole numbers beyond the range of the other results. One sign of it is not enough, since
    results can be far out, or equal. It takes two: a marker such as 999, a far value or a lone -1, the same value in
    every output, or the same row for several designs.
    """
    certain, possible = np.zeros((2, len(values)), dtype=bool)
    for column in values.T:
        sizes = np.abs(column)
        largest = sizes.max(initial=0)
        others = sizes[sizes < largest]
        if len(others) and largest / GAP >= others.max() and _is_marker(largest):
            certain |= sizes == largest
    whole = (values == np.round(values)).all(axis=1) & ~certain
    for row, count in Counter(map(tuple, values[whole].tolist())).most_common(MOST_CANDIDATES):
        is_same = (values == row).all(axis=1)
        others = values[~is_same & ~certain]
        signs = _count_signs(np.array(row), others, count > 1, is_dakota) if len(others) else 0
        certain |= is_same & (signs > 1)
        possible |= is_same & (signs == 1 < count)
    return certain, possible


def _is_marker(size: float) -> bool:
    """All nines from 999, a power of ten from 1e9, or anything from 1e30."""
    digits = f"{size:.9e}".partition("e")[0].replace(".", "").rstrip("0")
    return size >= 1e30 or (size >= 1e9 and digits == "1") or (size >= 999 and set(digits) == {"9"} and len(digits) > 2)


def _count_signs(row: Floats, others: Floats, is_repeated: bool, is_dakota: bool) -> int:
    least, largest = others.min(axis=0), np.abs(others).max(axis=0)
    is_far = ((np.abs(row) / GAP >= largest) & (largest > 0)) | ((row == -1) & (least > 0))
    is_beyond = ((row < least) | (row > others.max(axis=0))) & (others != np.round(others)).any(axis=0)
    if not (is_far | is_beyond).any():
        return 0
    # Outputs can all be 0, as without a load. Dakota's stand-ins are any numbers, but always the same ones.
    is_filler = len(row) > 1 and ((row[0] != 0 and (row == row[0]).all()) or (is_dakota and is_repeated))
    return int(is_far.any()) + int(is_filler) + is_repeated

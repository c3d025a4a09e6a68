"""The check that every distance matrix passes, and a way to walk a large one without a second copy."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optserver.core import limits
from optserver.core.arrays import Matrix
from optserver.core.errors import InputError

Singles = NDArray[np.float32]

BLOCK_CELLS = 1 << 16  # a block and its temporaries stay in the processor's cache
TILE = 256
ROUNDING = 1e-6  # of the largest distance: what single precision or six printed digits may leave between d_ij and d_ji


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    height = max(1, BLOCK_CELLS // max(columns, 1))
    return (slice(top, min(top + height, rows)) for top in range(0, rows, height))


def tiles(n: int) -> Iterator[tuple[slice, slice]]:
    """Rows and columns of squares that cover the diagonal of an (n, n) matrix and all above it."""
    for top in range(0, n, TILE):
        for left in range(top, n, TILE):
            yield slice(top, top + TILE), slice(left, left + TILE)


def in_single_precision(block: Matrix, largest: float) -> Singles:
    """As shares of the largest distance, which single precision can hold whatever their scale."""
    return (block / largest).astype(np.float32, copy=False)


def check_size(points: int) -> None:
    if points > limits.MAP_POINTS:
        raise InputError(f"a map holds at most {limits.MAP_POINTS:,} points, not {points:,}")


def checked(distances: ArrayLike, names: Sequence[str] | None = None) -> Matrix:
    """The (n, n) matrix, not copied if it is an array of floats. An error names a cell by `names`, else by index."""
    matrix = _square(distances)

    def cell(i: int, j: int) -> str:
        place = f"row {names[i]}, column {names[j]}" if names else f"distances[{i}, {j}] (row {i}, column {j})"
        return f"{place} is {matrix[i, j]:.10g}"

    largest = matrix.max()
    if not (np.isfinite(largest) and matrix.min() >= 0):
        i, j = divmod(int((~np.isfinite(matrix) | (matrix < 0)).argmax()), len(matrix))
        rule = "cannot be negative" if np.isfinite(matrix[i, j]) else "must be finite"
        raise InputError(f"{cell(i, j)}: a distance {rule}")
    i = int(matrix.diagonal().argmax())
    if matrix[i, i] > ROUNDING * largest:
        raise InputError(f"{cell(i, i)}: the diagonal must be 0, each point's distance from itself")
    for rows, columns in tiles(len(matrix)):
        gaps = np.abs(matrix[rows, columns] - matrix[columns, rows].T)
        if gaps.max() > ROUNDING * largest:
            i, j = np.argwhere(gaps > ROUNDING * largest)[0] + (rows.start, columns.start)
            raise InputError(f"{cell(i, j)} but {cell(j, i)}: the matrix must be symmetric")
    return matrix


def _square(distances: ArrayLike) -> Matrix:
    if isinstance(distances, list | tuple):
        check_size(len(distances))
        for i, row in enumerate(distances):
            if isinstance(row, list | tuple | np.ndarray) and len(row) != len(distances):
                raise InputError(
                    f"the matrix must be square: it has {len(distances)} rows, but row {i} has {len(row)} cells"
                )
    matrix = np.asarray(distances)
    if matrix.size == 0:
        raise InputError("the distance matrix is empty: a map needs at least one point")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the distance matrix must be square, but its shape is {matrix.shape}")
    check_size(len(matrix))
    if matrix.dtype.kind not in "fiub":
        for (i, j), value in np.ndenumerate(matrix.astype(object)):
            try:
                float(value)
            except (TypeError, ValueError):
                raise InputError(f"distances[{i}, {j}] (row {i}, column {j}) is {value!r}: not a number") from None
    return matrix if matrix.dtype in (np.float32, np.float64) else matrix.astype(float)

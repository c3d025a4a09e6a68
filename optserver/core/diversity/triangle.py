"""Half of a symmetric matrix. For a large map, fresh memory can cost more time than the arithmetic done in it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from optserver.core.arrays import Ints, Matrix
from optserver.core.diversity.matrix import row_blocks


@dataclass(frozen=True)
class Triangle:
    """Each block of rows, as far as the block's own last column. A small matrix is one block, and so is whole."""

    cells: Matrix
    """Flat: cell (i, j) is at `starts[i] + j`."""
    starts: Ints
    bands: tuple[slice, ...]
    """The rows of each block."""

    @classmethod
    def empty(cls, n: int, kind: DTypeLike = np.float32) -> "Triangle":
        bands = tuple(row_blocks(n, n))
        widths = np.repeat([rows.stop for rows in bands], [rows.stop - rows.start for rows in bands])
        return cls(np.empty(widths.sum(), dtype=kind), np.cumsum(widths) - widths, bands)

    @classmethod
    def whole(cls, matrix: Matrix) -> "Triangle":
        return cls(matrix.ravel(), np.arange(len(matrix)) * len(matrix), (slice(0, len(matrix)),))

    def square(self) -> Matrix:
        """(n, n), of a triangle that is whole."""
        return self.cells.reshape(len(self.starts), len(self.starts))

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Rows, and a view of their cells: (rows, rows.stop)."""
        for rows in self.bands:
            size = (rows.stop - rows.start) * rows.stop
            yield rows, self.cells[self.starts[rows.start] :][:size].reshape(-1, rows.stop)

    def row_sums(self) -> Matrix:
        """(n,), of the full matrix."""
        sums = np.zeros(len(self.starts), dtype=self.cells.dtype)
        for rows, block in self.blocks():
            sums[rows] += block.sum(axis=1)
            sums[: rows.start] += block[:, : rows.start].sum(axis=0)
        return sums

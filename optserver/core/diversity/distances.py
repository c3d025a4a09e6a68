"""How far apart the members of a population are: by genotype, by phenotype, or as their owner says."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from optserver.core.arrays import Floats, Matrix
from optserver.core.curves import Curve
from optserver.core.diversity.matrix import tiles
from optserver.core.space import Space

Metric = Literal["cityblock", "euclidean", "chebyshev", "given"]

CURVE_STATIONS = 128  # at which curves are compared
SKETCH_NUMBERS = 128  # a member, at most, for a browser
SKETCH_PIVOTS = 32


@dataclass(frozen=True)
class PointSet:
    features: Matrix
    """(n, k) coordinates; or, if the metric is "given", the (n, n) distances themselves."""
    metric: Metric

    def __len__(self) -> int:
        return len(self.features)

    def distances_from(self, rows: ArrayLike | slice) -> Matrix:
        """(rows, n)"""
        chosen = self.features[rows]  # type: ignore[index]
        return chosen if self.metric == "given" else cdist(chosen, self.features, self.metric)

    def distances(self) -> Matrix:
        """(n, n), in single precision if computed here, which halves the memory of the largest maps."""
        if self.metric == "given":
            return self.features
        matrix = np.empty((len(self), len(self)), dtype=np.float32)
        for rows, columns in tiles(len(self)):
            tile = cdist(self.features[rows], self.features[columns], self.metric).astype(np.float32)
            matrix[rows, columns], matrix[columns, rows] = tile, tile.T
        return matrix

    def sketch(self) -> "PointSet":
        """A few numbers a member from which to compute any row of distances: exactly if there are few features.

        Otherwise they are the distances to some far-apart members, whose largest difference is a lower bound.
        """
        if self.metric != "given" and self.features.shape[1] <= SKETCH_NUMBERS:
            return self
        columns = [self.distances_from([0])[0]]
        while len(columns) < min(SKETCH_PIVOTS, len(self) // 2):
            columns.append(self.distances_from([np.min(columns, axis=0).argmax()])[0])
        return PointSet(np.column_stack(columns), "chebyshev")


def genotypes(space: Space, unit: Floats) -> PointSet:
    """Manhattan distance in the unit cube, as a mean over the variables. Any two choices are a whole range apart."""
    columns, axes = space.features(unit)
    return PointSet(columns * np.where(space.is_choice[axes], np.sqrt(0.5), 1) / max(space.dim, 1), "cityblock")


def weighted_genotypes(space: Space, unit: Floats) -> PointSet:
    """The importance-weighted norm of Giotis, Giannakoglou and Périaux, scaled so that the cube's diagonal is 1."""
    columns, axes = space.features(unit)
    return PointSet(columns * np.sqrt(space.importance[axes] / space.importance.sum()), "euclidean")


def in_ranges(values: Floats, reference: Floats) -> PointSet:
    """Euclidean distance between (n, k) values, each column measured in the range that it has in `reference`."""
    if not len(reference):
        reference = np.zeros((1, values.shape[1]))
    low, high = reference.min(axis=0) / 2, reference.max(axis=0) / 2  # halved, so that no difference overflows
    with np.errstate(over="ignore"):
        scaled = (values / 2 - low) / np.where(high > low, high - low, np.where(high, np.abs(high), 1))
    return PointSet(np.clip(scaled, -1e15, 1e15), "euclidean")


def shapes(curves: Sequence[Curve]) -> PointSet:
    """The root mean square difference of y between curves, each read at the same shares of its own points."""
    stations = np.linspace(0, 1, CURVE_STATIONS)
    rows = np.array([np.interp(stations, np.linspace(0, 1, len(curve.y)), curve.y) for curve in curves])
    return PointSet(np.clip(rows.reshape(-1, CURVE_STATIONS), -1e15, 1e15) / np.sqrt(CURVE_STATIONS), "euclidean")

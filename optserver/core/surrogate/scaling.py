"""From a design's features to the coordinates x that the kernel sees; eq. 1 of docs/auto.md."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.space import Space

LEAST_RATIO = 1.5  # of a variable's bounds: within a narrower range its logarithm is as good as linear
MOST_CLASS_WEIGHT = 1.5  # the most that a user's class says of the logarithm of a variable's length scale


@dataclass(frozen=True)
class InputTransform:
    """A guess at the coordinates in which an output is simple. The marginal likelihood chooses among such guesses."""

    offsets: Floats
    """(k,): a positive entry o takes log(feature + o), the logarithm of the variable itself; 0 leaves the feature."""
    factors: Floats
    """(k,): the stretch that the user's importance classes ask for."""

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(np.zeros(width), np.ones(width))

    def apply(self, points: Floats) -> tuple[Floats, Floats]:
        """(n, k) features with the cube mapped onto itself, and the derivative of each."""
        if not self.offsets.any():
            return points, np.ones(points.shape)
        logged = self.offsets > 0
        offsets = np.where(logged, self.offsets, 1)
        shifted, span = np.maximum(points / offsets + 1, 0.01), np.log1p(1 / offsets)
        return np.where(logged, np.log(shifted) / span, points), np.where(logged, 1 / (shifted * offsets * span), 1)


def list_transforms(space: Space) -> list[InputTransform]:
    """The identity first. Sizes often act as powers, which are linear in logarithms; classes may be right or wrong."""
    axes = space.features(np.zeros((1, space.dim)))[1]
    offsets = np.zeros(space.dim)
    for axis, variable in enumerate(space.variables):
        lower, upper = variable.bounds
        if variable.type != "choice" and not variable.log and 0 < LEAST_RATIO * lower <= upper:
            offsets[axis] = max(lower / (upper - lower), 1e-3)
    classes = np.log(space.importance) / 2
    factors = np.exp((classes - np.median(classes)).clip(-MOST_CLASS_WEIGHT, MOST_CLASS_WEIGHT))[axes]
    plain = InputTransform.identity(len(axes))
    all_offsets = [plain.offsets, offsets[axes]][: 1 + int(offsets.any())]
    all_factors = [plain.factors, factors / np.sqrt((factors**2).mean())][: 1 + int(np.ptp(factors) > 0)]
    return [InputTransform(*pair) for pair in product(all_offsets, all_factors)]


@dataclass(frozen=True)
class Scaling:
    """Coordinates in which the training points are centred and of size 1."""

    transform: InputTransform
    centre: Floats
    spread: Floats
    slopes: Floats
    """(k,): of the coordinates by the features, at the centre."""

    @classmethod
    def around(cls, points: Floats, centre: Floats, transform: InputTransform | None = None) -> Self:
        """For (n, k) training points. Without a transform, all coordinates are scaled alike."""
        chosen = transform or InputTransform.identity(len(centre))
        (middle,), (slopes,) = chosen.apply(centre[None])
        squares = ((chosen.apply(points)[0] - middle) ** 2).mean(axis=0)
        squares = squares + 0.1 * squares.mean() if transform else np.full(len(centre), squares.mean())
        spread = np.sqrt(squares + 1e-24) / chosen.factors
        return cls(chosen, middle, spread, slopes / spread)

    def apply(self, points: Floats) -> Floats:
        return self.apply_with_slopes(points)[0]

    def apply_with_slopes(self, points: Floats) -> tuple[Floats, Floats]:
        transformed, slopes = self.transform.apply(points)
        return (transformed - self.centre) / self.spread, slopes / self.spread

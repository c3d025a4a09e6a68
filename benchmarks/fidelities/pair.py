"""The form of a problem with a cheap model beside its true one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

COST = 0.1  # of the cheap model
BUDGET = 48

Model = Callable[[np.ndarray], list[float]]
"""From a design to its objectives, all minimized, and then its constraints, which hold up to 0."""


@dataclass
class Pair:
    bounds: list[tuple[float, float]]
    fine: Model
    coarse: Model
    constraints: int = 0
    reference: tuple[float, ...] = ()  # of the hypervolume, with several objectives
    misleads: bool = False

    @property
    def objectives(self) -> int:
        return len(self.reference) or 1


def by_flag(bounds: list[tuple[float, float]], model: Callable[[np.ndarray, bool], list[float]], **keys) -> Pair:
    """Of one function, whose second argument says whether to be coarse."""
    return Pair(bounds, lambda x: model(x, False), lambda x: model(x, True), **keys)

"""The model of an objective that is a formula of variables only: it is exact, and needs no results."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from optserver.core.arrays import Floats
from optserver.core.space import Space
from optserver.core.surrogate.warps import HUGE, Warp

STEP = 1e-7  # of a finite difference, in the cube
STD = 1e-4  # of the objective's typical size: an acquisition function divides by it


@dataclass(frozen=True)
class FormulaModel:
    space: Space
    objective: int
    scale: float
    metric: Floats
    warp: Warp = field(default_factory=Warp)
    betas: tuple[float, ...] = (0.0,)
    noise_std: float = 0.0

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        axes = self.space.features(np.zeros((1, self.space.dim)))[1]
        unit = points[:, np.searchsorted(axes, np.arange(self.space.dim))]
        for axis in np.flatnonzero(self.space.is_choice):
            unit[:, axis] = (points[:, axes == axis].argmax(axis=1) + 0.5) / self.space.levels[axis]
        values = self.space.known_objectives(unit)[:, self.objective] / self.scale
        return np.nan_to_num(values, nan=HUGE).clip(-HUGE, HUGE), np.full(len(points), STD)

    def predict_covariance(self, a: Floats, b: Floats) -> Floats:
        return np.zeros((len(a), len(b)))

    def differentiate(self, point: Floats) -> tuple[float, Floats, float, Floats]:
        steps = np.where(point < 0.5, STEP, -STEP)
        values = self.predict(np.vstack([point, point + np.diag(steps)]))[0]
        return values[0], (values[1:] - values[0]) / steps, STD, np.zeros(len(point))

    def condition_on_pending(self, points: Floats) -> Self:
        return self

    def measure_roughness(self, point: Floats, rng: np.random.Generator) -> float:
        return 0.25

"""What a network says of one output: a number on a warped scale, or the distance of a whole curve from its target."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from optserver.core.arrays import Floats
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.warps import PowerWarp, Warp


@dataclass(frozen=True)
class Response:
    """An objective. Its levels are values under `warp`."""

    process: GaussianProcess
    warp: Warp

    def level(self, points: Floats, beta: float = 0) -> Floats:
        """(n,): the prediction less this many of its standard errors."""
        if not beta:
            return self.process.mean(points)[:, 0]
        mean, error = self.predict(points)
        return mean - beta * error

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """(n,) levels and their standard errors."""
        mean, error = self.process.predict(points)
        return mean[:, 0], error

    def slope(self, point: Floats, beta: float) -> tuple[float, Floats]:
        """`level` at one point, and its gradient."""
        mean, jacobian, error, by_error = self.process.slopes(point, bool(beta))
        return mean[0] - beta * error, jacobian[0] - beta * by_error

    def condition_on_pending(self, points: Floats) -> Self:
        return replace(self, process=self.process.condition_on_pending(points)) if len(points) else self


CURVE_DOUBT = 0.3  # the share of a curve's error that may be hoped to point towards the target


@dataclass(frozen=True)
class CurveResponse(Response):
    """The network predicts curve minus target, in any orthonormal basis. A level is the length of that.

    Where the network is nearly linear, a descent on it is a Gauss-Newton step.
    """

    @classmethod
    def of(cls, process: GaussianProcess, unit: float) -> Self:
        """`unit` is the objective's value at which the network's outputs have a length of 1."""
        return cls(process, PowerWarp(0.0, 4 * unit, 0.5, floor=0.0))

    def discounting(self, strength: float) -> Self:
        """Levels that count each part of the curve for less, the worse the network predicts it.

        Its errors mostly have a few shapes, which drown what the rest of the curve says of the weaker variables. This
        is generalized least squares, with the errors' covariance taken from the training results.
        """
        if not strength:
            return self
        misses = np.divide(*self.process.left_out())
        spread, axes = np.linalg.eigh(misses.T @ misses)
        shares = spread.clip(0) / (spread.sum() + 1e-300)
        return replace(self, process=self.process.mixed(axes / np.sqrt(1 + strength * shares)))

    def level(self, points: Floats, beta: float = 0) -> Floats:
        if not beta:
            return np.linalg.norm(self.process.mean(points), axis=1)
        return super().level(points, beta)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        mean, error = self.process.predict(points)
        return np.linalg.norm(mean, axis=1), CURVE_DOUBT * error

    def slope(self, point: Floats, beta: float) -> tuple[float, Floats]:
        mean, jacobian, error, by_error = self.process.slopes(point, bool(beta))
        length, hope = np.sqrt(mean @ mean + 1e-200), beta * CURVE_DOUBT
        return float(length - hope * error), mean @ jacobian / length - hope * by_error


@dataclass(frozen=True)
class ConstraintResponse:
    """One or more constraints that share a network. An excess is on the network's scale; at most 0 is feasible."""

    process: GaussianProcess
    thresholds: Floats
    wariness: float = 0.0
    """Standard errors that are added to every prediction."""

    def excess(self, points: Floats, caution: float = 0) -> Floats:
        """(n,): the worst prediction plus this many standard errors."""
        if not caution + self.wariness:
            return (self.process.mean(points) - self.thresholds).max(axis=1)
        mean, error = self._predict(points)
        return mean + caution * error

    def chance(self, points: Floats) -> Floats:
        """(n,): of being feasible."""
        mean, error = self._predict(points)
        return ndtr(-mean / error)

    def slopes(self, point: Floats, caution: float) -> tuple[Floats, Floats]:
        """Each constraint's excess at one point, and their Jacobian."""
        caution += self.wariness
        mean, jacobian, error, by_error = self.process.slopes(point, bool(caution))
        caution /= np.sqrt(len(mean))
        return mean - self.thresholds + caution * error, jacobian + caution * by_error

    def _predict(self, points: Floats) -> tuple[Floats, Floats]:
        mean, error = self.process.predict(points)
        error = error / np.sqrt(len(self.thresholds))
        return (mean - self.thresholds).max(axis=1) + self.wariness * error, error

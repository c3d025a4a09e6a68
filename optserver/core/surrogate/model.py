"""What the search asks of a model of one output, and the models that a Gaussian process gives."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.special import erfcx, log_ndtr

from optserver.core.arrays import Floats
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.warps import PowerWarp, Warp

PROBE = 0.06  # the step, in each coordinate, at which roughness is judged
CURVE_HOPE = 0.3  # the share of a curve's error that may be hoped to point towards the target


class Model(Protocol):
    """Of an objective. Points are features, and predictions are on the scale of `warp`, where errors are normal."""

    @property
    def warp(self) -> Warp: ...

    @property
    def metric(self) -> Floats:
        """(k,) or (k, k): stretches steps so that equal lengths change the output about equally."""

    @property
    def betas(self) -> tuple[float, ...]:
        """The β of eq. 12 that suit a search far from the known results."""

    @property
    def noise_std(self) -> float:
        """Of one result."""

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """(n,) means and standard deviations."""

    def predict_covariance(self, a: Floats, b: Floats) -> Floats:
        """(len(a), len(b))"""

    def differentiate(self, point: Floats) -> tuple[float, Floats, float, Floats]:
        """At one point: the mean, its gradient, the standard deviation and its gradient."""

    def condition_on_pending(self, points: Floats) -> Self:
        """The model if these designs turn out as predicted."""

    def measure_roughness(self, point: Floats, rng: np.random.Generator) -> float:
        """The output's change over a quarter of a step, divided by that over a whole one: 1/4 if it is smooth."""


@dataclass(frozen=True)
class ScalarModel:
    process: GaussianProcess
    warp: Warp
    betas: tuple[float, ...] = (0.0, 0.5, 1.0)

    @property
    def metric(self) -> Floats:
        return self.process.metric

    @property
    def noise_std(self) -> float:
        return self.process.noise_std

    def predict_covariance(self, a: Floats, b: Floats) -> Floats:
        return self.process.covariance(a, b)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        mean, std = self.process.predict(points)
        return mean[:, 0], std

    def differentiate(self, point: Floats) -> tuple[float, Floats, float, Floats]:
        mean, jacobian, std, by_std = self.process.differentiate(point)
        return mean[0], jacobian[0], std, by_std

    def condition_on_pending(self, points: Floats) -> Self:
        return replace(self, process=self.process.condition_on_pending(points)) if len(points) else self

    def measure_roughness(self, point: Floats, rng: np.random.Generator) -> float:
        steps = PROBE * rng.standard_normal((30, len(point)))
        short, long = (self.process.measure_variation(point, point + share * steps) for share in (0.25, 1))
        return short / (long + 1e-300)


@dataclass(frozen=True)
class CurveModel(ScalarModel):
    """The process predicts curve minus target, in any orthonormal basis, and the model the norm of that."""

    wariness: float = 0.0
    """The share of the process's variance that is added to the squared norm; 1 gives its expected value."""

    @classmethod
    def of(cls, process: GaussianProcess, unit: float) -> Self:
        """`unit` is the objective's value at which the process's outputs have a norm of 1."""
        warp = PowerWarp(0.0, 4 * unit, power=0.5, floor=0.0)
        return cls(process, warp, betas=(-1.0,))  # it promises too much, far from what it has seen

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        mean, std = self.process.predict(points)
        return np.sqrt((mean**2).sum(axis=1) + self.wariness * std**2), CURVE_HOPE * std

    def differentiate(self, point: Floats) -> tuple[float, Floats, float, Floats]:
        mean, jacobian, std, by_std = self.process.differentiate(point)
        norm = float(np.sqrt(mean @ mean + self.wariness * std**2 + 1e-200))
        return norm, (mean @ jacobian + self.wariness * std * by_std) / norm, CURVE_HOPE * std, CURVE_HOPE * by_std

    def measure_roughness(self, point: Floats, rng: np.random.Generator) -> float:
        return 0.0

    def discount_errors(self, strength: float) -> Self:
        """The model that counts each part of the curve for less, the worse it is predicted.

        Its errors mostly have a few shapes, which drown what the rest of the curve says of the weaker variables. This
        is generalized least squares, with the errors' covariance taken from the training results.
        """
        if not strength:
            return self
        errors = np.divide(*self.process.leave_one_out())
        variances, axes = np.linalg.eigh(errors.T @ errors)
        shares = variances.clip(0) / (variances.sum() + 1e-300)
        return replace(self, process=self.process.mix_outputs(axes / np.sqrt(1 + strength * shares)))


@dataclass(frozen=True)
class ConstraintModel:
    """One or more constraints that share a process. An excess is on the process's scale; at most 0 is feasible."""

    process: GaussianProcess
    thresholds: Floats
    own_margin: float | None = None
    """Standard deviations by which it must hold, whatever margin is asked for."""

    def predict_excess(self, points: Floats, margin: float = 0) -> Floats:
        """(n,): the worst of μ + margin σ; eq. 12."""
        if self.own_margin is None and not margin:
            return (self.process.mean(points) - self.thresholds).max(axis=1)
        mean, std = self.process.predict(points)
        return (mean - self.thresholds).max(axis=1) + self._choose_margin(margin) * std

    def differentiate_excess(self, point: Floats, margin: float) -> tuple[Floats, Floats]:
        """Each constraint's excess at one point, and their Jacobian."""
        mean, jacobian, std, by_std = self.process.differentiate(point)
        margin = self._choose_margin(margin)
        return mean - self.thresholds + margin * std, jacobian + margin * by_std

    def predict_log_chance(self, points: Floats) -> Floats:
        """(n,): of being feasible, with its own margin if it has one."""
        mean, std = self.process.predict(points)
        scores = (self.thresholds - mean).min(axis=1) / (std * self._share)
        return log_ndtr(scores - (self.own_margin or 0))

    def differentiate_log_chance(self, point: Floats) -> tuple[float, Floats]:
        """The same at one point, and its gradient."""
        mean, jacobian, std, by_std = self.process.differentiate(point)
        worst = (mean - self.thresholds).argmax()
        score = (self.thresholds - mean)[worst] / (std * self._share)
        by_score = -(jacobian[worst] / self._share + score * by_std) / std
        score -= self.own_margin or 0
        return log_ndtr(score), np.sqrt(2 / np.pi) / erfcx(-score / np.sqrt(2)) * by_score

    @property
    def _share(self) -> float:
        """Of the process's standard deviation, that falls to each constraint."""
        return len(self.thresholds) ** -0.5

    def _choose_margin(self, margin: float) -> float:
        return self._share * (margin if self.own_margin is None else self.own_margin)

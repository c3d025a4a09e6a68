"""Fits networks, and remembers the shapes that they learned so that each fit goes on from the last.

An output has up to two shapes: one that only stretches the axes, and one that turns them too. The second always
explains the known results better, so it is used only while it has also been better at predicting new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.search.algorithm import State
from optserver.core.surrogate import additive
from optserver.core.surrogate.additive import AdditiveProcess
from optserver.core.surrogate.gaussian_process import GaussianProcess, Scaling
from optserver.core.surrogate.kernel import Hyperparameters
from optserver.core.surrogate.likelihood import FOR_BEST, Evidence, Prior, first_shape, learn
from optserver.core.surrogate.warps import Warp

FIRST_STEPS, STEPS, SECOND_STEPS = 25, 12, 10  # evaluations of the likelihood in a fit
MOST_TURNED = 32  # coordinates; with more, a few hundred results cannot tell how the axes lie
TURN_FROM = 3  # results a coordinate, before turned axes are tried
MEMORY = 0.75  # of the turned shape's lead, from one fit to the next
NOISY = 0.003
LONGEST_LEAD = 30.0


@dataclass(frozen=True)
class Sample:
    """Where a network is trained."""

    points: Floats
    scaling: Scaling
    fresh: Bools | None = None
    """Which results came after the last fit of the shapes. Without it, axes are never turned."""
    prior: Prior = FOR_BEST


class Learner:
    def __init__(self, expected: Floats) -> None:
        self._expected = expected
        self._shapes: dict[str, list[Hyperparameters]] = {}  # by output; metrics act on the cube, since frames move
        self._leads: dict[str, float] = {}
        self._additive = additive.USUAL
        self.refit = False
        """Whether shapes are learned further, or only applied to the latest results."""

    def fit(self, name: str, sample: Sample, values: Floats, warps: Sequence[Warp]) -> tuple[GaussianProcess, Warp]:
        """A network for (n, outputs) values, and the warp under which it predicts them."""
        spread = sample.scaling.spread
        if self.refit or name not in self._shapes:
            shapes = [_rescaled(shape, spread) for shape in self._shapes.get(name, [])]
            if len(shapes) == 2:
                lead = MEMORY * self._leads.get(name, -1.0) + _lead(sample, values, warps, shapes)
                self._leads[name] = float(np.clip(np.nan_to_num(lead), -LONGEST_LEAD, LONGEST_LEAD))
            self._shapes[name] = [_rescaled(shape, 1 / spread) for shape in self._study(sample, values, warps, shapes)]
        shape = _rescaled(self._shapes[name][self._leads.get(name, 0) > 0], spread)
        warp = warps[shape.warp]
        return GaussianProcess(sample.points, warp.forward(values), sample.scaling, shape), warp

    def _study(
        self, sample: Sample, values: Floats, warps: Sequence[Warp], shapes: list[Hyperparameters]
    ) -> list[Hyperparameters]:
        warped = np.array([warp.forward(values) for warp in warps])
        warped -= warped.mean(axis=1, keepdims=True)
        bonuses = np.array([warp.log_slope(values) - warp.price for warp in warps])
        evidence = Evidence(sample.scaling.place(sample.points), warped, bonuses, self._expected, sample.prior)
        if not shapes:
            return [learn(evidence, first_shape(evidence), FIRST_STEPS)[0]]
        count, width = sample.points.shape
        if len(shapes) == 1 and sample.fresh is not None and 1 < width <= min(MOST_TURNED, count / TURN_FROM):
            shapes = [shapes[0], replace(shapes[0], metric=np.diag(shapes[0].metric))]
        fits = [learn(evidence, shape, STEPS) for shape in shapes]
        if (shape := fits[0][0]).weights.noise > NOISY:  # or is it a fast wave? No gradient leads from one to the other
            fits[0] = min(fits[0], learn(evidence, _sharpened(shape), SECOND_STEPS), key=lambda fit: fit[1])
        return [shape for shape, _ in fits]

    def fit_additive(self, unit: Floats, values: Floats) -> AdditiveProcess:
        network = AdditiveProcess(unit, values, self._additive, self.refit)
        self._additive = network.log_weights
        return network

    def forget(self) -> None:
        self._shapes, self._leads, self._additive = {}, {}, additive.USUAL

    def state(self) -> State:
        shapes = {name: [vars(shape) for shape in pair] for name, pair in self._shapes.items()}
        return {"shapes": shapes, "leads": dict(self._leads), "additive": self._additive}

    def restore(self, state: State) -> None:
        self._shapes = {name: [Hyperparameters(**shape) for shape in pair] for name, pair in state["shapes"].items()}
        self._leads, self._additive = dict(state["leads"]), state["additive"]


def _sharpened(shape: Hyperparameters) -> Hyperparameters:
    """With no noise, and a short length scale along the most important coordinate."""
    metric = shape.metric.copy()
    metric[metric.argmax()] *= 8
    return Hyperparameters(metric, np.log(shape.weights._replace(noise=NOISY, sharpness=10.0, linear=1.0, slopes=1.0)))


def _rescaled(shape: Hyperparameters, factors: Floats) -> Hyperparameters:
    return replace(shape, metric=np.ascontiguousarray((shape.metric.T * factors).T))


def _lead(sample: Sample, values: Floats, warps: Sequence[Warp], shapes: list[Hyperparameters]) -> float:
    """By how much the second shape predicts the fresh results better than the first: a sum of log error ratios."""
    fresh = sample.fresh
    if fresh is None or not 0 < fresh.sum() < len(fresh) - 1:
        return 0.0
    misses = []
    for shape in shapes:
        warp = warps[shape.warp]
        warped = warp.forward(values)
        network = GaussianProcess(sample.points[~fresh], warped[~fresh], sample.scaling, shape)
        errors = np.linalg.norm(network.mean(sample.points[fresh]) - warped[fresh], axis=1)
        misses.append(np.log(errors + 0.3 * errors.mean() + 1e-300).sum() - warp.log_slope(values[fresh]))
    return misses[0] - misses[1]

"""Fits Gaussian processes, and remembers their hyperparameters so that each fit goes on from the last.

An output has a candidate for each input transform, and the likeliest is used. A further candidate rotates the axes.
That one always explains the known results better, so it is used only while it has also predicted new ones better.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from optserver.core.arrays import Bools, Floats
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.kernel import Hyperparameters
from optserver.core.surrogate.likelihood import Evidence, maximize_posterior
from optserver.core.surrogate.priors import Prior
from optserver.core.surrogate.scaling import InputTransform, Scaling
from optserver.core.surrogate.warps import Warp

FIRST_STEPS, STEPS = 25, 12  # evaluations of the likelihood in a first fit, and in one that goes on from the last
COMPARED = 80  # results; with more, the choice of a transform is not worth the time of fitting them all again
MOST_ROTATED = 32  # coordinates; with more, a few hundred results cannot tell how the axes lie
ROTATE_FROM = 3  # results a coordinate, before rotated axes are tried
MEMORY, LONGEST_LEAD = 0.75, 30.0  # of the rotated candidate's lead: what is kept from fit to fit, and its most
NOISY = 0.003  # above this weight of noise, a short length scale is tried as the other explanation


@dataclass(frozen=True)
class TrainingSet:
    points: Floats
    """(n, k) features."""
    centre: Floats
    """(k,): where the model is to be most accurate."""
    prior: Prior
    fresh: Bools | None = None
    """Which results came after the last refit. Without it, axes are never rotated."""

    def select(self, which: Bools) -> "TrainingSet":
        return replace(self, points=self.points[which], fresh=None if self.fresh is None else self.fresh[which])


@dataclass
class _Candidates:
    """Metrics are kept as they act on the cube, since the scaling moves with the training set."""

    aligned: list[Hyperparameters] = field(default_factory=list)
    """One for each transform."""
    best: int = 0
    rotated: Hyperparameters | None = None
    """Under the best transform."""
    lead: float = -1.0


class Fitter:
    def __init__(self, transforms: Sequence[InputTransform], first_steps: int = FIRST_STEPS) -> None:
        self._transforms, self._first_steps = transforms, first_steps
        self._outputs: dict[str, _Candidates] = {}
        self.refit = True
        """Whether hyperparameters are improved, or only applied to the latest results."""

    def fit(
        self, name: str, training: TrainingSet, values: Floats, warps: Sequence[Warp]
    ) -> tuple[GaussianProcess, Warp]:
        """A process for (n, outputs) values, and the warp under which it predicts them."""
        scalings = [Scaling.around(training.points, training.centre, transform) for transform in self._transforms]
        known = self._outputs.setdefault(name, _Candidates())
        if self.refit or not known.aligned:
            self._improve(known, training, values, warps, scalings)
        scaling = scalings[known.best]
        chosen = known.rotated if known.rotated and known.lead > 0 else known.aligned[known.best]
        warp = warps[chosen.warp]
        return GaussianProcess(training.points, warp.forward(values), scaling, _rescale(chosen, scaling.spread)), warp

    def _improve(
        self, known: _Candidates, training: TrainingSet, values: Floats, warps: Sequence[Warp], scalings: list[Scaling]
    ) -> None:
        count, width = training.points.shape
        warped = np.array([warp.forward(values) for warp in warps])
        warped -= warped.mean(axis=1, keepdims=True)
        # Most warps have their origin just beyond the extreme value, whose steep slope there is then no evidence.
        inner = values.clip(*np.sort(values, axis=0)[[1, -2]]) if count > 3 else values
        log_jacobians = np.array([warp.log_jacobian(inner) - warp.price for warp in warps])

        def improve(start: Hyperparameters, scaling: Scaling, steps: int = STEPS) -> tuple[Hyperparameters, float]:
            evidence = Evidence(scaling.apply(training.points), warped, log_jacobians, training.prior)
            found, cost = maximize_posterior(evidence, _rescale(start, scaling.spread), steps)
            return _rescale(found, 1 / scaling.spread), cost

        if known.rotated:
            pair = [_rescale(each, scalings[known.best].spread) for each in (known.aligned[known.best], known.rotated)]
            lead = MEMORY * known.lead + _compare_on_fresh(training, values, warps, scalings[known.best], pair)
            known.lead = float(np.clip(np.nan_to_num(lead), -LONGEST_LEAD, LONGEST_LEAD))

        is_first = not known.aligned
        if is_first:
            known.aligned = [
                Hyperparameters(1 / each.spread, np.array(training.prior.mean, float)) for each in scalings
            ]
        costs = np.full(len(scalings), np.inf)
        for k in range(len(scalings)) if is_first or count <= COMPARED else [known.best]:
            known.aligned[k], costs[k] = improve(
                known.aligned[k], scalings[k], self._first_steps if is_first else STEPS
            )
        if costs.min() < costs[known.best]:
            known.best, known.rotated, known.lead = int(costs.argmin()), None, -1.0

        best, scaling = known.aligned[known.best], scalings[known.best]
        if best.weights.noise > NOISY:  # or is it a fast wave? No gradient leads from one explanation to the other
            other, cost = improve(_sharpen(best, scaling), scaling)
            known.aligned[known.best] = other if cost < costs.min() else best
        may_rotate = training.fresh is not None and 1 < width <= min(MOST_ROTATED, count / ROTATE_FROM)
        if known.rotated or (may_rotate and not is_first):
            known.rotated = improve(known.rotated or replace(best, metric=np.diag(best.metric)), scaling)[0]

    def state(self) -> dict[str, Any]:
        return {
            name: vars(known)
            | {"aligned": [*map(vars, known.aligned)], "rotated": known.rotated and vars(known.rotated)}
            for name, known in self._outputs.items()
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._outputs = {}
        for name, saved in state.items():
            aligned = [Hyperparameters(**each) for each in saved["aligned"]]
            rotated = saved["rotated"] and Hyperparameters(**saved["rotated"])
            if len(aligned) == len(self._transforms):
                self._outputs[name] = _Candidates(aligned, saved["best"], rotated, saved["lead"])


def _sharpen(hyperparameters: Hyperparameters, scaling: Scaling) -> Hyperparameters:
    """With little noise, and a short length scale along the most important coordinate."""
    metric = hyperparameters.metric.copy()
    metric[(metric * scaling.spread).argmax()] *= 8
    weights = hyperparameters.weights._replace(noise=NOISY, precision=10.0, linear=1.0, slopes=1.0)
    return Hyperparameters(metric, np.log(weights))


def _rescale(hyperparameters: Hyperparameters, factors: Floats) -> Hyperparameters:
    return replace(hyperparameters, metric=np.ascontiguousarray((hyperparameters.metric.T * factors).T))


def _compare_on_fresh(
    training: TrainingSet, values: Floats, warps: Sequence[Warp], scaling: Scaling, pair: list[Hyperparameters]
) -> float:
    """By how much the second of a pair predicts the fresh results better than the first: a sum of log error ratios."""
    fresh = training.fresh
    if fresh is None or not 0 < fresh.sum() < len(fresh) - 1:
        return 0.0
    scores = []
    for hyperparameters in pair:
        warp = warps[hyperparameters.warp]
        warped = warp.forward(values)
        process = GaussianProcess(training.points[~fresh], warped[~fresh], scaling, hyperparameters)
        errors = np.linalg.norm(process.mean(training.points[fresh]) - warped[fresh], axis=1)
        scores.append(np.log(errors + 0.3 * errors.mean() + 1e-300).sum() - warp.log_jacobian(values[fresh]))
    return scores[0] - scores[1]

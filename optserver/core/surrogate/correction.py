"""Predicts an output at one fidelity from its value at a cheaper one; docs/fidelities.md has the equations.

    dear = ρ · cheap + δ(design)

δ is a Gaussian process. There are seldom more pairs of results than variables, so no single set of hyperparameters is
fitted: many are drawn from their prior, and each counts by how well it explains the pairs.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp

from optserver.core.arrays import Floats
from optserver.core.surrogate.correction_kernels import GROWTHS, MEANS, Kernels, Sample, Scale

DRAWN, MOVED, ROUNDS, KEPT = 48, 24, 2, 8  # sets of hyperparameters: drawn, tried in each round of moves, and used
SIZES = np.exp(np.arange(-12, 4, 0.4))  # of δ, in units of the cheap level's spread
USUAL_SIZE = 0.2
INDEPENDENT_POINTS = 3  # the points of a curve move together, so they count as no more than this many
LEAST_LOG_SPREAD = 0.15  # below it, a logarithm is as good as linear


class Belief(NamedTuple):
    """A normal prior of ρ, and of δ's size with it."""

    mean: float
    std: float
    size: float
    chance: float


RELATED = (Belief(1, 0.03, USUAL_SIZE, 0.5), Belief(1, 0.3, USUAL_SIZE, 0.35), Belief(0.5, 2, USUAL_SIZE, 0.15))
UNRELATED = Belief(0, 1e-9, 1, 0.2)


class Draw(NamedTuple):
    """Names one of the corrections that the pairs leave possible."""

    seed: int
    beta: float
    """A factor on its departure from the mean."""


@dataclass(frozen=True)
class _Posterior:
    """For each set of hyperparameters, with ρ and δ's size integrated out."""

    kernels: Kernels
    inverses: Floats
    related: Floats
    """(s,): the logarithm of the evidence, if the cheap level says something of the dear one."""
    unrelated: Floats
    ratios: Floats
    """(s,): the mean of ρ."""
    ratio_variances: Floats
    variances: Floats
    """(s,): the square of δ's size."""

    @classmethod
    def of(cls, kernels: Kernels, sample: Sample, dear: Floats) -> Self:
        count, weight = len(dear), min(dear.shape[1], INDEPENDENT_POINTS)
        matrices = kernels.between(sample, sample) + kernels.noise(sample)[:, :, None] * np.eye(count)
        whiteners = np.linalg.inv(roots := np.linalg.cholesky(matrices))
        ones = whiteners.sum(axis=2, keepdims=True)
        total = (ones**2).sum(axis=1, keepdims=True)

        def whiten(values: Floats) -> Floats:
            """Without their mean, which has a flat prior."""
            whitened = whiteners @ ((values - values.mean(axis=0)) / kernels.scale.spread)
            return whitened - ones * (ones * whitened).sum(axis=1, keepdims=True) / total

        cheap, errors = whiten(sample.cheap), whiten(dear - sample.cheap)
        cc, ce, ee = (
            weight * (a * b).sum(axis=(1, 2))[:, None, None] / SIZES**2
            for a, b in ((cheap, cheap), (cheap, errors), (errors, errors))
        )
        means, stds, sizes, chances = np.array([*RELATED, UNRELATED]).T[:, :, None]
        shifts = means - 1
        ratio_variances = 1 / (cc + 1 / stds**2)
        pulls = ce - shifts * cc
        misfits = ee - 2 * shifts * ce + shifts**2 * cc - pulls**2 * ratio_variances
        volumes = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)[:, None, None] + np.log(total) / 2
        priors = -3 * np.log1p(np.log(SIZES / sizes) ** 2 / 7) + np.log(chances)
        logs = priors - misfits.clip(0) / 2 + np.log(ratio_variances / stds**2) / 2
        logs -= weight * (volumes + (count - 1) * np.log(SIZES))
        logs[kernels.growths > 0, -1] = -np.inf  # a δ that grows with the cheap value does learn from it
        shares = np.exp(logs - logsumexp(logs, axis=(1, 2), keepdims=True))
        ratios = means + pulls * ratio_variances
        ratio = (shares * ratios).sum(axis=(1, 2))
        return cls(
            kernels,
            whiteners.transpose(0, 2, 1) @ whiteners,
            logsumexp(logs[:, :-1], axis=(1, 2)),
            logsumexp(logs[:, -1], axis=1),
            ratio,
            (shares * (ratio_variances + (ratios - ratio[:, None, None]) ** 2)).sum(axis=(1, 2)),
            np.exp((shares * np.log(SIZES**2)).sum(axis=(1, 2))) * (1 + 1 / count),
        )

    @property
    def evidence(self) -> Floats:
        return np.logaddexp(self.related, self.unrelated)


class Correction:
    def __init__(self, sample: Sample, dear: Floats, scale: Scale) -> None:
        """Learns from at least one design that has (n, p) values at both levels. The same pairs give the same model."""
        self._sample, self._dear, self._scale = sample, dear, scale
        rng = np.random.default_rng(0)
        normals = rng.standard_normal((DRAWN, len(MEANS) + sample.points.shape[1]))
        drawn = _Posterior.of(Kernels(normals, np.arange(DRAWN) % (GROWTHS + 1) % GROWTHS, scale), sample, dear)
        freedom = max(len(dear) - 1, 1) * min(dear.shape[1], INDEPENDENT_POINTS)
        self.error, self.error_alone = (
            scale.spread * float(np.exp(-logsumexp(each) / freedom)) for each in (drawn.related, drawn.unrelated)
        )
        """The typical error in predicting each pair from those before it, with the cheap values and without."""
        kernels, evidence = drawn.kernels, drawn.evidence
        for _ in range(ROUNDS * (len(dear) > 3)):
            moved = kernels.select(np.argsort(-evidence, kind="stable")[np.arange(MOVED) % (KEPT // 2)])
            normals = 0.85 * moved.normals + 0.53 * rng.standard_normal(moved.normals.shape)  # keeps their prior
            moved = Kernels(normals, moved.growths, scale)
            evidence = np.r_[evidence, _Posterior.of(moved, sample, dear).evidence]
            kernels = Kernels(np.r_[kernels.normals, normals], np.r_[kernels.growths, moved.growths], scale)
        # Taken by their weights: the likeliest alone would be too sure of themselves.
        order = np.argsort(kernels.growths, kind="stable")
        weights = np.cumsum(np.exp(evidence[order] - logsumexp(evidence)))
        kept, counts = np.unique(order[np.searchsorted(weights, (np.arange(KEPT) + 0.5) / KEPT)], return_counts=True)
        self._posterior, self._shares = _Posterior.of(kernels.select(kept), sample, dear), counts / KEPT

    @property
    def ratio(self) -> float:
        """The mean of ρ."""
        return float(self._shares @ self._posterior.ratios)

    def predict(self, asked: Sample, draw: Draw | None = None) -> tuple[Floats, Floats]:
        """The dear level's (n, p) values, on average or by one draw, and the norm of their standard deviations."""
        posterior, known = self._posterior, self._sample
        between, ones = posterior.kernels.between(asked, known), posterior.inverses.sum(axis=2)[:, None]
        weights, total = between @ posterior.inverses, ones.sum(axis=2, keepdims=True)
        lacking = 1 - weights.sum(axis=2, keepdims=True)
        variances = posterior.kernels.variance(asked) + posterior.kernels.noise(asked)
        variances = (variances - (weights * between).sum(axis=2) + (lacking**2 / total)[:, :, 0]).clip(0)
        weights += lacking * ones / total
        mean, squares = np.zeros(asked.cheap.shape), np.zeros(len(asked.cheap))
        for k, share in enumerate(self._shares):  # one by one, since a curve may have thousands of points
            news = asked.cheap - weights[k] @ known.cheap
            change = weights[k] @ self._dear + posterior.ratios[k] * news - asked.cheap
            variance = posterior.variances[k] * self._scale.spread**2 * variances[k]
            variance += posterior.ratio_variances[k] * (news**2).sum(axis=1)
            squares += share * (variance + (change**2).sum(axis=1))
            mean += share * change
        stds = np.sqrt((squares - (mean**2).sum(axis=1)).clip(0))
        if draw:
            mean += draw.beta * self._depart(asked, weights, draw.seed)[:, None]
        return asked.cheap + mean, stds

    def _depart(self, asked: Sample, weights: Floats, seed: int) -> Floats:
        """(n,): a function from the prior, less what the pairs would predict of it. So it vanishes at the pairs."""
        posterior, rng = self._posterior, np.random.default_rng([seed, 1])
        k = rng.choice(len(self._shares), p=self._shares)
        kernel, size = posterior.kernels.select(np.array([k])), self._scale.spread * np.sqrt(posterior.variances[k])
        ratio = np.sqrt(posterior.ratio_variances[k]) * rng.standard_normal()
        here, known = (size * kernel.draw(each, seed) + ratio * each.cheap[:, 0] for each in (asked, self._sample))
        return here - weights[k] @ known


class LogCorrection(Correction):
    """Of the logarithms, for an output that keeps its sign. Errors that grow with the output are simple there."""

    def __init__(self, sample: Sample, dear: Floats, scale: Scale) -> None:
        self._zero, self._sign = scale.zero, np.sign(dear[0, 0] - scale.zero)
        logged = Scale(scale.log_spread, float(self._take_logs(sample.cheap).min()), 0.0, 0.0)
        super().__init__(Sample(sample.points, self._take_logs(sample.cheap)), self._take_logs(dear), logged)
        size = float(np.exp(self._take_logs(dear).mean()))
        self.error, self.error_alone = size * self.error, size * self.error_alone

    def predict(self, asked: Sample, draw: Draw | None = None) -> tuple[Floats, Floats]:
        means, stds = super().predict(Sample(asked.points, self._take_logs(asked.cheap)), draw)
        sizes = np.exp(means.clip(max=200))
        return self._zero + self._sign * sizes, sizes[:, 0] * np.minimum(stds, 1)

    def _take_logs(self, values: Floats) -> Floats:
        return np.log(np.maximum(self._sign * (values - self._zero), 1e-100))


def fit_correction(sample: Sample, dear: Floats, scale: Scale) -> Correction:
    """Of the values or of their logarithms, whichever explains the pairs better."""
    tried = [Correction(sample, dear, scale)]
    signs = np.sign(np.vstack([sample.cheap, dear]) - scale.zero)
    if scale.log_spread > LEAST_LOG_SPREAD and len(dear) > 2 and abs(signs.sum()) == signs.size:
        tried.append(LogCorrection(sample, dear, scale))
    best = min(tried, key=lambda each: min(each.error, each.error_alone))
    best.error, best.error_alone = min(each.error for each in tried), min(each.error_alone for each in tried)
    return best

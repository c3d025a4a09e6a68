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

DRAWN, MOVED, ROUNDS, KEPT = 48, 24, 2, 8  # sets of hyperparameters: drawn, tried in each round of moves, and used
# Of the logarithms of δ's hyperparameters: the length scale, and the weights of its linear, quadratic and noise terms.
MEANS, STDS = np.array([-0.7, 0.0, -1.0, -9.0]), np.array([0.7, 2.0, 2.0, 4.5])
TREND = 8  # brings the product of two designs that lie far from the centre near 1
WAVES = 48
AXIS_STD = 0.5  # of the logarithm of each variable's stretch
SIZES = np.exp(np.arange(-12, 4, 0.4))  # of δ, in units of the cheap level's spread
USUAL_SIZE = 0.2
INDEPENDENT_POINTS = 3  # the points of a curve move together, so they count as no more than this many
LEAST_LOG_SPREAD = 0.15  # below it, a logarithm is as good as linear
GROWTHS = 3  # δ is as large everywhere, or proportional to the cheap value, or grows from where that is least


class Belief(NamedTuple):
    """A normal prior of ρ, and of δ's size with it."""

    mean: float
    std: float
    size: float
    chance: float


RELATED = (Belief(1, 0.03, USUAL_SIZE, 0.5), Belief(1, 0.3, USUAL_SIZE, 0.35), Belief(0.5, 2, USUAL_SIZE, 0.15))
UNRELATED = Belief(0, 1e-9, 1, 0.2)


@dataclass(frozen=True)
class Sample:
    """Designs with their cheap values."""

    points: Floats
    """(n, k) features, less those of the design around which the correction is to be best."""
    cheap: Floats
    """(n, p): p is 1, or the number of a curve's points."""


@dataclass(frozen=True)
class Scale:
    """Of the cheap level's values."""

    spread: float
    least: float
    zero: float
    """The value at which the quantity itself vanishes."""
    log_spread: float
    """Of their logarithms; 0 unless all have one sign."""


class Draw(NamedTuple):
    """Names one of the corrections that the pairs leave possible."""

    seed: int
    boldness: float
    """A factor on its departure from the mean."""


@dataclass(frozen=True)
class _Kernels:
    """Many sets of δ's hyperparameters at once."""

    normals: Floats
    """(s, 4 + k): in standard deviations of their prior."""
    growths: np.ndarray
    scale: Scale

    def select(self, which: np.ndarray) -> "_Kernels":
        return _Kernels(self.normals[which], self.growths[which], self.scale)

    def between(self, a: Sample, b: Sample) -> Floats:
        """(s, len(a), len(b))"""
        first, second = self._stretch(a), self._stretch(b)
        products = first @ second.transpose(0, 2, 1)
        squares = (first**2).sum(axis=2)[:, :, None] + (second**2).sum(axis=2)[:, None] - 2 * products
        return self._combine(products, squares) * self._grow(a)[:, :, None] * self._grow(b)[:, None]

    def variance(self, a: Sample) -> Floats:
        """(s, n)"""
        norms = (self._stretch(a) ** 2).sum(axis=2)[:, :, None]
        return self._combine(norms, 0 * norms)[:, :, 0] * self._grow(a) ** 2

    def noise(self, a: Sample) -> Floats:
        """(s, n)"""
        return np.exp(MEANS[3] + STDS[3] * self.normals[:, 3:4]) * self._grow(a) ** 2 + 1e-10 * self.variance(a) + 1e-14

    def draw(self, a: Sample, seed: int) -> Floats:
        """(n,): a function from the first set's prior. The Matérn term is a sum of random waves."""
        rng, points = np.random.default_rng(seed), self._stretch(a)[0]
        length, linear, quadratic = np.exp(MEANS[:3] + STDS[:3] * self.normals[0, :3])
        width = points.shape[1]
        waves = rng.standard_normal((width, WAVES)) / np.sqrt(rng.chisquare(5, WAVES) / 5) / length
        values = np.sqrt(2 / WAVES) * np.cos(points @ waves + rng.uniform(0, 2 * np.pi, WAVES)).sum(axis=1)
        values += np.sqrt(TREND * linear) * points @ rng.standard_normal(width)
        values += TREND * np.sqrt(quadratic) * (points @ rng.standard_normal((width, width)) * points).sum(axis=1)
        return values / np.sqrt(1 + linear + quadratic) * self._grow(a)[0]

    def _stretch(self, a: Sample) -> Floats:
        return a.points * np.exp(AXIS_STD * self.normals[:, None, len(MEANS) :]) / np.sqrt(a.points.shape[1])

    def _combine(self, products: Floats, squares: Floats) -> Floats:
        length, linear, quadratic = np.exp(MEANS[:3] + STDS[:3] * self.normals[:, :3]).T[:, :, None, None]
        radii, products = np.sqrt(5 * abs(squares)) / length, TREND * products
        matern = (1 + radii + radii**2 / 3) * np.exp(-radii)
        return (matern + products * (linear + quadratic * products)) / (1 + linear + quadratic)

    def _grow(self, a: Sample) -> Floats:
        scale, even = self.scale, np.ones(len(a.cheap))
        if a.cheap.shape[1] > 1:
            return np.tile(even, (len(self.growths), 1))
        proportional = (a.cheap[:, 0] - scale.zero) / (abs(scale.least - scale.zero) + scale.spread)
        return np.array([even, proportional, 0.5 + 0.5 * abs(a.cheap[:, 0] - scale.least) / scale.spread])[self.growths]


@dataclass(frozen=True)
class _Posterior:
    """For each set of hyperparameters, with ρ and δ's size integrated out."""

    kernels: _Kernels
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
    def of(cls, kernels: _Kernels, sample: Sample, dear: Floats) -> Self:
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
        drawn = _Posterior.of(_Kernels(normals, np.arange(DRAWN) % (GROWTHS + 1) % GROWTHS, scale), sample, dear)
        freedom = max(len(dear) - 1, 1) * min(dear.shape[1], INDEPENDENT_POINTS)
        self.error, self.error_alone = (
            scale.spread * float(np.exp(-logsumexp(each) / freedom)) for each in (drawn.related, drawn.unrelated)
        )
        """The typical error in predicting each pair from those before it, with the cheap values and without."""
        kernels, evidence = drawn.kernels, drawn.evidence
        for _ in range(ROUNDS * (len(dear) > 3)):
            moved = kernels.select(np.argsort(-evidence, kind="stable")[np.arange(MOVED) % (KEPT // 2)])
            normals = 0.85 * moved.normals + 0.53 * rng.standard_normal(moved.normals.shape)  # keeps their prior
            moved = _Kernels(normals, moved.growths, scale)
            evidence = np.r_[evidence, _Posterior.of(moved, sample, dear).evidence]
            kernels = _Kernels(np.r_[kernels.normals, normals], np.r_[kernels.growths, moved.growths], scale)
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
            mean += draw.boldness * self._depart(asked, weights, draw.seed)[:, None]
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

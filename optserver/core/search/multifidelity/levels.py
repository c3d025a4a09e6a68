"""A history as a table of designs by levels, and what each cheap level says of a dearer one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optserver.core.arrays import Bools, Floats, Ints
from optserver.core.history import FULL_FIDELITY, History
from optserver.core.search.auto.ordering import sort_best_first
from optserver.core.search.multifidelity import tuning
from optserver.core.surrogate.correction import Correction, Draw, fit_correction
from optserver.core.surrogate.correction_kernels import Sample, Scale
from optserver.core.surrogate.distances import blocks
from optserver.core.surrogate.warps import HUGE, choose_scales, typical_size

MOST_PAIRS = 48  # the latest and the best: a correction's cost grows with their cube
SPREAD_RESULTS = 8  # the first ones of a level, which lie all over the space
JUDGED_BOUNDS = 8  # those that are broken most often have a say in whether a level is worth its cost
SAME = 1e-9  # of an output's spread: levels that differ by less compute it in the same way


class Levels:
    """Designs are numbered in the order of their first results, so their numbers last."""

    def __init__(self, history: History) -> None:
        self.history = history
        numbers: dict[bytes, int] = {}
        self.designs: Ints = np.array([numbers.setdefault(p.tobytes(), len(numbers)) for p in history.points], np.int64)
        """(rows,): the design of each."""
        self.firsts: Ints = np.unique(self.designs, return_index=True)[1]
        """(designs,): the first row of each."""
        self.rows: Ints = np.full((len(numbers), len(history.problem.levels)), -1)
        """(designs, levels): the first row that has values, or else the first at all; -1 if there is none."""
        has_values = ~np.isnan(history.objectives[:, 0])
        for rows in (np.arange(len(history))[::-1], np.flatnonzero(has_values)[::-1]):
            self.rows[self.designs[rows], history.fidelities[rows]] = rows
        self.known: Bools = self.mark(has_values)
        """(designs, levels): has values."""
        outputs = np.hstack([history.objectives, history.excesses])
        self.scales = choose_scales(outputs[has_values])
        self._outputs = (outputs / self.scales).clip(-HUGE, HUGE)
        self.width = history.objectives.shape[1]

    def mark(self, rows: Bools) -> Bools:
        """(designs, levels), from a mark for each row."""
        return np.r_[rows, False][self.rows]

    @cached_property
    def features(self) -> Floats:
        return self.history.space.features(self.history.unit[self.firsts])[0]

    @cached_property
    def curves(self) -> list[int]:
        """The objectives of which every result came with its curve."""
        rows = self.rows[self.known].tolist()
        return [k for k, found in self.history.residuals.items() if rows and all(row in found for row in rows)]

    def read(self, output: int, designs: Ints, fidelity: int) -> Floats:
        """(n, p): an objective or an excess in units of `scales`, or a curve whose squares add up to its objective."""
        rows = self.rows[designs, fidelity]
        if output not in self.curves:
            return self._outputs[rows, output, None]
        residuals = self.history.residuals[output]
        size = len(next(iter(residuals.values())))
        curves = np.array([residuals[row] for row in rows.tolist()]).reshape(-1, size)
        return (curves / np.sqrt(size * self.scales[output])).clip(-HUGE, HUGE)

    def find_pairs(self, dear: int, cheap: int) -> Ints:
        """The designs that have values at both levels."""
        return np.flatnonzero(self.known[:, dear] & self.known[:, cheap])

    def sort_best_first(self, designs: Ints, fidelity: int) -> Ints:
        outputs = self._outputs[self.rows[designs, fidelity]]
        return designs[sort_best_first(outputs[:, : self.width], outputs[:, self.width :])[0]]


class Link:
    """From a cheap level to a dearer one: a correction for each output that differs between them."""

    def __init__(self, levels: Levels, dear: int, cheap: int) -> None:
        self._levels, self.dear, self.cheap = levels, dear, cheap
        self.pairs = pairs = levels.find_pairs(dear, cheap)
        self._solved = np.flatnonzero(levels.known[:, cheap])
        self._corrections: dict[int, Correction | None] = {}
        # The baseline gives a pair at once. A correction from it alone is all doubt, and would send the search to the
        # corners before the cheap level's best design has been tried. So until then it only shifts the cheap values.
        self._is_untried = len(pairs) <= 1 and not (levels.rows[pairs, dear] > levels.rows[pairs, cheap]).any()
        if len(pairs):
            latest = pairs[np.argsort(-levels.rows[pairs, dear])]
            best = levels.sort_best_first(latest[: 10 * MOST_PAIRS], dear)
            chosen = [*best[: MOST_PAIRS // 2].tolist(), *latest[:MOST_PAIRS].tolist()]
            self._trained = np.array(list(dict.fromkeys(chosen))[:MOST_PAIRS])
            self._centre = levels.features[best[0]]

    def predict(
        self, output: int, designs: Ints, cheap: Floats, cheap_stds: Floats, draw: Draw | None
    ) -> tuple[Floats, Floats]:
        """The dear level's (n, p) values with their (n,) standard deviations, from the cheap level's."""
        if self._is_untried:
            dear, paired = (self._levels.read(output, self.pairs, level) for level in (self.dear, self.cheap))
            shifted = cheap + (dear - paired).sum(axis=0)
            return shifted, np.hypot(cheap_stds, tuning.FIRST_STD * measure_spread(cheap[:SPREAD_RESULTS]))
        if (correction := self._correct(output)) is None or not len(designs):
            return cheap, cheap_stds
        points = self._levels.features[designs] - self._centre
        parts = [
            correction.predict(Sample(points[part], cheap[part]), draw) for part in blocks(len(designs), 8 * MOST_PAIRS)
        ]
        means, stds = (np.concatenate(each) for each in zip(*parts, strict=True))
        return means, np.hypot(stds, correction.ratio * cheap_stds)

    def measure_worth(self, cost: float) -> float:
        """The logarithm of the odds that the cheap level tells enough for its `cost`, a share of the dear level's.

        It compares the errors with the cheap level and without, for the objectives and the bounds that are at risk.
        Those that are hardest to predict have the most say.
        """
        levels = self._levels
        if cost >= tuning.DEAREST or len(self.pairs) < 2:
            return -np.inf if cost >= tuning.DEAREST else np.inf
        broken = (levels.history.excesses[levels.rows[self._trained][:, [self.dear, self.cheap]]] > 0).sum(axis=(0, 1))
        bounds = np.argsort(-broken, kind="stable")[: min(np.count_nonzero(broken), JUDGED_BOUNDS)]
        gains, weights = [], []
        for output in [*range(levels.width), *(levels.width + bounds).tolist()]:
            if correction := self._correct(output):
                spread = measure_spread(levels.read(output, self._trained, self.dear))
                gains.append(np.log(correction.error_alone / correction.error))
                weights.append(correction.error / spread * correction.error_alone / spread + 1e-300)
        gain = np.average(gains, weights=weights) if gains else np.inf
        return float((len(self._trained) - 1) * (gain - tuning.LEAST_GAIN - tuning.PRICE * cost))

    def _correct(self, output: int) -> Correction | None:
        if output not in self._corrections:
            levels, scale = self._levels, self._measure(output)
            cheap, dear = (levels.read(output, self._trained, fidelity) for fidelity in (self.cheap, self.dear))
            sample = Sample(levels.features[self._trained] - self._centre, cheap)
            is_same = abs(dear - cheap).max() <= SAME * scale.spread
            self._corrections[output] = None if is_same else fit_correction(sample, dear, scale)
        return self._corrections[output]

    def _measure(self, output: int) -> Scale:
        levels = self._levels
        first = levels.read(output, self._solved[:SPREAD_RESULTS], self.cheap)
        if output in levels.curves:
            return Scale(measure_spread(first), 0.0, 0.0, 0.0)
        zero = float((np.r_[np.zeros(levels.width), levels.history.excesses_of_zero] / levels.scales)[output])
        if output >= levels.width and not zero:  # a limit of 0 mostly stands for a ratio less 1
            zero = -1 / levels.scales[output]
        values = levels.read(output, self._solved, self.cheap)
        has_one_sign = values.min() > zero or values.max() < zero
        log_spread = measure_spread(np.log(abs(first - zero))) if has_one_sign else 0.0
        return Scale(measure_spread(first), float(values.min()), zero, log_spread)


def measure_spread(values: Floats) -> float:
    """Of (n, p) values: like their standard deviation, but swayed neither by one far off nor by a crowd at the best."""
    distances = np.linalg.norm(values - np.median(values, axis=0), axis=1)
    return float(np.quantile(distances, 0.8, method="nearest")) or typical_size(distances)


@dataclass(frozen=True)
class Forecast:
    """What the last level is expected to give for each design, in the history's units. NaN where none is known."""

    objectives: Floats
    excesses: Floats
    objective_stds: Floats
    excess_stds: Floats
    residuals: dict[int, Floats]
    """For each objective whose curve is known: (designs, the curve's points)."""


def choose_links(levels: Levels, costs: Floats) -> list[Link]:
    """From the last level downwards, through each level that is worth its cost."""
    links: list[Link] = []
    for cheap in range(1, len(costs)):
        dear = links[-1].cheap if links else FULL_FIDELITY
        link = Link(levels, dear, cheap)
        if not is_broken(levels, cheap) and link.measure_worth(costs[cheap] / costs[dear]) > 0:
            links.append(link)
    return links


def is_broken(levels: Levels, fidelity: int) -> bool:
    """Whether a level fails for nearly all of the designs for which another does not, or for all that it was given."""
    history = levels.history
    failed, known = levels.mark(history.has_failed)[:, fidelity], levels.known[:, fidelity]
    is_solvable = levels.known[:, :fidelity].any(axis=1)
    if not known.any():
        return bool(failed.sum() >= tuning.HOPELESS or (failed & is_solvable).sum() >= tuning.FEWEST_BROKEN)
    return bool((failed & is_solvable).sum() >= tuning.FEWEST_BROKEN + (known & is_solvable).sum())


def forecast(levels: Levels, links: list[Link], draw: Draw | None = None) -> Forecast:
    """Each design's dearest result is carried up the links. A draw changes the objectives that are no curves."""
    count, outputs = len(levels.rows), len(levels.scales)
    means, stds, residuals = np.full((count, outputs), np.nan), np.zeros((count, outputs)), {}
    for output in range(outputs):
        solved = np.flatnonzero(levels.known[:, links[-1].cheap])
        first = levels.read(output, solved, links[-1].cheap)
        values, errors = np.full((count, first.shape[1]), np.nan), np.zeros(count)
        values[solved] = first
        own = (
            Draw(draw.seed + output, draw.beta)
            if draw and output < levels.width and output not in levels.curves
            else None
        )
        for link in reversed(links):
            solved = np.flatnonzero(levels.known[:, link.dear])
            rest = np.flatnonzero(~np.isnan(values[:, 0]) & ~levels.known[:, link.dear])
            if len(rest):
                values[rest], errors[rest] = link.predict(output, rest, values[rest], errors[rest], own)
            values[solved], errors[solved] = levels.read(output, solved, link.dear), 0
        if output in levels.curves:
            residuals[output] = values * np.sqrt(values.shape[1] * levels.scales[output])
            values = (values**2).sum(axis=1, keepdims=True)
            errors = errors * (np.sqrt(values[:, 0]) + errors / 2)
        means[:, output], stds[:, output] = values[:, 0], errors
    means, stds, width = means * levels.scales, stds * levels.scales, levels.width
    return Forecast(means[:, :width], means[:, width:], stds[:, :width], stds[:, width:], residuals)

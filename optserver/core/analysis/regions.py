"""The ranges of variables in which designs fail, where chance is no good explanation."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from optserver.core.arrays import Bools, Floats, Ints

FALSE_ALARMS = 0.01  # the most often that failures which strike at random may be given a region
LEAST_COVER = 0.25  # of a cause's failures, for a region to be worth telling
LEAST_LIFT = 2.0  # how many times as often designs fail inside a region as outside
MOST_REGIONS = 2
MOST_ALTERNATIVES = 3
EQUAL_FIT = math.log(3)  # of log likelihood; a smaller difference is no reason to prefer one region to another
MOST_CUTS = 64  # tried for either end of a range with two ends
MOST_ROWS = 4000  # of failures, and of successes, that the search looks at


@dataclass(frozen=True)
class Range:
    """The values of one column strictly between `low` and `high`, either of which may be infinite."""

    column: int
    low: float
    high: float

    def holds(self, points: Floats) -> Bools:
        return (self.low < points[:, self.column]) & (points[:, self.column] < self.high)


Region = tuple[Range, ...]


def inside(region: Region, points: Floats) -> Bools:
    return np.logical_and.reduce([limit.holds(points) for limit in region])


def failure_regions(points: Floats, failed: Bools, is_choice: Bools) -> list[Region]:
    """Regions of one or two ranges that hold the failed among (n, variables) points, which are in order of time.

    NaN stands for a variable that is inactive. It lies in no range, and says nothing for or against one.
    """
    points, failed = _sample_rows(points, failed)
    regions: list[Region] = []
    least = LEAST_COVER * failed.sum()
    while len(regions) < MOST_REGIONS and (first := _best_range(points, failed, is_choice)):
        within = first.holds(points)
        second = _best_range(points[within], failed[within], is_choice, apart_from=first.column)
        keeps_most = second and (failed & within & second.holds(points)).sum() >= 0.8 * (failed & within).sum()
        region = (first, second) if second and keeps_most else (first,)
        within = inside(region, points)
        if failed[within].sum() < least or failed[within].mean() < LEAST_LIFT * failed[~within].mean():
            break
        regions.append(region)
        points, failed = points[~within], failed[~within]
    return regions


def is_evident(within: Bools, failed: Bools) -> bool:
    """Whether failures are commoner in a given region, by more than chance would make them."""
    return _measure_fit(within, failed) > -math.log(FALSE_ALARMS)


def _measure_fit(within: Bools, failed: Bools) -> float:
    return float(_log_ratio(failed[within].sum(), within.sum(), failed.sum(), len(failed)))


def find_alternatives(region: Region, points: Floats, failed: Bools, is_choice: Bools) -> list[Region]:
    """Regions that fit the failures as well as this one, with one of its ranges on another variable. The best first."""
    points, failed = _sample_rows(points, failed)
    free = sorted(set(range(points.shape[1])) - {limit.column for limit in region})

    def measure_fit(candidate: Region) -> float:
        return _measure_fit(inside(candidate, points), failed)

    candidates = []
    for place in range(len(region)):
        before, after = region[:place], region[place + 1 :]
        rows = inside(before + after, points) if before or after else np.ones(len(points), dtype=bool)
        for column in free:
            _, limit = _scan(points[rows, column], failed[rows], is_choice[column], column)
            if limit and (limit.low, limit.high) != (-math.inf, math.inf):
                candidates.append((*before, limit, *after))
    least = measure_fit(region) - EQUAL_FIT
    equals = [candidate for candidate in candidates if measure_fit(candidate) >= least]
    return sorted(equals, key=measure_fit, reverse=True)[:MOST_ALTERNATIVES]


def _sample_rows(points: Floats, failed: Bools) -> tuple[Floats, Bools]:
    kinds = np.flatnonzero(failed), np.flatnonzero(~failed)
    rows = np.sort(np.concatenate([kind[:: max(math.ceil(len(kind) / MOST_ROWS), 1)] for kind in kinds]))
    return points[rows], failed[rows]


def _best_range(points: Floats, failed: Bools, is_choice: Bools, apart_from: int = -1) -> Range | None:
    columns = [column for column in range(points.shape[1]) if column != apart_from]
    found = [_scan(points[:, column], failed, is_choice[column], column) for column in columns]
    evidence, best = max(found, key=lambda entry: entry[0], default=(0.0, None))
    # A search moves as it goes, so an outage of a licence server would otherwise pass for a range of a variable.
    of_time, _ = _scan(np.arange(len(failed), dtype=float), failed, False, -1)
    return best if evidence > max(math.log(max(len(columns), 1) / FALSE_ALARMS), of_time) else None


def _scan(values: Floats, failed: Bools, is_choice: bool, column: int) -> tuple[float, Range | None]:
    """The range of one column with the most evidence: its log likelihood ratio, less the log of the ranges tried."""
    values, failed = values[~np.isnan(values)], failed[~np.isnan(values)]
    if failed.all() or not failed.any():
        return -math.inf, None
    levels, level_of = np.unique(values, return_inverse=True)
    sizes = np.r_[0, np.bincount(level_of).cumsum()]
    failures = np.r_[0, np.bincount(level_of, failed).cumsum()]
    best: tuple[float, Range | None] = (-math.inf, None)
    for starts, ends, tried in _candidates(np.flatnonzero(np.diff(failures)), len(levels), is_choice):
        ratios = _log_ratio(failures[ends] - failures[starts], sizes[ends] - sizes[starts], failures[-1], sizes[-1])
        k = int(ratios.argmax())
        if (evidence := ratios[k] - math.log(tried)) > best[0]:
            best = evidence, Range(column, _cut(levels, starts[k]), _cut(levels, ends[k]))
    return best


def _candidates(failing: Ints, count: int, is_choice: bool) -> list[tuple[Ints, Ints, int]]:
    """Families of ranges of levels, [start, end), each with the size that it is charged for."""
    if is_choice:
        return [(failing, failing + 1, count)]
    one_end = np.r_[failing, np.zeros_like(failing)], np.r_[np.full_like(failing, count), failing + 1]
    cuts = failing[np.unique(np.linspace(0, len(failing) - 1, MOST_CUTS).astype(int))]
    first, last = np.triu_indices(len(cuts))
    # Neighbouring ranges overlap so much that they count as far fewer tries than they are.
    tries = math.ceil(math.log2(count + 1))
    return [(*one_end, tries), (cuts[first], cuts[last] + 1, tries * count)]


def _log_ratio(failures: Floats, sizes: Floats, all_failures: float, total: float) -> Floats:
    """Of two failure rates, inside and outside, against one; 0 where the rate inside is not the higher."""

    def log_likelihood(k: Floats | float, n: Floats | float) -> Floats:
        return xlogy(k, k) + xlogy(n - k, n - k) - xlogy(n, n)

    ratio = log_likelihood(failures, sizes) + log_likelihood(all_failures - failures, total - sizes)
    return np.where(failures * total > all_failures * sizes, ratio - log_likelihood(all_failures, total), 0)


def _cut(levels: Floats, place: int) -> float:
    """The roundest number strictly between a level and the one before it."""
    if not 0 < place < len(levels):
        return math.inf if place else -math.inf
    low, high = float(levels[place - 1]), float(levels[place])
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next((cut for cut in (0.0, *rounded) if low < cut < high), middle)

import math

import numpy as np
import pytest

from optserver.core.analysis.regions import failure_regions, find_alternatives, inside

REALS = np.zeros(14, dtype=bool)


def designs(count=300, seed=0):
    return np.random.default_rng(seed).random((count, 14))


def test_a_threshold_is_found_despite_stray_failures():
    points = designs()
    failed = points[:, 2] > 0.85
    failed[[5, 60]] = True
    [[found]] = failure_regions(points, failed, REALS)
    assert (found.column, found.low, found.high) == (2, pytest.approx(0.85, abs=0.015), math.inf)


def test_one_cause_with_two_regions_gets_both():
    points = designs()
    regions = failure_regions(points, (points[:, 2] > 0.85) | (points[:, 6] < 0.12), REALS)
    assert sorted(limit.column for region in regions for limit in region) == [2, 6]


def test_a_corner_gets_two_ranges():
    points = designs()
    failed = (points[:, 0] > 0.6) & (points[:, 9] < 0.4)
    [region] = failure_regions(points, failed, REALS)
    assert (inside(region, points) == failed).all()


def test_a_band_gets_both_ends():
    points = designs()
    [[found]] = failure_regions(points, abs(points[:, 4] - 0.5) < 0.1, REALS)
    assert (found.column, found.low, found.high) == (4, pytest.approx(0.4, abs=0.02), pytest.approx(0.6, abs=0.02))


def test_a_choice_is_singled_out():
    points = designs()
    points[:, 1] = np.floor(points[:, 1] * 4)
    [[found]] = failure_regions(points, points[:, 1] == 2, np.arange(14) == 1)
    assert (found.column, 1 < found.low < 2, 2 < found.high < 3) == (1, True, True)


@pytest.mark.parametrize(("count", "rate"), [(20, 0.3), (60, 0.05), (300, 0.1)])
def test_failures_at_random_are_given_no_region(count, rate):
    rng = np.random.default_rng(1)
    alarms = [bool(failure_regions(designs(count, seed), rng.random(count) < rate, REALS)) for seed in range(100)]
    assert sum(alarms) <= 2


def test_an_outage_during_a_converging_search_is_not_blamed_on_a_variable():
    time = np.linspace(0, 1, 300)[:, None]
    points = 0.9 * time + 0.1 * designs()
    assert failure_regions(points, (time[:, 0] > 0.7) & (time[:, 0] < 0.9), REALS) == []


def test_nothing_is_claimed_when_every_design_fails():
    assert failure_regions(designs(), np.ones(300, dtype=bool), REALS) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_variable_that_fits_the_failures_as_well_is_named_and_no_other(seed):
    points = designs(120, seed)
    points[:, 7] = np.where(points[:, 0] > 0.6, 2 * points[:, 3], points[:, 7])  # a twin of 3, where it matters
    failed = (points[:, 0] > 0.6) & (points[:, 3] < 0.5)
    [region] = failure_regions(points, failed, REALS)
    named = [region, *find_alternatives(region, points, failed, REALS)]
    assert sorted(sorted(limit.column for limit in each) for each in named) == [[0, 3], [0, 7]]

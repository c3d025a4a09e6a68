import math

import numpy as np
import pytest

from optserver.core.analysis.spread import Convergence, spread


def constant(value, start=1, reach=4):
    return Convergence(np.array([start]), np.array([value]), reach)


@pytest.mark.parametrize("count", [1, 2, 5, 8])
def test_the_quartiles_are_numpys(count):
    values = np.random.default_rng(count).normal(size=count)
    found = spread([constant(value) for value in values], math.inf)
    assert found.quartiles[:, -1] == pytest.approx(np.quantile(values, [0.25, 0.5, 0.75]))


def test_a_run_with_no_feasible_design_counts_as_the_worst():
    found = spread([constant(1.0), constant(2.0, start=2), constant(3.0, start=3)], math.inf)
    assert found.quartiles[1].tolist() == [math.inf, 2, 2, 2]
    assert found.quartiles[2].tolist() == [math.inf, math.inf, 2.5, 2.5]


def test_a_run_counts_only_as_far_as_it_has_got():
    found = spread([constant(1.0), constant(3.0, reach=2), constant(9.0, reach=0)], math.inf)
    assert (found.runs.tolist(), found.quartiles[1].tolist()) == ([2, 2, 1, 1], [2, 2, 1, 1])

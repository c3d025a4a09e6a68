import numpy as np
import pytest

from optserver.core.analysis.importance import learn_importance


def learned(function, count=120, width=14, seed=0):
    points = np.random.default_rng(seed).random((count, width))
    return learn_importance(points, np.arange(width), function(points))


@pytest.mark.parametrize(
    "shape", [lambda x: x, lambda x: (x - 0.5) ** 2, lambda x: np.exp(12 * x), lambda x: 1e300 * x]
)
def test_an_objective_of_one_variable_gives_it_all_the_importance(shape):
    assert learned(lambda x: shape(x[:, 3]), count=60).shares[3] > 0.98


def test_shares_match_the_total_sobol_indices_of_the_ishigami_function():
    def ishigami(unit):
        x = (2 * unit.T - 1) * np.pi
        return np.sin(x[0]) + 7 * np.sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * np.sin(x[0])

    totals = np.array([0.5576, 0.4424, 0.2437, 0])
    assert learned(ishigami, count=320, width=4).shares == pytest.approx(totals / totals.sum(), abs=0.07)


def test_a_variable_that_only_moves_along_with_the_search_gets_no_share():
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 150)[:, None]
    points = 0.9 * time + (1 - 0.9 * time) * rng.random((150, 6))
    assert learn_importance(points, np.arange(6), (points[:, 0] - 1) ** 2).shares[0] > 0.98


def test_noise_is_not_explained():
    for seed in range(8):
        found = learned(lambda x, seed=seed: np.random.default_rng(seed + 99).normal(size=len(x)), 40, seed=seed)
        assert found.shares is None
        assert "cannot tell" in found.doubt


def test_thin_data_says_how_much_it_takes():
    found = learned(lambda x: x[:, 0], count=12)
    assert (found.shares, found.doubt) == (None, "Too few results to tell: 12 so far, and it takes about 32.")


def test_a_heap_of_near_copies_does_not_pass_for_many_results():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.random((18, 14)), 0.4 + 1e-3 * rng.random((150, 14))])
    found = learn_importance(points, np.arange(14), np.sin(9 * points).prod(axis=1) + np.sin(20 * points.sum(axis=1)))
    assert found.shares is None
    assert "only 19 are not near copies" in found.doubt


@pytest.mark.parametrize("seed", range(3))
def test_an_exactly_linear_mass_is_explained_from_a_search_that_converged_early(seed):
    rng, lengths = np.random.default_rng(seed), np.r_[np.ones(6), np.full(4, 2**0.5)]
    points = np.vstack([rng.random((16, 10)), 0.4 + 0.02 * rng.standard_normal((134, 10))])
    found = learn_importance(points, np.arange(10), points @ lengths)
    assert found.shares == pytest.approx(lengths**2 / 14, abs=0.08)


def test_one_variable_is_enough_of_a_space():
    assert learned(lambda x: np.sin(5 * x[:, 0]), count=60, width=1).shares.tolist() == [1]

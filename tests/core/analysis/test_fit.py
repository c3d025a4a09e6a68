"""Intervals against SciPy's `curve_fit`, from results scattered around the least misfit."""

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.stats import t as student

from optserver import InputError, Optimizer, Problem
from optserver.core.analysis import fit as analysis

TIMES = np.linspace(0, 4, 40)
NOISE = np.random.default_rng(0).standard_normal((2, len(TIMES)))
SIGMAS = np.array([[0.02], [0.3]])


def decay(a, b, c):
    """Two curves in different units."""
    return np.array([a * np.exp(-b * TIMES) + c, 20 * a * b * TIMES / (1 + TIMES)])


def told(model, variables, centre, sigmas=SIGMAS, count=20, measured=None, spread=0.05):
    """An optimizer that has the centre's result, and others within a few percent of it."""
    measured = model(*centre) + SIGMAS * NOISE if measured is None else measured
    curves = [{"curve": n, "target": y.tolist(), "sigma": s} for n, y, (s,) in zip("uv", measured, sigmas, strict=True)]
    listed = [{"name": name, "lower": 0.1, "upper": 10, "log": name == "b"} for name in variables]
    optimizer = Optimizer(Problem.from_dict({"variables": listed, "objectives": [{"name": "f", "curves": curves}]}))
    factors = 1 + spread * np.random.default_rng(1).standard_normal((count, len(centre)))
    for point in [centre, *(centre * factors)]:
        optimizer.tell(dict(zip(variables, point, strict=True)), dict(zip("uv", model(*point), strict=True)))
    return optimizer


@pytest.mark.parametrize("factor", [3, 1 / 3])
def test_intervals_are_those_of_scipy_with_the_larger_of_the_stated_and_the_found_noise(factor):
    measured, sigmas = decay(2, 0.7, 1) + SIGMAS * NOISE, factor * SIGMAS
    weights = {"sigma": np.repeat(sigmas, len(TIMES)), "absolute_sigma": factor > 1}
    best, covariance = curve_fit(lambda _, *p: decay(*p).ravel(), None, measured.ravel(), [2, 0.7, 1], **weights)
    optimizer = told(decay, "abc", best, sigmas, measured=measured)
    assert optimizer.front()[0].outputs["f"] == pytest.approx(np.mean(((decay(*best) - measured) / sigmas) ** 2))

    fit, stds = optimizer.fit(), np.sqrt(covariance.diagonal())
    reach = student.ppf(0.975, measured.size - 3) * stds
    found = np.array([[each.std, each.low, each.high] for each in fit.parameters.values()])
    assert found[:, 0] == pytest.approx(stds, rel=0.01)
    assert (found[:, 1:] - best[:, None]) / reach[:, None] == pytest.approx(np.array([[-1, 1]] * 3), abs=0.03)
    assert fit.correlations == pytest.approx(covariance / np.outer(stds, stds), abs=0.01)
    assert [curve.difference for curve in fit.curves] == pytest.approx(SIGMAS[:, 0], rel=0.25)
    assert fit.inseparable == []
    assert ["sigma is too small" in remark for remark in fit.remarks] == ([] if factor > 1 else [True, True])


def test_parameters_that_act_only_as_a_product_or_not_at_all_are_named():
    def model(a, b, c, d, e):
        return decay(a * d, b, c)

    centre = np.array([1.0, 0.7, 1, 2, 5])
    fit = told(model, "abcde", centre, count=30, measured=model(*centre)).fit()
    assert fit.inseparable == [["a", "d"]]
    assert [each.remark for each in fit.parameters.values()] == ["inseparable", "", "", "inseparable", "not determined"]
    assert fit.remarks == ["The data cannot tell a and d apart. Fix one, or measure something else."]


@pytest.mark.parametrize("sigma", [0.02, 0.2])
def test_shares_that_sum_to_one_have_the_intervals_of_a_fit_without_one_of_them(sigma):
    parts = np.column_stack([np.exp(-3 * TIMES), np.exp(-0.7 * TIMES), np.sin(TIMES)])
    truth, free = np.array([0.3, 0.4, 0.3]), np.array([[1, 0], [0, 1], [-1, -1]])
    keys = {
        "variables": [{"name": name, "lower": 0, "upper": 1} for name in "abc"],
        "objectives": [{"name": "f", "curves": [{"curve": "u", "target": (parts @ truth).tolist(), "sigma": sigma}]}],
        "constraints": [{"name": "total", "formula": "a + b + c", "min": 1, "max": 1}],
    }
    optimizer = Optimizer(Problem.from_dict(keys))
    for shares in [truth, *(truth + 0.03 * NOISE.T[:20] @ free.T)]:
        optimizer.tell(dict(zip("abc", shares, strict=True)), {"u": parts @ shares})
    covariance = sigma**2 * free @ np.linalg.inv((parts @ free).T @ (parts @ free)) @ free.T
    fit = optimizer.fit()
    assert [each.std for each in fit.parameters.values()] == pytest.approx(np.sqrt(covariance.diagonal()), rel=0.05)
    assert fit.remarks == []


def test_near_copies_from_a_solver_that_prints_few_digits_do_not_take_the_intervals_away():
    def model(*point):
        return decay(*point).round(4)

    centre = np.array([2, 0.7, 1])
    optimizer = told(model, "abc", centre, measured=model(*centre))
    before = [each.std for each in optimizer.fit().parameters.values()]
    for point in centre + 5e-6 * np.random.default_rng(2).standard_normal((40, 3)):
        optimizer.tell(dict(zip("abc", point, strict=True)), dict(zip("uv", model(*point), strict=True)))
    assert [each.std for each in optimizer.fit().parameters.values()] == pytest.approx(before, rel=0.02)


def test_a_parameter_that_stayed_at_a_bound_is_held_there():
    optimizer = told(decay, "abc", np.array([2, 0.7, 0.1]), spread=[0.05, 0.05, 0], measured=decay(2, 0.7, 0.1))
    fit = optimizer.fit()
    assert (list(fit.parameters), fit.remarks) == (["a", "b"], [analysis.AT_BOUND.format("c")])


@pytest.mark.parametrize(("centre", "count", "remark"), [(2, 4, analysis.TOO_FEW), (3, 20, analysis.NOT_SETTLED)])
def test_no_interval_is_given_that_the_results_do_not_support(centre, count, remark):
    fit = told(decay, "abc", np.array([centre, 0.7, 1]), count=count, measured=decay(2, 0.7, 1)).fit()
    assert (fit.parameters, fit.remarks, len(fit.curves)) == ({}, [remark], 2)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"curves": [{"curve": "u", "target": [1], "sigma": 0}]}, "curves #1, sigma: should be greater than 0"),
        ({"curves": [{"curve": "u"}]}, "curves #1, target: is required"),
        ({"curves": [{"curve": "u", "target": [1]}] * 2}, "'u' is listed twice"),
        ({"curves": [{"curve": "u", "target": [1]}], "curve": "v", "target": [1]}, "not both"),
        ({"curves": [{"curve": "u", "target": "absent.csv"}]}, "absent.csv: cannot be read"),
    ],
)
def test_a_mistake_in_the_curves_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        Problem.from_dict({"variables": [{"name": "a", "lower": 0, "upper": 1}], "objectives": [{"name": "f", **keys}]})

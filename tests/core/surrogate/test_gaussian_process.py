import numpy as np
import pytest
from scipy.optimize import approx_fprime

from optserver.core.surrogate import likelihood
from optserver.core.surrogate.additive import USUAL, AdditiveProcess
from optserver.core.surrogate.gaussian_process import GaussianProcess, Scaling
from optserver.core.surrogate.kernel import Hyperparameters
from optserver.core.surrogate.warps import warps_for


def sample(outputs, turned):
    rng = np.random.default_rng(0)
    points = rng.random((25, 3))
    values = np.sin(points @ rng.normal(size=(3, outputs)) * 3)
    metric = np.eye(3) + 0.3 * rng.normal(size=(3, 3)) if turned else rng.uniform(0.5, 2, 3)
    return points, values, Scaling.around(points, points[0]), Hyperparameters(metric, rng.normal(-1, 1, 9))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("outputs", [1, 5])
def test_the_likelihoods_gradient_matches_finite_differences(outputs, turned):
    points, values, scaling, shape = sample(outputs, turned)
    evidence = likelihood.Evidence(
        scaling.place(points), values[None], np.zeros(1), np.array([0.5, 0, -1]), likelihood.FOR_BEST
    )

    def cost(vector):
        return likelihood.posterior_cost(evidence, vector[9:].reshape(shape.metric.shape), vector[:9])

    vector = np.r_[shape.log_weights, shape.metric.ravel()]
    _, by_weights, by_metric, _ = cost(vector)
    expected = approx_fprime(vector, lambda v: cost(v)[0], 1e-6)
    assert np.r_[by_weights, by_metric.ravel()] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("turned", [False, True])
def test_slopes_match_finite_differences_of_the_predictions(turned):
    network = GaussianProcess(*sample(2, turned)).condition_on_pending(np.array([[0.2, 0.9, 0.4]]))
    point = np.array([0.3, 0.6, 0.8])
    mean, jacobian, error, error_slope = network.slopes(point, with_std=True)

    def predicted(x):
        return np.column_stack(network.predict(x[None]))[0]

    assert np.r_[mean, error] == pytest.approx(predicted(point))
    assert np.vstack([jacobian, error_slope]) == pytest.approx(approx_fprime(point, predicted, 1e-7), abs=1e-4)


def test_a_pending_design_removes_doubt_and_leaves_the_mean():
    points, values, scaling, shape = sample(1, False)
    shape.log_weights[6] = -20
    network = GaussianProcess(points, values, scaling, shape)
    probes = np.array([[0.9, 0.1, 0.9], [0.1, 0.9, 0.1]])
    (mean, error), (mean_after, error_after) = (
        network.predict(probes),
        network.condition_on_pending(probes[:1]).predict(probes),
    )
    assert mean_after == pytest.approx(mean)
    assert error_after[0] < 0.01 * error[0]
    assert error_after[1] > 0.5 * error[1]


def test_a_result_left_out_has_the_error_of_a_network_that_never_saw_it():
    points, values, scaling, shape = sample(2, False)
    points = points.copy()
    shape.log_weights[0] = 8  # so that the mean of the training values is moot
    points[0] = scaling.centre + np.sqrt(((points[1:] - scaling.centre) ** 2).mean(axis=0))  # and so is their spread
    error = values[0] - GaussianProcess(points[1:], values[1:], scaling, shape).mean(points[:1])[0]
    assert GaussianProcess(points, values, scaling, shape).left_out()[0][0] == pytest.approx(error, abs=1e-3)


def test_a_sum_of_parabolas_has_its_lowest_point_found_between_the_points_of_the_grid():
    rng = np.random.default_rng(0)
    unit, bottom = rng.random((40, 2)), np.array([0.301, 0.777])
    network = AdditiveProcess(unit, ((unit - bottom) ** 2).sum(axis=1), USUAL, study=True)
    assert network.lowest(0, rng) == pytest.approx(bottom, abs=1e-4)


def test_every_warp_rises_can_be_undone_and_knows_its_slope():
    values = np.sort(np.random.default_rng(0).lognormal(size=30)) - 1
    for warp in warps_for(values, around_zero=True):
        assert (np.diff(warp.forward(values)) > 0).all()
        assert warp.back(warp.forward(values)) == pytest.approx(values)
        slopes = (warp.forward(values + 1e-7) - warp.forward(values)) / 1e-7
        assert warp.log_slope(values) == pytest.approx(np.log(slopes).sum(), abs=1e-3)

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from optserver.core.surrogate import likelihood, priors
from optserver.core.surrogate.additive import USUAL, AdditiveProcess
from optserver.core.surrogate.classifier import fit_classifier
from optserver.core.surrogate.gaussian_process import GaussianProcess
from optserver.core.surrogate.kernel import Hyperparameters
from optserver.core.surrogate.scaling import InputTransform, Scaling
from optserver.core.surrogate.warps import list_warps


def sample(outputs, rotated):
    rng = np.random.default_rng(0)
    points = rng.random((25, 3))
    values = np.sin(points @ rng.normal(size=(3, outputs)) * 3)
    metric = np.eye(3) + 0.3 * rng.normal(size=(3, 3)) if rotated else rng.uniform(0.5, 2, 3)
    transform = InputTransform(np.array([0, 0.2, 0]), np.array([1, 1, 2]))
    return points, values, Scaling.around(points, points[0], transform), Hyperparameters(metric, rng.normal(-1, 1, 10))


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("outputs", [1, 5])
def test_the_likelihoods_gradient_matches_finite_differences(outputs, rotated):
    points, values, scaling, start = sample(outputs, rotated)
    evidence = likelihood.Evidence(scaling.apply(points), values[None], np.zeros(1), priors.FOR_BEST)

    def cost(vector):
        return likelihood.compute_cost(evidence, vector[10:].reshape(start.metric.shape), vector[:10])

    vector = np.r_[start.log_weights, start.metric.ravel()]
    _, by_weights, by_metric, _ = cost(vector)
    expected = approx_fprime(vector, lambda v: cost(v)[0], 1e-6)
    assert np.r_[by_weights, by_metric.ravel()] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("rotated", [False, True])
def test_gradients_match_finite_differences_of_the_predictions(rotated):
    process = GaussianProcess(*sample(2, rotated)).condition_on_pending(np.array([[0.2, 0.9, 0.4]]))
    point = np.array([0.3, 0.6, 0.8])
    mean, jacobian, std, by_std = process.differentiate(point)

    def predicted(x):
        return np.column_stack(process.predict(x[None]))[0]

    assert np.r_[mean, std] == pytest.approx(predicted(point))
    assert np.vstack([jacobian, by_std]) == pytest.approx(approx_fprime(point, predicted, 1e-7), abs=1e-4)


def test_a_pending_design_removes_variance_and_leaves_the_mean():
    points, values, scaling, hyperparameters = sample(1, False)
    hyperparameters.log_weights[6] = -20
    process = GaussianProcess(points, values, scaling, hyperparameters)
    probes = np.array([[0.9, 0.1, 0.9], [0.1, 0.9, 0.1]])
    mean, std = process.predict(probes)
    mean_after, std_after = process.condition_on_pending(probes[:1]).predict(probes)
    assert mean_after == pytest.approx(mean)
    assert std_after[0] < 0.01 * std[0]
    assert std_after[1] > 0.5 * std[1]


def test_a_result_left_out_has_the_error_of_a_process_that_never_saw_it():
    points, values, _, hyperparameters = sample(2, False)
    centre = points[0].copy()
    scaling = Scaling.around(points, centre)
    hyperparameters.log_weights[0] = 8  # so that the mean of the training values is moot
    points[0] = centre + np.sqrt(((points[1:] - centre) ** 2).mean(axis=0))  # and so is their spread
    error = values[0] - GaussianProcess(points[1:], values[1:], scaling, hyperparameters).mean(points[:1])[0]
    whole = GaussianProcess(points, values, scaling, hyperparameters)
    assert whole.leave_one_out()[0][0] == pytest.approx(error, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_classifier_finds_a_border_and_leaves_chance_alone(seed):
    rng = np.random.default_rng(seed)
    points, probes, normal = rng.random((80, 3)), rng.random((500, 3)), np.array([1, 2, -1])
    latent = fit_classifier(points, points @ normal > 1.3, np.full(3, 0.5))
    assert ((latent.mean(probes)[:, 0] > 0) == (probes @ normal > 1.3)).mean() > 0.93
    assert sum(fit_classifier(points, rng.random(80) < 0.3, np.full(3, 0.5)) is None for _ in range(7)) >= 5


def test_a_sum_of_parabolas_has_its_lowest_point_found_between_the_points_of_the_grid():
    rng = np.random.default_rng(0)
    unit, bottom = rng.random((40, 2)), np.array([0.301, 0.777])
    process = AdditiveProcess(unit, ((unit - bottom) ** 2).sum(axis=1), USUAL, refit=True)
    assert process.sample_minimum(0, rng) == pytest.approx(bottom, abs=1e-4)


def test_every_warp_rises_can_be_undone_and_knows_its_slope():
    values = np.sort(np.random.default_rng(0).lognormal(size=30)) - 1
    for warp in list_warps(values, zero=-1, is_constraint=True):
        assert (np.diff(warp.forward(values)) > 0).all()
        assert warp.back(warp.forward(values)) == pytest.approx(values)
        slopes = (warp.forward(values + 1e-7) - warp.forward(values)) / 1e-7
        assert warp.log_jacobian(values) == pytest.approx(np.log(slopes).sum(), abs=1e-3)

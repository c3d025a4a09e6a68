"""The energies against the paper's equations, written out plainly, on NumPy's path and on the compiled one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import rankdata

from optserver import layout
from optserver.core.diversity import matrix
from optserver.core.diversity.energies import CONSTANTS, energy_of
from optserver.core.diversity.kernels import COMPILED_FROM
from optserver.core.diversity.remoteness import QUANTILES, measure_remoteness

PRINTED = {
    "A": lambda length, d: np.sum(length / (d + 1.1) - np.arctan(length / 1.005) / 1.005),
    "B": lambda length, d: np.sum(length / (d + 1e-6) ** 2 + 1 / (length + 1e-6) - 2 / (d + 1e-6)),
    "sammon": lambda length, d: np.sum((d - length)[d > 0] ** 2 / d[d > 0]) / d.sum(),
}


def cloud(n):
    rng = np.random.default_rng(n)
    rows = rng.normal(size=(n, 5))
    return cdist(rows, rows), rng.normal(size=(n, 2))


@pytest.mark.parametrize("n", [12, COMPILED_FROM])
@pytest.mark.parametrize("name", PRINTED)
@pytest.mark.parametrize("spread", [1e-3, 1, 1e3])
def test_the_energy_is_the_papers_equation(name, n, spread):
    distances, points = cloud(n)
    wanted = PRINTED[name](pdist(points * spread), squareform(distances) / distances.max())
    assert energy_of(name, distances)(points * spread)[0] == pytest.approx(wanted, rel=1e-11)


@pytest.mark.parametrize("n", [12, COMPILED_FROM])
@pytest.mark.parametrize("name", CONSTANTS)
def test_the_gradient_matches_finite_differences(name, n):
    distances, points = cloud(n)
    points *= 15 if name == "C" else 1  # so that pairs lie on both sides of its barrier's reach
    energy = energy_of(name, distances)
    doubled = replace(energy.matrix, cells=energy.matrix.cells.astype(float))  # single is too coarse to difference
    exact = replace(energy, matrix=doubled)
    gradient = energy(points)[1]
    for i, axis in [(0, 0), (5, 1), (n - 1, 0), (n - 1, 1)]:
        step = np.zeros_like(points)
        step[i, axis] = 1e-6
        slope = (exact(points + step)[0] - exact(points - step)[0]) / 2e-6
        assert gradient[i, axis] == pytest.approx(slope, abs=1e-4 * np.abs(gradient).mean())


@pytest.mark.parametrize("name", PRINTED)
@pytest.mark.parametrize("twins", [0, 8])
def test_a_chart_reports_the_energy_of_its_points(name, twins):
    rows = np.r_[:20, :twins]
    distances = cloud(20)[0][np.ix_(rows, rows)]
    chart = layout(distances, name)
    wanted = PRINTED[name](pdist(chart.points), squareform(distances) / distances.max())
    assert chart.energy == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("twins", [0, 20])
def test_half_of_cs_springs_give_the_forces_of_all(monkeypatch, twins):
    rows = np.r_[: 600 - twins, :twins]
    distances, points = cloud(600)
    halved = energy_of("C", distances[np.ix_(rows, rows)])
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 600**2)
    whole = energy_of("C", distances[np.ix_(rows, rows)])
    weights = whole.matrix.square()
    np.testing.assert_allclose(weights, weights.T, rtol=1e-5)
    assert len(halved.matrix.cells) < 0.6 * weights.size
    np.testing.assert_allclose(halved.matrix.row_sums(), weights.sum(axis=1), rtol=1e-5)
    np.testing.assert_allclose(halved(points)[1], whole(points)[1], atol=1e-4)


def test_remoteness_adds_up_both_quantiles_and_ties_take_the_lower():
    distances = cloud(50)[0].round(1)
    quantiles = (rankdata(distances, "min", axis=1) - 1) * QUANTILES // 50
    np.testing.assert_array_equal(measure_remoteness(distances).square(), quantiles + quantiles.T)

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import load_digits, load_iris

from benchmarks.maps.clusters import COARSE, RANDOMIZED, clusters, whole
from benchmarks.maps.peers import embed
from benchmarks.maps.runs import record
from optserver import InputError, layout
from optserver.core.diversity import frames, measures
from optserver.core.diversity.distances import PointSet
from optserver.core.diversity.energies import CONSTANTS
from optserver.core.diversity.minimizers import MINIMIZERS

SMALL, MEDIUM, LARGE = [2, 3, 15, 30], [2, 3, 15, 30, 75, 175], [25, 25, 50, 100, 200, 600]


def test_the_generator_makes_the_matrix_of_equation_11():
    x, y = 0.1, 0.9
    printed = [[0, x, y, y, y], [x, 0, y, y, y], [y, y, 0, x, x], [y, y, x, 0, x], [y, y, x, x, 0]]
    assert clusters([2, 3], *COARSE)[0].tolist() == printed


def test_a_cluster_with_a_stray_member_is_not_whole():
    points = np.array([[0, 0], [0, 1], [9, 0], [9, 1], [9, 2], [20, 0]])
    assert whole(points, np.array([0, 0, 1, 1, 1, 0])).tolist() == [False, True]


@pytest.mark.parametrize(
    ("energy", "sizes", "best"),
    [
        ("A", SMALL, -4.4138 * 50),
        ("A", MEDIUM, -27.65 * 300),
        ("A", LARGE, -91.75 * 1000),
        ("B", SMALL, 1141.21),
        ("B", MEDIUM, 59501.43),
    ],
)
def test_the_default_comes_within_a_fifth_of_a_percent_of_the_papers_best(energy, sizes, best):
    distances, _ = clusters(sizes, *COARSE)
    assert np.mean([layout(distances, energy, seed=seed).energy for seed in range(5)]) <= best + 0.002 * abs(best)


@pytest.mark.parametrize("minimizer", MINIMIZERS)
def test_every_minimizer_reaches_table_1_from_the_papers_start(minimizer):
    chart = layout(clusters(SMALL, *COARSE)[0], "A", minimizer, start="random")
    assert chart.energy / 50 == pytest.approx(-4.4138, rel=0.01)


@pytest.mark.parametrize("minimizer", MINIMIZERS)
@pytest.mark.parametrize("energy", ["B", "sammon"])
def test_distances_that_fit_the_plane_are_reproduced(energy, minimizer):
    true = pdist([[0, 0], [3, 0], [0, 4], [3, 4], [1, 2]])
    np.testing.assert_allclose(pdist(layout(squareform(true), energy, minimizer).points), true / 5, atol=0.01)


@pytest.mark.parametrize("kind", [COARSE, RANDOMIZED])
@pytest.mark.parametrize("sizes", [SMALL, MEDIUM, LARGE, [2, 2, 3, 7, 40, 946], [50] * 20])
def test_c_keeps_every_cluster_whole_and_gives_each_member_room(sizes, kind):
    distances, labels = clusters(sizes, *kind)
    points = layout(distances).points
    assert whole(points, labels).all()
    gaps = np.sort(squareform(pdist(points)), axis=1)[:, 1]
    assert np.median(gaps) > 0.001 * np.ptp(points)


@pytest.mark.parametrize(("data", "trust", "correlation"), [(load_iris, 0.97, 0.95), (load_digits, 0.973, 0.52)])
def test_c_is_faithful_to_real_data(data, trust, correlation):
    """t-SNE's figures, with 0.02 off its trustworthiness."""
    distances = squareform(pdist(data().data))
    points = layout(distances).points
    assert measures.trustworthiness(distances, points) > trust
    assert measures.rank_correlation(distances, points) > correlation


@pytest.mark.parametrize(("example", "algorithm", "budget"), [("rastrigin", "ga", 140), ("naca4412", "auto", 48)])
def test_c_comes_close_to_t_sne_on_a_runs_designs_even_while_it_is_watched(example, algorithm, budget):
    recorded = record(example, algorithm, budget, seed=0)
    series = [PointSet(rows, "cityblock") for view, rows in recorded.items() if view.startswith("all")]
    distances = series[-1].distances()
    bar = measures.trustworthiness(distances, embed("t-SNE", distances))
    assert measures.trustworthiness(distances, layout(distances).points) > bar - 0.02
    watched = frames.frames([frames.Members([""] * len(each), each) for each in series], "C")
    assert watched[-1].trustworthiness > bar - 0.02 - frames.WORTH_A_JUMP


def test_a_tangled_frame_gives_place_to_a_new_map():
    rows = np.linspace(0, 1, 80)[:, None]
    ids = list(map(str, range(80)))
    turns = 6 * np.pi * rows  # a line that is wound three times round a circle
    earlier = frames.EarlierFrame(ids, None, np.hstack([np.cos(turns), np.sin(turns)]), np.zeros(80, dtype=int))
    assert frames.frames([frames.Members(ids, PointSet(rows, "cityblock"))], "C", earlier)[0].trustworthiness > 0.99


@pytest.mark.parametrize("minimizer", MINIMIZERS)
@pytest.mark.parametrize("energy", CONSTANTS)
def test_one_point_two_points_and_equal_points_work(energy, minimizer):
    for distances in ([[0]], [[0, 2], [2, 0]], np.zeros((2, 2)), np.zeros((6, 6)), 1 - np.eye(4)):
        chart = layout(distances, energy, minimizer)
        assert chart.points.shape == (len(distances), 2)
        assert np.isfinite([*chart.points.ravel(), chart.energy]).all()
        assert not np.any(distances) or pdist(chart.points).min() > 0.1


def test_identical_designs_lie_together_but_apart_under_c():
    labels = np.repeat(np.arange(4), [1, 2, 5, 20])
    points = layout(1.0 * (labels[:, None] != labels)).points
    assert whole(points, labels).all()
    assert pdist(points).min() > 0.1


@pytest.mark.filterwarnings("error")
@given(
    arrays(float, st.tuples(st.integers(1, 12), st.just(2)), elements=st.sampled_from([0, 1e-9, 0.5, 1, 1e6])),
    st.sampled_from([1e-300, 1, 1e300]),
    st.sampled_from(list(CONSTANTS)),
)
def test_any_scale_and_any_repeats_give_finite_points_within_the_limit(rows, scale, energy):
    chart = layout(cdist(rows, rows) * scale, energy, max_evaluations=60)
    assert np.isfinite([*chart.points.ravel(), chart.energy]).all()
    assert chart.evaluations <= 60


def test_a_seed_decides_the_map_and_the_matrix_is_left_alone():
    distances, _ = clusters(SMALL, *RANDOMIZED)
    distances.flags.writeable = False
    first, again, other = (layout(distances, seed=seed).points for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_map_faces_the_way_that_its_start_did():
    distances = squareform(pdist(load_iris().data))
    mirrored = layout(distances).points[:, ::-1] * [-3, -3] + 100
    points = layout(distances, start=mirrored).points
    assert min(np.corrcoef(points[:, axis], mirrored[:, axis])[0, 1] for axis in (0, 1)) > 0.98


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        ([[0, 1, 2], [1, 0, 3]], "square.*2 rows.*row 0 has 3"),
        (np.zeros((3, 2)), r"square.*\(3, 2\)"),
        ([], "empty"),
        ([[0, 1], [2, 0]], r"distances\[0, 1\].* is 1 but distances\[1, 0\].* is 2.*symmetric"),
        ([[0, 1], [np.nan, 0]], r"distances\[1, 0\].*finite"),
        ([[0, np.inf], [np.inf, 0]], r"distances\[0, 1\].*finite"),
        ([[0, -1], [-1, 0]], r"distances\[0, 1\].*negative"),
        ([[0, 1], [1, 1]], r"distances\[1, 1\].*diagonal"),
        ([[0, "far"], [1, 0]], r"distances\[0, 1\].*'far'"),
        ([[0, 1], [None, 0]], r"distances\[1, 0\].*not a number"),
        (np.broadcast_to(0.0, (10_001, 10_001)), "at most 10,000"),
    ],
)
def test_a_bad_matrix_is_refused_by_its_cell(distances, message):
    with pytest.raises(InputError, match=message):
        layout(distances)


def test_asymmetry_is_found_far_from_the_diagonal():
    distances = 1 - np.eye(700)
    distances[650, 3] = 0.5
    with pytest.raises(InputError, match=r"distances\[3, 650\]"):
        layout(distances)


@pytest.mark.parametrize(
    "options",
    [
        {"energy": "D"},
        {"minimizer": "newton"},
        {"constants": {"d0": 1}},
        {"constants": {"cohesion": 0}},
        {"start": [1]},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=r"energy|minimizer|cohesion|start"):
        layout(1 - np.eye(3), **options)


def test_small_maps_load_no_numba_and_large_ones_need_no_writable_cache():
    script = """
import sys, numpy, optserver
optserver.layout(1 - numpy.eye(100))
assert not {"numba", "django"} & set(sys.modules)
assert numpy.isfinite(optserver.layout(1 - numpy.eye(300)).points).all()
"""
    # Root can write anywhere, so numba is left with the one kind of cache folder that a plain script never has.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn import manifold

from benchmarks.maps.clusters import COARSE, RANDOMIZED, clusters
from optserver.core.curves import Curve
from optserver.core.diversity import distances, frames, measures
from optserver.core.diversity.distances import PointSet
from optserver.core.problem import Problem
from optserver.core.space import Space
from tests.making import problem_dict

ROWS = np.random.default_rng(0).normal(size=(80, 6))


def test_trustworthiness_is_scikit_learns():
    wanted = manifold.trustworthiness(ROWS, ROWS[:, :2], n_neighbors=10)
    assert measures.trustworthiness(squareform(pdist(ROWS)), ROWS[:, :2]) == pytest.approx(wanted)


def test_rank_correlation_is_scipys_with_ties():
    true = pdist(ROWS).round(1)
    wanted = spearmanr(true, pdist(ROWS[:, :2])).statistic
    assert measures.rank_correlation(squareform(true), ROWS[:, :2]) == pytest.approx(wanted)
    assert measures.rank_correlation(1 - np.eye(3), ROWS[:3, :2]) is None


@pytest.mark.parametrize("kind", [COARSE, RANDOMIZED])
def test_species_are_the_generators_clusters_from_the_largest(kind):
    matrix, labels = clusters([40, 20, 10, 1], *kind)
    assert measures.species(matrix).tolist() == np.where(labels == 3, -1, labels).tolist()


@pytest.mark.parametrize("dimensions", [2, 5, 30])
def test_an_even_cloud_is_one_species(dimensions):
    rows = np.random.default_rng(1).random((100, dimensions))
    assert measures.species(squareform(pdist(rows))).max() == 0


def test_the_grain_of_a_collapsed_population_is_no_species():
    matrix = clusters([10, 10], *COARSE)[0] / 1000
    assert measures.species(matrix).max() == 1
    assert measures.species(matrix, reference=0.3).max() == 0


def test_genotype_distances_go_by_range_importance_and_choice():
    variables = [
        {"name": "x", "lower": 0, "upper": 10, "importance": "high"},
        {"name": "metal", "type": "choice", "choices": ["a", "b", "c"]},
        {"name": "fixed", "lower": 1, "upper": 1},
    ]
    space = Space(Problem.from_dict(problem_dict(variables=variables, importance={"high": 3})))
    unit = space.to_unit(np.array([[0, 0, 1], [5, 0, 1], [0, 1, 1], [0, 2, 1]], dtype=float))
    assert distances.genotypes(space, unit).distances()[0] == pytest.approx([0, 0.25, 0.5, 0.5])
    assert distances.weighted_genotypes(space, unit).distances()[0] == pytest.approx([0, (3 / 16) ** 0.5, 0.5, 0.5])


def test_curves_differ_by_their_root_mean_square_whatever_their_length():
    assert distances.shapes([Curve(y=(0, 2)), Curve(y=(3, 4, 5))]).distances()[0, 1] == pytest.approx(3)


def test_the_sketch_of_a_matrix_is_small_and_a_close_lower_bound():
    matrix = squareform(pdist(np.random.default_rng(2).normal(size=(300, 4))))
    sketch = PointSet(matrix, "given").sketch()
    assert sketch.features.shape == (300, 32)
    assert (sketch.distances() <= matrix + 1e-5).all()
    assert sketch.distances().mean() > 0.9 * matrix.mean()


@pytest.mark.parametrize("as_matrix", [False, True])
def test_species_keep_their_places_and_numbers_over_time(as_matrix):
    rng, centres = np.random.default_rng(3), 6 * np.eye(4, 5)
    generations, groups = [], []
    for step in range(8):
        labels = np.repeat(np.arange(4), [24 - 2 * step, 15, 10, 8 + 2 * step])  # the largest becomes the smallest
        ids = [f"{label} {k - np.searchsorted(labels, label)}" for k, label in enumerate(labels)]
        order = rng.permutation(len(labels))
        population = PointSet(centres[labels[order]] + rng.normal(scale=0.3, size=(len(labels), 5)), "euclidean")
        population = PointSet(population.distances(), "given") if as_matrix else population
        generations.append(frames.Members([ids[k] for k in order], population))
        groups.append(labels[order])
    made = frames.frames(generations, "C")
    places = [
        [frame.points[labels == k].mean(axis=0) for k in range(4)] for frame, labels in zip(made, groups, strict=True)
    ]
    assert np.linalg.norm(np.diff(places, axis=0), axis=2).max() < 0.4  # of the map's radius
    assert all(np.array_equal(frame.species, labels) for frame, labels in zip(made, groups, strict=True))

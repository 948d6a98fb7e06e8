import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from core.explain.clusters import cluster
from core.explain.twins import matched_labels


def curved_cloud(rng):
    along = rng.normal(size=(1000, 1))
    return np.sin(along * [0.5, 1, 1.5] + [0, 1, 2]) + 0.02 * rng.normal(size=(1000, 3))


CLOUDS = {
    "round": lambda rng: rng.normal(size=(400, 32)),
    "even": lambda rng: rng.random((1500, 2)) * [5, 1],
    "skewed": lambda rng: rng.lognormal(size=(800, 3)),
    "curved": curved_cloud,
    "one point": lambda rng: np.ones((50, 4)),
    "two subjects": lambda rng: rng.normal(size=(2, 4)),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", CLOUDS)
def test_one_cloud_is_one_cluster_whatever_its_shape(shape):
    for seed in range(5):
        points = CLOUDS[shape](np.random.default_rng(seed))
        assert cluster(points).found == 1


@pytest.mark.parametrize("sizes", [[300, 300], [500, 60], [100, 150, 200], [80] * 5])
def test_separate_groups_are_found_largest_first(sizes):
    points, truth = make_blobs(sizes, n_features=8, random_state=0)
    labels = cluster(points).labels(points)
    assert adjusted_rand_score(truth, labels) == 1
    assert list(np.bincount(labels)[1:]) == sorted(sizes, reverse=True)


def test_the_number_can_be_overridden_and_the_tests_answer_stays():
    points = np.random.default_rng(0).normal(size=(200, 3))
    clustering = cluster(points, k=3)
    assert set(clustering.labels(points)) == {1, 2, 3}
    assert clustering.found == 1


def test_twins_clusters_are_numbered_alike():
    labels = np.array([1, 1, 1, 2, 2, 3, 3, 3])
    assert list(matched_labels(labels, np.array([2, 2, 2, 3, 3, 1, 1, 2]))) == [1, 1, 1, 2, 2, 3, 3, 1]
    assert list(matched_labels(labels, np.array([2, 2, 2, 2, 1, 1, 1, 1]))) == [1, 1, 1, 1, 3, 3, 3, 3]

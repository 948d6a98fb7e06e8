"""Clusters among embeddings. There is more than one only where the subjects thin out between them.

k-means splits any cloud of points, and the gap statistic mistakes a curved cloud for several clusters. So for each
number of clusters k, the centres are found on half of the subjects and tested on the other half.

The test asks for a *valley* between every two centres: a band across the middle of the line between them, which holds
significantly fewer subjects than a band of the same width around the emptier centre. The null hypothesis is
Hartigan's: an even density, which is the flattest that has one mode.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import bdtr
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

MOST_CLUSTERS = 8
SIGNIFICANCE_LEVEL = 0.01
"""The maximum probability of reporting several clusters where there is only one."""

# Positions along the line between two centres, which are at 0 and 1.
_MIDDLE_BANDS = np.linspace(0.3, 0.7, 5)
_BAND_HALF_WIDTH = 0.15


@dataclass(frozen=True, eq=False)
class Clustering:
    """The centres of some clusters, and the evidence for each number of clusters."""

    centres: np.ndarray
    """The centres, as clusters × embedding width, with the largest cluster first."""
    p_values: dict[int, float]
    """For each k from 2, the p-value of its shallowest valley, corrected for the number of tests."""

    @property
    def found(self) -> int:
        """The number of clusters that the tests support, whatever number was asked for."""
        return _supported_number(self.p_values)

    def labels(self, embeddings: np.ndarray) -> np.ndarray:
        """The number of each subject's nearest centre, counted from 1."""
        return 1 + pairwise_distances_argmin(embeddings, self.centres)


def cluster(embeddings: np.ndarray, k: int | None = None) -> Clustering:
    """Divide embeddings (subjects × width) into ``k`` clusters or, if that is None, as many as the tests support."""
    points = embeddings.astype(float)
    p_values = _test_each_number(points)
    if k is None:
        k = _supported_number(p_values)
    k = min(k, _count_distinct(points))

    centres = _k_means(points, k)
    sizes = np.bincount(pairwise_distances_argmin(points, centres), minlength=k)
    largest_first = np.argsort(-sizes, kind="stable")
    return Clustering(centres[largest_first], p_values)


def explained_share(outputs: np.ndarray, regressors: np.ndarray) -> float:
    """R²: the share of the outputs' variance that least squares on subjects × ``regressors`` accounts for."""
    centred_outputs = outputs - outputs.mean(axis=0)
    centred_regressors = regressors - regressors.mean(axis=0)
    slopes, *_ = np.linalg.lstsq(centred_regressors, centred_outputs, rcond=None)
    total = np.sum(centred_outputs**2)
    return float(np.sum((centred_regressors @ slopes) ** 2) / total) if total > 0 else 0.0


def _supported_number(p_values: dict[int, float]) -> int:
    """The largest number of clusters that passes its test, or 1 if none does."""
    passed = [k for k, p_value in p_values.items() if p_value < SIGNIFICANCE_LEVEL]
    return max(passed, default=1)


def _test_each_number(points: np.ndarray) -> dict[int, float]:
    """The p-value of each number of clusters from 2, with Bonferroni's correction for how many numbers are tried."""
    shuffled = np.random.default_rng(0).permutation(points)
    fitted_half, tested_half = np.array_split(shuffled, 2)
    candidates = range(2, min(MOST_CLUSTERS, _count_distinct(fitted_half)) + 1)
    p_values = {}
    for k in candidates:
        p_value = _shallowest_valley(_k_means(fitted_half, k), tested_half)
        p_values[k] = min(1.0, len(candidates) * p_value)
    return p_values


def _shallowest_valley(centres: np.ndarray, points: np.ndarray) -> float:
    """The largest p-value of a valley between any two centres. Each is tested on those two clusters' points."""
    nearest = pairwise_distances_argmin(points, centres)
    p_values = []
    for first, second in combinations(range(len(centres)), 2):
        members = points[np.isin(nearest, (first, second))]
        line = centres[second] - centres[first]
        positions = (members - centres[first]) @ line / (line @ line)
        p_values.append(_valley_p_value(positions))
    return max(p_values)


def _valley_p_value(positions: np.ndarray) -> float:
    """The p-value of the emptiest middle band, from points' positions along the line between centres at 0 and 1."""

    def count_around(position: float) -> int:
        return int(np.sum(np.abs(positions - position) < _BAND_HALF_WIDTH))

    in_valley = min(count_around(middle) for middle in _MIDDLE_BANDS)
    at_emptier_centre = min(count_around(0), count_around(1))
    # Under an even density, a point in either band is as likely to be in one as in the other: a binomial test.
    p_value = bdtr(in_valley, in_valley + at_emptier_centre, 0.5)  # the binomial distribution function
    return len(_MIDDLE_BANDS) * p_value  # Bonferroni's correction for taking the emptiest band


def _k_means(points: np.ndarray, k: int) -> np.ndarray:
    """The k × width centres."""
    with threadpool_limits(1):  # the work is too small to gain from several threads
        k_means = KMeans(k, n_init=4, random_state=0).fit(points)
    return np.asarray(k_means.cluster_centers_)


def _count_distinct(points: np.ndarray) -> int:
    return len(np.unique(points, axis=0))

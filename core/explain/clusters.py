"""Clusters among embeddings. There is more than one only where the subjects thin out between them.

k-means splits any cloud, and the gap statistic takes a curved one for several. So for each k, centres are
found on half of the subjects and put to a test on the other half. The no-cluster reference is Hartigan's:
an even density, the flattest that has one mode. Between every two centres, the middle of the line must
hold significantly fewer subjects than that allows, given the count around the emptier centre.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import bdtr
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

MOST_CLUSTERS = 8
LEVEL = 0.01
"""The chance, at most, of finding several clusters in one."""
_BANDS = np.linspace(0.3, 0.7, 5)
_HALF_BAND = 0.15


@dataclass(frozen=True, eq=False)
class Clustering:
    centres: np.ndarray
    """Largest cluster first."""
    p_values: dict[int, float]
    """For each k, the p-value of its shallowest valley, corrected for the number of tests."""

    @property
    def found(self) -> int:
        """The number that the tests support, whatever number was asked for."""
        return max([1, *(k for k, p in self.p_values.items() if p < LEVEL)])

    def labels(self, embeddings: np.ndarray) -> np.ndarray:
        """From 1."""
        return 1 + pairwise_distances_argmin(embeddings, self.centres)


def cluster(embeddings: np.ndarray, k: int | None = None) -> Clustering:
    x = embeddings.astype(float)
    fitted, tested = np.array_split(np.random.default_rng(0).permutation(x), 2)
    sizes = range(2, min(MOST_CLUSTERS, len(np.unique(fitted, axis=0))) + 1)
    p_values = {size: min(1.0, len(sizes) * _shallowest_valley(_k_means(fitted, size), tested)) for size in sizes}
    k = min(k or Clustering(x[:1], p_values).found, len(np.unique(x, axis=0)))
    centres = _k_means(x, k)
    members = np.bincount(pairwise_distances_argmin(x, centres), minlength=k)
    return Clustering(centres[np.argsort(-members, kind="stable")], p_values)


def _k_means(x: np.ndarray, k: int) -> np.ndarray:
    with threadpool_limits(1):  # far too little work to share
        return np.asarray(KMeans(k, n_init=4, random_state=0).fit(x).cluster_centers_)


def _shallowest_valley(centres: np.ndarray, x: np.ndarray) -> float:
    nearest, worst = pairwise_distances_argmin(x, centres), 0.0
    for a, b in combinations(range(len(centres)), 2):
        line = centres[b] - centres[a]
        along = (x[np.isin(nearest, (a, b))] - centres[a]) @ line / (line @ line)
        first, second, *between = np.sum(np.abs(along - np.r_[0, 1, _BANDS][:, None]) < _HALF_BAND, axis=1)
        valley = min(between)
        worst = max(worst, len(_BANDS) * bdtr(valley, valley + min(first, second), 0.5))
    return worst

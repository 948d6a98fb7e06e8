"""A number with its 95% confidence interval, the ways to make one, and the one rule for calling a difference clear.

A *cluster* is a set of rows that are not independent: one centre's subjects, or one subject's predictions in the
repeats of a cross-validation. ``clusters`` has a code for each row, or is None if all rows are independent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

from .text import rounded

NORMAL_QUANTILE = NormalDist().inv_cdf(0.975)
"""The half-width of a 95% normal confidence interval, in standard errors."""
FEW_CLUSTERS = 20
_RESAMPLES = 2_000
_RESAMPLES_AT_ONCE = 50
_MOST_RESAMPLED = 10_000


@dataclass(frozen=True)
class Estimate:
    """A value, and the ends of its 95% confidence interval. The ends are NaN where the data cannot give any.

    All code that calls a method clearly better or worse uses ``is_clearly_above`` or ``is_clearly_below``.
    """

    value: float
    low: float
    high: float

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def is_clearly_above(self, level: float) -> bool:
        """Whether the whole interval lies above this level. False if there is no interval."""
        return bool(self.low > level)

    def is_clearly_below(self, level: float) -> bool:
        """Whether the whole interval lies below this level. False if there is no interval."""
        return bool(self.high < level)

    def clearly_differs_from(self, level: float) -> bool:
        return self.is_clearly_above(level) or self.is_clearly_below(level)

    def transformed(self, increasing: Callable[[float], float]) -> "Estimate":
        """The estimate of an increasing function of this quantity, such as its square root."""
        return Estimate(float(increasing(self.value)), float(increasing(self.low)), float(increasing(self.high)))

    def __neg__(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low)

    def describe(self, label: str = "95% CI ") -> str:
        """The estimate as text, such as ``0.312 (95% CI 0.280 to 0.351)``, with enough digits to separate the ends."""
        if not self.has_interval:
            return "" if math.isnan(self.value) else rounded(self.value)
        width = self.high - self.low
        value = 0.0 if abs(self.value) < width / 1_000 else self.value  # its digits would be noise
        return f"{rounded(value, width)} ({label}{rounded(self.low, width)} to {rounded(self.high, width)})"

    def as_percentages(self, label: str = "95% CI ") -> str:
        """An estimate of a share as text, such as ``31.2% (95% CI 28.0% to 35.1%)``."""
        if not self.has_interval:
            return "" if math.isnan(self.value) else f"{self.value:.1%}"
        return f"{self.value:.1%} ({label}{self.low:.1%} to {self.high:.1%})"


UNKNOWN = Estimate(math.nan, math.nan, math.nan)
"""What the data cannot give at all, such as the AUC of subjects who are all of one class."""


def mean_with_interval(values: np.ndarray, at_least: float = -np.inf, clusters: np.ndarray | None = None) -> Estimate:
    """The mean, with the studentised bootstrap's interval, whose lower end is raised to ``at_least``.

    Losses are skewed, and a symmetric interval for their mean is too low. SciPy's bootstrap has no studentised form.
    ``clusters`` are resampled whole. Where ``is_resampled`` says no, the interval is that of ``margin_of``.
    """
    mean = float(values.mean())
    if np.ptp(values) == 0:
        return Estimate(mean, mean, mean)

    codes = _cluster_codes(clusters, len(values))
    sizes = np.bincount(codes)
    if is_resampled(len(sizes), are_clusters=clusters is not None):
        low, high = mean - _bootstrap_errors(np.bincount(codes, values - mean), sizes)
        return Estimate(mean, float(np.maximum(low, at_least)), float(high))
    return mean_with_t_interval(values, at_least, clusters)


def mean_with_t_interval(values: np.ndarray, at_least: float = -np.inf, clusters: np.ndarray | None = None) -> Estimate:
    """The mean, with the interval of ``margin_of``, which needs no resampling. It is raised to ``at_least``."""
    mean = float(values.mean())
    margin = margin_of((values - mean) / len(values), clusters)
    low, high = mean - margin, mean + margin
    if at_least == 0:  # a mean loss is skewed, and its logarithm much less so
        low, high = mean * np.exp([-margin / mean, margin / mean])
    return Estimate(mean, float(np.maximum(low, at_least)), float(high))


def is_resampled(n_units: int, are_clusters: bool) -> bool:
    """Whether a mean gets the bootstrap: not over a few clusters, nor over so many units that skew is negligible."""
    are_too_few = are_clusters and n_units < FEW_CLUSTERS
    return not are_too_few and n_units <= _MOST_RESAMPLED


def _bootstrap_errors(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The 97.5% and 2.5% points of a mean's error, from each cluster's size and its total deviation from that mean."""
    n = len(totals)
    standard_error = np.linalg.norm(totals) / sizes.sum()
    if standard_error == 0:
        return np.zeros(2)
    rng = np.random.default_rng(0)
    pivots = []
    for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
        drawn = rng.integers(n, size=(_RESAMPLES_AT_ONCE, n))
        drawn_totals = totals[drawn]  # resamples × clusters
        drawn_sizes = sizes[drawn]
        n_values = drawn_sizes.sum(axis=1)
        errors = drawn_totals.sum(axis=1) / n_values
        standard_errors = np.linalg.norm(drawn_totals - errors[:, None] * drawn_sizes, axis=1) / n_values
        # A tiny test set can be resampled into copies of one value; a minimum keeps its pivot finite.
        pivots.append(errors / np.maximum(standard_errors, standard_error / n))
    return standard_error * np.quantile(pivots, [0.975, 0.025])


def margin_of(influences: np.ndarray, clusters: np.ndarray | None) -> Any:
    """The half-width of Student's 95% interval for a statistic whose error is the sum of these influences.

    The variance is the sandwich estimator, with each cluster's total enlarged for its share of the rows, which for a
    mean gives the jackknife's. ``influences`` may have a column for each of several statistics. One cluster gives NaN.
    """
    codes = _cluster_codes(clusters, len(influences))
    shares = np.bincount(codes) / len(codes)
    n = len(shares)
    if n < 2:
        return np.full(influences.shape[1:], np.nan)[()]
    totals = np.zeros((n, *influences.shape[1:]))
    np.add.at(totals, codes, influences)
    variance = (n - 1) / n * (1 - shares) ** -2 @ totals**2
    return scipy.special.stdtrit(n - 1, 0.975) * np.sqrt(variance)


def _cluster_codes(clusters: np.ndarray | None, n: int) -> np.ndarray:
    """The clusters, numbered from 0 without gaps. Without any, each of the n rows is its own."""
    if clusters is None:
        return np.arange(n)
    return np.unique(clusters, return_inverse=True)[1]


def mean_of_replicates(values: np.ndarray, overlap: float = 0.0) -> Estimate:
    """The mean of a few replicates, such as seeds, with Student's interval. One replicate gives no interval.

    Where the replicates are splits of one cohort, ``overlap`` is the ratio of tested to fitted subjects. It widens
    the interval by Nadeau and Bengio's (2003) correction, since the splits share subjects.
    """
    n = len(values)
    if n < 2:
        return Estimate(float(values[0]) if n else math.nan, math.nan, math.nan)
    mean = float(values.mean())
    t_quantile = scipy.special.stdtrit(n - 1, 0.975)
    margin = float(t_quantile * values.std(ddof=1) * np.sqrt(1 / n + overlap))
    return Estimate(mean, mean - margin, mean + margin)


def proportion(successes: np.ndarray, clusters: np.ndarray | None = None) -> Estimate:
    """The share of a mask that is True, with Wilson's interval. Clusters lower the number of rows that it counts."""
    if len(successes) == 0:
        return UNKNOWN
    share = float(successes.mean())
    n = float(len(successes)) if clusters is None else _effective_size(successes, clusters)
    weight = NORMAL_QUANTILE**2 / n
    centre = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return Estimate(share, float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1)))


def _effective_size(successes: np.ndarray, clusters: np.ndarray) -> float:
    """The number of independent rows that would give a share this precisely (Korn and Graubard, 1998)."""
    share = successes.mean()
    margin = margin_of((successes - share) / len(successes), clusters)
    if margin == 0:
        return len(np.unique(clusters))
    return float(np.minimum(share * (1 - share) * (NORMAL_QUANTILE / margin) ** 2, len(successes)))

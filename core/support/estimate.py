"""A number with its 95% confidence interval, the ways to make one, and the one rule for calling a difference clear."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import scipy

from .text import rounded

NORMAL_QUANTILE = NormalDist().inv_cdf(0.975)
"""The half-width of a 95% normal confidence interval, in standard errors."""
_RESAMPLES = 2_000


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
        width = self.high - self.low
        return f"{rounded(self.value, width)} ({label}{rounded(self.low, width)} to {rounded(self.high, width)})"


def mean_with_interval(values: np.ndarray, at_least: float = -np.inf) -> Estimate:
    """The mean, with the studentised bootstrap's interval, whose lower end is raised to ``at_least``.

    Losses are skewed, and a symmetric interval for their mean is too low. SciPy's bootstrap has no studentised form.
    """
    n = len(values)
    mean = float(values.mean())
    sd = float(values.std())
    if np.ptp(values) == 0:
        return Estimate(mean, mean, mean)

    rng = np.random.default_rng(0)
    pivots = []
    for _ in range(_RESAMPLES):
        sample = values[rng.integers(n, size=n)]
        # A tiny test set can be resampled into copies of one value; a minimum sd keeps its pivot finite.
        sample_sd = max(sample.std(), sd / n)
        pivots.append((sample.mean() - mean) / sample_sd)
    low, high = mean - sd * np.quantile(pivots, [0.975, 0.025])
    return Estimate(mean, max(float(low), at_least), float(high))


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


def proportion(successes: np.ndarray) -> Estimate:
    """The share of a mask that is True, with Wilson's interval."""
    interval = scipy.stats.binomtest(int(successes.sum()), len(successes)).proportion_ci(method="wilson")
    return Estimate(float(successes.mean()), float(interval.low), float(interval.high))

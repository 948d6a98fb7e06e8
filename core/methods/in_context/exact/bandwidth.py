"""Choosing the bandwidth h, the half-width of the kernel's window: by the paper's theorem, or by cross-validation.

A bandwidth is on the scale where every covariate runs from 0 to 1.
"""

import numpy as np

from .gaps import is_gap
from .polynomial import local_polynomial

_MAX_LEFT_OUT = 1_000
_N_CANDIDATES = 24
_MIN_BANDWIDTH = 0.002


def theorem_bandwidth(n: int, d: int, alpha: float) -> float:
    """Return the bandwidth of Theorem 2.5, for n points in d dimensions and a function of smoothness α."""
    return float(n ** (-1 / (2 * alpha + d)))


def cross_validated_bandwidth(x: np.ndarray, y: np.ndarray, degree: int, bound: float) -> float:
    """Return the bandwidth with the least leave-one-out error, measured on up to 1,000 of the points.

    Estimates are truncated at ±``bound``. A point that gets no estimate is scored as if the mean were predicted.
    """
    n, d = x.shape
    left_out = np.random.default_rng(0).permutation(n)[:_MAX_LEFT_OUT]
    mean_of_others = (y.sum() - y[left_out]) / max(n - 1, 1)

    def mean_squared_error(bandwidth: float) -> float:
        estimates, flags = local_polynomial(x, y, x[left_out], degree, bandwidth, left_out=left_out)
        predicted = np.where(is_gap(flags), mean_of_others, estimates.clip(-bound, bound))
        return float(np.mean((y[left_out] - predicted) ** 2))

    # The widest window contains every point. A cube as wide as the narrowest window contains about two points.
    widest = 2 * d
    narrowest = max((2 / n) ** (1 / d) / 2, _MIN_BANDWIDTH)
    # Widest first, so that a tie goes to the smoother fit.
    candidates = np.geomspace(widest, narrowest, _N_CANDIDATES)
    return float(min(candidates, key=mean_squared_error))

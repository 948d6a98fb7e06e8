"""Choosing the bandwidth, on the scale where every covariate runs from 0 to 1."""

import numpy as np

from .gaps import is_gap
from .polynomial import local_polynomial

_MOST_LEFT_OUT = 1_000
_CANDIDATES = 24


def theorem_bandwidth(n: int, d: int, alpha: float) -> float:
    """Theorem 2.5."""
    return float(n ** (-1 / (2 * alpha + d)))


def cross_validated_bandwidth(x: np.ndarray, y: np.ndarray, degree: int, bound: float) -> float:
    """The least leave-one-out error, over up to 1,000 points. A gap is scored as if it predicted the mean."""
    n, d = x.shape
    left_out = np.random.default_rng(0).permutation(n)[:_MOST_LEFT_OUT]
    mean_of_others = (y.sum() - y[left_out]) / max(n - 1, 1)

    def error(bandwidth: float) -> float:
        estimates, flags = local_polynomial(x, y, x[left_out], degree, bandwidth, left_out=left_out)
        predicted = np.where(is_gap(flags), mean_of_others, estimates.clip(-bound, bound))
        return float(np.mean((y[left_out] - predicted) ** 2))

    # Widest first, so that a tie goes to the smoother fit.
    return float(min(np.geomspace(2 * d, max((2 / n) ** (1 / d) / 2, 0.002), _CANDIDATES), key=error))

"""Choosing the bandwidth h, the half-width of the kernel's window: by the paper's theorem, or by cross-validation.

A bandwidth is on the scale where every covariate runs from 0 to 1.
"""

from functools import cache

import numpy as np

from .gaps import is_gap
from .polynomial import local_polynomial

_MAX_LEFT_OUT = 1_000
_N_CANDIDATES = 24
_MIN_BANDWIDTH = 0.002
_ROUNDS = 2


def theorem_bandwidth(n: int, d: int, alpha: float) -> float:
    """Return the bandwidth of Theorem 2.5, for n points in d dimensions and a function of smoothness α."""
    return float(n ** (-1 / (2 * alpha + d)))


def cross_validated_bandwidth(x: np.ndarray, y: np.ndarray, degree: int, bound: float) -> float:
    """Return the one bandwidth for all covariates that has the least leave-one-out error."""
    return float(min(_candidates(x), key=lambda bandwidth: _leave_one_out_error(x, y, degree, bandwidth, bound)))


def cross_validated_bandwidths(x: np.ndarray, y: np.ndarray, degree: int, bound: float) -> np.ndarray:
    """Return a bandwidth for each covariate, whose leave-one-out error is no more than the best common one's.

    The search starts from that common bandwidth, and improves one covariate's at a time. So its minimum is local.
    """
    d = x.shape[1]
    best = (cross_validated_bandwidth(x, y, degree, bound),) * d
    if d == 1:
        return np.array(best)

    @cache
    def error(bandwidths: tuple[float, ...]) -> float:
        narrowest = min(bandwidths)
        widening = np.array(bandwidths) / narrowest
        return _leave_one_out_error(x / widening, y, degree, narrowest, bound)

    for _round in range(_ROUNDS):
        for covariate in range(d):
            tried = [(*best[:covariate], bandwidth, *best[covariate + 1 :]) for bandwidth in _candidates(x)]
            best = min(tried, key=error)
    return np.array(best)


def _candidates(x: np.ndarray) -> np.ndarray:
    """The bandwidths to try, widest first, so that a tie goes to the smoother fit."""
    n, d = x.shape
    # The widest window contains every point. A cube as wide as the narrowest window contains about two points.
    widest = 2 * d
    narrowest = max((2 / n) ** (1 / d) / 2, _MIN_BANDWIDTH)
    return np.geomspace(widest, narrowest, _N_CANDIDATES)


def _leave_one_out_error(x: np.ndarray, y: np.ndarray, degree: int, bandwidth: float, bound: float) -> float:
    """The mean squared error at up to 1,000 of the points, each estimated from the others.

    Estimates are truncated at ±``bound``. A point that gets no estimate is scored as if the mean were predicted.
    """
    n = len(x)
    left_out = np.random.default_rng(0).permutation(n)[:_MAX_LEFT_OUT]
    mean_of_others = (y.sum() - y[left_out]) / max(n - 1, 1)
    estimates, flags = local_polynomial(x, y, x[left_out], degree, bandwidth, left_out=left_out)
    predicted = np.where(is_gap(flags), mean_of_others, estimates.clip(-bound, bound))
    return float(np.mean((y[left_out] - predicted) ** 2))

"""Other *families* of simulated curves and outcomes, to check that defaults do not merely suit the app's simulator."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from core.cohort.cohort import Cohort, cohort_from_array

_TIMES = np.linspace(0, 1, 61)


def _peak(n: int, rng: np.random.Generator) -> Cohort:
    """One peak of random height, seen with heavy-tailed noise. The outcome is its time."""
    peak_time = rng.uniform(0.2, 0.8, (n, 1))
    height = rng.lognormal(0.5, 0.4, (n, 1))
    curves = height * np.exp(-(((_TIMES - peak_time) / 0.12) ** 2))
    noise = 0.15 * rng.standard_t(3, curves.shape)
    values = _observe_at_random(curves + noise, 0.2, rng)
    outcome = peak_time[:, 0] + 0.03 * rng.normal(size=n)
    return _cohort(values, outcome)


def _decline(n: int, rng: np.random.Generator) -> Cohort:
    """Lines with skewed slopes, of which the steepest drop out first. The outcome is a later value."""
    level = rng.normal(size=(n, 1))
    slope = -rng.exponential(size=(n, 1))
    curves = level + slope * _TIMES
    noise = 0.5 * rng.normal(size=curves.shape)
    values = _observe_at_random(curves + noise, 0.12, rng)
    values[:, 0] = level[:, 0] + 0.5 * rng.normal(size=n)  # everyone is seen at the start
    dropout_time = rng.exponential(size=(n, 1)) / (0.3 - slope)
    values[dropout_time < _TIMES] = np.nan
    later_value = (level + 1.5 * slope)[:, 0]
    outcome = later_value + 0.5 * rng.normal(size=n)
    return _cohort(values, outcome)


def _volatility(n: int, rng: np.random.Generator) -> Cohort:
    """Rough curves. The outcome is the logarithm of their spread."""
    log_spread = rng.normal(0, 0.5, n)
    level = rng.normal(size=(n, 1))
    curves = level + np.exp(log_spread)[:, None] * _autoregressive(n, 0.6, rng)
    values = _observe_at_random(curves, 0.2, rng)
    outcome = log_spread + 0.1 * rng.normal(size=n)
    return _cohort(values, outcome)


def _exposure(n: int, rng: np.random.Generator) -> Cohort:
    """Log-normal curves. The outcome is the share of time above a limit."""
    curves = np.exp(0.7 * _autoregressive(n, 0.95, rng))
    measured = curves * rng.lognormal(0, 0.15, curves.shape)
    values = _observe_at_random(measured, 0.15, rng)
    share_above = (curves > 1.5).mean(axis=1)
    outcome = share_above + 0.03 * rng.normal(size=n)
    return _cohort(values, outcome)


def _observe_at_random(curves: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """The curves, subjects × times, with NaN at all but about this share of the times. Each keeps at least one."""
    is_seen = rng.random(curves.shape) < share
    certain_time = rng.integers(len(_TIMES), size=len(curves))
    is_seen[np.arange(len(curves)), certain_time] = True
    return np.where(is_seen, curves, np.nan)


def _autoregressive(n: int, correlation: float, rng: np.random.Generator) -> np.ndarray:
    """Subjects × times of an AR(1) process with variance 1, and this correlation between neighbouring times."""
    positions = np.arange(len(_TIMES))
    lags = np.abs(positions[:, None] - positions)
    covariance_root = np.linalg.cholesky(correlation**lags)
    return rng.normal(size=(n, len(_TIMES))) @ covariance_root.T


def _cohort(values: np.ndarray, outcome: np.ndarray) -> Cohort:
    return replace(cohort_from_array(values), outcome=outcome)


FAMILIES: dict[str, Callable[[int, np.random.Generator], Cohort]] = {
    "peak": _peak,
    "decline": _decline,
    "volatility": _volatility,
    "exposure": _exposure,
}


def family_cohort(name: str, n: int, seed: int) -> Cohort:
    """A cohort of ``n`` subjects from one of ``FAMILIES``."""
    return FAMILIES[name](n, np.random.default_rng(seed))

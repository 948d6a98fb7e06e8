"""A simulated outcome of yes or no: whether the numeric one exceeds a level that gives the chosen prevalence."""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from . import cases

_SAMPLE = 400_000
_NODES = ndtri((np.arange(400) + 0.5) / 400)
"""Equally likely values of a standard normal."""


@cache
def cut_point(case: str, prevalence: float) -> float:
    """A quantile of the population, not of a cohort, so that it does not depend on the seed or the size."""
    rng, loadings = np.random.default_rng(0), np.sqrt(cases.VARIANCES)[:, None] * (cases.BASIS @ cases.FUNCTIONALS)
    integrals = rng.standard_normal((_SAMPLE, 3)) @ np.linalg.cholesky(loadings.T @ loadings).T
    outcome = cases.expected_outcome(case, np.resize([1.0, -1.0], _SAMPLE), integrals)
    return float(np.quantile(outcome + cases.OUTCOME_NOISE * rng.standard_normal(_SAMPLE), 1 - prevalence))


def chance_above(case: str, sign: float, mean: np.ndarray, covariance: np.ndarray, cut: float) -> np.ndarray:
    """P(Y > cut), when each subject's (∫β₁b, ∫β₂b, ∫β₃b) is normal with this mean and covariance."""
    signs, noise = np.full(len(mean), sign), cases.OUTCOME_NOISE**2
    if case != "II":
        return np.asarray(
            ndtr((cases.expected_outcome(case, signs, mean) - cut) / np.sqrt(covariance[:, 0, 0] + noise))
        )
    # Given the third integral, which is squared, Y is normal.
    along = covariance[:, :, 2] / np.sqrt(np.maximum(covariance[:, 2, 2:], 1e-12))
    sd = np.sqrt(np.maximum(covariance[:, 1, 1] - along[:, 1] ** 2, 0) / 4 + noise)
    chances = [ndtr((cases.expected_outcome(case, signs, mean + z * along) - cut) / sd) for z in _NODES]
    return np.asarray(np.mean(chances, axis=0))

"""A simulated outcome of yes or no: whether the numeric outcome Y exceeds a cut that gives the chosen prevalence.

The simulator takes the cut from here, and the Bayes floor takes the chance of exceeding it. ``cases`` has the notation.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from . import cases

_POPULATION = 400_000
"""The number of outcomes that are drawn to find a cut."""
_NODE_COUNT = 400
_NORMAL_NODES = ndtri((np.arange(_NODE_COUNT) + 0.5) / _NODE_COUNT)
"""Equally likely values of a standard normal, for averaging over one."""
_LEAST_VARIANCE = 1e-12
"""The lower limit on an integral's variance, which avoids dividing by zero if the visits determine it exactly."""


@cache
def cut_point(case: str, prevalence: float) -> float:
    """The level that this share of outcomes exceed.

    It is a quantile of the population, not of a cohort, so that it does not depend on the seed or the size.
    """
    return float(np.quantile(population_outcomes(case), 1 - prevalence))


def population_outcomes(case: str) -> np.ndarray:
    """The numeric outcomes of very many subjects, who are the same each time."""
    rng = np.random.default_rng(0)
    loadings = np.sqrt(cases.VARIANCES)[:, None] * (cases.BASIS @ cases.FUNCTIONALS)  # scores × 3
    covariance_root = np.linalg.cholesky(loadings.T @ loadings)
    integrals = rng.standard_normal((_POPULATION, 3)) @ covariance_root.T
    alternating_signs = np.resize([1.0, -1.0], _POPULATION)
    outcome = cases.expected_outcome(case, alternating_signs, integrals)
    noise = cases.OUTCOME_NOISE * rng.standard_normal(_POPULATION)
    return outcome + noise


def chance_above(case: str, sign: float, mean: np.ndarray, covariance: np.ndarray, cut: float) -> np.ndarray:
    """Each subject's P(Y > cut), when their (∫β₁b, ∫β₂b, ∫β₃b) is normal.

    ``mean`` is subjects × 3, and ``covariance`` is subjects × 3 × 3.
    """
    parts = normal_parts(case, sign, mean, covariance, _NORMAL_NODES)
    return np.asarray(np.mean([ndtr((expected - cut) / sd) for expected, sd in parts], axis=0))


def normal_parts(
    case: str, sign: float, mean: np.ndarray, covariance: np.ndarray, nodes: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The subjects' means and sds of the normal laws whose mixture is the law of Y.

    Case II has one for each of these ``nodes`` of a standard normal, and the other cases have just one.
    """
    signs = np.full(len(mean), sign)
    noise_variance = cases.OUTCOME_NOISE**2
    if case != "II":  # Y is linear in the first integral, and so normal.
        expected = cases.expected_outcome(case, signs, mean)
        sd = np.sqrt(covariance[:, 0, 0] + noise_variance)
        yield expected, sd
        return

    # Given the third integral, which is squared, Y is normal.
    third_sd = np.sqrt(np.maximum(covariance[:, 2, 2:], _LEAST_VARIANCE))  # subjects × 1
    shift_per_sd = covariance[:, :, 2] / third_sd  # subjects × 3: how each mean moves with the third integral
    second_variance = np.maximum(covariance[:, 1, 1] - shift_per_sd[:, 1] ** 2, 0)
    sd = np.sqrt(second_variance / 4 + noise_variance)  # Y has ½ of the second integral, so ¼ of its variance
    for z in nodes:
        yield cases.expected_outcome(case, signs, mean + z * shift_per_sd), sd

"""The three simulated cases. They are our reconstruction: the paper gives only the sampling weights."""

from dataclasses import dataclass

import numpy as np

TIMES = np.arange(101) / 100
TRAPEZOID = np.r_[0.5, np.ones(99), 0.5] / 100
OUTCOME_NOISE = 0.01

_K = np.arange(1, 51)
VARIANCES = (1 / _K) / np.sum(1 / _K)
"""λₖ, the variances of the scores ξₖ."""
BASIS = np.where(_K[:, None] == 1, 1.0, np.sqrt(2) * np.cos((_K[:, None] - 1) * np.pi * TIMES))
"""φₖ(t), scores × times."""
MEAN_CURVE = 0.5 * np.sin(2 * np.pi * TIMES)
GROUP_LEVEL = 0.45


def beta1(t: np.ndarray) -> np.ndarray:
    return 0.45 + 0.35 * np.cos(np.pi * t)


def beta2(t: np.ndarray) -> np.ndarray:
    return np.maximum(1 - 4 * np.abs(t - 0.5), 0)


def beta3(t: np.ndarray) -> np.ndarray:
    return np.maximum(1 - 4 * t, 0)


FUNCTIONALS = np.stack([beta(TIMES) * TRAPEZOID for beta in (beta1, beta2, beta3)], axis=1)
"""A curve times this is (∫β₁X, ∫β₂X, ∫β₃X)."""


@dataclass(frozen=True)
class Case:
    label: str
    formula: str
    mechanism: str
    """The sampling that the paper pairs with this case."""


CASES = {
    "I": Case("Case I: linear", r"Y = \int \beta_1 X", "uniform"),
    "II": Case("Case II: nonlinear", r"Y = \tfrac12\int \beta_2 X + 4\left(\int \beta_3 X\right)^2", "informative"),
    "III": Case("Case III: two groups", r"Y = \pm\left(0.45 + \int \beta_1 b\right)", "cluster"),
}


def mean_curve(case: str, sign: np.ndarray) -> np.ndarray:
    """The mean of X, subjects × times, for subjects of sign s = +1 (group 1) or −1 (group 2)."""
    shift = 2.5 if case == "III" else 0.0
    return MEAN_CURVE + shift * np.maximum(-sign[:, None] * np.sin(2 * np.pi * TIMES), 0)


def expected_outcome(
    case: str, sign: np.ndarray, integrals: np.ndarray, third_variance: np.ndarray | float = 0.0
) -> np.ndarray:
    """E[Y] when (∫β₁b, ∫β₂b, ∫β₃b) has mean ``integrals`` and the third has this variance."""
    if case == "III":
        return sign * (GROUP_LEVEL + integrals[:, 0])
    first, second, third = (integrals + MEAN_CURVE @ FUNCTIONALS).T
    return first if case == "I" else 0.5 * second + 4 * (third**2 + third_variance)


def sensitivity(case: str, curves: np.ndarray) -> np.ndarray:
    """β(t) at ``TIMES``: the mean size of the outcome's derivative in X(t), within a group."""
    if case != "II":
        return beta1(TIMES)
    derivative = 0.5 * beta2(TIMES) + 8 * (curves @ FUNCTIONALS[:, 2:]) * beta3(TIMES)
    return np.abs(derivative).mean(axis=0)

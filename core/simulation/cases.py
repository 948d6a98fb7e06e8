"""The true model of the three simulated cases. It is our reconstruction: the IDAT paper gives only sampling weights.

A subject's curve is X(t) = mean(t) + b(t), where the deviation b(t) = Σₖ ξₖ φₖ(t) has independent normal scores ξₖ.
The outcome Y is a function of three integrals of the curve, against β₁, β₂ and β₃, plus a little noise. In Case III
subjects fall in two groups, with the sign s = +1 in group 1 and s = −1 in group 2.
"""

from dataclasses import dataclass

import numpy as np

from .parameters import FULL_MESH

_INTERVALS = FULL_MESH - 1
TIMES = np.arange(FULL_MESH) / _INTERVALS
TRAPEZOID = np.concatenate([[0.5], np.ones(FULL_MESH - 2), [0.5]]) / _INTERVALS
"""The weights of the trapezoid rule at ``TIMES``."""
OUTCOME_NOISE = 0.01
"""The sd of the outcome, given the whole curve."""

_K = np.arange(1, 51)
VARIANCES = (1 / _K) / np.sum(1 / _K)
"""λₖ, the variances of the scores ξₖ."""
BASIS = np.sqrt(2) * np.cos((_K[:, None] - 1) * np.pi * TIMES)
"""φₖ(t), scores × times: a constant, and then cosines of rising frequency."""
BASIS[0] = 1.0

MEAN_CURVE = 0.5 * np.sin(2 * np.pi * TIMES)
_GROUP_LEVEL = 0.45
"""In Case III, the mean outcome is this times the group's sign."""
_GROUP_BUMP = 2.5
"""In Case III, the height of the bump in each group's mean curve: late for group 1, and early for group 2."""


def beta1(t: np.ndarray) -> np.ndarray:
    """β₁(t), which falls smoothly over the follow-up."""
    return 0.45 + 0.35 * np.cos(np.pi * t)


def beta2(t: np.ndarray) -> np.ndarray:
    """β₂(t), a triangle over the middle half of the follow-up."""
    return np.maximum(1 - 4 * np.abs(t - 0.5), 0)


def beta3(t: np.ndarray) -> np.ndarray:
    """β₃(t), which falls to zero over the first quarter of the follow-up."""
    return np.maximum(1 - 4 * t, 0)


FUNCTIONALS = np.stack([beta(TIMES) * TRAPEZOID for beta in (beta1, beta2, beta3)], axis=1)
"""Times × 3. A curve times this is (∫β₁X, ∫β₂X, ∫β₃X)."""


@dataclass(frozen=True)
class Case:
    """How a case is shown, and how its visits are sampled by default."""

    label: str
    formula: str
    mechanism: str
    """The sampling that the IDAT paper pairs with this case."""


CASES = {
    "I": Case("Case I: linear", r"Y = \int \beta_1 X", "uniform"),
    "II": Case("Case II: nonlinear", r"Y = \tfrac12\int \beta_2 X + 4\left(\int \beta_3 X\right)^2", "informative"),
    "III": Case("Case III: two groups", r"Y = \pm\left(0.45 + \int \beta_1 b\right)", "cluster"),
}


def mean_curve(case: str, sign: np.ndarray) -> np.ndarray:
    """The mean of X, subjects × times, for subjects of sign s = +1 (group 1) or −1 (group 2)."""
    height = _GROUP_BUMP if case == "III" else 0.0
    bump = np.maximum(-sign[:, None] * np.sin(2 * np.pi * TIMES), 0)
    return MEAN_CURVE + height * bump


def expected_outcome(
    case: str, sign: np.ndarray, integrals: np.ndarray, third_variance: np.ndarray | float = 0.0
) -> np.ndarray:
    """Each subject's E[Y], when (∫β₁b, ∫β₂b, ∫β₃b) has mean ``integrals``, subjects × 3.

    Case II squares the third integral, so it needs that one's variance too.
    """
    if case == "III":
        return sign * (_GROUP_LEVEL + integrals[:, 0])
    curve_integrals = integrals + MEAN_CURVE @ FUNCTIONALS
    first, second, third = curve_integrals.T
    if case == "I":
        return first
    return 0.5 * second + 4 * (third**2 + third_variance)


def sensitivity(case: str, curves: np.ndarray) -> np.ndarray:
    """β(t) at ``TIMES``: the mean size of the outcome's derivative in X(t), within a group."""
    if case != "II":
        return beta1(TIMES)
    third_integral = curves @ FUNCTIONALS[:, 2:]  # subjects × 1
    derivative = 0.5 * beta2(TIMES) + 8 * third_integral * beta3(TIMES)  # subjects × times
    return np.abs(derivative).mean(axis=0)

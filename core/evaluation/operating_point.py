"""Two classes at a threshold, and how well their probabilities are calibrated."""

from dataclasses import dataclass

import numpy as np

from ..support.estimate import Estimate, proportion
from ..support.text import count

_FEWEST_IN_A_BIN = 10
_EDGES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Operating:
    hits: int
    false_alarms: int
    misses: int
    subjects: int

    @classmethod
    def at(cls, is_positive: np.ndarray, probability: np.ndarray, threshold: float) -> "Operating":
        called = probability >= threshold
        counts = (called & is_positive, called & ~is_positive, ~called & is_positive)
        return cls(*(int(mask.sum()) for mask in counts), len(called))  # type: ignore[call-arg]

    @property
    def precision(self) -> float | None:
        return self.hits / (self.hits + self.false_alarms) if self.hits + self.false_alarms else None

    @property
    def recall(self) -> float:
        return self.hits / (self.hits + self.misses)

    @property
    def f1(self) -> float:
        return 2 * self.hits / (2 * self.hits + self.false_alarms + self.misses)

    @property
    def accuracy(self) -> float:
        return 1 - (self.false_alarms + self.misses) / self.subjects

    @property
    def majority_rate(self) -> float:
        prevalence = (self.hits + self.misses) / self.subjects
        return max(prevalence, 1 - prevalence)

    def describe(self) -> str:
        return (
            f"It finds {self.hits:,} of {count(self.hits + self.misses, 'positive subject')}, "
            f"with {count(self.false_alarms, 'false alarm')}."
        )


def calibration_bins(is_positive: np.ndarray, probability: np.ndarray) -> list[tuple[float, Estimate, int]]:
    """The mean probability, the observed share and the size of each bin. A small bin joins its neighbour."""
    order = np.argsort(probability, kind="stable")
    cuts = [0]
    for cut in np.searchsorted(probability[order], _EDGES):
        if min(cut - cuts[-1], len(order) - cut) >= _FEWEST_IN_A_BIN:
            cuts.append(cut)
    return [(float(probability[b].mean()), proportion(is_positive[b]), len(b)) for b in np.split(order, cuts[1:])]

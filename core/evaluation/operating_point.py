"""Judging probabilities of two classes: the calls made at one threshold, their net benefit, and calibration bins."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..support.estimate import Estimate, proportion
from ..support.text import count

_FEWEST_IN_A_BIN = 10
_BIN_EDGES = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95)
"""The bins' edges. They are closest near 0 and 1, where the probabilities of a rare class lie."""


@dataclass(frozen=True)
class OperatingPoint:
    """An operating point: what happens if every subject whose probability reaches a threshold is called positive."""

    hits: int
    """Positive subjects who are called positive."""
    false_alarms: int
    """Other subjects who are called positive."""
    misses: int
    """Positive subjects who are not called positive."""
    subjects: int

    @classmethod
    def at(cls, is_positive: np.ndarray, probability: np.ndarray, threshold: float) -> "OperatingPoint":
        is_called = probability >= threshold
        return cls(
            hits=int(np.sum(is_called & is_positive)),
            false_alarms=int(np.sum(is_called & ~is_positive)),
            misses=int(np.sum(~is_called & is_positive)),
            subjects=len(is_called),
        )

    @property
    def precision(self) -> float | None:
        """The share of hits among the calls, or None if nobody is called positive."""
        calls = self.hits + self.false_alarms
        return self.hits / calls if calls else None

    @property
    def recall(self) -> float:
        return self.hits / max(self.hits + self.misses, 1)

    @property
    def f1(self) -> float:
        return 2 * self.hits / max(2 * self.hits + self.false_alarms + self.misses, 1)

    @property
    def accuracy(self) -> float:
        return 1 - (self.false_alarms + self.misses) / self.subjects

    @property
    def majority_rate(self) -> float:
        """The accuracy of calling everyone the commoner class."""
        prevalence = (self.hits + self.misses) / self.subjects
        return max(prevalence, 1 - prevalence)

    def describe(self) -> str:
        return (
            f"It finds {self.hits:,} of {count(self.hits + self.misses, 'positive subject')}, "
            f"with {count(self.false_alarms, 'false alarm')}."
        )


def net_benefit(is_positive: np.ndarray, probability: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The net benefit of acting on the subjects who reach each threshold (Vickers and Elkin, 2006).

    It is the hits per subject, less the false alarms, each of which counts as much as the threshold's odds.
    ``is_positive`` may hold pseudo-values in place of 1 and 0.
    """
    benefits = []
    for threshold in thresholds:
        acted_on = is_positive[probability >= threshold]
        hits = acted_on.sum()
        false_alarms = len(acted_on) - hits
        benefits.append((hits - false_alarms * threshold / (1 - threshold)) / len(probability))
    return np.array(benefits)


class CalibrationBin(NamedTuple):
    """Subjects with similar probabilities."""

    mean_probability: float
    share_positive: Estimate
    size: int


def calibration_bins(
    is_positive: np.ndarray, probability: np.ndarray, clusters: np.ndarray | None = None
) -> list[CalibrationBin]:
    """The subjects in bins of rising probability. A bin that would be too small joins its neighbour."""
    order = np.argsort(probability, kind="stable")
    cuts = []
    last_cut = 0
    for cut in np.searchsorted(probability[order], _BIN_EDGES):
        if cut - last_cut >= _FEWEST_IN_A_BIN and len(order) - cut >= _FEWEST_IN_A_BIN:
            cuts.append(cut)
            last_cut = cut

    bins = []
    for members in np.split(order, cuts):
        mean_probability = float(probability[members].mean())
        share_positive = proportion(is_positive[members], None if clusters is None else clusters[members])
        bins.append(CalibrationBin(mean_probability, share_positive, len(members)))
    return bins

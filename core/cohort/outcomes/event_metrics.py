"""How well risks rank the subjects of a time to an event: the AUC at a horizon, and Harrell's concordance.

Each comes with every subject's *influence*, which is its part in the estimate's error. From those come the confidence
intervals, also over clusters and of paired differences.
"""

from typing import NamedTuple

import numpy as np
import scipy

from ...support.estimate import UNKNOWN, Estimate, margin_of
from .censoring import AtHorizon

_ROUNDING = 1e-12


class Ranking(NamedTuple):
    """The share of some pairs of subjects that risks put in the right order. Equal risks count a half."""

    share: float
    """NaN if there is no pair."""
    influences: np.ndarray
    sides: tuple[np.ndarray, np.ndarray]
    """Masks of the subjects who are the earlier one of some pair, and of those who are the later one."""

    def estimate(self, clusters: np.ndarray | None) -> Estimate:
        """The share, with its interval on the logit scale."""
        if np.isnan(self.share):
            return UNKNOWN
        if not _ROUNDING < self.share < 1 - _ROUNDING:
            # No variance is left to estimate. The bound is a proportion's, for as many successes as the smaller side.
            units = np.arange(len(self.influences)) if clusters is None else clusters
            bound = 0.025 ** (1 / min(len(np.unique(units[side])) for side in self.sides))
            return Estimate(1.0, bound, 1.0) if self.share > 0.5 else Estimate(0.0, 0.0, 1 - bound)
        margin = margin_of(self.influences, clusters) / (self.share * (1 - self.share))
        low, high = scipy.special.expit(scipy.special.logit(self.share) + np.array([-margin, margin]))
        return Estimate(self.share, float(low), float(high))

    def minus(self, other: "Ranking", clusters: np.ndarray | None) -> Estimate:
        """This share minus that of other risks, for the same subjects."""
        if np.isnan(self.share):
            return UNKNOWN
        difference = self.share - other.share
        margin = float(margin_of(self.influences - other.influences, clusters))
        return Estimate(difference, difference - margin, difference + margin)


def weighted_auc(subjects: AtHorizon, risks: np.ndarray) -> Ranking:
    """The chance that a case has a higher risk than a control, with censoring weights (Uno and others, 2007)."""
    sides = (subjects.is_case, subjects.is_control)
    if not subjects.is_case.any() or not subjects.is_control.any():
        return Ranking(np.nan, np.zeros(len(risks)), sides)
    case_weights = subjects.weights * subjects.is_case
    control_weights = subjects.weights * subjects.is_control

    # A placement is the share of the opposite side that a subject is ranked correctly against.
    placements = np.where(subjects.is_case, _share_below(risks, control_weights), _share_below(-risks, case_weights))
    area = float(np.average(placements, weights=case_weights))
    side_totals = np.where(subjects.is_case, case_weights.sum(), control_weights.sum())
    return Ranking(area, subjects.terms((placements - area) / side_totals), sides)


def _share_below(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each value, the share of the weight that is on lower values, plus half of that on equal ones."""
    rank = np.unique(values, return_inverse=True)[1]
    at_rank = np.bincount(rank, weights)
    return (np.cumsum(at_rank) - at_rank / 2)[rank] / at_rank.sum()


def concordance(time: np.ndarray, is_event: np.ndarray, risks: np.ndarray) -> Ranking:
    """Harrell's concordance: of the pairs in which one subject is known to have the event first, it has more risk."""
    # The order in which follow-up ends. At one time, events come before censoring, and are not compared.
    end = 2 * np.unique(time, return_inverse=True)[1] + ~is_event
    rank = np.unique(risks, return_inverse=True)[1]
    n_later, right_with_later = _pairs_with_later(end, rank, counts=np.ones(len(end), dtype=bool))
    n_earlier, right_with_earlier = _pairs_with_later(end.max() - end, rank.max() - rank, counts=is_event)

    n_pairs = is_event * n_later + n_earlier  # each pair is counted for both of its subjects
    n_right = is_event * right_with_later + right_with_earlier
    sides = (is_event & (n_later > 0), n_earlier > 0)
    if not n_pairs.any():
        return Ranking(np.nan, np.zeros(len(risks)), sides)
    share = float(n_right.sum() / n_pairs.sum())
    return Ranking(share, 2 * (n_right - share * n_pairs) / n_pairs.sum(), sides)


def _pairs_with_later(end: np.ndarray, rank: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each subject: how many of those in ``counts`` have a later end, and how many of these have a lower rank.

    An equal rank counts a half. Looking at every pair would take quadratic time. Instead, two ends are compared at the
    highest bit in which they differ, where the later one has a 1. So each bit takes one sort.
    """
    n_later = np.zeros(len(end))
    n_lower = np.zeros(len(end))
    n_ranks = rank.max() + 1
    for bit in range(int(end.max()).bit_length()):
        has_bit = (end >> bit) % 2 == 1
        block_start = (end >> (bit + 1)) * n_ranks  # subjects whose higher bits are equal share a block of keys
        keys = block_start + rank
        later_keys = np.sort(keys[has_bit & counts])

        earlier = ~has_bit
        before_block = np.searchsorted(later_keys, block_start[earlier])
        after_block = np.searchsorted(later_keys, block_start[earlier] + n_ranks)
        below = np.searchsorted(later_keys, keys[earlier])
        below_or_equal = np.searchsorted(later_keys, keys[earlier], side="right")
        n_later[earlier] += after_block - before_block
        n_lower[earlier] += (below + below_or_equal) / 2 - before_block
    return n_later, n_lower

"""The visits that could be observed, and how many of them each subject keeps.

A candidate is a possible visit, and a subject's quota is the number of their candidates that are kept. The mechanisms
in ``sparsity`` decide which candidates those are.
"""

from dataclasses import dataclass

import numpy as np

from ..cohort.ragged import rank_within

_BISECTIONS = 50


@dataclass(frozen=True)
class Candidates:
    """Possible visits, subject after subject, in order of time. Each array has one entry per visit."""

    subject: np.ndarray
    time: np.ndarray
    """The visit's time, rescaled to [0, 1]."""
    value: np.ndarray
    group: np.ndarray
    """The subject's group, 1 or 2."""
    rounding_seed: int | None = None
    """The seed for rounding quotas at random, as subjects with few possible visits need. None rounds to nearest."""

    def __len__(self) -> int:
        return len(self.time)

    def quota(self, fraction: float) -> np.ndarray:
        """How many visits each subject keeps, which is at least one."""
        possible = np.bincount(self.subject)
        if self.rounding_seed is None:
            return np.maximum(np.rint(fraction * possible), 1)
        return random_quota(possible, fraction, self.rounding_seed)

    def keep_lowest(self, key: np.ndarray, fraction: float) -> np.ndarray:
        """A mask that fills each subject's quota with their visits of lowest ``key``."""
        return rank_within(self.subject, key) < self.quota(fraction)[self.subject]


def random_quota(possible: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """How many of their ``possible`` visits each subject keeps.

    Each keeps at least one, and the cohort keeps the fraction, to within one visit.
    """
    n_subjects = len(possible)
    if fraction * possible.sum() <= n_subjects:
        return np.ones(n_subjects)
    expected = _expected_quota(possible, fraction)

    # Rounding a running total, in random order, gives each subject its expectation and the cohort its sum.
    rng = np.random.default_rng([seed, 1])
    order = rng.permutation(n_subjects)
    running_total = np.floor(np.cumsum(expected[order]) + rng.random())
    quota = np.empty(n_subjects)
    quota[order] = np.diff(running_total, prepend=0)
    return quota.clip(1, possible)


def _expected_quota(possible: np.ndarray, fraction: float) -> np.ndarray:
    """Quotas before rounding: one share of every subject's visits, but at least one visit.

    Subjects with few visits keep more than their share, so the others keep less. Bisection finds how much less.
    """
    wanted = fraction * possible.sum()
    low = 0.0
    high = fraction
    for _ in range(_BISECTIONS):
        share = (low + high) / 2
        if np.maximum(share * possible, 1).sum() < wanted:
            low = share
        else:
            high = share
    return np.maximum(high * possible, 1)

"""Splitting subjects at random, so that each part holds every stratum in proportion.

``strata`` are codes from 0, as ``Target.strata`` gives them. None puts all subjects in one stratum.
"""

import numpy as np

from .ragged import rank_within


def hold_out(
    n: int, size: int, rng: np.random.Generator, strata: np.ndarray | None = None, spare: int = 1
) -> np.ndarray:
    """A mask of about ``size`` of the ``n`` subjects. Each stratum gives at least one, and keeps at least ``spare``."""
    if strata is None:
        strata = np.zeros(n, dtype=np.int64)
    stratum_sizes = np.bincount(strata)
    quota = np.rint(stratum_sizes * size / n)
    quota = np.maximum(quota, 1)
    quota = np.minimum(quota, stratum_sizes - spare)
    random_rank = rank_within(strata, rng.random(n))
    return random_rank < quota[strata]


def folds_of(n: int, folds: int, rng: np.random.Generator, strata: np.ndarray | None = None) -> np.ndarray:
    """Each subject's fold. Subjects are shuffled, and dealt like cards, one stratum after another."""
    if strata is None:
        strata = np.zeros(n, dtype=np.int64)
    order = np.lexsort((rng.random(n), strata))
    position_in_order = np.argsort(order)
    return position_in_order % folds

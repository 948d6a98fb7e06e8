"""Splitting subjects at random."""

import numpy as np

from .ragged import rank_within


def hold_out(
    n: int, size: int, rng: np.random.Generator, classes: np.ndarray | None = None, spare: int = 1
) -> np.ndarray:
    """A mask of about ``size`` of the ``n`` subjects.

    With ``classes`` (codes from 0) each class gives its share: at least one subject, and never its last
    ``spare``.
    """
    strata = np.zeros(n, dtype=np.int64) if classes is None else classes
    members = np.bincount(strata)
    quota = np.minimum(np.maximum(np.rint(members * size / n), 1), members - spare)
    return rank_within(strata, rng.random(n)) < quota[strata]


def folds_of(n: int, folds: int, rng: np.random.Generator, classes: np.ndarray | None = None) -> np.ndarray:
    """Each subject's fold. Subjects are dealt in turn, class after class."""
    order = np.lexsort((rng.random(n), np.zeros(n) if classes is None else classes))
    return np.argsort(order) % folds

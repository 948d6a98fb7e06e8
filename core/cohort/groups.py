"""Subgroups of the test subjects in which results are reported. Each is a mask, keyed by its display name."""

import numpy as np

from ..support.text import count

FEW_TEST_SUBJECTS = 20
"""With fewer test subjects than this, bootstrap intervals are too rough to name a winner."""


def thirds(values: np.ndarray, things: str) -> dict[str, np.ndarray]:
    """The subjects with low, middle and high values. With ``things="predictions"``, the first is "Low predictions"."""
    rank = np.argsort(np.argsort(values))
    third = 3 * rank // len(values)
    return {f"Low {things}": third == 0, f"Middle {things}": third == 1, f"High {things}": third == 2}


def by_visits(visits: np.ndarray) -> dict[str, np.ndarray]:
    """The subjects with up to the median number of visits, and those with more. Empty if nobody has more."""
    median = int(np.median(visits))
    has_more = visits > median
    if not has_more.any():
        return {}
    return {f"Up to {count(median, 'visit')}": ~has_more, "More visits": has_more}

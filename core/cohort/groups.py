"""Named groups of test subjects, as masks."""

import numpy as np

from ..support.text import count

FEW_TEST_SUBJECTS = 20
"""With fewer, bootstrap intervals are too rough to name a winner."""


def thirds(values: np.ndarray, things: str) -> dict[str, np.ndarray]:
    third = 3 * np.argsort(np.argsort(values)) // len(values)
    return {f"{name} {things}": third == k for k, name in enumerate(("Low", "Middle", "High"))}


def by_visits(visits: np.ndarray) -> dict[str, np.ndarray]:
    """Split at the median, unless nobody lies above it."""
    median = int(np.median(visits))
    groups = {f"Up to {count(median, 'visit')}": visits <= median, "More visits": visits > median}
    return groups if (visits > median).any() else {}

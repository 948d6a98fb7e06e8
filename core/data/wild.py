"""Wild times and values: the few that lie far beyond all others, as a slip of the finger does.

What marks them is a gap, not their distance from the mean, so the long tail of a skewed variable is left alone.
"""

import numpy as np

GAP = 2.0
"""A gap must be this many times the range of the ordinary values."""
_FEWEST_TO_JUDGE = 20


def ordinary_range(values: np.ndarray) -> tuple[float, float]:
    """The least and the greatest of the values that are not wild. NaN is ignored, and one value must be known."""
    known = np.sort(values[~np.isnan(values)])
    most = _most_wild(len(known))
    if most == 0 or known[most] == known[-most - 1]:
        return float(known[0]), float(known[-1])
    highest = _last_before_a_gap(known[-most - 1 :], known[most])
    lowest = -_last_before_a_gap(-known[most::-1], -highest)
    return lowest, highest


def is_wild(values: np.ndarray) -> np.ndarray:
    """A mask of the values that lie outside the ordinary range of them all."""
    if np.isnan(values).all():
        return np.zeros(len(values), dtype=bool)
    low, high = ordinary_range(values)
    return (values < low) | (values > high)


def is_far_from(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """A mask of the values that would be wild among others that run from ``low`` to ``high``."""
    gap = GAP * (high - low)
    return (values < low - gap) | (values > high + gap)


def pulled_in(values: np.ndarray) -> np.ndarray:
    """The values, with each wild one replaced by the nearest that is ordinary."""
    return values if np.isnan(values).all() else values.clip(*ordinary_range(values))


def _most_wild(n: int) -> int:
    """How many of n values can be wild at either end. More would be a group of their own, and no slip."""
    if n < _FEWEST_TO_JUDGE:
        return 0
    return max(min(n // 20, 10), n // 200)


def _last_before_a_gap(tail: np.ndarray, start: float) -> float:
    """``tail`` rises from an ordinary value, and the ordinary values begin at ``start``."""
    is_gap = np.diff(tail) > GAP * (tail[:-1] - start)
    return float(tail[is_gap.argmax()] if is_gap.any() else tail[-1])

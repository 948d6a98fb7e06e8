"""Wild times and values: the few that lie far beyond all others, as a slip of the finger does.

What marks them is a gap, not their distance from the mean, so the long tail of a skewed variable is left alone.
"""

import numpy as np

GROUP = 5
"""So many subjects, if all their values lie apart from the others', are a group of their own and no slips."""
_GAP = 2.0
"""A gap must be this many times the range of the ordinary values."""
_WIDE_GAP = 5.0
_FEWEST_TO_JUDGE = 20

Span = tuple[float, float]


def ordinary_range(values: np.ndarray) -> Span:
    """The least and the greatest of the values that are not wild. NaN is ignored, and one value must be known."""
    known = np.sort(values[~np.isnan(values)])
    return _range_between_gaps(known, _most_wild(len(known)), _GAP)


def ordinary_times(times: np.ndarray, subject: np.ndarray) -> Span:
    """The range of the times that are not wild, given each visit's subject.

    One slip in a subject's time zero moves all its visits. So any number can be wild, if only a few subjects own them.
    """
    known = np.sort(times)
    low, high = _range_between_gaps(known, _most_wild(len(known)), _GAP)
    inner_low, inner_high = _range_between_gaps(known, len(known) // 10, _GAP)
    few = min(GROUP - 1, (subject.max() + 1) // _FEWEST_TO_JUDGE)
    if len(np.unique(subject[times < inner_low])) <= few:
        low = max(low, inner_low)
    if len(np.unique(subject[times > inner_high])) <= few:
        high = min(high, inner_high)
    return low, high


def ordinary_values(values: np.ndarray, subject: np.ndarray) -> Span:
    """The range of the values that a model takes as they stand, given each one's subject.

    It reaches out to a group of subjects whose values all lie apart, such as those on a much higher dose.
    """
    low, high = ordinary_range(values)
    measured = np.bincount(subject, ~np.isnan(values))
    fewest = max(GROUP, np.count_nonzero(measured) // 200 + 1)

    def is_group(is_apart: np.ndarray) -> bool:
        has_no_other = (measured > 0) & (np.bincount(subject, is_apart) == measured)
        return bool(has_no_other.sum() >= fewest)

    if is_group(values < low):
        low = float(np.nanmin(values))
    if is_group(values > high):
        high = float(np.nanmax(values))
    return low, high


def is_wild(values: np.ndarray) -> np.ndarray:
    """A mask of the values that lie outside the ordinary range of them all."""
    if np.isnan(values).all():
        return np.zeros(len(values), dtype=bool)
    return is_outside(values, ordinary_range(values))


def is_suspect(values: np.ndarray) -> np.ndarray:
    """A mask of the values that the user should look at: the wild ones, and up to 5% beyond a much wider gap."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) == 0:
        return np.zeros(len(values), dtype=bool)
    wild = is_outside(values, _range_between_gaps(known, _most_wild(len(known)), _GAP))
    return wild | is_outside(values, _range_between_gaps(known, len(known) // 20, _WIDE_GAP))


def is_outside(values: np.ndarray, span: Span) -> np.ndarray:
    return (values < span[0]) | (values > span[1])


def is_far_from(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """A mask of the values that would be wild among others that run from ``low`` to ``high``."""
    gap = _GAP * (high - low)
    return is_outside(values, (low - gap, high + gap))


def pulled_in(values: np.ndarray) -> np.ndarray:
    """The values, with each wild one replaced by the nearest that is ordinary."""
    return values if np.isnan(values).all() else values.clip(*ordinary_range(values))


def _most_wild(n: int) -> int:
    """How many of n values can be wild at either end. More would be a group of their own, and no slip."""
    return max(min(n // 20, 10), n // 200)


def _range_between_gaps(ordered: np.ndarray, most: int, gap: float) -> Span:
    """The range of the sorted values, without up to ``most`` at either end that lie beyond a gap of ``gap`` ranges."""
    if len(ordered) < _FEWEST_TO_JUDGE or ordered[most] == ordered[-most - 1]:
        return float(ordered[0]), float(ordered[-1])
    highest = _last_before_a_gap(ordered[-most - 1 :], ordered[most], gap)
    lowest = -_last_before_a_gap(-ordered[most::-1], -highest, gap)
    return lowest, highest


def _last_before_a_gap(tail: np.ndarray, start: float, gap: float) -> float:
    """``tail`` rises from an ordinary value, and the ordinary values begin at ``start``."""
    is_gap = np.diff(tail) > gap * (tail[:-1] - start)
    return float(tail[is_gap.argmax()] if is_gap.any() else tail[-1])

"""Wild times and values: the few that lie far beyond all others, as typing errors do.

What marks them is a gap, not their distance from the mean, so the long tail of a skewed variable is left alone.
All other values are *ordinary*.
"""

import numpy as np

SMALLEST_GROUP = 5
"""The fewest subjects that count as a real group, not as errors, when all their values lie apart from the rest."""
_GAP = 2.0
"""The narrowest gap that makes a value wild, as a multiple of the range of the ordinary values."""
_WIDE_GAP = 5.0
"""The gap, in the same unit, beyond which up to 5% of the values are shown to the user as suspect."""
_FEWEST_TO_JUDGE = 20
"""The fewest values among which any can be called wild."""

Span = tuple[float, float]
"""The least and the greatest of some values."""


def ordinary_range(values: np.ndarray) -> Span:
    """The least and the greatest of the values that are not wild. NaN is ignored, and one value must be known."""
    known = np.sort(values[~np.isnan(values)])
    return _range_between_gaps(known, _max_wild_count(len(known)), _GAP)


def ordinary_times(times: np.ndarray, subject: np.ndarray) -> Span:
    """The range of the times that are not wild, given each visit's subject.

    One error in a subject's time zero moves all its visits. So many times can be wild, if few subjects own them.
    """
    known = np.sort(times)
    low, high = _range_between_gaps(known, _max_wild_count(len(known)), _GAP)

    # Up to a tenth of the times may be cut off at either end, if they belong to only a few subjects.
    inner_low, inner_high = _range_between_gaps(known, len(known) // 10, _GAP)
    n_subjects = subject.max() + 1
    max_subjects = min(SMALLEST_GROUP - 1, n_subjects // _FEWEST_TO_JUDGE)
    if len(np.unique(subject[times < inner_low])) <= max_subjects:
        low = max(low, inner_low)
    if len(np.unique(subject[times > inner_high])) <= max_subjects:
        high = min(high, inner_high)
    return low, high


def ordinary_values(values: np.ndarray, subject: np.ndarray) -> Span:
    """The range of the values that a model takes as they stand, given each one's subject.

    It reaches out to a group of subjects whose values all lie apart, such as those on a much higher dose.
    """
    low, high = ordinary_range(values)
    measured = np.bincount(subject, ~np.isnan(values))  # how many values each subject has
    min_group_size = max(
        SMALLEST_GROUP, np.count_nonzero(measured) // 200 + 1
    )  # a group is more than 0.5% of the subjects

    def is_group(is_apart: np.ndarray) -> bool:
        apart = np.bincount(subject, is_apart)
        is_wholly_apart = (measured > 0) & (apart == measured)
        return bool(is_wholly_apart.sum() >= min_group_size)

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
    ordinary = _range_between_gaps(known, _max_wild_count(len(known)), _GAP)
    within_wide_gaps = _range_between_gaps(known, len(known) // 20, _WIDE_GAP)
    return is_outside(values, ordinary) | is_outside(values, within_wide_gaps)


def is_outside(values: np.ndarray, span: Span) -> np.ndarray:
    """A mask of the values that lie below or above the span. NaN does neither."""
    low, high = span
    return (values < low) | (values > high)


def is_far_from(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """A mask of the values that would be wild among others that run from ``low`` to ``high``."""
    gap = _GAP * (high - low)
    return is_outside(values, (low - gap, high + gap))


def clip_wild(values: np.ndarray) -> np.ndarray:
    """The values, with each wild one replaced by the nearest that is ordinary."""
    if np.isnan(values).all():
        return values
    low, high = ordinary_range(values)
    return values.clip(low, high)


def _max_wild_count(n: int) -> int:
    """How many of n values can be wild at either end: 5% but at most ten, or 0.5% if that is more."""
    return max(min(n // 20, 10), n // 200)


def _range_between_gaps(ordered: np.ndarray, max_cut: int, gap: float) -> Span:
    """The range of the sorted values, less up to ``max_cut`` at each end beyond a gap of ``gap`` times the range."""
    whole_range = (float(ordered[0]), float(ordered[-1]))
    if len(ordered) < _FEWEST_TO_JUDGE:
        return whole_range
    # Each tail runs outwards, from a value that is certainly ordinary.
    upper_tail = ordered[-max_cut - 1 :]
    lower_tail = ordered[max_cut::-1]
    if lower_tail[0] == upper_tail[0]:  # nearly all values are equal, so there is no range to measure a gap by
        return whole_range
    highest = _last_before_a_gap(upper_tail, lower_tail[0], gap)
    lowest = -_last_before_a_gap(-lower_tail, -highest, gap)  # the same search, with the signs reversed
    return lowest, highest


def _last_before_a_gap(tail: np.ndarray, start: float, gap: float) -> float:
    """The last value of a rising tail before a step of more than ``gap`` times the range so far, from ``start``."""
    range_so_far = tail[:-1] - start
    is_gap = np.diff(tail) > gap * range_so_far
    if not is_gap.any():
        return float(tail[-1])
    return float(tail[is_gap.argmax()])

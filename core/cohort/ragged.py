"""Index arithmetic for ragged data, such as subjects with different numbers of visits.

All elements are in one flat array. Their groups are given either as ``offsets``, the position at which each group
starts, or as ``group``, the number of each element's group.
"""

import numpy as np


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Where each group starts in the flat array, followed by where the array ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def gather(offsets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of the chosen groups' elements, in the groups' order, and the groups' sizes."""
    starts = offsets[groups]
    sizes = offsets[groups + 1] - starts
    new_starts = offsets_of(sizes)[:-1]
    shift = np.repeat(starts - new_starts, sizes)
    return np.arange(sizes.sum()) + shift, sizes


def rank_within(group: np.ndarray, key: np.ndarray | None = None) -> np.ndarray:
    """Each element's rank in its group, from 0, by ascending ``key`` or else by position."""
    sizes = np.bincount(group)
    starts = offsets_of(sizes)[:-1]
    if key is None:
        order = np.argsort(group, kind="stable")
    elif _is_rectangular(group, sizes):  # as in a simulation, where many short sorts are quicker than a long one
        order_in_rows = key.reshape(len(sizes), -1).argsort(kind="stable")
        order = (starts[:, None] + order_in_rows).ravel()
    else:
        order = np.lexsort((key, group))
    rank = np.empty(len(group), dtype=np.int64)
    rank[order] = np.arange(len(group)) - starts[group[order]]
    return rank


def _is_rectangular(group: np.ndarray, sizes: np.ndarray) -> bool:
    """Whether the groups are of one size and come in order, so that they can be the rows of a matrix."""
    if len(group) == 0:
        return False
    return bool((sizes == sizes[0]).all() and (np.diff(group) >= 0).all())


def group_mean(group: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """The mean of each group's values that are not NaN; NaN where there is none."""
    seen = ~np.isnan(values)
    sizes = np.bincount(group[seen], minlength=n_groups)
    totals = np.bincount(group[seen], values[seen], minlength=n_groups)
    return np.where(sizes > 0, totals / np.maximum(sizes, 1), np.nan)


def group_last(group: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """The last of each group's values that is not NaN; NaN where there is none."""
    seen = np.flatnonzero(~np.isnan(values))
    position = np.full(n_groups, -1)
    np.maximum.at(position, group[seen], seen)
    values_then_nan = np.append(values, np.nan)  # a group without a value has position −1, and so gets NaN
    return values_then_nan[position]

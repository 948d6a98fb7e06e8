"""Index arithmetic for ragged data, held as flat arrays with the group of each element."""

import numpy as np


def offsets_of(sizes: np.ndarray) -> np.ndarray:
    """Where each group starts in the flat array, and last where the array ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def gather(offsets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of the chosen groups' elements, in the groups' order, and the groups' sizes."""
    starts = offsets[groups]
    sizes = offsets[groups + 1] - starts
    return np.repeat(starts - offsets_of(sizes)[:-1], sizes) + np.arange(sizes.sum()), sizes


def rank_within(group: np.ndarray, key: np.ndarray | None = None) -> np.ndarray:
    """Each element's place in its group, from 0, by ascending ``key`` or else by position."""
    sizes = np.bincount(group)
    if key is None:
        order = np.argsort(group, kind="stable")
    elif len(group) and (sizes == sizes[0]).all() and (np.diff(group) >= 0).all():  # as simulated: many short sorts
        order = (key.reshape(len(sizes), -1).argsort(kind="stable") + offsets_of(sizes)[:-1, None]).ravel()
    else:
        order = np.lexsort((key, group))
    rank = np.empty(len(group), dtype=np.int64)
    rank[order] = np.arange(len(group)) - offsets_of(sizes)[group[order]]
    return rank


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
    return np.append(values, np.nan)[position]

"""The kernel K(u) = (1 − ‖u‖₁)₊², and finding the points inside it without comparing all pairs.

A point's offset from a query is u = (x − query)/h, where h is the bandwidth. The query's window is the region
‖u‖₁ < 1, in which the kernel is positive. The exact and the constructed estimator both use it to skip distant points.
"""

from collections.abc import Iterator

import numpy as np

_PAIRS_AT_ONCE = 100_000
"""The number of pairs of a query and a point that are handled at once: few enough to stay in the processor's cache."""


def root_kernel(x: np.ndarray, queries: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return the weights s = √K(u) = (1 − ‖u‖₁)₊, as queries × points."""
    scaled_x = x / bandwidth
    scaled_queries = queries / bandwidth
    s = np.ones((len(queries), len(x)))
    # One covariate at a time, and in place, so that no array is larger than the result.
    for point_values, query_values in zip(scaled_x.T, scaled_queries.T, strict=True):
        offsets = point_values - query_values[:, None]  # queries × points
        s -= np.abs(offsets, out=offsets)
    return np.maximum(s, 0, out=s)


def neighbourhoods(x: np.ndarray, queries: np.ndarray, bandwidth: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the positions of a group of neighbouring queries, and those of the points that may lie in their windows.

    Every query is in one group. The points are those in the box around the group's windows, and there may be none.
    """
    by_first_covariate = np.argsort(x[:, 0])
    sorted_x = x[by_first_covariate]
    first_covariate = sorted_x[:, 0].copy()  # contiguous, or every search would copy it
    for group in _groups_by_cell(queries, bandwidth):
        low = queries[group].min(axis=0) - bandwidth
        high = queries[group].max(axis=0) + bandwidth
        # A binary search narrows the points to a strip, and only those are compared in every covariate.
        start, stop = np.searchsorted(first_covariate, [low[0], high[0]])
        strip = sorted_x[start:stop]
        is_in_box = ((strip > low) & (strip < high)).all(axis=1)
        yield group, by_first_covariate[start:stop][is_in_box]


def _groups_by_cell(queries: np.ndarray, side: float) -> list[np.ndarray]:
    """Divide space into cubic cells of width ``side``, and return the queries' positions in each non-empty cell."""
    if len(queries) == 0:
        return []
    cells = np.floor(queries / side)  # queries × d
    by_cell = np.lexsort(cells.T)
    cell_changes = np.diff(cells[by_cell], axis=0).any(axis=1)
    return np.split(by_cell, 1 + np.flatnonzero(cell_changes))


def batches(count: int, cost_each: int, budget: int = _PAIRS_AT_ONCE) -> Iterator[slice]:
    """Cut ``count`` items into slices that each cost at most ``budget``. A slice holds at least one item.

    Usually the items are queries, and the cost of each is the number of points that it is compared with.
    """
    batch_size = max(1, budget // max(cost_each, 1))
    for start in range(0, count, batch_size):
        yield slice(start, start + batch_size)

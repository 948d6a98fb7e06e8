"""The kernel K(u) = (1 − ‖u‖₁)₊², and finding the points inside it without comparing all pairs."""

from collections.abc import Iterator

import numpy as np

_PAIRS = 100_000
"""Of a query and a point, handled at once: few enough to stay in the processor's cache."""


def root_kernel(x: np.ndarray, queries: np.ndarray, bandwidth: float) -> np.ndarray:
    """s = √K((x − query)/h), as queries × points."""
    s = np.ones((len(queries), len(x)))
    for of_points, of_queries in zip(x.T / bandwidth, queries.T / bandwidth, strict=True):
        distance = of_points - of_queries[:, None]
        s -= np.abs(distance, out=distance)
    return np.maximum(s, 0, out=s)


def neighbourhoods(x: np.ndarray, queries: np.ndarray, bandwidth: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions of queries that share a cell of side h, and of the points that may lie in their windows."""
    order = np.argsort(x[:, 0])
    ordered = x[order]
    first = ordered[:, 0].copy()
    cells = np.floor(queries / bandwidth)
    by_cell = np.lexsort(cells.T)
    for group in np.split(by_cell, 1 + np.flatnonzero(np.diff(cells[by_cell], axis=0).any(axis=1))):
        if len(group):
            low, high = queries[group].min(axis=0) - bandwidth, queries[group].max(axis=0) + bandwidth
            strip = slice(*np.searchsorted(first, [low[0], high[0]]))
            yield group, order[strip][((ordered[strip] > low) & (ordered[strip] < high)).all(axis=1)]


def batches(queries: int, points: int, pairs: int = _PAIRS) -> Iterator[slice]:
    size = max(1, pairs // max(points, 1))
    return (slice(start, start + size) for start in range(0, queries, size))

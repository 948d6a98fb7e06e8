"""The grid of times to which visits are aligned."""

import numpy as np

_FEW_TIMES = 128
_DEFAULT_BINS = 64


def make_grid(times: np.ndarray, points: int | None = None) -> np.ndarray:
    """The distinct times where they are few, otherwise the centres of equal bins."""
    distinct = np.unique(times)
    if len(distinct) <= (points or _FEW_TIMES):
        return distinct
    edges = np.linspace(distinct[0], distinct[-1], (points or _DEFAULT_BINS) + 1)
    return (edges[:-1] + edges[1:]) / 2


def nearest_point(grid: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted((grid[:-1] + grid[1:]) / 2, times, side="right")

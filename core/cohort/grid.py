"""The grid of times to which visits are aligned."""

from dataclasses import replace

import numpy as np

from ..support import limits
from ..support.errors import Range
from .cohort import Cohort
from .ragged import group_mean, offsets_of
from .wild import ordinary_times

GRID_SIZES = Range(1, limits.GRID_POINTS, whole=True)
_FEW_TIMES = 128
_DEFAULT_BINS = 64


def make_grid(cohort: Cohort, points: int | None = None) -> np.ndarray:
    """The grid for a cohort's visits. A wild time has no say in it, and falls on the nearest end."""
    return coarsened(cohort.times.clip(*time_span(cohort)), points)


def time_span(cohort: Cohort) -> tuple[float, float]:
    """The first and the last of the cohort's times that are not wild."""
    return ordinary_times(cohort.times, cohort.subject_of_visit)


def coarsened(times: np.ndarray, points: int | None) -> np.ndarray:
    """The distinct times where they are few, otherwise the centres of equal bins."""
    distinct = np.unique(times)
    if len(distinct) <= (points or _FEW_TIMES):
        return distinct
    edges = np.linspace(distinct[0], distinct[-1], (points or _DEFAULT_BINS) + 1)
    return (edges[:-1] + edges[1:]) / 2


def unit_times(times: np.ndarray, span: np.ndarray | None = None) -> np.ndarray:
    """Scaled so that ``span``, or else their own range, runs from 0 to 1."""
    span = times if span is None else span
    return (times - span.min()) / (np.ptp(span) or 1.0)


def nearest_point(grid: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted((grid[:-1] + grid[1:]) / 2, times, side="right")


def binned(cohort: Cohort, grid: np.ndarray) -> Cohort:
    """Each visit moved to its grid point, and averaged with any that it meets there."""
    cell = cohort.subject_of_visit * len(grid) + nearest_point(grid, cohort.times)
    cells, cell_of_visit = np.unique(cell, return_inverse=True)
    return replace(
        cohort,
        times=grid[cells % len(grid)],
        values=np.stack([group_mean(cell_of_visit, values, len(cells)) for values in cohort.values.T], axis=1),
        offsets=offsets_of(np.bincount(cells // len(grid))),
        bayes=None,
    )


def on_grid(cohort: Cohort, grid: np.ndarray) -> np.ndarray:
    """Subjects × (variables · grid points), with NaN for unobserved."""
    limits.check_size(
        len(cohort) * len(cohort.variables) * len(grid), limits.GRID_CELLS, "grid cells", "Use fewer grid points."
    )
    cohort, table = binned(cohort, grid), np.full((len(cohort), len(cohort.variables), len(grid)), np.nan)
    table[cohort.subject_of_visit, :, np.searchsorted(grid, cohort.times)] = cohort.values
    return table.reshape(len(cohort), -1)

"""The grid: a set of times, shared by all subjects, to which their irregular visits are moved."""

import math
from dataclasses import replace

import numpy as np

from ..support import limits
from ..support.errors import Range
from .cohort import Cohort
from .ragged import group_mean, offsets_of
from .wild import ordinary_times

GRID_SIZES = Range(1, limits.GRID_POINTS, whole=True)
_FEW_TIMES = 128
"""Unless the user sets the grid's size, up to so many distinct times are themselves the grid."""
_DEFAULT_BINS = 64


def make_grid(cohort: Cohort, points: int | None = None) -> np.ndarray:
    """The grid for a cohort's visits. A wild time has no say in it, and falls on the nearest end."""
    first, last = time_span(cohort)
    return coarsened(cohort.times.clip(first, last), points)


def time_span(cohort: Cohort) -> tuple[float, float]:
    """The first and the last of the cohort's times that are not wild."""
    return ordinary_times(cohort.times, cohort.subject_of_visit)


def coarsened(times: np.ndarray, points: int | None) -> np.ndarray:
    """A grid of at most so many points: the distinct times if they are few, or else the centres of equal bins."""
    distinct = np.unique(times)
    if len(distinct) <= (points or _FEW_TIMES):
        return distinct
    edges = np.linspace(distinct[0], distinct[-1], (points or _DEFAULT_BINS) + 1)
    return (edges[:-1] + edges[1:]) / 2


def unit_times(times: np.ndarray, span: np.ndarray | None = None) -> np.ndarray:
    """The times, scaled so that the range of ``span``, or else their own, runs from 0 to 1."""
    span = times if span is None else span
    length = np.ptp(span) or 1.0
    return (times - span.min()) / length


def nearest_point(grid: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The position of the grid point that is nearest to each time."""
    midpoints = (grid[:-1] + grid[1:]) / 2
    return np.searchsorted(midpoints, times, side="right")


def binned(cohort: Cohort, grid: np.ndarray) -> Cohort:
    """The cohort with each visit moved to its grid point. A subject's visits that meet there are averaged."""
    # A cell is one subject at one grid point. Cells are numbered subject after subject.
    cell_numbers = cohort.subject_of_visit * len(grid) + nearest_point(grid, cohort.times)
    cells, cell_of_visit = np.unique(cell_numbers, return_inverse=True)
    subject, point = np.divmod(cells, len(grid))
    means = [group_mean(cell_of_visit, values, len(cells)) for values in cohort.values.T]
    return replace(
        cohort,
        times=grid[point],
        values=np.stack(means, axis=1),
        offsets=offsets_of(np.bincount(subject)),
        bayes=None,  # it was computed from the visits as they were
    )


def on_grid(cohort: Cohort, grid: np.ndarray) -> np.ndarray:
    """The cohort's values as a table of subjects × (variables · grid points), with NaN for unobserved."""
    shape = (len(cohort), len(cohort.variables), len(grid))
    limits.check_size(math.prod(shape), limits.GRID_CELLS, "grid cells", "Use fewer grid points.")
    moved = binned(cohort, grid)
    point = np.searchsorted(grid, moved.times)
    table = np.full(shape, np.nan)
    table[moved.subject_of_visit, :, point] = moved.values
    return table.reshape(len(cohort), -1)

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
_MAX_DISTINCT_TIMES = 128
"""Unless the user sets the grid's size, up to this many distinct times are themselves the grid."""
_DEFAULT_BINS = 64


def make_grid(cohort: Cohort, points: int | None = None) -> np.ndarray:
    """The grid for a cohort's visits. Wild times (see ``wild``) are ignored, and fall on its nearest end."""
    first, last = time_span(cohort)
    return coarsened(cohort.times.clip(first, last), points)


def time_span(cohort: Cohort) -> tuple[float, float]:
    """The first and the last of the cohort's times that are not wild."""
    return ordinary_times(cohort.times, cohort.subject_of_visit)


def coarsened(times: np.ndarray, points: int | None) -> np.ndarray:
    """A grid of at most ``points`` times: the distinct times if they are few, otherwise the centres of equal bins."""
    distinct = np.unique(times)
    if len(distinct) <= (points or _MAX_DISTINCT_TIMES):
        return distinct
    edges = np.linspace(distinct[0], distinct[-1], (points or _DEFAULT_BINS) + 1)
    return (edges[:-1] + edges[1:]) / 2


def unit_times(times: np.ndarray, reference_times: np.ndarray | None = None) -> np.ndarray:
    """The times, rescaled so that ``reference_times`` (by default, the times themselves) run from 0 to 1."""
    if reference_times is None:
        reference_times = times
    length = np.ptp(reference_times) or 1.0
    return (times - reference_times.min()) / length


def nearest_point(grid: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The position of the grid point that is nearest to each time."""
    midpoints = (grid[:-1] + grid[1:]) / 2
    return np.searchsorted(midpoints, times, side="right")


def binned(cohort: Cohort, grid: np.ndarray) -> Cohort:
    """The cohort with each visit moved to its grid point. A subject's visits at the same point are averaged."""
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

"""What a table offers to the controls of the app's task builder: variables, levels, a range of times, its first rows.

The controls are drawn before a cohort is built. So nothing here refuses a table: building does that.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..cohort.labels import label_order
from ..cohort.recipe import Columns
from ..cohort.wild import clip_wild
from ..support.errors import IDATLabError
from .assembly.occasions import occasions_of, time_columns_of
from .assembly.second_file import Second, join
from .assembly.subjects import read_subjects, with_row_numbers
from .assembly.times import set_clock
from .cells.column import Column
from .cells.values import read_labels
from .notes import Notes
from .table import Table
from .wide.series import WideHeaders

_MAX_LEVELS = 500
_ROWS_SHOWN = 50
_ROUNDABLE_SPANS = (1e-300, 1e300)
"""The shortest and longest span of time that can be rounded to a power of ten in floating point."""


class TimeLandmarks(NamedTuple):
    """Round numbers at or before the first time, near the median, and at or after the last."""

    first: float
    middle: float
    last: float


UNKNOWN_TIMES = TimeLandmarks(first=0.0, middle=0.5, last=1.0)
"""The landmarks of a table whose times cannot be read, or are all the same."""


def variables(table: Table, wide: bool) -> list[str]:
    """Return the columns, or in a wide table the stems of the headers, that could be measurements."""
    if wide:
        return WideHeaders.of(table).stems()
    return list(dict.fromkeys(table.names))


def levels(column: Column) -> list[str]:
    """Return a column's commonest values, sorted. If they cannot be read as labels, they are given as written."""
    commonest_cells = np.argsort(-column.uses)[:_MAX_LEVELS]
    rows = np.flatnonzero(np.isin(column.code, commonest_cells))
    try:
        labels = read_labels(column.at(lambda: rows), Notes())
        distinct = pd.Series(labels).dropna().unique().astype(object)
    except IDATLabError:
        distinct = np.unique(column.text()[rows])
    return list(distinct[label_order(distinct)])


def first_rows(table: Table) -> pd.DataFrame:
    """Return the first rows as written, under their numbers in the file."""
    sheet = table.sheet.head(_ROWS_SHOWN)
    cells = {name: column.to_pylist() for name, column in zip(sheet.names, sheet.columns, strict=True)}
    return pd.DataFrame(cells, index=sheet.rows)


def time_landmarks(table: Table, columns: Columns, divisor: float, second: Second | None) -> TimeLandmarks:
    """Return the landmarks from which the windows' controls start, for the file's times divided by ``divisor``."""
    # Only the roles that bear on time, so that a change to any other still hits the cache.
    time_roles = Columns(id=columns.id, time=columns.time, wide=columns.wide, origin=columns.origin)
    stems = columns.values if columns.wide else ()
    try:
        first, median, last = _first_median_and_last_time(table, time_roles, stems, second) / divisor
    except IDATLabError:
        return UNKNOWN_TIMES
    span = last - first
    shortest, longest = _ROUNDABLE_SPANS
    if not shortest < span < longest:
        return UNKNOWN_TIMES

    decimals = 1 - math.floor(math.log10(span))  # enough for two significant digits of the span
    step = 10.0**-decimals
    return TimeLandmarks(
        first=round(math.floor(first / step) * step, decimals),
        middle=round(float(median), decimals),
        last=round(math.ceil(last / step) * step, decimals),
    )


@lru_cache(maxsize=1)
def _first_median_and_last_time(
    table: Table, roles: Columns, stems: tuple[str, ...], second: Second | None
) -> np.ndarray:
    """Return the minimum, median and maximum time, after wild times are clipped, or zeros if there is no time."""
    notes = Notes()  # never shown
    table, roles = with_row_numbers(table, roles, is_joined=second is not None)
    id_column = roles.id or "id"
    subjects = read_subjects(table[id_column], notes)
    if second is not None:
        table = join(table, id_column, subjects, second, notes)
    occasions = occasions_of(table, roles, list(stems))
    if not occasions:
        return np.zeros(3)
    time_columns = time_columns_of(occasions)
    clock = set_clock(table, time_columns, roles.origin, subjects, notes)
    if time_columns:
        times = np.concatenate([clock.elapsed(column, subjects.of_row, notes) for column in time_columns])
    else:
        times = np.array([occasion.time for occasion in occasions])
    if np.isnan(times).all():
        return np.zeros(3)
    return np.nanquantile(clip_wild(times), [0, 0.5, 1])

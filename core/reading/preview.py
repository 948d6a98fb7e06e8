"""What a table offers to the task builder's controls. Nothing here refuses a table: building does that."""

import math
from functools import lru_cache

import numpy as np
import pandas as pd

from ..cohort.labels import label_order
from ..cohort.recipe import Columns
from ..cohort.wild import pulled_in
from ..support.errors import IDATLabError
from .assembly.occasions import occasions_of
from .assembly.second_file import Second, join
from .assembly.subjects import read_subjects
from .assembly.times import set_clock
from .cells.column import Column
from .cells.values import read_labels
from .cells.wide_headers import measurement_columns
from .notes import Notes
from .table import Table

UNKNOWN_TIMES = (0.0, 0.5, 1.0)
_MOST_LEVELS = 500


def variables(table: Table, wide: bool) -> list[str]:
    """The columns, or in a wide table the stems, that could be measurements."""
    return list(measurement_columns(table.names)) if wide else list(dict.fromkeys(table.names))


def levels(column: Column) -> list[str]:
    """A column's commonest values, sorted."""
    rows = np.flatnonzero(np.isin(column.code, np.argsort(-column.uses)[:_MOST_LEVELS]))
    try:
        common = pd.Series(read_labels(column.at(lambda: rows), Notes())).dropna().unique().astype(object)
    except IDATLabError:
        common = np.unique(column.text()[rows])
    return list(common[label_order(common)])


def time_landmarks(table: Table, columns: Columns, divisor: float, second: Second | None) -> tuple[float, float, float]:
    """Round numbers at or before the first time, near the median, and at or after the last."""
    roles = Columns(columns.id, columns.time, wide=columns.wide, origin=columns.origin)
    try:
        first, middle, last = _time_range(table, roles, columns.values if columns.wide else (), second) / divisor
    except IDATLabError:
        first = middle = last = 0.0
    if not 1e-300 < last - first < 1e300:
        return UNKNOWN_TIMES
    digits = 1 - math.floor(math.log10(last - first))
    step = 10.0**-digits
    return (
        round(math.floor(first / step) * step, digits),
        round(float(middle), digits),
        round(math.ceil(last / step) * step, digits),
    )


@lru_cache(maxsize=1)
def _time_range(table: Table, roles: Columns, stems: tuple[str, ...], second: Second | None) -> np.ndarray:
    notes, subject = Notes(), roles.id or "id"
    subjects = read_subjects(table[subject], notes)
    if second is not None:
        table = join(table, subject, subjects, second, notes)
    found = [occasion.time for occasion in occasions_of(table, roles, list(stems))]
    clock = set_clock(table, [time for time in found if isinstance(time, Column)], roles.origin, subjects, notes)
    times = np.hstack(
        [np.nan, *(clock.elapsed(t, subjects.of_row, notes) if isinstance(t, Column) else t for t in found)]
    )
    return np.zeros(3) if np.isnan(times).all() else np.nanquantile(pulled_in(times), [0, 0.5, 1])


def preview(table: Table) -> pd.DataFrame:
    """The first rows as written, under their numbers in the file."""
    sheet = table.sheet.head(50)
    return pd.DataFrame({n: c.to_pylist() for n, c in zip(sheet.names, sheet.columns, strict=True)}, index=sheet.rows)

"""What a table offers to the task builder's controls. Nothing here refuses a table: building does that."""

import math

import numpy as np
import pandas as pd

from ..errors import IDATLabError
from .cohort import label_order
from .recipe import Columns
from .table import Table
from .wide import measurement_columns

_MOST_LEVELS = 500


def variables(table: Table, wide: bool) -> list[str]:
    """The columns, or in a wide table the stems, that could be measurements."""
    return list(measurement_columns(table.names)) if wide else list(dict.fromkeys(table.names))


def levels(table: Table, column: str) -> list[str]:
    """A column's commonest values, sorted."""
    common = pd.Series(table.labels(column)).value_counts().index[:_MOST_LEVELS].to_numpy(dtype=object)
    return list(common[label_order(common)])


def time_landmarks(table: Table, columns: Columns, divisor: float) -> tuple[float, float, float]:
    """Round numbers at or before the first time, near the median, and at or after the last."""
    try:
        if columns.wide:
            times = np.array([time for stem in measurement_columns(table.names).values() for time in stem])
        else:
            times = table.numbers(columns.time or "time")
    except IDATLabError:
        times = np.empty(0)
    times = times[~np.isnan(times)] / divisor
    if len(times) == 0 or np.ptp(times) == 0:
        return 0.0, 0.5, 1.0
    digits = 1 - math.floor(math.log10(np.ptp(times)))
    step = 10.0**-digits
    return (
        round(math.floor(times.min() / step) * step, digits),
        round(float(np.median(times)), digits),
        round(math.ceil(times.max() / step) * step, digits),
    )


def preview(table: Table, rows: int = 50) -> pd.DataFrame:
    """The first rows, as written."""
    frame = table.frame.head(rows)
    return frame.loc[:, ~frame.columns.duplicated()]

"""Writing the numbers, dates and labels of a data frame or binary file as the text that a ``Sheet`` holds.

The next stage parses that text again. The round trip is exact, and gives one path for every format: missing-value
codes, value labels, ids, filters and the cells quoted in messages all work on text, so a data frame and the CSV saved
from it give the same cohort and the same notes. The price is time: for 500,000 rows of four numeric columns,
printing and parsing take 0.9 of the 2 seconds in which the data frame is read.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
import pandas.core.arrays.arrow.extension_types  # without it, Arrow reads a Parquet file's periods as integers
import pyarrow as pa
import pyarrow.compute as pc

from ...support.text import number_label

PADDING = " \t\n\r\v\f\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
"""The spaces, visible or not, that are trimmed from cells and names."""
_LARGEST_WHOLE = 1e18
"""The bound below which a whole number fits in a 64-bit integer."""
_SECONDS_IN_HOUR = 3_600
_MOST_DAYS_AS_CLOCK = 7


def trimmed(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return cells of text as one array without padding, in which a missing cell is an empty string."""
    text = pc.utf8_trim(cells.fill_null(""), PADDING).cast(pa.string())
    if isinstance(text, pa.ChunkedArray):
        return text.combine_chunks()
    return text


def column_text(cells: Any) -> pa.Array:
    """Return a column as text: numbers so that they read back exactly, and dates as in ISO 8601.

    Lengths of time are written in days or as a clock, as ``is_in_days`` decides.
    """
    column = as_arrow(cells)
    if pa.types.is_dictionary(column.type):
        categories = column_text(column.dictionary)
        return categories.take(column.indices).fill_null("")
    if is_in_days(column):
        return _number_text(pa.array(_lengths(column, "D"), from_pandas=True))
    if pa.types.is_duration(column.type):
        return clock_column_text(_lengths(column, "s"))
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return _number_text(column)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "TRUE", "FALSE").fill_null("")
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # in UTC, without the time zone
    if isinstance(column.type, pa.BaseExtensionType):  # such as pandas' periods, which a cast would make integers
        return _printed(column)
    try:
        return trimmed(column.cast(pa.string()))
    except pa.ArrowException:  # lists, records and bytes
        return _printed(column)


def cell_text(cell: Any) -> str:
    """Return one cell as text, with numbers and truth values as ``column_text`` writes them."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if not isinstance(cell, float):
        return str(cell)
    text = number_label(cell)
    has_three_decimals = text[-4:-3] == "." and "e" not in text
    if has_three_decimals:
        return text + "0"
    return text


def is_in_days(column: pa.Array) -> bool:
    """Return whether a column holds lengths of time that are written in days.

    Such a column has no unit of its own. If all are under a week, and not all are whole days, they are written as a
    clock instead, and so are read in hours, as 04:00 is in a text file.
    """
    if pa.types.is_dictionary(column.type):
        return is_in_days(column.dictionary)
    if not pa.types.is_duration(column.type):
        return False
    return are_best_in_days(_lengths(column.drop_null(), "D"))


def are_best_in_days(days: np.ndarray) -> bool:
    """Return whether these lengths of time, in days, are all whole, or reach a week."""
    return bool((days % 1 == 0).all() or np.abs(days).max() >= _MOST_DAYS_AS_CLOCK)


def _lengths(column: pa.Array, unit: str) -> np.ndarray:
    """Return lengths of time as numbers of this unit of pandas', with NaN where they are missing."""
    return np.asarray(column.to_pandas() / pd.Timedelta(1, unit), dtype=float)


def clock_text(seconds: float) -> str:
    """Return a length of time as hours, minutes and seconds, such as ``36:30:00.000`` or ``-0:30:00.000``."""
    sign = "-" if round(seconds, 3) < 0 else ""
    minutes, seconds = divmod(round(abs(seconds), 3), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{sign}{hours:.0f}:{minutes:02.0f}:{seconds:06.3f}"


def clock_column_text(seconds: np.ndarray) -> pa.Array:
    """Return lengths of time as ``clock_text`` does, but a column at once, and with any microseconds. NaN is empty."""
    is_known = np.isfinite(seconds)
    length = np.abs(np.where(is_known, seconds, 0)).round(6)
    hours, rest = np.divmod(length, _SECONDS_IN_HOUR)
    within_hour = pa.array((rest * 1e6).round().astype(np.int64), pa.time64("us")).cast(pa.string())
    after_hours = pc.replace_substring_regex(within_hour, r"^00(.{10})(?:000$)?", r"\1")  # 00:30:00.000000
    sign = pc.if_else((seconds < 0) & (length > 0), "-", "")
    text = pc.binary_join_element_wise(sign, pa.array(hours.astype(np.int64)).cast(pa.string()), after_hours, "")
    return pc.if_else(is_known, text, "")


def as_arrow(cells: Any) -> pa.Array:
    """Return a column that Arrow, pandas, NumPy or a list holds as one Arrow array."""
    if not isinstance(cells, pa.Array | pa.ChunkedArray):
        try:
            cells = pa.array(cells, from_pandas=True)
        except (pa.ArrowException, TypeError, ValueError, OverflowError):  # cells of several types
            # For a cell that is a list, isna returns an array.
            return pa.array(["" if pd.isna(cell) is True else cell_text(cell) for cell in cells], pa.string())
    if isinstance(cells, pa.ChunkedArray):
        return cells.combine_chunks()
    return cells


def _number_text(column: pa.Array) -> pa.Array:
    """Return numbers as text. Whole ones have no exponent, since they may be ids."""
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), _LARGEST_WHOLE))
        whole_text = numbers.cast(pa.int64(), safe=False).cast(pa.string())
        text = pc.if_else(is_whole, whole_text, text)
        text = pc.if_else(pc.is_nan(numbers), "", text)
    # A fourth decimal keeps 1.234 from being taken for a thousand.
    has_three_decimals = pc.equal(pc.utf8_slice_codeunits(text, -4, -3), ".")
    with_fourth_decimal = pc.binary_join_element_wise(text, "0", "")
    return pc.if_else(has_three_decimals, with_fourth_decimal, text).fill_null("")


def _printed(column: pa.Array) -> pa.Array:
    """Return each cell as Python prints it."""
    cells = column.to_pandas()
    if re.fullmatch(r"period\[\d*Q-(?!DEC).*", str(cells.dtype)):  # a fiscal year's 2020Q1 does not start in January
        cells = cells.dt.asfreq("M", how="start")
    text = ["" if cell is None else str(cell) for cell in cells]
    return trimmed(pa.array(text, pa.string()))

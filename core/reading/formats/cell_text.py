"""Writing the numbers, dates and labels of a data frame or binary file as the text that a ``Sheet`` holds.

The next stage parses that text again. The round trip is exact, and gives one path for every format: missing-value
codes, value labels, ids, filters and the cells quoted in messages all work on text, so a data frame and the CSV saved
from it give the same cohort and the same notes. The price is time: for 500,000 rows of four numeric columns,
printing and parsing take 0.9 of the 2 seconds in which the data frame is read.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...support.text import number_label

PADDING = " \t\n\r\v\f\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
"""The spaces, visible or not, that are trimmed from cells and names."""
_LARGEST_WHOLE = 1e18
"""The bound below which a whole number fits in a 64-bit integer."""


def trimmed(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return cells of text as one array without padding, in which a missing cell is an empty string."""
    text = pc.utf8_trim(cells.fill_null(""), PADDING).cast(pa.string())
    if isinstance(text, pa.ChunkedArray):
        return text.combine_chunks()
    return text


def column_text(cells: Any) -> pa.Array:
    """Return a column as text: numbers so that they read back exactly, dates as in ISO 8601, and durations in days."""
    column = _as_arrow(cells)
    if pa.types.is_dictionary(column.type):
        categories = column_text(column.dictionary)
        return categories.take(column.indices).fill_null("")
    if pa.types.is_duration(column.type):
        days = column.to_pandas() / pd.Timedelta(days=1)
        return _number_text(pa.array(days, from_pandas=True))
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


def clock_text(seconds: float) -> str:
    """Return a length of time as hours, minutes and seconds, such as ``36:30:00.000``."""
    minutes, seconds = divmod(round(seconds, 3), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:.0f}:{minutes:02.0f}:{seconds:06.3f}"


def _as_arrow(cells: Any) -> pa.Array:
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
    text = ["" if cell is None else str(cell) for cell in column.to_pandas()]
    return trimmed(pa.array(text, pa.string()))

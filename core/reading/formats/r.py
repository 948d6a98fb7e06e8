"""Reading R's .rds and .RData files with rdata, in the child process.

An R object is a plain vector or list with *attributes*, one of which, its class, says what it means. rdata calls the
function in ``_CONVERTERS`` for that class, with the plain values and the attributes.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import rdata

from ...support import limits
from ...support.errors import IDATLabError
from ...support.text import listing, quote
from . import format_names
from .sheet import Sheet, choose_table, labels_as_text, typed_sheet

Attributes = Mapping[str, Any]

_SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}
_MAX_SECONDS = 1e11
"""The maximum distance of a date from 1970, about 3,000 years. A date beyond it is read as missing."""
_MAX_LIST_DEPTH = 2


@dataclass(frozen=True)
class _Frame:
    """R's data frame. Unlike pandas', it can hold a list or matrix column, which then does not spoil the others."""

    columns: dict[str, Any]
    row_names: np.ndarray


@dataclass(frozen=True)
class _Labelled:
    """A column with value labels, which R's haven has read from Stata, SPSS or SAS."""

    codes: Any
    labels: dict[Any, str]


def read_r(data: bytes, wanted: str | None, encoding: str | None) -> Sheet:
    """Return the file's only data frame, or the one named ``wanted``."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_data(data)
        default_encoding = encoding or parsed.extra.encoding or "utf-8"
        content = rdata.conversion.convert(parsed, _CONVERTERS, default_encoding=default_encoding)
    frames = _find_frames(content)
    names = list(frames)
    if not frames:
        raise IDATLabError("The R file holds no data frame. Save one, with one row a visit, by saveRDS.")
    if names == [""]:  # an .rds file holds one object, without a name
        wanted = None
    name = choose_table(names, wanted, noun="data frame")
    file_format = f"the R data frame {quote(name)}" if name else format_names.R
    return replace(_frame_as_sheet(frames[name], file_format), choices=names)


def _find_frames(content: Any, name: str = "", depth: int = 0) -> dict[str, _Frame]:
    """Return the data frames by name. One within a named list is called as in R: ``study$visits``."""
    if isinstance(content, _Frame):
        return {name: content}
    frames: dict[str, _Frame] = {}
    if isinstance(content, Mapping) and depth <= _MAX_LIST_DEPTH:
        for key, element in content.items():
            frames |= _find_frames(element, f"{name}${key}".lstrip("$"), depth + 1)
    return frames


def _frame_as_sheet(frame: _Frame, file_format: str) -> Sheet:
    """Return a sheet of the frame's plain columns, after its row names if those are text."""
    columns = {}
    labels = {}
    nested = []
    if frame.row_names.dtype.kind in "UO":
        columns["rownames"] = frame.row_names
    for name, column in frame.columns.items():
        if isinstance(column, _Labelled):
            labels[name] = column.labels
            column = column.codes
        vector = _as_vector(column)
        if vector is None:
            nested.append(name)
        else:
            columns[name] = vector

    limits.check_table(max(map(len, columns.values()), default=0), len(columns))
    sheet = typed_sheet(list(columns), list(columns.values()), file_format)
    if nested:
        sheet.notes.append(f"Not read, being lists or matrices: the columns {listing(nested)}.")
    return replace(sheet, value_labels=labels_as_text(labels))


def _as_vector(column: Any) -> Any:
    """Return the column with one cell per row, or None if it is a list or a matrix."""
    if isinstance(column, pd.Categorical | pd.Index | np.ma.MaskedArray) and column.ndim == 1:
        return column
    if not hasattr(column, "shape") or column.shape[1:] not in ((), (1,)):  # scale() returns a matrix of one column
        return None
    return np.asarray(column).ravel()


def _as_floats(values: Any) -> np.ndarray:
    """Return numbers with NaN for R's NA, which rdata masks among integers."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    return np.asarray(values, dtype=float)


def _since_1970(seconds: np.ndarray) -> pd.Index:
    """Return the dates and times that lie these seconds after the start of 1970, to the millisecond."""
    is_known = np.abs(seconds) < _MAX_SECONDS
    milliseconds = (np.where(is_known, seconds, 0) * 1_000).round()
    return pd.Index(milliseconds.astype("datetime64[ms]")).where(is_known)


def _convert_data_frame(columns: Any, attributes: Attributes) -> _Frame:
    named_columns = dict(columns) if isinstance(columns, Mapping) else {}
    return _Frame(named_columns, row_names=np.asarray(attributes.get("row.names", [])))


def _convert_factor(codes: Any, attributes: Attributes) -> np.ndarray:
    """Return each cell's level, or None. The codes count the levels from 1."""
    levels = np.array([*np.asarray(attributes["levels"]).tolist(), None], dtype=object)
    positions = np.nan_to_num(_as_floats(codes)).astype(int) - 1  # NA becomes -1, the None at the end
    return levels[positions]


def _convert_date(days: Any, _: Attributes) -> pd.Index:
    return _since_1970(_as_floats(days) * _SECONDS_IN["days"])


def _convert_posixct(seconds: Any, _: Attributes) -> pd.Index:
    return _since_1970(_as_floats(seconds))


def _convert_posixlt(fields: Mapping[str, Any], _: Attributes) -> pd.Index:
    """Return the dates and times in a list of fields, whose years count from 1900 and months from 0."""
    calendar = {
        "year": _as_floats(fields["year"]) + 1900,
        "month": _as_floats(fields["mon"]) + 1,
        "day": _as_floats(fields["mday"]),
    }
    days = pd.to_datetime(calendar, errors="coerce")
    seconds = 3_600 * _as_floats(fields["hour"]) + 60 * _as_floats(fields["min"]) + _as_floats(fields["sec"])
    return pd.Index(days + pd.to_timedelta(seconds, unit="s"))


def _convert_difftime(lengths: Any, attributes: Attributes) -> pd.TimedeltaIndex:
    unit = attributes["units"][0]
    return pd.to_timedelta(_as_floats(lengths) * _SECONDS_IN[unit], unit="s")


def _convert_labelled(codes: Any, attributes: Attributes) -> _Labelled:
    """Return the codes with their labels. Numeric codes that are declared to mean missing become NaN."""
    is_numeric = hasattr(codes, "dtype") and codes.dtype.kind in "if"
    if is_numeric:
        codes = _as_floats(codes)
        low, high = attributes.get("na_range", (np.inf, np.inf))
        is_in_missing_range = (codes >= low) & (codes <= high)
        is_missing_code = np.isin(codes, attributes.get("na_values", []))
        codes = np.where(is_missing_code | is_in_missing_range, np.nan, codes)

    # R keeps the labels as the names of a vector of codes, which rdata makes the coordinates of an xarray.
    named_codes: Any = attributes.get("labels")
    if not hasattr(named_codes, "coords"):
        return _Labelled(codes, {})
    labels = named_codes.coords[named_codes.dims[0]].values
    return _Labelled(codes, dict(zip(named_codes.values.tolist(), labels, strict=True)))


def _convert_integer64(values: Any, _: Attributes) -> np.ndarray:
    """Return the integers that R's bit64 keeps in the bits of doubles. The lowest stands for NA."""
    integers = np.asarray(values, dtype=np.float64).view(np.int64)
    return np.ma.masked_equal(integers, np.iinfo(np.int64).min)


_CONVERTERS: dict[Any, Any] = {
    "data.frame": _convert_data_frame,
    "factor": _convert_factor,
    "Date": _convert_date,
    "POSIXct": _convert_posixct,
    "POSIXlt": _convert_posixlt,
    "difftime": _convert_difftime,
    "haven_labelled": _convert_labelled,
    "integer64": _convert_integer64,
}

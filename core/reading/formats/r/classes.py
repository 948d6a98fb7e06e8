"""The cells of a vector as its class means them: the levels of a factor, dates, clock times and lengths of time."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..cell_text import clock_column_text
from .objects import Value

_MINUTE = 60
_HOUR = 3_600
_DAY = 86_400
_YEAR = 365.25 * _DAY
_SECONDS_IN = {"secs": 1, "mins": _MINUTE, "hours": _HOUR, "days": _DAY, "weeks": 7 * _DAY}
_MAX_SECONDS = 1e11
"""The maximum distance of a date from 1970, about 3,000 years. A date beyond it is read as missing."""
_MAX_CLOCK_SECONDS = 9_999 * _HOUR
"""The longest time that is written as a clock's, which is over a year."""


def _since_1970(seconds: np.ndarray) -> pd.Index:
    """Return the dates and times that lie these seconds after the start of 1970, to the millisecond."""
    is_known = np.abs(seconds) < _MAX_SECONDS
    milliseconds = (np.where(is_known, seconds, 0) * 1_000).round()
    return pd.Index(milliseconds.astype("datetime64[ms]")).where(is_known)


def _as_clock(seconds: np.ndarray) -> Any:
    """Return times as a clock shows them, which are read in hours. Any that no clock can show make them all days."""
    if (np.abs(seconds) > _MAX_CLOCK_SECONDS).any():
        return pd.to_timedelta(seconds, unit="s")
    return clock_column_text(seconds).to_numpy(zero_copy_only=False)


def _factor(vector: Value) -> np.ndarray:
    """Return each cell's level, or None. The codes count the levels from 1."""
    levels = np.array([*vector.attributes["levels"].cells(), None], dtype=object)
    positions = np.nan_to_num(vector.floats()).astype(int) - 1  # NA becomes -1, the None at the end
    return levels[positions]


def _date(vector: Value) -> pd.Index:
    return _since_1970(vector.floats() * _DAY)


def _posixct(vector: Value) -> pd.Index:
    """Return the moments in UTC, as for every format with time zones, so that a span over a clock change is true."""
    return _since_1970(vector.floats())


def _posixlt(vector: Value) -> pd.Index:
    """Return the dates and times in a list of fields, whose years count from 1900 and months from 0."""
    fields = {name: field.floats() for name, field in vector.elements if field.is_numbers}
    calendar = {"year": fields["year"] + 1900, "month": fields["mon"] + 1, "day": fields["mday"]}
    days = pd.to_datetime(calendar, errors="coerce")
    seconds = _HOUR * fields["hour"] + _MINUTE * fields["min"] + fields["sec"]
    return pd.Index(days + pd.to_timedelta(seconds, unit="s"))


def _year_and_fraction(vector: Value) -> pd.Index:
    """Return the first day of each month or quarter, which zoo holds as a year such as 2021.25."""
    months = np.round((vector.floats() - 1970) * 12)
    return pd.Index(months.astype("datetime64[M]").astype("datetime64[ms]"))


def _chron(vector: Value) -> pd.Index:
    """Return the dates and times that chron holds as days since an origin, which is a month, a day and a year."""
    origin = pd.Timestamp(1970, 1, 1)
    if "origin" in vector.attributes:
        parts = vector.attributes["origin"]
        names = parts.texts_of("names") or ["month", "day", "year"]
        origin = pd.Timestamp(**dict(zip(names, parts.floats().astype(int), strict=True)))
    return _since_1970(origin.timestamp() + vector.floats() * _DAY)


def _clock_in_seconds(vector: Value) -> Any:
    return _as_clock(vector.floats())


def _clock_in_days(vector: Value) -> Any:
    return _as_clock(vector.floats() * _DAY)


def _difftime(vector: Value) -> Any:
    """Return minutes and hours as clock times. Seconds are what R picks wherever a length is 0, and so say nothing."""
    unit = vector.texts_of("units")[0]
    seconds = vector.floats() * _SECONDS_IN[unit]
    if unit in ("mins", "hours"):
        return _as_clock(seconds)
    return pd.to_timedelta(seconds, unit="s")


def _duration(vector: Value) -> pd.Index:
    return pd.to_timedelta(vector.floats(), unit="s")


def _period(vector: Value) -> Any:
    """Return lubridate's periods, whose cells are only their seconds. Those without days or more are clock times."""
    parts = {name: vector.attributes[name].floats() for name in ("year", "month", "day", "hour", "minute")}
    clock = _HOUR * parts["hour"] + _MINUTE * parts["minute"] + vector.floats()
    calendar = _YEAR * (parts["year"] + parts["month"] / 12) + _DAY * parts["day"]
    if not np.nan_to_num(calendar).any():
        return _as_clock(clock)
    return pd.to_timedelta(calendar + clock, unit="s")


def _integer64(vector: Value) -> np.ndarray:
    """Return the integers that bit64 keeps in the bits of doubles. The lowest stands for NA."""
    integers = np.asarray(vector.cells(), dtype=np.float64).view(np.int64)
    return np.ma.masked_equal(integers, np.iinfo(np.int64).min)


CONVERTERS: dict[str, Callable[[Value], Any]] = {
    "factor": _factor,
    "Date": _date,  # data.table's IDate is one too
    "POSIXct": _posixct,
    "POSIXlt": _posixlt,
    "difftime": _difftime,
    "hms": _clock_in_seconds,
    "ITime": _clock_in_seconds,
    "yearmon": _year_and_fraction,
    "yearqtr": _year_and_fraction,
    "dates": _chron,
    "times": _clock_in_days,
    "Duration": _duration,
    "Interval": _duration,
    "Period": _period,
    "integer64": _integer64,
}
"""The function that converts a vector of each class."""

"""The dates and times of Stata, SPSS and SAS, which are numbers with a *display format* such as ``%tm`` or ``DATE9.``.

Only the format shows that a number is a time, and what it counts. pyreadstat's own conversion is not used: it knows
only the commonest formats, and wraps a length of time at midnight, so that 36 hours become 12.
"""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import format_names
from .cell_text import clock_column_text, column_text

_Conversion = Callable[[np.ndarray], pa.Array]
"""A function from a column's stored numbers, none of them missing, to its dates or times."""

_DAY = 86_400
"""The seconds in a day."""
_YEAR = 365 * _DAY
_START_OF_1960 = np.datetime64("1960-01-01")
"""The day from which Stata and SAS count."""
_SPSS_SECONDS_TO_1960 = 137_775 * _DAY
"""SPSS counts seconds from 14 October 1582."""
_LARGEST_STORED = 1e14
"""The bound above which a number is no time in any unit. In milliseconds, it is some 3,000 years."""
_TEXT_OF_A_TIME = r"^(\d{4}-|-?\d+:)"
"""How a date or a clock starts. A year with a sign, or with five digits, does not."""
_MONTHS_AFTER_LEAP_SECONDS = (
    "1972-07 1973-01 1974-01 1975-01 1976-01 1977-01 1978-01 1979-01 1980-01 1981-07 1982-07 1983-07 1985-07 1988-01 "
    "1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 2006-01 2009-01 2012-07 2015-07 2017-01"
)


def time_text(stored: pa.Array, display: str, file_format: str) -> pa.Array | None:
    """Return a column of numbers as the text of its dates or times, or None if its display format shows no time.

    A number that is too large for a date stays as it is, so that a message can point at it.
    """
    convert = _conversion(display, file_format)
    if convert is None:
        return None
    numbers = np.asarray(stored.cast(pa.float64()))
    is_time = np.abs(numbers) < _LARGEST_STORED
    times = column_text(convert(numbers[is_time]))
    is_in_calendar = pc.match_substring_regex(times, _TEXT_OF_A_TIME)
    is_time[is_time] = np.asarray(is_in_calendar)
    other_cells = column_text(np.where(is_time, np.nan, numbers))
    return pc.replace_with_mask(other_cells, pa.array(is_time), times.filter(is_in_calendar))


def is_business_calendar(display: str) -> bool:
    """Return whether Stata counts these dates by a calendar that is kept in another file."""
    return re.match("%-?tb", display) is not None


def _conversion(display: str, file_format: str) -> _Conversion | None:
    """Return the conversion of the first pattern that fits the display format, if any does."""
    name = display
    if file_format != format_names.STATA:
        name = display.upper().rstrip("0123456789.")  # without the width and the decimals
    for pattern, convert in _CONVERSIONS[file_format].items():
        if re.fullmatch(pattern, name):
            return convert
    return None


# What a number can count


def _days(days: np.ndarray) -> pa.Array:
    return _dates(_START_OF_1960 + _whole(days))


def _weeks(weeks: np.ndarray) -> pa.Array:
    """Return the first day of each of Stata's weeks, of which every year has 52, from 1 January on."""
    years, week_of_year = np.divmod(_whole(weeks), 52)
    new_years = _START_OF_1960.astype("datetime64[Y]") + years
    return _dates(new_years.astype("datetime64[D]") + 7 * week_of_year)


def _months(periods: np.ndarray, months_in_period: int = 1) -> pa.Array:
    """Return the first day of each month, quarter or half-year."""
    return _dates(_START_OF_1960.astype("datetime64[M]") + months_in_period * _whole(periods))


def _moments(seconds: np.ndarray) -> pa.Array:
    # Whole seconds and their fractions are kept apart, since a float cannot hold a moment's microseconds.
    whole_seconds = _whole(seconds.clip(-10_000 * _YEAR, 10_000 * _YEAR))
    microseconds = 1_000_000 * whole_seconds + _whole(np.round(seconds % 1 * 1e6))
    return pa.array(_START_OF_1960.astype("datetime64[us]") + microseconds)


def _clocks_or_moments(seconds: np.ndarray) -> pa.Array:
    """Return numbers that are shown as a clock, with the day if the display only hides it."""
    has_days = len(seconds) > 0 and np.median(np.abs(seconds)) > _YEAR
    return _moments(seconds) if has_days else clock_column_text(seconds)


def _without_leap_seconds(seconds: np.ndarray) -> np.ndarray:
    """Return the seconds since 1960 as they are counted if every day has 86,400."""
    midnights = np.array(_MONTHS_AFTER_LEAP_SECONDS.split(), dtype="datetime64[s]")
    seconds_at_midnight = (midnights - _START_OF_1960).astype(float)
    with_leap_seconds = seconds_at_midnight + np.arange(1, len(midnights) + 1)
    return np.asarray(seconds - np.searchsorted(with_leap_seconds, seconds, side="right"))


def _whole(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(np.floor(numbers), dtype=np.int64)


def _dates(days: np.ndarray) -> pa.Array:
    """Return NumPy's days or months as Arrow's days. Those that Arrow cannot hold stay outside the calendar."""
    since_1970 = days.astype("datetime64[D]").astype(np.int64).clip(-4_000_000, 4_000_000)
    return pa.array(since_1970.astype(np.int32), pa.date32())


# Each package's formats. Stata's %ty is the year itself, and SPSS's MONTH and WKDAY are numbers from 1.

_NO_DAY = "[^CcYyNnDdJjWwq]+"
"""The details of a format such as %tcHH:MM, which have none of Stata's letters for the parts of a date."""
_STATA: dict[str, _Conversion] = {
    "%-?t?d.*": _days,
    "%-?t?w.*": _weeks,
    "%-?t?m.*": _months,
    "%-?t?q.*": partial(_months, months_in_period=3),
    "%-?t?h.*": partial(_months, months_in_period=6),
    f"%-?tc{_NO_DAY}": lambda milliseconds: _clocks_or_moments(milliseconds / 1_000),
    "%-?tc.*": lambda milliseconds: _moments(milliseconds / 1_000),
    f"%-?tC{_NO_DAY}": lambda milliseconds: _clocks_or_moments(_without_leap_seconds(milliseconds / 1_000)),
    "%-?tC.*": lambda milliseconds: _moments(_without_leap_seconds(milliseconds / 1_000)),
}
_SPSS: dict[str, _Conversion] = {
    "[AEJS]?DATE|MOYR|QYR|WKYR": lambda seconds: _days((seconds - _SPSS_SECONDS_TO_1960) / _DAY),
    "DATETIME|YMDHMS": lambda seconds: _moments(seconds - _SPSS_SECONDS_TO_1960),
    "[DM]?TIME": clock_column_text,
}
_SAS: dict[str, _Conversion] = {
    # A last letter names the separator, as in DDMMYYS for a slash.
    "(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?": _days,
    "DATE|WORDDAT[EX]|WEEKDAT[EX]|JULIAN|MONYY|YYMON|(YY)?WEEK[UVW]|(B|E|IS)8601DA|NLDATE[A-Z]*": _days,
    "EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO": _days,
    "YEAR|QTRR?|MONTH|MONNAME|DAY|JULDAY|WEEKDAY|DOWNAME": _days,  # they show a part of a date that is stored whole
    "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601(D[NTXZ]|LX)|NLDATM[A-Z]*|EURDFDT": _moments,
    "TIME|HHMM|HOUR|MMSS|(B|E|IS)8601(T[MXZ]|LZ)": clock_column_text,
    "TOD|TIMEAMPM|NLTIME|NLTIMAP": _clocks_or_moments,
}
_CONVERSIONS = {
    format_names.STATA: _STATA,
    format_names.SPSS: _SPSS,
    format_names.SPSS_PORTABLE: _SPSS,
    format_names.SAS: _SAS,
    format_names.SAS_TRANSPORT: _SAS,
}
"""For each format of file: the pattern of some display formats, and the conversion of their numbers."""

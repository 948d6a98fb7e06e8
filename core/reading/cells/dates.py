"""Dates and times as spreadsheets and statistics packages write them.

A cell is split into a day and a clock time. The day is brought to a standard form, such as ``15 1m 2021``, which pandas
reads by fixed formats in each *order* of day, month and year. ``date_values`` settles the order.
A week, month, quarter or half-year is a *period*, and is read as its first day.

The parsers of pandas and dateutil do not do this job. They give a cell one reading, and swap day and month where that
makes it valid, so they cannot tell that a column allows two orders, or mixes them. They give a time alone today's date,
and they read neither SAS's ``15JAN2021:10:30:00`` nor Stata's ``2021m1``.
"""

import re
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..formats.sheet import matches

# In seconds.
MINUTE = 60
HOUR = 3_600
DAY = 86_400

_DAY_AND_CLOCK = (
    r"^(?P<day>.*?)"
    r"(?:(?:^(?P<minus>[-−])?|[t\s:,]+)\+?"  # the clock stands alone, or after a separator
    r"(?P<hours>\d{1,5}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-6]\d(?:\.\d+)?))?"
    r"\s*(?P<am_pm>[ap]m)?"
    r"\s*(?:z|utc|gmt)?(?:(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?"
    r")?$"
)
_HOUR_OF_A_DAY = r"[01]?\d|2[0-4]"
_COMPACT_DAY = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?"  # 20210115 or 202101
_WHOLE_DAYS = r"(-?\d{1,5}) days?"  # before a clock, as pandas and Python write a length of time
_PLAIN_NUMBER = r"[-+]?[\d ]*[.,]?\d*"
_LONGEST_DAY = 40
"""The maximum number of characters in the day part of a cell."""

_YEAR = r"(?P<year>[12]\d{3})"
_NUMBERED_PERIODS = (
    re.compile(_YEAR + r"[ /-]?(?P<period>[mqhw])(?P<number>\d\d?)"),  # Stata's 2021m1, SAS's 2021Q1, R's 2021 Q1
    re.compile(r"(?P<period>[qh])(?P<number>\d)[ /-]" + _YEAR),  # Q1 2021
    re.compile(r"(?P<number>\d\d?) ?(?P<period>q|wk) ?" + _YEAR),  # SPSS's 1 Q 2021 and 5 WK 2021
)
_MONTHS_IN_PERIOD = {"m": 1, "q": 3, "h": 6}
_ISO_WEEK = re.compile(_YEAR + r"-w(?P<week>\d\d?)(?:-0?(?P<weekday>\d))?")
_SPAN_OF_DAYS = re.compile(r"(?P<first>\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")  # how pandas writes a week
_UNKNOWN_DAY = re.compile(r"^(?:unk?|uk)(?=[ /-]?[a-z]{3}[ /-]?\d{4}$)|(?<=^\d{4}-\d\d)-(?:unk?|uk)$")
"""The day in UN-JUL-2019 and 2019-07-UN, as the forms of clinical trials have it."""
_UNKNOWN_MONTH = re.compile(r"\d ?[-/.][-/. ]*[-/.] ?\d")
"""The gap in 2019---05, which is the 5th of an unknown month, and not May."""

# The formats of a day in standard form, where an m follows a month that was given by name. These show their order:
_CERTAIN_FORMATS = (
    "%Y %m %d",
    "%d %mm %Y",
    "%mm %d %Y",
    "%Y %mm %d",
    "%d %mm %y",
    "%mm %d %y",
    "%mm %Y",
    "%Y %mm",
    "%Y %m",
    "%m %Y",
)
_FORMATS_BY_ORDER = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def _standard_words() -> dict[str, str]:
    """What each word of a day becomes in standard form. Weekdays and the endings of ordinals become nothing."""

    def abbreviations(word: str) -> list[str]:
        return [word[:length] for length in range(3, len(word) + 1)]

    words = dict.fromkeys(["st", "nd", "rd", "th"], "")
    for weekday in _WEEKDAYS.split():
        words |= dict.fromkeys(abbreviations(weekday), "")
    for number, month in enumerate(_MONTHS.split(), start=1):
        words |= dict.fromkeys(abbreviations(month), f"{number}m")
    return words


_STANDARD_WORDS = _standard_words()


@dataclass(frozen=True)
class Dates:
    """Some texts, read as dates. Each array has one entry per text."""

    seconds: dict[str, np.ndarray]
    """For each order: the seconds since 1970, or NaN if the cell is not a date in that order."""
    is_clock: np.ndarray
    """Whether the cell has a time and no day, or is a length of time. Its seconds are then since midnight."""
    is_period: np.ndarray
    """Whether it names a week, a month or a longer period, and no day in it."""
    has_short_year: np.ndarray
    """Whether its year has two digits."""
    is_certain: np.ndarray
    """Whether the way in which it is written shows the order."""
    may_start_with_year: bool
    """Whether any cell is written like 21-01-15. With other separators, a year of two digits rarely comes first."""

    @property
    def readable(self) -> np.ndarray:
        """Whether the cell is a date in any order."""
        return np.any([~np.isnan(seconds) for seconds in self.seconds.values()], axis=0)

    def best_orders(self, used: np.ndarray) -> list[str]:
        """The orders that can read the most of the used cells."""
        failures = {order: int(np.isnan(seconds[used]).sum()) for order, seconds in self.seconds.items()}
        fewest = min(failures.values())
        best = [order for order in failures if failures[order] == fewest]
        if len(best) > 1 and not self.may_start_with_year:
            return [order for order in best if order != "year-first"]
        return best


def looks_like_dates(sample: pa.Array) -> bool:
    """Whether most of these cells are dates. Plain numbers count only if every one is like 20210115 or 202101."""
    if len(sample) and matches(sample, _COMPACT_DAY).all():
        return True
    candidates = sample.filter(~matches(sample, _PLAIN_NUMBER))
    half = len(sample) / 2
    if len(candidates) <= half:
        return False
    return bool(parse_dates(candidates).readable.sum() > half)


def parse_dates(text: pa.Array) -> Dates:
    """Read each cell in every order of day, month and year."""
    spaced_text = pc.replace_substring_regex(text, "[\\s\xa0\u202f]", " ")
    if pc.any(pc.match_substring(spaced_text, "W")).as_py():  # only it tells ISO's 2021W15 from Stata's 2021w15
        spaced_text = pc.replace_substring_regex(spaced_text, r"^(\d{4}) ?W", r"\1-W")
    pieces = pc.extract_regex(pc.utf8_lower(spaced_text), _DAY_AND_CLOCK)

    # Many cells can share a day, so each distinct day is read once.
    days = pieces.field("day").dictionary_encode()
    day_of_cell = days.indices.to_numpy()
    whole_days = _whole_days(days.dictionary)[day_of_cell]

    has_clock = ~_equals(pieces.field("hours"), "")
    is_clock = has_clock & ~np.isnan(whole_days)
    clock = _seconds_since_midnight(pieces)
    # Alone, 36:00 is a duration. After a day it is an error.
    is_bad_hour = has_clock & ~is_clock & ~matches(pieces.field("hours"), _HOUR_OF_A_DAY)
    clock[is_bad_hour] = np.nan

    readings = [_read_day(day) for day in days.dictionary.to_pylist()]
    standard_days = pd.Series([standard for standard, _ in readings], dtype=object)
    is_period = np.array([is_period for _, is_period in readings], dtype=bool)
    certain = _seconds_since_1970(standard_days, _CERTAIN_FORMATS)
    is_certain = ~np.isnan(certain)
    seconds = {}
    for order, formats in _FORMATS_BY_ORDER.items():
        start_of_day = np.where(is_certain, certain, _seconds_since_1970(standard_days, formats))
        seconds[order] = np.where(is_clock, DAY * whole_days, start_of_day[day_of_cell]) + clock

    has_full_year = standard_days.str.contains(r"\d{4}").to_numpy(dtype=bool)
    return Dates(
        seconds=seconds,
        is_clock=is_clock,
        is_period=is_period[day_of_cell] & ~is_clock,
        has_short_year=~has_full_year[day_of_cell] & ~is_clock,
        is_certain=is_certain[day_of_cell],
        may_start_with_year=bool(matches(days.dictionary, r"\d\d-\d\d-\d\d").any()),
    )


def _equals(texts: pa.Array, text: str) -> np.ndarray:
    return np.asarray(pc.equal(texts, text))


def _whole_days(days: pa.Array) -> np.ndarray:
    """The number in each text such as ``2 days``. It is 0 for an empty text, and NaN for any other."""
    numbers = np.where(matches(days, ""), 0.0, np.nan)
    is_length = matches(days, _WHOLE_DAYS)
    numbers[is_length] = pc.replace_substring_regex(days.filter(is_length), _WHOLE_DAYS, r"\1").cast(pa.float64())
    return numbers


def _read_day(day: str) -> tuple[str, bool]:
    """A day or a period in standard form, and whether it is a period."""
    week = _ISO_WEEK.fullmatch(day)
    if week:
        return _day_in_iso_week(int(week["year"]), int(week["week"]), int(week["weekday"] or 1)), not week["weekday"]
    first_day = _start_of_period(day)
    if first_day is not None:
        return first_day, True
    standard = _standard_form(_UNKNOWN_DAY.sub("", day))
    is_year_and_month = standard.count(" ") == 1
    return standard, is_year_and_month


def _day_in_iso_week(year: int, week: int, weekday: int) -> str:
    """The day in standard form, or nothing if the year has no such week. The first day of a week is Monday."""
    try:
        return date.fromisocalendar(year, week, weekday).strftime("%Y %m %d")
    except ValueError:
        return ""


def _start_of_period(text: str) -> str | None:
    """The first day of a period such as ``2021q1`` in standard form, or None if the text is not written like one."""
    excel = re.fullmatch(r"(?P<month>[a-z]{3})-(?P<year>\d\d)", text)  # how Excel shows a month: jan-21
    if excel and excel["month"] in _STANDARD_WORDS:
        return f"1 {_STANDARD_WORDS[excel['month']]} {excel['year']}"
    span = _SPAN_OF_DAYS.fullmatch(text)
    if span:
        return _standard_form(span["first"])
    for pattern in _NUMBERED_PERIODS:
        numbered = pattern.fullmatch(text)
        if numbered:
            return _start_of_numbered_period(int(numbered["year"]), numbered["period"], int(numbered["number"]))
    return None


def _start_of_numbered_period(year: int, period: str, number: int) -> str:
    """The first day in standard form, which is no date if the year has no such period."""
    if period in _MONTHS_IN_PERIOD:
        month = _MONTHS_IN_PERIOD[period] * (number - 1) + 1
        return f"{year} {month} 1"
    first_day = date(year, 1, 1) + timedelta(weeks=number - 1)  # Stata and SPSS start week 1 on 1 January
    return first_day.strftime("%Y %m %d") if first_day.year == year else ""


def _standard_form(day: str) -> str:
    """A day as its numbers between spaces: ``15 1m 2021`` for ``fri, 15th jan 2021``. Empty if it cannot be a day."""
    compact = re.fullmatch(_COMPACT_DAY, day)
    if compact:
        return " ".join(number for number in compact.groups() if number)

    if len(day) > _LONGEST_DAY:
        return ""
    is_number = re.fullmatch(r"\d+[., ]\d+", day)  # 2021.5 is not a month
    has_stray_character = re.search(r"[^a-z\d /.,年月日-]", day)
    if is_number or has_stray_character:
        return ""
    tokens = [_STANDARD_WORDS.get(token, token) for token in re.findall(r"\d+|[a-z]+", day)]
    tokens = [token for token in tokens if token]
    if len(tokens) == 2 and _UNKNOWN_MONTH.search(day):
        return ""
    return " ".join(tokens)


def _seconds_since_1970(standard_days: pd.Series, formats: tuple[str, ...]) -> np.ndarray:
    """The start of each day, by the first of the formats that fits it, or NaN.

    A year of two digits is the latest such year up to next year.
    """
    seconds = np.full(len(standard_days), np.nan)
    may_be_day = (standard_days != "").to_numpy()
    for day_format in formats:
        unread = np.flatnonzero(np.isnan(seconds) & may_be_day)
        if len(unread) == 0:
            break
        days = pd.DatetimeIndex(pd.to_datetime(standard_days.iloc[unread], format=day_format, errors="coerce"))
        if "%y" in day_format:
            is_too_late = days.year > date.today().year + 1
            days = days.where(~is_too_late, days - pd.DateOffset(years=100))
        seconds[unread] = days.as_unit("s").to_numpy().astype(float)
        seconds[unread[days.isna()]] = np.nan
    return seconds


def _seconds_since_midnight(pieces: pa.StructArray) -> np.ndarray:
    """Each cell's clock time, in UTC if the cell names its zone. It is 0 for a cell that has none."""

    def number(name: str) -> np.ndarray:
        written = pieces.field(name)
        return np.array(pc.if_else(pc.equal(written, ""), "0", written).cast(pa.float64()))

    hours = number("hours")
    hours = np.where(_equals(pieces.field("am_pm"), "am"), hours % 12, hours)
    hours = np.where(_equals(pieces.field("am_pm"), "pm"), hours % 12 + 12, hours)

    zone_sign = np.where(matches(pieces.field("zone_hours"), "-.*"), -1, 1)
    hours = hours - number("zone_hours")
    minutes = number("minutes") - zone_sign * number("zone_minutes")
    sign = np.where(_equals(pieces.field("minus"), ""), 1, -1)
    return np.asarray(sign * (HOUR * hours + MINUTE * minutes + number("seconds")))

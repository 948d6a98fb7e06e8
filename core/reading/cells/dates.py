"""Dates and times as spreadsheets and statistics packages write them."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..formats.sheet import matches

DAY = 86_400
"""Seconds."""

_CLOCK = (
    r"^(?P<day>.*?)(?:(?:^|[t\s:,]+)(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-6]\d(?:\.\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?P<ahead>[+-]\d\d):?(?P<past>\d\d)?)?)?$"
)
_MONTHS = "january february march april may june july august september october november december"
_FILLERS = "monday tuesday wednesday thursday friday saturday sunday"
_WORDS = {word[:n]: "" for word in _FILLERS.split() for n in range(3, 10)} | dict.fromkeys(["st", "nd", "rd", "th"], "")
_WORDS |= {word[:n]: str(number) + "m" for number, word in enumerate(_MONTHS.split(), 1) for n in range(3, 10)}
# A month that was given by name is followed by an m.
_CERTAIN = (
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
_ORDERS = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y"), "year-first": ("%y %m %d",)}
_COMPACT = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?"


@dataclass(frozen=True)
class Dates:
    seconds: dict[str, np.ndarray]
    """For each order of day, month and year: every cell's seconds since 1970, or NaN if it is no date in that order."""
    is_clock: np.ndarray
    """Whether the cell has a time and no day."""
    has_short_year: np.ndarray
    is_certain: np.ndarray
    """Whether the way in which it is written shows the order."""
    may_start_with_year: bool

    @property
    def readable(self) -> np.ndarray:
        return np.any([~np.isnan(seconds) for seconds in self.seconds.values()], axis=0)

    def orders(self, used: np.ndarray) -> list[str]:
        """Those that can read the most of the used cells."""
        failures = {order: int(np.isnan(seconds[used]).sum()) for order, seconds in self.seconds.items()}
        best = [order for order in failures if failures[order] == min(failures.values())]
        return best if self.may_start_with_year else [order for order in best if order != "year-first"] or best


def looks_like_dates(sample: pa.Array) -> bool:
    """Numbers count only if every one is like 20210115 or 202101."""
    if len(sample) and matches(sample, _COMPACT).all():
        return True
    written = sample.filter(~matches(sample, r"[-+]?[\d ]*[.,]?\d*"))
    return 2 * len(written) > len(sample) and 2 * parse_dates(written).readable.sum() > len(sample)


def parse_dates(text: pa.Array) -> Dates:
    parts = pc.extract_regex(pc.utf8_lower(pc.replace_substring_regex(text, "[\\s\xa0\u202f]", " ")), _CLOCK)
    days = parts.field("day").dictionary_encode()
    code, tokens = (
        days.indices.to_numpy(),
        pd.Series([_tokens(day) for day in days.dictionary.to_pylist()], dtype=object),
    )
    clock, has_clock = _clock(parts), ~matches(parts.field("hours"), "")
    is_clock = has_clock & matches(parts.field("day"), "")
    clock[has_clock & ~is_clock & ~matches(parts.field("hours"), "[01]?\\d|2[0-4]")] = np.nan
    certain = _days(tokens, _CERTAIN)
    seconds = {}
    for order, formats in _ORDERS.items():
        day = np.where(np.isnan(certain), _days(tokens, formats), certain)
        seconds[order] = np.where(is_clock, 0, day[code]) + clock
    is_short = ~tokens.str.contains(r"\d{4}").to_numpy(dtype=bool)[code] & ~is_clock
    has_dashes = bool(matches(days.dictionary, r"\d\d-\d\d-\d\d").any())
    return Dates(seconds, is_clock, is_short, ~np.isnan(certain)[code], has_dashes)


def _tokens(day: str) -> str:
    """``Fri, 15th Jan 2021`` → ``15 1m 2021``."""
    if found := re.fullmatch(_COMPACT, day):
        return " ".join(filter(None, found.groups()))
    if found := re.fullmatch(r"(\d{4})[ -]?([mq])(\d\d?)", day):  # Stata's months and quarters
        return f"{found[1]} {int(found[3]) if found[2] == 'm' else 3 * int(found[3]) - 2}"
    if re.fullmatch(r"[a-z]{3}-\d\d", day) and day[:3] in _WORDS:  # how Excel shows a month
        return f"1 {_WORDS[day[:3]]} {day[4:]}"
    if len(day) > 40 or re.fullmatch(r"\d+[., ]\d+", day) or re.search(r"[^a-z\d /.,年月日-]", day):
        return ""
    return " ".join(filter(None, (_WORDS.get(token, token) for token in re.findall(r"\d+|[a-z]+", day))))


def _days(tokens: pd.Series, formats: tuple[str, ...]) -> np.ndarray:
    """In seconds. A year of two digits is the latest such year up to the next one."""
    seconds = np.full(len(tokens), np.nan)
    for layout in formats:
        if not len(left := np.flatnonzero(np.isnan(seconds) & (tokens != "").to_numpy())):
            break
        days = pd.DatetimeIndex(pd.to_datetime(tokens.iloc[left], format=layout, errors="coerce"))
        if "%y" in layout:
            days = days.where(~(days.year > date.today().year + 1), days - pd.DateOffset(years=100))
        seconds[left] = days.as_unit("s").to_numpy().astype(float)
        seconds[left[days.isna()]] = np.nan
    return seconds


def _clock(parts: pa.StructArray) -> np.ndarray:
    """Seconds since midnight, in UTC if the cell names its zone."""

    def number(name: str) -> np.ndarray:
        field = parts.field(name)
        return np.array(pc.if_else(pc.equal(field, ""), "0", field).cast(pa.float64()))

    half, behind = parts.field("half"), matches(parts.field("ahead"), "-.*")
    hours = np.where(matches(half, ""), number("hours"), number("hours") % 12 + 12 * matches(half, "pm"))
    minutes = number("minutes") - np.where(behind, -1, 1) * number("past")
    return np.asarray(3_600 * (hours - number("ahead")) + 60 * minutes + number("seconds"))

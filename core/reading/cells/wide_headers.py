"""Times in the headers of a wide table, which has one row a subject."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...support.errors import IDATLabError
from ...support.text import quote

TIME_WORDS = (
    *("time", "t", "timestep", "timepoint", "day", "days", "week", "weeks", "month", "months", "year", "years"),
    *("hour", "hours", "visit", "wave", "sweep", "occasion", "age"),
)
# A hyphen is a minus sign only at the start or after another separator: day_-7, but bmi-7.
_HEADER = re.compile(r"(?P<stem>.*?)[\s_.-]*?(?P<time>(?:(?<![^\s_.-])-)?\d+(?:[.,]\d+)?)(?P<unit>[\s_]*[^\W\d_]*)")
# R's reshape writes cd4.12 for cd4 at 12, which could also be cd at 4.12.
_ENDS_IN_DIGIT = re.compile(r"(?P<stem>.*[^\W\d_][1-9]\d*)\.(?P<time>-?\d+(?:\.\d+)?)(?P<unit>)")


def measurement_columns(names: Iterable[str], named: Iterable[str] = ()) -> dict[str, dict[float, str]]:
    """Stem → time → column, for the stems that are ``named`` or that two headers share, as bmi_7 and bmi_11 do.

    Headers such as q1a and q1b are no series of times, which is an error only for a stem that is named.
    """
    wanted, names = {name.casefold() for name in named}, list(names)
    found: dict[str, list[tuple[float, str]]] = defaultdict(list)
    units: dict[str, set[str]] = defaultdict(set)
    matches = [match for name in names if (match := _HEADER.fullmatch(name))]
    plain = {match["stem"] for match in matches if not _ENDS_IN_DIGIT.fullmatch(match[0])}
    for match in matches:
        other = _ENDS_IN_DIGIT.fullmatch(match[0])
        is_likelier = match["stem"] not in plain and match["stem"].casefold() not in (*wanted, *TIME_WORDS, "x")
        if other and (other["stem"].casefold() in wanted or is_likelier):
            match = other
        stem = match["stem"] or "value"
        found[stem].append((_number(match), match[0]))
        if unit := _unit(match):
            units[stem].add(unit)
    series = {}
    for stem, columns in found.items():
        is_series = len(dict(columns)) == len(columns) and len(units[stem]) <= 1
        if stem.casefold() in wanted and not is_series:
            raise IDATLabError(
                f"The headers of {quote(stem)} repeat a time or mix units. "
                f"Name them like {stem}_0 and {stem}_12, each with its own time in one unit."
            )
        if is_series and (len(columns) > 1 or stem.casefold() in wanted):
            series[stem] = dict(sorted(columns))
    return series


class Header(NamedTuple):
    """A column's name that ends in a number, such as ``bmi_12m``."""

    stem: str
    number: float
    separator: str
    unit: str


def split_header(name: str, stem: str | None = None) -> Header | None:
    """None if the name has no number. ``stem`` settles whether cd4.12 is cd4 at 12, as it otherwise is."""
    matches = [match for pattern in (_ENDS_IN_DIGIT, _HEADER) if (match := pattern.fullmatch(name))]
    if not matches:
        return None
    match = next((match for match in matches if match["stem"] == stem), matches[0])
    separator = name[match.end("stem") : match.start("time")]
    return Header(match["stem"] or "value", _number(match), separator, _unit(match))


def _number(match: re.Match[str]) -> float:
    return float(match["time"].replace(",", "."))


def _unit(match: re.Match[str]) -> str:
    return match["unit"].strip(" _").casefold().removesuffix("s")


def stem_of(name: str) -> str:
    header = split_header(name)
    return name if header is None else header.stem


def names_for(stems: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The name of time and of the variables. In day_0 and day_14 the stem names the time."""
    if len(stems) == 1 and stems[0].casefold() in TIME_WORDS:
        return stems[0], ("value",)
    return "time", stems

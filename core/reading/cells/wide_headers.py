"""Times in the headers of a wide table, which has one row a subject.

A header such as ``bmi_12m`` has a *stem* (bmi), a time (12) and perhaps a unit (m). The headers of one stem are a
*series* if each has its own time and they do not mix units. ``assembly`` makes a variable of each series.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...support.errors import IDATLabError
from ...support.text import quote

TIME_WORDS = (
    "time", "t", "timestep", "timepoint",
    "day", "days", "week", "weeks", "month", "months", "year", "years", "hour", "hours",
    "visit", "wave", "sweep", "occasion", "age",
)  # fmt: skip

_HEADER = re.compile(
    r"(?P<stem>.*?)[\s_.-]*?"
    # A hyphen is a minus sign only at the start or after another separator: day_-7, but bmi-7.
    r"(?P<time>(?:(?<![^\s_.-])-)?\d+(?:[.,]\d+)?)"
    r"(?P<unit>[\s_]*[^\W\d_]*)"  # letters only
)
# R's reshape writes cd4.12 for cd4 at 12, which ``_HEADER`` takes for cd at 4.12.
_STEM_ENDS_IN_DIGIT = re.compile(r"(?P<stem>.*[^\W\d_][1-9]\d*)\.(?P<time>-?\d+(?:\.\d+)?)(?P<unit>)")


class Header(NamedTuple):
    """A column's name that ends in a number, such as ``bmi_12m``."""

    stem: str
    """The part before the number, such as ``bmi``. It is ``value`` for a name that is only a number."""
    number: float
    separator: str
    """The characters between the stem and the number."""
    unit: str
    """The letters after the number, in lower case and the singular. It may be empty."""


def measurement_columns(names: Iterable[str], named: Iterable[str] = ()) -> dict[str, dict[float, str]]:
    """Stem → time → column, for the stems that are ``named`` or that two headers share, as bmi_7 and bmi_11 do.

    Headers such as q1a and q1b are not a series of times, which is an error only for a stem that is named.
    """
    wanted = {name.casefold() for name in named}
    by_stem: dict[str, list[tuple[str, Header]]] = defaultdict(list)
    for match in _split_together(names, wanted):
        header = _as_header(match)
        by_stem[header.stem].append((match.string, header))

    series = {}
    for stem, headers in by_stem.items():
        column_at = {header.number: name for name, header in headers}
        units = {header.unit for _, header in headers if header.unit}
        is_series = len(column_at) == len(headers) and len(units) <= 1
        is_wanted = stem.casefold() in wanted
        if is_wanted and not is_series:
            raise IDATLabError(
                f"The headers of {quote(stem)} repeat a time or mix units. "
                f"Name them like {stem}_0 and {stem}_12, each with its own time in one unit."
            )
        if is_series and (is_wanted or len(headers) > 1):
            series[stem] = dict(sorted(column_at.items()))
    return series


def _split_together(names: Iterable[str], wanted: set[str]) -> list[re.Match[str]]:
    """Split the names that end in a number, with the others as a guide to those such as cd4.12.

    The name cd4.12 is read as cd4 at time 12, unless cd is a known stem and cd4 is not ``wanted``. A stem is known if
    another header shows it (as wt1 does for wt1.5), if it is ``wanted``, or if it is a word for time.
    """
    matches = [match for match in map(_HEADER.fullmatch, names) if match]
    certain_stems = {match["stem"] for match in matches if not _STEM_ENDS_IN_DIGIT.fullmatch(match.string)}
    known_stems = {*wanted, *TIME_WORDS, "x"}  # R puts an X before a name that starts with a digit

    def likelier(match: re.Match[str]) -> re.Match[str]:
        with_digit = _STEM_ENDS_IN_DIGIT.fullmatch(match.string)
        if with_digit is None:
            return match
        if with_digit["stem"].casefold() in wanted:
            return with_digit
        if match["stem"] in certain_stems or match["stem"].casefold() in known_stems:
            return match
        return with_digit

    return [likelier(match) for match in matches]


def split_header(name: str, stem: str | None = None) -> Header | None:
    """One name's stem and number, or None if it ends in no number. cd4.12 is cd4 at 12, unless ``stem`` is cd."""
    attempts = [_STEM_ENDS_IN_DIGIT.fullmatch(name), _HEADER.fullmatch(name)]
    matches = [match for match in attempts if match]
    if not matches:
        return None
    for match in matches:
        if match["stem"] == stem:
            return _as_header(match)
    return _as_header(matches[0])


def _as_header(match: re.Match[str]) -> Header:
    return Header(
        stem=match["stem"] or "value",
        number=float(match["time"].replace(",", ".")),
        separator=match.string[match.end("stem") : match.start("time")],
        unit=match["unit"].strip(" _").casefold().removesuffix("s"),
    )


def stem_of(name: str) -> str:
    """The stem of a name that ends in a number, and otherwise the whole name."""
    header = split_header(name)
    return name if header is None else header.stem


def names_for(stems: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The name of time, and those of the variables. In day_0 and day_14 the stem names the time, not a variable."""
    if len(stems) == 1 and stems[0].casefold() in TIME_WORDS:
        return stems[0], ("value",)
    return "time", stems

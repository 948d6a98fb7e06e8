"""Times in the headers of a wide table, which has one row a subject."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ..errors import IDATLabError
from ..text import quote

TIME_WORDS = (
    *("time", "t", "timestep", "timepoint", "day", "days", "week", "weeks", "month", "months", "year", "years"),
    *("hour", "hours", "visit", "wave", "sweep", "occasion", "age"),
)
# A hyphen is a minus sign only at the start or after another separator: day_-7, but bmi-7.
_HEADER = re.compile(r"(?P<stem>.*?)[\s_.-]*?(?P<time>(?:(?<![^\s_.-])-)?\d+(?:[.,]\d+)?)(?P<unit>[\s_]*[^\W\d_]*)")


def measurement_columns(names: Iterable[str], named: Iterable[str] = ()) -> dict[str, dict[float, str]]:
    """Stem → time → column, for the stems that are ``named`` or that two headers share, as bmi_7 and bmi_11 do."""
    found: dict[str, list[tuple[float, str]]] = defaultdict(list)
    units: dict[str, set[str]] = defaultdict(set)
    for name in names:
        if match := _HEADER.fullmatch(name):
            stem = match["stem"] or "value"
            found[stem].append((float(match["time"].replace(",", ".")), name))
            if unit := match["unit"].strip(" _").casefold().removesuffix("s"):
                units[stem].add(unit)
    for stem, columns in found.items():
        if len(dict(columns)) < len(columns) or len(units[stem]) > 1:
            raise IDATLabError(
                f"The headers of {quote(stem)} repeat a time or mix units. "
                f"Name them like {stem}_0 and {stem}_12, each with its own time in one unit."
            )
    wanted = {name.casefold() for name in named}
    return {stem: dict(sorted(at)) for stem, at in found.items() if len(at) > 1 or stem.casefold() in wanted}


def stem_of(name: str) -> str:
    match = _HEADER.fullmatch(name)
    return (match["stem"] or "value") if match else name


def names_for(stems: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The name of time and of the variables. In day_0 and day_14 the stem names the time."""
    if len(stems) == 1 and stems[0].casefold() in TIME_WORDS:
        return stems[0], ("value",)
    return "time", stems

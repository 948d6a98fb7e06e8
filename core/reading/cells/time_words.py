"""The words by which labels and headers speak of time: its units, the names for a visit, and REDCap's arms."""

import re

TIME_WORDS = (
    "time", "t", "timestep", "timepoint",
    "day", "days", "week", "weeks", "month", "months", "year", "years", "hour", "hours",
    "visit", "wave", "sweep", "occasion", "age",
)  # fmt: skip
"""The usual names of a column of times, with the likeliest first."""

BASELINE_WORDS = ("baseline", "base", "bl")
"""The labels that stand for time 0."""

ARM = r"(?i)_arm_\d+| ?\(arm \d+[^)]*\)"
"""The pattern of the study arm that REDCap adds to an event's name, as in ``month_3_arm_1``. It is no time."""

MINUTES_IN = {"minute": 1, "hour": 60, "day": 1_440, "week": 7 * 1_440, "month": 43_830, "year": 12 * 43_830}
"""The length of each unit. A year has 365.25 days."""

_SPELLINGS = {
    "minute": ("minute", "min"),
    "hour": ("hour", "hr", "h"),
    "day": ("day", "d"),
    "week": ("week", "wk", "w"),
    "month": ("month", "mth", "mon", "mo", "m"),
    "year": ("year", "yr", "y"),
}
UNIT_OF_WORD = {word: unit for unit, words in _SPELLINGS.items() for word in words}

VISIT_WORDS = (
    *UNIT_OF_WORD,
    "timepoint",
    "time",
    "visit",
    "wave",
    "sweep",
    "round",
    "instance",
    "tp",
    "fu",
    "t",
    "v",
    "i",
    "r",
)
"""The words and letters that mark the number after them as a time, as in ``t1_bmi`` and ``sbp_i0``."""


def unit_named_in(text: str, by_letter: bool = False) -> str | None:
    """The one unit of time that a text such as ``week#`` names, or None.

    A single letter counts only ``by_letter``, since m may mean minutes, and w a wave.
    """
    words = [word.removesuffix("s") for word in re.findall(r"[a-z]+", text.casefold())]
    units = {UNIT_OF_WORD[word] for word in words if word in UNIT_OF_WORD and (by_letter or len(word) > 1)}
    return units.pop() if len(units) == 1 else None

"""The one error that users see, the notes that warn them, and the checks of settings that raise that error.

A message names the option that fixes the problem by a *flag mark*: the option's flag alone in brackets, as in
``"Choose one (--sheet)."``. That is how the command line and Python show it. Wherever the option goes by another
name, as it does on a page, ``reword_flags`` puts that name in the mark's place. Nothing else parses a message,
so the rest of its wording can change freely.

The mark is part of the text, and not an attribute of the error, because messages travel as text: out of child
processes, into longer messages, and, for notes, into stored runs, whose released formats hold plain strings.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from .text import listing, parse_value, quote

FLAG_MARK = re.compile(r"\(--(?P<flag>[a-z-]+)\)")


class IDATLabError(ValueError):
    """Bad input: a file, a cohort or a setting that IDAT Lab cannot use as it is.

    The message names the cause and the remedy. The app and the command line show it without a traceback, and the
    command line then exits with status 2. Any other exception is a fault of IDAT Lab's own.

    Parameters
    ----------
    message : str
        The cause and the remedy, in whole sentences. ``str(error)`` returns it.

    Notes
    -----
    A flag in brackets names the option that settles the matter. In Python that is the argument of the same name:
    ``(--detection-limit)`` asks for ``detection_limit=...``.

    Examples
    --------
    >>> from idatlab.core import IDATLabError, read_cohort
    >>> try:
    ...     read_cohort(b"id,time,value\\n1,0,5\\n", value="bmi")
    ... except IDATLabError as error:
    ...     print(error)  # doctest: +ELLIPSIS
    There is no column 'bmi' for the measurement. ... Say which one holds the measurement (--value).
    """


class Choice(NamedTuple):
    """An answer that the app offers as a button: it gives a reading option this value, or adds it to its list."""

    label: str
    option: str
    """The option's ``field`` in ``reading/option_table.py``. ``stack`` sets both names_from and values_from."""
    value: Any
    """For ``time_of`` it is several entries, each such as ``Screening=0``."""


class Undecided(IDATLabError):
    """Input that can be read once the user has made one of the ``choices``."""

    def __init__(self, message: str, *choices: Choice) -> None:
        super().__init__(message)
        self.choices = choices


class Doubt(str):
    """A note that pages show as a warning, with any choices that would read the file in a different way."""

    choices: tuple[Choice, ...] = ()


def flag_of(option: str) -> str:
    """The command line's flag for an option: ``--skip-row`` for ``skip_row``."""
    return "--" + option.replace("_", "-")


def reword_flags(message: str, wording: Mapping[str, str]) -> str:
    """The message with other words in place of its flag marks, brackets included.

    ``wording`` gives the words by the option's name, such as ``skip_row``. The marks of other options stay.
    """

    def reworded(mark: re.Match[str]) -> str:
        option = mark["flag"].replace("-", "_")
        return wording.get(option, mark[0])

    return FLAG_MARK.sub(reworded, message)


@dataclass(frozen=True)
class Range:
    """The numbers that a setting may take, ends included."""

    low: float
    high: float
    whole: bool = False

    def check(self, name: str, value: Any) -> None:
        """Refuse a value that is not such a number. ``name`` starts the message."""
        number_type = Integral if self.whole else Real
        is_number = isinstance(value, number_type) and not isinstance(value, bool)
        if is_number and math.isfinite(value) and self.low <= value <= self.high:
            return
        expected = "a whole number" if self.whole else "a number"
        raise IDATLabError(f"{name} must be {expected} from {self.low:,} to {self.high:,}, not {value!r}.")


SEEDS = Range(0, 2**32 - 1, whole=True)


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Refuse a value that is not one of the choices. ``name`` starts the message."""
    allowed = list(choices)
    if value not in allowed:
        raise IDATLabError(f"{name} cannot be {value!r}. Choose one of {listing(allowed, most=30)}.")


def checked_numbers(lists: Iterable[str], name: str) -> list[float]:
    """The numbers in some texts that a user typed, with commas between them. ``name`` starts the message."""
    numbers = []
    for text in (item for listed in lists for item in listed.split(",")):
        value = parse_value(text.strip())
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise IDATLabError(f"{name} takes numbers with commas between them, not {quote(text)}.")
        numbers.append(value)
    return numbers

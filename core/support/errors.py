"""The one error that users see, and the checks of settings that raise it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

from .text import listing


class IDATLabError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class Choice(NamedTuple):
    """An answer that the app offers as a button: it gives a reading option this value, or adds it to its list."""

    label: str
    option: str
    value: Any


class Undecided(IDATLabError):
    """Input that can be read once the user has made a choice."""

    def __init__(self, message: str, *choices: Choice) -> None:
        super().__init__(message)
        self.choices = choices


class Doubt(str):
    """A note that pages show as a warning, with any choices that would read the file otherwise."""

    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Range:
    """The numbers that a setting may take, ends included."""

    low: float
    high: float
    whole: bool = False

    def check(self, name: str, value: Any) -> None:
        is_number = isinstance(value, Integral if self.whole else Real) and not isinstance(value, bool)
        if not (is_number and math.isfinite(value) and self.low <= value <= self.high):
            kind = "a whole number" if self.whole else "a number"
            raise IDATLabError(f"{name} must be {kind} from {self.low:,} to {self.high:,}, not {value!r}.")


SEEDS = Range(0, 2**32 - 1, whole=True)


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    options = list(choices)
    if value not in options:
        raise IDATLabError(f"{name} cannot be {value!r}. Choose one of {listing(options, most=30)}.")

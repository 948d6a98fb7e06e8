"""The one error that users see, and the checks of settings that raise it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from .text import listing


class IDATLabError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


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

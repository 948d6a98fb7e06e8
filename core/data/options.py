"""The user's answers to whatever a file leaves open. docs/reading.md describes each."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from .. import limits
from ..errors import IDATLabError, Range, check_choice
from ..text import quote

Pairs = tuple[tuple[str, str], ...]
"""Something for each named column or variable. An empty name stands for all of them."""

CHOICES = {
    "decimal": {"point": "Decimal point: 1,234.5", "comma": "Decimal comma: 1.234,5"},
    "dates": {"day-first": "Day first", "month-first": "Month first", "year-first": "Year first"},
    "detection_limit": {
        "half": "Half the limit",
        "limit": "The limit itself",
        "zero": "Zero",
        "missing": "Missing",
    },
    "letter_case": {"ignore": "Ignore letter case", "keep": "Keep them apart"},
}
_ROWS = Range(1, limits.ROWS + 1, whole=True)


@dataclass(frozen=True)
class Place:
    """Where the table is in one file."""

    sheet: str | None = None
    header_row: int | None = None
    skip_rows: tuple[int, ...] = ()
    encoding: str | None = None

    def __post_init__(self) -> None:
        for row in (*self.skip_rows, *([] if self.header_row is None else [self.header_row])):
            _ROWS.check("A row's number", row)
        if self.encoding is not None:
            try:
                b"    ".decode(codecs.lookup(self.encoding).name, "ignore")
            except (LookupError, ValueError):
                raise IDATLabError(
                    f"{quote(self.encoding)} is not an encoding. Give one such as utf-8, cp1252 or shift_jis."
                ) from None


@dataclass(frozen=True)
class Conventions:
    """How a study writes its cells. A model remembers them for new files."""

    decimal: str | None = None
    dates: str | None = None
    missing: Pairs = ()
    detection_limit: str | None = None
    letter_case: str | None = None
    fill_ids: bool = False
    names_from: str | None = None
    values_from: str | None = None
    pool: bool = False
    # The rest is not chosen, but found in a training file.
    dated: bool | None = None
    """Whether times were dates."""
    day_zero: float | None = None
    """The earliest of a wide file's dated headers, in seconds since 1970."""
    value_labels: tuple[tuple[str, str, str], ...] = ()
    """Covariate, code and label."""

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(name.replace("_", " ").capitalize(), getattr(self, name), choices)
        if self.values_from and not self.names_from:
            raise IDATLabError("A column of values needs the column that names its variables (--names-from).")

    def after(self, training: "Conventions") -> "Conventions":
        """For a new file: what is left open here is as in the training file.

        Not so the order of dates and the decimal mark, since the new file may show its own.
        """
        kept = {f.name: getattr(self, f.name) or getattr(training, f.name) for f in fields(self)}
        return replace(Conventions(**kept), decimal=self.decimal, dates=self.dates, missing=self.missing)


def as_pairs(given: Any) -> Pairs:
    """From ``item``, ``"name=item"``, a list of those, or a mapping from names to items or lists."""
    if isinstance(given, Mapping):
        return tuple((str(name), str(item)) for name, items in given.items() for item in as_tuple(items))
    split = [str(item).partition("=") for item in as_tuple(given)]
    return tuple((a.strip(), b.strip()) if a and b else ("", (a + equals + b).strip()) for a, equals, b in split)


def as_tuple(given: Any) -> tuple[Any, ...]:
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)

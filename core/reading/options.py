"""The options with which a file is read."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..cohort.conventions import Pairs
from ..support import limits
from ..support.errors import IDATLabError, Range
from ..support.text import quote

_ROWS = Range(1, limits.ROWS + 1, whole=True)


@dataclass(frozen=True)
class TableLocation:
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

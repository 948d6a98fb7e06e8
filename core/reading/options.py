"""The values of reading options: where the table is in a file, and the forms in which a list may be given.

``option_table`` lists the options themselves. Those that say how cells are written are in ``Conventions``.
"""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..cohort.conventions import Pairs
from ..support import limits
from ..support.errors import IDATLabError, Range
from ..support.text import quote

_ROW_NUMBERS = Range(1, limits.ROWS + 1, whole=True)


@dataclass(frozen=True)
class TableLocation:
    """Where the table is in one file, and how its text is encoded. A model does not remember this for new files."""

    sheet: str | None = None
    header_row: int | None = None
    skip_rows: tuple[int, ...] = ()
    encoding: str | None = None

    def __post_init__(self) -> None:
        for row in self.skip_rows:
            _ROW_NUMBERS.check("A row's number", row)
        if self.header_row is not None:
            _ROW_NUMBERS.check("A row's number", self.header_row)
        if self.encoding is not None:
            _check_encoding(self.encoding)


LOCATION_FIELDS = frozenset(field.name for field in fields(TableLocation))


def _check_encoding(name: str) -> None:
    """Refuse a name that is no text encoding. Python also knows codecs such as hex, which fail only when used."""
    try:
        b"    ".decode(codecs.lookup(name).name, "ignore")
    except (LookupError, ValueError):
        raise IDATLabError(f"{quote(name)} is not an encoding. Give one such as utf-8, cp1252 or shift_jis.") from None


def as_tuple(given: Any) -> tuple[Any, ...]:
    """The items of an argument that may be None, one item, or several."""
    if given is None:
        return ()
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(given)
    return (given,)


def as_pairs(given: Any) -> Pairs:
    """Pairs of a name and an item, from ``item``, ``"name=item"``, a list of those, or a mapping.

    A mapping takes each name to an item or a list of items. An item without a name gets an empty one.
    """
    if not isinstance(given, Mapping):
        return tuple(_as_pair(str(entry)) for entry in as_tuple(given))
    pairs = []
    for name, items in given.items():
        for item in as_tuple(items):
            pairs.append((str(name), str(item)))
    return tuple(pairs)


def as_label_times(given: Any) -> Pairs:
    """Pairs of a label and its time, given as for ``as_pairs``. A label may hold an equals sign, and a time be None."""
    if isinstance(given, Mapping):
        given = [f"{label}={time}" for label, times in given.items() for time in as_tuple(times) or [None]]
    time_of = {}
    for entry in as_tuple(given):
        label, _, time = str(entry).rpartition("=")
        time_of[label.strip()] = time.strip().lower().replace("\N{MINUS SIGN}", "-")
    return tuple(time_of.items())


def _as_pair(text: str) -> tuple[str, str]:
    """``age=99`` as ``("age", "99")``, and ``99`` as ``("", "99")``."""
    name, _, item = text.partition("=")
    if name and item:
        return name.strip(), item.strip()
    return "", text.strip()

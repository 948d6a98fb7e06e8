"""A sheet's columns, each distinct cell of which is parsed once, and what they show of the file's habits."""

import string
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..formats.sheet import Sheet, matches
from .dates import Dates, looks_like_dates, parse_dates
from .numbers import Numbers, parse_numbers

_MISSING = [
    *("", "na", "n/a", "<na>", "nan", "nat", "null", "\\n", "?", "."),
    *("#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#nv", "#n/v", "#n/d"),
    *(f".{letter}" for letter in string.ascii_lowercase + "_"),
]
_MISSING_AMONG_NUMBERS = r"[-–—?.]+|none|missing|n\.a\.?|-nan"
_SAMPLE = 500
_SAMPLE_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a sheet. Its arrays, but for ``code``, have an entry for each distinct cell and last a blank."""

    name: str
    written: pa.Array
    file: "File"

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, pa.Array]:
        found = self.written.dictionary_encode()
        code = np.append(found.indices.to_numpy(), np.int32(len(found.dictionary)))
        text = found.dictionary
        if pc.any(pc.starts_with(text, '="')).as_py():  # how exports keep Excel from dropping leading zeros
            text = pc.replace_substring_regex(text, '^="(.*)"$', r"\1")
        return code, pa.concat_arrays([text, pa.array([""])])

    @property
    def code(self) -> np.ndarray:
        """Each row's distinct cell. Row −1 is blank."""
        return self._distinct[0]

    @property
    def text(self) -> pa.Array:
        return self._distinct[1]

    @cached_property
    def is_missing(self) -> np.ndarray:
        return np.asarray(pc.is_in(pc.ascii_lower(self.text), pa.array(_MISSING)))

    @cached_property
    def is_no_number(self) -> np.ndarray:
        """Missing where numbers or dates are expected, though a dash or "None" can be a category."""
        short, found = np.asarray(pc.binary_length(self.text)) <= 9, self.is_missing.copy()
        found[short] |= matches(self.text.filter(short), _MISSING_AMONG_NUMBERS, ignore_case=True)
        return found

    @cached_property
    def numbers(self) -> Numbers:
        return parse_numbers(self.text)

    @cached_property
    def dates(self) -> Dates:
        return parse_dates(self.text)


@dataclass(frozen=True, eq=False)
class File:
    sheet: Sheet
    is_second: bool = False

    @cached_property
    def columns(self) -> list[Cells]:
        return [Cells(name, cells, self) for name, cells in zip(self.sheet.names, self.sheet.columns, strict=True)]

    @cached_property
    def _samples(self) -> list[Cells]:
        return File(self.sheet.head(_SAMPLE)).columns[:_SAMPLE_COLUMNS]

    @cached_property
    def decimal(self) -> str | None:
        """The convention that the first rows show, if they show just one."""
        numeric = [cells for cells in self._samples if 2 * cells.numbers.readable.sum() >= (~cells.is_missing).sum()]
        shown = {mark for cells in numeric for mark in cells.numbers.shown_by(~cells.is_missing)}
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def date_order(self) -> str | None:
        """Likewise."""
        dated = [cells for cells in self._samples if looks_like_dates(cells.text.filter(~cells.is_no_number))]
        shown = {orders[0] for cells in dated if len(orders := cells.dates.orders(~cells.is_no_number)) == 1}
        return shown.pop() if len(shown) == 1 else None

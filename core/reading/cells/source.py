"""A sheet's columns with their cells parsed, and the decimal mark and order of dates that they show.

A column of a million rows may have only a few *distinct texts* in its cells. Each is parsed once, when it
is first needed, and each row has a *code*: the position of its text among the distinct texts.
"""

import string
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..formats.sheet import Sheet, matches
from .dates import Dates, looks_like_dates, parse_dates
from .numbers import Numbers, parse_numbers

_COMMON_MISSING = ["", "na", "n/a", "<na>", "nan", "nat", "null", "\\n", "?", "."]
_SPREADSHEET_ERRORS = ["#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#nv", "#n/v", "#n/d"]
_STATA_AND_SAS_MISSING = [f".{letter}" for letter in string.ascii_lowercase + "_"]
_MISSING = _COMMON_MISSING + _SPREADSHEET_ERRORS + _STATA_AND_SAS_MISSING

_MISSING_AMONG_NUMBERS = r"[-–—?.]+|none|missing|n\.a\.?|-nan"
_LONGEST_MISSING = 9
"""The maximum length, in bytes, of a text that is matched against ``_MISSING_AMONG_NUMBERS``."""

_SAMPLE_ROWS = 500
_SAMPLE_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Cells:
    """One column of a sheet. Its arrays, except ``code``, have an entry per distinct text, and a last for a blank."""

    name: str
    written: pa.Array
    """Each row's text."""
    file: "File"

    @cached_property
    def _code_and_text(self) -> tuple[np.ndarray, pa.Array]:
        encoded = self.written.dictionary_encode()
        text = encoded.dictionary
        # Exports write ="007" to keep Excel from dropping the leading zeros.
        if pc.any(pc.starts_with(text, '="')).as_py():
            text = pc.replace_substring_regex(text, '^="(.*)"$', r"\1")
        code_of_blank = np.int32(len(text))
        code = np.append(encoded.indices.to_numpy(), code_of_blank)
        return code, pa.concat_arrays([text, pa.array([""])])

    @property
    def code(self) -> np.ndarray:
        """Each row's position in ``text``. An extra row at the end is blank, so that row −1 stands for no row."""
        return self._code_and_text[0]

    @property
    def text(self) -> pa.Array:
        """The distinct texts, followed by an empty one."""
        return self._code_and_text[1]

    @cached_property
    def is_missing(self) -> np.ndarray:
        """Whether each text means missing in any kind of column, as NA does."""
        return np.asarray(pc.is_in(pc.ascii_lower(self.text), pa.array(_MISSING)))

    @cached_property
    def is_no_number(self) -> np.ndarray:
        """Whether each text means missing where numbers or dates are expected. A dash or "None" could be a category."""
        is_short = np.asarray(pc.binary_length(self.text)) <= _LONGEST_MISSING
        is_no_number = self.is_missing.copy()
        is_no_number[is_short] |= matches(self.text.filter(is_short), _MISSING_AMONG_NUMBERS, ignore_case=True)
        return is_no_number

    @cached_property
    def numbers(self) -> Numbers:
        return parse_numbers(self.text)

    @cached_property
    def dates(self) -> Dates:
        return parse_dates(self.text)


@dataclass(frozen=True, eq=False)
class File:
    """All columns of a sheet. One that does not show its decimal mark or order of dates can follow the others."""

    sheet: Sheet
    is_second: bool = False
    """Whether it is joined to another file, which holds the visits."""

    @cached_property
    def columns(self) -> list[Cells]:
        return [Cells(name, written, self) for name, written in zip(self.sheet.names, self.sheet.columns, strict=True)]

    @cached_property
    def _sample(self) -> list[Cells]:
        """The first rows of the first columns."""
        first_rows = File(self.sheet.head(_SAMPLE_ROWS))
        return first_rows.columns[:_SAMPLE_COLUMNS]

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the first rows show, or None if they show none or both."""
        marks: set[str] = set()
        for cells in self._sample:
            is_present = ~cells.is_missing
            is_mostly_numbers = 2 * cells.numbers.readable.sum() >= is_present.sum()
            if is_mostly_numbers:
                marks.update(cells.numbers.marks_shown(is_present))
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def with_dates(self) -> list[str]:
        """The names of the columns whose first rows hold dates or times of day."""
        return [cells.name for cells in self._sample if looks_like_dates(cells.text.filter(~cells.is_no_number))]

    @cached_property
    def date_order(self) -> str | None:
        """The order of day, month and year that the first rows show, or None if they show none or several."""
        shown = set()
        for cells in self._sample:
            if cells.name not in self.with_dates:
                continue
            orders = cells.dates.best_orders(~cells.is_no_number)
            if len(orders) == 1:
                shown.add(orders[0])
        return shown.pop() if len(shown) == 1 else None

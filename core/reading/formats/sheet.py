"""``Sheet``: a file's table as text, the one form that every format is brought to before its cells are interpreted."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...support import limits
from ...support.errors import Choice, IDATLabError, Undecided
from ...support.text import count, listing, quote
from .cell_text import PADDING, as_arrow, column_text, is_in_days


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of text cells, with what is known of the file that it came from."""

    names: list[str]
    """The columns' names."""
    columns: list[pa.Array]
    """Each column's cells, as text without surrounding spaces. An empty cell is an empty string."""
    rows: np.ndarray
    """The numbers by which messages cite the rows."""
    file_format: str
    """The format as messages name it, such as "a Stata file"."""
    notes: list[str] = field(default_factory=list)
    """Notes that tell the user what was assumed or skipped."""
    separator: str = ""
    """The separator between a text file's cells, which is a hint to the decimal mark. It is empty for other formats."""
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """The labels of coded values, as Stata, SPSS and SAS store them: column → code → label."""
    choices: list[str] = field(default_factory=list)
    """The names of the file's worksheets, data frames, data sets or zipped files, of which this is one."""
    is_wide: bool = False
    """Whether the file shows that a row is a curve, as a matrix does, and that the headers are its times."""
    in_days: list[str] = field(default_factory=list)
    """The columns whose numbers the file declares to be lengths of time in days."""

    def where(self, keep: np.ndarray) -> "Sheet":
        """Return the sheet with only the rows in the mask ``keep``."""
        if keep.all():
            return self
        return replace(self, columns=[column.filter(keep) for column in self.columns], rows=self.rows[keep])

    def head(self, rows: int) -> "Sheet":
        """Return the sheet with only its first ``rows`` rows."""
        return replace(self, columns=[column[:rows] for column in self.columns], rows=self.rows[:rows])

    def to_bytes(self) -> list[bytes]:
        """Return the sheet for another process: a header of JSON, and an Arrow body that ends with the row numbers."""
        header_fields = [item.name for item in fields(self) if item.name not in ("columns", "rows")]
        header = {name: getattr(self, name) for name in header_fields}
        body = pa.record_batch([*self.columns, pa.array(self.rows)], names=[*self.names, ""])
        return [json.dumps(header).encode(), body.serialize().to_pybytes()]

    @classmethod
    def from_bytes(cls, header: bytes, body: bytes) -> "Sheet":
        """Return the sheet that ``to_bytes`` wrote."""
        header_fields = json.loads(header)
        text_columns = [(name, pa.string()) for name in header_fields["names"]]
        schema = pa.schema([*text_columns, ("", pa.int64())])
        *columns, rows = pa.ipc.read_record_batch(pa.py_buffer(body), schema).columns
        return cls(columns=columns, rows=rows.to_numpy(), **header_fields)


def frame_sheet(frame: pd.DataFrame, file_format: str = "a data frame") -> Sheet:
    """Return a data frame as a sheet. The named levels of its index become columns."""
    limits.check_table(*frame.shape)
    index_names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if index_names:
        frame = frame.reset_index(index_names)
    columns = [frame.iloc[:, j] for j in range(frame.shape[1])]  # by position, since names may repeat
    return typed_sheet(list(frame.columns), columns, file_format)


def typed_sheet(names: Sequence[Any], columns: Sequence[Any], file_format: str) -> Sheet:
    """Return a sheet of columns of numbers, dates or text, as Arrow, pandas or NumPy holds them."""
    arrays = [as_arrow(column) for column in columns]
    if not arrays or len(arrays[0]) == 0:
        raise IDATLabError("The table is empty. Choose one with column names and at least one row.")
    headers = column_names(names)
    notes = []
    in_days = [name for name, array in zip(headers, arrays, strict=True) if is_in_days(array)]
    if in_days:
        notes.append(f"The lengths of time in {listing(in_days)} were read as days.")
    text = [column_text(array) for array in arrays]
    rows = np.arange(1, len(text[0]) + 1, dtype=np.int64)
    return Sheet(headers, text, rows, file_format, notes, in_days=in_days)


def column_names(headers: Iterable[Any]) -> list[str]:
    """Return the headers with single spaces and composed accents. An empty one is named by its number."""
    names = []
    for number, header in enumerate(headers, start=1):
        words = unicodedata.normalize("NFC", str(header)).strip(PADDING).split()
        names.append(" ".join(words) or f"column {number}")
    return names


def labels_as_text(labels: dict[str, dict[Any, str]]) -> dict[str, dict[str, str]]:
    """Return value labels (column → code → label) with the names and codes written as they are in a sheet."""
    written = {}
    for name, label_of_code in zip(column_names(labels), labels.values(), strict=True):
        codes = column_text(list(label_of_code)).to_pylist()
        code_labels = [str(label).strip() for label in label_of_code.values()]
        written[name] = dict(zip(codes, code_labels, strict=True))
    return written


def matches(text: pa.Array, pattern: str, ignore_case: bool = False) -> np.ndarray:
    """Return a mask of the cells whose whole text matches this pattern."""
    is_match = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=ignore_case)
    return np.asarray(is_match.fill_null(False))


def choose_table(names: Sequence[str], wanted: str | None, noun: str) -> str:
    """Return the name of the table to read in a file that can hold several, or ask the user to choose.

    ``wanted`` may differ in letter case. ``noun`` is what the file calls a table, such as "sheet" or "data frame".
    """
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted is not None and wanted in names:
        return wanted
    for name in names:
        if name.casefold() == (wanted or "").casefold():
            return name
    problem = f"holds {count(len(names), noun)}:" if wanted is None else f"has no {noun} {quote(wanted)}, but"
    choices = [Choice(name, "sheet", name) for name in names]
    raise Undecided(f"The file {problem} {listing(names, most=20)}. Choose one (--sheet).", *choices)

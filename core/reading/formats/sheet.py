"""A file's table as text, the one form that every format is brought to."""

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
from ...support.text import count, listing, number_label, quote

_PADDING = " \t\n\r\v\f\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True, eq=False)
class Sheet:
    names: list[str]
    columns: list[pa.Array]
    """Text without padding. An empty cell is an empty string."""
    rows: np.ndarray
    """The numbers by which messages cite the rows."""
    kind: str
    """Such as "a Stata file"."""
    notes: list[str] = field(default_factory=list)
    separator: str = ""
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    """Column → code → label."""
    choices: list[str] = field(default_factory=list)
    """The file's sheets or data frames."""

    def where(self, keep: np.ndarray) -> "Sheet":
        if keep.all():
            return self
        return replace(self, columns=[column.filter(keep) for column in self.columns], rows=self.rows[keep])

    def head(self, rows: int) -> "Sheet":
        return replace(self, columns=[column[:rows] for column in self.columns], rows=self.rows[:rows])

    def to_bytes(self) -> list[bytes]:
        facts = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in ("columns", "rows")}
        batch = pa.record_batch([*self.columns, pa.array(self.rows)], names=[*self.names, ""])
        return [json.dumps(facts).encode(), batch.serialize().to_pybytes()]

    @classmethod
    def from_bytes(cls, header: bytes, body: bytes) -> "Sheet":
        facts = json.loads(header)
        schema = pa.schema([*((name, pa.string()) for name in facts["names"]), ("", pa.int64())])
        *columns, rows = pa.ipc.read_record_batch(pa.py_buffer(body), schema).columns
        return cls(columns=columns, rows=rows.to_numpy(), **facts)


def trimmed(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    text = pc.utf8_trim(cells.fill_null(""), _PADDING).cast(pa.string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def column_names(headers: Iterable[Any]) -> list[str]:
    names = (" ".join(unicodedata.normalize("NFC", str(header)).strip(_PADDING).split()) for header in headers)
    return [name or f"column {number}" for number, name in enumerate(names, 1)]


def matches(text: pa.Array, pattern: str, ignore_case: bool = False) -> np.ndarray:
    """A mask of the cells that are wholly of this pattern."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=ignore_case)
    return np.asarray(found.fill_null(False))


def typed_sheet(names: Sequence[Any], columns: Iterable[Any], kind: str) -> Sheet:
    """From columns of numbers, dates or text, as Arrow, pandas or NumPy holds them."""
    columns = list(columns)
    text = [as_text(column) for column in columns]
    kinds = (str(getattr(column, "dtype", getattr(column, "type", ""))) for column in columns)
    spans = [name for name, held in zip(names, kinds, strict=True) if held.startswith(("timedelta", "duration"))]
    notes = [f"The lengths of time in {listing(spans)} were read as days."] if spans else []
    if not text or len(text[0]) == 0:
        raise IDATLabError("The table is empty. Choose one with column names and one row a visit.")
    return Sheet(column_names(names), text, np.arange(1, len(text[0]) + 1, dtype=np.int64), kind, notes)


def frame_sheet(frame: pd.DataFrame, kind: str = "a data frame") -> Sheet:
    limits.check_table(*frame.shape)
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    return typed_sheet(list(frame.columns), (frame.iloc[:, j] for j in range(frame.shape[1])), kind)


def as_text(column: Any) -> pa.Array:
    """Numbers are written so that they read back exactly, dates as in ISO 8601, and durations in days."""
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        try:
            column = pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError, ValueError, OverflowError):  # cells of several types
            column = pa.array(["" if pd.isna(cell) is True else cell_text(cell) for cell in column], pa.string())
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices).fill_null("")
    if pa.types.is_duration(column.type):
        column = pa.array(column.to_pandas() / pd.Timedelta(days=1), from_pandas=True)
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        return _number_text(column)
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "TRUE", "FALSE").fill_null("")
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    try:
        if not isinstance(column.type, pa.BaseExtensionType):
            return trimmed(column.cast(pa.string()))
    except pa.ArrowException:  # lists, records and bytes
        pass
    return trimmed(pa.array(["" if cell is None else str(cell) for cell in column.to_pandas()], pa.string()))


def cell_text(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if not isinstance(cell, float):
        return str(cell)
    text = number_label(cell)
    return text + "0" * (text[-4:-3] == "." and "e" not in text)


def clock_text(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds, 3), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"


def _number_text(column: pa.Array) -> pa.Array:
    """A fourth decimal keeps 1.234 from being taken for a thousand."""
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        number = column.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(number), number), pc.less(pc.abs(number), 1e18))
        text = pc.if_else(is_whole, number.cast(pa.int64(), safe=False).cast(pa.string()), text)
        text = pc.if_else(pc.is_nan(number), "", text)
    is_doubtful = pc.equal(pc.utf8_slice_codeunits(text, -4, -3), ".")
    return pc.if_else(is_doubtful, pc.binary_join_element_wise(text, "0", ""), text).fill_null("")


def choose_part(parts: Sequence[str], wanted: str | None, noun: str) -> str:
    """Among a file's sheets, data frames or members."""
    if wanted is None and len(parts) == 1:
        return parts[0]
    found = [p for p in parts if p == wanted] or [p for p in parts if p.casefold() == (wanted or "").casefold()]
    if found:
        return found[0]
    problem = f"holds {count(len(parts), noun)}:" if wanted is None else f"has no {noun} {quote(wanted)}, but"
    raise Undecided(
        f"The file {problem} {listing(parts, 20)}. Choose one (--sheet).",
        *(Choice(part, "sheet", part) for part in parts),
    )

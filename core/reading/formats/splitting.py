"""From delimited UTF-8 to columns of text."""

import io
import re
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ...support.errors import Choice, IDATLabError, Undecided
from .sheet import trimmed

_CELLS_AT_ONCE = 2_000_000


def split_cells(data: bytes, separator: str, width: int, skipped: np.ndarray) -> list[pa.Array]:
    """At least ``width`` columns, with a cell for every row, blank ones too, but those ``skipped`` (from 0)."""
    return _split_regular(data, separator, width, skipped) or _split_any(data, separator, width + 1, skipped)


def _split_regular(data: bytes, separator: str, width: int, skipped: np.ndarray) -> list[pa.Array]:
    """Several times faster, but only if every row is one line with all its cells. Otherwise empty."""
    start = 0
    for _ in skipped:
        start = data.find(b"\n", start) + 1 or len(data)
    has_odd_quotes = b'"' in data and (b' "' in data or data.count(b'"', 0, start) % 2 or data.count(b'"') % 2)
    if separator == " " or skipped[-1] >= len(skipped) or has_odd_quotes:
        return []
    names = [str(number) for number in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            csv.ReadOptions(column_names=names, block_size=2**23),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return []
    if len(table) != data.count(b"\n", start) + (not data.endswith(b"\n")):
        return []
    columns, table = table.columns, None  # so that each is freed once it is copied
    return [trimmed(columns.pop(0)) for _ in names]


def _split_any(data: bytes, separator: str, width: int, skipped: np.ndarray) -> list[pa.Array]:
    """``width`` has a column to spare, because pandas lets the first row of a chunk run over."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            chunks = pd.read_csv(
                io.BytesIO(data),
                sep=separator,
                names=range(width),
                index_col=False,
                skiprows=set(skipped.tolist()),
                dtype=pd.ArrowDtype(pa.string()),
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=max(_CELLS_AT_ONCE // width, 1),
                low_memory=False,
            )
            parts = [[trimmed(pa.array(chunk[j].array)) for j in range(width)] for chunk in chunks]
    except pd.errors.ParserError as error:
        if found := re.search(r"Expected \d+ fields in line (\d+)", str(error)):
            raise too_many_cells(int(found[1]), width - 1) from None
        raise open_quote() from None
    empty = pa.array([], pa.string())
    return [pa.concat_arrays([empty, *(part.pop(0) for part in parts)]) for _ in range(width)]


def too_many_cells(row: int, names: int) -> Undecided:
    return Undecided(
        f"Row {row} has more cells than the {names} column names. Name every column, put quotes around a cell "
        "that contains the separator, or skip the row (--skip-row).",
        skip_choice(row),
    )


def skip_choice(row: int) -> Choice:
    return Choice(f"Skip row {row}", "skip_rows", row)


def open_quote() -> IDATLabError:
    return IDATLabError("A quotation mark is opened and never closed. Close or remove it.")

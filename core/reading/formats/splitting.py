"""Splitting delimited UTF-8 into columns of text, with Arrow's CSV parser. ``table_rows`` calls it.

Arrow accepts only rows with the expected number of cells. It hands over the others, the *ragged* rows, which are padded
with empty cells, parsed in the same way, and put back in their places.
"""

import io
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ...support.errors import Choice, IDATLabError, Undecided
from .cell_text import trimmed

# Arrow parses a block at a time, and a block must hold the longest row that is allowed.
_CELLS_AT_ONCE = 2**21
_BYTES_PER_CELL = 4
_QUOTED_CELL = rb'"[^"]*(?:""[^"]*)*"'


def split_cells(data: bytes, separator: str, width: int, skipped: np.ndarray) -> list[pa.Array]:
    """Return ``width`` columns, with a cell for every row, even a blank one, except the ``skipped`` rows (from 0).

    A row may end in one more separator, so if any row is ragged, an extra column is returned for the caller to check.
    A row with yet more cells is refused.
    """
    ragged = _RaggedRows(separator, width + 1, set(skipped.tolist()))
    # Arrow accepts a quotation that is never closed. To detect one, add a blank row: an open quotation absorbs it.
    ending = b"\n" if data.endswith(b"\n") else b"\n\n"
    columns = _parse(_without_padding(data, separator) + ending, separator, width, ragged.collect)

    n_rows = len(columns[0]) + len(ragged.positions)
    is_ragged = np.zeros(n_rows, dtype=bool)
    is_ragged[ragged.positions] = True
    if is_ragged[-1] or columns[-1][-1].as_py() != "":
        raise open_quote()
    if ragged.first_too_long is not None:
        raise too_many_cells(ragged.first_too_long + 1, width)

    is_wanted = ~np.isin(np.arange(n_rows), skipped)
    is_wanted[-1] = False  # the added row
    # Each column is popped, so that it is freed once it is copied.
    regular = [trimmed(columns.pop(0).filter(is_wanted[~is_ragged])) for _ in range(width)]
    if not (is_ragged & is_wanted).any():
        return regular
    padded = _parse(ragged.padded_text.getvalue(), separator, width + 1)
    regular.append(pa.repeat("", len(regular[0])))
    return _interleave(regular, padded, is_ragged[is_wanted])


class _RaggedRows:
    """The rows that Arrow hands over, padded to ``width`` cells. Positions count the file's rows from 0."""

    def __init__(self, separator: str, width: int, skipped: set[int]) -> None:
        self._separator = separator
        self._width = width
        self._skipped = skipped
        self.positions: list[int] = []
        self.padded_text = io.BytesIO()
        self.first_too_long: int | None = None

    def collect(self, row: csv.InvalidRow) -> str:
        """Keep the row, and tell Arrow to go on without it."""
        position = row.number - 1
        self.positions.append(position)
        if position in self._skipped:
            return "skip"
        missing_cells = self._width - row.actual_columns
        if missing_cells >= 0:
            self.padded_text.write(f"{row.text}{self._separator * missing_cells}\n".encode())
        elif self.first_too_long is None:
            self.first_too_long = position
        return "skip"


def _parse(
    data: bytes, separator: str, width: int, on_ragged_row: Callable[[csv.InvalidRow], str] | None = None
) -> list[pa.ChunkedArray]:
    """Return the columns of the rows that are blank or have ``width`` cells."""
    names = [str(number) for number in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            # With threads, Arrow does not know a ragged row's number.
            csv.ReadOptions(column_names=names, block_size=_CELLS_AT_ONCE * _BYTES_PER_CELL, use_threads=False),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:  # a row is longer than a block, which no single line is
        raise open_quote() from None
    return table.columns


def _without_padding(data: bytes, separator: str) -> bytes:
    """Remove the spaces that Arrow would misread. Quoted cells are matched whole, so that they keep theirs."""
    if separator == " ":
        # Spaces that align the columns, each of which would start a cell.
        data = re.sub(rb" +\n", b"\n", data)
        if b"  " not in data and b"\n " not in data and not data.startswith(b" "):
            return data
        return re.sub(rb"(?<![^ \n])(?:(%b)| +)" % _QUOTED_CELL, rb"\1", data)
    if b' "' not in data:
        return data
    # Spaces before an opening quotation mark, which would make it ordinary text.
    return re.sub(rb'(?<![^%b\n]) *(%b|")' % (separator.encode(), _QUOTED_CELL), rb"\1", data)


def _interleave(regular: list[pa.Array], padded: list[pa.ChunkedArray], is_ragged: np.ndarray) -> list[pa.Array]:
    """Return the columns of both sets of rows, in the file's order. The two lists are emptied, to save memory."""
    stacked_positions = np.concatenate([np.flatnonzero(~is_ragged), np.flatnonzero(is_ragged)])
    file_order = np.argsort(stacked_positions)
    columns = []
    while regular:
        stacked = pa.concat_arrays([regular.pop(0), trimmed(padded.pop(0))])
        columns.append(stacked.take(file_order))
    return columns


def too_many_cells(row: int, names: int) -> Undecided:
    """Return the refusal of a row with more cells than the header has ``names``."""
    return Undecided(
        f"Row {row} has more cells than the {names} column names. Name every column, put quotes around a cell "
        "that contains the separator, or skip the row (--skip-row).",
        skip_choice(row),
    )


def skip_choice(row: int) -> Choice:
    """Return the choice, a button in the app, of reading the file without this row."""
    return Choice(f"Skip row {row}", "skip_rows", row)


def open_quote() -> IDATLabError:
    """Return the refusal of a file in which a quoted cell never ends."""
    return IDATLabError("A quotation mark is opened and never closed. Close or remove it.")

"""Finding the table among the rows of a text file or worksheet: its header, and the rows that are not part of it.

The header is sought in a *sample*, the first rows. That settles the number of columns, which ``splitting`` needs in
order to parse the file. Rows are numbered from 1, as in a spreadsheet.
"""

import csv
import io
import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...support import limits
from ...support.errors import IDATLabError, Undecided
from ...support.text import NUMBER, count
from ..options import TableLocation
from .sheet import Sheet, column_names
from .splitting import open_quote, skip_choice, split_cells, too_many_cells

SAMPLE_ROWS = 500
SAMPLE_BYTES = 2**21
_MAX_TITLE_ROWS = 30
_USUAL_NAMES = ("id", "subject", "patient", "time", "value", "outcome")
_START_OF_NUMBER = re.compile(r"[-+<.]?\d")

Row = list[str]


def find_table(
    data: bytes, separator: str, location: TableLocation, *, file_format: str, keep_rows: bool, notes: list[str]
) -> Sheet:
    """Return the table in delimited UTF-8, without titles, blank rows and columns, repeated headers or footnotes.

    ``file_format`` and ``notes`` become the sheet's, and ``keep_rows`` is as in ``open_sheet``.
    """
    sample = _sample(data, separator, location)
    header_row = location.header_row or _find_header(sample, fewest_names=1 if keep_rows else 2)
    headers = _read_headers(sample, header_row, notes)
    width = max([len(headers), *(len(row) for row in sample[header_row:] if any(row))])
    limits.check_table(data.count(b"\n"), width)

    skipped_rows = np.union1d(np.arange(1, header_row + 1), np.array(location.skip_rows, dtype=np.int64))
    columns = split_cells(data, separator, width, skipped_rows - 1)
    rows = _row_numbers(len(columns[0]), skipped_rows)
    _check_no_cell_lacks_a_name(columns, len(headers), rows)
    filled_cells = _count_filled_cells(columns)
    if separator == " ":
        _check_no_row_is_short(columns[len(headers) - 1], filled_cells, rows)

    used = [j for j, header in enumerate(headers) if header or _has_text(columns[j]).any()]
    names = column_names(headers)
    sheet = Sheet([names[j] for j in used], [columns[j] for j in used], rows, file_format, notes, separator)
    if keep_rows:
        is_data = np.ones(len(rows), dtype=bool)
    else:
        is_repeat = _repeated_headers(sheet, [headers[j] for j in used])
        is_footnote = _footnotes(sheet, filled_cells)
        is_data = (filled_cells > 0) & ~is_repeat & ~is_footnote
    if not is_data.any():
        raise IDATLabError("The file has column names but no rows of data. Choose a file with data below the names.")
    return sheet.where(is_data)


def _sample_text(data: bytes) -> str:
    """Return the first ``SAMPLE_BYTES`` of the text, and the rest of the line in which they end."""
    line_end = data.find(b"\n", SAMPLE_BYTES)
    if line_end < 0:
        return data.decode()
    return data[: line_end + 1].decode()


def _sample(data: bytes, separator: str, location: TableLocation) -> list[Row]:
    """Return the first rows, each as long as it is written. A row that the user skips is empty."""
    # Arrow splits the table, but must first be told its width. Finding that takes rows of any length, as csv gives.
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(_sample_text(data)))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = list(islice(reader, SAMPLE_ROWS + (location.header_row or 0)))
    except csv.Error:  # a cell is longer than 128 kB
        raise open_quote() from None
    sample: list[Row] = []
    for number, row in enumerate(rows, start=1):
        if number in location.skip_rows:
            sample.append([])
        else:
            sample.append([cell.strip() for cell in row])
    return sample


def _find_header(sample: list[Row], fewest_names: int) -> int:
    """Return the number of the first row that is mostly filled, unless a likelier row of names precedes the data."""
    filled_cells = [sum(map(bool, row)) for row in sample]
    extents = [_extent(row) for row in sample]
    most_cells = max(filled_cells, default=0)
    mostly_filled = [i for i, cells in enumerate(filled_cells) if cells >= fewest_names and 2 * cells > most_cells]
    if not mostly_filled:
        raise IDATLabError("No row holds two or more column names. Put them above the data, one a column.")

    header = mostly_filled[0]
    for later in range(header + 1, min(len(sample), header + _MAX_TITLE_ROWS)):
        if any(_START_OF_NUMBER.match(cell) for cell in sample[later]):
            if extents[later] == max(extents):
                break  # the data have begun
            continue
        # A row of names reaches further than all above it, or as far if it follows a blank row or has a usual name.
        widest_above = max(extents[:later])
        is_marked_out = filled_cells[later - 1] == 0 or _has_usual_name(sample[later])
        is_wide_enough = extents[later] > widest_above or (is_marked_out and extents[later] == widest_above)
        is_likelier = extents[later] > extents[header] or not _has_usual_name(sample[header])
        if is_wide_enough and is_likelier and filled_cells[later] >= fewest_names:
            header = later
    return header + 1


def _extent(row: Row) -> int:
    """Return the number of the row's last filled cell, or 0."""
    return max((number for number, cell in enumerate(row, start=1) if cell), default=0)


def _has_usual_name(row: Row) -> bool:
    return any(cell.casefold() in _USUAL_NAMES for cell in row)


def _read_headers(sample: list[Row], header_row: int, notes: list[str]) -> Row:
    """Return the text above each column, and add to ``notes`` what was assumed."""
    if header_row > len(sample) or not any(sample[header_row - 1]):
        raise IDATLabError(f"Row {header_row} is empty. Say which row holds the column names (--header-row).")
    titles = sample[: header_row - 1]
    headers = sample[header_row - 1]
    body = [row for row in sample[header_row:] if any(row)]
    if any(any(row) for row in titles):
        notes.append(f"The column names are in row {header_row}; the {count(len(titles), 'row')} above were skipped.")
    if all(re.fullmatch(NUMBER, cell) for cell in headers):
        notes.append(
            f"Row {header_row} holds only numbers, but was taken for the column names. If it is data, add names."
        )
    if _has_row_names(headers, body):
        notes.append("Each row has one cell more than the header, so its first cell was taken for a row name.")
        return ["rownames", *headers]
    return headers


def _has_row_names(headers: Row, body: list[Row]) -> bool:
    """Return whether each row starts with a name of its own that has no header, as R's write.table saves them."""
    if len(body) < 2 or any(len(row) != len(headers) + 1 for row in body):
        return False
    last_column_is_used = any(row[-1] for row in body)
    first_cells_differ = len({row[0] for row in body}) == len(body)
    return last_column_is_used and first_cells_differ


def _row_numbers(n_rows: int, skipped_rows: np.ndarray) -> np.ndarray:
    """Return the first ``n_rows`` row numbers that are not skipped."""
    numbers = np.arange(1, n_rows + len(skipped_rows) + 1)
    return np.setdiff1d(numbers, skipped_rows, assume_unique=True)[:n_rows]


def _has_text(column: pa.Array) -> np.ndarray:
    return np.asarray(pc.not_equal(column, ""))


def _count_filled_cells(columns: list[pa.Array]) -> np.ndarray:
    """Return the number of cells with text in each row."""
    filled_cells = np.zeros(len(columns[0]), dtype=np.int32)
    for column in columns:
        filled_cells += _has_text(column)
    return filled_cells


def _check_no_cell_lacks_a_name(columns: list[pa.Array], n_headers: int, rows: np.ndarray) -> None:
    """Refuse a row that has text to the right of the last header."""
    for column in columns[n_headers:]:
        overlong_rows = rows[_has_text(column)]
        if len(overlong_rows):
            raise too_many_cells(int(overlong_rows[0]), n_headers)


def _check_no_row_is_short(last_column: pa.Array, filled_cells: np.ndarray, rows: np.ndarray) -> None:
    """Refuse a row that ends early. Between spaces, a gap anywhere moves the later cells to the left."""
    short_rows = rows[(filled_cells > 1) & ~_has_text(last_column)]
    if len(short_rows):
        row = int(short_rows[0])
        raise Undecided(
            f"Row {row} has too few cells, and spaces do not show which is missing. Write NA in its "
            "place, or skip the row (--skip-row).",
            skip_choice(row),
        )


def _repeated_headers(sheet: Sheet, headers: Row) -> np.ndarray:
    """Return a mask of the rows that repeat the header, as pasting files together leaves them, and note them."""
    is_repeat = np.ones(len(sheet.rows), dtype=bool)
    for column, header in zip(sheet.columns, headers, strict=True):
        is_repeat &= np.asarray(pc.equal(column, header))
        if not is_repeat.any():
            return is_repeat
    _note_skipped(sheet, is_repeat, "repeats of the column names")
    return is_repeat


def _footnotes(sheet: Sheet, filled_cells: np.ndarray) -> np.ndarray:
    """Return a mask of the lone cells that follow a blank row below the table, and note them."""
    last_of_table = np.flatnonzero(filled_cells > 1).max(initial=-1)
    is_below_table = np.arange(len(filled_cells)) > last_of_table
    follows_blank_row = np.cumsum(is_below_table & (filled_cells == 0)) > 0
    is_footnote = follows_blank_row & (filled_cells == 1)
    if is_footnote.any():
        _note_skipped(sheet, is_footnote, "footnotes")
    return is_footnote


def _note_skipped(sheet: Sheet, is_skipped: np.ndarray, reason: str) -> None:
    rows = sheet.rows[is_skipped]
    sheet.notes.append(f"Skipped, as {reason}: {count(len(rows), 'row')}, from row {rows[0]}.")

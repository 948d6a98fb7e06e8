"""Finding the table in a text file: its separator, its header, and the rows that are no part of it."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow.compute as pc

from ...support import limits
from ...support.errors import IDATLabError, Undecided
from ...support.text import NUMBER, count
from ..options import TableLocation
from .decoding import FORMATS, as_utf8
from .sheet import Sheet, column_names
from .splitting import open_quote, skip_choice, split_cells, too_many_cells

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_ROWS, _SAMPLE_BYTES = 500, 2**21
_MOST_TITLE_ROWS = 30


def read_delimited(data: bytes, place: TableLocation, keep_rows: bool) -> Sheet:
    notes: list[str] = []
    data = as_utf8(data, place.encoding, notes).rstrip(b"\n ")
    if not data:
        raise IDATLabError("The file is empty. Choose one with column names and one row a visit.")
    limits.check_size(data.count(b"\n"), limits.ROWS, "rows", "Keep only the subjects that you need.")
    if any(data.find(b"\n", end - _SAMPLE_BYTES, end) < 0 for end in range(_SAMPLE_BYTES, len(data), _SAMPLE_BYTES)):
        raise IDATLabError(f"A row is longer than the limit of {_SAMPLE_BYTES >> 20} MB. Save the table as {FORMATS}.")
    separator = ";" if keep_rows and _is_one_column(data) else _choose_separator(data)
    if separator == " ":
        data = re.sub(rb" +\n", b"\n", data)
    return read_grid(data, separator, f"text separated by {_SEPARATORS[separator]}", place, keep_rows, notes)


def read_grid(data: bytes, separator: str, kind: str, place: TableLocation, keep_rows: bool, notes: list[str]) -> Sheet:
    """With ``keep_rows``, for queries, one column is enough and an empty row stays."""
    sample = _sample(data, separator, _SAMPLE_ROWS + (place.header_row or 0))
    sample = [[] if number in place.skip_rows else row for number, row in enumerate(sample, 1)]
    header = place.header_row or _find_header(sample, 1 if keep_rows else 2)
    if header > len(sample) or not any(sample[header - 1]):
        raise IDATLabError(f"Row {header} is empty. Say which row holds the column names (--header-row).")
    if any(map(any, sample[: header - 1])):
        notes.append(f"The column names are in row {header}; the {count(header - 1, 'row')} above were skipped.")
    headers, body = sample[header - 1], [row for row in sample[header:] if any(row)]
    if all(re.fullmatch(NUMBER, cell) for cell in headers):
        notes.append(f"Row {header} holds only numbers, but was taken for the column names. If it is data, add names.")
    if _has_row_names(headers, body):
        headers = ["rownames", *headers]
        notes.append("Each row has one cell more than the header, so its first cell was taken for a row name.")
    width = max(map(len, [headers, *body]))
    lines = data.count(b"\n")
    limits.check_table(lines, width)
    skipped = np.union1d(np.arange(header), np.array(place.skip_rows, dtype=np.int64) - 1)
    columns = split_cells(data, separator, width, skipped)
    rows = np.setdiff1d(np.arange(len(columns[0]) + len(skipped)), skipped, assume_unique=True)[: len(columns[0])] + 1

    filled, is_used = np.zeros(len(rows), dtype=np.int32), []
    for number, column in enumerate(columns):
        has_text = np.asarray(pc.not_equal(column, ""))
        if number >= len(headers) and has_text.any():
            raise too_many_cells(int(rows[has_text.argmax()]), len(headers))
        filled += has_text
        is_used.append(bool(has_text.any()) or (number < len(headers) and headers[number] != ""))
    if separator == " " and (short := (filled > 1) & np.asarray(pc.equal(columns[len(headers) - 1], ""))).any():
        raise Undecided(
            f"Row {rows[short][0]} has too few cells, and spaces do not show which is missing. Write NA in its "
            "place, or skip the row (--skip-row).",
            skip_choice(int(rows[short][0])),
        )
    used, names = np.flatnonzero(is_used), column_names(headers)
    sheet = Sheet([names[j] for j in used], [columns[j] for j in used], rows, kind, notes, separator)
    keep = (filled > 0) | keep_rows
    if not keep_rows:
        keep &= ~_repeated_headers(sheet, [headers[j] for j in used]) & ~_footnotes(sheet, filled)
    if not keep.any():
        raise IDATLabError("The file has column names but no rows of data. Choose a file with one row a visit.")
    return sheet.where(keep)


def _sample(data: bytes, separator: str, rows: int = _SAMPLE_ROWS) -> list[list[str]]:
    head = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or len(data)].decode()
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(head))
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip() for cell in row] for row in islice(reader, rows)]
    except csv.Error:
        raise open_quote() from None


def _is_one_column(data: bytes) -> bool:
    """Whether the header has no separator, and no other line has one but a decimal comma."""
    lines = [line.strip().strip('"') for line in data[:100_000].decode(errors="ignore").split("\n")[:_SAMPLE_ROWS]]
    name, *cells = [line for line in lines if line] or [","]
    return not (re.search("[,;\t|]", name) or any(re.search(r"[;\t|]|,(?!\d+$)|[^\d+-].*,", c) for c in cells))


def _choose_separator(data: bytes) -> str:
    """The one that splits the most rows into as many cells as a row of names has."""
    scores: dict[str, tuple[bool, int, int]] = {}
    for separator in _SEPARATORS:
        try:
            rows = _sample(data, separator)
        except IDATLabError:  # a quotation mark opens a cell only after the right separator
            continue
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width = max(widths, key=lambda width: (widths[width], width))
        has_names = any(len(row) > 1 and len(row) >= width - 1 and not _is_data(row) for row in rows)
        split = sum(n for cells, n in widths.items() if cells > 2) / max(sum(map(any, rows)), 1)
        # Spaces are in all kinds of text, and so count only if they split nearly every row and nothing else does.
        is_settled = any(named and agreeing > len(rows) / 2 for named, agreeing, _ in scores.values())
        if separator != " " or (split > 0.8 and not is_settled):
            scores[separator] = (has_names, widths[width], width)
    if not scores:
        _sample(data, ",")  # names an open quotation mark, if that is the cause
        raise IDATLabError(
            f"No columns separated by commas, semicolons, tabs or spaces were found. Save it as {FORMATS}."
        )
    return max(scores, key=lambda separator: scores[separator])


def _is_data(row: list[str]) -> bool:
    return bool(re.match(r"[-+<.]?\d", next(filter(None, row), ""))) or all(re.search(r"\d", c) for c in row[:-1] if c)


def _find_header(rows: list[list[str]], fewest: int) -> int:
    """The number of the first row that is mostly filled, unless a likelier row of names follows before any data."""
    filled = [sum(map(bool, row)) for row in rows]
    extent = [max((j + 1 for j, cell in enumerate(row) if cell), default=0) for row in rows]
    first = next((n for n, cells in enumerate(filled) if cells >= fewest and 2 * cells > max(filled)), None)
    if first is None:
        raise IDATLabError("No row holds two or more column names. Put them above the data, one a column.")
    for later in range(first + 1, min(len(rows), first + _MOST_TITLE_ROWS)):
        if any(re.match(r"[-+<.]?\d", cell) for cell in rows[later]):
            if extent[later] == max(extent):
                break
            continue
        is_set_off = not filled[later - 1] or _has_usual_name(rows[later])
        if extent[later] > max(extent[:later]) - is_set_off and filled[later] >= fewest:
            first = later if extent[later] > extent[first] or not _has_usual_name(rows[first]) else first
    return first + 1


def _has_usual_name(row: list[str]) -> bool:
    return any(cell.casefold() in ("id", "subject", "patient", "time", "value", "outcome") for cell in row)


def _has_row_names(headers: list[str], body: list[list[str]]) -> bool:
    """As R's write.table saves them, with no name above."""
    longer = all(len(row) == len(headers) + 1 for row in body) and any(row[-1] for row in body)
    return longer and len(body) > 1 and len({row[0] for row in body}) == len(body)


def _repeated_headers(sheet: Sheet, headers: list[str]) -> np.ndarray:
    """Left by pasting files together."""
    same = np.ones(len(sheet.rows), dtype=bool)
    for column, header in zip(sheet.columns, headers, strict=True):
        if not (same := same & np.asarray(pc.equal(column, header))).any():
            return same
    sheet.notes.append(
        f"Skipped, as repeats of the column names: {count(int(same.sum()), 'row')}, from row {sheet.rows[same][0]}."
    )
    return same


def _footnotes(sheet: Sheet, filled: np.ndarray) -> np.ndarray:
    """The lone cells that follow a blank row at the end."""
    below = np.arange(len(filled)) > np.flatnonzero(filled > 1).max(initial=-1)
    lone = below & (np.cumsum(below & (filled == 0)) > 0) & (filled == 1)
    if lone.any():
        sheet.notes.append(f"Skipped, as footnotes: {count(int(lone.sum()), 'row')}, from row {sheet.rows[lone][0]}.")
    return lone

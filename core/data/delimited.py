"""From the bytes of a CSV or TSV file to a table."""

import codecs
import csv
import io
import re
from collections import Counter
from itertools import islice

import charset_normalizer
import pandas as pd

from .. import limits
from ..errors import IDATLabError
from ..text import count
from .table import Table

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 500
_SAVE_AS_CSV = "Save it as CSV, with the column names in the first row."


def read_delimited(data: bytes, keep_rows: bool = False) -> Table:
    """With ``keep_rows``, for queries, one column is enough and an empty row stays, unless it ends the file."""
    notes: list[str] = []
    text = _decode(data, notes).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise IDATLabError("The file is empty. Choose a CSV with a header row and one row a visit.")
    limits.check_size(text.rstrip().count("\n"), limits.ROWS, "rows", "Keep only the subjects that you need.")
    if keep_rows and (sample := _single_column(text)):
        separator, header = ";", next(number for number, row in enumerate(sample) if any(row))
    else:
        separator, sample = _choose_separator(text)
        header = _find_header(sample)
    if any(any(row) for row in sample[:header]):
        notes.append(f"The column names are in row {header + 1}; the {count(header, 'row')} above were skipped.")
    frame = _parse(text.rstrip("\n "), separator, header, keep_rows)
    decimal = _decimal_mark(sample[header + 1 :], separator)
    if decimal == ",":
        notes.append("Numbers were read with a decimal comma.")
    return Table(frame, decimal, tuple(notes))


def _decode(data: bytes, notes: list[str]) -> str:
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_utf16 and (b"\0" in data or data.startswith(b"%PDF")):
        raise IDATLabError(f"This is not a text file: it may be a workbook or a compressed file. {_SAVE_AS_CSV}")
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        matches = charset_normalizer.from_bytes(data)
    best = matches.best()
    if best is None:
        raise IDATLabError("The file's text encoding is not recognised. Save it as CSV in UTF-8.")
    # A table has too few letters to tell related code pages apart, and Windows-1252 is the commonest.
    western = any("cp1252" in m.could_be_from_charset and m.chaos <= best.chaos + 0.05 for m in matches)
    encoding = "cp1252" if western else best.encoding
    notes.append(f"The file is not UTF-8 and was read as {encoding}. If letters look wrong, save it as UTF-8.")
    return data.decode(encoding, errors="replace")


def _single_column(text: str) -> list[list[str]]:
    """The first rows, if the header has no separator and no other line has one but a decimal comma."""
    lines = [line.strip().strip('"') for line in text[:100_000].split("\n")[:_SAMPLE_ROWS]]
    name, *cells = [line for line in lines if line] or [","]
    is_split = re.search(f"[{_SEPARATORS}]", name) or any(re.search(r"[;\t|]|,(?!\d+$)|[^\d+-].*,", c) for c in cells)
    return [] if is_split else [[line] for line in lines]


def _choose_separator(text: str) -> tuple[str, list[list[str]]]:
    """The separator that gives the most rows of one width, and the first rows split by it."""
    best: tuple[tuple[int, int], str, list[list[str]]] | None = None
    for separator in _SEPARATORS:
        try:
            reader = csv.reader(io.StringIO(text[:1_000_000]), delimiter=separator, skipinitialspace=True)
            rows = [[cell.strip() for cell in row] for row in islice(reader, _SAMPLE_ROWS)]
        except csv.Error:
            continue
        for width, agreeing in Counter(len(row) for row in rows if len(row) > 1).most_common(1):
            if best is None or (agreeing, width) > best[0]:
                best = ((agreeing, width), separator, rows)
    if best is None:
        raise IDATLabError(f"No columns separated by commas, semicolons, tabs or bars were found. {_SAVE_AS_CSV}")
    return best[1], best[2]


def _find_header(rows: list[list[str]]) -> int:
    """The first row that is mostly filled; titles and blank rows may stand above it."""
    filled = [sum(map(bool, row)) for row in rows]
    for number, cells in enumerate(filled):
        if cells >= 2 and 2 * cells > max(filled):
            return number
    raise IDATLabError(f"No row holds two or more column names. {_SAVE_AS_CSV}")


def _parse(text: str, separator: str, header: int, keep_rows: bool) -> pd.DataFrame:
    try:
        frame = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            skiprows=header,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            raise IDATLabError(
                f"Row {found[2]} has {found[3]} cells, but there are {found[1]} column names. "
                "Name every column, and put quotes around a cell that contains the separator."
            ) from None
        raise IDATLabError("A quotation mark is opened and never closed. Close or remove it.") from None
    frame.index = frame.index + header + 1
    names = [name.strip() or f"column {number + 1}" for number, name in enumerate(frame.iloc[0])]
    filled = (frame != "").to_numpy()
    frame.columns = names
    frame = frame.loc[filled.any(axis=1) | keep_rows, filled.any(axis=0)].iloc[1:]
    if frame.empty:
        raise IDATLabError("The file has column names but no rows of data. Choose a file with one row a visit.")
    return frame


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    """A comma if the first rows hold more numbers like 1,5 than like 1.5.

    1,234 may be a thousand, so it counts only beside semicolons, which exist to free the comma.
    """
    cells = [cell for row in rows for cell in row]
    commas = [cell for cell in cells if re.fullmatch(r"[-+−]?\d*,\d+([eE][-+]?\d+)?", cell)]
    if separator != ";":
        commas = [cell for cell in commas if not re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", cell)]
    points = [cell for cell in cells if re.fullmatch(r"[-+−]?\d*\.\d+([eE][-+]?\d+)?", cell)]
    return "," if len(commas) > len(points) else "."

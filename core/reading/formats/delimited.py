"""Reading a text file: it is decoded and checked, and CleverCSV finds its separator. ``table_rows`` does the rest."""

import re

from ...support import limits
from ...support.errors import IDATLabError
from ..options import TableLocation
from .decoding import FORMATS, decode, not_a_table, refuse_other_format
from .sheet import Sheet
from .table_rows import SAMPLE_BYTES, SAMPLE_ROWS, find_table

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_BYTES_FOR_SEPARATOR = 2**13
_END_PADDING = "\0\x1a"
"""The characters that old programs leave after the last line."""


def read_delimited(data: bytes, location: TableLocation, keep_rows: bool) -> Sheet:
    """Return the table in a text file. ``keep_rows`` is as in ``open_sheet``."""
    notes: list[str] = []
    data = _plain_utf8(decode(data, location.encoding, notes))
    refuse_other_format(data)  # such as HTML in UTF-16, which shows only once it is decoded
    if b"\0" in data:
        raise not_a_table()
    _check_size(data)
    # A semicolon splits nothing in a single column, and makes a comma a decimal mark.
    separator = ";" if keep_rows and _is_one_column(data) else _find_separator(data, location.header_row or 1)
    file_format = f"text separated by {_SEPARATOR_NAMES[separator]}"
    return find_table(data, separator, location, file_format=file_format, keep_rows=keep_rows, notes=notes)


def _plain_utf8(text: str) -> bytes:
    """Return the text as UTF-8, with ``\\n`` as its line end, no byte-order marks, and nothing after its last row."""
    # Files that were pasted together have byte-order marks in the middle too.
    data = text.rstrip(_END_PADDING).replace("\ufeff", "").encode()
    if b"\r" in data:
        for line_end in (b"\r\r\n", b"\r\n", b"\r"):
            data = data.replace(line_end, b"\n")
    return data.rstrip(b"\n ")


def _check_size(data: bytes) -> None:
    """Refuse text that is empty, has too many rows, or has a row too long to sample."""
    if not data:
        raise IDATLabError("The file is empty. Choose one with column names and rows of data.")
    limits.check_size(data.count(b"\n"), limits.ROWS, "rows", "Keep only the rows that you need.")
    for end in range(SAMPLE_BYTES, len(data), SAMPLE_BYTES):
        if data.find(b"\n", end - SAMPLE_BYTES, end) < 0:
            raise IDATLabError(
                f"A row is longer than the limit of {SAMPLE_BYTES >> 20} MB. Save the table as {FORMATS}."
            )


def _is_one_column(data: bytes) -> bool:
    """Return whether the header has no separator, and the other lines have none except decimal commas."""
    lines = data[:100_000].decode(errors="ignore").split("\n")[:SAMPLE_ROWS]
    unquoted = [line.strip().strip('"') for line in lines]
    filled = [line for line in unquoted if line]
    if not filled or re.search(r"[,;\t|]", filled[0]):
        return False
    # Another separator, a comma that is not followed by digits alone, or one that comes after more than a number.
    splits_a_line = r"[;\t|]|,(?!\d+$)|[^\d+-].*,"
    return not any(re.search(splits_a_line, line) for line in filled[1:])


def _find_separator(data: bytes, first_row: int) -> str:
    """Return the separator that gives the rows from ``first_row`` on the most regular shape and recognisable cells."""
    import clevercsv  # it takes a third of a second, which a page without a text file should not wait for

    # csv.Sniffer would miss it in about a third of files with titles, ragged rows or decimal commas.
    dialect = clevercsv.Detector().detect(_first_rows(data, first_row), delimiters=list(_SEPARATOR_NAMES))
    if dialect is None or not dialect.delimiter:
        raise IDATLabError(
            f"No columns separated by commas, semicolons, tabs or spaces were found. Save it as {FORMATS}."
        )
    return dialect.delimiter


def _first_rows(data: bytes, first_row: int) -> str:
    """Return the text in which to seek the separator. It starts at ``first_row``, and reaches past a long header."""
    data = data.split(b"\n", first_row - 1)[-1]
    line_end = data.find(b"\n", _BYTES_FOR_SEPARATOR)
    text = data[: line_end + _BYTES_FOR_SEPARATOR].decode(errors="ignore")
    text = re.sub(r" *([\t;|]) *", r"\1", text)  # spaces beside a separator would split the rows just as well
    text = re.sub(r"[\w.-]{100,}", "x", text)  # CleverCSV's time grows with the square of a word's length
    return re.sub(r"(?:[^\W\d]+ ){4,}", "x", text)  # the spaces of a sentence, such as a title, separate nothing

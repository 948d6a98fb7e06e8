"""Reading a text file: it is decoded, its size is checked and its separator is found. ``table_rows`` does the rest.

A line's *outline* is the line with each run of ordinary text reduced to an x: ``7;"a, b";1,5`` has ``x;x;x,x``.
"""

import contextlib
import csv
import re
from collections import Counter

from ...support import limits
from ...support.errors import IDATLabError
from ..options import TableLocation
from .decoding import FORMATS, as_utf8
from .sheet import Sheet
from .table_rows import MOST_TITLE_ROWS, SAMPLE_BYTES, SAMPLE_ROWS, find_table, sample_text

# Where several fit equally, the first is taken: commas and spaces are the likeliest to be part of a cell.
_SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SEPARATORS = "".join(_SEPARATOR_NAMES)
_QUOTED_CELL = re.compile(rf'(?<![^{_SEPARATORS}\n])"[^"]*(?:""[^"]*)*"')
_PADDED_SEPARATOR = re.compile(rf" *([{_SEPARATORS}]) *")
_ORDINARY_TEXT = re.compile(rf"[^{_SEPARATORS}]+")
_FEWEST_SPACES = 2
"""Two words are too common to be taken for two columns."""


def read_delimited(data: bytes, location: TableLocation, keep_rows: bool) -> Sheet:
    """Return the table in a text file. ``keep_rows`` is as in ``open_sheet``."""
    notes: list[str] = []
    data = as_utf8(data, location.encoding, notes).rstrip(b"\n ")
    _check_size(data)
    # A semicolon splits nothing in a single column, and makes a comma a decimal mark.
    separator = ";" if keep_rows and _is_one_column(data) else _find_separator(data)
    kind = f"text separated by {_SEPARATOR_NAMES[separator]}"
    return find_table(data, separator, location, kind=kind, keep_rows=keep_rows, notes=notes)


def _check_size(data: bytes) -> None:
    """Refuse text that is empty, has too many rows, or has a row too long to sample."""
    if not data:
        raise IDATLabError("The file is empty. Choose one with column names and one row a visit.")
    limits.check_size(data.count(b"\n"), limits.ROWS, "rows", "Keep only the subjects that you need.")
    for end in range(SAMPLE_BYTES, len(data), SAMPLE_BYTES):
        if data.find(b"\n", end - SAMPLE_BYTES, end) < 0:
            raise IDATLabError(
                f"A row is longer than the limit of {SAMPLE_BYTES >> 20} MB. Save the table as {FORMATS}."
            )


def _is_one_column(data: bytes) -> bool:
    """Return whether the header has no separator, and no other line has one but a decimal comma."""
    lines = data[:100_000].decode(errors="ignore").split("\n")[:SAMPLE_ROWS]
    unquoted = [line.strip().strip('"') for line in lines]
    filled = [line for line in unquoted if line]
    if not filled or re.search(r"[,;\t|]", filled[0]):
        return False
    # Another separator, a comma that is not followed by digits alone, or one that comes after more than a number.
    splits_a_line = r"[;\t|]|,(?!\d+$)|[^\d+-].*,"
    return not any(re.search(splits_a_line, line) for line in filled[1:])


def _find_separator(data: bytes) -> str:
    """Return the separator that ``csv.Sniffer`` finds in the typical row and the lines above it.

    The sniffer looks for a character that nine lines in ten have equally often, so a title or a few ragged rows defeat
    it. It is therefore shown two lines at a time: the commonest outline, and one from above it, as the header is.
    """
    outlines = _outlines(data)
    if not outlines:
        raise _no_columns()
    frequency = Counter(outlines)
    typical = max(frequency, key=lambda outline: (frequency[outline], _count_punctuation(outline)))
    above = outlines[: outlines.index(typical)][-MOST_TITLE_ROWS:]

    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    candidates = []
    for outline in dict.fromkeys([*reversed(above), typical]):
        with contextlib.suppress(csv.Error):  # the two lines have nothing in common
            dialect = sniffer.sniff(f"{outline}\n{typical}", delimiters=_SEPARATORS)
            candidates.append(dialect.delimiter)

    # Of several, the one that makes the most columns; of those, the one from the nearest line.
    separator = max(candidates, key=typical.count)
    if separator == " " and typical.count(" ") < _FEWEST_SPACES:
        raise _no_columns()
    return separator


def _outlines(data: bytes) -> list[str]:
    """Return the outlines of those of the first lines that hold a possible separator."""
    lines = _QUOTED_CELL.sub("x", sample_text(data)).split("\n")[:SAMPLE_ROWS]
    outlines = []
    for line in lines:
        unpadded = _PADDED_SEPARATOR.sub(r"\1", line.strip(" "))
        outline = _ORDINARY_TEXT.sub("x", unpadded)
        if outline not in ("", "x"):
            outlines.append(outline)
    return outlines


def _count_punctuation(outline: str) -> int:
    return len(outline) - outline.count("x") - outline.count(" ")


def _no_columns() -> IDATLabError:
    return IDATLabError(f"No columns separated by commas, semicolons, tabs or spaces were found. Save it as {FORMATS}.")

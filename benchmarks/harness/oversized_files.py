"""Data files past the limits on what is read. Most are small on disk, and would be huge in memory."""

import gzip
import lzma
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from core.support import limits

_HEADER = b"id,time,value\n"
_MANY_ROWS = b"1,0,1\n" * 2**22
"""About 4 million rows, in 25 MB."""


def _csv_of_many_bytes(path: Path) -> None:
    path.write_bytes(_HEADER + _MANY_ROWS * 9)


def _csv_of_many_rows(path: Path) -> None:
    path.write_bytes(_HEADER + _MANY_ROWS * 8)


def _csv_of_many_subjects(path: Path) -> None:
    header = b"id,time,value" + b"".join(b",x%d" % number for number in range(14)) + b"\n"
    after_the_id = b",1" * 16 + b"\n"
    rows = b"".join(b"%d%s" % (subject, after_the_id) for subject in range(limits.ROWS))
    path.write_bytes(header + rows)


def _row_of_commas(path: Path) -> None:
    path.write_bytes(b"," * 200_000_000)


def _gzip(path: Path) -> None:
    path.write_bytes(gzip.compress(_MANY_ROWS) * 200)


def _xz(path: Path) -> None:
    path.write_bytes(lzma.compress(_MANY_ROWS, preset=1) * 200)


def _workbook_with_a_huge_sheet(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/workbook.xml", "")
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.writelines([_MANY_ROWS] * 80)


def _workbook_with_a_stray_cell(path: Path) -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.cell(row=1, column=1, value=1)
    sheet.cell(row=1_000_000, column=300, value=1)
    book.save(path)


def _parquet_of_many_rows(path: Path) -> None:
    pd.DataFrame({"id": np.zeros(10**8, np.int8)}).to_parquet(path)


def _parquet_of_repeated_text(path: Path) -> None:
    ids = pd.Categorical.from_codes(np.zeros(10**6, np.int8), categories=["x" * 5_000])
    pd.DataFrame({"id": ids}).to_parquet(path)


def _rds_of_a_long_sequence(path: Path) -> None:
    """A data frame whose one column is ``1:2e9``, uncompressed. R stores a sequence as its length, start and step."""
    # The codes of R's serialisation, from its serialize.c.
    symbol_code = 1
    pair_list_code = 2
    integer_code = 13
    real_code = 14
    text_code = 16
    list_with_class_code = 0x313
    named_pair_code = 0x402
    compact_object_code = 238
    null_code = 254
    ascii_text_code = 0x40009

    def integers(*values: int) -> bytes:
        return struct.pack(f">{len(values)}i", *values)

    def symbol(name: bytes) -> bytes:
        return integers(pair_list_code, symbol_code, ascii_text_code, len(name)) + name

    def text(word: bytes) -> bytes:
        return integers(ascii_text_code, len(word)) + word

    def attribute(name: bytes, value: bytes) -> bytes:
        return integers(named_pair_code, symbol_code) + text(name) + integers(text_code, 1) + text(value)

    # Format 3, written by R 4.2.0 for R 3.5.0 and later.
    header = b"X\n" + integers(3, 0x40200, 0x30500, len(b"UTF-8")) + b"UTF-8"
    r_class = symbol(b"compact_intseq") + symbol(b"base")
    element_type = integers(pair_list_code, integer_code, 1, integer_code, null_code)
    length_start_and_step = integers(real_code, 3) + struct.pack(">3d", 2e9, 1, 1)
    no_more_attributes = integers(null_code)
    sequence = integers(compact_object_code) + r_class + element_type + length_start_and_step + no_more_attributes
    attributes = attribute(b"names", b"value") + attribute(b"class", b"data.frame") + no_more_attributes
    path.write_bytes(header + integers(list_with_class_code, 1) + sequence + attributes)


WRITERS: dict[str, Callable[[Path], None]] = {
    "A CSV of 226 MB": _csv_of_many_bytes,
    "A CSV of 33 million rows": _csv_of_many_rows,
    "A CSV of 5 million subjects and 17 columns": _csv_of_many_subjects,
    "One row of 200 million commas": _row_of_commas,
    "A gzip of 5 GB": _gzip,
    "An xz of 5 GB": _xz,
    "A workbook with a sheet of 2 GB": _workbook_with_a_huge_sheet,
    "A workbook with one stray cell, far away": _workbook_with_a_stray_cell,
    "A Parquet file of 100 million rows": _parquet_of_many_rows,
    "A Parquet file that repeats a text to 5 GB": _parquet_of_repeated_text,
    "An R file of 2 billion numbers": _rds_of_a_long_sequence,
}
"""The function that writes each file, by the file's description."""

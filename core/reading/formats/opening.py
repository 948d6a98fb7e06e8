"""The entry point to the formats: ``open_sheet`` unpacks a file, detects its format from its content, and reads it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ...support.errors import IDATLabError
from ...support.files import Source, read_bytes
from ...support.text import count, quote
from ..options import TableLocation
from . import format_names
from .compressed import decompressed, zip_member, zip_members
from .decoding import not_a_table, refuse_other_format
from .delimited import read_delimited
from .reader_process import read_binary
from .sheet import Sheet, choose_table, frame_sheet

_SIGNATURES = {
    format_names.WORKBOOK: rb"\xd0\xcf\x11\xe0",
    format_names.PARQUET: rb"PAR1[\x00-\x1f]",
    format_names.STATA: rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    format_names.SPSS: rb"\$FL[23]",
    format_names.SPSS_PORTABLE: rb".{40}ASCII SPSS PORT FILE",
    format_names.SAS: rb"\0{12}\xc2\xea\x81\x60",
    format_names.SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIB",
    format_names.R: rb"RD[XAB][23]\r?\n|X\n\0\0\0|B\n[\2\3]\0|A\r?\n[23]\r?\n\d{6}\r?\n",
}
"""The pattern of each binary format's first bytes."""
_SIGNATURE_BYTES = 100
_ZIP_SIGNATURES = (b"PK\3\4", b"PK\5\6")
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
"""The members that show a zip to be an xlsx, xlsb or OpenDocument file."""
_OFFICE_MEMBER = "[Content_Types].xml"
"""The member by which Word and PowerPoint files, which are zips too, are recognised."""
_OFFICE_DOCUMENT = "a Word or PowerPoint file"
_MAX_ROWS_LISTED = 20


def open_sheet(source: Source | pd.DataFrame, place: TableLocation | None = None, keep_rows: bool = False) -> Sheet:
    """Return the table in a file or data frame as text. ``place`` is what the user said of where the table is.

    With ``keep_rows``, for a file of queries, one column is enough and an empty row stays, unless it ends the file.
    """
    location = place or TableLocation()
    if isinstance(source, pd.DataFrame):
        sheet = frame_sheet(source)
    else:
        sheet = _read_file(decompressed(read_bytes(source)), location, keep_rows)
    if location.sheet is not None and not sheet.choices:
        raise IDATLabError(
            f"A sheet is named, {quote(location.sheet)}, but this is {sheet.file_format}. Name none (--sheet)."
        )
    if location.skip_rows:
        return _without_rows(sheet, sorted(set(location.skip_rows)))
    return sheet


def _read_file(
    data: bytes, location: TableLocation, keep_rows: bool, *, catalog: bytes = b"", is_in_zip: bool = False
) -> Sheet:
    """Read the bytes in the format whose signature they have, or as text. ``catalog`` holds SAS's value labels."""
    refuse_other_format(data)
    if data.startswith(_ZIP_SIGNATURES):
        members = zip_members(data)
        if _WORKBOOK_MEMBERS.intersection(members):
            return read_binary(data, format_names.WORKBOOK, location, keep_rows)
        if _OFFICE_MEMBER in members and not any(name.startswith("xl/") for name in members):
            raise not_a_table(_OFFICE_DOCUMENT)
        if is_in_zip or not members or _OFFICE_MEMBER in members:
            raise IDATLabError("This zip holds no table. Unpack it, and choose the file with the table.")
        return _read_zip(data, members, location, keep_rows)
    if re.match(_SIGNATURES[format_names.WORKBOOK], data) and _is_old_office_document(data):
        raise not_a_table(_OFFICE_DOCUMENT)
    for file_format, signature in _SIGNATURES.items():
        if re.match(signature, data[:_SIGNATURE_BYTES], re.DOTALL):
            return read_binary(data, file_format, location, keep_rows, catalog)
    return read_delimited(data, location, keep_rows)


def _is_old_office_document(data: bytes) -> bool:
    """Return whether it is a .doc or .ppt file. These start as an .xls file does, but name their parts differently."""

    def has_part(name: str) -> bool:
        return f"{name}\0".encode("utf-16-le") in data

    return (has_part("WordDocument") or has_part("PowerPoint Document")) and not has_part("Workbook")


def _read_zip(data: bytes, members: list[str], location: TableLocation, keep_rows: bool) -> Sheet:
    """Read the only file in a zip, or the one chosen. A SAS file takes its value labels from a catalogue beside it."""
    catalogs = [name for name in members if name.lower().endswith(".sas7bcat")]
    tables = [name for name in members if name not in catalogs] or members
    has_several_tables = len(tables) > 1
    name = tables[0]
    if has_several_tables:
        name = choose_table(tables, location.sheet, noun="file")
        location = replace(location, sheet=None)  # it named the file, and so no sheet within it

    catalog = b""
    if catalogs and name.lower().endswith(".sas7bdat"):
        catalog = zip_member(data, catalogs[0])
    content = decompressed(zip_member(data, name))
    sheet = _read_file(content, location, keep_rows, catalog=catalog, is_in_zip=True)
    if has_several_tables:
        return replace(sheet, choices=tables)
    return sheet


def _without_rows(sheet: Sheet, skipped_rows: list[int]) -> Sheet:
    """Return the sheet without the rows that the user skips, and with a note of them."""
    is_kept = ~np.isin(sheet.rows, skipped_rows)
    if not is_kept.any():
        raise IDATLabError("Every row is skipped. Skip fewer (--skip-row).")
    listed = ", ".join(str(row) for row in skipped_rows[:_MAX_ROWS_LISTED])
    note = f"Skipped as asked: {count(len(skipped_rows), 'row')} ({listed})."
    return replace(sheet.where(is_kept), notes=[*sheet.notes, note])

"""Telling a file's format by its content, whatever its name."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ...support.errors import IDATLabError
from ...support.files import Source, read_bytes
from ...support.text import count, quote
from ..options import TableLocation
from .compressed import decompressed, zip_member, zip_members
from .delimited import read_delimited
from .isolated import read_binary
from .sheet import Sheet, choose_part, frame_sheet

_SIGNATURES = {
    "a workbook": rb"\xd0\xcf\x11\xe0",
    "a Parquet file": rb"PAR1[\x00-\x1f]",
    "a Stata file": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "an SPSS file": rb"\$FL[23]",
    "an SPSS portable file": rb".{40}ASCII SPSS PORT FILE",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60",
    "a SAS transport file": rb"HEADER RECORD\*{7}LIB",
    "an R file": rb"RD[XAB][23]\r?\n|X\n\0\0\0|B\n[\2\3]\0|A\r?\n[23]\r?\n\d{6}\r?\n",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def open_sheet(source: Source | pd.DataFrame, place: TableLocation | None = None, keep_rows: bool = False) -> Sheet:
    """With ``keep_rows``, for queries, one column is enough and an empty row stays, unless it ends the file."""
    place = place or TableLocation()
    if isinstance(source, pd.DataFrame):
        sheet = frame_sheet(source)
    else:
        sheet = _open(decompressed(read_bytes(source)), place, keep_rows)
    if place.sheet is not None and not sheet.choices:
        raise IDATLabError(f"A sheet is named, {quote(place.sheet)}, but this is {sheet.kind}. Name none (--sheet).")
    if not place.skip_rows:
        return sheet
    skipped = sorted(set(place.skip_rows))
    if not (keep := ~np.isin(sheet.rows, skipped)).any():
        raise IDATLabError("Every row is skipped. Skip fewer (--skip-row).")
    note = f"Skipped as asked: {count(len(skipped), 'row')} ({', '.join(map(str, skipped[:20]))})."
    return replace(sheet.where(keep), notes=[*sheet.notes, note])


def _open(data: bytes, place: TableLocation, keep_rows: bool, catalog: bytes = b"", in_zip: bool = False) -> Sheet:
    if data.startswith((b"PK\3\4", b"PK\5\6")):
        members = zip_members(data)
        if _WORKBOOK_PARTS & set(members):
            return read_binary(data, "a workbook", place, keep_rows)
        if in_zip or not members or "[Content_Types].xml" in members:
            raise IDATLabError("This zip holds no table. Unpack it, and choose the file with the table.")
        return _open_member(data, members, place, keep_rows)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, data[:100], re.DOTALL):
            return read_binary(data, kind, place, keep_rows, catalog)
    return read_delimited(data, place, keep_rows)


def _open_member(data: bytes, members: list[str], place: TableLocation, keep_rows: bool) -> Sheet:
    """A SAS file takes its value labels from a catalogue in the same zip."""
    catalogs = [name for name in members if name.lower().endswith(".sas7bcat")]
    tables = [name for name in members if name not in catalogs] or members
    if len(tables) > 1:
        name = choose_part(tables, place.sheet, "file")
        place = replace(place, sheet=None)
    else:
        tables, name = [], tables[0]
    catalog = zip_member(data, catalogs[0]) if catalogs and name.lower().endswith(".sas7bdat") else b""
    sheet = _open(decompressed(zip_member(data, name)), place, keep_rows, catalog, in_zip=True)
    return replace(sheet, choices=tables or sheet.choices)

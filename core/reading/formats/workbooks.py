"""Reading Excel and OpenDocument workbooks with calamine, in the child process.

A worksheet is written out as CSV for ``table_rows``, so that titles, blank rows and footnotes are found as in a text
file.
"""

import csv
import io
import re
from dataclasses import replace
from datetime import timedelta
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ...support import limits
from ...support.errors import IDATLabError
from ...support.text import listing, quote
from ..options import TableLocation
from .cell_text import cell_text, clock_text
from .sheet import Sheet, choose_table
from .table_rows import find_table


def read_workbook(data: bytes, location: TableLocation, keep_rows: bool) -> Sheet:
    """Return the table on the worksheet that the user named, or else on the only visible one that holds a table."""
    try:
        return _read_worksheet(CalamineWorkbook.from_filelike(io.BytesIO(data)), location, keep_rows)
    except PasswordError:
        raise IDATLabError("The workbook is protected by a password. Save a copy without one.") from None
    except CalamineError as error:
        # calamine has no class or field for a worksheet that is too large: only the text says so.
        too_large = re.search(r"(\d+) cells requested", str(error))
        if too_large:
            limits.check_size(int(too_large[1]), limits.CELLS, "cells", "Delete any stray cells far from the table.")
        raise


def _read_worksheet(book: CalamineWorkbook, location: TableLocation, keep_rows: bool) -> Sheet:
    """Choose the worksheet, and find the table on it."""
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    notes = []
    if location.sheet is None:
        tables = _visible_tables(book, fewest_columns=1 if keep_rows else 2)
        name = choose_table(list(tables), wanted=None, noun="sheet")
        worksheet = tables[name]
        others = [other for other in names if other != name]
        if others:
            notes.append(f"Not read, being hidden or no table: the sheets {listing(others)}.")
    else:
        name = choose_table(names, location.sheet, noun="sheet")
        worksheet = book.get_sheet_by_name(name)
    text = _as_csv(_read_rows(worksheet, notes))
    sheet = find_table(text, ",", location, file_format=f"the sheet {quote(name)}", keep_rows=keep_rows, notes=notes)
    return replace(sheet, separator="", choices=names)


def _visible_tables(book: CalamineWorkbook, fewest_columns: int) -> dict[str, CalamineSheet]:
    """Return, by name, the visible worksheets that are large enough to hold a table. None is an error."""
    tables = {}
    for metadata in book.sheets_metadata:
        if metadata.typ == SheetTypeEnum.WorkSheet and metadata.visible == SheetVisibleEnum.Visible:
            worksheet = book.get_sheet_by_name(metadata.name)
            if worksheet.height > 1 and worksheet.width >= fewest_columns:
                tables[worksheet.name] = worksheet
    if not tables:
        raise IDATLabError("No sheet of the workbook holds a table. Choose a file with column names and rows of data.")
    return tables


def _read_rows(worksheet: CalamineSheet, notes: list[str]) -> list[list[Any]]:
    """Return the cells from A1 on. A cell that is merged down one column is repeated on each row, with a note."""
    last_row, last_column = worksheet.end or (0, 0)  # counted from 0
    limits.check_table(last_row, last_column + 1)
    rows = worksheet.to_python(skip_empty_area=False)
    has_merged_rows = False
    for (top, left), (bottom, right) in worksheet.merged_cell_ranges or []:
        if left == right and left <= last_column:
            has_merged_rows = True
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    if has_merged_rows:
        notes.append("A cell merged over several rows was read on each of them.")
    return rows


def _as_csv(rows: list[list[Any]]) -> bytes:
    """Return the rows as UTF-8 separated by commas, in the form that ``delimited`` gives a text file."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for row in rows:
        writer.writerow([_worksheet_cell_text(cell) for cell in row])
    return text.getvalue().replace("\0", "").replace("\r", "").encode()


def _worksheet_cell_text(cell: Any) -> str:
    if isinstance(cell, timedelta):
        return clock_text(cell.total_seconds())
    return cell_text(cell)

"""Excel and OpenDocument workbooks."""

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
from .delimited import read_grid
from .sheet import Sheet, cell_text, choose_part, clock_text


def read_workbook(data: bytes, place: TableLocation, keep_rows: bool) -> Sheet:
    try:
        return _read(CalamineWorkbook.from_filelike(io.BytesIO(data)), place, keep_rows)
    except PasswordError:
        raise IDATLabError("The workbook is protected by a password. Save a copy without one.") from None
    except CalamineError as error:
        if found := re.search(r"(\d+) cells requested", str(error)):
            limits.check_size(int(found[1]), limits.CELLS, "cells", "Delete any stray cells far from the table.")
        raise


def _read(book: CalamineWorkbook, place: TableLocation, keep_rows: bool) -> Sheet:
    """Unless one is named, the sheet is the only visible one that holds a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names, tables = [sheet.name for sheet in sheets], {}
    if place.sheet is None:
        visible = (book.get_sheet_by_name(s.name) for s in sheets if s.visible == SheetVisibleEnum.Visible)
        tables = {sheet.name: sheet for sheet in visible if sheet.height > 1 and sheet.width > (not keep_rows)}
        if not tables:
            raise IDATLabError("No sheet of the workbook holds a table. Choose a file with one row a visit.")
    name = choose_part(list(tables) or names, place.sheet, "sheet")
    others = [other for other in names if other != name and place.sheet is None]
    notes = [f"Not read, being hidden or no table: the sheets {listing(others)}."] if others else []
    text = _as_csv(tables.get(name) or book.get_sheet_by_name(name), notes)
    grid = read_grid(text, ",", f"the sheet {quote(name)}", place, keep_rows, notes)
    return replace(grid, separator="", choices=names)


def _as_csv(sheet: CalamineSheet, notes: list[str]) -> bytes:
    """So that titles, blank rows and footnotes are found as in a text file."""
    last_row, last_column = sheet.end or (0, 0)
    limits.check_table(last_row, last_column + 1)
    rows = sheet.to_python(skip_empty_area=False)
    tall = [
        (top, bottom, j) for (top, j), (bottom, right) in sheet.merged_cell_ranges or [] if j == right < last_column + 1
    ]
    for top, bottom, column in tall:
        for row in rows[top + 1 : bottom + 1]:
            row[column] = rows[top][column]
    if tall:
        notes.append("A cell merged over several rows was read on each of them.")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_text, row) for row in rows)
    return text.getvalue().replace("\0", "").replace("\r", "").encode()


def _text(cell: Any) -> str:
    return clock_text(cell.total_seconds()) if isinstance(cell, timedelta) else cell_text(cell)

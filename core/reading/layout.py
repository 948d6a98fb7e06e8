"""From a sheet to a table that has a column for each variable, and numbers for any times in its headers.

Two layouts need work. A *stacked* sheet holds all measurements in one column, and their variables' names in another.
A wide sheet with *dated headers*, such as ``bmi 2021-01-15``, has dates where ``assembly`` expects numbers.
"""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ..cohort.conventions import Conventions
from ..support import limits
from ..support.text import count, listing, number_label, quote
from .cells.column import BLANK_ROW, Column
from .cells.date_values import date_order, day_label, read_dates
from .cells.dates import DAY, HOUR, parse_dates
from .cells.values import read_labels
from .formats.sheet import Sheet
from .notes import Notes
from .table import Table

_DATED_HEADER = re.compile(
    r"(?P<stem>.*?)[\s_.X]*?"  # R puts an X before a name that starts with a digit
    r"(?P<date>(?<!\d)(?:"
    r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}"  # 2021-01-15, 15/1/21
    r"|\d\d?[- ]?[A-Za-z]{3}[- ]?\d{2,4}"  # 15JAN2021
    r"|(?:19|20)\d\d-(?:0[1-9]|1[0-2])"  # 2021-01
    r"|(?<![A-Za-z])[A-Z][a-z]{2}(?:-\d\d|[- ]\d{4})"  # Jan-21, Jan 2021
    r"|\d\d?:\d\d(?::\d\d)?"  # 08:30
    r"))( 00:00:00)?"
)


def arrange(
    sheet: Sheet, conventions: Conventions | None = None, usual: Conventions | None = None, is_second: bool = False
) -> Table:
    """The sheet's table. ``usual`` are the conventions of a model's training file. A second file stays as it is."""
    usual = usual or Conventions()
    conventions = (conventions or Conventions()).with_defaults_from(usual)
    table = Table.of(sheet, conventions, usual, is_second)
    if is_second:
        return table
    if conventions.names_from:
        return _unstacked(table)
    return _with_numbered_headers(table)


def _unstacked(table: Table) -> Table:
    """A stacked table with a column for each variable, which is blank on the rows of the other variables."""
    names_from = table.conventions.names_from or ""
    values_from = table.conventions.values_from or "value"
    names = table[table.require(names_from, role="the names of variables", remedy="Name one (--names-from).")]
    values = table[table.require(values_from, role="their values", remedy="Name one (--values-from).")]
    n_names = int((names.uses > 0).sum())
    limits.check_size(n_names, limits.VARIABLES, "variables", f"Check that {quote(names.name)} names them.")

    notes = Notes(table.notes)
    variable_of_row, variables = pd.factorize(read_labels(names, notes), sort=True)  # −1 where a row names none
    nameless = np.flatnonzero((variable_of_row < 0) & values.is_row_filled)
    if len(nameless):
        notes.tally("Left out, for want of a variable's name", values.name, len(nameless), values.row(nameless[0]))
    notes.add(f"Column {quote(names.name)} names {count(len(variables), 'variable')}: {listing(variables)}.")

    def rows_of(number: int) -> np.ndarray:
        return np.where(variable_of_row == number, np.arange(len(variable_of_row)), BLANK_ROW)

    columns = [column for column in table.columns if column not in (names, values)]
    taken = {column.name for column in columns}
    for number, variable in enumerate(variables):
        name = f"{variable} ({names.name})" if variable in taken else variable
        columns.append(values.at(partial(rows_of, number), name))
    return Table(tuple(columns), tuple(notes))


def _with_numbered_headers(table: Table) -> Table:
    """The table with headers such as ``bmi 2021-01-15`` turned into ``bmi_0``, in days since the earliest.

    Times of day become hours. A table without dated headers is returned as it is.
    """
    dated = _dated_headers(table)
    if not dated:
        return table
    dates = _as_column([header["date"] for header in dated.values()], table)
    notes = Notes(table.notes)
    seconds = read_dates(dates, notes)

    conventions = table.conventions
    if dates.cells.dates.is_clock[dates.code].all():
        unit = "hour"
        times = seconds / HOUR
        notes.add("The times of day in the headers were read as hours.")
    else:
        day_zero = float(seconds.min()) if conventions.day_zero is None else conventions.day_zero
        unit = "day"
        times = (seconds - day_zero) / DAY
        conventions = replace(conventions, day_zero=day_zero, dates=date_order(dates))
        notes.add(f"The dates in the headers were read as days since {day_label(day_zero)}.")

    names = table.names
    for (position, header), time in zip(dated.items(), times, strict=True):
        stem = header["stem"] or unit
        names[position] = f"{stem}_{number_label(time)}"
    columns = [
        replace(column, name=name, conventions=conventions) for column, name in zip(table.columns, names, strict=True)
    ]
    return Table(tuple(columns), tuple(notes))


def _dated_headers(table: Table) -> dict[int, re.Match[str]]:
    """The headers that end in a date or a time of day, by their column's position. Empty unless they are a series."""
    dated = {}
    for position, name in enumerate(table.names):
        header = _DATED_HEADER.fullmatch(name)
        if header:
            dated[position] = header
    # One dated header is enough where a model's training file had dated headers, and so set day zero.
    fewest_headers = 2 if table.conventions.day_zero is None else 1
    if len(dated) < fewest_headers:
        return {}
    written = pa.array([header["date"] for header in dated.values()], pa.string())
    return dated if parse_dates(written).readable.all() else {}


def _as_column(dates: list[str], table: Table) -> Column:
    """The headers' dates as a column, to be read and refused like any other. Messages cite the row of the headers."""
    header_rows = np.full(len(dates), table.sheet.rows[0] - 1)
    no_format = ""
    sheet = Sheet(["column names"], [pa.array(dates, pa.string())], header_rows, no_format)
    return Table.of(sheet, table.conventions, table.usual).columns[0]

"""From a sheet to a table with a column for each variable, and with times that are numbers in wide headers."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ..cohort.conventions import Conventions
from ..support import limits
from ..support.text import count, listing, number_label, quote
from .cells.dates import DAY, parse_dates
from .cells.values import date_order, day_label, read_dates, read_labels
from .formats.sheet import Sheet
from .notes import Notes
from .table import Table

_DATED_HEADER = re.compile(
    r"(.*?)[\s_.X]*?((?<!\d)(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ]?[A-Za-z]{3}[- ]?\d{2,4}"
    r"|(?:19|20)\d\d-(?:0[1-9]|1[0-2])|(?<![A-Za-z])[A-Z][a-z]{2}(?:-\d\d|[- ]\d{4})"
    r"|\d\d?:\d\d(?::\d\d)?))( 00:00:00)?"
)


def arrange(
    sheet: Sheet, conventions: Conventions | None = None, usual: Conventions | None = None, is_second: bool = False
) -> Table:
    """``usual`` are the conventions of a model's training file."""
    usual = usual or Conventions()
    conventions = (conventions or Conventions()).after(usual)
    table = Table.of(sheet, conventions, usual, is_second)
    if is_second:
        return table
    return _spread(table) if conventions.names_from else _date_headers(table)


def _spread(table: Table) -> Table:
    """Each variable that ``names_from`` lists becomes a column, blank on the rows of the others."""
    conventions, notes = table.conventions, Notes(table.notes)
    names = table[table.require(conventions.names_from or "", "the names of variables", "Name one (--names-from).")]
    values = table[table.require(conventions.values_from or "value", "their values", "Name one (--values-from).")]
    limits.check_size(
        int((names.uses > 0).sum()), limits.VARIABLES, "variables", f"Check that {quote(names.name)} names them."
    )
    variable, levels = pd.factorize(read_labels(names, notes), sort=True)
    if len(nameless := np.flatnonzero((variable < 0) & values.filled[values.code])):
        notes.tally("Left out, for want of a variable's name", values.name, len(nameless), values.row(nameless[0]))
    notes.add(f"Column {quote(names.name)} names {count(len(levels), 'variable')}: {listing(levels)}.")
    rest = [column for column in table.columns if column not in (names, values)]
    taken = {column.name for column in rest}

    def rows_of(number: int) -> np.ndarray:
        return np.where(variable == number, np.arange(len(variable)), -1)

    spread = [
        values.at(partial(rows_of, number), f"{level} ({names.name})" if level in taken else level)
        for number, level in enumerate(levels)
    ]
    return Table((*rest, *spread), tuple(notes))


def _date_headers(table: Table) -> Table:
    """Headers such as ``bmi 2021-01-15`` become ``bmi_0``, in days since the earliest. Times of day become hours."""
    found = {number: match for number, name in enumerate(table.names) if (match := _DATED_HEADER.fullmatch(name))}
    written, zero = pa.array([match[2] for match in found.values()], pa.string()), table.conventions.day_zero
    if len(found) < (2 if zero is None else 1) or not (dates := parse_dates(written)).readable.all():
        return table
    row, notes = np.full(len(found), table.sheet.rows[0] - 1), Notes(table.notes)
    headers = Table.of(Sheet(["column names"], [written], row, ""), table.conventions, table.columns[0].usual)
    seconds, conventions = read_dates(headers.columns[0], notes), table.conventions
    if dates.is_clock.all():
        unit, times = "hour", seconds / 3_600
        notes.add("The times of day in the headers were read as hours.")
    else:
        zero = float(seconds.min()) if zero is None else zero
        unit, times = "day", (seconds - zero) / DAY
        conventions = replace(conventions, day_zero=zero, dates=date_order(headers.columns[0]))
        notes.add(f"The dates in the headers were read as days since {day_label(zero)}.")
    names = {
        j: f"{match[1] or unit}_{number_label(time)}" for (j, match), time in zip(found.items(), times, strict=True)
    }
    columns = (replace(c, name=names.get(j, c.name), conventions=conventions) for j, c in enumerate(table.columns))
    return Table(tuple(columns), tuple(notes))

"""Time as a number, from columns that may hold dates."""

import re
from dataclasses import dataclass

import numpy as np

from ...support.errors import IDATLabError
from ...support.text import quote
from ..cells.column import Column
from ..cells.dates import DAY
from ..cells.values import day_label, read_dates, read_numbers
from ..notes import Notes
from ..table import Table
from .subjects import Subjects

FIRST_VISIT = "first-visit"
_DAY_NUMBERS = (10_000, 80_000)
"""Excel's, Stata's, SAS's and R's numbers for the days from about 1990 on lie between these."""


@dataclass(frozen=True)
class Clock:
    zero: np.ndarray | None = None
    """Each subject's time zero; None if times count as they stand."""
    zero_is_date: bool = False
    name: str | None = None
    """For the time axis, if the column's name does not serve."""

    def elapsed(self, column: Column, subject: np.ndarray, notes: Notes) -> np.ndarray:
        """For each row. Dates give days. Beside a zero that is a date, numbers are taken to count from it already."""
        values, is_date = _read(column, notes)
        if is_date and not self.zero_is_date:
            raise IDATLabError(
                f"Column {quote(column.name)} holds dates, but time zero is no date. "
                "Name a column with the date at which each subject's time starts (--origin)."
            )
        if self.zero_is_date and not is_date:
            if is_calendar(column):
                raise IDATLabError(
                    f"Column {quote(column.name)} holds dates as day numbers, which each program counts from another "
                    "day, and time zero is a date. Save both as dates."
                )
            notes.add(f"Column {quote(column.name)} holds numbers, which were taken to count from time zero already.")
        if self.zero is None or is_date != self.zero_is_date:
            return values
        return np.asarray((values - self.zero[subject]) / (DAY if is_date else 1))


def set_clock(table: Table, times: list[Column], since: str | None, subjects: Subjects, notes: Notes) -> Clock:
    """``times`` are the columns with the visits' times, and ``since`` is a column's name, ``FIRST_VISIT`` or None."""
    origin = table[since] if since and since != FIRST_VISIT else None
    if origin is not None:
        starts, is_date = _read(origin, notes)
        zero, since = _earliest([starts], subjects), origin.name
        if (differs := starts > zero[subjects.of_row]).any():
            raise IDATLabError(
                f"{origin.place(origin.row(differs.argmax()))}: subject "
                f"{quote(subjects.ids[subjects.of_row[differs.argmax()]])} has a second time zero. Give each one."
            )
    elif not times or not (since or any(map(is_calendar, times))):
        if times and times[0].usual.dated is None and _are_day_numbers(times[0]):
            notes.add(f"If {quote(times[0].name)} holds dates saved as numbers, count from the first visit (--origin).")
        return Clock()
    else:
        read = [_read(column, notes) for column in times]
        is_date, since = any(dated for _, dated in read), "first visit"
        zero = _earliest([values for values, _ in read], subjects)
    in_days = any(map(is_calendar, times))
    if in_days and times[0].usual.dated is False:
        notes.add("The model was fitted to times that were numbers, not dates. Check that their unit was days.")
    if in_days or not is_date:
        start = f"each subject's {since if origin is None else quote(since)}"
        known = zero[~np.isnan(zero)] if is_date else []
        span = f" ({day_label(min(known))} to {day_label(max(known))})" if len(known) else ""
        notes.add(f"Time is {'days' if in_days else 'counted'} since {start}{span}.")
    return Clock(zero, is_date, f"{'days' if in_days else 'time'} since {since}" if in_days or not is_date else None)


def _read(column: Column, notes: Notes) -> tuple[np.ndarray, bool]:
    """Numbers, hours, or dates in seconds; and whether they are dates."""
    if not column.is_dates:
        return read_numbers(column, notes, "Time must be a number or a date.", zero="baseline"), False
    seconds = read_dates(column, notes)
    if is_calendar(column):
        return seconds, True
    notes.add(f"The times in {quote(column.name)} were read as hours and minutes, and are counted in hours.")
    return seconds / 3_600, False


def is_calendar(column: Column) -> bool:
    if column.is_dates:
        return not column.cells.dates.is_clock[column.filled].all()
    return bool(column.usual.dated or re.search("date|datum|fecha", column.name.casefold())) and _are_day_numbers(
        column
    )


def _are_day_numbers(column: Column) -> bool:
    values = column.cells.numbers.point[column.filled]
    return bool(len(values) and _DAY_NUMBERS[0] < values.min() and values.max() < _DAY_NUMBERS[1])


def _earliest(columns: list[np.ndarray], subjects: Subjects) -> np.ndarray:
    earliest = np.full(len(subjects.ids), np.nan)
    np.fmin.at(earliest, subjects.of_row, np.fmin.reduce(columns))
    return earliest

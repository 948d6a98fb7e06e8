"""Time as a number, from columns that may hold dates.

A subject's *time zero* is the moment from which its times count: the value in an *origin* column, such as the date of
enrolment, or its first visit. Dates need a time zero, while for numbers it is optional. ``set_clock`` finds each
subject's time zero, and returns a ``Clock`` that converts both the times of visits and the end of follow-up.
"""

import re
from dataclasses import dataclass

import numpy as np

from ...support.errors import IDATLabError
from ...support.text import quote
from ..cells.column import Column
from ..cells.date_values import day_label, read_dates
from ..cells.dates import DAY, HOUR
from ..cells.time_words import MINUTES_IN
from ..cells.visit_labels import VisitLabels
from ..formats.cell_text import are_best_in_days
from ..formats.sheet import matches
from ..notes import Notes
from ..table import Table
from .subjects import Subjects

FIRST_VISIT = "first-visit"
"""The origin that stands for each subject's first visit, and not for a column."""

_DATE_WORDS = "date|datum|fecha"
_DAY_NUMBERS = (10_000, 80_000)
"""The range of the day numbers by which Excel, Stata, SAS and R store dates from about 1990 on."""


@dataclass(frozen=True)
class Clock:
    """The rule that turns a column of times or dates into the time since each subject's zero."""

    zero: np.ndarray | None = None
    """Each subject's time zero, in seconds if it is a date; None if times are used unchanged."""
    zero_is_date: bool = False
    name: str | None = None
    """The label of the time axis, or None to use the name of the time column."""
    unit: str | None = None
    """The unit of time, such as "day", if it is known. A column that shows another is converted to it."""

    def elapsed(self, column: Column, subject_of_row: np.ndarray, notes: Notes, of_visits: bool = True) -> np.ndarray:
        """Return each row's time since its subject's zero. Dates give days.

        If time zero is a date and the column holds numbers, they are assumed to count from time zero already.
        """
        times, are_dates = _read_times(column, self.unit, notes, of_visits)
        if are_dates and not self.zero_is_date:
            raise IDATLabError(
                f"Column {quote(column.name)} holds dates, but time zero is no date. "
                "Name a column with the date at which each subject's time starts (--origin)."
            )
        if self.zero_is_date and not are_dates:
            if is_calendar(column):
                raise IDATLabError(
                    f"Column {quote(column.name)} holds dates as day numbers, which each program counts from another "
                    "day, and time zero is a date. Save both as dates."
                )
            notes.add(f"Column {quote(column.name)} holds numbers, which were taken to count from time zero already.")
            return times
        if self.zero is None:
            return times
        since_zero = times - self.zero[subject_of_row]
        return since_zero / DAY if are_dates else since_zero


def set_clock(table: Table, time_columns: list[Column], origin: str | None, subjects: Subjects, notes: Notes) -> Clock:
    """Return the clock for the columns with the visits' times, and note what it counts from.

    ``origin`` is a column's name, ``FIRST_VISIT`` or None. With None, dates count from the first visit, and numbers
    are used unchanged.
    """
    in_days = any(is_calendar(column) for column in time_columns)
    unit = "day" if in_days else _unit_of_visits(time_columns)
    zero_column = origin_column(table, origin)
    if zero_column is not None:
        zero, zero_is_date = _zero_from_column(zero_column, unit, subjects, notes)
        zero_name = zero_column.name
        zero_in_note = quote(zero_name)
    elif time_columns and (origin == FIRST_VISIT or in_days):
        zero, zero_is_date = _zero_at_first_visit(time_columns, unit, subjects, notes)
        zero_name = "first visit"
        zero_in_note = zero_name
    else:
        if time_columns:
            _note_possible_dates(time_columns[0], notes)
        return Clock(unit=unit)

    if zero_is_date and not in_days:  # the visits' times are numbers, which count from that date already
        return Clock(zero, zero_is_date, unit=unit)
    if not in_days:
        notes.add(f"Time is counted since each subject's {zero_in_note}.")
        return Clock(zero, zero_is_date, name=f"time since {zero_name}", unit=unit)
    if time_columns[0].usual.dated is False:  # it is None unless the file is for a fitted model
        notes.add("The model was fitted to times that were numbers, not dates. Check that their unit was days.")
    span = _span_of_dates(zero) if zero_is_date else ""
    notes.add(f"Time is days since each subject's {zero_in_note}{span}.")
    return Clock(zero, zero_is_date, name=f"days since {zero_name}", unit=unit)


def origin_column(table: Table, origin: str | None) -> Column | None:
    """Return the column with each subject's time zero, or None if the origin is not a column."""
    if not origin or origin == FIRST_VISIT:
        return None
    return table[origin]


def is_calendar(column: Column) -> bool:
    """Return whether a column holds days of the calendar, written as dates or as a program's day numbers.

    Day numbers count only if the column's name has a word for "date", or if a model's training file had dates.
    """
    if column.is_dates:
        return not column.is_clock
    should_be_dates = column.usual.dated or re.search(_DATE_WORDS, column.name.casefold()) is not None
    return should_be_dates and _could_be_day_numbers(column)


def _could_be_day_numbers(column: Column) -> bool:
    numbers = column.cells.numbers.point[column.filled]
    if len(numbers) == 0:
        return False
    lowest, highest = _DAY_NUMBERS
    return bool(lowest < numbers.min() and numbers.max() < highest)


def _note_possible_dates(column: Column, notes: Notes) -> None:
    """Point out times that could be day numbers, unless a model's training file shows whether times are dates."""
    if column.usual.dated is None and _could_be_day_numbers(column):
        notes.add(f"If {quote(column.name)} holds dates saved as numbers, count from the first visit (--origin).")


def _unit_of_visits(time_columns: list[Column]) -> str | None:
    """Return the unit of a model's training file, or else the first that one of the columns shows."""
    for column in time_columns:
        usual = column.usual
        if usual.dated or (not usual.time_unit and _is_printed_with_days(column)):
            return "day"
        unit = usual.time_unit or _unit_shown_by(column)
        if unit is not None:
            return unit
    return None


def _is_printed_with_days(column: Column) -> bool:
    """Return whether cells such as ``10 days 04:00:00`` were saved from lengths of time that are read in days."""
    if not column.is_clock or not matches(column.cells.text.filter(column.filled), ".*day.*").any():
        return False
    seconds = read_dates(column, Notes())
    return are_best_in_days(seconds[~np.isnan(seconds)] / DAY)


def _unit_shown_by(column: Column) -> str | None:
    """Return the unit of a column of times that are no dates, if its format or its labels show one."""
    if column.is_dates:
        return "hour" if column.filled.any() else None
    if column.cells.name in column.cells.file.sheet.in_days:
        return "day"
    return VisitLabels(column).unit


def _read_times(column: Column, unit: str | None, notes: Notes, of_visits: bool = True) -> tuple[np.ndarray, bool]:
    """Return each row's time, and whether the times are dates. Dates are in seconds, and other times in ``unit``."""
    if column.is_days:
        return read_dates(column, notes), True
    factor = 1.0
    own_unit = _unit_shown_by(column)
    if unit is not None and own_unit is not None and own_unit != unit:
        factor = MINUTES_IN[own_unit] / MINUTES_IN[unit]
        notes.add(f"The {own_unit}s in {quote(column.name)} were converted to {unit}s, the cohort's unit of time.")
    if not column.is_dates:
        return VisitLabels(column, numbers_are_labels=of_visits).read(notes, factor), False
    if factor == 1:
        notes.add(f"The times in {quote(column.name)} were read as hours and minutes, and are counted in hours.")
    return read_dates(column, notes) / (HOUR / factor), False


def _zero_from_column(column: Column, unit: str | None, subjects: Subjects, notes: Notes) -> tuple[np.ndarray, bool]:
    """Return each subject's value in the origin column, and whether they are dates. A second value is refused."""
    zero_of_row, are_dates = _read_times(column, unit, notes, of_visits=False)
    zero = _earliest_by_subject(zero_of_row, subjects)
    disagrees = zero_of_row > zero[subjects.of_row]
    if disagrees.any():
        position = disagrees.argmax()
        subject = subjects.ids[subjects.of_row[position]]
        raise IDATLabError(
            f"{column.place(column.row(position))}: subject {quote(subject)} has a second time zero. Give each one."
        )
    return zero, are_dates


def _zero_at_first_visit(
    time_columns: list[Column], unit: str | None, subjects: Subjects, notes: Notes
) -> tuple[np.ndarray, bool]:
    """Return each subject's earliest time in any of the columns, and whether any of them holds dates."""
    earliest_of_row = np.full(len(subjects.of_row), np.nan)
    any_dates = False
    for column in time_columns:
        times, are_dates = _read_times(column, unit, notes)
        earliest_of_row = np.fmin(earliest_of_row, times)
        any_dates |= are_dates
    return _earliest_by_subject(earliest_of_row, subjects), any_dates


def _earliest_by_subject(time_of_row: np.ndarray, subjects: Subjects) -> np.ndarray:
    """Return each subject's earliest time, or NaN if none of its rows has one."""
    earliest = np.full(len(subjects.ids), np.nan)
    np.fmin.at(earliest, subjects.of_row, time_of_row)
    return earliest


def _span_of_dates(seconds: np.ndarray) -> str:
    """Return text such as `` (2020-01-01 to 2021-06-30)`` to follow a noun, or nothing if no date is known."""
    known = seconds[~np.isnan(seconds)]
    if len(known) == 0:
        return ""
    return f" ({day_label(known.min())} to {day_label(known.max())})"

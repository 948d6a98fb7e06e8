"""A visit's date and its time of day in two columns, and other dates that stand beside the chosen time.

A time of day alone would put March before January, and a date alone merges a day's visits. But a clock may also show
the hours since a dose, which need no date. So the two are joined only when the user says so, with ``time_with``.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...cohort.conventions import ALONE
from ...support.errors import Choice, IDATLabError, Undecided
from ...support.text import listing, quote
from ..cells.column import Column
from ..cells.date_values import read_dates
from ..cells.dates import DAY, HOUR, MINUTE
from ..cells.source import Cells
from ..cells.values import read_numbers
from ..formats.cell_text import clock_column_text
from ..formats.sheet import matches
from ..notes import Notes
from ..table import Table
from .subjects import Subjects

_DAY_NUMBER_NAME = re.compile(r"(?:(?:study|visit)[ _.]?)?day|ady", re.IGNORECASE)
_CLOCK_IN_DIGITS = r"(?:[01]?\d|2[0-4])?[0-5]?\d"
"""A time of day without its colon, such as 0830, from which a spreadsheet may have taken the leading zeros."""


def whole_time(table: Table, time: Column) -> Column:
    """Return the time column or, if the user has named its other half, a column of the two together."""
    other = _other_half(table)
    if other is None:
        return time
    day, clock = _as_day_and_clock(time, other)
    seconds = _start_of_day(day, Notes()) + np.nan_to_num(_seconds_of_day(clock, Notes()))

    # The result stands in the sheet's rows, so that messages can cite them.
    in_sheet = np.full(len(time.cells.written), np.nan)
    in_sheet[time.places] = seconds
    if day.is_dates:
        moments = pa.array(np.nan_to_num(1_000 * in_sheet).round().astype(np.int64), mask=np.isnan(in_sheet))
        written = moments.cast(pa.timestamp("ms")).cast(pa.string()).fill_null("")
    else:
        written = clock_column_text(in_sheet)
    written = pc.replace_substring_regex(written, r"\.000$", "")
    return replace(time, cells=Cells(time.cells.name, written, time.cells.file))


def _other_half(table: Table) -> Column | None:
    name = table.conventions.joined_column
    if name is None:
        return None
    return table[table.require(name, "the rest of the time", f"Name one of those, or {ALONE} (--time-with).")]


def _are_all(column: Column, pattern: str) -> bool:
    return bool(matches(column.cells.text.filter(column.filled), pattern).all())


def _as_day_and_clock(time: Column, other: Column) -> tuple[Column, Column]:
    """Return the column of dates or numbered days, and that of the time of day."""
    for day, clock in ((other, time), (time, other)):
        has_clock = clock.is_clock or not clock.filled.any()
        if day.is_days and (has_clock or _are_all(clock, _CLOCK_IN_DIGITS)):
            return day, clock
        if has_clock and _are_all(day, r"-?\d+(?:\.0+)?"):
            return day, clock
    raise IDATLabError(
        f"{quote(time.name)} and {quote(other.name)} are not a day and a time of day, so they cannot be joined "
        "(--time-with)."
    )


def _start_of_day(day: Column, notes: Notes) -> np.ndarray:
    """Return the start of each row's day, in seconds."""
    if not day.is_dates:
        return DAY * read_numbers(day, notes, are_times=True)
    seconds = read_dates(day, notes)
    # Dates that were stored as midnight in a time zone have one time of day in UTC, or two with summer time.
    are_midnights = len(np.unique(seconds[day.is_row_filled] % DAY)) <= 2
    whole_days = np.round(seconds / DAY) if are_midnights else np.floor(seconds / DAY)
    return np.asarray(DAY * whole_days)


def _seconds_of_day(clock: Column, notes: Notes) -> np.ndarray:
    if clock.is_clock:
        return read_dates(clock, notes)
    hours, minutes = np.divmod(read_numbers(clock, notes, are_times=True), 100)
    return np.asarray(HOUR * hours + MINUTE * minutes)


def _is_time_of_day(column: Column) -> bool:
    """Return whether a column holds a clock's times within one day, perhaps as four digits such as 0830."""
    if column.is_clock:
        return bool(np.nanmax(read_dates(column, Notes()), initial=0) <= DAY)
    has_leading_zero = pc.any(pc.starts_with(column.cells.text, "0")).as_py()
    return bool(has_leading_zero) and _are_all(column, r"(?:[01]\d|2[0-4])[0-5]\d")


def account_for_dates(table: Table, time_name: str, unused: set[str], subjects: Subjects, notes: Notes) -> None:
    """Say how a day and a clock were joined, or else point out the unused days and clocks that could be the time."""
    time = table[time_name]
    other = _other_half(table)
    if other is not None:
        _note_joining(*_as_day_and_clock(time, other), notes)
        return
    if table.conventions.time_with or time.usual.is_of_a_model:
        return

    candidates = [column for column in table.columns if column.name in unused]
    dated = [column for column in candidates if column.name in time.cells.file.with_dates and column.is_dates]
    days = [column for column in dated if column.is_days and _varies_within(subjects.of_row, column)]
    if _is_time_of_day(time):
        numbered = [column for column in candidates if time.is_clock and _DAY_NUMBER_NAME.fullmatch(column.name)]
        days += [column for column in numbered if _varies_within(subjects.of_row, column)]
        if days:
            raise _question_of_days(time, days, subjects)
        _note_midnight(time, subjects, notes)

    if time.is_days or _DAY_NUMBER_NAME.fullmatch(time.name):
        visit_of_row = subjects.of_row * len(time.uses) + time.code
        for clock in dated:
            if clock.is_clock and _varies_within(visit_of_row, clock):
                notes.doubt(
                    f"{quote(clock.name)} tells apart rows of the same date, which are otherwise one visit. If it is "
                    "their time of day, join it to the date (--time-with).",
                    [_joining(clock), _alone(time)],
                )
    if days:
        notes.add(
            f"Time is {quote(time.name)}, and not the dates in {listing([day.name for day in days], 3, 'or')}. "
            "If those say better when the visits were, make one the time (--time)."
        )


def _note_midnight(clock: Column, subjects: Subjects, notes: Notes) -> None:
    """Warn if a subject's rows go from the evening to the early morning, which is then read as the earlier time."""
    falls = np.diff(_seconds_of_day(clock, Notes())) < -DAY / 2
    passes_midnight = falls & (np.diff(subjects.of_row) == 0)
    if passes_midnight.any():
        position = passes_midnight.argmax() + 1
        notes.doubt(
            f"{clock.place(clock.row(position))}: {quote(clock.written(position))} was read as earlier than the row "
            "above. If it is on the next day, add a column of days, and join it to the time (--time-with)."
        )


def _note_joining(day: Column, clock: Column, notes: Notes) -> None:
    _start_of_day(day, notes)  # for its notes
    _seconds_of_day(clock, notes)
    notes.add(f"Each visit's time is its date in {quote(day.name)} with its time of day in {quote(clock.name)}.")
    lacks_clock = np.flatnonzero(day.is_row_filled & ~clock.is_row_filled)
    if len(lacks_clock):
        notes.tally("Blank, and so the start of the day", clock.name, len(lacks_clock), day.row(lacks_clock[0]))


def _differs_from_first(group: np.ndarray, column: Column) -> np.ndarray:
    """Return a mask of the filled rows whose text is not that of the first filled row in their group."""
    rows = np.flatnonzero(column.is_row_filled)
    _, first, group_of_row = np.unique(group[rows], return_index=True, return_inverse=True)
    differs = np.zeros(len(group), dtype=bool)
    differs[rows] = column.code[rows] != column.code[rows[first]][group_of_row]
    return differs


def _varies_within(group: np.ndarray, column: Column) -> bool:
    return bool(_differs_from_first(group, column).any())


def _question_of_days(clock: Column, days: list[Column], subjects: Subjects) -> Undecided:
    day = days[0]
    row = day.row(_differs_from_first(subjects.of_row, day).argmax())
    return Undecided(
        f"{day.place(row)}: the date changes within a subject, but {quote(clock.name)} holds only the time of day. "
        f"Name {quote(day.name)} to take the two together, or {ALONE} if the time of day is all that counts "
        "(--time-with).",
        *map(_joining, days),
        _alone(clock),
    )


def _joining(other: Column) -> Choice:
    return Choice(f"Join it with {quote(other.name)}", "time_with", other.name)


def _alone(time: Column) -> Choice:
    return Choice(f"Use {quote(time.name)} alone", "time_with", ALONE)

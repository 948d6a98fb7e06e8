"""A visit's date and its time of day in two columns, and other dates that stand beside the chosen time.

A time of day alone would put March before January, and a date alone merges a day's visits. But a clock may also show
the hours since a dose, which need no date. So the two are joined only when the user says so, with ``time_with``.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...cohort.conventions import ALONE
from ...support.errors import Choice, IDATLabError, Undecided
from ...support.text import listing, quote
from ..cells.column import Column
from ..cells.date_values import read_dates
from ..cells.dates import DAY
from ..cells.source import Cells
from ..notes import Notes
from ..table import Table
from .subjects import Subjects


def whole_time(table: Table, time: Column) -> Column:
    """Return the time column or, if the user has named its other half, a column of the two together."""
    other = _other_half(table)
    if other is None:
        return time
    day, clock = _as_day_and_clock(time, other)
    moments_of_day = read_dates(day, Notes())
    # Dates that were stored as midnight in a time zone have one time of day in UTC, or two with summer time.
    are_midnights = len(np.unique(moments_of_day[day.is_row_filled] % DAY)) <= 2
    start_of_day = DAY * (np.round if are_midnights else np.floor)(moments_of_day / DAY)
    seconds = start_of_day + np.nan_to_num(read_dates(clock, Notes()))
    is_known = ~np.isnan(seconds)

    # The result stands in the sheet's rows, so that messages can cite them.
    milliseconds = np.zeros(len(time.cells.written), dtype=np.int64)
    is_written = np.zeros(len(milliseconds), dtype=bool)
    milliseconds[time.places[is_known]] = np.round(1_000 * seconds[is_known])
    is_written[time.places[is_known]] = True
    moments = pa.array(milliseconds, pa.timestamp("ms"), mask=~is_written).cast(pa.string())
    written = pc.replace_substring_regex(moments, r"\.000$", "").fill_null("")
    return replace(time, cells=Cells(time.cells.name, written, time.cells.file))


def _other_half(table: Table) -> Column | None:
    name = table.conventions.time_with
    if name is None or name.casefold() == ALONE:
        return None
    return table[table.require(name, "the rest of the time", f"Name one of those, or {ALONE} (--time-with).")]


def _as_day_and_clock(time: Column, other: Column) -> tuple[Column, Column]:
    day, clock = (other, time) if time.is_clock or not time.filled.any() else (time, other)
    has_clock = clock.is_clock or not clock.filled.any()
    if not has_clock or not day.is_dates or day.is_clock:
        raise IDATLabError(
            f"{quote(time.name)} and {quote(other.name)} are not a date and a time of day, so they cannot be joined "
            "(--time-with)."
        )
    return day, clock


def account_for_dates(table: Table, time_name: str, unused: list[str], subjects: Subjects, notes: Notes) -> None:
    """Say how a date and a clock were joined, or else point out the unused dates and clocks that could be the time."""
    time = table[time_name]
    other = _other_half(table)
    if other is not None:
        _note_joining(*_as_day_and_clock(time, other), notes)
        return
    if table.conventions.time_with or time.usual.is_of_a_model:
        return

    candidates = set(unused).intersection(time.cells.file.with_dates)
    dated = [column for column in table.columns if column.name in candidates and column.is_dates]
    varying = [column for column in dated if _varies_within(subjects.of_row, column)]
    days = [column for column in varying if not column.is_clock]
    clocks = [column for column in varying if column.is_clock]
    if days and time.is_clock and np.nanmax(read_dates(time, Notes())) <= DAY:
        raise _question_of_days(time, days, subjects)

    if time.is_dates and not time.is_clock:
        visit_of_row = subjects.of_row * len(time.uses) + time.code
        for clock in clocks:
            if _varies_within(visit_of_row, clock):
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


def _note_joining(day: Column, clock: Column, notes: Notes) -> None:
    read_dates(day, notes)  # for its notes
    read_dates(clock, notes)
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

"""The dates in a column's rows. Their order of day and month is settled as ``values`` settles a decimal mark."""

import numpy as np

from ...support.errors import Undecided
from ...support.text import count, quote
from ..notes import Notes
from .column import Cell, Column
from .dates import DAY

_MAX_CELLS_LISTED = 5
"""The maximum number of partial dates that a warning lists, and offers to read as missing."""


def read_dates(column: Column, notes: Notes) -> np.ndarray:
    """Each row's seconds since 1970, or since midnight if there are only times of day. NaN where it is missing."""
    dates = column.cells.dates
    order = date_order(column)
    seconds = np.where(column.filled, dates.seconds[order or "day-first"], np.nan)
    _check_dates(column, seconds, order)

    column.note_declared(notes)
    _warn_of_partial_dates(column, seconds, notes)
    if order:
        notes.add(f"Dates were read {order.replace('-', ' ')}.")
        if (column.filled & dates.is_certain).any():
            notes.add(
                f"Column {quote(column.name)} writes dates in two ways. If a spreadsheet converted only some of them, "
                "check that it has not swapped their day and month."
            )
    if (column.filled & dates.has_short_year).any():
        first_year = day_label(seconds[column.filled].min())[:4]
        last_year = day_label(seconds[column.filled].max())[:4]
        notes.add(f"Years in {quote(column.name)} have two digits, and were read as from {first_year} to {last_year}.")
    return seconds[column.code]


def _check_dates(column: Column, seconds: np.ndarray, order: str | None) -> None:
    """Refuse cells that could not be read, times of day among dates, and dates among times of day."""
    dates = column.cells.dates
    is_mostly_clock = 2 * column.uses[column.filled & dates.is_clock].sum() > column.uses[column.filled].sum()
    is_wrong = column.filled & (np.isnan(seconds) | (dates.is_clock != is_mostly_clock))
    if not is_wrong.any():
        return
    if is_mostly_clock:
        raise column.refusal(is_wrong, "a time of day")
    first_wrong = column.code[column.first_position(is_wrong)]
    if order and dates.readable[first_wrong]:
        raise column.refusal(is_wrong, f"a {order} date")
    raise column.refusal(is_wrong, "a date")


def _warn_of_partial_dates(column: Column, seconds: np.ndarray, notes: Notes) -> None:
    """Warn of months and other periods among full dates. Their day is not known, and may change the order of rows."""
    is_period = column.cells.dates.is_period
    is_partial = column.filled & is_period
    has_full_dates = (column.filled & ~is_period).any()
    if not is_partial.any() or not has_full_dates:
        return
    positions = np.flatnonzero(is_partial[column.code])
    _, once_each = np.unique(column.places[positions], return_index=True)  # a second file's cell can be on many rows
    cells = [Cell(column, position) for position in positions[once_each[:_MAX_CELLS_LISTED]]]

    listed = ", ".join(f"{quote(cell.text)} in {column.row_label(column.row(cell.position))}" for cell in cells)
    if len(once_each) > len(cells):
        listed += f" and {len(once_each) - len(cells):,} more"
    assumed_day = day_label(seconds[column.code[cells[0].position]])
    notes.doubt(
        f"Column {quote(column.cells.name)} has {count(len(once_each), 'date')} without a day, among full dates: "
        f"{listed}. The first possible day was assumed, so {quote(cells[0].text)} is {assumed_day}. "
        "Complete such dates, or read them as missing (--missing).",
        [cell.as_missing() for cell in cells],
    )


def date_order(column: Column) -> str | None:
    """The order of day, month and year, or None if it makes no difference. If nothing shows it, the user is asked."""
    dates = column.cells.dates
    needs_order = column.filled & dates.readable & ~dates.is_certain & ~dates.is_clock
    if not needs_order.any():
        return None
    if column.conventions.dates:
        return column.conventions.dates
    orders = dates.best_orders(needs_order)
    if len(orders) == 1:
        return orders[0]
    for hint in (column.cells.file.date_order, column.usual.dates):
        if hint in orders:
            return hint

    first_reading = dates.seconds[orders[0]]
    readings_differ = np.any([dates.seconds[order] != first_reading for order in orders], axis=0)
    is_in_doubt = needs_order & readings_differ
    if not is_in_doubt.any():
        return None
    raise _question_of_order(column, is_in_doubt, orders)


def _question_of_order(column: Column, texts: np.ndarray, orders: list[str]) -> Undecided:
    """The error that asks for the order of dates, with what the first of these texts means in each of ``orders``."""
    first = column.code[column.first_position(texts)]
    readings = [column.cells.dates.seconds[order][first] for order in orders]
    if np.isnan(readings).any():
        return column.question(texts, "has its day and month in another order than other dates.", "dates")
    days = " or ".join(day_label(seconds) for seconds in readings)
    return column.question(texts, f"can be {days}.", "dates", answers=orders)


def day_label(seconds: float) -> str:
    """The day that is this many seconds after 1970 began, written as ``2021-01-15``."""
    return str(np.datetime64(int(seconds // DAY), "D"))

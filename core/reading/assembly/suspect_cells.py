"""Notes and errors on the cells that a user should check: outlying values, and values that have no logarithm.

A *wild* value lies far beyond all others, as a typing error does. The *suspect* values are the wild ones, and a larger
group if a much wider gap separates it from the rest. ``cohort/wild.py`` defines both. Measurements, outcomes and
covariates are reported if they are suspect, and dates and times only if they are wild.

Values are checked after they have been sorted and merged, so a *finder* maps each back to its cells in the file.
"""

from collections.abc import Callable

import numpy as np

from ...cohort.recipe import Task
from ...cohort.wild import is_outside, is_suspect, is_wild, ordinary_times
from ...support.errors import Undecided
from ...support.text import count, quote
from ..cells.column import Cell, Column
from ..cells.date_values import read_dates
from ..notes import Notes
from .occasions import time_columns_of
from .visits import Visits

_MAX_CELLS_LISTED = 5

Finder = Callable[[int], list[Cell]]
"""A function from a position in an array of values to the cells that the value came from."""


def value_finder(visits: Visits, variable: str) -> Finder:
    """Return the finder for a variable's values, one per visit."""
    return lambda visit: visits.cells_of(visit, variable)


def time_finder(visits: Visits) -> Finder:
    """Return the finder for the visits' times."""
    return lambda visit: visits.cells_of(visit, variable=None)


def row_finder(column: Column) -> Finder:
    """Return the finder for a column's values, one per row."""
    return lambda row: [Cell(column, row)]


def subject_finder(visits: Visits, column: Column) -> Finder:
    """Return the finder for a column's values, one per subject. It gives the subject's earliest cell that is filled."""

    def find_cells(subject: int) -> list[Cell]:
        rows = np.flatnonzero((visits.subject_of_row == subject) & column.is_row_filled)
        rows_by_time = rows[np.argsort(visits.time_of_row[rows], kind="stable")]
        return [Cell(column, rows_by_time[0])]

    return find_cells


def note_wild(values: np.ndarray, find_cells: Finder, plural: str, notes: Notes) -> None:
    """Warn of the suspect values, which include the wild ones. ``plural`` says what they are, such as "outcomes"."""
    _note_far(np.flatnonzero(is_suspect(values)), find_cells, plural, notes)


def note_wild_visits(visits: Visits, task: Task, origin: Column | None, notes: Notes) -> None:
    """Warn of the visits' wild times and values. ``origin`` is the column with each subject's time zero, if any.

    A variable whose logarithm is used is judged on that scale.
    """
    # Dates are judged as written first: one that is a century early makes its subject's other visits look late.
    has_wild_date = _note_wild_dates(visits, notes)
    _note_wild_times(visits, origin, has_wild_date, notes)
    for name, values in visits.values.items():
        is_logged = name in task.log_inputs or (task.log_outcome and name == task.variable)
        if is_logged:
            values = np.log(np.where(values > 0, values, np.nan))
        note_wild(values, value_finder(visits, name), "values", notes)


def refuse_without_logarithm(has_no_logarithm: np.ndarray, find_cells: Finder, name: str) -> None:
    """Refuse the values that the mask marks: those of zero or less, among those whose logarithm the task takes."""
    if not has_no_logarithm.any():
        return
    description, cells = _first_cells(np.flatnonzero(has_no_logarithm), find_cells)
    distinct_choices = dict.fromkeys(cell.as_missing() for cell in cells)
    n_values = int(has_no_logarithm.sum())
    raise Undecided(
        f"{quote(name)} has {count(n_values, 'value')} of zero or less, with no logarithm: {description}. "
        "Turn its log transform off, correct the file, or declare a code for missing (--missing).",
        *distinct_choices,
    )


def note_without_logarithm(has_no_logarithm: np.ndarray, find_cells: Finder, name: str, notes: Notes) -> None:
    """Note the values of zero or less in a file to predict, where the model's log transform cannot be turned off."""
    if has_no_logarithm.any():
        description, _ = _first_cells(np.flatnonzero(has_no_logarithm), find_cells)
        notes.add(f"{without_logarithm(name, has_no_logarithm)}: {description}.")


def without_logarithm(name: str, has_no_logarithm: np.ndarray) -> str:
    """Return the start of a note on the values that a model cannot use."""
    values = count(int(has_no_logarithm.sum()), "value")
    return f"The model takes the logarithm of {quote(name)}, so it goes without {values} of zero or less"


def _note_wild_dates(visits: Visits, notes: Notes) -> np.ndarray:
    """Warn of the visits' dates that lie far from all others, and return a mask of the subjects that have one."""
    has_wild_date = np.zeros(len(visits.ids), dtype=bool)
    date_columns = [column for column in time_columns_of(visits.occasions) if column.is_dates]
    if not date_columns:
        return has_wild_date
    n_rows = len(visits.subject_of_row)
    discarded_notes = Notes()  # these dates were read before, and the notes on them were added then
    dates = np.concatenate([read_dates(column, discarded_notes) for column in date_columns])  # (columns × rows,)
    wild_positions = np.flatnonzero(is_wild(dates))

    def find_cells(position: int) -> list[Cell]:
        column, row = divmod(position, n_rows)
        return [Cell(date_columns[column], row)]

    _note_far(wild_positions, find_cells, "dates", notes)
    has_wild_date[visits.subject_of_row[wild_positions % n_rows]] = True
    return has_wild_date


def _note_wild_times(visits: Visits, origin: Column | None, has_wild_date: np.ndarray, notes: Notes) -> None:
    """Warn of the times that lie far from all others, unless a subject's wild date has explained them."""
    if len(visits.time) == 0:
        return
    is_far = is_outside(visits.time, ordinary_times(visits.time, visits.subject))  # (visits,)
    is_explained = has_wild_date.copy()  # (subjects,)
    if origin is not None:
        # Where all of a subject's times are far, the error is more likely in its time zero, which they share.
        subjects_all_far = np.setdiff1d(visits.subject[is_far], visits.subject[~is_far])
        unexplained = subjects_all_far[~is_explained[subjects_all_far]]
        _note_far(unexplained, subject_finder(visits, origin), "times zero", notes)
        is_explained[subjects_all_far] = True
    far_visits = np.flatnonzero(is_far & ~is_explained[visits.subject])
    _note_far(far_visits, time_finder(visits), "times", notes)


def _note_far(positions: np.ndarray, find_cells: Finder, plural: str, notes: Notes) -> None:
    """Warn of the values at these positions, if there are any, and offer to read their cells as missing."""
    description, cells = _first_cells(positions, find_cells)
    choices = [cell.as_missing() for cell in cells]
    # A likely code for missing, such as -999, has a note of its own, which offers that choice already.
    new_choices = [choice for choice in choices if not notes.offers(choice)]
    if new_choices:
        notes.doubt(
            f"Far from all other {plural}, and perhaps a slip: {description}. "
            f"If so, correct the file, or read it as missing by the code {quote(choices[0].value)} (--missing).",
            choices,
        )


def _first_cells(positions: np.ndarray, find_cells: Finder) -> tuple[str, list[Cell]]:
    """Return a description of the first few cells behind the values at these positions, and those cells."""
    cells = []
    for position in positions[:_MAX_CELLS_LISTED]:
        cells += find_cells(int(position))
    cells = cells[:_MAX_CELLS_LISTED]
    descriptions = [cell.describe() for cell in cells]
    if len(positions) > _MAX_CELLS_LISTED:
        descriptions.append(f"and {len(positions) - _MAX_CELLS_LISTED:,} more")
    return "; ".join(descriptions), cells

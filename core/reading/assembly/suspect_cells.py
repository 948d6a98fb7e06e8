"""Naming the cells that a user should look at: wild ones, and those that have no logarithm."""

from collections.abc import Callable

import numpy as np

from ...cohort.recipe import Task
from ...cohort.wild import is_outside, is_suspect, is_wild, ordinary_times
from ...support.errors import Undecided
from ...support.text import count, quote
from ..cells.column import Cell, Column
from ..cells.values import read_dates
from ..notes import Notes
from .visits import Visits

_MOST_NAMED = 5

Finder = Callable[[int], list[Cell]]
"""From a position in an array of values, the cells that the value came from."""


def note_wild(values: np.ndarray, find: Finder, things: str, notes: Notes) -> None:
    """``things`` is what the values are, such as "times"."""
    _note_far(np.flatnonzero(is_suspect(values)), find, things, notes)


def note_wild_visits(visits: Visits, task: Task, origin: Column | None, notes: Notes) -> None:
    """``origin`` holds each subject's time zero. A variable whose logarithm is used is judged on that scale."""
    _note_wild_times(visits, origin, notes)
    for name, values in visits.values.items():
        if name in task.log_inputs or (task.log_outcome and name == task.variable):
            values = np.log(np.where(values > 0, values, np.nan))
        note_wild(values, finder_of(visits, name), "values", notes)


def finder_of(visits: Visits, variable: str | None) -> Finder:
    """For the visits' values of a variable or, with None, for their times."""
    return lambda visit: visits.cells_of(visit, variable)


def row_finder(column: Column) -> Finder:
    """For a column's values, one a row."""
    return lambda row: [Cell(column, row)]


def subject_finder(visits: Visits, column: Column) -> Finder:
    """For a column with one value a subject: the cell on the subject's earliest row that has one."""

    def find(subject: int) -> list[Cell]:
        rows = np.flatnonzero((visits.subject_of_row == subject) & column.filled[column.code])
        return [Cell(column, rows[np.argsort(visits.time_of_row[rows], kind="stable")[0]])]

    return find


def refuse_without_logarithm(is_bad: np.ndarray, find: Finder, name: str) -> None:
    """``is_bad`` marks the values of zero or less among those whose logarithm the task takes."""
    if is_bad.any():
        places, cells = _named(np.flatnonzero(is_bad), find)
        raise Undecided(
            f"{quote(name)} has {count(int(is_bad.sum()), 'value')} of zero or less, with no logarithm: {places}. "
            "Turn its log transform off, correct the file, or declare a code for missing (--missing).",
            *dict.fromkeys(cell.as_missing() for cell in cells),
        )


def note_without_logarithm(is_bad: np.ndarray, find: Finder, name: str, notes: Notes) -> None:
    """For a file to be predicted, where the model has settled that the logarithm is taken."""
    if is_bad.any():
        places, _ = _named(np.flatnonzero(is_bad), find)
        notes.add(f"{without_logarithm(name, is_bad)}: {places}.")


def without_logarithm(name: str, is_bad: np.ndarray) -> str:
    """The start of a note on the values that a model cannot use."""
    values = count(int(is_bad.sum()), "value")
    return f"The model takes the logarithm of {quote(name)}, so it goes without {values} of zero or less"


def _note_wild_times(visits: Visits, origin: Column | None, notes: Notes) -> None:
    """Dates are judged as written first: one that is a century early makes its subject's other visits look late."""
    is_named = np.zeros(len(visits.ids), dtype=bool)
    dated = [o.time for o, _ in visits.occasions if isinstance(o.time, Column) and o.time.is_dates]
    if dated:
        rows = len(visits.subject_of_row)
        wild = np.flatnonzero(is_wild(np.concatenate([read_dates(column, Notes()) for column in dated])))
        _note_far(wild, lambda place: [Cell(dated[place // rows], place % rows)], "dates", notes)
        is_named[visits.subject_of_row[wild % rows]] = True
    if len(visits.time) == 0:
        return
    is_far = is_outside(visits.time, ordinary_times(visits.time, visits.subject))
    if origin is not None:  # where all of a subject's times are far, the cell that they share is the likelier slip
        far_subjects = np.setdiff1d(visits.subject[is_far], visits.subject[~is_far])
        _note_far(far_subjects[~is_named[far_subjects]], subject_finder(visits, origin), "times zero", notes)
        is_named[far_subjects] = True
    _note_far(np.flatnonzero(is_far & ~is_named[visits.subject]), finder_of(visits, None), "times", notes)


def _note_far(wild: np.ndarray, find: Finder, things: str, notes: Notes) -> None:
    places, cells = _named(wild, find)
    choices = [cell.as_missing() for cell in cells]
    if not all(map(notes.offers, choices)):  # a likely code for missing, such as -999, has its own note
        notes.doubt(
            f"Far from all other {things}, and perhaps a slip: {places}. "
            f"If so, correct the file, or read it as missing (--missing {quote(choices[0].value)}).",
            choices,
        )


def _named(positions: np.ndarray, find: Finder) -> tuple[str, list[Cell]]:
    """The first few values' cells, in words and as they are."""
    cells = [cell for position in positions[:_MOST_NAMED] for cell in find(int(position))][:_MOST_NAMED]
    places = [cell.describe() for cell in cells]
    if len(positions) > _MOST_NAMED:
        places.append(f"and {len(positions) - _MOST_NAMED:,} more")
    return "; ".join(places), cells

"""The measurements of a long or wide table, gathered into visits.

A *visit* is one subject at one time. An *entry* is one row of the table on one occasion (see ``occasions.py``) that has
both a time and a value. ``read_visits`` lists the entries, and then merges those of the same subject and time.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...cohort.ragged import group_mean
from ...cohort.recipe import Columns, Recipe
from ...support import limits
from ...support.text import count, in_full, quote
from ..cells.column import Cell, Column
from ..notes import Notes
from ..table import Table
from .occasions import Occasion, ask_about_blanks, occasions_of
from .pooling import ask_before_pooling
from .subjects import Subjects
from .times import Clock


@dataclass(frozen=True)
class Visits:
    """All of a table's visits, sorted by subject and time, with what is needed to find their rows in the file.

    Subjects are positions in ``ids``. Times are in the task's unit.
    """

    ids: np.ndarray
    subject: np.ndarray
    """Each visit's subject."""
    time: np.ndarray
    """Each visit's time."""
    values: dict[str, np.ndarray]
    """Each variable's value at each visit; NaN where it was not measured."""
    subject_of_row: np.ndarray
    time_of_row: np.ndarray
    """Each row's time. It is NaN for a row without a time, and so for all rows of a wide table."""
    occasions: list[Occasion]
    occasion_times: list[np.ndarray]
    """For each occasion, its time on every row."""

    def cells_of(self, visit: int, variable: str | None) -> list[Cell]:
        """Return the file's cells that hold this visit's value of a variable or, for None, its time."""
        is_subjects_row = self.subject_of_row == self.subject[visit]
        cells: list[Cell] = []
        for occasion, times in zip(self.occasions, self.occasion_times, strict=True):
            column = occasion.time if variable is None else occasion.columns.get(variable)
            if isinstance(column, Column):
                is_visits_row = is_subjects_row & (times == self.time[visit])
                rows = np.flatnonzero(is_visits_row & column.is_row_filled)
                cells += [Cell(column, row) for row in rows]
        return cells


@dataclass(frozen=True)
class _Measurements:
    """The known values of one variable, and the entry that each belongs to."""

    entry: np.ndarray
    value: np.ndarray


@dataclass(frozen=True)
class _Entries:
    """The entries of one or more occasions: each one's row and time, and what was measured in them."""

    row: np.ndarray
    time: np.ndarray
    measurements: dict[str, _Measurements]


def read_visits(
    table: Table, recipe: Recipe, variables: list[str], subjects: Subjects, clock: Clock, notes: Notes
) -> Visits:
    """Return the visits at which any of the variables was measured. Several values at one time are averaged."""
    roles = recipe.columns
    occasions = occasions_of(table, roles, variables)
    ask_about_blanks(occasions, variables)
    occasion_times = []
    entries_by_occasion = []
    for occasion in occasions:
        if isinstance(occasion.time, Column):
            times = clock.elapsed(occasion.time, subjects.of_row, notes)
        else:
            times = np.full(len(table), occasion.time)
        occasion_times.append(times / recipe.task.time_divisor)
        entries_by_occasion.append(_read_entries(table, occasion, times, roles, variables, notes))
    entries = _concatenated(entries_by_occasion, variables)

    subject_of_entry = subjects.of_row[entries.row]
    visit_of_entry, subject, time = _number_visits(subject_of_entry, entries.time)
    n_visits = len(time)
    limits.check_size(n_visits * len(variables), limits.CELLS, "visits × variables", "Choose fewer variables.")
    if not roles.wide and len(variables) == 1:
        ask_before_pooling(table, roles, variables[0], entries.row, visit_of_entry, subject_of_entry)

    values = {}
    is_averaged = np.zeros(n_visits, dtype=bool)
    for name, measurements in entries.measurements.items():
        values[name], has_several = _mean_by_visit(visit_of_entry[measurements.entry], measurements.value, n_visits)
        is_averaged |= has_several
    if is_averaged.any():
        first = is_averaged.argmax()
        notes.add(
            f"{count(int(is_averaged.sum()), 'visit')} had several values at one time, which were averaged "
            f"(the first: subject {quote(subjects.ids[subject[first]])} at {in_full(time[first])})."
        )

    return Visits(
        ids=subjects.ids,
        subject=subject,
        time=time / recipe.task.time_divisor,
        values=values,
        subject_of_row=subjects.of_row,
        time_of_row=np.full(len(table), np.nan) if roles.wide else occasion_times[0],
        occasions=occasions,
        occasion_times=occasion_times,
    )


def _read_entries(
    table: Table, occasion: Occasion, times: np.ndarray, roles: Columns, variables: list[str], notes: Notes
) -> _Entries:
    """Return the entries of one occasion, given its time on every row, and note the rows that give none."""
    values_by_variable = {name: occasion.values(name, roles, notes) for name in variables if name in occasion.columns}
    has_time = ~np.isnan(times)
    has_value = np.zeros(len(table), dtype=bool)
    for values in values_by_variable.values():
        has_value |= ~np.isnan(values)

    lacks_time = has_value & ~has_time
    if not roles.wide:
        # Where a column names the variables, a row that names another variable does not count as missing.
        is_for_a_variable = np.any([occasion.columns[name].places >= 0 for name in variables], axis=0)
        _note_rows_without("value", is_for_a_variable & ~has_value, table, notes)
        _note_rows_without("time", lacks_time, table, notes)
    elif isinstance(occasion.time, Column) and lacks_time.any():
        first_row = occasion.time.row(lacks_time.argmax())
        notes.tally("No time, and so no visit", occasion.time.name, int(lacks_time.sum()), first_row)

    rows = np.flatnonzero(has_value & has_time)
    measurements = {}
    for name, values in values_by_variable.items():
        value_of_entry = values[rows]
        known_entries = np.flatnonzero(~np.isnan(value_of_entry))
        measurements[name] = _Measurements(known_entries, value_of_entry[known_entries])
    return _Entries(rows, times[rows], measurements)


def _note_rows_without(lacking: str, is_lacking: np.ndarray, table: Table, notes: Notes) -> None:
    """Note how many rows of a long table give no visit because they lack a "value" or a "time"."""
    if is_lacking.any():
        first_row = table.columns[0].row(is_lacking.argmax())
        notes.add(
            f"{count(int(is_lacking.sum()), 'row')} had no {lacking} and gave no visit (the first is row {first_row})."
        )


def _concatenated(entries_by_occasion: list[_Entries], variables: list[str]) -> _Entries:
    """Return the entries of all occasions, one occasion after another, numbered throughout."""
    entry_numbers: dict[str, list[np.ndarray]] = {name: [] for name in variables}
    values: dict[str, list[np.ndarray]] = {name: [] for name in variables}
    n_earlier = 0
    for entries in entries_by_occasion:
        for name, measurements in entries.measurements.items():
            entry_numbers[name].append(n_earlier + measurements.entry)
            values[name].append(measurements.value)
        n_earlier += len(entries.row)

    all_measurements = {}
    for name in variables:
        all_measurements[name] = _Measurements(np.concatenate(entry_numbers[name]), np.concatenate(values[name]))
    return _Entries(
        row=np.concatenate([entries.row for entries in entries_by_occasion]),
        time=np.concatenate([entries.time for entries in entries_by_occasion]),
        measurements=all_measurements,
    )


class _Numbering(NamedTuple):
    """The visit that each entry belongs to, and each visit's subject and time."""

    visit_of_entry: np.ndarray
    subject: np.ndarray
    time: np.ndarray


def _number_visits(subject_of_entry: np.ndarray, time_of_entry: np.ndarray) -> _Numbering:
    """Number the distinct pairs of a subject and a time, in the order of subjects and then of times."""
    time_rank, distinct_times = pd.factorize(time_of_entry + 0.0, sort=True)  # adding 0.0 turns −0.0 into 0.0
    n_times = max(len(distinct_times), 1)
    # Each pair is encoded as one integer, since integers sort much faster than pairs do.
    pair_of_entry = subject_of_entry * n_times + time_rank
    pair_of_visit, visit_of_entry = np.unique(pair_of_entry, return_inverse=True)
    return _Numbering(visit_of_entry, subject=pair_of_visit // n_times, time=distinct_times[pair_of_visit % n_times])


def _mean_by_visit(visit: np.ndarray, values: np.ndarray, n_visits: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of each visit's values, and a mask of the visits that have several."""
    has_several = np.bincount(visit, minlength=n_visits) > 1
    if has_several.any():
        # Values are sorted, so that their average does not depend on the order of rows, to the last bit.
        order = np.argsort(values)
        visit = visit[order]
        values = values[order]
    return group_mean(visit, values, n_visits), has_several

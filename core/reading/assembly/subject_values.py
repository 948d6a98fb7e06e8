"""Columns that give one value per subject, though a long table has many rows per subject.

An outcome column must agree on all of a subject's rows. A covariate or a grouping may change, and then its
earliest value counts. Each holds numbers (floats, with NaN for missing) or labels (strings, with None for missing).
"""

import numpy as np
import pandas as pd

from ...cohort.labels import holds_labels
from ...cohort.recipe import Recipe
from ...support.errors import IDATLabError, Undecided
from ...support.text import count, number_label, quote
from ..cells.blanks import blank_question, blanks_as_values, is_row_blank
from ..cells.column import Column
from ..cells.values import read_labels, read_typed
from ..notes import Notes
from ..table import Table
from .subjects import note_subjects
from .suspect_cells import note_wild, subject_finder
from .visits import Visits

_OR_A_LATER_WINDOW = (
    "Correct the file, skip a row (--skip-row) or, if the column is measured at every visit, define the outcome from a "
    "later window (--rule)."
)


def one_value_per_subject(
    values: np.ndarray, column: Column, visits: Visits, remedy: str = _OR_A_LATER_WINDOW
) -> np.ndarray:
    """Return each subject's value, given the ``values`` that were read from the column's rows.

    Blank rows are ignored. A subject with two different values is refused, with this ``remedy``.
    """
    subject_of_row = visits.subject_of_row
    is_known = ~pd.isna(values)
    known_rows = np.flatnonzero(is_known)
    subjects_with_value, first_known = np.unique(subject_of_row[known_rows], return_index=True)
    by_subject = _all_missing(len(visits.ids), like=values)
    by_subject[subjects_with_value] = values[known_rows[first_known]]

    disagrees = is_known & (values != by_subject[subject_of_row])
    if disagrees.any():
        row = disagrees.argmax()
        subject = subject_of_row[row]
        first_row = (is_known & (subject_of_row == subject)).argmax()
        raise IDATLabError(
            f"Subject {quote(visits.ids[subject])} has two values of {quote(column.name)}, "
            f"{_quoted(values[first_row])} and {_quoted(values[row])} "
            f"(rows {column.row(first_row)} and {column.row(row)}), where one is needed. {remedy}"
        )
    return by_subject


def with_blanks_settled(
    values: np.ndarray, column: Column, visits: Visits, notes: Notes
) -> tuple[np.ndarray, Undecided | None]:
    """Return the subjects' values with what a blank stands for, or else any question of what it does.

    Only a subject whose rows are all blank counts, since a value may be written on just one of them.
    """
    is_blank_row = is_row_blank(column)
    has_blank = np.bincount(visits.subject_of_row, is_blank_row, minlength=len(values)) > 0
    has_other = np.bincount(visits.subject_of_row, ~is_blank_row, minlength=len(values)) > 0
    is_blank = has_blank & ~has_other
    return blanks_as_values(values, is_blank, column, notes), blank_question(column, is_blank[visits.subject_of_row])


def read_covariates(
    table: Table, visits: Visits, recipe: Recipe, is_kept: np.ndarray, notes: Notes
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return each covariate's values for the subjects that are kept, and the times at which those were recorded."""
    covariates = {}
    covariate_times = {}
    for name in recipe.columns.covariates:
        of_rows = read_typed(table[name], name in recipe.columns.categorical, notes)
        values, times = _earliest_values(of_rows, f"Covariate {quote(name)}", visits, recipe, notes)
        values, question = with_blanks_settled(values, table[name], visits, notes)
        if question is not None:
            notes.doubt(f"{question} Until then, a blank is missing.", question.choices)
        covariates[name] = values[is_kept]
        covariate_times[name] = times[is_kept]
        note_subjects(f"Without a value of {quote(name)}", visits.ids[is_kept & pd.isna(values)], notes)
        if not holds_labels(values):
            note_wild(values, subject_finder(visits, table[name]), "values", notes)
    return covariates, covariate_times


def read_groupings(
    table: Table, visits: Visits, recipe: Recipe, is_kept: np.ndarray, notes: Notes
) -> dict[str, np.ndarray]:
    """Return each grouping's values for the subjects that are kept."""
    groupings = {}
    for name in recipe.columns.groupings:
        of_rows = read_labels(table[name], notes)
        if name not in recipe.columns.categorical:
            of_rows = _as_numbers_if_all_are(of_rows)
        values, _times = _earliest_values(of_rows, f"Grouping {quote(name)}", visits, recipe, notes)
        groupings[name] = values[is_kept]
    return groupings


def _as_numbers_if_all_are(labels: np.ndarray) -> np.ndarray:
    """Return the labels as numbers, such as ages, unless any is text or two would merge, as 1.1 and 1.10 would."""
    numbers = np.asarray(pd.to_numeric(labels, errors="coerce"), dtype=float)
    n_numbers = len(np.unique(numbers[np.isfinite(numbers)]))
    return numbers if n_numbers == pd.Series(labels).nunique() else labels


def _earliest_values(
    values: np.ndarray, title: str, visits: Visits, recipe: Recipe, notes: Notes
) -> tuple[np.ndarray, np.ndarray]:
    """Return each subject's earliest of the rows' ``values``, and the time of its row, or NaN if that has none.

    Rows after the input window would leak, and are not read.
    """
    level_of_row, levels = pd.factorize(values, sort=True)  # −1 for a missing value
    window_end = recipe.task.window[1] if recipe.task.window else np.inf
    is_too_late = visits.time_of_row > window_end  # False for a row without a time
    rows = np.flatnonzero((level_of_row >= 0) & ~is_too_late)
    subject = visits.subject_of_row[rows]
    level = level_of_row[rows]
    time = np.nan_to_num(visits.time_of_row[rows], nan=np.inf)  # rows without a time come last

    n_subjects = len(visits.ids)
    earliest_time = np.full(n_subjects, np.inf)
    np.minimum.at(earliest_time, subject, time)

    # Of two values at one time the lower wins, so that the order of rows does not matter.
    no_level = len(levels)
    level_if_earliest = np.where(time == earliest_time[subject], level, no_level)
    earliest_level = np.full(n_subjects, no_level)
    np.minimum.at(earliest_level, subject, level_if_earliest)

    n_changing = len(np.unique(subject[level != earliest_level[subject]]))
    if n_changing:
        notes.add(f"{title} changes within {count(n_changing, 'subject')}; the earliest value is used.")
    levels_then_missing = np.append(levels, _all_missing(1, like=values))
    return levels_then_missing[earliest_level], np.where(np.isinf(earliest_time), np.nan, earliest_time)


def _all_missing(length: int, like: np.ndarray) -> np.ndarray:
    """Return an array of missing labels or of missing numbers, whichever ``like`` holds."""
    missing = None if holds_labels(like) else np.nan
    return np.full(length, missing, dtype=like.dtype)


def _quoted(value: str | float) -> str:
    return quote(value if isinstance(value, str) else number_label(value))

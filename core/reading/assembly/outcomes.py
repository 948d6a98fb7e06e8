"""One outcome a subject: a column, a summary of a later window, or an event."""

import numpy as np
import pandas as pd

from ...cohort.labels import as_classes, takes_two_numbers
from ...cohort.ragged import group_last, group_mean
from ...cohort.recipe import Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import in_full, listing, number_label, quote
from ..cells.column import Column
from ..cells.values import read_labels, read_typed
from ..notes import Notes
from ..table import Table
from .suspect_cells import finder_of, note_wild, refuse_without_logarithm, subject_finder
from .times import Clock
from .visits import Visits


def first_known(subject: np.ndarray, cells: np.ndarray, n: int) -> np.ndarray:
    """Each subject's first cell that is not missing."""
    known = np.flatnonzero(~pd.isna(cells))
    subjects, first = np.unique(subject[known], return_index=True)
    result = np.full(n, None if cells.dtype == object else np.nan, dtype=cells.dtype)
    result[subjects] = cells[known[first]]
    return result


def make_outcome(
    table: Table, visits: Visits, recipe: Recipe, clock: Clock, notes: Notes
) -> tuple[np.ndarray | None, str]:
    """The outcome of every subject in ``visits.ids``, and its name."""
    task, column = recipe.task, recipe.columns.outcome
    if task.rule == "event":
        return _event(table, visits, task, clock, notes)
    if task.rule != "column":
        return _later_outcome(visits, task, notes)
    if column is None:
        return None, "outcome"
    cells = read_typed(table[column], column in recipe.columns.categorical, notes)
    outcome = _one_a_subject(visits, cells, table[column])
    if outcome.dtype == object:
        if task.log_outcome:
            raise IDATLabError(f"{quote(column)} holds classes, which have no logarithm. Turn the log transform off.")
        if task.regression:
            raise IDATLabError(f"{quote(column)} is read as labels, so it cannot be a regression (--regression).")
        notes.add(f"The outcome holds labels, so it is read as classes: {listing(sorted(set(outcome) - {None}))}.")
        return outcome, column
    find = subject_finder(visits, table[column])
    if task.log_outcome:
        refuse_without_logarithm(outcome <= 0, find, column)
        outcome, column = np.log(outcome), f"log {column}"
    note_wild(outcome, find, "outcomes", notes)
    return _two_numbers_as_classes(outcome, task, notes), column


def later_summary(subject: np.ndarray, time: np.ndarray, values: np.ndarray, n: int, task: Task) -> np.ndarray:
    """Each of n subjects' outcome by the task's rule, from the visits' ``values`` of its variable, unlogged."""
    inside = _is_later(time, task) & ~np.isnan(values)
    subject, values = subject[inside], values[inside]
    if task.rule in ("below", "above"):
        crossed = values < task.threshold if task.rule == "below" else values > task.threshold
        return _yes_or_no(np.bincount(subject, crossed, n) > 0, np.bincount(subject, minlength=n) > 0)
    summarise = group_mean if task.rule == "mean" else group_last
    return summarise(subject, np.log(values) if task.log_outcome else values, n)


def _two_numbers_as_classes(outcome: np.ndarray, task: Task, notes: Notes) -> np.ndarray:
    if task.regression or task.log_outcome or not takes_two_numbers(outcome):
        return outcome
    levels = map(number_label, np.unique(outcome[~np.isnan(outcome)]))
    notes.add(f"The outcome takes only the values {listing(levels)}: they are two classes.")
    return as_classes(outcome)


def _one_a_subject(visits: Visits, cells: np.ndarray, column: Column) -> np.ndarray:
    subject = visits.subject_of_row
    first = first_known(subject, cells, len(visits.ids))
    if (differs := ~pd.isna(cells) & (cells != first[subject])).any():
        row = differs.argmax()
        both = [c if isinstance(c, str) else number_label(c) for c in (first[subject[row]], cells[row])]
        earlier = ((subject == subject[row]) & ~pd.isna(cells)).argmax()
        raise IDATLabError(
            f"Subject {quote(visits.ids[subject[row]])} has two values of {quote(column.name)}, {quote(both[0])} and "
            f"{quote(both[1])} (rows {column.row(earlier)} and {column.row(row)}), where one is needed. Correct the "
            "file, skip a row (--skip-row) or, if the column is measured at every visit, define the outcome from a "
            "later window on the app's Data page."
        )
    return first


def _yes_or_no(yes: np.ndarray, known: np.ndarray) -> np.ndarray:
    labels = np.where(yes, "yes", "no").astype(object)
    labels[~known] = None
    return labels


def _is_later(time: np.ndarray, task: Task) -> np.ndarray:
    assert task.later is not None
    return (time > task.later[0]) & (time <= task.later[1])


def _later_outcome(visits: Visits, task: Task, notes: Notes) -> tuple[np.ndarray, str]:
    assert task.variable is not None
    values = visits.values[task.variable]
    if task.log_outcome:
        is_bad = _is_later(visits.time, task) & (values <= 0)
        refuse_without_logarithm(is_bad, finder_of(visits, task.variable), task.variable)
    outcome = later_summary(visits.subject, visits.time, values, len(visits.ids), task)
    if task.threshold is not None and task.rule in ("below", "above"):
        return outcome, f"{task.variable} ever {task.rule} {in_full(task.threshold)}{task.later_label}"
    if task.rule == "last":
        outcome = _two_numbers_as_classes(outcome, task, notes)
    return outcome, f"{task.rule} {'log ' * task.log_outcome}{task.variable}{task.later_label}"


def _event(table: Table, visits: Visits, task: Task, clock: Clock, notes: Notes) -> tuple[np.ndarray, str]:
    """Unknown for subjects whose follow-up ends before the window, or inside it without an event."""
    assert task.variable is not None and task.follow_up is not None and task.later is not None
    start, end = task.later
    states, ends = table[task.variable], table[task.follow_up]
    status = _one_a_subject(visits, read_labels(states, notes), states)
    until = _one_a_subject(visits, clock.elapsed(ends, visits.subject_of_row, notes), ends) / task.time_divisor
    yes = pd.Series(status).isin(task.events).to_numpy() & (until <= end)
    known = (until > start) & (yes | (until > end) | ((until == end) & ~pd.isna(status)))
    return _yes_or_no(yes, known), f"{task.variable} {' or '.join(task.events)}{task.later_label}"

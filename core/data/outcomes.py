"""One outcome a subject: a column, a summary of a later window, or an event."""

import numpy as np
import pandas as pd

from ..errors import IDATLabError
from ..text import count, listing, number_label, quote
from .cells.column import Column
from .cells.values import read_labels, read_typed
from .notes import Notes
from .ragged import group_last, group_mean
from .recipe import Recipe, Task
from .table import Table
from .times import Clock
from .visits import Visits


def logarithm(values: np.ndarray, name: str) -> np.ndarray:
    if (bad := values <= 0).any():
        raise IDATLabError(
            f"{quote(name)} has {count(int(bad.sum()), 'value')} of zero or less (the lowest is "
            f"{np.nanmin(values):g}), which have no logarithm. Turn its log transform off."
        )
    return np.log(values)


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
        return _later_summary(visits, task)
    if column is None:
        return None, "outcome"
    outcome = _one_a_subject(
        visits, read_typed(table[column], column in recipe.columns.categorical, notes), table[column]
    )
    if task.log_outcome:
        if outcome.dtype == object:
            raise IDATLabError(f"{quote(column)} holds classes, which have no logarithm. Turn the log transform off.")
        return logarithm(outcome, column), f"log {column}"
    if outcome.dtype != object and len(levels := np.unique(outcome[~np.isnan(outcome)])) == 2:
        notes.add(f"The outcome takes only the values {listing(map(number_label, levels))}: they are two classes.")
        return np.array([None if np.isnan(y) else number_label(y) for y in outcome], dtype=object), column
    if outcome.dtype == object:
        classes = sorted(set(outcome) - {None})
        notes.add(f"The outcome holds labels, so it is read as classes: {listing(classes)}.")
    return outcome, column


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


def _later_summary(visits: Visits, task: Task) -> tuple[np.ndarray, str]:
    assert task.variable is not None and task.later is not None
    (start, end), n = task.later, len(visits.ids)
    inside = (visits.time > start) & (visits.time <= end) & ~np.isnan(visits.values[task.variable])
    subject, values = visits.subject[inside], visits.values[task.variable][inside]
    span = f"in ({start:g}, {end:g}]"
    if task.rule in ("below", "above"):
        crossed = values < task.threshold if task.rule == "below" else values > task.threshold
        outcome = _yes_or_no(np.bincount(subject, crossed, n) > 0, np.bincount(subject, minlength=n) > 0)
        return outcome, f"{task.variable} ever {task.rule} {task.threshold:g} {span}"
    if task.log_outcome:
        values = logarithm(values, task.variable)
    summarise = group_mean if task.rule == "mean" else group_last
    return summarise(subject, values, n), f"{task.rule} {'log ' * task.log_outcome}{task.variable} {span}"


def _event(table: Table, visits: Visits, task: Task, clock: Clock, notes: Notes) -> tuple[np.ndarray, str]:
    """Unknown for subjects whose follow-up ends before the window, or inside it without an event."""
    assert task.variable is not None and task.follow_up is not None and task.later is not None
    start, end = task.later
    states, ends = table[task.variable], table[task.follow_up]
    status = _one_a_subject(visits, read_labels(states, notes), states)
    until = _one_a_subject(visits, clock.elapsed(ends, visits.subject_of_row, notes), ends) / task.time_divisor
    yes = pd.Series(status).isin(task.events).to_numpy() & (until <= end)
    known = (until > start) & (yes | (until > end) | ((until == end) & ~pd.isna(status)))
    return _yes_or_no(yes, known), f"{task.variable} {' or '.join(task.events)} in ({start:g}, {end:g}]"

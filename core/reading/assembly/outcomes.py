"""One outcome per subject, by the task's rule: a column of the file, or a summary of a later window.

The later window is (start, end], and follows the window of the inputs. An outcome is an array of numbers or of
class labels. An unknown number is NaN, and an unknown label is None. Each outcome has a name for charts and reports.
A time to an event is in ``events``.
"""

import numpy as np

from ...cohort.labels import as_classes, holds_labels, takes_two_numbers
from ...cohort.ragged import group_last, group_mean
from ...cohort.recipe import Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import in_full, listing, number_label, quote
from ..cells.values import read_numbers, read_typed
from ..notes import Notes
from ..table import Table
from .subject_values import one_value_per_subject, with_blanks_settled
from .suspect_cells import note_wild, refuse_without_logarithm, subject_finder, value_finder
from .visits import Visits


def make_outcome(table: Table, visits: Visits, recipe: Recipe, notes: Notes) -> tuple[np.ndarray | None, str]:
    """Return the outcome of every subject in ``visits.ids``, or None if the recipe has no outcome, and its name."""
    task = recipe.task
    if task.rule != "column":
        return _later_outcome(visits, task, notes)
    if recipe.columns.outcome is None:
        return None, "outcome"
    return _column_outcome(table, recipe.columns.outcome, visits, recipe, notes)


def later_summary(subject: np.ndarray, time: np.ndarray, values: np.ndarray, n_subjects: int, task: Task) -> np.ndarray:
    """Return each subject's outcome by the rule mean, last, below or above.

    ``subject``, ``time`` and ``values`` have one entry per visit. The values are the task's variable, before any log.
    """
    is_used = _is_in_later_window(time, task) & ~np.isnan(values)
    subject = subject[is_used]
    values = values[is_used]
    if task.rule in ("below", "above"):
        crosses = values < task.threshold if task.rule == "below" else values > task.threshold
        ever_crosses = np.bincount(subject, weights=crosses, minlength=n_subjects) > 0
        is_measured = np.bincount(subject, minlength=n_subjects) > 0
        return yes_or_no(ever_crosses, is_known=is_measured)
    if task.log_outcome:
        values = np.log(values)
    if task.rule == "mean":
        return group_mean(subject, values, n_subjects)
    return group_last(subject, values, n_subjects)


def _column_outcome(table: Table, name: str, visits: Visits, recipe: Recipe, notes: Notes) -> tuple[np.ndarray, str]:
    """Return the outcome that the column ``name`` holds, and the outcome's name."""
    task = recipe.task
    column = table[name]
    is_categorical = name in recipe.columns.categorical
    if task.regression and column.is_yes_and_no and not is_categorical:
        values = read_numbers(column, notes)
    else:
        values = read_typed(column, is_categorical, notes)
    outcome, question = with_blanks_settled(one_value_per_subject(values, column, visits), column, visits, notes)
    if question is not None:
        raise question
    if holds_labels(outcome):
        if task.log_outcome:
            raise IDATLabError(f"{quote(name)} holds classes, which have no logarithm. Turn the log transform off.")
        if task.regression:
            raise IDATLabError(f"{quote(name)} is read as labels, so it cannot be a regression (--regression).")
        classes = sorted(set(outcome) - {None})
        notes.add(f"The outcome holds labels, so it is read as classes: {listing(classes)}.")
        return outcome, name

    find_cells = subject_finder(visits, column)
    if task.log_outcome:
        refuse_without_logarithm(outcome <= 0, find_cells, name)
        outcome = np.log(outcome)
        name = f"log {name}"
    note_wild(outcome, find_cells, "outcomes", notes)
    return _two_numbers_as_classes(outcome, task, notes), name


def _later_outcome(visits: Visits, task: Task, notes: Notes) -> tuple[np.ndarray, str]:
    """Return the summary of a variable in the later window, and a name such as ``mean log bili in (3.5, 5.5]``."""
    assert task.variable is not None
    values = visits.values[task.variable]
    if task.log_outcome:
        has_no_logarithm = _is_in_later_window(visits.time, task) & (values <= 0)
        refuse_without_logarithm(has_no_logarithm, value_finder(visits, task.variable), task.variable)
    outcome = later_summary(visits.subject, visits.time, values, len(visits.ids), task)

    if task.rule in ("below", "above"):
        assert task.threshold is not None
        return outcome, f"{task.variable} ever {task.rule} {in_full(task.threshold)}{task.later_label}"
    if task.rule == "last":
        outcome = _two_numbers_as_classes(outcome, task, notes)
    summarised = f"log {task.variable}" if task.log_outcome else task.variable
    return outcome, f"{task.rule} {summarised}{task.later_label}"


def _is_in_later_window(time: np.ndarray, task: Task) -> np.ndarray:
    assert task.later is not None
    start, end = task.later
    return (time > start) & (time <= end)


def _two_numbers_as_classes(outcome: np.ndarray, task: Task, notes: Notes) -> np.ndarray:
    """Turn an outcome that takes just two numbers into two classes, unless the task wants it as numbers."""
    if task.regression or task.log_outcome or not takes_two_numbers(outcome):
        return outcome
    classes = [number_label(number) for number in np.unique(outcome[~np.isnan(outcome)])]
    notes.add(f"The outcome takes only the values {listing(classes)}: they are two classes.")
    return as_classes(outcome)


def yes_or_no(is_yes: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Return the labels "yes" and "no", with None where the answer is not known."""
    labels = np.where(is_yes, "yes", "no").astype(object)
    labels[~is_known] = None
    return labels

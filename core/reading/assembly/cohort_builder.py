"""From a table and a recipe to a cohort, counting the subjects that each step keeps.

This is the last stage of reading. ``build_cohort`` lists its steps, most of which have a module of their own.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...cohort.conventions import Conventions
from ...cohort.labels import YES_OR_NO
from ...cohort.outcomes.follow_up import is_known
from ...cohort.ragged import offsets_of
from ...cohort.recipe import Columns, Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import count, folded, in_full, listing, quote, range_label
from ..cells.column import Column
from ..cells.date_values import date_order
from ..cells.values import read_labels
from ..cells.wide_headers import names_for
from ..notes import Notes
from ..table import Table
from .accounting import account_for_columns, with_times_as_read
from .events import FollowUp, note_ignored_follow_up
from .leakage import note_numbered_columns, times_in_covariates_names, without_the_future
from .occasions import occasions_of, time_columns_of
from .outcomes import make_outcome
from .roles import find_subject, resolve
from .second_file import Second, join
from .subject_values import read_covariates, read_groupings
from .subjects import Subjects, note_subjects, read_subjects, with_row_numbers
from .suspect_cells import note_wild_visits, note_without_logarithm, refuse_without_logarithm, value_finder
from .times import Clock, is_calendar, origin_column, set_clock
from .visits import Visits, read_visits


@dataclass(frozen=True)
class SubjectCount:
    """How many subjects are left after one step, such as "With an outcome"."""

    description: str
    subjects: int


def build_cohort(
    table: Table, recipe: Recipe, second: Second | None = None, *, to_predict: bool = False
) -> tuple[Cohort, list[SubjectCount]]:
    """Return the cohort that the recipe makes of the table, and the number of subjects left after each step.

    Subjects with inputs but no outcome stay in the cohort: they cannot be fitted, but can be predicted.
    With ``to_predict`` the recipe is a fitted model's, which the user cannot change, so leakage is not checked.
    """
    # 1. Find the subjects, and the column that fills each role.
    table, roles = with_row_numbers(table, recipe.columns, is_joined=second is not None)
    recipe = replace(recipe, columns=roles)
    notes = Notes(table.notes)
    trained_on = recipe.conventions.statuses if to_predict else ()
    id_column = find_subject(table, recipe.columns)
    subjects = read_subjects(table[id_column], notes)
    if second is not None:
        table = join(table, id_column, subjects, second, notes)
    recipe = resolve(table, recipe)
    if not to_predict:
        recipe = without_the_future(table, recipe, notes)
    columns = recipe.columns
    task = recipe.task

    # 2. Set time zero before any rows are set aside, so that a subject's first visit does not depend on the task.
    variables = _variables_to_read(recipe)
    occasions = occasions_of(table, columns, variables)
    time_columns = time_columns_of(occasions)
    clock = set_clock(table, time_columns, columns.origin, subjects, notes)
    account_for_columns(table, recipe, variables, occasions, subjects, notes)
    conventions = _conventions_to_remember(table, time_columns, columns.covariates, clock)
    recipe = replace(recipe, conventions=with_times_as_read(conventions, table, columns, variables, occasions))

    # 3. Keep the group that the task asks for, and read its visits.
    counts = [SubjectCount("In the file", len(subjects.ids))]
    if task.only:
        group_column, group = task.only
        table, subjects = _keep_group(table, subjects, group_column, group, notes)
        counts.append(SubjectCount(f"Where {group_column} is {group}", int(subjects.has_rows.sum())))
    visits = read_visits(table, recipe, variables, subjects, clock, notes)
    note_wild_visits(visits, task, origin_column(table, columns.origin), notes)
    visits = _with_logarithms_possible(visits, task, to_predict, notes)

    # 4. Keep the subjects who have a visit in the input window and, for an event, are still at risk.
    is_input = _is_input_visit(visits, recipe)  # (visits,)
    is_kept = np.bincount(visits.subject[is_input], minlength=len(subjects.ids)) > 0  # (subjects,)
    counts.append(SubjectCount(f"With a visit{task.window_label}", int(is_kept.sum())))
    without_visits = subjects.ids[subjects.has_rows & ~is_kept]
    note_subjects(f"Left out, with no measured visit{task.window_label}", without_visits, notes)
    follow_up = FollowUp.read(table, visits, task, clock, notes) if task.follow_up else None
    if follow_up is not None:
        is_kept = follow_up.at_risk(is_kept, to_predict, notes)
        counts.append(SubjectCount(f"At risk at {in_full(follow_up.kind.landmark)}", int(is_kept.sum())))
        is_input &= is_kept[visits.subject]

    # 5. Give them their outcomes, inputs and covariates.
    outcome: np.ndarray | None
    if follow_up is not None and task.rule == "event":
        status = follow_up.statuses(table, visits, notes)
        outcome, outcome_name = follow_up.outcome(status, visits, is_kept, trained_on, notes)
        recipe = replace(recipe, conventions=replace(recipe.conventions, statuses=tuple(sorted(set(status) - {None}))))
    else:
        outcome, outcome_name = make_outcome(table, visits, recipe, notes)
    if outcome is not None:
        without_outcome = subjects.ids[is_kept & ~is_known(outcome)]
        if follow_up is None or len(without_outcome):
            counts.append(SubjectCount("With an outcome", int(is_kept.sum()) - len(without_outcome)))
        note_subjects("Without an outcome, so left out of fitting and testing", without_outcome, notes)
    if not to_predict:
        note_numbered_columns(recipe, visits.time[is_input], notes)
        note_ignored_follow_up(table, recipe, outcome, notes)
    cohort = _cohort_of_visits(table, visits, recipe, is_input, outcome, notes)

    summary = (
        f"Read {count(len(table.sheet.rows), 'row')} of {table.sheet.file_format}: "
        f"{count(len(cohort), 'subject')} with {count(len(cohort.times), 'visit')}{task.window_label}."
    )
    names: dict[str, Any] = {"time_name": _time_name(recipe, clock), "outcome_name": outcome_name}
    whole = None
    if follow_up is not None and not to_predict:
        whole = replace(_cohort_of_whole_follow_up(table, visits, recipe, follow_up, outcome), **names)
    return replace(cohort, **names, notes=(summary, *notes), whole_follow_up=whole), counts


def _cohort_of_visits(
    table: Table, visits: Visits, recipe: Recipe, is_input: np.ndarray, outcome: np.ndarray | None, notes: Notes
) -> Cohort:
    """Return the cohort of the visits in this mask, and of their subjects. ``outcome`` is that of all subjects."""
    n_input_visits = np.bincount(visits.subject[is_input], minlength=len(visits.ids))
    is_kept = n_input_visits > 0
    inputs = _input_values(visits, is_input, recipe)
    covariates, covariate_times = read_covariates(table, visits, recipe, is_kept, notes)
    return Cohort(
        ids=visits.ids[is_kept],
        times=visits.time[is_input],
        values=np.stack(list(inputs.values()), axis=1),  # (visits, variables)
        offsets=offsets_of(n_input_visits[is_kept]),
        outcome=None if outcome is None else outcome[is_kept],
        covariates=covariates,
        covariate_times=covariate_times,
        groupings=read_groupings(table, visits, recipe, is_kept, notes),
        variables=tuple(inputs),
        recipe=recipe,
    )


def _cohort_of_whole_follow_up(
    table: Table, visits: Visits, recipe: Recipe, follow_up: FollowUp, outcome: np.ndarray | None
) -> Cohort:
    """Return every subject with a follow-up time, and each visit that could be an input at some landmark."""
    values = dict(visits.values)
    for name in recipe.task.log_inputs:
        values[name] = np.where(values[name] > 0, values[name], np.nan)
    visits = replace(visits, values=values)
    is_input = _measures_an_input(visits, recipe) & (visits.time < follow_up.time[visits.subject])
    without_windows = replace(recipe, task=Task(log_inputs=recipe.task.log_inputs))  # so no covariate is too late
    whole = _cohort_of_visits(table, visits, without_windows, is_input, outcome, Notes())
    by_name = {name: np.full(len(whole), time) for name, time in times_in_covariates_names(table, recipe).items()}
    return replace(whole, recipe=recipe, covariate_times=whole.covariate_times | by_name)


def _variables_to_read(recipe: Recipe) -> list[str]:
    """Return the input variables, and the one whose later values give the outcome if it is not among them."""
    task = recipe.task
    variables = list(recipe.columns.values)
    if task.variable and task.rule not in ("column", "event") and task.variable not in variables:
        variables.append(task.variable)
    return variables


def _conventions_to_remember(
    table: Table, time_columns: list[Column], covariates: tuple[str, ...], clock: Clock
) -> Conventions:
    """Return the table's conventions plus those inferred from its cells. A model reads new files by them."""
    order = table.conventions.dates
    for column in time_columns:
        order_shown = date_order(column) if column.is_dates else None
        if order_shown:
            order = order_shown
            break
    value_labels = []
    for name in covariates:
        for code, label in table[name].value_labels.items():
            value_labels.append((name, code, label))
    dated = any(is_calendar(column) for column in time_columns)
    return replace(
        table.conventions,
        dates=order,
        dated=dated,
        time_unit=None if dated else clock.unit,
        value_labels=tuple(value_labels),
    )


def _keep_group(table: Table, subjects: Subjects, column: str, group: str, notes: Notes) -> tuple[Table, Subjects]:
    """Return the rows in which ``column`` holds ``group``, and their subjects. ``ids`` still lists every subject."""
    is_in_group = _is_row_in_group(table, subjects, column, group, notes)
    subjects = Subjects(subjects.ids, subjects.of_row[is_in_group])
    note_subjects(f"Left out, as {quote(column)} is not {quote(group)}", subjects.ids[~subjects.has_rows], notes)
    return table.rows_where(is_in_group), subjects


def _is_row_in_group(table: Table, subjects: Subjects, column: str, group: str, notes: Notes) -> np.ndarray:
    """Return a mask of the rows in which ``column`` holds ``group``.

    If no subject has two values, the column describes subjects, and it need not be filled on all their rows.
    """
    name = table.require(column, f"choosing the rows marked {quote(group)}", "Add that column.")
    labels = pd.Series(read_labels(table[name], notes), dtype=object)
    levels = list(labels.dropna().unique())
    spellings = [group] if group in levels else [level for level in levels if folded(level) == folded(group)]
    if len(spellings) != 1:
        raise IDATLabError(f"No row has {quote(group)} in column {quote(column)}. Choose among {listing(levels)}.")

    row_has_group = np.asarray(labels == spellings[0])
    row_has_other = labels.notna() & ~row_has_group
    subject_has_group = np.bincount(subjects.of_row, weights=row_has_group) > 0
    subject_has_other = np.bincount(subjects.of_row, weights=row_has_other) > 0
    if (subject_has_group & subject_has_other).any():
        return row_has_group
    is_kept = subject_has_group[subjects.of_row]
    n_blank = np.count_nonzero(is_kept & ~row_has_group)
    if n_blank and YES_OR_NO.get(group.casefold()):
        notes.doubt(
            f"{quote(name)} was taken to mark whole subjects, so {count(int(n_blank), 'row')} in which it is blank "
            "stayed. If it marks single rows, as an analysis flag does, make it the measured values' flag (--measured)."
        )
    return is_kept


def _with_logarithms_possible(visits: Visits, task: Task, to_predict: bool, notes: Notes) -> Visits:
    """Refuse an input of zero or less whose logarithm is wanted or, in a file to predict, leave it out."""
    values = dict(visits.values)
    for name in task.log_inputs:
        has_no_logarithm = task.in_window(visits.time) & (values[name] <= 0)
        if to_predict:
            note_without_logarithm(has_no_logarithm, value_finder(visits, name), name, notes)
            values[name] = np.where(has_no_logarithm, np.nan, values[name])
        else:
            refuse_without_logarithm(has_no_logarithm, value_finder(visits, name), name)
    return replace(visits, values=values)


def _is_input_visit(visits: Visits, recipe: Recipe) -> np.ndarray:
    """Return a mask of the visits that lie in the input window and measure an input. There must be one."""
    names = recipe.columns.values
    task = recipe.task
    measures_an_input = _measures_an_input(visits, recipe)
    if not measures_an_input.any():
        raise IDATLabError(f"No row has both a time and a value of {listing(names)}. Choose other columns.")
    is_input = measures_an_input & task.in_window(visits.time)
    if not is_input.any():
        raise IDATLabError(
            f"The input window is empty: no visit has a time{task.window_label}, and times run from "
            f"{range_label(visits.time.min(), visits.time.max())}. Check the window and the unit of time."
        )
    return is_input


def _measures_an_input(visits: Visits, recipe: Recipe) -> np.ndarray:
    return np.any([~np.isnan(visits.values[name]) for name in recipe.columns.values], axis=0)


def _input_values(visits: Visits, is_input: np.ndarray, recipe: Recipe) -> dict[str, np.ndarray]:
    """Return each input's values at the input visits, logged if the task says so, under its name in the cohort."""
    _, names = _names_of_time_and_inputs(recipe.columns)
    inputs = {}
    for variable, name in zip(recipe.columns.values, names, strict=True):
        values = visits.values[variable][is_input]
        if variable in recipe.task.log_inputs:
            inputs[f"log {name}"] = np.log(values)
        else:
            inputs[name] = values
    return inputs


def _time_name(recipe: Recipe, clock: Clock) -> str:
    """Return the label of the cohort's time axis."""
    if recipe.task.converted_unit:
        return recipe.task.converted_unit
    default, _ = _names_of_time_and_inputs(recipe.columns)
    return clock.name or recipe.columns.time or default


def _names_of_time_and_inputs(columns: Columns) -> tuple[str, tuple[str, ...]]:
    """Return the names that the headers give to time and to the inputs. A wide stem such as ``day`` names time."""
    if columns.wide:
        return names_for(columns.values)
    return "time", columns.values

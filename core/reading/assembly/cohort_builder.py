"""From a table and a recipe to a cohort, counting the subjects that each step keeps."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...cohort.cohort import Cohort
from ...cohort.ragged import offsets_of
from ...cohort.recipe import TIME_CONVERSIONS, Recipe, Task
from ...support.errors import IDATLabError
from ...support.text import count, folded, listing, number_label, quote, range_label
from ..cells.column import Column
from ..cells.values import date_order, read_labels, read_typed
from ..cells.wide_headers import names_for
from ..notes import Notes
from ..role_guesses import guess_flags
from ..table import Table
from .leakage import note_numbered_columns, without_the_future
from .occasions import Occasion, occasions_of
from .outcomes import make_outcome
from .roles import find_subject, resolve
from .second_file import Second, join
from .subjects import Subjects, read_subjects
from .suspect_cells import (
    finder_of,
    note_wild,
    note_wild_visits,
    note_without_logarithm,
    refuse_without_logarithm,
    subject_finder,
)
from .times import FIRST_VISIT, is_calendar, set_clock
from .visits import Visits, read_visits


@dataclass(frozen=True)
class SubjectCount:
    description: str
    subjects: int


def build_cohort(
    table: Table, recipe: Recipe, second: Second | None = None, *, to_predict: bool = False
) -> tuple[Cohort, list[SubjectCount]]:
    """Subjects with inputs but no outcome stay in the cohort: they cannot be fitted, but can be predicted.

    With ``to_predict`` the recipe is a fitted model's, which the user cannot change, so it is not questioned.
    """
    notes, id_column = Notes(table.notes), find_subject(table, recipe.columns)
    subjects = read_subjects(table[id_column], notes)
    if second is not None:
        table = join(table, id_column, subjects, second, notes)
    recipe = resolve(table, recipe)
    if not to_predict:
        recipe = without_the_future(table, recipe, notes)
    columns, task = recipe.columns, recipe.task
    summarised = [task.variable] if task.variable and task.rule not in ("column", "event") else []
    variables = list(dict.fromkeys([*columns.values, *summarised]))
    occasions = occasions_of(table, columns, variables)
    # Before any rows are set aside, so that a subject's first visit does not depend on the task.
    times = [occasion.time for occasion in occasions if isinstance(occasion.time, Column)]
    clock = set_clock(table, times, columns.origin, subjects, notes)
    order = next(filter(None, (date_order(column) for column in times if column.is_dates)), table.conventions.dates)
    labels = tuple((name, *pair) for name in columns.covariates for pair in table[name].value_labels.items())
    found = replace(table.conventions, dates=order, dated=any(map(is_calendar, times)), value_labels=labels)
    recipe = replace(recipe, conventions=found)
    if columns.wide and not times:
        headed = listing((number_label(o.time) for o in occasions if isinstance(o.time, float)), 12).replace("'", "")
        notes.add(f"The headers give {listing(variables)} at the times {headed}.")
    _note_unused(table, recipe, occasions, notes)

    steps = [SubjectCount("In the file", len(subjects.ids))]
    if task.only:
        match = _matching_rows(table, subjects, *task.only, notes)
        table, subjects = table.rows_where(match), Subjects(subjects.ids, subjects.of_row[match])
    present = np.bincount(subjects.of_row, minlength=len(subjects.ids)) > 0
    if task.only:
        steps.append(SubjectCount(f"Where {task.only[0]} is {task.only[1]}", int(present.sum())))
        _note_subjects(
            f"Left out, as {quote(task.only[0])} is not {quote(task.only[1])}", subjects.ids[~present], notes
        )
    visits = read_visits(table, recipe, variables, subjects, clock, notes)
    origin = table[columns.origin] if columns.origin and columns.origin != FIRST_VISIT else None
    note_wild_visits(visits, task, origin, notes)
    visits = _with_logarithms_possible(visits, task, to_predict, notes)

    is_input = _input_visits(visits, recipe)
    sizes = np.bincount(visits.subject[is_input], minlength=len(visits.ids))
    kept = sizes > 0
    where = task.window_label
    steps.append(SubjectCount(f"With a visit{where}", int(kept.sum())))
    _note_subjects(f"Left out, with no measured visit{where}", visits.ids[present & ~kept], notes)

    outcome, outcome_name = make_outcome(table, visits, recipe, clock, notes)
    if outcome is not None:
        outcome = outcome[kept]
        unknown = visits.ids[kept][pd.isna(outcome)]
        steps.append(SubjectCount("With an outcome", len(outcome) - len(unknown)))
        _note_subjects("Without an outcome, so left out of fitting and testing", unknown, notes)
    if not to_predict:
        note_numbered_columns(recipe, visits.time[is_input], notes)

    time_name, names = names_for(columns.values) if columns.wide else ("time", columns.values)
    inputs = {}
    for column, name in zip(columns.values, names, strict=True):
        values = visits.values[column][is_input]
        if column in task.log_inputs:
            name, values = f"log {name}", np.log(values)
        inputs[name] = values
    covariates, covariate_times = {}, {}
    for name in columns.covariates:
        cells, recorded = _baseline(table, visits, recipe, name, notes)
        covariates[name], covariate_times[name] = cells[kept], recorded[kept]
        _note_subjects(f"Without a value of {quote(name)}", visits.ids[kept & pd.isna(cells)], notes)
        if cells.dtype != object:
            note_wild(cells, subject_finder(visits, table[name]), "values", notes)
    summary = (
        f"Read {count(len(table.sheet.rows), 'row')} of {table.sheet.kind}: "
        f"{count(int(kept.sum()), 'subject')} with {count(int(is_input.sum()), 'visit')}{where}."
    )
    time_name = clock.name or columns.time or time_name
    cohort = Cohort(
        ids=visits.ids[kept],
        times=visits.time[is_input],
        values=np.stack(list(inputs.values()), axis=1),
        offsets=offsets_of(sizes[kept]),
        outcome=outcome,
        covariates=covariates,
        covariate_times=covariate_times,
        variables=tuple(inputs),
        time_name=TIME_CONVERSIONS[task.time_conversion][1] if task.time_conversion else time_name,
        outcome_name=outcome_name,
        notes=(summary, *notes),
        recipe=recipe,
    )
    return cohort, steps


def _note_subjects(what: str, ids: np.ndarray, notes: Notes) -> None:
    if len(ids):
        notes.add(f"{what}: {count(len(ids), 'subject')} ({listing(ids, 3)}).")


def _note_unused(table: Table, recipe: Recipe, occasions: list[Occasion], notes: Notes) -> None:
    columns, task = recipe.columns, recipe.task
    used = {*columns.named(), task.variable, task.follow_up, *(task.only or ())[:1]}
    used |= {column.name for occasion in occasions for column in occasion.columns.values()}
    if unused := [name for name in table.names if name not in used]:
        notes.add(f"Not used: {count(len(unused), 'column')} ({listing(unused, 6)}).")
    for variable, flag in guess_flags(unused, columns.values):
        notes.add(
            f"If {quote(flag)} marks the values of {quote(variable)} that were really measured, say so (--measured)."
        )


def _matching_rows(table: Table, subjects: Subjects, column: str, value: str, notes: Notes) -> np.ndarray:
    """If no subject has two values, the column describes subjects, and it need not be filled on all their rows."""
    name = table.require(column, f"choosing the rows marked {quote(value)}", "Add that column.")
    labels = pd.Series(read_labels(table[name], notes), dtype=object)
    levels = list(labels.dropna().unique())
    found = [value] if value in levels else [level for level in levels if folded(level) == folded(value)]
    if len(found) != 1:
        raise IDATLabError(f"No row has {quote(value)} in column {quote(column)}. Choose among {listing(levels)}.")
    match = np.asarray(labels == found[0])
    has_it, has_other = (np.bincount(subjects.of_row, rows) > 0 for rows in (match, labels.notna() & ~match))
    return match if (has_it & has_other).any() else has_it[subjects.of_row]


def _with_logarithms_possible(visits: Visits, task: Task, to_predict: bool, notes: Notes) -> Visits:
    """An input of zero or less is refused where its logarithm is wanted or, in a file to predict, left out."""
    values = dict(visits.values)
    for name in task.log_inputs:
        is_bad = task.in_window(visits.time) & (values[name] <= 0)
        if to_predict:
            note_without_logarithm(is_bad, finder_of(visits, name), name, notes)
            values[name] = np.where(is_bad, np.nan, values[name])
        else:
            refuse_without_logarithm(is_bad, finder_of(visits, name), name)
    return replace(visits, values=values)


def _input_visits(visits: Visits, recipe: Recipe) -> np.ndarray:
    names, task = recipe.columns.values, recipe.task
    measured = np.any([~np.isnan(visits.values[name]) for name in names], axis=0)
    if not measured.any():
        raise IDATLabError(f"No row has both a time and a value of {listing(names)}. Choose other columns.")
    inside = measured & task.in_window(visits.time)
    if not inside.any():
        raise IDATLabError(
            f"The input window is empty: no visit has a time{task.window_label}, and times run from "
            f"{range_label(visits.time.min(), visits.time.max())}. Check the window and the unit of time."
        )
    return inside


def _baseline(table: Table, visits: Visits, recipe: Recipe, name: str, notes: Notes) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's earliest value of a covariate, and the time of its row, or NaN if that has none.

    Rows after the input window would leak, and are not read.
    """
    cells = read_typed(table[name], name in recipe.columns.categorical, notes)
    end = recipe.task.window[1] if recipe.task.window else np.inf
    code, levels = pd.factorize(cells, sort=True)
    rows, n = np.flatnonzero((code >= 0) & ~(visits.time_of_row > end)), len(visits.ids)
    subject, code, time = visits.subject_of_row[rows], code[rows], np.nan_to_num(visits.time_of_row[rows], nan=np.inf)
    # Of two values at one time the lower wins, so that the order of rows does not matter.
    earliest, first = np.full(n, np.inf), np.full(n, len(levels))
    np.minimum.at(earliest, subject, time)
    np.minimum.at(first, subject, np.where(time == earliest[subject], code, len(levels)))
    baseline = np.append(levels, np.array([None], dtype=cells.dtype))[first]
    if changing := len(np.unique(subject[code != first[subject]])):
        notes.add(f"Covariate {quote(name)} changes within {count(changing, 'subject')}; the earliest value is used.")
    return baseline, np.where(np.isinf(earliest), np.nan, earliest)

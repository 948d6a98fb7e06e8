"""Bringing a cohort from ``read_cohort`` to a model's task: its unit of time, its window and its logarithms.

``idatlab predict`` does the same as it reads a file. A cohort's own recipe says what has been done to it already.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.cohort import Cohort, with_values
from ..cohort.labels import as_classes, holds_labels
from ..cohort.outcomes import Classes, Numeric, OutcomeKind, TimeToEvent
from ..cohort.outcomes.follow_up import follow_up_records, holds_follow_up
from ..cohort.recipe import Recipe, Task
from ..reading.assembly.outcomes import later_summary, yes_or_no
from ..reading.assembly.second_file import Second
from ..reading.assembly.suspect_cells import without_logarithm
from ..reading.cells.wide_headers import stem_of
from ..reading.reader import Reading, find_column, new_subjects
from ..reading.table import Table
from ..support.errors import IDATLabError
from ..support.files import Source
from ..support.text import count, folded, in_full, listing, match_name, parse_value, quote
from .cautions import other_unit_of_time
from .downloads import is_download, read_as_download
from .schema import Schema

_WINDOW_TOLERANCE = 1e-3
"""The relative difference within which two windows are the same, such as 1,278 days and 3.5 years."""


@dataclass(frozen=True)
class Prepared:
    """A cohort that has been brought to a model's task, without the subjects who then cannot be predicted."""

    cohort: Cohort
    has_inputs: np.ndarray
    """A mask over the subjects that were given: those that are in ``cohort``."""
    notes: list[str]


def prepare(cohort: Cohort, schema: Schema, kind: OutcomeKind) -> Prepared:
    """Convert the cohort's times, keep the model's variables within its window, and take its logarithms.

    For a time to an event, subjects are also left out if the cohort says that they are no longer at risk.
    """
    task = schema.recipe.task
    notes = [*_read_differently(cohort, schema), *_lacking_covariates(cohort, schema)]
    times = _in_models_unit(cohort.times, cohort, schema)

    columns = []
    for name in schema.variables:
        column = _variable(cohort, schema, name)
        if column is None:
            raise schema.lacks_variables(cohort)
        column = np.where(task.in_window(times), column, np.nan)
        if match_name(name, cohort.variables) is None:  # the model uses "log x", and the cohort has x
            column = _logarithms(column, name.removeprefix("log "), cohort, notes)
        columns.append(column)
    values = np.stack(columns, axis=1)

    has_value = ~np.isnan(values).all(axis=1)
    has_inputs = np.bincount(cohort.subject_of_visit, has_value) > 0
    if not has_inputs.any():
        raise IDATLabError(f"No subject has a measured visit{task.window_label}. Check the unit of time.")
    if not has_inputs.all():
        absent = cohort.ids[~has_inputs]
        notes.append(
            f"No prediction for {count(len(absent), 'subject')} with no measured visit{task.window_label}: "
            f"{listing(absent, 3)}."
        )

    outcome = _with_times_in_models_unit(cohort.outcome, cohort, schema)
    if isinstance(kind, TimeToEvent) and outcome is not None and holds_follow_up(outcome):
        has_inputs = _still_at_risk(cohort.ids, outcome["time"], has_inputs, kind.landmark, notes)
        values[~has_inputs[cohort.subject_of_visit]] = np.nan

    # A cohort refuses a visit without a value, so zeros stand in until with_values drops such visits.
    converted = replace(
        cohort,
        times=times,
        outcome=outcome,
        values=np.zeros_like(values),
        variables=tuple(schema.variables),
        covariates=_baseline_covariates(cohort, schema),
    )
    prepared = with_values(converted, values)
    if task.time_conversion:
        notes += other_unit_of_time(schema, prepared)
    return Prepared(prepared, has_inputs, notes)


def read_for(schema: Schema, kind: OutcomeKind, source: Source, reading: Reading | None = None) -> Cohort:
    """A file's subjects, prepared for a model. The file is like its training file, or is a prepared download."""
    reading = reading or Reading()
    recipe = schema.recipe
    table = reading.table(source, recipe.conventions)
    download = read_as_download(table, schema)
    if download is None:
        return _read_raw(table, reading.second(recipe.conventions), schema.recipe_for_new_files, kind)
    prepared = prepare(download, schema, kind)
    note = "This file was taken for the download of a prepared cohort, so the model's transforms were not repeated."
    return replace(prepared.cohort, notes=(*download.notes, note, *prepared.notes), recipe=recipe)


def _read_raw(table: Table, second: Second | None, recipe: Recipe, kind: OutcomeKind) -> Cohort:
    """The subjects of a file that is like the training file. For a time to an event, those who are at risk."""
    if not isinstance(kind, TimeToEvent):
        return new_subjects(table, second, recipe.inputs_only())[0]
    follow_up = str(recipe.task.follow_up)
    if find_column(follow_up, table, second):
        return new_subjects(table, second, recipe.inputs_of_those_at_risk())[0]
    note = (
        f"There is no column {quote(follow_up)}, so every subject is taken to be at risk at the landmark, "
        f"{in_full(kind.landmark)}. A risk means nothing for a subject who had the event by then."
    )
    return new_subjects(table.with_note(note), second, recipe.inputs_only())[0]


def prepared_outcome(cohort: Cohort, schema: Schema, kind: OutcomeKind) -> np.ndarray | None:
    """The outcome as the model's task defines it, or the cohort's own if it is prepared already or cannot be.

    The time of an event stays in the cohort's unit, until ``prepare`` converts it.
    """
    task = schema.recipe.task
    own_task = cohort.recipe.task
    if "column" not in (task.rule, own_task.rule):
        _check_is_the_same_rule(cohort, schema)
    if isinstance(kind, TimeToEvent) and not holds_follow_up(cohort.outcome):
        raise IDATLabError(
            "The model predicts a time to an event. Read this cohort with its status and follow-up (--rule event)."
        )
    if task.rule == "event" and isinstance(kind, Classes):
        return as_in_version_0_1(cohort.outcome, own_task)
    if holds_follow_up(cohort.outcome) and not isinstance(kind, TimeToEvent):
        raise IDATLabError(
            "This cohort's outcome is a time to an event, and the model's is not. Read it as in training."
        )
    is_done_already = own_task.rule != "column" or own_task.log_outcome or is_download(cohort, schema)
    if is_done_already:
        return cohort.outcome

    wants_logged_column = task.rule == "column" and task.log_outcome
    if wants_logged_column and cohort.outcome is not None and isinstance(cohort.outcome_kind, Numeric):
        return np.log(_positive_only(cohort.outcome))

    outcome = _outcome_from_later_visits(cohort, schema)
    if outcome is None:
        return cohort.outcome
    if isinstance(kind, Classes) and not holds_labels(outcome):
        return as_classes(outcome)  # as in training, where it took just two numbers
    return outcome


def as_in_version_0_1(outcome: np.ndarray | None, task: Task) -> np.ndarray | None:
    """Times to an event as the classes that a model of version 0.1 predicts, with None for those censored too early."""
    if outcome is None or not holds_follow_up(outcome) or task.later is None:
        return outcome
    kind = TimeToEvent(*task.later)
    subjects = kind.at_horizon(kind.encode(outcome))
    return yes_or_no(subjects.is_case, is_known=~subjects.is_censored)


def _check_is_the_same_rule(cohort: Cohort, schema: Schema) -> None:
    """Refuse a cohort whose outcome was made from its later visits in another way than the model's."""
    task = schema.recipe.task
    own = cohort.recipe.task
    assert task.later is not None
    own_later = _in_models_unit(np.array(own.later), cohort, schema)
    is_alike = {
        "rule": own.rule == task.rule,
        "of": task.rule == "event" or folded(str(own.variable)) == folded(str(task.variable)),
        "later": np.allclose(own_later, task.later, rtol=_WINDOW_TOLERANCE, atol=0),
        "threshold": own.threshold == task.threshold,
        "log_outcome": own.log_outcome == task.log_outcome,
    }
    differing = [keyword for keyword, alike in is_alike.items() if not alike]
    if differing:
        raise IDATLabError(
            f"This cohort's outcome, {cohort.outcome_name}, is not the model's, {schema.outcome_name}. "
            f"Read it with the training file's {listing(differing, word='and')}."
        )


def _outcome_from_later_visits(cohort: Cohort, schema: Schema) -> np.ndarray | None:
    """The task's summary of a variable in its later window, or None if the cohort lacks the data for it."""
    task = schema.recipe.task
    if not task.variable or task.rule == "event":
        return None
    values = _variable(cohort, schema, task.variable)
    times = _in_models_unit(cohort.times, cohort, schema)
    ends_too_early = task.later is not None and times.max() <= task.later[0]
    if values is None or ends_too_early:
        return None
    if task.log_outcome:
        values = _positive_only(values)
    return later_summary(cohort.subject_of_visit, times, values, len(cohort), task)


# The steps


def _in_models_unit(times: np.ndarray, cohort: Cohort, schema: Schema) -> np.ndarray:
    """Times of this cohort, converted to the model's unit."""
    wanted = schema.recipe.task
    own = cohort.recipe.task
    if wanted.converted_unit == own.converted_unit:
        return times
    if not own.time_conversion and is_download(cohort, schema):
        return times
    return times * own.time_divisor / wanted.time_divisor


def _with_times_in_models_unit(outcome: np.ndarray | None, cohort: Cohort, schema: Schema) -> np.ndarray | None:
    if outcome is None or not holds_follow_up(outcome):
        return outcome
    return follow_up_records(outcome["event"], _in_models_unit(outcome["time"], cohort, schema))


def _still_at_risk(
    ids: np.ndarray, follow_up: np.ndarray, among: np.ndarray, landmark: float, notes: list[str]
) -> np.ndarray:
    """The mask ``among``, without the subjects whose follow-up ended by the landmark. ``notes`` gains their ids."""
    has_ended = among & (follow_up <= landmark)
    if np.array_equal(has_ended, among):
        raise IDATLabError(f"Nobody is at risk at the model's landmark, {in_full(landmark)}. Check the unit of time.")
    if has_ended.any():
        notes.append(
            f"No prediction for {count(int(has_ended.sum()), 'subject')} whose follow-up had ended by the landmark, "
            f"{in_full(landmark)}: {listing(ids[has_ended], 3)}."
        )
    return among & ~has_ended


def _variable(cohort: Cohort, schema: Schema, name: str) -> np.ndarray | None:
    """A variable's values, without the model's codes for missing. For ``log x`` they may be those of x."""
    found = match_name(name, cohort.variables)
    raw_name = name.removeprefix("log ")
    if found is None and raw_name in schema.recipe.task.log_inputs:
        found = match_name(raw_name, cohort.variables)
    if found is None:
        return None
    values = cohort.values[:, cohort.variables.index(found)]
    is_logged = found.removeprefix("log ") in cohort.recipe.task.log_inputs
    return values if is_logged else _without_missing_codes(values, found, schema)


def _without_missing_codes(values: np.ndarray, name: str, schema: Schema) -> np.ndarray:
    """The values, with NaN for each number, such as −99, that meant "missing" in that column of the training file."""
    names = ("", folded(name), folded(stem_of(name)))  # the empty name stands for all columns
    codes = [parse_value(code) for column, code in schema.recipe.conventions.missing if folded(column) in names]
    numbers = [code for code in codes if isinstance(code, int | float) and not isinstance(code, bool)]
    return np.where(np.isin(values, numbers), np.nan, values)


def _logarithms(values: np.ndarray, name: str, cohort: Cohort, notes: list[str]) -> np.ndarray:
    """A variable's logarithms. Values that have none become NaN, and are mentioned in ``notes``."""
    has_none = values <= 0
    if has_none.any():
        subjects = cohort.ids[np.unique(cohort.subject_of_visit[has_none])]
        notes.append(f"{without_logarithm(name, has_none)}, of {listing(subjects, 3)}.")
    return np.log(_positive_only(values))


def _positive_only(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)


def _baseline_covariates(cohort: Cohort, schema: Schema) -> dict[str, np.ndarray]:
    """The covariates, blank where they hold a code for missing or were first recorded after the model's window."""
    task = schema.recipe.task
    covariates = {}
    for name, cells in cohort.covariates.items():
        if not holds_labels(cells):
            cells = _without_missing_codes(cells, name, schema)
        if task.window and name in cohort.covariate_times:
            recorded = _in_models_unit(cohort.covariate_times[name], cohort, schema)
            cells = cells.copy()
            cells[task.after_window(recorded)] = None
        covariates[name] = cells
    return covariates


# Notes on differences that preparation cannot correct


def _read_differently(cohort: Cohort, schema: Schema) -> list[str]:
    """A note if the training file was read with options that act on a file's rows, and this cohort without them."""
    own = _options_on_rows(cohort.recipe)
    lacking = [name for name in _options_on_rows(schema.recipe) if name not in own]
    if not lacking or is_download(cohort, schema):
        return []
    return [f"The training file was read with {listing(lacking, word='and')}, and this cohort without. Read it alike."]


def _options_on_rows(recipe: Recipe) -> list[str]:
    options = {
        "origin": recipe.columns.origin,
        "measured": recipe.columns.measured,
        "imputed": recipe.columns.imputed,
        "only": recipe.task.only,
        "time_of": recipe.conventions.time_of,
        "time_with": recipe.conventions.joined_column,
        "blank": recipe.conventions.blank,
    }
    return [name for name, value in options.items() if value]


def _lacking_covariates(cohort: Cohort, schema: Schema) -> list[str]:
    """A note on the model's covariates that the cohort lacks, since ``read_cohort`` reads only those it is told to."""
    used = [name for name in schema.covariates if name not in schema.unused]
    lacking = [name for name in used if match_name(name, cohort.covariates) is None]
    if not lacking:
        return []
    return [f"The model uses {listing(lacking)}, which this cohort lacks. If the file has them, pass covariate={used}."]

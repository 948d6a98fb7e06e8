"""Bringing a cohort from ``read_cohort`` to a model's task: its unit of time, its window and its logarithms.

``idatlab predict`` does the same as it reads a file. A cohort's own recipe says what has been done to it already.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.cohort import Cohort, with_values
from ..cohort.grid import time_span
from ..cohort.labels import as_classes
from ..cohort.outcomes import Classes, Numeric, OutcomeKind, kind_of_outcome
from ..cohort.recipe import TIME_CONVERSIONS, Columns, Recipe
from ..cohort.wild import is_outside
from ..reading.assembly.cohort_builder import build_cohort
from ..reading.assembly.outcomes import later_summary
from ..reading.assembly.suspect_cells import without_logarithm
from ..reading.cells.wide_headers import stem_of
from ..reading.reader import Reading, new_subjects
from ..reading.table import Table
from ..support.errors import IDATLabError
from ..support.files import Source
from ..support.text import count, folded, listing, parse_value
from .schema import Schema, match_name

_READING_OPTIONS = ("origin", "measured", "imputed")


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    has_inputs: np.ndarray
    """A mask over the subjects that were given: those that are in ``cohort``."""
    notes: list[str]


def prepare(cohort: Cohort, schema: Schema) -> Prepared:
    task = schema.recipe.task
    times = _in_models_unit(cohort.times, cohort, schema)
    notes = [*_other_reading(cohort, schema), *_lacking_covariates(cohort, schema)]
    columns = []
    for name in schema.variables:
        values = _input(cohort, schema, name)
        if values is None:
            raise schema.lacks_variables(cohort)
        values = np.where(task.in_window(times), values, np.nan)
        if match_name(name, cohort.variables) is None:
            values = _logarithms(values, name.removeprefix("log "), cohort, notes)
        columns.append(values)
    values = np.stack(columns, axis=1)

    has_inputs = np.bincount(cohort.subject_of_visit, ~np.isnan(values).all(axis=1)) > 0
    if not has_inputs.any():
        raise IDATLabError(f"No subject has a measured visit{task.window_label}. Check the unit of time.")
    if not has_inputs.all():
        absent = cohort.ids[~has_inputs]
        notes.append(
            f"No prediction for {count(len(absent), 'subject')} with no measured visit{task.window_label}: "
            f"{listing(absent, 3)}."
        )
    # The placeholder keeps every visit, until those without a value can be dropped together with their subjects.
    converted = replace(
        cohort,
        times=times,
        values=np.zeros_like(values),
        variables=tuple(schema.variables),
        covariates=_baseline_covariates(cohort, schema),
    )
    prepared = with_values(converted, values)
    if task.time_conversion:
        notes += schema.other_unit_of_time(prepared)
    return Prepared(prepared, has_inputs, notes)


def read_for(schema: Schema, source: Source, reading: Reading | None = None) -> Cohort:
    """A file's subjects, prepared for a model. The file is like its training file, or is a prepared download."""
    reading, recipe = reading or Reading(), schema.recipe
    table = reading.table(source, recipe.conventions)
    download = _as_download(table, schema)
    if download is None:
        return new_subjects(table, reading.second(recipe.conventions), recipe)
    prepared = prepare(download, schema)
    note = "This file was taken for the download of a prepared cohort, so the model's transforms were not repeated."
    return replace(prepared.cohort, notes=(*download.notes, note, *prepared.notes), recipe=recipe)


def _as_download(table: Table, schema: Schema) -> Cohort | None:
    """The table's cohort as it stands, if that has had the model's transforms already. Otherwise None."""
    task, raw = schema.recipe.task, schema.recipe.columns
    if table.names != list(schema.blank_subject().to_frame().columns):
        return None
    is_rescaled = bool(task.time_conversion or task.log_inputs)
    is_renamed = raw.wide or not all(map(table.find, raw.required()))
    if not is_rescaled and not is_renamed:  # it reads as a raw file does
        return None
    labelled = tuple(name for name, levels in schema.covariates.items() if levels is not None)
    columns = Columns("id", "time", tuple(schema.variables), "outcome", tuple(schema.covariates), labelled)
    try:
        cohort = build_cohort(table, Recipe(columns), to_predict=True)[0]
    except IDATLabError:  # a download always reads, and a raw file gets its message from the model's own recipe
        return None
    return cohort if not is_rescaled or is_download(cohort, schema) else None


def prepared_outcome(cohort: Cohort, schema: Schema, kind: OutcomeKind) -> np.ndarray | None:
    """The outcome as the model's task defines it, where the cohort is as read and holds what that takes."""
    task, own = schema.recipe.task, cohort.recipe.task
    if own.rule != "column" or own.log_outcome or is_download(cohort, schema):
        return cohort.outcome
    if (
        task.rule == "column"
        and task.log_outcome
        and cohort.outcome is not None
        and isinstance(cohort.outcome_kind, Numeric)
    ):
        return np.log(np.where(cohort.outcome > 0, cohort.outcome, np.nan))
    values = _input(cohort, schema, task.variable) if task.variable and task.rule != "event" else None
    if values is None:
        return cohort.outcome
    if task.log_outcome:
        values = np.where(values > 0, values, np.nan)
    times = _in_models_unit(cohort.times, cohort, schema)
    if task.later and times.max() <= task.later[0]:
        return cohort.outcome
    outcome = later_summary(cohort.subject_of_visit, times, values, len(cohort), task)
    if isinstance(kind, Classes) and isinstance(kind_of_outcome(outcome), Numeric):
        return as_classes(outcome)  # as in training, where it took just two numbers
    return outcome


def is_download(cohort: Cohort, schema: Schema) -> bool:
    """Whether it was read from the download of a prepared cohort, which has the columns of ``Cohort.to_frame``.

    A column such as ``log bili`` shows it. A raw file can have the very same names, and then the scale decides.
    """
    task = schema.recipe.task
    if any(match_name(f"log {name}", cohort.variables) for name in task.log_inputs):
        return True
    if task.time_conversion:
        return _has_converted_times(cohort, schema)
    return task.log_outcome and _has_logged_outcome(cohort, schema)


def _has_converted_times(cohort: Cohort, schema: Schema) -> bool:
    columns, task = schema.recipe.columns, schema.recipe.task
    own_name = folded(cohort.recipe.columns.time or "time")
    raw_name = folded(columns.time or "time")
    if own_name != raw_name and own_name == TIME_CONVERSIONS[task.time_conversion or ""][1]:
        return True
    # New subjects can have raw times that are all early, and so look converted. But they have no outcome yet.
    if own_name != "time" or (raw_name == "time" and not cohort.has_outcome.any()):
        return False
    latest_likely = 2 * np.abs(schema.time_range).max()
    is_on_models_scale = np.abs(time_span(cohort)).max() <= latest_likely
    return bool(is_on_models_scale and task.in_window(cohort.times).all())


def _has_logged_outcome(cohort: Cohort, schema: Schema) -> bool:
    if (
        cohort.outcome is None
        or not isinstance(cohort.outcome_kind, Numeric)
        or folded(cohort.outcome_name) != "outcome"
    ):
        return False
    if schema.outcome_range is None:
        return True  # a file from version 0.1 cannot tell, and scores the outcome as it stands
    low, high = schema.outcome_range
    known = cohort.outcome[cohort.has_outcome]
    misfits_as_logged = is_outside(known, (low, high)).sum()
    misfits_as_raw = is_outside(known, (np.exp(low), np.exp(high))).sum()
    return bool(misfits_as_logged < misfits_as_raw)


def _in_models_unit(times: np.ndarray, cohort: Cohort, schema: Schema) -> np.ndarray:
    wanted, own = schema.recipe.task, cohort.recipe.task
    if wanted.time_conversion == own.time_conversion or (not own.time_conversion and is_download(cohort, schema)):
        return times
    return times * own.time_divisor / wanted.time_divisor


def _input(cohort: Cohort, schema: Schema, name: str) -> np.ndarray | None:
    """A variable's values, without the model's codes for missing. For ``log x`` they may be those of x."""
    recipe = schema.recipe
    found = match_name(name, cohort.variables)
    if found is None and name.removeprefix("log ") in recipe.task.log_inputs:
        found = match_name(name.removeprefix("log "), cohort.variables)
    if found is None:
        return None
    values = cohort.values[:, cohort.variables.index(found)]
    is_logged = found.removeprefix("log ") in cohort.recipe.task.log_inputs
    return values if is_logged else _without_codes(values, found, schema)


def _without_codes(values: np.ndarray, name: str, schema: Schema) -> np.ndarray:
    names = ("", folded(name), folded(stem_of(name)))
    codes = [parse_value(code) for column, code in schema.recipe.conventions.missing if folded(column) in names]
    numbers = [code for code in codes if isinstance(code, int | float) and not isinstance(code, bool)]
    return np.where(np.isin(values, numbers), np.nan, values)


def _logarithms(values: np.ndarray, name: str, cohort: Cohort, notes: list[str]) -> np.ndarray:
    if (is_bad := values <= 0).any():
        subjects = cohort.ids[np.unique(cohort.subject_of_visit[is_bad])]
        notes.append(f"{without_logarithm(name, is_bad)}, of {listing(subjects, 3)}.")
    return np.log(np.where(is_bad, np.nan, values))


def _baseline_covariates(cohort: Cohort, schema: Schema) -> dict[str, np.ndarray]:
    """Without those that were first recorded after the model's window."""
    covariates, window = dict(cohort.covariates), schema.recipe.task.window
    for name, cells in covariates.items():
        if cells.dtype != object:
            covariates[name] = _without_codes(cells, name, schema)
        if window and name in cohort.covariate_times:
            covariates[name] = covariates[name].copy()
            covariates[name][_in_models_unit(cohort.covariate_times[name], cohort, schema) > window[1]] = None
    return covariates


def _other_reading(cohort: Cohort, schema: Schema) -> list[str]:
    """For the options that act on a file's rows, which a cohort no longer has."""
    model, own = schema.recipe, cohort.recipe
    lacking = [name for name in _READING_OPTIONS if getattr(model.columns, name) and not getattr(own.columns, name)]
    if model.task.only and not own.task.only:
        lacking.append("only")
    if not lacking or is_download(cohort, schema):
        return []
    return [f"The training file was read with {listing(lacking, word='and')}, and this cohort without. Read it alike."]


def _lacking_covariates(cohort: Cohort, schema: Schema) -> list[str]:
    """``idatlab predict`` finds a model's covariates in the file, but ``read_cohort`` reads only the named ones."""
    used = [name for name in schema.covariates if name not in schema.unused]
    lacking = [name for name in used if match_name(name, tuple(cohort.covariates)) is None]
    if not lacking:
        return []
    return [f"The model uses {listing(lacking)}, which this cohort lacks. If the file has them, pass covariate={used}."]

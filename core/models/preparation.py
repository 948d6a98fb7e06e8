"""Bringing a cohort from ``read_cohort`` to a model's task: its unit of time, its window and its logarithms.

``idatlab predict`` does the same as it reads a file. A cohort's own recipe says what has been done to it already.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.cohort import Cohort
from ..data.outcomes import as_classes, later_summary
from ..data.recipe import TIME_CONVERSIONS
from ..data.wide import stem_of
from ..errors import IDATLabError
from ..text import count, folded, listing, parse_value, quote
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
    times, notes = _in_models_unit(cohort.times, cohort, schema), _other_reading(cohort, schema)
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
    return Prepared(converted._with_values(values), has_inputs, notes)


def prepared_outcome(cohort: Cohort, schema: Schema, classes: bool) -> np.ndarray | None:
    """The outcome as the model's task defines it, where the cohort is as read and holds what that takes."""
    task, own = schema.recipe.task, cohort.recipe.task
    if own.rule != "column" or own.log_outcome or _is_exported(cohort, schema):
        return cohort.outcome
    if task.rule == "column" and task.log_outcome and cohort.outcome is not None and not cohort.has_classes:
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
    return as_classes(outcome) if classes and outcome.dtype != object else outcome


def _is_exported(cohort: Cohort, schema: Schema) -> bool:
    """Whether it was read from a prepared cohort's download, which shows in its columns' names."""
    recipe = schema.recipe
    if any(match_name(f"log {name}", cohort.variables) for name in recipe.task.log_inputs):
        return True
    if not recipe.task.time_conversion or recipe.columns.wide:
        return False
    time_column, unit = folded(cohort.recipe.columns.time or "time"), TIME_CONVERSIONS[recipe.task.time_conversion][1]
    if time_column == folded(recipe.columns.time or "time"):
        return False
    # A raw file may call its time that too, but its times are then many times those that the model has seen.
    is_on_models_scale = np.abs(cohort.times).max() <= 2 * np.abs(schema.time_range).max()
    return time_column == unit or (time_column == "time" and bool(is_on_models_scale))


def _in_models_unit(times: np.ndarray, cohort: Cohort, schema: Schema) -> np.ndarray:
    wanted, own = schema.recipe.task, cohort.recipe.task
    if wanted.time_conversion == own.time_conversion or (not own.time_conversion and _is_exported(cohort, schema)):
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
        notes.append(
            f"The model takes the logarithm of {quote(name)}, so it goes without "
            f"{count(int(is_bad.sum()), 'value')} of zero or less, of {listing(subjects, 3)}."
        )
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
    if not lacking or _is_exported(cohort, schema):
        return []
    return [f"The training file was read with {listing(lacking, word='and')}, and this cohort without. Read it alike."]

"""Recognising a *download*: the table of a prepared cohort, as the Data page and ``Cohort.to_frame`` give it.

A download has had its task's conversion of time and its logarithms already, so a model must not apply them again.
Nothing marks such a file, so it is detected by its column names and, if a raw file has the same, by its scale.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.conventions import Conventions
from ..cohort.grid import time_span
from ..cohort.outcomes import Numeric
from ..cohort.recipe import Columns, Recipe, Task, downloaded_event_task
from ..cohort.wild import is_outside
from ..reading.assembly.cohort_builder import build_cohort
from ..reading.cells.time_labels import given_times, label_key
from ..reading.table import Table
from ..support.errors import IDATLabError
from ..support.text import folded, match_name
from .schema import Schema


def read_as_download(table: Table, schema: Schema, categorical: Sequence[str] = ()) -> Cohort | None:
    """The table's cohort as it stands, if the table is a download for this model. Otherwise None.

    ``categorical`` names any of its groupings whose numbers are labels.
    """
    task = schema.recipe.task
    raw_columns = schema.recipe.columns
    *inputs, outcome = schema.blank_subject().to_frame().columns
    groupings = table.names[len(inputs) : -1]  # which need not be those of the training file
    if table.names != [*inputs, *groupings, outcome]:
        return None
    own_task = Task()
    if task.rule == "event" and groupings[-1:] == ["follow_up"]:
        groupings = groupings[:-1]
        own_task = downloaded_event_task(task.window, task.later)
    if any(name in raw_columns.named() and name not in raw_columns.groupings for name in groupings):
        return None  # such as the column of time zero, which no download has
    is_rescaled = bool(task.time_conversion or task.log_inputs)
    raw_names = raw_columns.required()
    if own_task.rule == "event":
        raw_names += [str(task.variable), str(task.follow_up)]
    is_renamed = raw_columns.wide or not all(table.find(name) for name in raw_names)
    if not is_rescaled and not is_renamed and not _has_times_for_labels(table, schema):  # it reads as a raw file does
        return None

    with_labels = [name for name, categories in schema.covariates.items() if categories is not None]
    with_labels += [name for name in groupings if name in raw_columns.categorical]
    columns = Columns(
        id="id",
        time="time",
        values=tuple(schema.variables),
        outcome="outcome",
        covariates=tuple(schema.covariates),
        categorical=(*with_labels, *categorical),
        groupings=tuple(groupings),
    )
    try:
        cohort, _ = build_cohort(_with_times_as_they_stand(table), Recipe(columns, own_task), to_predict=True)
    except IDATLabError:  # a download always reads, and a raw file gets its message from the model's own recipe
        return None
    if is_rescaled and not is_download(cohort, schema):
        return None
    return cohort


def _has_times_for_labels(table: Table, schema: Schema) -> bool:
    """Whether the times are plain numbers, where the training file had labels, or a date and a clock."""
    conventions = schema.recipe.conventions
    column = table["time"]
    if column.is_dates or not column.cells.numbers.is_plain[column.filled].all() or not column.is_numeric:
        return False
    if conventions.joined_column:
        return True
    written = {label_key(text) for text in column.cells.text.filter(column.filled).to_pylist()}
    time_of_label = given_times(conventions)
    are_given_times = np.isin(column.cells.numbers.point[column.filled], list(time_of_label.values())).all()
    return bool(are_given_times) and not written <= time_of_label.keys()


def _with_times_as_they_stand(table: Table) -> Table:
    def plain(conventions: Conventions) -> Conventions:
        return replace(conventions, time_of=(), time_with=None)

    conventions = plain(table.conventions)
    usual = plain(table.usual)
    columns = tuple(replace(column, conventions=conventions, usual=usual) for column in table.columns)
    return replace(table, columns=columns)


def is_download(cohort: Cohort, schema: Schema) -> bool:
    """Whether the cohort shows the model's transforms: in a name such as ``log bili``, or else in its scale."""
    task = schema.recipe.task
    own_task = cohort.recipe.task
    if own_task.log_inputs or own_task.time_conversion:  # it was read from a raw file, and says itself what was done
        return False
    if any(match_name(f"log {name}", cohort.variables) for name in task.log_inputs):
        return True
    if task.time_conversion:
        return _has_converted_times(cohort, schema)
    return task.log_outcome and _has_logged_outcome(cohort, schema)


def _has_converted_times(cohort: Cohort, schema: Schema) -> bool:
    own_name = folded(cohort.recipe.columns.time or "time")
    raw_name = folded(schema.recipe.columns.time or "time")
    if own_name == schema.recipe.task.converted_unit and own_name != raw_name:
        return True
    if own_name != "time":  # every download calls its time column "time"
        return False
    # New subjects can have raw times that are all early, and so look converted. But they have no outcome yet.
    if raw_name == "time" and not cohort.has_outcome.any():
        return False
    latest_likely = 2 * np.abs(schema.time_range).max()
    is_on_models_scale = np.abs(time_span(cohort)).max() <= latest_likely
    return bool(is_on_models_scale and schema.recipe.task.in_window(cohort.times).all())


def _has_logged_outcome(cohort: Cohort, schema: Schema) -> bool:
    """Whether the outcomes fit the range of the model's logarithms better than the range before the logarithm."""
    if cohort.outcome is None or not isinstance(cohort.outcome_kind, Numeric):
        return False
    if folded(cohort.outcome_name) != "outcome":
        return False
    if schema.outcome_range is None:
        return True  # a file from version 0.1 cannot tell, and scores the outcome as it stands
    low, high = schema.outcome_range
    known = cohort.outcome[cohort.has_outcome]
    misfits_as_logged = is_outside(known, (low, high)).sum()
    misfits_as_raw = is_outside(known, (np.exp(low), np.exp(high))).sum()
    return bool(misfits_as_logged < misfits_as_raw)

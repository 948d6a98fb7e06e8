"""The table of times that the Data page lets the user edit: each visit's label, or each header, with its time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..cohort.conventions import NO_TIME
from ..cohort.recipe import Columns
from ..support.text import in_full
from .cells.time_labels import TimeLabels
from .cells.visit_labels import BARE_FORM, VisitLabels
from .table import Table
from .wide.series import WideHeaders

NEEDS_A_TIME = "Needs a time"
_PROPOSED = "Proposed"
_MAX_ROWS = 500
_MAX_PLAIN_NUMBERS = 30
"""The most different plain numbers that may count visits. A column with more holds the times themselves."""


@dataclass(frozen=True)
class TimeRow:
    """A visit's label or a header, with its time, or NaN, and the words for where that time comes from."""

    label: str
    time: float
    source: str
    variable: str = ""
    """The variable that a header belongs to."""


def time_rows(table: Table, columns: Columns) -> list[TimeRow]:
    """The labels that can be given a time. There are none if the times are dates, or are in a wide table's cells."""
    if columns.wide:
        return [] if columns.time else _header_rows(table, columns)[:_MAX_ROWS]
    if columns.time is None or table[columns.time].is_dates:
        return []
    column = table[columns.time]
    visit_labels = VisitLabels(column)
    if visit_labels.are_plain_numbers and column.filled.sum() > _MAX_PLAIN_NUMBERS:
        return []
    labels = visit_labels.of_cells
    is_shown = labels.is_given | (labels.form != BARE_FORM)
    if np.count_nonzero(~is_shown) <= _MAX_PLAIN_NUMBERS:
        is_shown[:] = True
    # By their form and their own number, so that a row stays in its place as it is edited.
    positions = [
        position for position in np.lexsort((labels.number, labels.form, np.isnan(labels.number))) if is_shown[position]
    ]
    return [_row(labels, position) for position in positions[:_MAX_ROWS]]


def _header_rows(table: Table, columns: Columns) -> list[TimeRow]:
    """A row for each column but the ids, under its name in the file. An outcome's time says which inputs precede it."""
    headers = WideHeaders.of(table, columns.values)
    rows = {}
    for stem, labels in headers.labels(without=columns.of_subjects()).items():
        for position, name in enumerate(labels.labels):
            if stem in columns.values or labels.is_given[position]:
                rows[name] = _row(labels, position, stem, is_assumed=name in headers.assumed)
    roles = dict.fromkeys(columns.covariates, "Covariate") | {columns.outcome: "Outcome"}
    for name in table.names:
        if name in roles:
            rows[name] = TimeRow(name, headers.given[name].time if name in headers.given else np.nan, roles[name])
        elif name not in rows and name not in columns.of_subjects():
            rows[name] = TimeRow(name, np.nan, "Left out" if name in headers.given else "Not used")
    return [replace(rows[column.name], label=column.cells.name) for column in table.columns if column.name in rows]


def _row(labels: TimeLabels, position: int, variable: str = "", is_assumed: bool = False) -> TimeRow:
    time = float(labels.times[position])
    if labels.is_given[position]:
        source = "Left out" if np.isnan(time) else "Given"
    elif labels.is_unsure[position]:
        source = NEEDS_A_TIME
    else:
        source = "Assumed" if is_assumed else _PROPOSED
    return TimeRow(labels.labels[position], time, source, variable)


def entries_for(rows: list[TimeRow], edits: Mapping[int, float | None]) -> tuple[str, ...]:
    """The values of ``time_of`` that put these times, by position, into the rows. None leaves a label out.

    Once a number is replaced, the others of its variable are given too, so that they stay as the user saw them.
    """
    replaces_a_time = {rows[position].variable for position in edits if rows[position].source == _PROPOSED}
    times: dict[str, float | None] = {}
    for row in rows:
        if row.variable in replaces_a_time and row.source == _PROPOSED:
            times[row.label] = row.time
    for position, time in edits.items():
        times[rows[position].label] = time
    return tuple(f"{label}={NO_TIME if time is None else in_full(time)}" for label, time in times.items())

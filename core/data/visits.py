"""The measurements of a long or wide table, as one row a subject and time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import limits
from ..errors import IDATLabError
from ..text import count, quote
from .cohort import label_order
from .ragged import group_mean
from .recipe import Columns
from .table import Table
from .wide import measurement_columns

_TIME_REMEDY = "Time must be a number, such as days since the first visit."
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "overall"}


@dataclass(frozen=True)
class Visits:
    """Sorted by subject and time. Subjects are positions in ``ids``."""

    ids: np.ndarray
    subject: np.ndarray
    time: np.ndarray
    values: dict[str, np.ndarray]
    subject_of_row: np.ndarray
    time_of_row: np.ndarray
    """NaN for a row without a time, and so for all rows of a wide table."""


def read_visits(table: Table, columns: Columns, variables: list[str], time_divisor: float, notes: list[str]) -> Visits:
    ids, subject_of_row = _subjects(table, columns.id or "id")
    if columns.wide:
        time_of_row = np.full(len(table), np.nan)
        row, time, values = _unstack(table, columns, variables)
    else:
        time = time_of_row = table.numbers(columns.time or "time", _TIME_REMEDY)
        row, values = np.arange(len(table)), np.stack([table.numbers(name) for name in variables], axis=1)

    no_value = np.isnan(values).all(axis=1)
    no_time = np.isnan(time) & ~no_value
    for mask, lack in ((no_value & (not columns.wide), "value"), (no_time, "time")):
        if mask.any():
            notes.append(
                f"{count(int(mask.sum()), 'row')} had no {lack} and gave no visit "
                f"(the first is row {table.row(row[mask.argmax()])})."
            )
    usable = ~(no_value | no_time)
    subject, time, values = subject_of_row[row[usable]], time[usable], values[usable]
    # Sorting on the values too makes their average independent of the order of rows, to the last bit.
    order = np.lexsort((*values.T, time, subject))
    subject, time, values = subject[order], time[order], values[order]

    first = (np.diff(subject, prepend=-1) != 0) | (np.diff(time, prepend=-np.inf) != 0)
    visit = np.cumsum(first) - 1
    repeated = np.unique(np.concatenate([np.flatnonzero(np.bincount(visit[~np.isnan(v)]) > 1) for v in values.T]))
    if len(repeated):
        at = np.flatnonzero(first)[repeated[0]]
        notes.append(
            f"{count(len(repeated), 'visit')} had several values at one time, which were averaged "
            f"(the first: subject {quote(ids[subject[at]])} at {time[at]:g})."
        )
    merged = {name: group_mean(visit, v, int(first.sum())) for name, v in zip(variables, values.T, strict=True)}
    return Visits(ids, subject[first], time[first] / time_divisor, merged, subject_of_row, time_of_row / time_divisor)


def _subjects(table: Table, column: str) -> tuple[np.ndarray, np.ndarray]:
    labels = table.text(column)
    if (blank := labels == "").any():
        raise IDATLabError(
            f"Column {quote(column)}, row {table.row(blank.argmax())}: the subject is blank. "
            "Write the subject on every row, or delete the row."
        )
    code, ids = pd.factorize(labels)
    limits.check_size(len(ids), limits.SUBJECTS, "subjects", f"Check that {quote(column)} names the subject.")
    for number in np.flatnonzero(np.bincount(code) == 1):
        if ids[number].casefold().rstrip(": ") in _SUMMARY_ROWS:
            raise IDATLabError(
                f"Column {quote(column)}, row {table.row((code == number).argmax())}: {quote(ids[number])} looks like "
                "a summary of the other rows. Delete the row or, if it is a subject, rename it."
            )
    order = label_order(ids)
    return np.asarray(ids, dtype=object)[order], np.argsort(order)[code]


def _unstack(table: Table, columns: Columns, stems: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, time and values of every cell that a wide table could hold."""
    taken = (columns.id, columns.outcome, *columns.covariates)
    headers = measurement_columns((name for name in table.names if name not in taken), stems)
    for stem in stems:
        if stem not in headers:
            raise IDATLabError(f"No header carries {quote(stem)} and a time. Choose another variable.")
    times = sorted({time for stem in stems for time in headers[stem]})
    values = np.full((len(table), len(times), len(stems)), np.nan)
    for v, stem in enumerate(stems):
        for time, name in headers[stem].items():
            values[:, times.index(time), v] = table.numbers(name)
    return (
        np.repeat(np.arange(len(table)), len(times)),
        np.tile(times, len(table)),
        values.reshape(-1, len(stems)),
    )

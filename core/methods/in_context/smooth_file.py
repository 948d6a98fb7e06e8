"""The work of ``idatlab smooth``: read points from one file and queries from another, and estimate at each query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...reading.cells.date_values import date_order
from ...reading.formats.opening import open_sheet
from ...reading.layout import arrange
from ...reading.notes import Notes
from ...reading.options import TableLocation
from ...reading.reader import Reading
from ...reading.table import Table
from ...support.errors import IDATLabError, check_choice, flag_of, reword_flags
from ...support.files import Source
from .exact.gaps import notes_on_flags
from .points import read_covariate, table_points
from .smoother import METHODS, FlaggedValues, Smoother, SmootherSettings

_PREDICTION = "prediction"
_FLAGS_FOR_QUERIES = {"sheet": "(--at-sheet)"} | {
    option: f"({flag_of(option)} is only for the points, so change this file instead)"
    for option in ("header_row", "skip_row", "encoding")
}
"""What a message on the queries says in place of a flag that locates the table of points."""


@dataclass(frozen=True, eq=False)
class _Queries:
    x: np.ndarray
    """The values, as queries × covariates, with NaN for an empty cell."""
    row_numbers: np.ndarray
    """Each query's row number in its file."""
    notes: list[str]


def smooth_file(
    data: Source,
    x: Sequence[str],
    y: str,
    at: Source,
    method: str,
    settings: SmootherSettings,
    weights: Source | None = None,
    reading: Reading | None = None,
    at_sheet: str | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Regress column ``y`` of the file ``data`` on its columns ``x``, and estimate at each row of the file ``at``.

    Return a table of the query columns and ``prediction``, with a row for each query, and the notes to show with it.
    ``weights`` is a trained transformer's file, and ``reading`` says how to read ``data``. ``at_sheet`` names the
    table of queries, if ``at`` holds several.
    """
    check_choice("The method", method, METHODS)
    if weights is not None and method != "trained":
        raise IDATLabError("--weights is for a trained transformer. Add --method trained.")
    if reading is None:
        reading = Reading()

    data_table = reading.table(data)
    points = table_points(data_table, x, y)
    queries = _read_queries(at, at_sheet, points.x_names, data_table)
    smoother = Smoother(points, settings)
    if method == "trained":
        estimates, method_notes = _by_trained_transformer(smoother, queries.x, weights)
        if settings != SmootherSettings():
            method_notes.append("A trained transformer has no alpha, degree or bandwidth, so those were not used.")
    else:
        estimates = smoother.exact(queries.x) if method == "exact" else smoother.constructed(queries.x)
        method_notes = [smoother.describe_window(digits=6)]

    # A covariate may itself be called "prediction".
    x_names = [f"{name}_" if name == _PREDICTION else name for name in points.x_names]
    table = pd.DataFrame(np.column_stack([queries.x, estimates.values]), columns=[*x_names, _PREDICTION])
    query_notes = [f"In the queries: {note}" for note in queries.notes if note not in smoother.notes]
    flag_notes = notes_on_flags(estimates.flags, queries.row_numbers)
    return table, [*smoother.notes, *method_notes, *query_notes, *flag_notes]


def _read_queries(source: Source, sheet_name: str | None, x_names: Sequence[str], data_table: Table) -> _Queries:
    """Read the covariates from the file of queries.

    A few queries may not show how their numbers and dates are written, so the data file's conventions are the default.
    """
    date_columns = [data_table[name] for name in x_names if data_table[name].is_dates]
    order_of_dates = date_order(date_columns[0]) if date_columns else None
    conventions = replace(data_table.conventions, dates=order_of_dates or data_table.conventions.dates)
    try:
        sheet = open_sheet(source, TableLocation(sheet=sheet_name), keep_rows=True)
        table = arrange(sheet, usual=conventions)
        notes = Notes(table.notes)
        columns = [table[table.require(name, "a covariate")] for name in x_names]
        x = np.stack([read_covariate(column, notes) for column in columns], axis=1)
    except IDATLabError as error:
        message = reword_flags(str(error), _FLAGS_FOR_QUERIES)
        raise IDATLabError(f"In the file of queries (--at): {message}") from None
    return _Queries(x, table.sheet.rows, [reword_flags(note, _FLAGS_FOR_QUERIES) for note in notes])


def _by_trained_transformer(
    smoother: Smoother, queries: np.ndarray, weights: Source | None
) -> tuple[FlaggedValues, list[str]]:
    """Return the estimates of the transformer in ``weights``, or of the shipped one, and any cautions about it."""
    from .trained.pretrained import load_pretrained  # imports torch

    given = None if weights is None else load_pretrained(weights)
    pretrained = smoother.transformer_for(given)
    return smoother.trained(queries, pretrained), smoother.cautions_for(pretrained)

"""Smoothing one file at the points of another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...reading.cells.values import date_order, read_quantity
from ...reading.formats.opening import open_sheet
from ...reading.layout import arrange
from ...reading.notes import Notes
from ...reading.reader import Reading
from ...support.errors import IDATLabError, check_choice
from ...support.files import Source
from .exact.gaps import explain
from .points import table_points
from .smoother import METHODS, Smoother, SmootherSettings


def smooth_file(
    data: Source,
    x: Sequence[str],
    y: str,
    at: Source,
    method: str,
    settings: SmootherSettings,
    weights: Source | None = None,
    reading: Reading | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The query columns and ``prediction``, a row for each query, and the notes to show with them."""
    check_choice("The method", method, METHODS)
    if weights is not None and method != "trained":
        raise IDATLabError("--weights is for a trained transformer. Add --method trained.")
    known = (reading or Reading()).table(data)
    points, read = table_points(known, x, y), Notes()
    order = next((date_order(known[name]) for name in points.x_names if known[name].is_dates), None)
    try:
        table = arrange(open_sheet(at, keep_rows=True), usual=replace(known.conventions, dates=order))
        columns = [table[table.require(name, "a covariate")] for name in points.x_names]
        queries = np.stack([read_quantity(column, read) for column in columns], axis=1)
    except IDATLabError as error:
        raise IDATLabError(f"In the file of queries (--at): {error}") from None

    smoother = Smoother(points, settings)
    if method == "trained":
        from .trained.pretrained import load_pretrained  # imports torch

        pretrained = smoother.transformer_for(None if weights is None else load_pretrained(weights))
        (values, flags), notes = smoother.trained(queries, pretrained), smoother.cautions_for(pretrained)
        if settings != SmootherSettings():
            notes.append("A trained transformer has no alpha, degree or bandwidth, so those were not used.")
    else:
        values, flags = (smoother.exact if method == "exact" else smoother.constructed)(queries)
        notes = [f"Degree {smoother.degree}, bandwidth {smoother.bandwidth:.6g}."]
    names = [name + "_" * (name == "prediction") for name in points.x_names]
    result = pd.DataFrame(np.c_[queries, values], columns=[*names, "prediction"])
    notes += [f"In the queries: {note}" for note in read if note not in smoother.notes]
    return result, [*smoother.notes, *notes, *explain(flags, table.sheet.rows)]

"""Reading a cohort from a file or a data frame."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from .. import limits
from ..errors import IDATLabError
from ..files import Source, read_bytes
from ..text import listing
from .building import build_cohort
from .cohort import Cohort
from .delimited import read_delimited
from .recipe import Columns, Recipe
from .table import Table


def read_table(source: Source | pd.DataFrame) -> Table:
    if not isinstance(source, pd.DataFrame):
        return read_delimited(read_bytes(source))
    if source.empty:
        raise IDATLabError("The data frame is empty. Pass one with one row a visit.")
    limits.check_size(len(source), limits.ROWS, "rows", "Keep only the subjects that you need.")
    frame = source.set_axis([str(name) for name in source.columns], axis=1)
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1), axis=0))


def read_cohort(
    source: Source | pd.DataFrame,
    *,
    id: str | None = None,
    time: str | None = None,
    value: str | Sequence[str] = (),
    outcome: str | None = None,
    covariate: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    wide: bool = False,
) -> Cohort:
    """Read a CSV (a path, bytes or an open file) or a data frame.

    Columns called id, time, value and outcome, in any letter case, need not be named; no other column is
    used unless it is. ``categorical`` names covariates, or the outcome, whose numbers are labels. A ``wide``
    table has one row a subject and the times in its headers. The cohort's ``notes`` say what was merged
    or left out.
    """
    table = read_table(source)
    outcome = outcome or table.find("outcome")
    values, covariates, labelled = ((x,) if isinstance(x, str) else tuple(x) for x in (value, covariate, categorical))
    if wide and time:
        raise IDATLabError("A wide file has its times in the headers. Name no time column.")
    in_use = {name.casefold() for name in (*covariates, outcome or "")}
    if stray := [name for name in labelled if name.casefold() not in in_use]:
        raise IDATLabError(f"Only a covariate or the outcome can be categorical. Name {listing(stray)} as one too.")
    return build_cohort(table, Recipe(Columns(id, time, values, outcome, covariates, labelled, wide)))[0]


def read_new_subjects(source: Source | pd.DataFrame, recipe: Recipe) -> Cohort:
    """Prepare a file for prediction as a model's training file was prepared."""
    table = read_table(source)
    recipe = recipe.inputs_only()
    columns, needed = recipe.columns, recipe.columns.required()
    if absent := [name for name in needed if table.find(name) is None]:
        raise IDATLabError(
            f"The model reads the columns {listing(needed)}, and this file lacks {listing(absent)}. "
            f"Its columns are {listing(table.names, 20)}. Rename them as in the training file."
        )
    present = tuple(name for name in columns.covariates if table.find(name))
    return build_cohort(table, replace(recipe, columns=replace(columns, covariates=present)))[0]

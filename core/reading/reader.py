"""Reading a cohort from a file or a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.conventions import Conventions
from ..cohort.positive import with_positive
from ..cohort.recipe import Columns, Recipe, Task
from ..support.errors import IDATLabError
from ..support.files import Source
from ..support.text import listing, quote
from .assembly.cohort_builder import build_cohort
from .assembly.second_file import Second, in_second_file
from .assembly.times import FIRST_VISIT
from .formats.opening import open_sheet
from .layout import arrange
from .options import TableLocation, as_pairs, as_tuple
from .table import Table

Data: TypeAlias = Source | pd.DataFrame


@dataclass(frozen=True)
class Reading:
    """Every option of reading that is not a column's role."""

    place: TableLocation = field(default_factory=TableLocation)
    conventions: Conventions = field(default_factory=Conventions)
    join: Any = None
    """The second file."""
    join_id: str | None = None
    join_sheet: str | None = None

    @classmethod
    def of(cls, *, missing: Any = (), skip_row: Any = (), **options: Any) -> "Reading":
        """From options named as in ``read_cohort``."""
        options |= {"missing": as_pairs(missing), "skip_rows": as_tuple(skip_row)}
        options |= {name: bool(options.get(name)) for name in ("pool", "fill_ids")}
        place, conventions = (
            kind(**{f.name: options.pop(f.name) for f in fields(kind) if f.name in options})
            for kind in (TableLocation, Conventions)
        )
        return cls(place, conventions, **options)  # type: ignore[arg-type]

    def table(self, source: Data, usual: Conventions | None = None) -> Table:
        return arrange(open_sheet(source, self.place), self.conventions, usual)

    def second(self, usual: Conventions | None = None) -> Second | None:
        if self.join is None:
            if self.join_id or self.join_sheet:
                raise IDATLabError("A second file's id or sheet is named, but no second file. Give it (--join).")
            return None
        with in_second_file():
            sheet = open_sheet(self.join, TableLocation(self.join_sheet))
        return Second(arrange(sheet, self.conventions, usual, is_second=True), self.join_id)


def read_table(source: Data) -> Table:
    return Reading().table(source)


def read_cohort(
    source: Data,
    *,
    id: str | None = None,
    time: str | None = None,
    value: str | Sequence[str] = (),
    outcome: str | None = None,
    covariate: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    positive: str | float | None = None,
    regression: bool = False,
    wide: bool = False,
    only: str | Mapping[str, Any] | None = None,
    origin: str | None = None,
    measured: str | Sequence[str] | Mapping[str, str] = (),
    imputed: str | Sequence[str] | Mapping[str, str] = (),
    names_from: str | None = None,
    values_from: str | None = None,
    pool: bool = False,
    join: Data | None = None,
    join_id: str | None = None,
    join_sheet: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    skip_row: int | Sequence[int] = (),
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: str | float | Sequence[str | float] | Mapping[str, Any] = (),
    detection_limit: str | None = None,
    letter_case: str | None = None,
    fill_ids: bool = False,
) -> Cohort:
    """Read a data frame, or a file (a path, bytes or an open file) of text, Excel, Parquet, Stata, SPSS, SAS or R.

    Columns called id, time, value and outcome, in any letter case, need not be named; no other column is
    used unless it is. ``categorical`` names covariates, or the outcome, whose numbers are labels. A ``wide``
    table has one row a subject and the times in its headers. ``only="sex=female"`` keeps one group.
    Of two classes, ``positive`` names the one that precision, recall and the threshold refer to. An outcome
    of just two numbers is two classes, unless ``regression`` is set.
    The cohort's ``notes`` say what was read, merged and left out.

    The other arguments settle what a file leaves open, and are needed only when an error or a note asks for one.
    Each is the command line's flag of the same name: ``--detection-limit half`` is ``detection_limit="half"``.
    """
    reading = Reading.of(
        names_from=names_from,
        values_from=values_from,
        pool=pool,
        join=join,
        join_id=join_id,
        join_sheet=join_sheet,
        sheet=sheet,
        header_row=header_row,
        skip_row=skip_row,
        encoding=encoding,
        decimal=decimal,
        dates=dates,
        missing=missing,
        detection_limit=detection_limit,
        letter_case=letter_case,
        fill_ids=fill_ids,
    )
    table, second = reading.table(source), reading.second()
    outcome = outcome or table.find("outcome") or (second and second.table.find("outcome")) or None
    values, covariates, labelled = (tuple(map(str, as_tuple(x))) for x in (value, covariate, categorical))
    in_use = {name.casefold() for name in (*covariates, outcome or "")}
    if stray := [name for name in labelled if name.casefold() not in in_use]:
        raise IDATLabError(f"Only a covariate or the outcome can be categorical. Name {listing(stray)} as one too.")
    columns = Columns(
        id, time, values, outcome, covariates, labelled, bool(wide), origin, as_pairs(measured), as_pairs(imputed)
    )
    kept = as_pairs(only)
    if len(kept) > 1 or not all(name for name, _ in kept):
        raise IDATLabError("Name one column and one of its values to keep, such as sex=female (--only).")
    task = Task(only=next(iter(kept), None), regression=bool(regression))
    cohort = build_cohort(table, Recipe(columns, task), second)[0]
    return cohort if positive is None else with_positive(cohort, positive)


def read_new_subjects(source: Data, recipe: Recipe, reading: Reading | None = None) -> Cohort:
    """Prepare a file for prediction as a model's training file was prepared."""
    reading = reading or Reading()
    return new_subjects(reading.table(source, recipe.conventions), reading.second(recipe.conventions), recipe)


def new_subjects(table: Table, second: Second | None, recipe: Recipe) -> Cohort:
    """As ``read_new_subjects``, for files that are open already."""
    recipe = recipe.inputs_only()
    columns, notes = recipe.columns, []

    def has(name: str) -> bool:
        return bool(table.find(name) or (second and second.table.find(name)))

    if table.conventions.names_from and any(map(has, columns.values)):
        blank = table.columns[-1]
        never = [blank.at(lambda: -1 + 0 * blank.places, name) for name in columns.values if not has(name)]
        notes += [f"No row holds {quote(column.name)}, so the model predicts without it." for column in never]
        table = replace(table, columns=(*table.columns, *never))
    needed = [*columns.required(), *([] if columns.origin in (None, FIRST_VISIT) else [columns.origin or ""])]
    if absent := [name for name in needed if not has(name)]:
        raise IDATLabError(
            f"This file lacks {listing(absent)}. The model needs {listing(needed)}, "
            f"and the file has {listing(table.names, 20)}. Rename them as in the training file."
        )
    flags = {}
    for role in ("measured", "imputed"):
        pairs = getattr(columns, role)
        flags[role] = tuple(pair for pair in pairs if columns.wide or has(pair[1]))
        notes += [
            f"There is no flag {quote(p[1])}, so every value counts as measured." for p in pairs if p not in flags[role]
        ]
    columns = replace(columns, covariates=tuple(filter(has, columns.covariates)), **flags)  # type: ignore[arg-type]
    table = replace(table, notes=(*table.notes, *notes))
    return build_cohort(table, replace(recipe, columns=columns), second, to_predict=True)[0]

"""The entry points of reading: ``read_cohort`` for a training file, and ``new_subjects`` for a file to predict.

Both take the same steps. ``formats`` opens the file as a sheet of text, ``layout`` arranges that as a table with a
column for each variable, and ``assembly`` builds the cohort from the columns that a recipe names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.conventions import Conventions, Pairs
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
from .option_table import CELLS, OPTIONS, SUBJECTS
from .options import TableLocation, as_pairs, as_tuple
from .table import Table

Data: TypeAlias = Source | pd.DataFrame


@dataclass(frozen=True)
class Reading:
    """The values of all reading options that are not a column's role."""

    location: TableLocation = field(default_factory=TableLocation)
    conventions: Conventions = field(default_factory=Conventions)
    join: Data | None = None
    """The second file."""
    join_id: str | None = None
    join_sheet: str | None = None

    @classmethod
    def of(cls, **arguments: Any) -> "Reading":
        """A ``Reading`` from options that are given as for ``read_cohort``. Each goes to the field that holds it."""
        values = {}
        for name, given in arguments.items():
            option = OPTIONS[name]
            values[option.field] = option.convert(given)
        location = TableLocation(**_take_fields(TableLocation, values))
        conventions = Conventions(**_take_fields(Conventions, values))
        return cls(location, conventions, **values)

    def table(self, source: Data, usual: Conventions | None = None) -> Table:
        """Open the main file. ``usual`` are the conventions of a model's training file."""
        sheet = open_sheet(source, self.location)
        return arrange(sheet, self.conventions, usual)

    def second(self, usual: Conventions | None = None) -> Second | None:
        """Open the second file, if there is one. ``usual`` are the conventions of a model's training file."""
        if self.join is None:
            if self.join_id or self.join_sheet:
                raise IDATLabError("A second file's id or sheet is named, but no second file. Give it (--join).")
            return None
        with in_second_file():
            sheet = open_sheet(self.join, TableLocation(sheet=self.join_sheet))
        table = arrange(sheet, self.conventions, usual, is_second=True)
        return Second(table, self.join_id)


def _take_fields(record_type: type, values: dict[str, Any]) -> dict[str, Any]:
    """Remove from ``values``, and return, those that are fields of this dataclass."""
    names = [each.name for each in fields(record_type)]
    return {name: values.pop(name) for name in names if name in values}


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
    """Read a cohort from a data frame or a file.

    Columns called id, time, value and outcome, in any letter case, need not be named. No other column is used unless
    it is. The arguments from ``names_from`` on settle what a file leaves open, and most are needed only when an error
    or a note asks for one. Each argument is the command line's flag of the same name: ``--detection-limit half`` is
    ``detection_limit="half"``.

    Parameters
    ----------
    source : DataFrame, path, bytes or open file
        The table. A file may be text, Excel, OpenDocument, Parquet, Stata, SPSS, SAS or R, and may be compressed.
        Its content decides the format, not its name.
    id : str, optional
        The column that names each row's subject. By default, the column called id.
    time : str, optional
        The column with each visit's time or date. By default, the column called time. In a wide table, the stem of
        the columns that hold each visit's own time: ``"age"`` for age_1, age_2 and so on.
    value : str or list of str, optional
        The measured variables. By default, the column called value, or all variables of a wide or stacked table.
        In a wide table, the stems of the headers: ``"bmi"`` for bmi_0 and bmi_12.
    outcome : str, optional
        The column to predict. By default, the column called outcome, if there is one. Text, or just two different
        numbers, is read as classes.
    covariate : str or list of str, optional
        Baseline covariates. Where one changes within a subject, its earliest value is used.
    categorical : str or list of str, optional
        The covariates, or the outcome, whose numbers are labels.
    positive : str or number, optional
        Of two classes, the one that precision, recall and the threshold refer to. By default, their names decide.
    regression : bool, default=False
        Whether an outcome of just two numbers is numeric, and not two classes.
    wide : bool, default=False
        Whether the table has one row a subject, and the times in its headers, as in bmi_0 and bmi_12.
    only : str or dict, optional
        Keep only the rows in which one column has one value: ``"sex=female"`` or ``{"sex": "female"}``.
    origin : str, optional
        The column with each subject's time zero, such as the date of birth, or ``"first-visit"``, which is the
        default for dates.
    measured : str, list of str or dict, optional
        Columns of flags that are set where a value was really measured. Other values are left out. ``"FLAG"`` holds
        for all variables, and ``"CD4=FLAG"`` or ``{"CD4": "FLAG"}`` for one.
    imputed : str, list of str or dict, optional
        Columns of flags that are set where a value was not measured, and is to be left out. Given as for ``measured``.
    names_from : str, optional
        For a table that stacks several variables, the column that names what each row measured.
    values_from : str, optional
        With ``names_from``, the column that holds the measurements. By default, the column called value.
    pool : bool, default=False
        Whether all rows measure the same thing, even if another column seems to name several variables.
    join : DataFrame, path, bytes or open file, optional
        A second table of outcomes and covariates, with one row a subject. It is joined to the visits by id.
    join_id : str, optional
        The second table's subject column. By default, it is named as in the first.
    join_sheet : str, optional
        The second file's sheet, data frame or zipped file.
    sheet : str, optional
        The workbook's sheet, the R file's data frame, or the zip's file. Needed if there are several.
    header_row : int, optional
        The row with the column names, counted from 1 as in a spreadsheet. By default it is found.
    skip_row : int or list of int, optional
        Rows to leave out, such as one of units or totals, counted as for ``header_row``.
    encoding : str, optional
        The encoding of the file's text, such as ``"cp1250"``. By default it is found.
    decimal : {"point", "comma"}, optional
        The decimal mark. Needed only if nothing in the file shows what 1,234 or 1.234 means.
    dates : {"day-first", "month-first", "year-first"}, optional
        The order of dates. Needed only if every date, like 01/02/2021, can be read in two ways.
    missing : str, number, list or dict, optional
        Codes for a missing value, besides NA and the like. ``-99`` holds for all columns, and ``"age=99"`` or
        ``{"age": [99, 999]}`` for one.
    detection_limit : {"half", "limit", "zero", "missing"}, optional
        What a cell such as <0.5 becomes. One such as >1000 becomes its limit, or missing with ``"missing"``.
        By default such cells are refused.
    letter_case : {"ignore", "keep"}, optional
        Whether labels that differ only in letter case are merged or kept apart. By default categories are merged,
        and ids and genotypes that differ so are refused.
    fill_ids : bool, default=False
        Whether a blank subject is that of the row above, as in a file that writes each subject once.

    Returns
    -------
    Cohort
        The subjects, with their visits, covariates and outcomes. Its ``notes`` say what was read, assumed, merged and
        left out.

    Raises
    ------
    IDATLabError
        If the file cannot be read, lacks a named column, or can be read in two ways. The message names the cause,
        with its column and row if it has them, and the remedy.

    Examples
    --------
    >>> import pandas as pd
    >>> from idatlab.core import read_cohort
    >>> visits = pd.DataFrame({"patient": ["a", "a", "b"], "month": [0, 6, 0], "bmi": [21.5, -99, 27.0]})
    >>> cohort = read_cohort(visits, id="patient", time="month", value="bmi", missing=-99)
    >>> cohort.visit_counts.tolist()
    [1, 1]

    A wide table has the times in its headers:

    >>> read_cohort(b"id,bmi_0,bmi_12\\na,21.5,22.0\\n", wide=True).visit_counts.tolist()
    [2]
    """
    arguments = locals()  # by name, so that the table of options can say which to pass on
    reading = Reading.of(**{name: arguments[name] for name in CELLS | SUBJECTS})
    table = reading.table(source)
    second = reading.second()
    columns = Columns(
        id=id,
        time=time,
        values=_as_names(value),
        outcome=outcome or _find("outcome", table, second),
        covariates=_as_names(covariate),
        categorical=_as_names(categorical),
        wide=bool(wide),
        origin=origin,
        measured=as_pairs(measured),
        imputed=as_pairs(imputed),
    )
    _check_categorical(columns)
    task = Task(only=_as_group(only), regression=bool(regression))
    cohort = build_cohort(table, Recipe(columns, task), second)[0]
    if positive is None:
        return cohort
    return with_positive(cohort, positive)


def _as_names(given: Any) -> tuple[str, ...]:
    """The names of one column or several, as text, since a data frame's columns may be numbered."""
    return tuple(str(name) for name in as_tuple(given))


def _as_group(only: Any) -> tuple[str, str] | None:
    """The column and the value of the rows to keep, or None to keep all."""
    pairs = as_pairs(only)
    if not pairs:
        return None
    column, value = pairs[0]
    if len(pairs) > 1 or not column:
        raise IDATLabError("Name one column and one of its values to keep, such as sex=female (--only).")
    return column, value


def _check_categorical(columns: Columns) -> None:
    """Refuse a column that is declared categorical, but is neither a covariate nor the outcome."""
    in_use = {name.casefold() for name in (*columns.covariates, columns.outcome or "")}
    unused = [name for name in columns.categorical if name.casefold() not in in_use]
    if unused:
        raise IDATLabError(f"Only a covariate or the outcome can be categorical. Name {listing(unused)} as one too.")


def _find(name: str, table: Table, second: Second | None) -> str | None:
    """The column of this name as the first file spells it, or else the second file. None if neither has it."""
    spelling = table.find(name)
    if not spelling and second is not None:
        return second.table.find(name)
    return spelling


def new_subjects(table: Table, second: Second | None, recipe: Recipe) -> Cohort:
    """The subjects to predict, from files that are open already and the recipe of a model's training file.

    The files may lack the outcome, covariates and flags, and some of the variables if those are stacked.
    """
    recipe = recipe.inputs_only()
    columns = recipe.columns
    table = _with_absent_variables(table, second, columns.values)
    _check_needed_columns(table, second, columns)

    measured = _present_flags(columns.measured, table, second, columns.wide)
    imputed = _present_flags(columns.imputed, table, second, columns.wide)
    for variable, flag in (*columns.measured, *columns.imputed):
        if (variable, flag) not in (*measured, *imputed):
            table = table.with_note(f"There is no flag {quote(flag)}, so every value counts as measured.")

    covariates = tuple(name for name in columns.covariates if _find(name, table, second))
    columns = replace(columns, covariates=covariates, measured=measured, imputed=imputed)
    return build_cohort(table, replace(recipe, columns=columns), second, to_predict=True)[0]


def _with_absent_variables(table: Table, second: Second | None, variables: Sequence[str]) -> Table:
    """A stacked table with an empty column for each variable that no row holds, provided that rows hold another."""
    if not table.conventions.names_from:
        return table
    absent = [name for name in variables if not _find(name, table, second)]
    if len(absent) == len(variables):
        return table
    for name in absent:
        table = table.with_empty_column(name)
        table = table.with_note(f"No row holds {quote(name)}, so the model predicts without it.")
    return table


def _check_needed_columns(table: Table, second: Second | None, columns: Columns) -> None:
    """Refuse files that lack a column without which there are no visits, or no time zero for them."""
    needed = list(columns.required())
    if columns.origin is not None and columns.origin != FIRST_VISIT:
        needed.append(columns.origin)
    absent = [name for name in needed if not _find(name, table, second)]
    if absent:
        raise IDATLabError(
            f"This file lacks {listing(absent)}. The model needs {listing(needed)}, "
            f"and the file has {listing(table.names, most=20)}. Rename them as in the training file."
        )


def _present_flags(flags: Pairs, table: Table, second: Second | None, is_wide: bool) -> Pairs:
    """The (variable, flag) pairs whose flag is in the files. In a wide file flags are stems, and all are kept."""
    if is_wide:
        return tuple(flags)
    return tuple((variable, flag) for variable, flag in flags if _find(flag, table, second))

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
from ..cohort.recipe import Columns, Recipe
from ..simulation import sparsity
from ..simulation.parameters import THINNING_MECHANISM
from ..support.errors import IDATLabError
from ..support.files import Source
from ..support.text import listing, quote
from .assembly.cohort_builder import SubjectCount, build_cohort
from .assembly.second_file import Second, in_second_file
from .assembly.times import FIRST_VISIT
from .formats.opening import open_sheet
from .layout import arrange
from .option_table import CELLS, OPTIONS, SUBJECTS
from .options import TableLocation, as_pairs
from .table import Table
from .task_keywords import as_names, task_of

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
    time_of: str | Sequence[str] | Mapping[Any, float | None] = (),
    time_with: str | None = None,
    blank: str | Sequence[str] | Mapping[str, Any] = (),
    fill_ids: bool = False,
    grouping: str | Sequence[str] = (),
    convert: str | None = None,
    inputs: str | tuple[float, float] | None = None,
    log: str | Sequence[str] = (),
    rule: str | None = None,
    of: str | None = None,
    later: str | tuple[float, float] | None = None,
    threshold: float | None = None,
    event: str | float | Sequence[str | float] = (),
    follow_up: str | None = None,
    log_outcome: bool = False,
    thin: float | None = None,
    thin_mechanism: str | None = None,
    thin_seed: int | None = None,
) -> Cohort:
    """Read a cohort from a data frame or a file.

    Columns called id, time, value and outcome, in any letter case, need not be named. No other column is used unless
    it is. The arguments from ``names_from`` to ``fill_ids`` settle what a file leaves open, and most are needed only
    when an error or a note asks for one. Those from ``convert`` on define the task. Each argument is the command line's
    flag of the same name: ``--detection-limit half`` is ``detection_limit="half"``.

    Parameters
    ----------
    source : DataFrame, path, bytes or open file
        The table. A file may be text, Excel, OpenDocument, Parquet, Stata, SPSS, SAS or R, and may be compressed.
        Its content decides the format, not its name.
    id : str, optional
        The column that names each row's subject. By default, the column called id. In a wide table that has none,
        the rows are numbered, as ``"row-number"`` also asks.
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
        The covariates, groupings or outcome whose numbers are labels.
    positive : str or number, optional
        Of two classes, the one that precision, recall and the threshold refer to. By default, their names decide.
    regression : bool, default=False
        Whether an outcome of just two numbers is numeric, and not two classes.
    wide : bool, default=False
        Whether the table has one row a subject, and the times in its headers, as in bmi_0 and bmi_12.
        An R matrix is wide without saying so.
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
        A column that names the method, such as LOCF, and is otherwise blank is a flag too.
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
        The table to read in a workbook, an R file, a SAS transport file or a zip. Needed if there are several.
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
    time_of : str, list of str or dict, optional
        The time that a visit's label or a wide table's header stands for: ``"Screening=-2"``, or
        ``{"Screening": -2, "Unscheduled": None}``, where None leaves it out. By default, the number in the label.
    time_with : str, optional
        Where a visit's date and its time of day are in two columns, the one that is not ``time``. With ``"none"``,
        ``time`` stands alone.
    blank : str, list of str or dict, optional
        What a column's blank cells stand for: ``"death=N"`` or ``{"death": "N"}``. With ``"death=missing"`` they
        stay missing, which needs saying only if the column holds nothing but yes.
    fill_ids : bool, default=False
        Whether a blank subject is that of the row above, as in a file that writes each subject once.
    grouping : str or list of str, optional
        Columns such as a centre or a family. They are no inputs, but ``validate`` can group the subjects by them.
    convert : {"days-to-years", "days-to-months", "days-to-weeks", "months-to-years"}, optional
        A conversion of the times. The windows are given in the new unit.
    inputs : (float, float) or str, optional
        The window of the inputs, both ends included: ``(0, 2.5)`` or ``"0:2.5"``. By default, all visits.
    log : str or list of str, optional
        The variables that are replaced by their natural logarithms.
    rule : {"mean", "last", "below", "above", "event"}, optional
        How the outcome comes from a later window, in place of a column: the mean or last value of a variable, whether
        it is ever below or above a threshold, or the time to an event. It needs ``inputs``, ``of`` and ``later``.
    of : str, optional
        The variable that the rule summarises, which need not be an input. For an event, the status column.
    later : (float, float) or str, optional
        The outcome's window, which excludes its start and includes its end. It must not start before the inputs end.
        For an event, it runs from the landmark to the horizon, and only subjects at risk at the landmark are kept.
    threshold : float, optional
        For the rules below and above, on the scale of the file.
    event : str, number or list, optional
        The statuses that count as an event. Any other is censoring, a competing event included.
    follow_up : str, optional
        The column with the time of the event, or of the end of follow-up, in the unit of the visits' times.
    log_outcome : bool, default=False
        Whether the outcome is replaced by its natural logarithm, which is taken before any averaging.
    thin : float, optional
        The share of the input visits to keep. Every subject keeps one, and outcomes do not change.
    thin_mechanism : {"uniform", "informative", "cluster", "dropout", "scheduled"}, optional
        Which visits thinning keeps. By default, uniform.
    thin_seed : int, optional
        The seed of thinning. By default, 0.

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

    The outcome can come from later visits:

    >>> visits = b"id,time,value\\na,0,1\\na,5,2\\na,6,4\\n"
    >>> read_cohort(visits, inputs=(0, 2), rule="mean", of="value", later=(4, 6)).outcome.tolist()
    [3.0]
    """
    arguments = locals()  # by name, so that the table of options can say which to pass on
    reading = Reading.of(**{name: arguments[name] for name in CELLS | SUBJECTS})
    task = task_of(arguments)
    if thin is None and (thin_mechanism is not None or thin_seed is not None):
        raise IDATLabError("Thinning needs the share of the visits to keep (--thin).")
    table = reading.table(source)
    second = reading.second()
    columns = Columns(
        id=id,
        time=time,
        values=as_names(value),
        outcome=outcome or find_column("outcome", table, second),
        covariates=as_names(covariate),
        categorical=as_names(categorical),
        wide=bool(wide) or (table.sheet.is_wide and not table.find(time or "time")),
        origin=origin,
        measured=as_pairs(measured),
        imputed=as_pairs(imputed),
        groupings=as_names(grouping),
    )
    _check_categorical(columns)
    cohort = build_cohort(table, Recipe(columns, task), second)[0]
    if positive is not None:
        cohort = with_positive(cohort, positive)
    if thin is not None:
        cohort = sparsity.thin(cohort, thin_mechanism or THINNING_MECHANISM, thin, thin_seed or 0)
    return cohort


def _check_categorical(columns: Columns) -> None:
    """Refuse a column that is declared categorical, but is no covariate, grouping or outcome."""
    in_use = {name.casefold() for name in (*columns.covariates, *columns.groupings, columns.outcome or "")}
    unused = [name for name in columns.categorical if name.casefold() not in in_use]
    if unused:
        raise IDATLabError(f"Only a covariate or the outcome can be categorical. Name {listing(unused)} as one too.")


def find_column(name: str, table: Table, second: Second | None) -> str | None:
    """The column of this name as the first file spells it, or else the second file. None if neither has it."""
    spelling = table.find(name)
    if not spelling and second is not None:
        return second.table.find(name)
    return spelling


def new_subjects(table: Table, second: Second | None, recipe: Recipe) -> tuple[Cohort, list[SubjectCount]]:
    """The subjects for a fitted model, from files that are open already and a recipe like its training file's.

    The files may lack covariates and flags, and some of the variables if those are stacked.
    """
    columns = recipe.columns
    table = _with_absent_variables(table, second, columns.values)
    _check_needed_columns(table, second, columns)
    _check_outcome_columns(table, second, recipe)

    measured = _present_flags(columns.measured, table, second, columns.wide)
    imputed = _present_flags(columns.imputed, table, second, columns.wide)
    for variable, flag in (*columns.measured, *columns.imputed):
        if (variable, flag) not in (*measured, *imputed):
            table = table.with_note(f"There is no flag {quote(flag)}, so every value counts as measured.")

    covariates = tuple(name for name in columns.covariates if find_column(name, table, second))
    columns = replace(columns, covariates=covariates, measured=measured, imputed=imputed)
    return build_cohort(table, replace(recipe, columns=columns), second, to_predict=True)


def _with_absent_variables(table: Table, second: Second | None, variables: Sequence[str]) -> Table:
    """A stacked table with an empty column for each variable that no row holds, provided that rows hold another."""
    if not table.conventions.names_from:
        return table
    absent = [name for name in variables if not find_column(name, table, second)]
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
    absent = [name for name in needed if not find_column(name, table, second)]
    if absent:
        raise IDATLabError(
            f"This file lacks {listing(absent)}. The model needs {listing(needed)}, "
            f"and the file has {listing(table.names, most=20)}. Rename them as in the training file."
        )


def _check_outcome_columns(table: Table, second: Second | None, recipe: Recipe) -> None:
    """Refuse files that lack a column from which the recipe takes its outcome."""
    task = recipe.task
    needed = [recipe.columns.outcome, task.follow_up]
    if task.rule == "event" or not recipe.columns.wide:  # otherwise it is a stem, which is looked for later
        needed.append(task.variable)
    absent = [name for name in needed if name and not find_column(name, table, second)]
    if absent:
        raise IDATLabError(
            f"This file has no outcomes to score the model against: it lacks {listing(absent)}, and has "
            f"{listing(table.names, most=20)}. Name the columns as in the training file, or join a file that has them "
            "(--join). Without outcomes, its subjects can still be predicted."
        )


def _present_flags(flags: Pairs, table: Table, second: Second | None, is_wide: bool) -> Pairs:
    """The (variable, flag) pairs whose flag is in the files. In a wide file flags are stems, and all are kept."""
    if is_wide:
        return tuple(flags)
    return tuple((variable, flag) for variable, flag in flags if find_column(flag, table, second))

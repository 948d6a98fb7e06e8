"""Where a table keeps its measurements, so that long and wide tables can be read alike.

An *occasion* is a set of columns that give each row at most one visit. A long table has one: its time column with
its variables. A wide table has one for each time in its headers, such as ``bmi_12`` with ``sbp_12``, and a
further one for each repeat at that time.
A *flag* is a column that says whether a variable's value was really measured, or imputed.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...cohort.recipe import Columns
from ...support.errors import IDATLabError
from ...support.text import listing, quote
from ..cells.blanks import blank_question, blanks_as_numbers, is_row_blank
from ..cells.column import Column
from ..cells.values import read_numbers, read_quantity
from ..notes import Notes
from ..table import Table
from ..wide.series import WideHeaders
from .date_and_clock import whole_time


@dataclass(frozen=True)
class Occasion:
    """The columns that are measured together, and when."""

    time: Column | float
    """The column with each row's time, or the one time that the headers give."""
    columns: dict[str, Column]
    """The columns of the variables and flags, by their names in the recipe."""

    def values(self, variable: str, roles: Columns, notes: Notes) -> np.ndarray:
        """Return the variable's value on each row: NaN where it is missing, or flagged as not really measured."""
        column = self.columns[variable]
        for flagged, flag in roles.measured:
            if flagged in ("", variable):  # an empty name stands for every variable
                column = _blanked_unless(_read_flag(self._flag(flag, column)), column, notes)
        for flagged, flag in roles.imputed:
            if flagged in ("", variable):
                column = _blanked_unless(~_is_row_imputed(self._flag(flag, column), column, notes), column, notes)
        numbers = read_quantity(column, notes) if column.is_clock else read_numbers(column, notes)
        return blanks_as_numbers(numbers, is_row_blank(column), column, notes)

    def _flag(self, flag: str, flagged: Column) -> Column:
        """Return the column of a flag. A wide table must have the flag at this time too."""
        if flag not in self.columns:
            raise IDATLabError(f"Column {quote(flagged.name)} has no flag {quote(flag)} at its time. Add one.")
        return self.columns[flag]


def occasions_of(table: Table, roles: Columns, variables: list[str]) -> list[Occasion]:
    """Return the occasions on which the table measures the variables, in the order of the headers' numbers."""
    if roles.wide:
        return _wide_occasions(table, roles, variables)
    flags = [flag for _, flag in (*roles.measured, *roles.imputed)]
    time = whole_time(table, table[roles.time or "time"])
    columns = {name: table[name] for name in (*variables, *flags)}
    return [Occasion(time, columns)]


def time_columns_of(occasions: list[Occasion]) -> list[Column]:
    """Return the columns that hold the visits' times. There are none if the headers give the times."""
    return [occasion.time for occasion in occasions if isinstance(occasion.time, Column)]


def stems_read(roles: Columns, variables: list[str]) -> tuple[str, ...]:
    """Return the stems of a wide table's variables, flags and times."""
    flags = [flag for _, flag in (*roles.measured, *roles.imputed)]
    times = [roles.time] if roles.time else []
    return tuple(dict.fromkeys([*variables, *flags, *times]))


def _wide_occasions(table: Table, roles: Columns, variables: list[str]) -> list[Occasion]:
    """Return the occasions of each time that a variable's headers carry."""
    stems = stems_read(roles, variables)
    headers = WideHeaders.of(table, stems)
    series = headers.series(without=roles.of_subjects())
    for stem in stems:
        if stem not in series:
            raise IDATLabError(f"No header carries {quote(stem)} and a time. Choose another variable.")

    occasions = []
    for time in sorted({time for stem in variables for time in series[stem]}):
        names = {stem: series[stem][time] for stem in stems if time in series[stem]}
        if roles.time and roles.time not in names:
            without_time = [name for of_stem in names.values() for name in of_stem if name not in headers.assumed]
            if without_time:
                raise IDATLabError(
                    f"Column {quote(without_time[0])} has no column {quote(roles.time)} of the same number. Add one."
                )
            continue
        for repeat in range(max(len(names.get(stem, [])) for stem in variables)):
            columns = {}
            for stem, repeats in names.items():
                if repeat < len(repeats) or stem not in variables:  # one time or flag can serve all repeats
                    columns[stem] = replace(table[repeats[min(repeat, len(repeats) - 1)]], variable=stem)
            occasions.append(Occasion(columns[roles.time] if roles.time else time, columns))
    return occasions


def _read_flag(flag: Column) -> np.ndarray:
    """Return a mask of the rows in which a flag is set, by its codes, whatever their value labels say.

    A blank cell counts as not set.
    """
    is_no_flag = flag.filled & np.isnan(flag.yes_or_no)
    if is_no_flag.any():
        raise flag.refusal(is_no_flag, "a flag such as 1 or 0, yes or no, TRUE or FALSE")
    return np.asarray(flag.yes_or_no[flag.code] == 1)


def _is_row_imputed(flag: Column, flagged: Column, notes: Notes) -> np.ndarray:
    """Return a mask of the rows in which a flag is set, or names a method such as LOCF where others are blank."""
    is_method = flag.filled & np.isnan(flag.yes_or_no) & ~flag.cells.numbers.readable
    has_blank = (flagged.is_row_filled & ~flag.is_row_filled).any()
    if not is_method.any() or not (has_blank or flag.usual.is_of_a_model):
        return _read_flag(flag)
    methods = flag.cells.text.filter(is_method).to_pylist()
    notes.add(f"In {quote(flag.name)}, these mark an imputed value: {listing(methods, most=4)}.")
    names_method = is_method[flag.code]
    return np.asarray(names_method | _read_flag(flag.blank_unless(~names_method)))


def ask_about_blanks(occasions: list[Occasion], variables: list[str]) -> None:
    """Ask whether blank means no, for a variable that holds only a word for yes on every occasion."""
    for variable in variables:
        columns = [occasion.columns[variable] for occasion in occasions if variable in occasion.columns]
        filled = [column for column in columns if column.filled.any()]
        if not all(column.is_yes_and_no and (column.yes_or_no[column.filled] == 1).all() for column in filled):
            continue
        for column in filled:
            question = blank_question(column, is_row_blank(column))
            if question is not None:
                raise question


def _blanked_unless(is_measured: np.ndarray, column: Column, notes: Notes) -> Column:
    """Return the column with blanks in the rows that were not measured, and note how many values that leaves out."""
    left_out = np.flatnonzero(~is_measured & column.is_row_filled)
    if len(left_out):
        notes.tally("Left out, being flagged as not measured", column.name, len(left_out), column.row(left_out[0]))
    return column.blank_unless(is_measured)

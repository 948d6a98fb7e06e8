"""Where a table keeps its measurements, so that long and wide tables can be read alike.

An *occasion* is a set of columns that give each row at most one visit. A long table has one: its time column with
its variables. A wide table has one for each number in its headers, such as ``bmi_12`` with ``sbp_12``.
A *flag* is a column that says whether a variable's value was really measured, or imputed.
"""

from dataclasses import dataclass

import numpy as np

from ...cohort.labels import YES_OR_NO, plain_label
from ...cohort.recipe import Columns
from ...support.errors import IDATLabError
from ...support.text import quote
from ..cells.column import Column
from ..cells.values import read_numbers
from ..cells.wide_headers import measurement_columns
from ..notes import Notes
from ..table import Table

_FLAG_MEANINGS = YES_OR_NO | {"x": True}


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
                column = _blanked_unless(self._is_flag_set(flag, column), column, notes)
        for flagged, flag in roles.imputed:
            if flagged in ("", variable):
                column = _blanked_unless(~self._is_flag_set(flag, column), column, notes)
        return read_numbers(column, notes)

    def _is_flag_set(self, flag: str, flagged: Column) -> np.ndarray:
        """Return a mask of the rows in which the flag is set. A wide table must have the flag at this time too."""
        if flag not in self.columns:
            raise IDATLabError(f"Column {quote(flagged.name)} has no flag {quote(flag)} at its time. Add one.")
        return _read_flag(self.columns[flag])


def occasions_of(table: Table, roles: Columns, variables: list[str]) -> list[Occasion]:
    """Return the occasions on which the table measures the variables, in the order of the headers' numbers."""
    flags = [flag for _, flag in (*roles.measured, *roles.imputed)]
    if roles.wide:
        return _wide_occasions(table, roles, variables, flags)
    time = table[roles.time or "time"]
    columns = {name: table[name] for name in (*variables, *flags)}
    return [Occasion(time, columns)]


def time_columns_of(occasions: list[Occasion]) -> list[Column]:
    """Return the columns that hold the visits' times. There are none if the headers give the times."""
    return [occasion.time for occasion in occasions if isinstance(occasion.time, Column)]


def _wide_occasions(table: Table, roles: Columns, variables: list[str], flags: list[str]) -> list[Occasion]:
    """Return one occasion for each number that a variable's headers carry."""
    stems = [*variables, *flags]
    if roles.time:
        stems.append(roles.time)
    subject_columns = (roles.id, roles.outcome, *roles.covariates)
    other_names = [name for name in table.names if name not in subject_columns]
    headers = measurement_columns(other_names, stems)  # stem → number → column's name
    for stem in stems:
        if stem not in headers:
            raise IDATLabError(f"No header carries {quote(stem)} and a time. Choose another variable.")

    numbers: set[float] = set()
    for stem in variables:
        numbers.update(headers[stem])
    occasions = []
    for number in sorted(numbers):
        columns = {stem: table[headers[stem][number]] for stem in stems if number in headers[stem]}
        if not roles.time:
            occasions.append(Occasion(number, columns))
        elif roles.time in columns:
            occasions.append(Occasion(columns[roles.time], columns))
        else:
            without_time = next(iter(columns.values()))
            raise IDATLabError(
                f"Column {quote(without_time.name)} has no column {quote(roles.time)} of the same number. Add one."
            )
    return occasions


def _read_flag(flag: Column) -> np.ndarray:
    """Return a mask of the rows in which a flag is set, by its codes, whatever their value labels say.

    A blank cell counts as not set.
    """
    # One entry for each distinct text: 1 if set, 0 if not, and NaN if it is not a valid flag.
    meaning = np.zeros(len(flag.filled))
    written = flag.cells.text.filter(flag.filled).to_pylist()
    meaning[flag.filled] = [_FLAG_MEANINGS.get(plain_label(cell).casefold(), np.nan) for cell in written]
    is_no_flag = np.isnan(meaning)
    if is_no_flag.any():
        raise flag.refusal(is_no_flag, "a flag such as 1 or 0, yes or no, TRUE or FALSE")
    return np.asarray(meaning[flag.code] == 1)


def _blanked_unless(is_measured: np.ndarray, column: Column, notes: Notes) -> Column:
    """Return the column with blanks in the rows that were not measured, and note how many values that leaves out."""
    left_out = np.flatnonzero(~is_measured & column.is_row_filled)
    if len(left_out):
        notes.tally("Left out, being flagged as not measured", column.name, len(left_out), column.row(left_out[0]))

    def measured_rows() -> np.ndarray:
        return np.where(is_measured, np.arange(len(is_measured)), -1)  # −1 is a blank

    return column.at(measured_rows)

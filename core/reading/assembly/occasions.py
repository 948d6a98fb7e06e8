"""Where a table keeps its measurements. A long table has one occasion a row; a wide one has many."""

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

_FLAGS = YES_OR_NO | {"x": True}


@dataclass(frozen=True)
class Occasion:
    time: Column | float
    columns: dict[str, Column]
    """Variables and flags, by their names in the recipe."""

    def values(self, variable: str, roles: Columns, notes: Notes) -> np.ndarray:
        """For each row: NaN where the variable is missing, or flagged as not really measured."""
        column = self.columns[variable]
        for pairs, real in ((roles.measured, True), (roles.imputed, False)):
            for flag in (flag for name, flag in pairs if name in ("", variable)):
                if flag not in self.columns:
                    raise IDATLabError(f"Column {quote(column.name)} has no flag {quote(flag)} at its time. Add one.")
                column = _only(column, _is_set(self.columns[flag]) == real, notes)
        return read_numbers(column, notes)


def occasions_of(table: Table, roles: Columns, variables: list[str]) -> list[Occasion]:
    names = [*variables, *(flag for _, flag in (*roles.measured, *roles.imputed))]
    if not roles.wide:
        return [Occasion(table[roles.time or "time"], {name: table[name] for name in names})]
    names += [roles.time] if roles.time else []
    taken = (roles.id, roles.outcome, *roles.covariates)
    headers = measurement_columns((name for name in table.names if name not in taken), names)
    for name in names:
        if name not in headers:
            raise IDATLabError(f"No header carries {quote(name)} and a time. Choose another variable.")
    occasions = []
    for time in sorted({time for name in variables for time in headers[name]}):
        columns = {name: table[headers[name][time]] for name in names if time in headers[name]}
        if roles.time and roles.time not in columns:
            lone = next(iter(columns.values())).name
            raise IDATLabError(f"Column {quote(lone)} has no column {quote(roles.time)} of the same number. Add one.")
        occasions.append(Occasion(columns[roles.time] if roles.time else time, columns))
    return occasions


def _is_set(flag: Column) -> np.ndarray:
    """By its codes, whatever their value labels say. A blank is not set."""
    known = flag.filled
    meaning = np.zeros(len(known))
    meaning[known] = [
        _FLAGS.get(plain_label(cell).casefold(), np.nan) for cell in flag.cells.text.filter(known).to_pylist()
    ]
    if (wrong := np.isnan(meaning)).any():
        raise flag.refusal(wrong, "a flag such as 1 or 0, yes or no, TRUE or FALSE")
    return np.asarray(meaning[flag.code] == 1)


def _only(column: Column, keep: np.ndarray, notes: Notes) -> Column:
    if len(dropped := np.flatnonzero(~keep & column.filled[column.code])):
        notes.tally("Left out, being flagged as not measured", column.name, len(dropped), column.row(dropped[0]))
    return column.at(lambda: np.where(keep, np.arange(len(keep)), -1))

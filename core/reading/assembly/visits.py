"""The measurements of a long or wide table, as one row a subject and time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...cohort.ragged import group_mean
from ...cohort.recipe import Recipe
from ...support import limits
from ...support.errors import Choice, Undecided
from ...support.text import count, folded, in_full, listing, quote
from ..cells.column import Cell, Column
from ..notes import Notes
from ..table import Table
from .occasions import Occasion, occasions_of
from .subjects import Subjects
from .times import Clock

_NAMING_WORDS = ("variable", "test", "param", "paramcd", "parameter", "measure", "analyte", "marker", "lbtestcd")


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
    occasions: list[tuple[Occasion, np.ndarray]]
    """Each with its time on every row."""

    def cells_of(self, visit: int, variable: str | None) -> list[Cell]:
        """Where the file holds this visit's value of a variable or, for None, its time."""
        cells: list[Cell] = []
        for occasion, times in self.occasions:
            column = occasion.time if variable is None else occasion.columns.get(variable)
            if isinstance(column, Column):
                is_this_visit = (self.subject_of_row == self.subject[visit]) & (times == self.time[visit])
                cells += [Cell(column, row) for row in np.flatnonzero(is_this_visit & column.filled[column.code])]
        return cells


def read_visits(
    table: Table, recipe: Recipe, variables: list[str], subjects: Subjects, clock: Clock, notes: Notes
) -> Visits:
    roles, time_of_row = recipe.columns, np.full(len(table), np.nan)
    rows, times, entries = [], [], 0
    occasions, divisor = [], recipe.task.time_divisor
    # For each variable: its values, and their places among the rows and times above.
    found: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in variables}
    for occasion in occasions_of(table, roles, variables):
        if isinstance(occasion.time, Column):
            time = clock.elapsed(occasion.time, subjects.of_row, notes)
        else:
            time = np.full(len(table), occasion.time)
        occasions.append((occasion, time / divisor))
        measured, has_value = {}, np.zeros(len(table), dtype=bool)
        for name in (name for name in variables if name in occasion.columns):
            values = occasion.values(name, roles, notes)
            has_value |= ~np.isnan(values)
            at = np.flatnonzero(~np.isnan(values) & ~np.isnan(time))
            measured[name] = (at, values[at])
        if roles.wide:
            _note_timeless(occasion.time, has_value & np.isnan(time), notes)
        else:
            time_of_row = time
            is_theirs = np.logical_or.reduce([occasion.columns[name].places >= 0 for name in variables])
            _note_rows(table, is_theirs & ~has_value, has_value & np.isnan(time), notes)
        usable = np.flatnonzero(has_value & ~np.isnan(time))
        for name, (at, values) in measured.items():
            found[name].append((entries + np.searchsorted(usable, at), values))
        rows.append(usable)
        times.append(time[usable])
        entries += len(usable)

    row, (moment, moments) = np.concatenate(rows), pd.factorize(np.concatenate(times) + 0.0, sort=True)
    keys, visit = np.unique(subjects.of_row[row] * max(len(moments), 1) + moment, return_inverse=True)
    subject, time = keys // max(len(moments), 1), moments[keys % max(len(moments), 1)]
    limits.check_size(len(keys) * len(variables), limits.CELLS, "visits × variables", "Choose fewer variables.")
    merged, is_repeated = {}, np.zeros(len(keys), dtype=bool)
    for name, parts in found.items():
        at, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        repeats = np.bincount(visit[at], minlength=len(keys)) > 1
        # In order of value, so that their average does not depend on the order of rows, to the last bit.
        order = np.argsort(values) if repeats.any() else slice(None)
        merged[name], is_repeated = group_mean(visit[at][order], values[order], len(keys)), is_repeated | repeats
    if not (roles.wide or table.conventions.names_from or table.conventions.pool) and len(variables) == 1:
        _ask_if_stacked(table, recipe, variables[0], row, visit, subjects.of_row[row])
    if is_repeated.any():
        first = is_repeated.argmax()
        notes.add(
            f"{count(int(is_repeated.sum()), 'visit')} had several values at one time, which were averaged "
            f"(the first: subject {quote(subjects.ids[subject[first]])} at {in_full(time[first])})."
        )
    return Visits(subjects.ids, subject, time / divisor, merged, subjects.of_row, time_of_row / divisor, occasions)


def _note_rows(table: Table, no_value: np.ndarray, no_time: np.ndarray, notes: Notes) -> None:
    for mask, lack in ((no_value, "value"), (no_time, "time")):
        if mask.any():
            notes.add(
                f"{count(int(mask.sum()), 'row')} had no {lack} and gave no visit "
                f"(the first is row {table.columns[0].row(mask.argmax())})."
            )


def _note_timeless(time: Column | float, no_time: np.ndarray, notes: Notes) -> None:
    if isinstance(time, Column) and no_time.any():
        notes.tally("No time, and so no visit", time.name, int(no_time.sum()), time.row(no_time.argmax()))


def _ask_if_stacked(
    table: Table, recipe: Recipe, variable: str, row: np.ndarray, visit: np.ndarray, subject: np.ndarray
) -> None:
    """Another column may say what each row measured: one that tells apart many rows of one visit, or is so named."""
    visits = int(visit.max(initial=-1)) + 1
    many_repeats = len(row) > 1.2 * visits
    for column in table.columns:
        is_so_named = folded(column.name) in _NAMING_WORDS
        if not (many_repeats or is_so_named) or column.name in recipe.columns.named():
            continue
        code = column.code[row]
        levels = np.unique(code)
        if not 1 < len(levels) <= min(limits.VARIABLES, len(row) / 2) or (column.is_numeric and not is_so_named):
            continue
        groups = subject if is_so_named else visit
        pairs = len(np.unique(groups * len(column.uses) + code))
        if pairs > 1.2 * len(np.unique(groups)) and (is_so_named or pairs > 0.95 * len(row)):
            names = listing(column.cells.text.take(levels).to_pylist(), 4)
            raise Undecided(
                f"{column.place(column.row(row[(code != code[0]).argmax()]))}: the column tells a subject's rows "
                f"apart ({names}), so {quote(variable)} may hold several variables. Say that it names them "
                "(--names-from), or that all rows measure the same thing (--pool).",
                Choice(f"{quote(column.name)} names the variables", "stack", (column.name, variable)),
                Choice("They are one variable", "pool", True),
            )

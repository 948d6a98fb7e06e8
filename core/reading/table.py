"""A user's table: named columns of the same length. ``layout`` makes it from a sheet, and ``assembly`` reads it."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..cohort.conventions import Conventions
from ..support.errors import IDATLabError
from ..support.text import folded, listing, quote
from .cells.column import Column
from .cells.source import File
from .formats.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Table:
    """Columns that can be looked up by name, with the notes on how they were found. Its length counts the rows."""

    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, sheet: Sheet, conventions: Conventions, usual: Conventions, is_second: bool = False) -> "Table":
        """All rows and columns of a sheet, as they stand. ``usual`` are the conventions of a model's training file."""
        all_rows = np.arange(len(sheet.rows))
        file = File(sheet, is_second)
        columns = [Column(cells.name, cells, lambda: all_rows, conventions, usual) for cells in file.columns]
        return cls(tuple(columns), tuple(sheet.notes))

    def __len__(self) -> int:
        return len(self.columns[0].places)

    def __getitem__(self, name: str) -> Column:
        spelling = self.require(name, role="reading")
        return self._by_name[spelling][0]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def sheet(self) -> Sheet:
        """The sheet of the main file."""
        return self.columns[0].cells.file.sheet

    @property
    def conventions(self) -> Conventions:
        return self.columns[0].conventions

    @property
    def usual(self) -> Conventions:
        """The conventions of a model's training file."""
        return self.columns[0].usual

    @cached_property
    def header_readings(self) -> dict[frozenset[str], Any]:
        """The ``WideHeaders`` that have been made of this table, by the stems that were named."""
        return {}

    def rows_where(self, mask: np.ndarray) -> "Table":
        """The table of the rows where ``mask`` is set."""
        rows = cache(lambda: np.flatnonzero(mask))  # found when a column is first read, and shared by all
        return replace(self, columns=tuple(column.at(rows) for column in self.columns))

    def with_note(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def with_empty_column(self, name: str) -> "Table":
        return replace(self, columns=(*self.columns, Column.empty(name, like=self.columns[-1])))

    def find(self, name: str) -> str | None:
        """A column's name as the table spells it, or None if there is no such column.

        Failing an exact match, the name may differ in letter case or spacing. Two matches are refused.
        """
        name = str(name)  # a data frame's columns may be numbered
        matching = self._by_name.get(name)
        if not matching:
            matching = [column for column in self.columns if folded(column.name) == folded(name)]
        if len(matching) > 1:
            raise IDATLabError(f"{len(matching)} columns are called {quote(name)}. Rename all but one.")
        return matching[0].name if matching else None

    def require(self, name: str, role: str, remedy: str = "Name one of those.") -> str:
        """A column's name as the table spells it. If there is none, the refusal says what ``role`` it was to have."""
        spelling = self.find(name)
        if spelling is None:
            raise IDATLabError(
                f"There is no column {quote(name)} for {role}. The columns are {listing(self.names, most=20)}. {remedy}"
            )
        return spelling

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        """The columns of each name. A file may repeat a name, which matters only if that column is asked for."""
        by_name: dict[str, list[Column]] = {}
        for column in self.columns:
            by_name.setdefault(column.name, []).append(column)
        return by_name

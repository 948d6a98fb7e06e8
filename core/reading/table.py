"""A user's table: named columns of the same length."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from ..cohort.conventions import Conventions
from ..support.errors import IDATLabError
from ..support.text import folded, listing, quote
from .cells.column import Column
from .cells.source import File
from .formats.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, sheet: Sheet, conventions: Conventions, usual: Conventions, is_second: bool = False) -> "Table":
        everyone = np.arange(len(sheet.rows))
        cells = File(sheet, is_second).columns
        return cls(tuple(Column(c.name, c, lambda: everyone, conventions, usual) for c in cells), tuple(sheet.notes))

    def __len__(self) -> int:
        return len(self.columns[0].places)

    def __getitem__(self, name: str) -> Column:
        return self._by_name[self.require(name, "reading")][0]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def sheet(self) -> Sheet:
        return self.columns[0].cells.file.sheet

    @property
    def conventions(self) -> Conventions:
        return self.columns[0].conventions

    def rows_where(self, mask: np.ndarray) -> "Table":
        rows = cache(lambda: np.flatnonzero(mask))
        return replace(self, columns=tuple(column.at(rows) for column in self.columns))

    def find(self, name: str) -> str | None:
        """The column of this name, or failing that the one that differs only in letter case or spacing."""
        name = str(name)  # a data frame's columns may be numbered
        found = self._by_name.get(name) or [column for column in self.columns if folded(column.name) == folded(name)]
        if len(found) > 1:
            raise IDATLabError(f"{len(found)} columns are called {quote(name)}. Rename all but one.")
        return found[0].name if found else None

    def require(self, name: str, role: str, remedy: str = "Name one of those.") -> str:
        found = self.find(name)
        if found is None:
            raise IDATLabError(
                f"There is no column {quote(name)} for {role}. The columns are {listing(self.names, 20)}. {remedy}"
            )
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(column.name, []).append(column)
        return found

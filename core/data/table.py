"""A user's table, and its cells read as numbers or labels, with errors that name the cell."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import IDATLabError
from ..text import NUMBER, listing, number_label, quote

MISSING_MARKERS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", ".")


@dataclass(frozen=True, eq=False)
class _Cells:
    """A column's distinct cells, each read once."""

    code: np.ndarray
    """For every row, its distinct cell."""
    text: np.ndarray
    number: np.ndarray
    missing: np.ndarray

    @property
    def not_number(self) -> np.ndarray:
        return np.isnan(self.number) & ~self.missing


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under their headers. The frame's index holds the row numbers that messages cite."""

    frame: pd.DataFrame
    decimal: str = "."
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def row(self, position: int | np.integer) -> int:
        return int(self.frame.index[position])

    def rows_where(self, mask: np.ndarray) -> "Table":
        return Table(self.frame[mask], self.decimal, self.notes)

    def find(self, name: str) -> str | None:
        """The column of this name, or failing that the one that differs only in letter case."""
        matches = [n for n in self.names if n == name]
        matches = matches or [n for n in self.names if n.casefold() == name.strip().casefold()]
        if len(matches) > 1:
            raise IDATLabError(f"{len(matches)} columns are called {quote(name)}. Rename all but one.")
        return matches[0] if matches else None

    def require(self, name: str, role: str, remedy: str = "Name one of those.") -> str:
        found = self.find(name)
        if found is None:
            raise IDATLabError(
                f"There is no column {quote(name)} for {role}. The columns are {listing(self.names, 20)}. {remedy}"
            )
        return found

    def text(self, name: str) -> np.ndarray:
        """The cells as written, without padding."""
        cells = self._cells(name)
        return cells.text[cells.code]

    def labels(self, name: str) -> np.ndarray:
        """The cells as categories, None where missing. ``1`` and ``1.0`` are one category."""
        cells = self._cells(name)
        labels = np.array([re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text) for text in cells.text], dtype=object)
        labels[cells.missing] = None
        return labels[cells.code]

    def numbers(self, name: str, remedy: str = "Correct it, or empty the cell if the value is missing.") -> np.ndarray:
        """The cells as floats, NaN where missing. Any other text is refused."""
        cells = self._cells(name)
        wrong = np.flatnonzero(cells.not_number[cells.code])
        if len(wrong):
            others = f" (nor are {len(wrong) - 1:,} more of its cells)" if len(wrong) > 1 else ""
            mark = " in a file with decimal commas" if self.decimal == "," else ""
            raise IDATLabError(
                f"Column {quote(name)}, row {self.row(wrong[0])}: {quote(cells.text[cells.code[wrong[0]]])} "
                f"is not a number{mark}{others}. {remedy}"
            )
        return cells.number[cells.code]

    def is_numeric(self, name: str) -> bool:
        """Whether most filled cells are numbers, so that the others are more likely slips than categories."""
        cells = self._cells(name)
        return 2 * cells.not_number[cells.code].sum() <= (~cells.missing[cells.code]).sum()

    @cached_property
    def _read(self) -> dict[str, _Cells]:
        return {}

    def _cells(self, name: str) -> _Cells:
        if name not in self._read:
            self._read[name] = _read_cells(self.frame[self.require(name, "reading")], self.decimal)
        return self._read[name]


def _read_cells(column: pd.Series, decimal: str) -> _Cells:
    code, distinct = pd.factorize(column)
    # factorize gives an empty cell the code −1, which is the "" appended here.
    words = [number_label(cell) if isinstance(cell, float) else str(cell).strip() for cell in distinct]
    text = pd.Series([*words, ""], dtype=object)
    plain = text.str.replace("−", "-")
    if decimal == ",":
        plain = plain.str.replace(".", "!").str.replace(",", ".")
    is_number = plain.str.fullmatch(NUMBER).to_numpy(dtype=bool)
    number = np.full(len(text), np.nan)
    number[is_number] = plain.to_numpy()[is_number].astype(float)
    number[np.isinf(number)] = np.nan
    return _Cells(code, text.to_numpy(), number, text.str.lower().isin(MISSING_MARKERS).to_numpy())

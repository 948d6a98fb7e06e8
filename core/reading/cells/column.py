"""A column of a table, read as numbers, dates or labels. What cannot be read is refused by its place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...cohort.conventions import CHOICES, Conventions
from ...cohort.labels import YES_OR_NO, plain_label
from ...support.errors import Choice, Undecided
from ...support.text import folded, listing, quote
from ..formats.splitting import skip_choice
from ..notes import Notes
from .dates import looks_like_dates
from .numbers import parse_numbers
from .source import Cells
from .wide_headers import stem_of

_QUANTITIES = ("#", "#%", "$#", "€#", "£#", "#€", "#$")
_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Column:
    """Some rows of a sheet's column. Masks with no word of rows are over its distinct cells."""

    name: str
    cells: Cells
    pick: Callable[[], np.ndarray]
    """The rows' places in the sheet; −1 for a blank."""
    conventions: Conventions
    usual: Conventions
    """Those of a model's training file, which settle what this file leaves open."""

    @cached_property
    def places(self) -> np.ndarray:
        return self.pick()

    @cached_property
    def code(self) -> np.ndarray:
        """Each row's distinct cell."""
        return self.cells.code[self.places]

    @cached_property
    def uses(self) -> np.ndarray:
        return np.bincount(self.code, minlength=len(self.cells.text))

    @cached_property
    def value_labels(self) -> dict[str, str]:
        """By code: the file's own, or else those that a model's training file had."""
        usual = {code: label for name, code, label in self.usual.value_labels if folded(name) == folded(self.name)}
        return self.cells.file.sheet.value_labels.get(self.cells.name) or usual

    def at(self, rows: Callable[[], np.ndarray], name: str | None = None) -> "Column":
        """These rows, where −1 is a blank one."""
        return replace(self, name=name or self.name, pick=lambda: np.append(self.places, -1)[rows()])

    def text(self) -> np.ndarray:
        """The rows as written."""
        return self.cells.text.to_numpy(zero_copy_only=False)[self.code]

    @cached_property
    def declared(self) -> np.ndarray:
        """The cells that hold a code which the user has declared missing."""
        names = {"", *map(folded, (self.name, self.cells.name, stem_of(self.name)))}
        codes = [code for name, code in (*self.conventions.missing, *self.usual.missing) if folded(name) in names]
        if not codes:
            return np.zeros(len(self.uses), dtype=bool)
        words = {code.lower() for code in codes}
        words |= {code.lower() for code, label in self.value_labels.items() if label.lower() in words}
        found, given = self.cells.numbers, parse_numbers(pa.array(codes))
        values = np.where(np.isnan(given.point), given.comma, given.point)[(given.limit == 0) & (given.unit == 0)]
        shown = list(found.shown_by(self.uses > 0)) or ["comma" if self.cells.file.sheet.separator == ";" else "point"]
        is_comma = np.isnan(found.point) | (found.ambiguous & ((self.conventions.decimal or shown[0]) == "comma"))
        by_value = np.isin(np.where(is_comma, found.comma, found.point), values)
        by_word = np.asarray(pc.is_in(pc.utf8_lower(self.cells.text), pa.array(words)))
        return (by_word | by_value & (found.limit == 0) & (found.unit == 0)) & ~self.cells.is_missing

    @cached_property
    def filled(self) -> np.ndarray:
        """The cells in use that should be numbers or dates, if the column is."""
        return (self.uses > 0) & ~self.cells.is_no_number & ~self.declared

    @cached_property
    def is_dates(self) -> bool:
        return looks_like_dates(self.cells.text.take(np.flatnonzero(self.filled)[:_SAMPLE]))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most filled cells are numbers, so that the others are more likely slips than categories."""
        numbers, filled = self.cells.numbers, self.filled
        if not filled.any():
            return not ((self.uses > 0) & ~self.cells.is_missing & ~self.declared).any()
        is_number = filled & numbers.readable & np.isin(numbers.units, _QUANTITIES)[numbers.unit]
        if filled.sum() <= max(_SAMPLE, len(self.value_labels)):
            written = self.cells.text.filter(filled).to_pylist()
            if all(cell in self.value_labels for cell in written):
                return False
            if not is_number[filled].all() and all(plain_label(cell).casefold() in YES_OR_NO for cell in written):
                return False
        is_mostly = 2 * self.uses[is_number].sum() >= self.uses[filled].sum()
        return bool(is_mostly and (is_number & (numbers.limit == 0)).any())

    def first(self, cells: np.ndarray) -> tuple[int, str]:
        """The number of the first row with one of these cells, and its text."""
        position = int(cells[self.code].argmax())
        return self.row(position), self.cells.text[self.code[position]].as_py()

    def row(self, position: int | np.integer) -> int:
        return int(self.cells.file.sheet.rows[self.places[position]])

    def written(self, position: int | np.integer) -> str:
        """The text of one row's cell."""
        return str(self.cells.text[self.code[position]].as_py())

    def place(self, row: int) -> str:
        return f"Column {quote(self.cells.name)}, {self.row_label(row)}"

    def row_label(self, row: int) -> str:
        return f"row {row} of the second file" if self.cells.file.is_second else f"row {row}"

    def tally(self, notes: Notes, heading: str, cells: np.ndarray, choices: Sequence[Choice] = ()) -> None:
        if rows := int(self.uses[cells].sum()):
            # A cell of a second file stands on every visit of its subject.
            rows = len(np.unique(self.places[cells[self.code]])) if self.cells.file.is_second else rows
            notes.tally(heading, self.name, rows, self.first(cells)[0], choices)

    def note_declared(self, notes: Notes) -> None:
        self.tally(notes, "Read as missing, by a declared code", self.declared)

    def question(self, cells: np.ndarray, problem: str, option: str, answers: Sequence[str] = ()) -> Undecided:
        (row, text), answers = self.first(cells), answers or list(CHOICES[option])
        return Undecided(
            f"{self.place(row)}: {quote(text)} {problem} Choose {listing(answers, word='or')} "
            f"(--{option.replace('_', '-')}).",
            *(Choice(CHOICES[option][answer], option, answer) for answer in answers),
        )

    def refusal(self, cells: np.ndarray, expected: str, remedy: str = "") -> Undecided:
        row, text = self.first(cells)
        more = int(self.uses[cells].sum()) - 1
        others = f" (nor {'is 1 more' if more == 1 else f'are {more:,} more'} of its cells)" if more else ""
        can_skip = not self.cells.file.is_second
        return Undecided(
            f"{self.place(row)}: {quote(text)} is not {expected}{others}. {remedy + ' ' * bool(remedy)}Correct it, "
            f"{'skip the row (--skip-row), ' * can_skip}or declare it a code for missing (--missing).",
            Choice(f"Read {quote(text)} as missing", "missing", f"{self.name}={text}" if "=" in text else text),
            *[skip_choice(row)] * can_skip,
        )


@dataclass(frozen=True)
class Cell:
    """One cell of the user's file, for a message to point at."""

    column: Column
    position: int | np.integer
    """Among the column's rows."""

    @property
    def text(self) -> str:
        return self.column.written(self.position)

    def describe(self) -> str:
        """``'2150' in 'weight', row 17``."""
        row = self.column.row_label(self.column.row(self.position))
        return f"{quote(self.text)} in {quote(self.column.cells.name)}, {row}"

    def as_missing(self) -> Choice:
        """The choice that declares its text a code for missing, in its own column."""
        name, text = self.column.name, self.text if self.column.is_dates else plain_label(self.text)
        code = text if "=" in name else f"{name}={text}"  # a name with = in it cannot be given
        return Choice(f"Read {quote(text)} in {quote(name)} as missing", "missing", code)

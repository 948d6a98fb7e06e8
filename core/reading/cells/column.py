"""A column of a table: some rows of a sheet's column, with the conventions by which they are to be read.

It knows which of its cells are missing and whether the rest look like numbers or dates, and it words the notes and
refusals that point at a cell. ``values`` reads it.

Most masks here, and every argument called ``texts``, have an entry for each *distinct text* (see ``source``), not for
each row. ``mask[column.code]`` turns one into a mask of rows.

A *position* counts this column's rows from 0, while a *row* is the number that the user sees.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...cohort.conventions import CHOICES, Conventions
from ...cohort.labels import YES_OR_NO, plain_label
from ...support.errors import Choice, Undecided, flag_of
from ...support.text import folded, listing, quote
from ..formats.splitting import skip_choice
from ..notes import Notes
from .dates import looks_like_dates
from .numbers import parse_numbers
from .source import Cells
from .wide_headers import stem_of

BLANK_ROW = -1
"""The index of a row that is not in the sheet, and is read as blank."""

_QUANTITY_UNITS = ("#", "#%", "$#", "€#", "£#", "#€", "#$")
"""The units that mark a quantity, with # for the number. With any other, as in "stage 2", a number may be a label."""
_SAMPLE_TEXTS = 200
"""The maximum number of distinct texts that are examined one by one to detect what a column holds."""
ANSWERS = YES_OR_NO | {"x": True, "checked": True, "unchecked": False}
"""What each way of answering yes or no means, in lower case, with the ticks of a form."""


@dataclass(frozen=True, eq=False)
class Column:
    """Some rows of a sheet's column, in any order and perhaps under another name."""

    name: str
    cells: Cells
    pick: Callable[[], np.ndarray]
    """The function that computes ``places``. It is called lazily, since most columns of a large file are never read."""
    conventions: Conventions
    usual: Conventions
    """The conventions of a model's training file, which apply where this file is ambiguous."""
    variable: str = ""
    """In a wide table, the variable that the column is read as: ``bmi`` for ``t1_bmi``."""

    @classmethod
    def empty(cls, name: str, like: "Column") -> "Column":
        """A column of blanks, with as many rows as ``like``."""
        return like.at(lambda: np.full(len(like.places), BLANK_ROW), name)

    def at(self, rows: Callable[[], np.ndarray], name: str | None = None) -> "Column":
        """The column of the positions that ``rows`` gives when it is called. Any of them may be ``BLANK_ROW``."""

        def pick() -> np.ndarray:
            places_then_blank = np.append(self.places, BLANK_ROW)
            return places_then_blank[rows()]

        return replace(self, name=name or self.name, pick=pick)

    def blank_unless(self, is_kept: np.ndarray) -> "Column":
        """The column with blanks in the rows that are not in this mask."""
        return self.at(lambda: np.where(is_kept, np.arange(len(is_kept)), BLANK_ROW))

    @property
    def aliases(self) -> set[str]:
        """The folded names by which an option may refer to the column: its own, that in the file, and its stem."""
        return {folded(name) for name in (self.name, self.cells.name, stem_of(self.name), self.variable) if name}

    @cached_property
    def places(self) -> np.ndarray:
        """Each row's index in the sheet, or ``BLANK_ROW``."""
        return self.pick()

    @cached_property
    def code(self) -> np.ndarray:
        """Each row's code: the position of its text among the distinct texts."""
        return self.cells.code[self.places]

    @cached_property
    def uses(self) -> np.ndarray:
        """The number of rows that have each distinct text."""
        return np.bincount(self.code, minlength=len(self.cells.text))

    def text(self) -> np.ndarray:
        """Each row's text, as written."""
        return self.cells.text.to_numpy(zero_copy_only=False)[self.code]

    # What the cells hold

    @cached_property
    def value_labels(self) -> dict[str, str]:
        """The label of each code, as a Stata or SPSS file has them: this file's, or else the training file's."""
        labels = self.cells.file.sheet.value_labels.get(self.cells.name)
        if labels:
            return labels
        return {code: label for name, code, label in self.usual.value_labels if folded(name) == folded(self.name)}

    @cached_property
    def declared(self) -> np.ndarray:
        """A mask of the texts that are a code which the user has declared missing."""
        names = {"", *self.aliases}  # an empty name stands for all columns
        codes = [code for name, code in (*self.conventions.missing, *self.usual.missing) if folded(name) in names]
        if not codes:
            return np.zeros(len(self.uses), dtype=bool)
        is_code = self._equals_as_text(codes) | self._equals_as_number(codes)
        return is_code & ~self.cells.is_missing

    def _equals_as_text(self, codes: list[str]) -> np.ndarray:
        """A mask of the texts that equal one of the codes, or whose value label does, in any letter case."""
        words = {code.lower() for code in codes}
        words |= {code.lower() for code, label in self.value_labels.items() if label.lower() in words}
        return np.asarray(pc.is_in(pc.utf8_lower(self.cells.text), pa.array(words)))

    def _equals_as_number(self, codes: list[str]) -> np.ndarray:
        """A mask of the texts that are the same plain number as one of the codes, as -99,0 is for -99."""
        parsed_codes = parse_numbers(pa.array(codes))
        code_values = parsed_codes.values_with("point")[parsed_codes.is_plain]
        numbers = self.cells.numbers
        cell_values = numbers.values_with(self.likely_decimal_mark())
        return np.isin(cell_values, code_values) & numbers.is_plain

    def likely_decimal_mark(self) -> str:
        """A guess at the decimal mark, without asking the user: missing codes are found before the mark is chosen."""
        if self.conventions.decimal:
            return self.conventions.decimal
        shown = self.cells.numbers.marks_shown(self.uses > 0)
        if shown:
            return shown[0]
        return "comma" if self.cells.file.sheet.separator == ";" else "point"

    @cached_property
    def filled(self) -> np.ndarray:
        """A mask of the texts that occur in these rows and are not missing, if the column holds numbers or dates."""
        return (self.uses > 0) & ~self.cells.is_no_number & ~self.declared

    @property
    def is_row_filled(self) -> np.ndarray:
        """A mask of the rows whose text is ``filled``."""
        return self.filled[self.code]

    @property
    def labelled(self) -> np.ndarray:
        """A mask like ``filled``, for a column that is read as labels. Here a dash is a label, and not missing."""
        return (self.uses > 0) & ~self.cells.is_missing & ~self.declared

    @cached_property
    def is_dates(self) -> bool:
        """Whether most of the first filled cells are dates or times of day."""
        sample = np.flatnonzero(self.filled)[:_SAMPLE_TEXTS]
        texts = self.cells.text.take(sample)
        return looks_like_dates(texts) and not self._are_labels(texts.to_pylist())

    def _are_labels(self, texts: list[str]) -> bool:
        """Whether texts that look like dates are school years such as 2008-09, or one was given a time."""
        spans = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts]
        are_school_years = len(spans) > 1 and all(span and int(span[2]) == (int(span[1]) + 1) % 100 for span in spans)
        given = {folded(label) for label, _ in self.conventions.time_of}
        return are_school_years or not given.isdisjoint(map(folded, texts))

    @property
    def is_clock(self) -> bool:
        """Whether the cells are times of day or lengths of time, such as 08:30, and have no day."""
        return self.is_dates and bool(self.cells.dates.is_clock[self.filled].all())

    @property
    def is_days(self) -> bool:
        """Whether the cells are written as days of the calendar."""
        return self.is_dates and not self.is_clock

    @property
    def holds_quantities(self) -> bool:
        """Whether the cells can be read as numbers: they are numbers, dates, or yes and no."""
        return self.is_numeric or self.is_dates or self.is_yes_and_no

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most filled rows are numbers, so that the others are more likely typing errors than categories."""
        if not self.filled.any():
            return not self.labelled.any()
        numbers = self.cells.numbers
        is_quantity = np.isin(numbers.units, _QUANTITY_UNITS)[numbers.unit]
        is_number = self.filled & numbers.readable & is_quantity
        if self._numbers_are_labels(is_number):
            return False
        is_mostly_numbers = 2 * self.uses[is_number].sum() >= self.uses[self.filled].sum()
        has_exact_number = (is_number & (numbers.limit == 0)).any()  # <30, 30-50 and >50 are categories
        return bool(is_mostly_numbers and has_exact_number)

    @cached_property
    def yes_or_no(self) -> np.ndarray:
        """For each text: 1 if it is filled and says yes, 0 if it says no, and otherwise NaN."""
        meaning = np.full(len(self.filled), np.nan)
        if self.filled.sum() <= _SAMPLE_TEXTS:
            written = self.cells.text.filter(self.filled).to_pylist()
            meaning[self.filled] = [ANSWERS.get(plain_label(cell).casefold(), np.nan) for cell in written]
        return meaning

    @property
    def is_yes_and_no(self) -> bool:
        """Whether most filled rows say yes or no, some in words, and there are no other numbers than 1 and 0."""
        is_answer = ~np.isnan(self.yes_or_no)
        is_number = self.filled & self.cells.numbers.readable
        if not (is_answer & ~is_number).any() or (is_number & ~is_answer).any():
            return False
        return bool(2 * self.uses[is_answer].sum() > self.uses[self.filled].sum())

    def _numbers_are_labels(self, is_number: np.ndarray) -> bool:
        """Whether every filled cell has a value label, or the numbers are only 1 and 0 among words for yes and no."""
        if self.filled.sum() > max(_SAMPLE_TEXTS, len(self.value_labels)):
            return False
        written = self.cells.text.filter(self.filled).to_pylist()
        if all(cell in self.value_labels for cell in written):
            return True
        has_words = not is_number[self.filled].all()
        return has_words and all(plain_label(cell).casefold() in YES_OR_NO for cell in written)

    # Pointing at cells in notes and refusals

    def row(self, position: int | np.integer) -> int:
        """The number by which the user knows the row at this position."""
        return int(self.cells.file.sheet.rows[self.places[position]])

    def written(self, position: int | np.integer) -> str:
        """The text of the row at this position."""
        return str(self.cells.text[self.code[position]].as_py())

    def first_position(self, texts: np.ndarray) -> int:
        """The position of the first row that has one of these texts."""
        return int(texts[self.code].argmax())

    def first(self, texts: np.ndarray) -> tuple[int, str]:
        """The number of the first row that has one of these texts, and its text."""
        position = self.first_position(texts)
        return self.row(position), self.written(position)

    def place(self, row: int) -> str:
        """How a message about a cell starts: ``Column 'bmi', row 7``."""
        return f"Column {quote(self.cells.name)}, {self.row_label(row)}"

    def row_label(self, row: int) -> str:
        return f"row {row} of the second file" if self.cells.file.is_second else f"row {row}"

    def tally(self, notes: Notes, heading: str, texts: np.ndarray, choices: Sequence[Choice] = ()) -> None:
        """Count the rows that have one of these texts, if any do, under a heading in the notes."""
        n_rows = int(self.uses[texts].sum())
        if n_rows == 0:
            return
        if self.cells.file.is_second:
            # A cell of a second file is repeated on every visit of its subject, but is one cell to the user.
            n_rows = len(np.unique(self.places[texts[self.code]]))
        first_row = self.row(self.first_position(texts))
        notes.tally(heading, self.name, n_rows, first_row, choices)

    def note_declared(self, notes: Notes) -> None:
        self.tally(notes, "Read as missing, by a declared code", self.declared)

    def question(self, texts: np.ndarray, problem: str, option: str, answers: Sequence[str] = ()) -> Undecided:
        """The error that asks for ``option``, citing the first of these texts. By default, it offers all values."""
        row, text = self.first(texts)
        labels = CHOICES[option]
        answers = answers or list(labels)
        choices = [Choice(labels[answer], option, answer) for answer in answers]
        remedy = f"Choose {listing(answers, word='or')} ({flag_of(option)})."
        return Undecided(f"{self.place(row)}: {quote(text)} {problem} {remedy}", *choices)

    def refusal(self, texts: np.ndarray, expected: str, remedy: str = "") -> Undecided:
        """The error for cells that are not what was ``expected``, such as "a number". It names the first of them."""
        row, text = self.first(texts)
        n_others = int(self.uses[texts].sum()) - 1
        sentences = [f"{self.place(row)}: {quote(text)} is not {expected}{_other_cells_clause(n_others)}."]
        if remedy:
            sentences.append(remedy)

        code = f"{self.name}={text}" if "=" in text else text  # alone, a=b would mean the code b in the column a
        choices = [Choice(f"Read {quote(text)} as missing", "missing", code)]
        if self.cells.file.is_second:
            sentences.append("Correct it, or declare it a code for missing (--missing).")
        else:
            sentences.append("Correct it, skip the row (--skip-row), or declare it a code for missing (--missing).")
            choices.append(skip_choice(row))
        return Undecided(" ".join(sentences), *choices)

    def missing_code(self, text: str) -> str:
        """The value of ``--missing`` that declares this text in this column only."""
        if "=" in self.name:
            return text  # such a name cannot be given, so the code holds for all columns
        return f"{self.name}={text}"


def _other_cells_clause(n_others: int) -> str:
    """The words that say how many more cells have the same fault, if any do."""
    if n_others == 0:
        return ""
    if n_others == 1:
        return " (nor is 1 more of its cells)"
    return f" (nor are {n_others:,} more of its cells)"


@dataclass(frozen=True)
class Cell:
    """One cell of the user's file, for a message to point at."""

    column: Column
    position: int | np.integer
    """The cell's position among the column's rows, counted from 0."""

    @property
    def text(self) -> str:
        return self.column.written(self.position)

    def describe(self) -> str:
        """The cell in words: ``'2150' in 'weight', row 17``."""
        row = self.column.row_label(self.column.row(self.position))
        return f"{quote(self.text)} in {quote(self.column.cells.name)}, {row}"

    def as_missing(self) -> Choice:
        """The choice that declares its text a code for missing, in its own column."""
        text = self.text if self.column.is_dates else plain_label(self.text)
        label = f"Read {quote(text)} in {quote(self.column.name)} as missing"
        return Choice(label, "missing", self.column.missing_code(text))

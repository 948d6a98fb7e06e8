"""The subjects in a table's id column, and the subject that each row belongs to.

This is the first step of building a cohort. Ids are text, so ``007`` and ``7`` are different subjects.
From here on a subject is a number: its position among the sorted ids.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from ...cohort.labels import label_order
from ...cohort.recipe import ROW_NUMBER, Columns
from ...support import limits
from ...support.errors import Choice, IDATLabError, Undecided
from ...support.text import count, listing, quote
from ..cells.column import Column
from ..cells.source import Cells
from ..cells.values import merge_spellings
from ..formats.sheet import matches
from ..formats.splitting import skip_choice
from ..notes import Notes
from ..role_guesses import has_likely_ids
from ..table import Table

_SUMMARY_WORDS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "overall"}
_WHOLE_NUMBER = r"^0*(\d+)(\.0+)?$"
_WITH_EXPONENT = r"^\d(\.\d+)?e\+(0\d|1[0-4])$"
"""A number such as 1e+05. The exponent is at most 14, so that a float still holds every whole number exactly."""
_SCIENTIFIC = r"\d(?:[.,](?P<decimals>\d+))?(?P<e>[eE])\+(?P<exponent>\d\d)"
_FIRST_ROUNDED_EXPONENT = 11
"""The exponent from which a spreadsheet writes a number with only six digits, unless its column is narrow."""
_NO_SUBJECT = -1


@dataclass(frozen=True)
class Subjects:
    """A table's subjects, and the one that each row belongs to."""

    ids: np.ndarray
    """The ids as the file writes them, sorted."""
    of_row: np.ndarray
    """Each row's subject, as a position in ``ids``."""

    @property
    def has_rows(self) -> np.ndarray:
        """A mask of the subjects with at least one row, which is all of them until rows are set aside."""
        return np.bincount(self.of_row, minlength=len(self.ids)) > 0


def read_subjects(column: Column, notes: Notes) -> Subjects:
    """Return the subjects that an id column names. Rows of totals, and blanks that may not be filled, are refused."""
    # Until the rows are looked up, arrays have one entry for each distinct text of the column.
    is_used = column.uses > 0
    remedy = f"Check that {quote(column.name)} names the subject."
    limits.check_size(int(is_used.sum()), limits.SUBJECTS, "subjects", remedy)
    labels = np.full(len(is_used), "", dtype=object)
    labels[is_used] = column.cells.text.filter(is_used).to_pylist()
    is_id = labels != ""
    _refuse_summary_rows(column, labels)
    _refuse_rounded_ids(column)
    labels = merge_spellings(column, labels, is_id, notes, are_ids=True)
    labels[~is_id] = None

    id_of_text, unsorted_ids = pd.factorize(labels)  # −1 for a blank, which picks the entry appended below
    order = label_order(unsorted_ids)
    ids = np.asarray(unsorted_ids, dtype=object)[order]
    rank_of_id = np.append(np.argsort(order), _NO_SUBJECT)
    subject_of_text = rank_of_id[id_of_text]
    subject_of_row = subject_of_text[column.code]

    looks_missing = is_id & column.cells.is_missing
    column.tally(notes, "Read as a subject's name, though it may mean that there is none", looks_missing)
    _note_ids_of_one_number(ids, notes)
    return Subjects(ids, _with_blanks_filled(column, subject_of_row, notes))


def note_subjects(heading: str, ids: np.ndarray, notes: Notes) -> None:
    """Note how many subjects the heading applies to, if any, and name the first few."""
    if len(ids):
        notes.add(f"{heading}: {count(len(ids), 'subject')} ({listing(ids, most=3)}).")


def as_numbers(ids: np.ndarray) -> pd.Series:
    """Return the ids with ``007`` and ``7.0`` written as ``7``, and R's ``1e+05`` in full. Others are unchanged."""

    def in_digits(match: re.Match[str]) -> str:
        return f"{float(match[0]):.0f}"

    without_zeros = pd.Series(ids, dtype=object).str.replace(_WHOLE_NUMBER, r"\1", regex=True)
    return without_zeros.str.replace(_WITH_EXPONENT, in_digits, regex=True)


def _note_ids_of_one_number(ids: np.ndarray, notes: Notes) -> None:
    """Point out the first two ids that are the same number, such as ``007`` and ``7``."""
    numbers = as_numbers(ids)
    repeated = numbers[numbers.duplicated()]
    if len(repeated):
        is_that_number = (numbers == repeated.iloc[0]).to_numpy()
        pair = ids[is_that_number][:2]
        notes.add(f"Ids that differ only in their zeros are different subjects, such as {listing(pair, word='and')}.")


def _with_blanks_filled(column: Column, subject_of_row: np.ndarray, notes: Notes) -> np.ndarray:
    """Give each row with a blank id the subject of the row above, if the user has asked for that. If not, ask."""
    is_blank = subject_of_row == _NO_SUBJECT
    if not is_blank.any():
        return subject_of_row
    first_blank_row = column.row(is_blank.argmax())
    can_fill = not column.cells.file.is_second and not is_blank[0]
    if not (can_fill and column.conventions.fill_ids):
        raise _blank_id_question(column, first_blank_row, can_fill)

    notes.tally("Blank, and so the subject of the row above", column.name, int(is_blank.sum()), first_blank_row)
    position_if_filled = np.where(is_blank, 0, np.arange(len(subject_of_row)))
    last_filled_position = np.maximum.accumulate(position_if_filled)
    return subject_of_row[last_filled_position]


def _blank_id_question(column: Column, row: int, can_fill: bool) -> Undecided:
    """Return the error for a blank id, with the remedies that this file allows."""
    remedies = ["Write it on every row"]
    choices = []
    if can_fill:
        remedies.append("take it from the row above (--fill-ids)")
        choices.append(Choice("Take it from the row above", "fill_ids", True))
    if column.cells.file.is_second:
        remedies.append("or delete the row")
    else:
        remedies.append("or skip the row (--skip-row)")
        choices.append(skip_choice(row))
    return Undecided(f"{column.place(row)}: the subject is blank. {', '.join(remedies)}.", *choices)


def _refuse_rounded_ids(column: Column) -> None:
    """Refuse ids such as 2.00123E+11, whose last digits are lost. R's 1e+05 is exact, and stays."""
    for code in np.flatnonzero(matches(column.cells.text, _SCIENTIFIC) & (column.uses > 0)):
        number = re.fullmatch(_SCIENTIFIC, column.cells.text[code].as_py())
        assert number is not None
        exponent = int(number["exponent"])
        lacks_digits = exponent > len(number["decimals"] or "")
        is_from_a_spreadsheet = exponent >= _FIRST_ROUNDED_EXPONENT or (number["e"] == "E" and number["decimals"])
        if lacks_digits and is_from_a_spreadsheet:
            row = column.row((column.code == code).argmax())
            raise IDATLabError(
                f"{column.place(row)}: a spreadsheet has rounded the id to {quote(number[0])}, so different subjects "
                "may now share it. Go back to the original file, and import or format the column as text."
            )


def with_row_numbers(table: Table, columns: Columns, is_joined: bool) -> tuple[Table, Columns]:
    """Return a wide table that has no ids with a column that numbers its rows, and the roles with that as the id.

    Unless the user asks for that, it is not done where a column looks like the ids, or a second file is joined.
    """
    is_unnamed = columns.wide and not columns.id and not table.find("id")
    if columns.id != ROW_NUMBER and (not is_unnamed or is_joined or has_likely_ids(table)):
        return table, columns
    if table.find("id") and table.usual.is_of_a_model:
        return table, replace(columns, id="id")
    numbers = pa.array(np.arange(1, len(table) + 1)).cast(pa.string())
    first = table.columns[0]
    column = replace(first, name=ROW_NUMBER, cells=Cells(ROW_NUMBER, numbers, first.cells.file))
    table = replace(table, columns=(*table.columns, column))
    note = "No column names the subjects (--id), so each row is one, and they are numbered from 1."
    return table.with_note(note), replace(columns, id=ROW_NUMBER)


def _refuse_summary_rows(column: Column, labels: np.ndarray) -> None:
    """Refuse an id such as "Total" that occurs on just one row. ``labels`` has one entry for each distinct text."""
    if column.cells.file.is_second:
        return
    for code in np.flatnonzero(column.uses == 1):
        if labels[code].casefold().rstrip(": ") in _SUMMARY_WORDS:
            row = column.row((column.code == code).argmax())
            raise Undecided(
                f"{column.place(row)}: {quote(labels[code])} looks like a summary of the other rows. "
                "Skip the row (--skip-row) or, if it is a subject, rename it.",
                skip_choice(row),
            )

"""Blank cells that stand for a value, as in a CDISC flag that is Y or blank.

A blank is missing unless the user says what it stands for. Where a column holds nothing but yes, the user is asked.
"""

import re

import numpy as np
import pandas as pd

from ...cohort.conventions import STAYS_MISSING
from ...cohort.labels import holds_labels, plain_label
from ...support.errors import Choice, IDATLabError, Undecided
from ...support.text import NUMBER, folded, parse_value, quote
from ..notes import Notes
from .column import ANSWERS, BLANK_ROW, Column

_NO_FOR = {"y": "n", "yes": "no", "t": "f", "true": "false", "1": "0", "checked": "unchecked"}


def is_row_blank(column: Column) -> np.ndarray:
    """A mask of the rows that are empty or NA in the file. A declared code, or a row that a file lacks, is no blank."""
    return np.asarray(column.cells.is_missing[column.code] & (column.places != BLANK_ROW))


def blanks_as_numbers(numbers: np.ndarray, is_blank: np.ndarray, column: Column, notes: Notes) -> np.ndarray:
    """The column's numbers, by row or by subject, with what the user said a blank stands for in this mask's places."""
    value = _value_of_blanks(column, is_blank, notes)
    if value is None:
        return numbers
    number = ANSWERS.get(value.casefold(), parse_value(value))
    if not isinstance(number, int | float) or not np.isfinite(number):
        raise IDATLabError(f"Column {quote(column.name)} holds numbers, so a blank cannot be {quote(value)} (--blank).")
    return np.where(is_blank, float(number), numbers)


def blanks_as_values(values: np.ndarray, is_blank: np.ndarray, column: Column, notes: Notes) -> np.ndarray:
    """As ``blanks_as_numbers``, for values that may be labels. If all are blank, the user's value decides which."""
    value = _value_of_blanks(column, is_blank, notes)
    if value is None:
        return values
    is_label = holds_labels(values) or (pd.isna(values).all() and not re.fullmatch(NUMBER, value))
    if not is_label:
        return blanks_as_numbers(values, is_blank, column, notes)
    labels = values.astype(object)
    labels[pd.isna(values)] = None
    labels[is_blank] = plain_label(value)
    return labels


def _value_of_blanks(column: Column, is_blank: np.ndarray, notes: Notes) -> str | None:
    """The value that the user gave the column's blanks, with a note. None if there are none, or they stay missing."""
    meaning = _meaning_of_blank(column)
    if meaning is None or meaning.casefold() == STAYS_MISSING or not is_blank.any():
        return None
    notes.add(f"Blanks in {quote(column.variable or column.name)} were read as {quote(meaning)}, as asked.")
    return meaning


def blank_question(column: Column, is_row_open: np.ndarray) -> Undecided | None:
    """The question whether the blanks in this mask of rows mean no, if the column holds only yes and nobody has said.

    A model asks nothing of a new file, in which a few subjects may all have answered yes.
    """
    if not is_row_open.any() or _meaning_of_blank(column) is not None or column.usual.is_of_a_model:
        return None
    if not column.filled.any() or not (column.yes_or_no[column.filled] == 1).all():
        return None
    _, yes = column.first(column.filled)
    name = column.variable or column.name
    no = _no_like(plain_label(yes))
    return Undecided(
        f"{column.place(column.row(is_row_open.argmax()))} is blank, and the column holds only {quote(yes)}. Say "
        f"whether blank means no, as {quote(f'{name}={no}')}, or {quote(f'{name}={STAYS_MISSING}')} (--blank).",
        Choice("Blank means no", "blank", f"{name}={no}"),
        Choice("Blank means missing", "blank", f"{name}={STAYS_MISSING}"),
    )


def _meaning_of_blank(column: Column) -> str | None:
    meanings = [meaning for name, meaning in column.conventions.blank if folded(name) in column.aliases]
    return meanings[-1] if meanings else None


def _no_like(yes: str) -> str:
    """The word for no in the style of this word for yes."""
    no = _NO_FOR.get(yes.casefold(), "no")
    if yes.isupper():
        return no.upper()
    return no.capitalize() if yes.istitle() else no

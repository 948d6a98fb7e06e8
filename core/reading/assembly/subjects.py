"""Whose row is whose."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...cohort.labels import label_order
from ...support import limits
from ...support.errors import Choice, Undecided
from ...support.text import listing, quote
from ..cells.column import Column
from ..cells.values import merge_spellings
from ..formats.splitting import skip_choice
from ..notes import Notes

_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average", "median", "overall"}


@dataclass(frozen=True)
class Subjects:
    ids: np.ndarray
    """As written, and sorted."""
    of_row: np.ndarray
    """Places in ``ids``."""


def read_subjects(column: Column, notes: Notes) -> Subjects:
    used, remedy = column.uses > 0, f"Check that {quote(column.name)} names the subject."
    limits.check_size(int(used.sum()), limits.SUBJECTS, "subjects", remedy)
    labels = np.full(len(used), "", dtype=object)
    labels[used] = column.cells.text.filter(used).to_pylist()
    known = labels != ""
    _refuse_summaries(column, labels)
    labels = merge_spellings(column, labels, known, notes, are_ids=True)
    labels[~known] = None
    number, ids = pd.factorize(labels)
    order = label_order(ids)
    of_row = np.append(np.argsort(order), -1)[number][column.code]
    column.tally(
        notes, "Read as a subject's name, though it may mean that there is none", known & column.cells.is_missing
    )
    if len(twins := _same_numbers(ids[order])):
        notes.add(f"Ids that differ only in their zeros are different subjects, such as {listing(twins, word='and')}.")
    return Subjects(np.asarray(ids, dtype=object)[order], _filled(column, of_row, notes))


def as_numbers(ids: np.ndarray) -> pd.Series:
    """``007`` and ``7.0`` as ``7``, and R's ``1e+05`` in full. Other ids are unchanged."""
    plain = pd.Series(ids, dtype=object).str.replace(r"^0*(\d+)(\.0+)?$", r"\1", regex=True)
    return plain.str.replace(r"^\d(\.\d+)?e\+(0\d|1[0-4])$", lambda found: f"{float(found[0]):.0f}", regex=True)


def _same_numbers(ids: np.ndarray) -> np.ndarray:
    numbers = as_numbers(ids)
    repeated = numbers[numbers.duplicated()]
    return ids[(numbers == repeated.iloc[0]).to_numpy()][:2] if len(repeated) else ids[:0]


def _filled(column: Column, of_row: np.ndarray, notes: Notes) -> np.ndarray:
    if not (blank := of_row < 0).any():
        return of_row
    row, is_first = column.row(blank.argmax()), not column.cells.file.is_second
    can_fill = is_first and not blank[0]
    if not (can_fill and column.conventions.fill_ids):
        raise Undecided(
            f"{column.place(row)}: the subject is blank. Write it on every row"
            f"{', take it from the row above (--fill-ids)' * can_fill}, or "
            f"{'skip the row (--skip-row)' if is_first else 'delete the row'}.",
            *[Choice("Take it from the row above", "fill_ids", True)] * can_fill,
            *[skip_choice(row)] * is_first,
        )
    notes.tally("Blank, and so the subject of the row above", column.name, int(blank.sum()), row)
    return of_row[np.maximum.accumulate(np.where(blank, 0, np.arange(len(of_row))))]


def _refuse_summaries(column: Column, labels: np.ndarray) -> None:
    for cell in np.flatnonzero(column.uses == 1):
        if labels[cell].casefold().rstrip(": ") in _SUMMARY_ROWS and not column.cells.file.is_second:
            row = column.row((column.code == cell).argmax())
            raise Undecided(
                f"{column.place(row)}: {quote(labels[cell])} looks like a summary of the other rows. "
                "Skip the row (--skip-row) or, if it is a subject, rename it.",
                skip_choice(row),
            )

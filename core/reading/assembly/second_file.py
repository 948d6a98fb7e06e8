"""A second file of outcomes and covariates, with one row a subject, and its join to the visits by id."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...support.errors import Choice, IDATLabError, Undecided, reword_flags
from ...support.text import count, folded, listing, quote
from ..cells.column import Column
from ..notes import Notes
from ..option_table import OPTIONS
from ..options import LOCATION_FIELDS
from ..table import Table
from .subjects import Subjects, as_numbers, read_subjects

# Of the options that locate a table, a second file has only its sheet. The user must mend the rest in the file.
_REMEDIES = {name: "in the file itself" for name, option in OPTIONS.items() if option.field in LOCATION_FIELDS}
_REMEDIES["sheet"] = "(--join-sheet)"


@dataclass(frozen=True)
class Second:
    """An open second file."""

    table: Table
    id: str | None = None
    """The name of its subject column. By default, it is the same as in the first file."""

    def columns_for(self, first: Table) -> list[Column]:
        """The second file's columns other than ``id``, under names that the first file does not have."""
        taken = {folded(name) for name in first.names}
        columns = []
        for column in self.table.columns:
            if folded(column.name) == folded(self.id or ""):
                continue
            if folded(column.name) in taken:
                column = replace(column, name=f"{column.name} (second file)")
            columns.append(column)
        return columns


@contextmanager
def in_second_file() -> Iterator[None]:
    """Make an error in opening a file say that it is the second, and point to the second file's options."""
    try:
        yield
    except IDATLabError as error:
        message = reword_flags(str(error), _REMEDIES)
        offered = error.choices if isinstance(error, Undecided) else ()
        choices = [Choice(choice.label, "join_sheet", choice.value) for choice in offered if choice.option == "sheet"]
        raise Undecided(f"In the second file: {message}", *choices) from None


def join(table: Table, column: str, subjects: Subjects, second: Second, notes: Notes) -> Table:
    """The first file's table with the second file's columns, whose cells are repeated on every row of their subject.

    ``column`` is the first file's subject column, and ``subjects`` are those that it names.
    """
    id_name = second.table.require(
        second.id or column, role="the subject in the second file", remedy="Say which one holds it (--join-id)."
    )
    second_ids = _id_of_each_row(second.table[id_name], notes)
    for line in second.table.notes:
        notes.add(f"In the second file: {line}")

    ignore_case = table.conventions.letter_case != "keep"
    row_of_subject = _match(subjects.ids, second_ids, ignore_case, notes)
    _note_overlap(subjects.ids, second_ids, row_of_subject, notes)

    rows = row_of_subject[subjects.of_row]  # for each row of the first file, its row in the second
    added = [other.at(lambda: rows) for other in replace(second, id=id_name).columns_for(table)]
    renamed = [other.name for other in added if other.name != other.cells.name]
    if renamed:
        notes.add(f"Both files have such a column, so the second file's is called {listing(renamed, most=3)}.")
    return replace(table, columns=(*table.columns, *added))


def _id_of_each_row(column: Column, notes: Notes) -> np.ndarray:
    """The ids in the second file's subject column. A subject with two rows is refused."""
    subjects = read_subjects(column, notes)
    is_repeat = pd.Series(subjects.of_row).duplicated().to_numpy()
    if is_repeat.any():
        repeat = is_repeat.argmax()
        subject = subjects.of_row[repeat]
        first = (subjects.of_row == subject).argmax()
        raise IDATLabError(
            f"{column.place(column.row(repeat))}: subject {quote(subjects.ids[subject])} is also in row "
            f"{column.row(first)}. Keep one row a subject in that file."
        )
    return subjects.ids[subjects.of_row]


def _match(first_ids: np.ndarray, second_ids: np.ndarray, ignore_case: bool, notes: Notes) -> np.ndarray:
    """For each id of the first file, its position among those of the second, or −1. No match at all is refused."""
    match = pd.Index(second_ids).get_indexer(first_ids)

    # A spreadsheet turns 007 into 7. Such ids are matched if the match is unique in both files.
    first_keys = _loose_keys(first_ids, ignore_case)
    second_keys = _loose_keys(second_ids, ignore_case)
    position_of_key = pd.Series(second_keys.index, index=second_keys.to_numpy())
    loose_match = first_keys.map(position_of_key).dropna().astype(int)  # position in the first → in the second
    loose_match = loose_match[match[loose_match.index] < 0]
    if len(loose_match):
        match[loose_match.index] = loose_match
        notes.add(
            f"{count(len(loose_match), 'id')} matched only apart from zeros or letter case, such as "
            f"{quote(first_ids[loose_match.index[0]])} and {quote(second_ids[loose_match.iloc[0]])}."
        )

    if (match < 0).all():
        raise IDATLabError(
            f"No id is in both files: the first has {listing(first_ids, most=3)}, "
            f"and the second {listing(second_ids, most=3)}. "
            "Check the subject column of the first (--id) and of the second (--join-id)."
        )
    return np.asarray(match)


def _loose_keys(ids: np.ndarray, ignore_case: bool) -> pd.Series:
    """The ids without their leading zeros, indexed by position. Any that would then coincide are left out."""
    keys = as_numbers(ids)
    if ignore_case:
        keys = keys.str.casefold()
    return keys.drop_duplicates(keep=False)


def _note_overlap(first_ids: np.ndarray, second_ids: np.ndarray, match: np.ndarray, notes: Notes) -> None:
    """Say how many subjects are in both files, and which are in only one."""
    is_matched = match >= 0
    notes.add(f"The second file has {is_matched.sum():,} of the {count(len(first_ids), 'subject')}.")
    unmatched = {"Not in": first_ids[~is_matched], "Only in": np.delete(second_ids, match[is_matched])}
    for where, ids in unmatched.items():
        if len(ids):
            notes.add(f"{where} the second file: {count(len(ids), 'subject')} ({listing(ids, most=10)}).")

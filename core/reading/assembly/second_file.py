"""A second file with one row a subject, joined to the visits by id."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...support.errors import IDATLabError, Undecided
from ...support.text import count, folded, listing, quote
from ..cells.column import Column
from ..notes import Notes
from ..table import Table
from .subjects import Subjects, as_numbers, read_subjects


@dataclass(frozen=True)
class Second:
    table: Table
    id: str | None = None
    """By default, named as in the first file."""

    def columns_for(self, first: Table) -> list[Column]:
        """Under names that the first file does not have."""
        taken = {folded(name) for name in first.names}
        others = [column for column in self.table.columns if folded(column.name) != folded(self.id or "")]
        return [replace(c, name=f"{c.name} (second file)") if folded(c.name) in taken else c for c in others]


@contextmanager
def in_second_file() -> Iterator[None]:
    """For errors in opening it. Its only option of its own is the sheet."""
    try:
        yield
    except IDATLabError as error:
        choices = [c._replace(option="join_sheet") for c in getattr(error, "choices", ()) if c.option == "sheet"]
        message = str(error).replace("(--sheet)", "(--join-sheet)")
        for flag in ("skip-row", "header-row", "encoding"):
            message = message.replace(f"(--{flag})", "in the file itself")
        raise Undecided(f"In the second file: {message}", *choices) from None


def join(table: Table, column: str, subjects: Subjects, second: Second, notes: Notes) -> Table:
    """``column`` is the first file's subject column."""
    role = "the subject in the second file"
    second = replace(second, id=second.table.require(second.id or column, role, "Say which one holds it (--join-id)."))
    ids = second.table[second.id or ""]
    theirs = read_subjects(ids, notes)
    if (repeats := pd.Series(theirs.of_row).duplicated().to_numpy()).any():
        subject = theirs.of_row[repeats.argmax()]
        raise IDATLabError(
            f"{ids.place(ids.row(repeats.argmax()))}: subject {quote(theirs.ids[subject])} is also in row "
            f"{ids.row((theirs.of_row == subject).argmax())}. Keep one row a subject in that file."
        )
    for line in second.table.notes:
        notes.add(f"In the second file: {line}")
    match = _matched(subjects.ids, theirs.ids[theirs.of_row], table.conventions.letter_case != "keep", notes)
    rows = match[subjects.of_row]
    added = [other.at(lambda: rows) for other in second.columns_for(table)]
    if renamed := [other.name for other in added if other.name != other.cells.name]:
        notes.add(f"Both files have such a column, so the second file's is called {listing(renamed, 3)}.")
    return replace(table, columns=(*table.columns, *added))


def _matched(ours: np.ndarray, theirs: np.ndarray, any_case: bool, notes: Notes) -> np.ndarray:
    """Each of our subjects' row among theirs, or −1."""
    match = pd.Index(theirs).get_indexer(ours)
    # A spreadsheet turns 007 into 7. Such ids match if that leaves no doubt on either side.
    loose = [as_numbers(ids).str.casefold() if any_case else as_numbers(ids) for ids in (ours, theirs)]
    our_keys, their_keys = (keys.drop_duplicates(keep=False) for keys in loose)
    nearly = our_keys.map(pd.Series(their_keys.index, their_keys.to_numpy())).dropna().astype(int)
    if len(nearly := nearly[match[nearly.index] < 0]):
        match[nearly.index] = nearly
        notes.add(
            f"{count(len(nearly), 'id')} matched only apart from zeros or letter case, such as "
            f"{quote(ours[nearly.index[0]])} and {quote(theirs[nearly.iloc[0]])}."
        )
    if (match < 0).all():
        raise IDATLabError(
            f"No id is in both files: the first has {listing(ours, 3)}, and the second {listing(theirs, 3)}. "
            "Check the subject column of the first (--id) and of the second (--join-id)."
        )
    notes.add(f"The second file has {(match >= 0).sum():,} of the {count(len(ours), 'subject')}.")
    for where, ids in (("Not in", ours[match < 0]), ("Only in", np.delete(theirs, match[match >= 0]))):
        if len(ids):
            notes.add(f"{where} the second file: {count(len(ids), 'subject')} ({listing(ids, 10)}).")
    return np.asarray(match)

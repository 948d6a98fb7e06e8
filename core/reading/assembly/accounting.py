"""The account of a table's columns: each is used, or is listed as not used.

An unused column gets a note of its own where it looks as if it were meant to be used: a flag, a date beside the time,
or a header that shares the stem of a wide variable. What was read as which time is kept for a model.
"""

from dataclasses import replace

from ...cohort.conventions import Conventions
from ...cohort.recipe import Columns, Recipe
from ...support.text import count, folded, listing, quote
from ..cells.time_labels import label_key
from ..cells.visit_labels import VisitLabels, keys_of
from ..cells.wide_headers import Header
from ..notes import Notes
from ..role_guesses import IMPUTATION_COLUMN, guess_flags
from ..table import Table
from ..wide.report import note_doubtful_headers, note_header_times, times_to_remember, unit_of_headers
from ..wide.series import WideHeaders
from .date_and_clock import account_for_dates
from .occasions import Occasion, stems_read, time_columns_of
from .subjects import Subjects

_MAX_COLUMNS_LISTED = 40


def account_for_columns(
    table: Table, recipe: Recipe, variables: list[str], occasions: list[Occasion], subjects: Subjects, notes: Notes
) -> None:
    """Note which columns were not used, and which of the user's labels."""
    roles = recipe.columns
    unused = _unused_columns(table, recipe, _columns_read(occasions))
    if unused:
        notes.add(f"Not used: {count(len(unused), 'column')} ({listing(unused, most=_MAX_COLUMNS_LISTED)}).")
    _note_likely_flags(table, unused, roles.values, notes)

    used_keys = set()
    for labels in _visit_labels(occasions) if table.conventions.time_of else ():
        used_keys |= {key for label in labels.of_cells.labels for key in keys_of(label)}
    if roles.wide:
        headers, used = _headers_read(table, roles, variables, occasions)
        if not roles.time:
            note_header_times(headers, variables, used, notes)
        note_doubtful_headers(headers, variables, used, unused, notes)
        used_keys |= {given.key for given in headers.given.values()}
    else:
        account_for_dates(table, str(roles.time), set(unused), subjects, notes)
    _note_times_of_no_label(table, used_keys, notes)


def with_times_as_read(
    conventions: Conventions, table: Table, roles: Columns, variables: list[str], occasions: list[Occasion]
) -> Conventions:
    """Return the conventions with what the labels or headers were read as, so that a model reads new ones alike."""
    time_of = conventions.time_of
    for labels in _visit_labels(occasions):
        time_of += labels.to_remember()
    if not roles.wide:
        return replace(conventions, time_of=time_of)
    headers, used = _headers_read(table, roles, variables, occasions)
    unit = conventions.time_unit if roles.time else unit_of_headers(headers, used)
    return replace(conventions, time_of=time_of + times_to_remember(headers, used), time_unit=unit)


def _columns_read(occasions: list[Occasion]) -> set[str]:
    return {column.name for occasion in occasions for column in occasion.columns.values()}


def _visit_labels(occasions: list[Occasion]) -> list[VisitLabels]:
    return [VisitLabels(column) for column in time_columns_of(occasions) if not column.is_dates]


def _headers_read(
    table: Table, roles: Columns, variables: list[str], occasions: list[Occasion]
) -> tuple[WideHeaders, dict[str, Header]]:
    """Return a wide table's headers, and the parts of those that are read."""
    headers = WideHeaders.of(table, stems_read(roles, variables))
    read = _columns_read(occasions)
    return headers, {name: header for name, header in headers.parts.items() if name in read}


def _unused_columns(table: Table, recipe: Recipe, read: set[str]) -> list[str]:
    """Return the names of the columns that have no role. ``read`` are those of the visits."""
    task = recipe.task
    used = {*read, *recipe.columns.of_subjects(), task.follow_up}
    if task.rule == "event":
        used.add(task.variable)
    if task.only:
        used.add(table.find(task.only[0]))
    if not recipe.columns.wide:
        used |= {recipe.columns.time, table.find(table.conventions.time_with or "")}
    return [name for name in table.names if name not in used]


def _note_likely_flags(table: Table, unused: list[str], variables: tuple[str, ...], notes: Notes) -> None:
    for variable, flag in guess_flags(unused, variables):
        notes.add(
            f"If {quote(flag)} marks the values of {quote(variable)} that were really measured, say so (--measured)."
        )
    for column in table.columns:
        if folded(column.name) == IMPUTATION_COLUMN and column.name in unused and column.filled.any():
            row, method = column.first(column.filled)
            notes.doubt(
                f"{column.place(row)}: {quote(method)} may mark a value that was derived, and not measured. "
                "To leave such rows out, make the column the flag of imputed values (--imputed)."
            )


def _note_times_of_no_label(table: Table, used_keys: set[str], notes: Notes) -> None:
    """Warn of a time whose label is not in the file, and so may be mistyped. A new file may lack a model's labels."""
    remembered = table.usual.time_of
    own_labels = [label for label, time in table.conventions.time_of if (label, time) not in remembered]
    unmatched = [label for label in own_labels if label_key(label) not in used_keys]
    if unmatched:
        notes.doubt(f"Given a time, but no label of a visit in this file: {listing(unmatched, most=5)} (--time-of).")

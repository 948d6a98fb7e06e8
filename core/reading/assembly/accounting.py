"""The account of a table's columns: each is used, or is listed as not used.

An unused column gets a note of its own where it looks as if it were meant to be used: a flag, a date beside the time,
or a header that shares the stem of a wide variable. The times that a wide table's headers were read as are noted too.
"""

import re
from collections import defaultdict

from ...cohort.conventions import Pairs
from ...cohort.recipe import Recipe
from ...support.errors import Choice
from ...support.text import count, folded, in_full, listing, number_label, quote
from ..cells.time_labels import label_key, leaving_out
from ..cells.visit_labels import VisitLabels, keys_of
from ..cells.wide_headers import NO_STEM, Header, by_stem, root_of, split_header, with_possible_minus
from ..notes import Notes
from ..role_guesses import IMPUTATION_COLUMN, guess_flags
from ..table import Table
from ..wide_series import WideHeaders, parts_of, stems_in_several_units, under_root
from .date_and_clock import account_for_dates
from .occasions import Occasion, stems_read, time_columns_of
from .subjects import Subjects

_MAX_COLUMNS_LISTED = 40
_NUMBERED_STEMS = (
    re.compile(r"(?P<root>.*[^\W\d_].*?)[\s_.-]+[^\W\d_]{0,5}(?P<number>\d+)[\s_.-]*[^\W\d_]*"),
    re.compile(r"[^\W\d_]{1,5}(?P<number>\d+)[\s_.-]+(?P<root>[^\W\d_]{2}.*)"),
)
"""Stems that hold a number apart from the variable's name, such as ``sbp_v1`` and ``w1_phq``, but not ``cd4``."""


def account_for_columns(
    table: Table, recipe: Recipe, variables: list[str], occasions: list[Occasion], subjects: Subjects, notes: Notes
) -> Pairs:
    """Note what was and was not used. Return the times that were read from context, for a model to remember."""
    roles = recipe.columns
    read = {column.name for occasion in occasions for column in occasion.columns.values()}
    unused = _unused_columns(table, recipe, read)
    if unused:
        notes.add(f"Not used: {count(len(unused), 'column')} ({listing(unused, most=_MAX_COLUMNS_LISTED)}).")
    _note_likely_flags(table, unused, roles.values, notes)

    time_labels = [VisitLabels(column) for column in time_columns_of(occasions) if not column.is_dates]
    to_remember = [pair for labels in time_labels for pair in labels.to_remember()]
    used_keys = set()
    if table.conventions.time_of:
        used_keys = {key for labels in time_labels for label in labels.of_cells.labels for key in keys_of(label)}
    if roles.wide:
        headers = WideHeaders(table, stems_read(roles, variables))
        used = {name: header for name, header in headers.parts.items() if name in read}
        if not roles.time:
            _note_header_times(headers, variables, used, notes)
        to_remember += _times_from_context(headers, used, notes)
        _note_siblings(headers, variables, [name for name in unused if name not in headers.given], notes)
        _note_split_variables(headers, used, notes)
        _note_possible_signs(headers, used, notes)
        used_keys |= set(headers.keys.values())
    else:
        account_for_dates(table, str(roles.time), unused, subjects, notes)
    _note_times_of_no_label(table, used_keys, notes)
    return tuple(to_remember)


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
    remembered = table.columns[0].usual.time_of
    own_labels = [label for label, time in table.conventions.time_of if (label, time) not in remembered]
    unmatched = [label for label in own_labels if label_key(label) not in used_keys]
    if unmatched:
        notes.doubt(f"Given a time, but no label of a visit in this file: {listing(unmatched, most=5)} (--time-of).")


# The headers of a wide table


def _note_header_times(headers: WideHeaders, variables: list[str], used: dict[str, Header], notes: Notes) -> None:
    """Say which times were read from the headers and, where the user gave some, which header has which."""
    times = sorted({headers.time_of(name) for name in used})
    unquoted_times = listing(map(number_label, times), most=12).replace("'", "")
    notes.add(f"The headers give {listing(variables)} at the times {unquoted_times}.")
    for stem, labels in headers.labels(without=headers.parts.keys() - used.keys()).items():
        if labels.is_given.any():
            labels.note(notes, f"The times of the headers of {quote(stem)}")


def _times_from_context(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> list[tuple[str, str]]:
    """Note and return the times that a header alone does not show: a baseline's 0, and a lost minus sign."""
    baselines = [name for name in used if name in headers.assumed]
    if baselines:
        notes.doubt(
            f"Read as the baseline, at time 0: {listing(baselines, most=4)}. If that is wrong, give another time or "
            "none (--time-of).",
            [Choice("That is right", "time_of", tuple(f"{name}=0" for name in baselines)), leaving_out(baselines)],
        )
    negative = [name for name, header in used.items() if _has_lost_its_sign(name, header) and name not in headers.given]
    if negative:
        first = negative[0]
        notes.add(
            f"Read as negative times, whose sign R changed or a hyphen hides: {listing(negative, most=4)}. "
            f"So {quote(first)} is {in_full(used[first].number)} (--time-of)."
        )
    return [(name, in_full(used[name].number)) for name in (*baselines, *negative)]


def _has_lost_its_sign(name: str, header: Header) -> bool:
    alone = split_header(name)
    return alone is not None and header.number < 0 < alone.number


def _note_possible_signs(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of headers such as ``day-7`` beside ``day14``, where nothing showed that the hyphen is a minus sign."""
    numbered = {name: header for name, header in used.items() if name in headers.numbered}
    for of_stem in by_stem(numbered).values():
        names = [name for name in with_possible_minus(of_stem) if used[name].number > 0 and name not in headers.given]
        if names and not headers.table.columns[0].usual.is_of_a_model:
            as_negative = tuple(f"{name}={in_full(-used[name].number)}" for name in names)
            notes.doubt(
                f"Read as positive times, though a minus sign may be hidden in them: {listing(names, most=4)}. If so, "
                f"give their times, as in {quote(as_negative[0])} (--time-of).",
                [Choice("They are negative", "time_of", as_negative)],
            )


def _note_siblings(headers: WideHeaders, variables: list[str], unused: list[str], notes: Notes) -> None:
    """Warn of the unused columns that share a variable's stem, as ``bmi_final`` does."""
    variable_of_root = {folded(root_of(variable)[0]): variable for variable in variables}
    other_variables = set(headers.stems())
    siblings = defaultdict(list)
    for name in unused:
        header = headers.parts.get(name)
        stems = [root_of(header.stem)[0]] if header else []
        if header is None or header.stem not in other_variables:
            stems += [name, *(stem for stem, _ in parts_of(name))]
        roots = [folded(stem) for stem in stems if folded(stem) in variable_of_root]
        if roots:
            siblings[variable_of_root[roots[0]]].append(name)
    for variable, names in siblings.items():
        named_like = (
            "like the visits' headers" if root_of(variable)[0] == NO_STEM else f"like the columns of {quote(variable)}"
        )
        notes.doubt(
            f"Not used, though named {named_like}: {listing(names, most=6)}. To make a visit of one, give it a time, "
            f"as in {quote(f'{names[0]}=0')} (--time-of).",
            [Choice(f"{quote(names[0])} is time 0", "time_of", (f"{names[0]}=0",)), leaving_out(names)],
        )


def _note_split_variables(headers: WideHeaders, used: dict[str, Header], notes: Notes) -> None:
    """Warn of variables that may be one: ``bmi_w`` and ``bmi_m`` in two units, or ``sbp_1`` and ``sbp_2`` as visits."""
    if headers.table.columns[0].usual.is_of_a_model:
        return
    stems = list(dict.fromkeys(header.stem for header in used.values()))
    for root, of_root in stems_in_several_units(stems).items():
        merged = under_root({name: header for name, header in used.items() if header.stem in of_root}, root)
        conversions = headers.as_labels(merged).conversions()
        if conversions:
            notes.doubt(
                f"{listing(of_root, word='and')} were read as different variables. If they are one, in different "
                "units of time, give their headers times in one unit (--time-of).",
                conversions,
            )

    numbered_stems: dict[str, dict[str, str]] = defaultdict(dict)  # root → stem → the number in it
    for stem in stems:
        match = _NUMBERED_STEMS[0].fullmatch(stem) or _NUMBERED_STEMS[1].fullmatch(stem)
        if match and not root_of(stem)[1]:  # in sbp_1_week, the next number is marked as the time
            numbered_stems[match["root"]][stem] = match["number"]
    for number_of_stem in numbered_stems.values():
        if len(set(number_of_stem.values())) < 2:
            continue
        names = [name for name, header in used.items() if header.stem in number_of_stem]
        by_first_number = tuple(f"{name}={number_of_stem[used[name].stem]}" for name in names)
        notes.doubt(
            f"Headers such as {quote(names[0])} hold two numbers, and the last was read as the time, so that "
            f"{listing(number_of_stem, most=3)} are variables. If the first is the time, say so (--time-of).",
            [Choice("The first number is the time", "time_of", by_first_number)],
        )

"""A first choice of roles for a table's columns, for the user to correct.

The app's task builder starts from ``guess_columns``. A guess goes by a column's name first, and then by how its
cells behave within subjects: time differs between a subject's rows and rises, and a baseline covariate does neither.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..cohort.conventions import Pairs
from ..cohort.recipe import ROW_NUMBER, Columns
from ..support.errors import IDATLabError
from ..support.text import folded
from .cells.column import Column
from .cells.time_words import TIME_WORDS
from .table import Table
from .wide.series import WideHeaders

IMPUTATION_COLUMN = "dtype"
"""The column in which CDISC ADaM names the method by which a row was derived, such as LOCF."""
_ID_WORDS = ("id", "subject", "patient", "participant", "person", "child", "pid", "subj", "usubjid", "subjid")
_OUTCOME_WORDS = ("outcome", "y", "response", "target", "label", "class")
_STATUS_WORDS = ("status", "event", "death", "dead", "died", "outcome")
_FOLLOW_UP_NAME = re.compile(r"(follow.?up|fu|surv(ival)?).?(time|days|months|years)?|time.?to.?(event|death)")
_COUNTER_WORDS = ("visit", "wave", "sweep", "occasion")
"""The names of columns that number the visits. A date is a better time, since it also shows the gaps between them."""
_VISIT_LABEL_NAMES = ("redcap_event_name", "event name", "avisit")
_ROW_NUMBER_NAMES = ("rownames", "column 1", "unnamed: 0", "index", "__index_level_0__")
_FLAG_NAME = re.compile(
    r"(?:measured|observed)[ _.]*(?P<after_prefix>.+)"
    r"|(?P<before_suffix>.+?)[ _.]*(?:\(m\)|measured|observed|[_.]obs)"
)
"""A flag's name, such as ``measured_cd4`` or ``cd4 (m)``. Either group holds the name of its variable."""
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")

_SAMPLE_CELLS = 200_000
_MAX_COLUMNS = 100
"""The maximum number of columns whose cells are examined."""
_FEWEST_ROWS_PER_SUBJECT = 1.5
"""The minimum mean number of rows per value, for a column to be guessed as the subject by its content alone."""
_VARIATION_OF_A_MEASUREMENT = 0.5
"""The value of ``_variation_within_subjects`` above which a column is likely to be a measurement."""
_SHARE_OF_RISING_STEPS = 0.95
"""The share of steps between a subject's rows that must be increases for a column to count as rising."""


def guess_columns(table: Table) -> Columns:
    """Guess the layout and the roles, by names and by content. No column is guessed to be a covariate."""
    names = _usable_names(table)
    if not names:
        raise IDATLabError("Every column name is repeated. Give each column its own name.")
    subject = guess_subject(table)
    outcome = guess_outcome([name for name in names if name != subject])
    other_names = [name for name in names if name not in (subject, outcome)]

    unusable = set(table.names) - set(names)
    headers = WideHeaders.of(table)
    stems = headers.stems(without={outcome, *unusable})
    starts_with_a_series = table.sheet.is_wide or names[0] in headers.parts
    if stems and starts_with_a_series and not has_likely_ids(table):
        subject = ROW_NUMBER
    elif _has_no_repeats(table[subject]) or table.sheet.is_wide:
        stems = headers.stems(without={subject, outcome, *unusable})
    else:
        stems = []
    if not stems:
        return _guess_long_columns(table, subject, outcome, other_names)
    time = _match_name(stems, ("date", *TIME_WORDS)) if len(stems) > 1 else None
    values = tuple(stem for stem in stems if stem != time)
    return Columns(id=subject, time=time, values=values, outcome=outcome, wide=True)


def guess_subject(table: Table) -> str:
    """Guess the column that holds each row's subject id."""
    names = _usable_names(table) or table.names
    return _subject_by_name(names) or _subject_by_content(_sample(table), names[:_MAX_COLUMNS])


def has_likely_ids(table: Table) -> bool:
    """Return whether a column is named like the subjects' ids, or the first holds different text on every row."""
    first = table.columns[0]
    return _subject_by_name(table.names) is not None or (not first.holds_quantities and _has_no_repeats(first))


def _subject_by_name(names: list[str]) -> str | None:
    ending_in_id = [name for name in names if name.casefold().endswith("id")]
    return _match_name(names, _ID_WORDS) or _first(ending_in_id)


def guess_outcome(names: list[str]) -> str | None:
    """Return the name that sounds like an outcome's, if there is one."""
    return _match_name(names, _OUTCOME_WORDS)


def guess_status(names: list[str]) -> str | None:
    """Return the name that sounds like that of the status at the end of follow-up, if there is one."""
    return _match_name(names, _STATUS_WORDS)


def guess_follow_up(names: list[str]) -> str | None:
    """Return the name that sounds like that of a follow-up time, such as ``futime``, if there is one."""
    return _first([name for name in names if _FOLLOW_UP_NAME.fullmatch(name.casefold())])


def guess_flags(names: Iterable[str], variables: Iterable[str]) -> Pairs:
    """Return each variable that has a column named like its flag, such as ``CD4 (M)``, paired with that column."""
    variable_by_folded_name = {folded(variable): variable for variable in variables}
    pairs = []
    for name in names:
        match = _FLAG_NAME.fullmatch(folded(name))
        if match is None:
            continue
        flagged = match["after_prefix"] or match["before_suffix"]
        if flagged in variable_by_folded_name:
            pairs.append((variable_by_folded_name[flagged], name))
    return tuple(pairs)


def stacked_variables(table: Table) -> list[str]:
    """Return the columns that were made from the names in a column of variables (``names_from``), if there is one."""
    if not table.conventions.names_from:
        return []
    values_column = folded(table.conventions.values_from or "value")
    return [column.name for column in table.columns if folded(column.cells.name) == values_column]


def measurement_candidates(table: Table) -> list[str]:
    """Return the columns of numbers or dates that are neither ids nor row numbers."""
    sample = _sample(table)
    names = [name for name in _usable_names(table)[:_MAX_COLUMNS] if name.casefold() not in _ID_WORDS]
    return [name for name in names if sample[name].holds_quantities]


def _guess_long_columns(table: Table, subject: str, outcome: str | None, names: list[str]) -> Columns:
    """Guess the time, the measured variable and the flags of a long table, among the ``names`` that are left."""
    sample = _sample(table)
    subject_of_row = pd.Series(sample[subject].code)
    examined = names[:_MAX_COLUMNS]
    dates = [name for name in examined if sample[name].is_dates]
    numeric = [name for name in examined if sample[name].is_numeric and name not in dates]
    variation = {name: _variation_within_subjects(sample[name], subject_of_row) for name in (*dates, *numeric)}
    varying_dates = [name for name in dates if variation[name] > 0]
    varying = [name for name in numeric if variation[name] > 0] or numeric
    rising = [name for name in varying if _rises_within_subjects(sample[name], subject_of_row)]
    time = _guess_time(names, varying_dates, varying, rising)

    imputed = tuple(("", name) for name in names if name.casefold() == IMPUTATION_COLUMN)
    stacked = [name for name in stacked_variables(table) if name in numeric]
    if stacked:
        return Columns(id=subject, time=time, values=tuple(stacked), outcome=outcome, imputed=imputed)

    counter = _match_name(rising, _COUNTER_WORDS)
    candidates = [name for name in varying if name not in (time, counter)]
    likely = [name for name in candidates if variation[name] > _VARIATION_OF_A_MEASUREMENT]
    called_value = _match_name([name for name in names if name != time], ["value", "aval"])
    answers = [name for name in examined if sample[name].is_yes_and_no]
    likeliest_by_content = _first(likely) or _first(candidates) or _first(answers)
    value = called_value or likeliest_by_content
    values = (value,) if value else ()
    measured = guess_flags(names, candidates)
    return Columns(id=subject, time=time, values=values, outcome=outcome, measured=measured, imputed=imputed)


def _guess_time(names: list[str], varying_dates: list[str], varying: list[str], rising: list[str]) -> str | None:
    """Return the likeliest time among the names, given the dates and numbers that vary or rise within subjects."""
    words = ["ady", *TIME_WORDS]  # ADaM's day of the study
    if varying_dates:
        words = [word for word in words if word not in _COUNTER_WORDS]
    # An age that does not vary is a covariate.
    words_for_any_column = ["date", *(word for word in TIME_WORDS if word != "age")]
    return (
        _match_name(varying, words)
        or _first(varying_dates)
        or _first([name for name in names if name.casefold() in _VISIT_LABEL_NAMES])
        or _match_name(names, words_for_any_column)
        or _first(rising)
        or _first(varying)
    )


def _subject_by_content(table: Table, names: list[str]) -> str:
    """Return the column that cuts a long table's rows into the most unbroken runs. Failing that, return the first."""
    is_wide = _has_no_repeats(table[names[0]]) and bool(WideHeaders.of(table).stems())
    if is_wide:
        return names[0]
    best = names[0]
    most_runs = 1
    for name in names:
        cells = table[name].code
        n_runs = 1 + int(np.count_nonzero(cells[1:] != cells[:-1]))
        has_one_run_per_value = n_runs == np.count_nonzero(table[name].uses)
        has_long_runs = n_runs <= len(cells) / _FEWEST_ROWS_PER_SUBJECT
        if has_one_run_per_value and has_long_runs and n_runs > most_runs:
            best = name
            most_runs = n_runs
    return best


def _usable_names(table: Table) -> list[str]:
    """Return the names that only one column has, without those of row numbers unless there are no others."""
    unique = [name for name, n_columns in Counter(table.names).items() if n_columns == 1]
    return [name for name in unique if name.casefold() not in _ROW_NUMBER_NAMES] or unique


def _sample(table: Table) -> Table:
    """Return a large table's first rows, parsed on their own. A small or rearranged table is returned whole."""
    n_rows = _SAMPLE_CELLS // min(len(table.columns), _MAX_COLUMNS)
    is_rearranged = table.names != table.sheet.names
    if len(table) <= n_rows or is_rearranged:
        return table
    return Table.of(table.sheet.head(n_rows), table.conventions, table.usual)


def _match_name(names: list[str], words: Sequence[str]) -> str | None:
    """Return the name that is one of the words, or else one that has such a word in it. Earlier words win."""
    for word in words:
        for name in names:
            if name.casefold() == word:
                return name
    words_by_name = {name: _words_in(name) for name in names}
    for word in words:
        for name in names:
            if len(word) > 1 and word in words_by_name[name]:
                return name
    return None


def _words_in(name: str) -> list[str]:
    """Return the lower-case words of a name such as ``PatientID`` or ``visit_day``."""
    spaced = _CAMEL_CASE_JOINT.sub(" ", name)
    return re.findall(r"[a-z]+", spaced.casefold())


def _first(names: list[str]) -> str | None:
    return names[0] if names else None


def _has_no_repeats(column: Column) -> bool:
    return bool(column.uses.max() == 1)


def _variation_within_subjects(column: Column, subject_of_row: pd.Series) -> float:
    """Return how well a column tells a subject's rows apart: near 1 for time, and 0 for a baseline covariate."""
    n_subjects = subject_of_row.nunique()
    distinct_by_subject = pd.Series(column.code).groupby(subject_of_row).nunique()
    values_beyond_the_first = distinct_by_subject.sum() - n_subjects
    rows_beyond_the_first = len(subject_of_row) - n_subjects
    return float(values_beyond_the_first) / max(rows_beyond_the_first, 1)


def _rises_within_subjects(column: Column, subject_of_row: pd.Series) -> bool:
    """Return whether a column's numbers nearly always rise from one of a subject's rows to the next."""
    numbers = column.cells.numbers
    # The decimal mark is not settled yet, so take the smaller of each cell's two readings.
    values = pd.Series(np.fmin(numbers.point, numbers.comma)[column.code])
    steps = values.groupby(subject_of_row).diff().dropna()
    return len(steps) > 0 and bool((steps > 0).mean() > _SHARE_OF_RISING_STEPS)

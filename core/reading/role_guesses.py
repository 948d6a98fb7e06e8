"""A first choice of roles for a table's columns, for the user to correct."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..cohort.conventions import Pairs
from ..cohort.recipe import Columns
from ..support.errors import IDATLabError
from ..support.text import folded
from .cells.column import Column
from .cells.wide_headers import TIME_WORDS, measurement_columns
from .table import Table

_ID_WORDS = ("id", "subject", "patient", "participant", "person", "child", "pid", "subj", "usubjid", "subjid")
_OUTCOME_WORDS = ("outcome", "y", "response", "target", "label", "class")
_COUNTERS = ("visit", "wave", "sweep", "occasion")
"""They number the visits, and hide the gaps that a date shows."""
_ROW_NAMES = ("rownames", "column 1", "unnamed: 0", "index", "__index_level_0__")
_FLAG = r"(?:measured|observed)[ _.]*(?P<a>.+)|(?P<b>.+?)[ _.]*(?:\(m\)|measured|observed|[_.]obs)"
_SAMPLE_CELLS, _MOST_COLUMNS = 200_000, 100


def guess_columns(table: Table) -> Columns:
    """By name and by content. No column is guessed to be a covariate."""
    names = _plain_names(table)
    if not names:
        raise IDATLabError("Every column name is repeated. Give each column its own name.")
    subject = guess_subject(table)
    outcome = guess_outcome([name for name in names if name != subject])
    rest = [name for name in names if name not in (subject, outcome)]
    if table[subject].uses.max() == 1 and (stems := measurement_columns(rest)):
        time = _named(list(stems), ("date", *TIME_WORDS)) if len(stems) > 1 else None
        return Columns(subject, time, tuple(stem for stem in stems if stem != time), outcome, wide=True)

    sample = _sample(table)
    ids = pd.Series(sample[subject].code)
    dates = [name for name in rest[:_MOST_COLUMNS] if sample[name].is_dates]
    numeric = [name for name in rest[:_MOST_COLUMNS] if sample[name].is_numeric and name not in dates]
    spread = {name: _spread(ids, sample[name]) for name in [*dates, *numeric]}
    varying = [name for name in numeric if spread[name] > 0] or numeric
    rising = [name for name in varying if _rises_within(ids, sample[name])]
    date = next((name for name in dates if spread[name] > 0), None)
    time = _named(varying, tuple(word for word in TIME_WORDS if not (date and word in _COUNTERS))) or date
    time = time or _named(rest, ("date", *TIME_WORDS[:-1])) or next(iter(rising or varying), None)
    candidates = [name for name in varying if name not in (time, _named(rising, _COUNTERS))]
    if spread_out := [name for name in stacked_variables(table) if name in numeric]:
        return Columns(subject, time, tuple(spread_out), outcome)
    value = _named([name for name in rest if name != time], ("value",))
    value = value or next((name for name in candidates if spread[name] > 0.5), next(iter(candidates), None))
    return Columns(subject, time, (value,) if value else (), outcome, measured=guess_flags(rest, candidates))


def guess_subject(table: Table) -> str:
    names = _plain_names(table) or table.names
    named = _named(names, _ID_WORDS) or next((name for name in names if name.casefold().endswith("id")), None)
    return named or _subject_by_content(_sample(table), names[:_MOST_COLUMNS])


def guess_outcome(names: list[str]) -> str | None:
    return _named(names, _OUTCOME_WORDS)


def guess_flags(names: Iterable[str], variables: Iterable[str]) -> Pairs:
    """Each variable that has a column named like its flag, such as ``CD4 (M)``, with that column."""
    known = {folded(variable): variable for variable in variables}
    matches = ((re.fullmatch(_FLAG, folded(name)), name) for name in names)
    return tuple((known[m["a"] or m["b"]], name) for m, name in matches if m and (m["a"] or m["b"]) in known)


def stacked_variables(table: Table) -> list[str]:
    """The columns that were made from the names in a column of variables."""
    values = folded(table.conventions.values_from or "value")
    return [c.name for c in table.columns if table.conventions.names_from and folded(c.cells.name) == values]


def measurement_candidates(table: Table) -> list[str]:
    """The columns of numbers or dates that are neither ids nor row numbers."""
    sample = _sample(table)
    names = [name for name in _plain_names(table)[:_MOST_COLUMNS] if name.casefold() not in _ID_WORDS]
    return [name for name in names if sample[name].is_numeric or sample[name].is_dates]


def _plain_names(table: Table) -> list[str]:
    unique = [name for name, uses in Counter(table.names).items() if uses == 1]
    return [name for name in unique if name.casefold() not in _ROW_NAMES] or unique


def _sample(table: Table) -> Table:
    """The first rows, parsed on their own."""
    rows = _SAMPLE_CELLS // min(len(table.columns), _MOST_COLUMNS)
    if len(table) <= rows or table.names != table.sheet.names:
        return table
    return Table.of(table.sheet.head(rows), table.conventions, table.columns[0].usual)


def _subject_by_content(table: Table, names: list[str]) -> str:
    """In a long table, the column that cuts the rows into the most unbroken runs. Failing that, the first."""
    if table[names[0]].uses.max() == 1 and measurement_columns(names):
        return names[0]
    runs = {}
    for name in names:
        cells, distinct = table[name].code, np.count_nonzero(table[name].uses)
        if 1 < distinct == 1 + (cells[1:] != cells[:-1]).sum() <= len(cells) / 1.5:
            runs[name] = distinct
    return max(runs, key=lambda name: runs[name], default=names[0])


def _named(names: list[str], words: tuple[str, ...]) -> str | None:
    """The column called by one of the words, or else one with such a word in its name."""
    for word in words:
        for name in names:
            if name.casefold() == word:
                return name
    parts = {name: re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) for name in names}
    return next((name for word in words if len(word) > 1 for name in names if word in parts[name]), None)


def _spread(ids: pd.Series, column: Column) -> float:
    """How well a column tells a subject's rows apart: near 1 for time, 0 for a baseline covariate."""
    subjects = ids.nunique()
    return float(pd.Series(column.code).groupby(ids).nunique().sum() - subjects) / max(len(ids) - subjects, 1)


def _rises_within(ids: pd.Series, column: Column) -> bool:
    numbers = column.cells.numbers
    steps = pd.Series(np.fmin(numbers.point, numbers.comma)[column.code]).groupby(ids).diff().dropna()
    return bool(len(steps) and (steps > 0).mean() > 0.95)

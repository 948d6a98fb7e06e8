"""Matching the roles in a recipe to a table's columns, and guessing them for the user to correct."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from ..errors import IDATLabError
from ..text import listing, quote
from .recipe import Columns, Recipe, Task
from .table import Table
from .wide import TIME_WORDS, measurement_columns

_ID_WORDS = ("id", "subject", "patient", "participant", "person", "child", "pid", "subj", "usubjid", "subjid")
_OUTCOME_WORDS = ("outcome", "y", "response", "target", "label", "class")
_ROW_NAMES = ("rownames", "column 1", "unnamed: 0", "index")


def resolve(table: Table, recipe: Recipe, notes: list[str]) -> Recipe:
    """The recipe with every role filled by a column that exists, under the table's own spelling."""
    columns, task = recipe.columns, recipe.task

    def find(name: str | None, default: str, role: str) -> str:
        return table.require(name or default, role, f"Say which one holds {role} (--{default}).")

    subject = find(columns.id, "id", "the subject")
    outcome = find(columns.outcome, "outcome", "the outcome") if columns.outcome and task.rule == "column" else None
    covariates = tuple(find(name, "covariate", "a covariate") for name in columns.covariates)
    if columns.wide:
        time = None
        values = _wide_values(table, columns.values, [subject, outcome, *covariates])
    else:
        time = find(columns.time, "time", "the time")
        values = tuple(find(name, "value", "the measurement") for name in columns.values or ("value",))
    categorical = tuple(found for name in columns.categorical if (found := table.find(name)) in (outcome, *covariates))

    sources = [task.variable, task.follow_up] if task.rule == "event" else [outcome]
    for name in sources:
        if name is not None and name in (*values, *covariates):
            raise IDATLabError(
                f"Leakage: {quote(name)} gives the outcome and is also an input. Take it out of the inputs, "
                "or define the outcome from a later window."
            )
    roles = Counter(name for name in (subject, time, outcome, *values, *covariates) if name is not None)
    if repeated := [name for name, uses in roles.items() if uses > 1]:
        raise IDATLabError(f"Column {quote(repeated[0])} is chosen twice. Give each column one role.")
    if columns.wide:
        task = _without_the_future(table, task, values, outcome, covariates, notes)
    logged = {name.casefold() for name in task.log_inputs}
    return Recipe(
        Columns(subject, time, values, outcome, covariates, tuple(filter(None, categorical)), columns.wide),
        replace(task, log_inputs=tuple(name for name in values if name.casefold() in logged)),
    )


def _wide_values(table: Table, wanted: tuple[str, ...], taken: list[str | None]) -> tuple[str, ...]:
    stems = list(measurement_columns((name for name in table.names if name not in taken), wanted))
    if not stems and not wanted:
        raise IDATLabError(
            "No two headers carry a time, as bmi_0 and bmi_12 do. "
            "Rename the measurement columns that way, or read the file as long, with one row a visit."
        )
    by_name = {stem.casefold(): stem for stem in stems} | {stem: stem for stem in stems}
    for name in wanted:
        if name not in by_name and name.casefold() not in by_name:
            raise IDATLabError(
                f"No header joins {quote(name)} with a time, as {name}_0 would. "
                f"The columns are {listing(table.names, 20)}. Rename them, or name another variable."
            )
    return tuple(by_name.get(name) or by_name[name.casefold()] for name in wanted) or tuple(stems)


def _without_the_future(
    table: Table, task: Task, stems: tuple[str, ...], outcome: str | None, covariates: tuple[str, ...], notes: list[str]
) -> Task:
    """In a wide table, an outcome or covariate such as bmi_11 has a time, which the inputs must respect."""
    headers = measurement_columns(table.names, stems)
    when = {name: time / task.time_divisor for stem in stems for time, name in headers[stem].items()}
    if outcome in when:
        earlier = [time for time in when.values() if time < when[outcome]]
        if not earlier or (task.window and task.window[1] >= when[outcome]):
            raise IDATLabError(
                f"Leakage: the outcome {quote(outcome)} is measured at {when[outcome]:g}, and the inputs do not end "
                "before that. End the input window earlier, or choose a later outcome."
            )
        if task.window is None:
            task = replace(task, window=(min(earlier), max(earlier)))
            if later := [name for name, time in when.items() if time >= when[outcome] and name != outcome]:
                notes.append(f"Not used as inputs, since they do not precede the outcome: {listing(later, 4)}.")
    for name in covariates:
        if task.window and when.get(name, task.window[1]) > task.window[1]:
            raise IDATLabError(
                f"Leakage: the covariate {quote(name)} is measured after the input window. Leave it out."
            )
    return task


def guess_columns(table: Table) -> Columns:
    """A first choice of roles, by name and by content. No column is guessed to be a covariate."""
    unique = [name for name, uses in Counter(table.names).items() if uses == 1]
    names = [name for name in unique if name.casefold() not in _ROW_NAMES] or unique
    if not names:
        raise IDATLabError("Every column name is repeated. Give each column its own name.")
    subject = _named(names, _ID_WORDS) or next((n for n in names if n.casefold().endswith("id")), None)
    subject = subject or _subject_by_content(table, names)
    outcome = _named([name for name in names if name != subject], _OUTCOME_WORDS)
    rest = [name for name in names if name not in (subject, outcome)]
    ids = pd.Series(table.text(subject))
    if ids.is_unique and (stems := measurement_columns(rest)):
        return Columns(subject, None, tuple(stems), outcome, wide=True)

    numeric = [name for name in rest if table.is_numeric(name)]
    # How well a column tells a subject's rows apart: near 1 for time, 0 for a baseline covariate.
    repeats = max(len(ids) - ids.nunique(), 1)
    spread = {n: (pd.Series(table.text(n)).groupby(ids).nunique().sum() - ids.nunique()) / repeats for n in numeric}
    varying = [name for name in numeric if spread[name] > 0] or numeric
    rising = [name for name in varying if _rises_within(ids, table.text(name))]
    time = _named(varying, TIME_WORDS) or _named(rest, ("time", "date")) or next(iter(rising or varying), None)
    candidates = [name for name in varying if name != time]
    value = _named([n for n in rest if n != time], ("value",))
    value = value or next((n for n in candidates if spread[n] > 0.5), next(iter(candidates), None))
    return Columns(subject, time, (value,) if value else (), outcome)


def _subject_by_content(table: Table, names: list[str]) -> str:
    """In a long table, the column that cuts the rows into the most unbroken runs. Failing that, the first."""
    if pd.Series(table.text(names[0])).is_unique and measurement_columns(names):
        return names[0]
    runs = {}
    for name in names:
        cells = table.text(name)
        distinct = len(pd.unique(cells))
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


def _rises_within(ids: pd.Series, cells: object) -> bool:
    steps = pd.to_numeric(pd.Series(cells), errors="coerce").groupby(ids).diff().dropna()
    return bool(len(steps) and (steps > 0).mean() > 0.95)


def measurement_candidates(table: Table) -> list[str]:
    """The numeric columns that are neither ids nor row numbers."""
    names = [name for name, uses in Counter(table.names).items() if uses == 1]
    return [name for name in names if name.casefold() not in (*_ROW_NAMES, *_ID_WORDS) and table.is_numeric(name)]

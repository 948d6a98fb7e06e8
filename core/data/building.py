"""From a table and a recipe to a cohort, counting the subjects that each step keeps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import IDATLabError
from ..text import count, listing, quote
from .cohort import Cohort
from .columns import resolve
from .outcomes import first_known, logarithm, make_outcome, typed_column
from .ragged import offsets_of
from .recipe import TIME_CONVERSIONS, Recipe
from .table import Table
from .visits import Visits, read_visits
from .wide import names_for


@dataclass(frozen=True)
class Step:
    description: str
    subjects: int


def build_cohort(table: Table, recipe: Recipe) -> tuple[Cohort, list[Step]]:
    """Subjects with inputs but no outcome stay in the cohort: they cannot be fitted, but can be predicted."""
    notes = list(table.notes)
    recipe = resolve(table, recipe, notes)
    columns, task = recipe.columns, recipe.task
    steps = [Step("In the file", len(pd.unique(table.text(columns.id or "id"))))]
    if task.only:
        table = _matching_rows(table, *task.only)
    summarised = [task.variable] if task.variable and task.rule not in ("column", "event") else []
    variables = list(dict.fromkeys([*columns.values, *summarised]))
    visits = read_visits(table, columns, variables, task.time_divisor, notes)
    if task.only:
        steps.append(Step(f"With rows where {task.only[0]} is {task.only[1]}", len(visits.ids)))

    is_input = _input_visits(visits, recipe)
    sizes = np.bincount(visits.subject[is_input], minlength=len(visits.ids))
    kept = sizes > 0
    where = f" in [{task.window[0]:g}, {task.window[1]:g}]" if task.window else ""
    steps.append(Step(f"With a visit{where}", int(kept.sum())))
    if not kept.all():
        notes.append(
            f"Left out, with no measured visit{where}: {count(int((~kept).sum()), 'subject')} "
            f"({listing(visits.ids[~kept], 3)})."
        )

    outcome, outcome_name = make_outcome(table, visits, recipe, notes)
    if outcome is not None:
        outcome = outcome[kept]
        unknown = pd.isna(outcome)
        steps.append(Step("With an outcome", int((~unknown).sum())))
        if unknown.any():
            notes.append(
                f"Without an outcome, so left out of fitting and testing: "
                f"{count(int(unknown.sum()), 'subject')} ({listing(visits.ids[kept][unknown], 3)})."
            )

    time_name, names = names_for(columns.values) if columns.wide else (columns.time or "time", columns.values)
    inputs = {}
    for column, name in zip(columns.values, names, strict=True):
        values = visits.values[column][is_input]
        if column in task.log_inputs:
            name, values = f"log {name}", logarithm(values, column)
        inputs[name] = values
    covariates = {name: _baseline(table, visits, recipe, name, notes)[kept] for name in columns.covariates}
    cohort = Cohort(
        ids=visits.ids[kept],
        times=visits.time[is_input],
        values=np.stack(list(inputs.values()), axis=1),
        offsets=offsets_of(sizes[kept]),
        outcome=outcome,
        covariates=covariates,
        variables=tuple(inputs),
        time_name=TIME_CONVERSIONS[task.time_conversion][1] if task.time_conversion else time_name,
        outcome_name=outcome_name,
        notes=tuple(notes),
        recipe=recipe,
    )
    return cohort, steps


def _matching_rows(table: Table, column: str, value: str) -> Table:
    labels = table.labels(table.require(column, f"choosing the rows marked {quote(value)}", "Add that column."))
    if not (match := labels == value).any():
        raise IDATLabError(
            f"No row has {quote(value)} in column {quote(column)}. Choose among {listing(pd.unique(labels))}."
        )
    return table.rows_where(match)


def _input_visits(visits: Visits, recipe: Recipe) -> np.ndarray:
    names, window = recipe.columns.values, recipe.task.window
    measured = np.any([~np.isnan(visits.values[name]) for name in names], axis=0)
    if not measured.any():
        raise IDATLabError(f"No row has both a time and a value of {listing(names)}. Choose other columns.")
    if window is None:
        return measured
    inside = measured & (visits.time >= window[0]) & (visits.time <= window[1])
    if not inside.any():
        raise IDATLabError(
            f"No visit falls in the input window [{window[0]:g}, {window[1]:g}]: times run from "
            f"{visits.time.min():g} to {visits.time.max():g}. Check the window and the unit of time."
        )
    return inside


def _baseline(table: Table, visits: Visits, recipe: Recipe, name: str, notes: list[str]) -> np.ndarray:
    """Each subject's earliest value of a covariate. Rows after the input window would leak, and are not read."""
    cells = typed_column(table, name, name in recipe.columns.categorical)
    end = recipe.task.window[1] if recipe.task.window else np.inf
    rows = np.lexsort((pd.factorize(cells, sort=True)[0], visits.time_of_row))
    rows = rows[~(visits.time_of_row[rows] > end)]
    subject, cells = visits.subject_of_row[rows], cells[rows]
    baseline = first_known(subject, cells, len(visits.ids))
    if changing := len(np.unique(subject[~pd.isna(cells) & (cells != baseline[subject])])):
        notes.append(
            f"Covariate {quote(name)} changes within {count(changing, 'subject')}; the earliest value is used."
        )
    return baseline

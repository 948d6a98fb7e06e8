"""A check that a long table's one column of values does not hold several variables.

A laboratory's file often *stacks* its tests: one column has the results, and another names the test on each row.
Read as one variable, the results would be *pooled*, and those of one visit averaged. ``read_visits`` asks first.
"""

import numpy as np

from ...cohort.recipe import Columns
from ...support import limits
from ...support.errors import Choice, Undecided
from ...support.text import folded, listing, quote
from ..cells.column import Column
from ..role_guesses import IMPUTATION_COLUMN
from ..table import Table

_NAMING_WORDS = ("variable", "test", "param", "paramcd", "parameter", "measure", "analyte", "marker", "lbtestcd")
"""The usual names of a column that says what each row measured."""
_REPEAT_THRESHOLD = 1.2
"""The mean number of rows or labels, per visit or subject above which repeats count as systematic, not accidental."""
_NEARLY_ALL = 0.95
"""The share of rows that a column must tell apart, within their visits, to be suspected by its content alone."""


def ask_before_pooling(
    table: Table, roles: Columns, variable: str, rows: np.ndarray, visit: np.ndarray, subject: np.ndarray
) -> None:
    """Raise a question if a column without a role seems to say what each row measured, unless the user has answered.

    Such a column has a name like ``test``, or tells apart the many rows that share a visit.
    ``rows`` are the rows that give a value of the variable, and ``visit`` and ``subject`` have an entry for each.
    """
    if table.conventions.names_from or table.conventions.pool:
        return
    n_visits = int(visit.max(initial=-1)) + 1
    rows_share_visits = len(rows) > _REPEAT_THRESHOLD * n_visits
    for column in table.columns:
        has_usual_name = folded(column.name) in _NAMING_WORDS
        if not (rows_share_visits or has_usual_name) or column.name in roles.named():
            continue
        # A value that is carried forward has one time, but a second visit's name and a mark of its own.
        if "visit" in folded(column.name) or folded(column.name) == IMPUTATION_COLUMN:
            continue
        code = column.code[rows]
        n_labels = len(np.unique(code))
        if not 1 < n_labels <= min(limits.VARIABLES, len(rows) / 2):
            continue

        if has_usual_name:
            n_pairs = _count_pairs(subject, code, column)
            names_variables = n_pairs > _REPEAT_THRESHOLD * len(np.unique(subject))
        elif column.is_numeric:
            names_variables = False
        else:
            n_pairs = _count_pairs(visit, code, column)
            names_variables = n_pairs > _REPEAT_THRESHOLD * n_visits and n_pairs > _NEARLY_ALL * len(rows)
        if names_variables:
            raise _pooling_question(column, variable, rows)


def _count_pairs(group: np.ndarray, code: np.ndarray, column: Column) -> int:
    """Return the number of distinct pairs of a group, which is a subject or a visit, and a text of the column."""
    n_texts = len(column.uses)
    return len(np.unique(group * n_texts + code))


def _pooling_question(column: Column, variable: str, rows: np.ndarray) -> Undecided:
    """Return the error that asks whether the column names the variables. It points at the first change of label."""
    code = column.code[rows]
    labels = column.cells.text.take(np.unique(code)).to_pylist()
    first_change = rows[(code != code[0]).argmax()]
    return Undecided(
        f"{column.place(column.row(first_change))}: the column tells a subject's rows "
        f"apart ({listing(labels, most=4)}), so {quote(variable)} may hold several variables. Say that it names them "
        "(--names-from), or that all rows measure the same thing (--pool).",
        Choice(f"{quote(column.name)} names the variables", "stack", (column.name, variable)),
        Choice("They are one variable", "pool", True),
    )

"""``Points``, the data that a ``Smoother`` takes: up to three covariates and a response, in their own units.

They come from arrays (``complete_points``), a table that has been read (``table_points``), a simulation
(``simulated_points``) or one of the ``EXAMPLES``.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...reading.assembly.suspect_cells import note_wild, row_finder
from ...reading.cells.column import Column
from ...reading.cells.values import holds_days, read_quantity
from ...reading.cells.visit_labels import VisitLabels
from ...reading.examples import load_table
from ...reading.notes import Notes
from ...reading.table import Table
from ...support.errors import IDATLabError
from ...support.text import count, quote
from .problems import Function, Problem

MOST_COVARIATES = 3
_LARGEST_VALUE = 1e150
"""The largest absolute value that is accepted. The square of a much larger number overflows."""


@dataclass(frozen=True, eq=False)
class Points:
    """Rows of covariates and a response, with nothing missing."""

    x: np.ndarray
    """The covariates, as points × covariates."""
    y: np.ndarray
    x_names: tuple[str, ...]
    y_name: str = "y"
    notes: tuple[str, ...] = ()
    """The messages for the user about how the points were read."""
    truth: Function | None = None
    """The regression function, which only simulations know. Their covariates run from 0 to 1."""
    date_names: tuple[str, ...] = ()
    """The covariates that were dates in their file. They are held as years, such as 1987.5."""

    @cached_property
    def digest(self) -> str:
        """A short hash of the values and the names, by which caches and edits identify a set of points."""
        content = self.x.tobytes() + self.y.tobytes() + repr(self.names).encode()
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def names(self) -> list[str]:
        """The covariates' names, then the response's."""
        return [*self.x_names, self.y_name]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(np.column_stack([self.x, self.y]), columns=self.names)

    def with_rows(self, rows: np.ndarray) -> "Points":
        """Return other points with the same names and true function. Each row holds the covariates, then y."""
        points = complete_points(rows[:, :-1], rows[:, -1], self.x_names, self.y_name)
        return replace(points, truth=self.truth, date_names=self.date_names)


def check_covariates(d: int) -> None:
    """Refuse more covariates than a local estimator can use."""
    if d > MOST_COVARIATES:
        raise IDATLabError(
            f"{d} covariates are more than the limit of {MOST_COVARIATES}: the points needed to fill a window grow "
            "exponentially with their number, so local estimates would be empty or useless. Choose at most three."
        )


def complete_points(
    x: np.ndarray, y: np.ndarray, x_names: Sequence[str], y_name: str = "y", notes: Sequence[str] = ()
) -> Points:
    """Make points of the rows in which nothing is missing, with a note of how many were left out."""
    check_covariates(x.shape[1])
    is_incomplete = np.isnan(x).any(axis=1) | np.isnan(y)
    if is_incomplete.all():
        raise IDATLabError(f"No row has both {quote(y_name)} and every covariate. Choose other columns, or add points.")

    complete_x = x[~is_incomplete]
    complete_y = y[~is_incomplete]
    if max(np.abs(complete_x).max(), np.abs(complete_y).max()) > _LARGEST_VALUE:
        raise IDATLabError("Some values are infinite, or too large to compute with. Correct or rescale them.")

    left_out = int(is_incomplete.sum())
    if left_out:
        notes = [*notes, f"Left out for a missing value: {count(left_out, 'row')} of {len(y):,}."]
    return Points(complete_x, complete_y, tuple(x_names), y_name, tuple(notes))


def table_points(table: Table, x: Sequence[str], y: str) -> Points:
    """Read a table's columns named ``x`` as the covariates, and its column named ``y`` as the response."""
    if not x:
        raise IDATLabError("Choose at least one covariate.")
    check_covariates(len(x))
    x_names = [table.require(name, "a covariate") for name in x]
    y_name = table.require(y, "the response")
    names = [*x_names, y_name]
    if len(set(names)) < len(names):
        repeated = max(names, key=names.count)
        raise IDATLabError(f"Column {quote(repeated)} is chosen twice. Give each column one role.")

    notes = Notes(table.notes)
    covariates = [read_covariate(table[name], notes) for name in x_names]
    values = np.stack([*covariates, read_quantity(table[y_name], notes)], axis=1)  # (rows, covariates + 1)
    for name, column in zip(names, values.T, strict=True):
        note_wild(column, row_finder(table[name]), "values", notes)
    points = complete_points(values[:, :-1], values[:, -1], x_names, y_name, tuple(notes))
    return replace(points, date_names=tuple(name for name in x_names if holds_days(table[name])))


def read_covariate(column: Column, notes: Notes) -> np.ndarray:
    """Read a covariate's numbers, dates or, if the user has given them times, labels."""
    if column.conventions.time_of and not column.is_dates and not column.is_yes_and_no:
        return VisitLabels(column, numbers_are_labels=False).read(notes)
    return read_quantity(column, notes)


def simulated_points(problem: Problem, seed: int) -> Points:
    """Draw a function, and noisy points on it. One seed gives one function, and the same first points for every n."""
    function_rng, design_rng, noise_rng = np.random.default_rng(seed).spawn(3)
    truth = problem.function(function_rng)
    x = design_rng.random((problem.n, problem.d))
    y = truth(x) + problem.errors(noise_rng, problem.n)
    x_names = ("x",) if problem.d == 1 else ("x₁", "x₂")
    return Points(x, y, x_names, truth=truth)


@dataclass(frozen=True)
class ExamplePoints:
    """A real data set to smooth: the table ``item`` of the R package ``package``."""

    label: str
    package: str
    item: str
    columns: dict[str, str]
    """The table's columns, each mapped to the name to show: first the covariates, then the response."""
    source: str
    """A caption that says what the data are, and credits them."""

    def points(self) -> Points:
        """Load the points, under the names to show."""
        *x_columns, y_column = self.columns
        *x_names, y_name = self.columns.values()
        points = table_points(load_table(self.package, self.item), x_columns, y_column)
        return replace(points, x_names=tuple(x_names), y_name=y_name)


EXAMPLES = {
    "mcycle": ExamplePoints(
        label="Motorcycle crash test",
        package="MASS",
        item="mcycle",
        columns={"times": "time after impact (ms)", "accel": "acceleration (g)"},
        source="Head acceleration in a simulated crash: mcycle in the R package MASS. Some times are tied.",
    ),
    "ethanol": ExamplePoints(
        label="Engine exhaust",
        package="lattice",
        item="ethanol",
        columns={"E": "equivalence ratio", "C": "compression ratio", "NOx": "nitrogen oxides"},
        source="An engine burning ethanol: ethanol in the R package lattice. The compression ratio takes five values.",
    ),
}

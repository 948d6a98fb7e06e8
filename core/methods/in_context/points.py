"""Data for smoothing: up to three covariates and a response, from a table, an example or a simulation."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...reading.assembly.suspect_cells import note_wild, row_finder
from ...reading.cells.values import read_quantity
from ...reading.examples import load_table
from ...reading.notes import Notes
from ...reading.table import Table
from ...support.errors import IDATLabError
from ...support.text import count, quote
from .problems import Function, Problem

MOST_COVARIATES = 3


@dataclass(frozen=True, eq=False)
class Points:
    x: np.ndarray
    y: np.ndarray
    x_names: tuple[str, ...]
    y_name: str = "y"
    notes: tuple[str, ...] = ()
    truth: Function | None = None
    """Simulations only. Their covariates run from 0 to 1."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.x.tobytes() + self.y.tobytes() + repr(self.names).encode()).hexdigest()[:16]

    @property
    def names(self) -> list[str]:
        return [*self.x_names, self.y_name]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(np.c_[self.x, self.y], columns=self.names)

    def with_rows(self, rows: np.ndarray) -> "Points":
        """Other points under the same names. Each row is x, then y."""
        return replace(complete_points(rows[:, :-1], rows[:, -1], self.x_names, self.y_name), truth=self.truth)


def check_covariates(d: int) -> None:
    if d > MOST_COVARIATES:
        raise IDATLabError(
            f"{d} covariates are more than the limit of {MOST_COVARIATES}: the points needed to fill a window grow "
            "exponentially with their number, so local estimates would be empty or useless. Choose at most three."
        )


def complete_points(
    x: np.ndarray, y: np.ndarray, x_names: Sequence[str], y_name: str = "y", notes: Sequence[str] = ()
) -> Points:
    """Without the rows in which anything is missing."""
    check_covariates(x.shape[1])
    complete = ~(np.isnan(x).any(axis=1) | np.isnan(y))
    if not complete.any():
        raise IDATLabError(f"No row has both {quote(y_name)} and every covariate. Choose other columns, or add points.")
    if max(np.abs(x[complete]).max(), np.abs(y[complete]).max()) > 1e150:
        raise IDATLabError("Some values are infinite, or too large to compute with. Correct or rescale them.")
    if not complete.all():
        notes = [*notes, f"Left out for a missing value: {count(int((~complete).sum()), 'row')} of {len(y):,}."]
    return Points(x[complete], y[complete], tuple(x_names), y_name, tuple(notes))


def table_points(table: Table, x: Sequence[str], y: str) -> Points:
    if not x:
        raise IDATLabError("Choose at least one covariate.")
    check_covariates(len(x))
    names = [*(table.require(name, "a covariate") for name in x), table.require(y, "the response")]
    if len(set(names)) < len(names):
        raise IDATLabError(f"Column {quote(max(names, key=names.count))} is chosen twice. Give each column one role.")
    notes = Notes(table.notes)
    values = np.stack([read_quantity(table[name], notes) for name in names], axis=1)
    for name, column in zip(names, values.T, strict=True):
        note_wild(column, row_finder(table[name]), "values", notes)
    return complete_points(values[:, :-1], values[:, -1], names[:-1], names[-1], tuple(notes))


def simulated_points(problem: Problem, seed: int) -> Points:
    """One seed gives one function, and the same first points for every n."""
    function, design, noise = np.random.default_rng(seed).spawn(3)
    truth, x = problem.function(function), design.random((problem.n, problem.d))
    names = ("x",) if problem.d == 1 else ("x₁", "x₂")
    return Points(x, truth(x) + problem.errors(noise, problem.n), names, truth=truth)


@dataclass(frozen=True)
class Example:
    label: str
    package: str
    item: str
    columns: dict[str, str]
    """The covariates, then the response, each with the name to show."""
    source: str

    def points(self) -> Points:
        *x, y = self.columns
        *x_names, y_name = self.columns.values()
        return replace(table_points(load_table(self.package, self.item), x, y), x_names=tuple(x_names), y_name=y_name)


EXAMPLES = {
    "mcycle": Example(
        "Motorcycle crash test",
        "MASS",
        "mcycle",
        {"times": "time after impact (ms)", "accel": "acceleration (g)"},
        "Head acceleration in a simulated crash: mcycle in the R package MASS. Some times are tied.",
    ),
    "ethanol": Example(
        "Engine exhaust",
        "lattice",
        "ethanol",
        {"E": "equivalence ratio", "C": "compression ratio", "NOx": "nitrogen oxides"},
        "An engine burning ethanol: ethanol in the R package lattice. The compression ratio takes five values.",
    ),
}

"""Methods that move each visit to the nearest time of a grid, and so have a feature for each variable and time."""

from copy import copy
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.grid import GRID_SIZES, make_grid, on_grid
from ...cohort.outcomes import HeldOut, Target
from ...features.imputation import IMPUTATIONS, impute, learn_imputation
from ...features.linear_head import LinearHead
from ...features.trees import TreeHead
from ...support.archive import Arrays
from ...support.errors import SEEDS, check_choice
from ...support.memory import check_memory
from ...support.progress import Watcher
from .pipeline import BYTES_PER_NUMBER, ColumnGroup, Pipeline

_MICE_COPIES_OF_CROSS_PRODUCTS = 8


@dataclass(eq=False, repr=False, kw_only=True)
class Gridded(Pipeline):
    """A pipeline whose features are the values on the grid, with the gaps imputed."""

    imputation: str | None = "mean"
    """A key of ``IMPUTATIONS``. A method that ``takes_nan`` also allows None, which leaves the gaps."""
    grid: int | None = None
    """The maximum number of grid times, or None for the grid that IDAT would use."""

    def check_settings(self) -> None:
        if self.grid is not None:
            GRID_SIZES.check("grid", self.grid)
        imputations: list[str | None] = list(IMPUTATIONS)
        if self.takes_nan:
            imputations.append(None)
        check_choice("imputation", self.imputation, imputations)
        SEEDS.check("The seed", self.seed)

    def check_memory(self, cohort: Cohort) -> None:
        def bytes_needed(grid: int) -> float:
            n_features = grid * len(cohort.variables)
            needed = self.bytes_to_fit(cohort, n_features)
            if self.imputation == "mice":
                needed += BYTES_PER_NUMBER * _MICE_COPIES_OF_CROSS_PRODUCTS * n_features**2
            return needed

        check_memory(bytes_needed, {"grid": len(make_grid(cohort, self.grid))})

    def learn_features(self, cohort: Cohort) -> Arrays:
        grid = make_grid(cohort, self.grid)
        if self.imputation is None:
            return {"grid": grid}
        return {"grid": grid, **learn_imputation(on_grid(cohort, grid), len(grid), self.imputation)}

    def features(self, cohort: Cohort) -> np.ndarray:
        grid = self.fitted["grid"]
        table = on_grid(cohort, grid)
        if self.imputation is None:
            return table
        return impute(self.fitted, table, len(grid), self.imputation)

    def column_groups(self) -> list[ColumnGroup]:
        """A variable's times share a scale, since a scale for each would magnify those with few subjects."""
        if self.takes_nan:
            return []
        n_times = len(self.fitted["grid"])
        return [ColumnGroup(n_times, total_variance=n_times) for _ in self.schema.variables]


@dataclass(eq=False, repr=False, kw_only=True)
class ChosenGrid(Gridded):
    """A gridded method whose validation subjects choose among a few grids, unless the setting ``grid`` names one.

    Trees and networks for tables do not know which times are neighbours, so a coarse grid can suit them better.
    Each grid is judged by the held-out subjects of ``fit_head``, who must be the same for every grid.
    """

    grid_sizes: ClassVar[tuple[int | None, ...]] = (None, 12, 3)
    """The values of ``grid`` that are tried."""

    random_state: int = 0

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        wanted_sizes = self.grid_sizes if self.grid is None else (self.grid,)
        # Where the cohort has few distinct times, several sizes give the same grid. It is fitted only once.
        sizes = dict.fromkeys(len(make_grid(cohort, size)) for size in wanted_sizes)

        trials = []
        for size in sizes:
            trial = copy(self)
            trial.grid = size
            held_out = Gridded.fit(trial, cohort, target, watch)
            trials.append((trial, held_out))
        best, held_out = min(trials, key=lambda pair: pair[1].losses.mean())

        # Copy everything that the best trial learned, but keep the setting as the user gave it.
        vars(self).update(vars(best), grid=self.grid)
        return held_out


class Linear(Gridded):
    """Ridge or logistic regression on the imputed grid and the covariates."""

    name = "linear"
    head = LinearHead()


@dataclass(eq=False, repr=False, kw_only=True)
class Boosting(ChosenGrid):
    """Gradient-boosted trees on the grid and the covariates. Gaps are left as NaN unless an imputation is chosen."""

    name = "boosting"
    head = TreeHead()
    takes_nan = True

    imputation: str | None = None

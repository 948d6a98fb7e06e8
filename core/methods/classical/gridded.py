"""Methods that see a subject as a row with a column for each variable and grid time."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.grid import GRID_SIZES, make_grid, on_grid
from ...cohort.outcomes import HeldOut, Target
from ...features.heads import LINEAR
from ...features.imputation import IMPUTATIONS, impute, learn_imputation
from ...features.trees import TREES
from ...support.archive import Arrays
from ...support.errors import SEEDS, check_choice
from ...support.memory import check_memory
from ...support.progress import Watcher
from .pipeline import Pipeline


class Gridded(Pipeline):
    grid: int | None
    imputation: str | None

    def check_settings(self) -> None:
        if self.grid is not None:
            GRID_SIZES.check("grid", self.grid)
        check_choice("imputation", self.imputation, [*IMPUTATIONS, *[None] * self._takes_nan])
        SEEDS.check("The seed", self.seed)

    def check_memory(self, cohort: Cohort) -> None:
        def need(grid: int) -> float:
            columns = grid * len(cohort.variables)
            return self._footprint(cohort, columns) + 8 * 8 * columns**2 * (self.imputation == "mice")

        check_memory(need, {"grid": len(make_grid(cohort, self.grid))})

    def _learn(self, cohort: Cohort) -> Arrays:
        return self._learn_grid(cohort, self.grid)

    def _learn_grid(self, cohort: Cohort, points: int | None) -> Arrays:
        grid = make_grid(cohort, points)
        learned = learn_imputation(on_grid(cohort, grid), len(grid), self.imputation) if self.imputation else {}
        return {"grid": grid, **learned}

    def _features(self, cohort: Cohort) -> np.ndarray:
        grid = self._fitted["grid"]
        table = on_grid(cohort, grid)
        return impute(self._fitted, table, len(grid), self.imputation) if self.imputation else table

    def _scaling(self, inputs: np.ndarray) -> np.ndarray:
        if self._takes_nan:
            return super()._scaling(inputs)
        # A scale for each time would magnify those at which hardly anyone is seen.
        return self._shared_scaling(inputs, [len(self._fitted["grid"])] * len(self.schema.variables), total=False)


class ChosenGrid(Gridded):
    """Trees and networks for tables do not know which times are neighbours, so validation subjects choose the grid."""

    _grids: ClassVar[tuple[int | None, ...]] = (None, 12, 3)
    """The most points of those tried, unless ``grid`` is set. None is IDAT's grid."""

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        fits = []
        for size in dict.fromkeys(len(make_grid(cohort, self.grid or most)) for most in self._grids):
            held_out = self._fit_head(cohort, target, self._learn_grid(cohort, size))
            fits.append((self._fitted, held_out))
        self._fitted, held_out = min(fits, key=lambda fit: fit[0]["held_out_loss"][0])
        return held_out


@dataclass(eq=False, repr=False, kw_only=True)
class Linear(Gridded):
    name = "linear"
    _head = LINEAR

    imputation: str = "mean"
    grid: int | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Boosting(ChosenGrid):
    name = "boosting"
    _head = TREES
    _takes_nan = True

    imputation: str | None = None
    grid: int | None = None
    random_state: int = 0

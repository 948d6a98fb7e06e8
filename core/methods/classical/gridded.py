"""Methods that see a subject as a row with a column for each variable and grid time."""

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.grid import GRID_SIZES, make_grid, on_grid
from ...estimator.base import Classifier, Regressor, Target
from ...features.heads import LINEAR
from ...features.imputation import impute, learn_imputation
from ...features.trees import TREES
from ...support.archive import Arrays
from ...support.errors import SEEDS, check_choice
from ...support.memory import check_memory
from ...support.progress import Watcher
from ..registry import IMPUTATIONS
from .pipeline import Pipeline


class Gridded(Pipeline):
    grid: int | None
    imputation: str | None

    def _check_settings(self) -> None:
        if self.grid is not None:
            GRID_SIZES.check("grid", self.grid)
        check_choice("imputation", self.imputation, [*IMPUTATIONS, *[None] * self._takes_nan])
        SEEDS.check("The seed", getattr(self, "random_state", 0))

    def _check_memory(self, cohort: Cohort) -> None:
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
        return self._shared_scaling(inputs, [len(self._fitted["grid"])] * len(self._schema.variables), total=False)


class ChosenGrid(Gridded):
    """Trees and networks for tables do not know which times are neighbours, so validation subjects choose the grid."""

    _grids: tuple[int | None, ...] = (None, 12, 3)
    """The most points of those tried, unless ``grid`` is set. None is IDAT's grid."""

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        fits = []
        for size in dict.fromkeys(len(make_grid(cohort, self.grid or most)) for most in self._grids):
            residuals = self._fit_head(cohort, target, self._learn_grid(cohort, size))
            fits.append((self._fitted, residuals))
        self._fitted, residuals = min(fits, key=lambda fit: fit[0]["held_out_loss"][0])
        return residuals


class _Linear(Gridded):
    _family, _head = "linear", LINEAR

    def __init__(self, *, imputation: str = "mean", grid: int | None = None) -> None:
        self.imputation = imputation
        self.grid = grid


class _Boosting(ChosenGrid):
    _family, _head, _takes_nan = "boosting", TREES, True

    def __init__(self, *, imputation: str | None = None, grid: int | None = None, random_state: int = 0) -> None:
        self.imputation = imputation
        self.grid = grid
        self.random_state = random_state


class LinearRegressor(Regressor, _Linear):
    """Ridge regression on the imputed grid and the covariates."""


class LinearClassifier(Classifier, _Linear):
    """Logistic regression on the imputed grid and the covariates."""


class BoostingRegressor(Regressor, _Boosting):
    """Gradient-boosted trees on the grid, with NaN for unobserved unless an imputation is chosen."""


class BoostingClassifier(Classifier, _Boosting):
    """The same, for classes."""

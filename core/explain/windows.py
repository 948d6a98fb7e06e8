"""The stretches of time, or *windows*, for which attention and effects are reported.

A model's grid can have too many times to draw, so neighbouring ones share a window. Results are then tables whose
*columns* are the first variable's windows, each further variable's windows, one for each covariate, and last one for
the outcome token. That is the order of the tokenizer's *slots*, which have grid times in place of windows.
"""

from dataclasses import dataclass

import numpy as np

from ..cohort.grid import coarsened, nearest_point
from ..methods.idat.tokens import Tokenizer


@dataclass(frozen=True, eq=False)
class Windows:
    """A model's windows, and the column that each of its slots falls in."""

    times: np.ndarray
    """The windows' centres. They are the model's own grid, if that is short enough."""
    column_of_slot: np.ndarray
    n_variables: int

    @classmethod
    def of(cls, tokenizer: Tokenizer, most: int) -> "Windows":
        """Divide the tokenizer's grid into windows, of which ``most`` is the maximum number."""
        grid = np.array(tokenizer.grid)
        times = coarsened(grid, most)
        window_of_grid_time = nearest_point(times, grid)
        first_columns = np.arange(tokenizer.n_variables) * len(times)
        visit_columns = first_columns[:, None] + window_of_grid_time  # variables × grid times

        n_others = tokenizer.n_slots - tokenizer.visit_slots  # the covariates and the outcome
        other_columns = tokenizer.n_variables * len(times) + np.arange(n_others)
        return cls(times, np.concatenate([visit_columns.ravel(), other_columns]), tokenizer.n_variables)

    @property
    def n_columns(self) -> int:
        return int(self.column_of_slot[-1]) + 1

    @property
    def n_visit_columns(self) -> int:
        """The number of columns that are windows. The covariates' columns start here."""
        return self.n_variables * len(self.times)

    def of_variable(self, variable: int) -> slice:
        """The columns that are this variable's windows."""
        return slice(variable * len(self.times), (variable + 1) * len(self.times))

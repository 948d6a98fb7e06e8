"""The stretches of time, or *windows*, for which attention and effects are reported.

There can be too many times to draw, so neighbouring ones share a window. Results are then tables whose *columns* are
the first variable's windows, each further variable's windows, one for each covariate, and last one for the outcome
token, if the model has that.
"""

from dataclasses import dataclass

import numpy as np

from ..cohort.grid import coarsened

MOST_IN_A_HEATMAP = 26
"""The maximum number of windows along the side of a heatmap."""


@dataclass(frozen=True, eq=False)
class Windows:
    """A model's windows. A time belongs to the one with the nearest centre."""

    times: np.ndarray
    """The windows' centres."""
    n_variables: int
    n_others: int
    """The number of columns that are not windows."""

    @classmethod
    def of(cls, times: np.ndarray, most: int, n_variables: int, n_others: int) -> "Windows":
        """A window for each of these times or, if they are more than ``most``, that many of equal length."""
        return cls(coarsened(times, most), n_variables, n_others)

    @property
    def n_columns(self) -> int:
        return self.n_visit_columns + self.n_others

    @property
    def n_visit_columns(self) -> int:
        """The number of columns that are windows. The covariates' columns start here."""
        return self.n_variables * len(self.times)

    def of_variable(self, variable: int) -> slice:
        """The columns that are this variable's windows."""
        return slice(variable * len(self.times), (variable + 1) * len(self.times))

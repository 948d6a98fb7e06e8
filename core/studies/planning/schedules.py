"""Choosing visit times, and the linear prediction from them, on some of a pilot's subjects.

A penalised regression on *all* the candidate times comes first. The best schedule is the one whose visits, with the
covariates, reproduce that regression's predictions most closely. This is the criterion of Ji and Müller (2017), and
aiming at the predictions, not the noisy outcomes, steadies the choice (Piironen and Vehtari, 2017).

A *schedule* is a list of positions among the candidate times.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import linear_sum_assignment

from ...cohort.outcomes import Target
from .pilot import Pilot

_SMOOTHNESS = (0.001, 0.03, 0.1, 0.3, 1.0)
"""The distances over which the slopes may be correlated, as shares of the span. The first lets each time be its own."""
_PENALTIES = np.logspace(-6, 4, 41)
_JITTER = 1e-9
"""A variance that is added to every column, since some may be constant or repeat others."""
_MOST_PASSES = 5
_LEAST_GAIN = 1e-9
"""The share by which an exchange of one visit must beat the visit that it replaces."""

Schedule = Sequence[int]


@dataclass(frozen=True, eq=False)
class Regression:
    """The regression on all columns of a pilot, as some of its subjects show it.

    The outcome has several *outputs* if it has classes: an indicator for each.
    """

    pilot: Pilot
    input_means: np.ndarray
    output_means: np.ndarray
    slopes: np.ndarray
    """Columns × outputs."""
    penalty: np.ndarray
    """Columns × columns: P, where the slopes b minimise the mean squared error plus bᵀPb."""
    covariance: np.ndarray
    """Columns × columns: the covariance of the true values, whether the pilot measured them or not."""

    @classmethod
    def fit(cls, pilot: Pilot, subjects: np.ndarray) -> "Regression":
        """The regression for the subjects in this mask."""
        outputs = outputs_of(pilot.tame_target)[subjects]
        inputs = pilot.inputs[subjects]
        input_means = inputs.mean(axis=0)
        output_means = outputs.mean(axis=0)
        centred = inputs - input_means
        gram = centred.T @ centred
        moments = centred.T @ (outputs - output_means)
        total_squares = float(np.sum((outputs - output_means) ** 2))
        penalty = _penalty_by_evidence(pilot, gram, moments, total_squares, len(inputs))
        slopes = np.linalg.solve(gram + penalty, moments)
        covariance = gram / len(inputs) + pilot.uncertainty + _JITTER * np.eye(len(gram))
        return cls(pilot, input_means, output_means, slopes, penalty / len(inputs), covariance)

    def slopes_for(self, schedule: Schedule) -> np.ndarray:
        """Columns × outputs: the best linear prediction from a schedule and the covariates. Other columns get 0."""
        used = self._columns(schedule)
        slopes = np.zeros_like(self.slopes)
        slopes[used] = np.linalg.solve(self._of_visits[np.ix_(used, used)], self.covariance[used] @ self.slopes)
        return slopes

    def best_schedule(self, n_visits: int) -> list[int]:
        """Add the best visit until there are enough. Then exchange each for a better one, until none can be."""
        schedule: list[int] = []
        for _ in range(n_visits):
            schedule.append(int(self._gains(schedule).argmax()))

        for _ in range(_MOST_PASSES):
            before = list(schedule)
            for place, time in enumerate(before):
                gains = self._gains(schedule[:place] + schedule[place + 1 :])
                if gains.max() > (1 + _LEAST_GAIN) * gains[time]:
                    schedule[place] = int(gains.argmax())
            if schedule == before:
                break
        return sorted(schedule)

    def _gains(self, schedule: Schedule) -> np.ndarray:
        """How much a further visit at each candidate time lowers the squared error, or −∞ where none may go."""
        used = self._columns(schedule)
        on_used = np.linalg.solve(self._of_visits[np.ix_(used, used)], self.covariance[used])
        partial = self.covariance - self.covariance[:, used] @ on_used  # of the true values, given the columns used

        columns = self.pilot.columns_of_times
        of_visits = partial[columns[:, :, None], columns[:, None, :]]  # times × variables × variables
        of_visits = of_visits + (self.pilot.noise[columns, None] + _JITTER) * np.eye(self.pilot.n_variables)
        with_outputs = (partial @ self.slopes)[columns]  # times × variables × outputs
        gains = np.sum(with_outputs * np.linalg.solve(of_visits, with_outputs), axis=(1, 2))
        gains[self._is_barred(schedule)] = -np.inf
        return gains

    def _is_barred(self, schedule: Schedule) -> np.ndarray:
        """A mask of the times that are too close to a scheduled visit. If all are, only the scheduled ones count."""
        gaps = np.abs(self.pilot.times[:, None] - self.pilot.times[list(schedule)])  # candidates × scheduled
        is_too_close = (gaps < self.pilot.least_gap).any(axis=1)
        is_scheduled = (gaps == 0).any(axis=1)
        return np.asarray(is_scheduled if is_too_close.all() else is_too_close)

    @cached_property
    def _of_visits(self) -> np.ndarray:
        """Columns × columns: the covariance of what new visits would show."""
        return self.covariance + np.diag(self.pilot.noise)

    def _columns(self, schedule: Schedule) -> np.ndarray:
        return np.concatenate([self.pilot.columns_of_times[list(schedule)].ravel(), self.pilot.covariate_columns])


def outputs_of(target: Target) -> np.ndarray:
    """Subjects × outputs: numbers, the classes' indicators, or pseudo-values of having the event by the horizon."""
    return target.kind.perfect_outputs(target.values).reshape(len(target), -1)


def _penalty_by_evidence(
    pilot: Pilot, gram: np.ndarray, moments: np.ndarray, total_squares: float, n: int
) -> np.ndarray:
    """The penalty that REML chooses from XᵀX, XᵀY and the sum of Y², which are those of n centred subjects.

    The slopes are random effects, whose correlation falls exponentially with the time between them. The penalty is
    their inverse correlation matrix times a strength. All outputs share the smoothness and the strength.
    """
    gaps = np.abs(pilot.times[:, None] - pilot.times) / np.ptp(pilot.times)
    least_deviance = np.inf
    for smoothness in _SMOOTHNESS:
        over_time = np.exp(-gaps / smoothness)
        correlation = block_diag(*[over_time] * pilot.n_variables, np.eye(len(pilot.covariate_columns)))
        root = np.linalg.cholesky(correlation)
        variances, directions = np.linalg.eigh(root.T @ gram @ root)
        variances = variances.clip(min=0)
        along = np.sum((directions.T @ root.T @ moments) ** 2, axis=1)

        explained = np.sum(along / (variances + _PENALTIES[:, None]), axis=1)  # for each strength
        squares = np.maximum(total_squares - explained, np.finfo(float).tiny)
        deviances = (n - 1) * np.log(squares) + np.log1p(variances / _PENALTIES[:, None]).sum(axis=1)
        if deviances.min() < least_deviance:
            least_deviance = deviances.min()
            penalty = _PENALTIES[deviances.argmin()] * np.linalg.inv(correlation)
    return penalty


def even_schedule(times: np.ndarray, n_visits: int) -> list[int]:
    """The candidates nearest to even spacing from the first to the last. One visit alone is in the middle."""
    if n_visits == 1:
        return nearest_schedule(times, np.array([(times[0] + times[-1]) / 2]))
    return nearest_schedule(times, np.linspace(times[0], times[-1], n_visits))


def nearest_schedule(times: np.ndarray, wanted: np.ndarray) -> list[int]:
    """A different candidate for each wanted time, as near as can be."""
    _, chosen = linear_sum_assignment((wanted[:, None] - times) ** 2)
    return sorted(chosen.tolist())

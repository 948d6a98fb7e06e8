"""Averages over subjects of whom some were censored before a horizon: Kaplan–Meier, and censoring weights.

Both assume that censoring says nothing of a subject's risk. Where an event and a censoring have one time, the event
came first, so a subject who is censored at the horizon itself has reached it.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from ...support.estimate import UNKNOWN, Estimate, margin_of, proportion


class KaplanMeier(NamedTuple):
    """The risk of the event by each time at which a follow-up ended, with its pointwise 95% confidence band."""

    times: np.ndarray
    risk: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, is_event: np.ndarray) -> "KaplanMeier":
        """The estimate, with Greenwood's band on the log-log scale. Where the risk is 0 or 1, that has no width."""
        risk = scipy.stats.ecdf(scipy.stats.CensoredData.right_censored(time, ~is_event)).cdf
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # on those risks of 0 and 1
            band = risk.confidence_interval(method="log-log")
        low = np.fmin(band.low.probabilities, risk.probabilities)
        high = np.fmax(band.high.probabilities, risk.probabilities)
        return cls(risk.quantiles, risk.probabilities, low, high)

    def at(self, times: np.ndarray) -> "KaplanMeier":
        """The estimate at other times."""
        steps_taken = np.searchsorted(self.times, times, side="right")
        risk, low, high = (np.append(0.0, values)[steps_taken] for values in (self.risk, self.low, self.high))
        return KaplanMeier(times, risk, low, high)


@dataclass(frozen=True, eq=False)
class AtHorizon:
    """Some subjects, seen from one horizon. A *case* has had the event by then, and a *control* reaches it without."""

    time: np.ndarray
    is_event: np.ndarray
    horizon: float

    @cached_property
    def is_case(self) -> np.ndarray:
        return self.is_event & (self.time <= self.horizon)

    @cached_property
    def is_control(self) -> np.ndarray:
        return ~self.is_case & (self.time >= self.horizon)

    @cached_property
    def is_censored(self) -> np.ndarray:
        """A mask of the subjects who are neither, since their follow-up ended too early."""
        return ~self.is_case & ~self.is_control

    @property
    def is_reached(self) -> bool:
        """Whether the data tell the risk by the horizon. They do not if the longest follow-up is censored before it."""
        return bool(self._censorings.n_staying.all())

    @cached_property
    def _censorings(self) -> "_Censorings":
        times, n_censored = np.unique(self.time[self.is_censored], return_counts=True)
        n_passed = np.searchsorted(times, self.time)
        n_staying = _totals_beyond(n_passed, np.ones(len(self.time)), len(times))
        return _Censorings(n_passed, n_censored / (n_censored + n_staying), n_staying)

    @cached_property
    def weights(self) -> np.ndarray:
        """For a case or a control, 1 over its chance of staying uncensored that long. For the others, 0."""
        n_passed, hazard, _n_staying = self._censorings
        chance_of_staying = np.append(1.0, np.cumprod(1 - hazard))
        return ~self.is_censored / chance_of_staying[n_passed]

    def terms(self, values: np.ndarray) -> np.ndarray:
        """A term for each subject, whose plain mean is the weighted mean of the cases' and controls' ``values``.

        A term is the weighted value, plus what the subject does to the others' weights. Those additions sum to 0. With
        them, the terms' spread gives the mean's standard error, as if nobody had been censored.
        """
        n_passed, hazard, n_staying = self._censorings
        weighted = self.weights * values
        # At each time of censoring, the mean that is to be expected of those who stay.
        expected = _totals_beyond(n_passed, weighted, len(hazard)) / np.maximum(n_staying, 1)
        if_censored = np.append(expected, 0.0)[n_passed]
        times_exposed = n_passed + self.is_censored
        on_average = np.append(0.0, np.cumsum(hazard * expected))[times_exposed]
        return weighted + self.is_censored * if_censored - on_average

    @cached_property
    def pseudo_values(self) -> np.ndarray:
        """Stand-ins for 1 in a case and 0 in a control, which everyone has. Their mean is the Kaplan–Meier risk."""
        return self.terms(self.is_case)

    def risk(self, clusters: np.ndarray | None = None) -> Estimate:
        """The Kaplan–Meier risk by the horizon, with an interval on the log-log scale."""
        if not self.is_reached:
            return UNKNOWN
        if not self.is_case.any() or not self.is_control.any():
            is_known = ~self.is_censored
            return proportion(self.is_case[is_known], None if clusters is None else clusters[is_known])
        risk = self.pseudo_values.mean()
        margin = margin_of((self.pseudo_values - risk) / len(self.time), clusters)
        hazard = -np.log1p(-risk)
        low, high = -np.expm1(-hazard * np.exp(np.array([-margin, margin]) / ((1 - risk) * hazard)))
        return Estimate(float(risk), float(low), float(high))


class _Censorings(NamedTuple):
    """The different times before the horizon at which somebody was censored."""

    n_passed: np.ndarray
    """For each subject, how many of them it was followed beyond."""
    hazard: np.ndarray
    """For each time, the share of those who could be censored then who were."""
    n_staying: np.ndarray
    """For each time, the number of subjects who were followed beyond it."""


def _totals_beyond(n_passed: np.ndarray, values: np.ndarray, n_times: int) -> np.ndarray:
    """For each time of censoring, the sum of the values of the subjects who were followed beyond it."""
    by_last_passed = np.bincount(n_passed, values, minlength=n_times + 1)[1:]
    return np.cumsum(by_last_passed[::-1])[::-1]

"""Cox's proportional hazards regression, with a ridge penalty that is chosen by the evidence.

statsmodels' ``PHReg`` loops over the events in Python, and is too slow to try many penalties in every fold.
"""

from typing import NamedTuple

import numpy as np

from ..cohort.outcomes import HeldOut, Target
from ..cohort.outcomes.events import risk_sets
from ..cohort.outcomes.hazards import RiskSets, relative_hazards
from .head import HeadFit

_PENALTIES = np.logspace(4, -3, 15)
_HOPELESS = 10.0
"""Weaker penalties are not tried once the log evidence has fallen this far below its best."""
_MOST_NEWTON_STEPS = 50
_MOST_HALVINGS = 30
_SETTLED = 1e-9
"""Newton's steps end when the next would raise the log likelihood by less than about this."""


class CoxFit(NamedTuple):
    """The regression at one penalty."""

    slopes: np.ndarray
    log_evidence: float
    """Laplace's approximation to the marginal partial likelihood, where each slope has the variance 1 / penalty."""


def fit_cox_by_evidence(x: np.ndarray, target: Target) -> HeadFit:
    """The regression on subjects × features. Its intercept makes a score the log cumulative hazard by the horizon."""
    events = risk_sets(target.values)
    centred = x - x.mean(axis=0)
    best = latest = CoxFit(np.zeros(x.shape[1]), -np.inf)
    for penalty in _PENALTIES:
        latest = fit_cox(centred, events, penalty, start=latest.slopes)
        if latest.log_evidence > best.log_evidence:
            best = latest
        elif latest.log_evidence < best.log_evidence - _HOPELESS:
            break
    arrays = {"slopes": best.slopes[None], "intercepts": np.array([events.intercept(x @ best.slopes)])}
    return HeadFit(arrays, HeldOut.of_nobody(target))


def fit_cox(x: np.ndarray, events: RiskSets, penalty: float, start: np.ndarray) -> CoxFit:
    """Maximise the log partial likelihood, less penalty · |slopes|² / 2, by Newton's method."""

    def objective(slopes: np.ndarray) -> float:
        return events.log_likelihood(x @ slopes) - penalty * slopes @ slopes / 2

    slopes = start
    value = objective(slopes)
    for _ in range(_MOST_NEWTON_STEPS):
        gradient, information = _derivatives(x, events, slopes)
        gradient -= penalty * slopes
        information += penalty * np.eye(len(slopes))
        step = np.linalg.solve(information, gradient)
        if step @ gradient < _SETTLED:
            slopes = slopes + step
            break
        for _ in range(_MOST_HALVINGS):
            if objective(slopes + step) >= value:
                break
            step /= 2
        slopes = slopes + step
        value = objective(slopes)

    complexity = np.linalg.slogdet(information / penalty).logabsdet
    return CoxFit(slopes, value - complexity / 2)


def _derivatives(x: np.ndarray, events: RiskSets, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the log partial likelihood, and minus its second derivative."""
    scores = x @ slopes
    hazards = relative_hazards(scores)
    expected = events.expected_events(scores)
    means_at_risk = events.totals(hazards[:, None] * x) * events.steps(hazards)[:, None]  # events × features
    gradient = (events.is_event - expected) @ x
    information = x.T @ (expected[:, None] * x) - means_at_risk.T @ means_at_risk
    return gradient, information

"""A simulated time to an event, whose hazard rises with the numeric outcome Y. ``cases`` has the notation.

The visits end at the landmark, 1, and the horizon is 2. Given Y, the cumulative hazard at time t is Weibull's:

    H(t) = ½ · exp(Z) · (t − 1)^1.5,    where Z is Y, standardised in the population.

Censoring has an exponential time from the landmark, which is independent of everything else.
"""

from functools import cache

import numpy as np
from scipy.optimize import brentq

from ..cohort.outcomes.events import risks_of
from ..cohort.outcomes.follow_up import follow_up_records
from ..cohort.recipe import downloaded_event_task
from .prevalence import normal_parts, population_outcomes

LANDMARK = 1.0
HORIZON = 2.0
TASK = downloaded_event_task(window=(0.0, LANDMARK), later=(LANDMARK, HORIZON))

_TYPICAL_HAZARD = 0.5
_WEIBULL_SHAPE = 1.5
_SHORTEST_WAIT = 1e-9
"""The least time from the landmark, so that a huge hazard's event is not rounded back to the landmark itself."""
_RATES = (0.0, 1e3)


def _gauss_hermite(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for averaging over a standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(n)
    return nodes, weights / weights.sum()


def draw_follow_up(case: str, outcome: np.ndarray, censored: float, rng: np.random.Generator) -> np.ndarray:
    """The records of subjects with these numeric outcomes. A share ``censored`` of the population has no event."""
    event_rng, censoring_rng = rng.spawn(2)
    to_event = _waits(case, outcome, event_rng)
    with np.errstate(divide="ignore"):  # at a rate of 0, nobody is ever censored
        to_censoring = censoring_rng.standard_exponential(len(outcome)) / _censoring_rate(case, censored)
    wait = np.maximum(np.minimum(to_event, to_censoring), _SHORTEST_WAIT)
    return follow_up_records(to_event <= to_censoring, LANDMARK + wait)


def true_risk(case: str, sign: float, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Each subject's risk by the horizon, when their (∫β₁b, ∫β₂b, ∫β₃b) is normal with this mean and covariance."""
    third_nodes, third_weights = _gauss_hermite(60)
    nodes, weights = _gauss_hermite(16)
    risks = []
    for expected, sd in normal_parts(case, sign, mean, covariance, third_nodes):
        outcomes = expected[:, None] + sd[:, None] * nodes  # subjects × nodes
        risks.append(risks_of(_log_hazards(case, outcomes)) @ weights)
    return risks[0] if len(risks) == 1 else third_weights @ np.array(risks)


def _log_hazards(case: str, outcome: np.ndarray) -> np.ndarray:
    """log H at the horizon."""
    centre, scale = _population_scaling(case)
    return np.log(_TYPICAL_HAZARD) + (outcome - centre) / scale


def _waits(case: str, outcome: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The times from the landmark to the events."""
    hazard_at_event = rng.standard_exponential(len(outcome))
    return (HORIZON - LANDMARK) * (hazard_at_event / np.exp(_log_hazards(case, outcome))) ** (1 / _WEIBULL_SHAPE)


@cache
def _population_scaling(case: str) -> tuple[float, float]:
    outcomes = population_outcomes(case)
    return float(outcomes.mean()), float(outcomes.std())


@cache
def _censoring_rate(case: str, censored: float) -> float:
    """The rate at which this share of the population is censored before its event."""
    waits = _waits(case, population_outcomes(case), np.random.default_rng(1))
    return float(brentq(lambda rate: -np.expm1(-rate * waits).mean() - censored, *_RATES))

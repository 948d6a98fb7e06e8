"""The functional linear model's regression for each kind of outcome, its priors, and the intervals of its slopes.

Columns are centred, and scaled so that every slope has a standard normal prior.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, stdtrit
from sklearn.linear_model import LogisticRegression

from ...cohort.outcomes.events import risk_sets
from ...cohort.scaling import ENOUGH_SUBJECTS
from ...features.cox import fit_cox
from ...support.estimate import Estimate

RESAMPLES = 50
"""They give only a standard error, for which few are needed."""
_FEWEST_SUBJECTS = 20
_WIDE_PRIOR = 2.5
"""The prior sd of a level or of γ, for each sd of its input: in sds of a number, or in log odds or log hazard."""
_SHAPE_PRIOR = 0.5
"""The guess at the prior sd of a lone variable's smoothest shape, on the same scale."""
_TUNING_ROUNDS = 10
_LEAST_NOISE = 1e-6
"""The lower limit on a number's residual variance, as a share of its whole variance."""


def centred(x: np.ndarray) -> np.ndarray:
    return x - x.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Response(ABC):
    """Some subjects' outcomes, and the regression that suits their kind."""

    values: np.ndarray
    scale: float = 1.0
    """The size of an ordinary difference on the left side of the model."""

    fewest = ENOUGH_SUBJECTS
    """The fewest ``informative`` subjects that a regression needs."""

    def of(self, subjects: np.ndarray) -> "Response":
        return replace(self, values=self.values[subjects])

    def with_noise_of(self, predictors: np.ndarray, freedom: float) -> "Response":
        """The response with its noise, if that is unknown, estimated from a fit with these degrees of freedom."""
        return self

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """A code for each subject. Every resample has as many of each as the cohort."""

    @abstractmethod
    def informative(self) -> tuple[int, str]:
        """The number of subjects that limits how much can be estimated, and what to call them."""

    @abstractmethod
    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        """The slopes that have the highest posterior density. An iteration may begin at ``start``."""

    @abstractmethod
    def weights(self, predictors: np.ndarray) -> np.ndarray:
        """Each subject's information about its linear predictor, given those without the intercept."""


@dataclass(frozen=True, eq=False)
class NumberResponse(Response):
    """Ridge regression."""

    noise: float = 1.0
    """The variance of an outcome about its prediction."""

    fewest = _FEWEST_SUBJECTS

    def with_noise_of(self, predictors: np.ndarray, freedom: float) -> "NumberResponse":
        residuals = centred(self.values) - predictors
        noise = residuals @ residuals / max(len(residuals) - 1 - freedom, 1)
        return replace(self, noise=max(noise, _LEAST_NOISE * self.scale**2))

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self.values))

    def informative(self) -> tuple[int, str]:
        return len(self.values), "subjects"

    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        return np.linalg.solve(x.T @ x + self.noise * np.eye(x.shape[1]), x.T @ centred(self.values))

    def weights(self, predictors: np.ndarray) -> np.ndarray:
        return np.full(len(predictors), 1 / self.noise)


class ClassResponse(Response):
    """Logistic regression. The values say who is in the class."""

    @property
    def strata(self) -> np.ndarray:
        return self.values

    def informative(self) -> tuple[int, str]:
        n_members = int(self.values.sum())
        n_others = len(self.values) - n_members
        if n_members <= n_others:
            return n_members, "subjects in this class"
        return n_others, "subjects outside this class"

    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        return np.asarray(LogisticRegression(C=1, solver="newton-cholesky").fit(x, self.values).coef_[0])

    def weights(self, predictors: np.ndarray) -> np.ndarray:
        reach = np.abs(predictors).max() + math.log(len(predictors))
        intercept = brentq(lambda shift: expit(predictors + shift).sum() - self.values.sum(), -reach, reach)
        probabilities = expit(predictors + intercept)
        return np.asarray(probabilities * (1 - probabilities))


class EventResponse(Response):
    """Cox's regression. The values are subjects × (time, whether it ended in the event)."""

    @property
    def strata(self) -> np.ndarray:
        return self.values[:, 1]

    def informative(self) -> tuple[int, str]:
        return int(self.values[:, 1].sum()), "events"

    def slopes(self, x: np.ndarray, start: np.ndarray) -> np.ndarray:
        return fit_cox(x, risk_sets(self.values), penalty=1.0, start=start).slopes

    def weights(self, predictors: np.ndarray) -> np.ndarray:
        """Those of the Poisson regression that Cox's is, given its baseline."""
        return risk_sets(self.values).expected_events(predictors)


class Fit(NamedTuple):
    """A regression on columns whose slopes have standard normal priors."""

    slopes: np.ndarray
    predictors: np.ndarray
    covariance: np.ndarray
    """The slopes' posterior covariance, C. True slopes b are estimated as b − Cb, on average."""


def fit_slopes(x: np.ndarray, response: Response, start: np.ndarray) -> Fit:
    x = centred(x)
    slopes = response.slopes(x, start)
    predictors = x @ slopes
    weights = response.weights(predictors)
    about_mean = x - np.average(x, axis=0, weights=weights)  # since the intercept is estimated too
    information = about_mean.T @ (weights[:, None] * about_mean)
    return Fit(slopes, predictors, np.linalg.inv(information + np.eye(len(slopes))))


def tuned(x: np.ndarray, blocks: list[slice], response: Response) -> tuple[np.ndarray, Response]:
    """Each column's prior sd, and the response with its noise, by MacKay's iteration for the evidence.

    A shape's variance becomes its squared slopes over its degrees of freedom. The guess counts as one more degree, or
    a weak signal would make β flat.
    """
    shapes = [slice(block.start + 1, block.stop) for block in blocks]
    guess = _SHAPE_PRIOR * response.scale / math.sqrt(len(blocks))
    prior_sds = np.full(x.shape[1], _WIDE_PRIOR * response.scale)
    for shape in shapes:
        prior_sds[shape] = guess

    slopes = np.zeros(x.shape[1])
    for _ in range(_TUNING_ROUNDS):
        fit = fit_slopes(x * prior_sds, response, start=slopes / prior_sds)
        slopes = fit.slopes * prior_sds
        freedom = 1 - np.diag(fit.covariance)
        response = response.with_noise_of(fit.predictors, freedom.sum())
        for shape in shapes:
            prior_sds[shape] = math.sqrt((slopes[shape] @ slopes[shape] + guess**2) / (freedom[shape].sum() + 1))
    return prior_sds, response


def bias_root_of(fit: Fit, prior_sds: np.ndarray, blocks: list[slice]) -> np.ndarray:
    """A matrix R, such that the bias that shrinking gives the slopes has the expected square RRᵀ.

    The true slopes are taken to follow their prior, but with a shape that may be as large as its level: a variable
    that matters may do so at only some times. That allowance fades as the data give the shape degrees of freedom.
    """
    freedom = 1 - np.diag(fit.covariance)
    true_sds = prior_sds.copy()
    for block in blocks:
        level = fit.slopes[block.start] * prior_sds[block.start]
        shape = slice(block.start + 1, block.stop)
        true_sds[shape] = np.sqrt(prior_sds[shape] ** 2 + level**2 / (freedom[shape].sum() + 1))
    return fit.covariance * (true_sds / prior_sds)


def resamples(strata: np.ndarray) -> np.ndarray:
    """Resamples × subjects: positions that are drawn with replacement within each stratum."""
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    return np.column_stack([rng.choice(positions, (RESAMPLES, len(positions))) for positions in members])


def estimates_of(
    contrasts: np.ndarray, slopes: np.ndarray, resampled: np.ndarray, bias_root: np.ndarray
) -> list[Estimate]:
    """The estimate of each row of ``contrasts`` times the slopes, given the resamples × slopes of the bootstrap."""
    values = contrasts @ slopes
    sampling_variances = np.var(resampled @ contrasts.T, axis=0, ddof=1)
    squared_biases = np.sum((contrasts @ bias_root) ** 2, axis=1)
    margins = stdtrit(len(resampled) - 1, 0.975) * np.sqrt(sampling_variances + squared_biases)
    return [Estimate(*ends) for ends in np.column_stack([values, values - margins, values + margins]).tolist()]

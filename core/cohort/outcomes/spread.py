"""The *spread*: how large an error to expect for a subject, given what is known of the subject and its prediction.

The absolute errors are regressed on those *traits*, by a gamma model with a logarithmic link and a ridge penalty.
Leave-one-out error chooses the penalty, so where the traits say nothing, as in most small cohorts, everyone gets
nearly the same spread.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...support.archive import Arrays
from ..scaling import subject_scaling

_PENALTIES = np.array([1e6, 1_000, 300, 100, 30])
_COVARIATE_WEIGHTS = (0.0, 0.3, 1.0)
"""Factors on the covariates' columns. Many useless covariates must not force a strong penalty on the visits."""
_LEAST_PREDICTION_SCALE = 0.3
"""In mean errors. Predictions that vary less count for that much less.

Without a signal, a leave-one-out prediction is the others' mean. Its tiny deviations give away the subject's own
outcome, and so its error, as no new subject's prediction will.
"""
_PREDICTION_COLUMNS = 2
"""The table starts with this many that are made of the prediction."""
_SCORING_STEPS = 8
_LARGEST_ERROR = 6.0
"""In fitting, an error counts as at most this many mean errors, so that one outlier cannot set the slopes."""
_PREFIX = "intervals."


class Traits(NamedTuple):
    """What the width of an interval may depend on, besides the prediction. Each is subjects × columns."""

    visits: np.ndarray
    covariates: np.ndarray

    def of_subjects(self, subjects: np.ndarray) -> "Traits":
        return Traits(self.visits[subjects], self.covariates[subjects])


@dataclass(frozen=True, eq=False)
class Spread:
    """A fitted model of the absolute error. Call it on predictions and traits."""

    prediction_scaling: np.ndarray
    """The centre and scale of the predictions."""
    ranges: np.ndarray
    """2 × columns: the ends between which each column is clipped, so that the spread is never extrapolated."""
    centres: np.ndarray
    coefficients: np.ndarray
    """The intercept, and then a slope for each column."""

    @classmethod
    def fit(cls, errors: np.ndarray, predictions: np.ndarray, traits: Traits) -> tuple["Spread", np.ndarray]:
        """The model of these absolute errors, and each subject's spread from a fit that leaves its own error out."""
        prediction_scaling = np.array(subject_scaling(predictions))
        table = _table(predictions, prediction_scaling, traits)  # subjects × columns
        centres, scales = np.array([subject_scaling(column) for column in table.T]).T
        table = np.where(np.isnan(table), centres, table)
        ranges = np.array([table.min(axis=0), table.max(axis=0)])

        mean_error = errors.mean() or 1.0
        relative_errors = np.minimum(errors / mean_error, _LARGEST_ERROR)
        scales[:_PREDICTION_COLUMNS] *= max(1, _LEAST_PREDICTION_SCALE * mean_error / prediction_scaling[1])
        n_covariate_columns = traits.covariates.shape[1]
        is_covariate = np.arange(table.shape[1]) >= table.shape[1] - n_covariate_columns
        fits = []
        for weight in _COVARIATE_WEIGHTS if n_covariate_columns else (0.0,):
            factors = np.where(is_covariate, weight, 1.0) / scales
            fit = _best_gamma_regression((table - centres) * factors, relative_errors)
            fits.append(fit._replace(slopes=fit.slopes * factors))
        best = min(fits, key=lambda fit: fit.loss)

        coefficients = np.append(best.intercept + np.log(mean_error), best.slopes)
        return cls(prediction_scaling, ranges, centres, coefficients), mean_error * best.left_out

    def __call__(self, predictions: np.ndarray, traits: Traits) -> np.ndarray:
        table = _table(predictions, self.prediction_scaling, traits)
        centred = np.nan_to_num(table.clip(*self.ranges) - self.centres)
        return np.exp(self.coefficients[0] + centred @ self.coefficients[1:])

    def to_arrays(self) -> Arrays:
        return {_PREFIX + name: array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Spread":
        return cls(**{name: arrays[_PREFIX + name] for name in cls.__dataclass_fields__})


def _table(predictions: np.ndarray, prediction_scaling: np.ndarray, traits: Traits) -> np.ndarray:
    """Subjects × columns: how high the prediction is, how far it is from the middle, and then the traits."""
    centre, scale = prediction_scaling
    level = (predictions - centre) / scale
    return np.column_stack([level, np.abs(level), traits.visits, traits.covariates])


class _GammaFit(NamedTuple):
    intercept: float
    slopes: np.ndarray
    left_out: np.ndarray
    """Each subject's fitted mean, from a regression without that subject."""
    loss: float
    """The mean negative log likelihood of those, up to a constant."""


def _best_gamma_regression(x: np.ndarray, y: np.ndarray) -> _GammaFit:
    """The gamma regression on these centred columns, at the penalty with the least leave-one-out loss.

    With a logarithmic link, each step of Fisher scoring is an unweighted ridge regression of a working response. So
    one decomposition serves all steps and penalties, and leaving a subject out has a closed form. scikit-learn's
    ``GammaRegressor`` would have to be cross-validated, which takes longer than the quick methods' own fits.
    """
    directions, singular_values, rotation = np.linalg.svd(x, full_matrices=False)
    shrinkage = singular_values**2 / (singular_values**2 + _PENALTIES[:, None])  # penalties × directions
    leverage = 1 / len(y) + shrinkage @ (directions**2).T  # penalties × subjects

    log_mean = np.zeros((len(_PENALTIES), len(y)))
    for _ in range(_SCORING_STEPS):
        working = log_mean + np.minimum(y * np.exp(-log_mean), _LARGEST_ERROR) - 1
        intercepts = working.mean(axis=1)
        along = working @ directions
        log_mean = intercepts[:, None] + (shrinkage * along) @ directions.T

    left_out = working - (working - log_mean) / (1 - leverage)
    losses = np.mean(left_out + y * np.exp(-left_out), axis=1)
    best = int(losses.argmin())
    slopes = rotation.T @ (singular_values / (singular_values**2 + _PENALTIES[best]) * along[best])
    return _GammaFit(float(intercepts[best]), slopes, np.exp(left_out[best]), float(losses[best]))

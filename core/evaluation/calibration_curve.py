"""Whether predictions are *calibrated*: whether subjects with a given prediction have that outcome on average.

The outcome is regressed on the prediction: by least squares for a number, and by logistic regression on the log odds
for a class. Confidence intervals are from the sandwich estimator, which allows for unequal variances and for clusters.
For an event by a horizon, Kaplan–Meier's pseudo-values take the place of 1 and 0, and the log cumulative hazard that of
the log odds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ..cohort.outcomes import Classes, HeldOut, TimeToEvent
from ..cohort.outcomes.events import risks_of
from ..support.estimate import UNKNOWN, Estimate, margin_of

_FEWEST_SUBJECTS = 10
_LEAST_PROBABILITY = 1e-6
_MOST_NEWTON_STEPS = 40
_SETTLED = 1e-8
_LEAST_RELATIVE_SPREAD = 1e-9
_ILL_CONDITIONED = 1e12
_CURVE_POINTS = 40
_FEWEST_FOR_A_CURVE = 20
_FEWEST_FOR_FOUR_KNOTS = 100


class _Link(NamedTuple):
    """The scale of a regression: the way from a mean to a score, the way back, and that way's slope at a score."""

    score: Callable[[np.ndarray], np.ndarray]
    mean: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]


_IDENTITY = _Link(np.asarray, np.asarray, np.ones_like)
_LOG_ODDS = _Link(
    score=lambda probability: scipy.special.logit(probability.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)),
    mean=lambda score: scipy.special.expit(score),
    slope=lambda score: scipy.special.expit(score) * scipy.special.expit(-score),
)
_LOG_HAZARD = _Link(
    score=lambda risk: np.log(-np.log1p(-risk.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))),
    mean=risks_of,
    slope=lambda score: -np.log1p(-risks_of(score)) * (1 - risks_of(score)),
)


class CalibrationLine(NamedTuple):
    """The usual summaries. For a class they are in log odds, and for an event in log cumulative hazards."""

    slope: Estimate
    """Ideally 1. Below that, the predictions are too extreme."""
    intercept: Estimate
    """That of the same regression. Ideally 0."""
    in_the_large: Estimate
    """The intercept with the slope held at 1. Above 0, the predictions are too low on the whole."""


class CalibrationCurve(NamedTuple):
    """The mean outcome at some predictions, with its pointwise 95% confidence band."""

    predicted: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class Agreement:
    """Predictions of a number, or probabilities of one class, beside what happened."""

    observed: np.ndarray
    """The outcomes, 1 for the members of the class and 0 for the others, or the pseudo-values."""
    predicted: np.ndarray
    clusters: np.ndarray | None
    link: _Link
    subjects: int
    information: int
    """The number of subjects or, for a class, of those on its rarer side."""

    @classmethod
    def of(cls, held_out: HeldOut, class_code: int = 1) -> "Agreement":
        target = held_out.target
        if isinstance(target.kind, TimeToEvent):
            subjects = target.kind.at_horizon(target.values)
            rarer_side = min(held_out[subjects.is_case].n_subjects, held_out[subjects.is_control].n_subjects)
            return cls(
                subjects.pseudo_values,
                held_out.outputs,
                held_out.clusters,
                _LOG_HAZARD,
                held_out.n_subjects,
                rarer_side,
            )
        if not isinstance(target.kind, Classes):
            return cls(
                target.values, held_out.outputs, held_out.clusters, _IDENTITY, held_out.n_subjects, held_out.n_subjects
            )
        is_member = target.values == class_code
        rarer_side = min(held_out[is_member].n_subjects, held_out[~is_member].n_subjects)
        probabilities = held_out.outputs[:, class_code]
        return cls(
            is_member.astype(float), probabilities, held_out.clusters, _LOG_ODDS, held_out.n_subjects, rarer_side
        )

    @property
    def scores(self) -> np.ndarray:
        """The predictions on the scale of the regression."""
        return self.link.score(self.predicted)

    def line(self) -> CalibrationLine:
        """The summaries. One that these subjects cannot give, as when all predictions are alike, is ``UNKNOWN``."""
        if self.subjects < _FEWEST_SUBJECTS or self.information == 0:
            return CalibrationLine(UNKNOWN, UNKNOWN, UNKNOWN)
        scores = self.scores
        ones = np.ones((len(scores), 1))
        (in_the_large,) = self._estimates(ones, np.eye(1), offset=scores)
        centre = scores.mean()
        scale = scores.std()
        if scale <= _LEAST_RELATIVE_SPREAD * abs(centre):
            return CalibrationLine(UNKNOWN, UNKNOWN, in_the_large)
        design = np.column_stack([ones, (scores - centre) / scale])
        to_original_scale = np.array([[0, 1 / scale], [1, -centre / scale]])
        slope, intercept = self._estimates(design, to_original_scale)
        return CalibrationLine(slope, intercept, in_the_large)

    def curve(self) -> CalibrationCurve | None:
        """A natural cubic spline over the middle 98% of the predictions, or None if the subjects cannot give one."""
        scores = self.scores
        n_knots = 4 if self.information >= _FEWEST_FOR_FOUR_KNOTS else 3
        knots = np.unique(np.quantile(scores, np.linspace(0, 1, n_knots)))
        if self.subjects < _FEWEST_FOR_A_CURVE or self.information < n_knots or len(knots) < 2:
            return None
        basis = scipy.interpolate.CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
        first, last = np.quantile(scores, [0.01, 0.99])
        points = np.linspace(first, last, _CURVE_POINTS)
        estimates = self._estimates(basis(scores), basis(points))
        if not estimates[0].has_interval:
            return None
        values = np.array([(estimate.value, estimate.low, estimate.high) for estimate in estimates])
        return CalibrationCurve(self.link.mean(points), *self.link.mean(values).T)

    def _estimates(self, design: np.ndarray, contrasts: np.ndarray, offset: np.ndarray | float = 0.0) -> list[Estimate]:
        """Regress the outcome on the design's columns, and estimate each row of ``contrasts`` × the coefficients.

        All are ``UNKNOWN`` if Newton's method does not settle, as when the predictions separate the classes.
        """
        coefficients = np.zeros(design.shape[1])
        for _ in range(_MOST_NEWTON_STEPS):
            fitted_scores = offset + design @ coefficients
            mean = self.link.mean(fitted_scores)
            information = design.T @ (self.link.slope(fitted_scores)[:, None] * design)
            if not np.linalg.cond(information) < _ILL_CONDITIONED:
                break
            influences = (self.observed - mean)[:, None] * design @ np.linalg.inv(information)  # rows × coefficients
            step = influences.sum(axis=0)
            if np.abs(step).max() <= _SETTLED * (np.abs(coefficients).max() + self.observed.std()):
                values = contrasts @ (coefficients + step)
                margins = margin_of(influences @ contrasts.T, self.clusters)
                ends = np.column_stack([values, values - margins, values + margins])
                return [Estimate(*row) for row in ends.tolist()]
            coefficients += step if self.link is _IDENTITY else step / max(1, np.abs(step).max())  # not to overshoot
        return [UNKNOWN] * len(contrasts)

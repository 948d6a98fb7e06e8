"""A variable's *profile*: its mean curve and a few measures of its spread, learned from the training subjects.

The profile takes the units out of the data, so that the network sees every cohort on the same scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ...cohort.grid import unit_times
from ...cohort.scaling import centre_and_scale
from ...cohort.wild import ordinary_times
from ...features.curve_model import CurveModel
from ...support.archive import Arrays
from .series import Series

FACTS = 9
_ARRAYS = ("span", "scaling", "mean_curve", "spreads", "facts")
_KNOTS = np.linspace(0, 1, 25)
"""The mean curve is straight between these times."""
_BENDS = np.diff(np.eye(len(_KNOTS)), n=2, axis=0)
_SLOPES = np.diff(np.eye(len(_KNOTS)), axis=0)
_ROUGHNESS = _BENDS.T @ _BENDS + 1e-4 * _SLOPES.T @ _SLOPES
"""The mean curve's penalty. The slopes' small part keeps the curve flat where all visits are at one time."""
_SMOOTHING = np.logspace(-2, 5, 15)
_LEAST_SPREAD = 1e-3
"""No spread is taken to be less than this share of the one that it is part of."""


@dataclass(frozen=True, eq=False)
class Profile:
    """A fitted profile. A *residual* is a value's distance from the mean curve."""

    span: np.ndarray
    """The two times that are rescaled to 0 and 1."""
    scaling: np.ndarray
    """The centre and the scale by which values are standardised."""
    mean_curve: np.ndarray
    """The mean of the standardised values, at each knot."""
    spreads: np.ndarray
    """The sd of the residuals, of their distances from their subject's mean, and of their changes between visits."""
    facts: np.ndarray
    """``FACTS`` numbers, each roughly within ±2, that tell the network what sort of cohort this is."""
    curve_model: CurveModel | None
    """The model that reconstructs a subject's curve from its visits, or None if the network must do without."""

    @classmethod
    def of(cls, series: Series, curve_model: CurveModel | None) -> "Profile":
        span = np.array(ordinary_times(series.times, series.subject))
        centre, scale = centre_and_scale(series.values)
        times = unit_times(series.times, span).clip(0, 1)
        values = (series.values - centre) / scale

        mean_curve = _fit_mean_curve(series, times, values)
        residuals = values - np.interp(times, _KNOTS, mean_curve)
        spreads, facts = _describe(series, residuals)
        return cls(span, np.array([centre, scale]), mean_curve, spreads, facts, curve_model)

    def mean_at(self, rescaled_times: np.ndarray) -> np.ndarray:
        return np.interp(rescaled_times, _KNOTS, self.mean_curve)

    def to_arrays(self, prefix: str) -> Arrays:
        """The fields as the arrays of a model file, with names that start with ``prefix``."""
        arrays = {prefix + name: getattr(self, name) for name in _ARRAYS}
        if self.curve_model is not None:
            arrays |= self.curve_model.to_arrays(prefix + "curves.")
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str, has_curve_model: bool) -> "Profile":
        """The profile that ``to_arrays`` stored."""
        curve_model = CurveModel.from_arrays(arrays, prefix + "curves.") if has_curve_model else None
        return cls(**{name: arrays[prefix + name] for name in _ARRAYS}, curve_model=curve_model)


def _fit_mean_curve(series: Series, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean curve of a model in which each subject has a random intercept.

    Where subjects differ greatly in level, a plain mean would mostly show who happened to be seen when. Subtracting
    the right share of a subject's mean from each of its visits makes their errors independent (Fuller and Battese,
    1973).
    """
    basis = (1 - np.abs(times[:, None] - _KNOTS) * (len(_KNOTS) - 1)).clip(min=0)  # visits × knots
    table = np.column_stack([basis, values])
    subject_means = series.subject_means(table)[series.subject]
    counts = series.visit_counts[series.subject]

    variance_ratio = 1.0  # between subjects ÷ within them; a guess for the first pass
    for _ in range(2):
        share = 1 - 1 / np.sqrt(1 + counts * variance_ratio)
        independent = table - share[:, None] * subject_means
        mean_curve = _smooth(independent[:, :-1], independent[:, -1])
        residuals = values - basis @ mean_curve
        total = max(np.mean(residuals**2), _LEAST_SPREAD**2)
        within = _variance_within(series, residuals, total)
        variance_ratio = max(total / within - 1, 0.0)
    return mean_curve


def _smooth(basis: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The coefficients of a penalised regression, at the smoothing with the best generalised cross-validation."""
    gram = basis.T @ basis
    # In these directions both the fit and the penalty are diagonal, and they sum to 1.
    fit_shares, directions = eigh(gram, gram + _ROUGHNESS)
    moments = directions.T @ (basis.T @ y)
    precisions = fit_shares + _SMOOTHING[:, None] * (1 - fit_shares)  # smoothings × directions
    coefficients = moments / precisions

    squares = y @ y - 2 * coefficients @ moments + coefficients**2 @ fit_shares
    freedom = (fit_shares / precisions).sum(axis=1)
    left_over = (len(y) - 1.4 * freedom).clip(min=0.1)  # 1.4 is Kim and Gu's (2004) guard against undersmoothing
    criterion = squares.clip(min=1e-9) / left_over**2
    return directions @ coefficients[criterion.argmin()]


def _variance_within(series: Series, residuals: np.ndarray, total: float) -> float:
    """The residuals' variance about their subject's mean.

    If nobody's value ever changes, it is half of the ``total``, so that a change in a new subject does not look vast.
    """
    if not series.has_changes:
        return total / 2
    freedom = len(residuals) - series.n_subjects
    deviations = residuals - series.subject_means(residuals)[series.subject]
    return max(deviations @ deviations / freedom, total * _LEAST_SPREAD**2)


def _describe(series: Series, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A profile's ``spreads`` and ``facts``."""
    total = max(np.mean(residuals**2), _LEAST_SPREAD**2)
    within = _variance_within(series, residuals, total)
    follows_a_visit = series.ranks > 0
    changes = np.diff(residuals, prepend=0) * follows_a_visit
    n_changes = max(follows_a_visit.sum(), 1)
    change = max(changes @ changes / n_changes, within * _LEAST_SPREAD**2) if series.has_changes else 2 * within

    standard = residuals / np.sqrt(total)
    standard_changes = changes / np.sqrt(change)
    facts = [
        np.log(total) / 2,
        np.log(within / total) / 2 + 0.5,
        np.log(change / within),
        2 * standard_changes[1:] @ standard_changes[:-1] / n_changes,  # negative for noise, positive for trends
        np.arcsinh(np.mean(standard**3)),
        np.log1p(np.mean(standard**4)) - 1.5,
        np.log1p(np.sum(standard_changes**4) / n_changes) - 1.5,
        np.log(np.clip(series.n_subjects, 30, 700) / 150),
        np.log(min(len(residuals) / series.n_subjects, 50) / 5),
    ]
    return np.sqrt([total, within, change]), np.clip(facts, -4, 4)

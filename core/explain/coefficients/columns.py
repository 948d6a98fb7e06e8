"""The functional linear model's columns: integrals of each variable's expected curves, and the covariates' terms."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.grid import unit_times
from ...cohort.scaling import centre_and_scale, subject_scaling
from ...cohort.wild import ordinary_times
from ...estimator.schema import BLANK, Schema
from ...features.curve_model import CurveModel, spline_basis, supported_size
from ...features.mixed_model import MixedModel, fit_mixed_model
from ...methods.pretrained.series import Series

MOST_SHAPES = 11
_SPLINES_IF_SPARSE = 6
_SPLINES_IF_DENSE = 10
_DENSE_VISITS = 8
_EM_TOLERANCE = 1e-3

_MESH = np.linspace(0, 1, 101)
TRAPEZOID = np.concatenate([[0.5], np.ones(len(_MESH) - 2), [0.5]]) / (len(_MESH) - 1)


class Term(NamedTuple):
    """A numeric covariate, or one category of a covariate against its reference category."""

    covariate: str
    category: str | None = None
    reference: str | None = None

    @property
    def label(self) -> str:
        if self.category is None:
            return f"{self.covariate}, per unit"
        return f"{self.covariate}: {self.category} against {self.reference}"


@cache
def level_and_shapes() -> np.ndarray:
    """Mesh × functions, of which β is a weighted sum: a constant, and then orthogonal splines, smoothest first.

    With weights of equal variance, the splines sum to one whose B-spline coefficients are a random walk. So the prior
    is the first-difference penalty of P-splines.
    """
    size = 1 + MOST_SHAPES
    steps = spline_basis(_MESH, size) @ np.tri(size, size - 1, k=-1)  # mesh × the walk's steps
    steps -= TRAPEZOID @ steps
    _, sizes, directions = np.linalg.svd(np.sqrt(TRAPEZOID)[:, None] * steps, full_matrices=False)
    return np.column_stack([np.ones(len(_MESH)), steps @ directions.T / sizes[0]])


@dataclass(frozen=True, eq=False)
class Curves:
    """One variable's visits and its curve model."""

    series: Series
    place: np.ndarray
    """Each subject's number in ``series``, or −1 if it lacks the variable."""
    model: CurveModel
    functions: np.ndarray
    """Mesh × the functions of which β is a weighted sum."""

    @classmethod
    def fit(cls, cohort: Cohort, variable: int, functions: np.ndarray) -> "Curves":
        """The curve model on a basis whose size depends on the visits' times alone.

        AIC often chooses too few splines to show β's shape in sparse data, and too many to resample in dense data.
        """
        series, subjects = Series.of(cohort, variable)
        place = np.full(len(cohort), -1)
        place[subjects] = np.arange(len(subjects))

        span = np.array(ordinary_times(series.times, series.subject))
        usual_size = _SPLINES_IF_DENSE if series.visit_counts.mean() >= _DENSE_VISITS else _SPLINES_IF_SPARSE
        size = supported_size(unit_times(series.times, span), usual_size)
        start = CurveModel(
            span=span,
            scaling=np.array(centre_and_scale(series.values)),
            mean=np.zeros(size),
            covariance=0.25 + 0.25 * np.eye(size),
            noise=np.array([0.5]),
        )
        return cls(series, place, _by_em(start, series, tolerance=_EM_TOLERANCE), functions)

    def refitted(self, subjects: np.ndarray, em_rounds: int) -> "Curves":
        """The curves of a resample of the subjects."""
        has_visits = self.place[subjects] >= 0
        series = self.series[self.place[subjects][has_visits]]
        place = np.where(has_visits, np.cumsum(has_visits) - 1, -1)
        model = _by_em(self.model, series, tolerance=0, most_rounds=em_rounds) if has_visits.any() else self.model
        return Curves(series, place, model, self.functions)

    @property
    def times(self) -> np.ndarray:
        """The mesh, in the data's unit of time."""
        first, last = self.model.span
        return np.linspace(first, last, len(_MESH))

    @property
    def unit(self) -> float:
        """An integral of standardised values over the mesh, times this, is in the data's units of value × time."""
        _, scale = self.model.scaling
        return float(scale * np.ptp(self.model.span))

    def integrals(self) -> np.ndarray:
        """Subjects × functions: ∫ f(t) X(t) dt, where X is the standardised expected curve, less the mean curve."""
        series = self.series
        scores = self.model.all_scores(series.subject, series.times, series.values, series.n_subjects)
        eigenfunctions = spline_basis(_MESH, len(self.model.mean)) @ self.model.all_components.eigenfunctions
        inner_products = eigenfunctions.T @ (TRAPEZOID[:, None] * self.functions)  # components × functions
        integrals = np.zeros((len(self.place), self.functions.shape[1]))
        integrals[self.place >= 0] = scores @ inner_products
        return integrals


def _by_em(start: CurveModel, series: Series, tolerance: float, most_rounds: int = 20) -> CurveModel:
    """The curve model that EM reaches for these visits, with the span, scaling and basis of ``start``."""
    centre, scale = start.scaling
    basis = start.basis(series.times)
    standardised = (series.values - centre) / scale
    first = MixedModel(start.mean, start.covariance, float(start.noise[0]))
    fit, _ = fit_mixed_model(series.subject, basis, standardised, first, most_rounds=most_rounds, tolerance=tolerance)
    return replace(start, mean=fit.mean, covariance=fit.covariance, noise=np.array([fit.noise]))


class Covariates(NamedTuple):
    """The covariates' terms. A covariate's commonest category is its reference."""

    terms: list[Term]
    x: np.ndarray
    """Subjects × terms: standardised numbers, and indicators of categories."""
    scales: np.ndarray
    """What each term's values were divided by."""

    @classmethod
    def of(cls, schema: Schema, encoded: Cohort) -> "Covariates":
        terms = []
        columns = [np.empty((len(encoded), 0))]
        scales = []
        for name, categories in schema.covariates.items():
            values = encoded.covariates[name]
            if not varies(values):
                continue
            if categories is None:
                centre, scale = subject_scaling(values)
                terms.append(Term(name))
                columns.append(np.nan_to_num((values - centre) / scale))
                scales.append(scale)
                continue
            labels = ["(blank)" if category == BLANK else category for category in categories]
            codes, sizes = np.unique(values[~np.isnan(values)].astype(int), return_counts=True)
            reference = codes[sizes.argmax()]
            for code in codes[codes != reference]:
                terms.append(Term(name, labels[code], labels[reference]))
                columns.append(values == code)
                scales.append(1.0)
        return cls(terms, np.column_stack(columns), np.array(scales))


def varies(values: np.ndarray) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1

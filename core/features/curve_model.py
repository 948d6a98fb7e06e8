"""The curve model: functional principal components of one variable, from a few noisy visits of each subject.

Subject i's value at time t is its own smooth curve, plus independent noise:

    yᵢ(t) = B(t)ᵀcᵢ + ε,    cᵢ ~ N(μ, Σ),    ε ~ N(0, σ²),

where B is a B-spline basis. This is a linear mixed model, which ``mixed_model`` fits by EM, and AIC chooses the size
of the basis. The mean curve is B(t)ᵀμ. The covariance surface is B(s)ᵀΣB(t), which, unlike a smoothed sample
covariance, is never indefinite. Its eigenfunctions φₖ are the *principal components*.

A subject's *score* on a component is ξᵢₖ = ∫ φₖ(t) B(t)ᵀ(cᵢ − μ) dt. Estimating it by its expectation given the visits
is PACE: principal components analysis through conditional expectation (Yao, Müller and Wang, 2005).
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from ..cohort.grid import unit_times
from ..cohort.scaling import centre_and_scale
from ..cohort.wild import ordinary_times
from ..support.archive import Arrays
from .mixed_model import CrossProducts, MixedModel, fit_mixed_model

VARIANCE_KEPT = 0.99
"""The components that are kept are the fewest that explain this share of the curves' variance."""
_BASIS_SIZES = (2, 4, 6, 10, 16, 24)
_MOST_FAILURES = 2
"""The number of bases in a row that may fail to improve AIC before the search ends. The smallest is tried first."""
_VISITS_PER_SPLINE = 5
_MOST_SUBJECTS = 3_000
_SUBJECTS_AT_ONCE = 5_000
_MESH = np.linspace(0, 1, 201)
"""The times over which curves are integrated and compared."""


def spline_basis(times: np.ndarray, size: int) -> np.ndarray:
    """Times × B-splines, with even knots on [0, 1]. The splines are cubic if there are at least four."""
    degree = min(3, size - 1)
    knots = np.pad(np.linspace(0, 1, size - degree + 1), degree, mode="edge")
    return np.asarray(BSpline.design_matrix(times.clip(0, 1), knots, degree).toarray())


class PrincipalComponents(NamedTuple):
    """The kept components of a curve model, largest first."""

    shares: np.ndarray
    """Each component's share of the curves' variance."""
    eigenfunctions: np.ndarray
    """Splines × components: the coefficients of each φₖ."""
    projection: np.ndarray
    """Splines × components: a subject's cᵢ − μ, multiplied by this, gives its scores."""


@dataclass(frozen=True, eq=False)
class CurveModel:
    """A fitted curve model. Its parameters are those of standardised values, at times rescaled to [0, 1]."""

    span: np.ndarray
    """The two times that are rescaled to 0 and 1."""
    scaling: np.ndarray
    """The centre and the scale by which values are standardised."""
    mean: np.ndarray
    """μ, with an entry for each spline."""
    covariance: np.ndarray
    """Σ, as splines × splines."""
    noise: np.ndarray
    """σ², as an array of one number."""

    def to_arrays(self, prefix: str) -> Arrays:
        """The fields as the arrays of a model file, with names that start with ``prefix``."""
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "CurveModel":
        """The model that ``to_arrays`` stored."""
        return cls(**{field.name: arrays[prefix + field.name] for field in fields(cls)})

    def basis(self, times: np.ndarray) -> np.ndarray:
        """Times × splines, for times in the data's unit."""
        return spline_basis(unit_times(times, self.span), len(self.mean))

    @cached_property
    def components(self) -> PrincipalComponents:
        """The leading eigenfunctions of the covariance surface.

        B-splines are not orthonormal. With ∫ B Bᵀ dt = L Lᵀ, the surface has the eigenvalues of Lᵀ Σ L, and an
        eigenvector u of that matrix gives the eigenfunction whose coefficients are L⁻ᵀu.
        """
        basis = spline_basis(_MESH, len(self.mean))  # mesh × splines
        trapezoid_weights = np.full(len(_MESH), 1 / (len(_MESH) - 1))
        trapezoid_weights[[0, -1]] /= 2
        root = np.linalg.cholesky(basis.T @ (trapezoid_weights[:, None] * basis))  # L

        variances, vectors = np.linalg.eigh(root.T @ self.covariance @ root)  # smallest first
        shares = variances[::-1] / variances.sum()
        n_kept = 1 + np.searchsorted(np.cumsum(shares), VARIANCE_KEPT)
        vectors = vectors[:, ::-1][:, :n_kept]
        eigenfunctions = np.linalg.solve(root.T, vectors)

        # An eigenfunction's sign is arbitrary. Each is made positive where it is farthest from zero.
        curves = basis @ eigenfunctions  # mesh × components
        peak_of_curve = np.abs(curves).argmax(axis=0)
        signs = np.sign(curves[peak_of_curve, np.arange(curves.shape[1])])
        return PrincipalComponents(shares[:n_kept], eigenfunctions * signs, root @ vectors * signs)

    def scores(self, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
        """Subjects × components: the expected scores of ``n`` subjects, given their visits whose value is not NaN.

        ``subject``, ``times`` and ``values`` have an entry for each visit. A subject without visits scores 0.
        """
        is_measured = ~np.isnan(values)
        scores = []
        for start in range(0, n, _SUBJECTS_AT_ONCE):
            end = min(start + _SUBJECTS_AT_ONCE, n)
            visits = is_measured & (subject >= start) & (subject < end)
            deviations = self._expected_deviations(subject[visits] - start, times[visits], values[visits], end - start)
            scores.append(deviations @ self.components.projection)
        return np.concatenate(scores)

    def _expected_deviations(self, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
        """Subjects × splines: E[cᵢ − μ | yᵢ] = (σ² Σ⁻¹ + BᵢᵀBᵢ)⁻¹ Bᵢᵀ(yᵢ − Bᵢμ)."""
        if len(times) == 0:  # SciPy refuses to evaluate splines at no times
            return np.zeros((n, len(self.mean)))
        centre, scale = self.scaling
        basis = self.basis(times)
        residuals = (values - centre) / scale - basis @ self.mean
        products = CrossProducts.of(subject, basis, residuals, n)
        penalised_gram = self.noise * np.linalg.inv(self.covariance) + products.gram
        return np.linalg.solve(penalised_gram, products.moment[..., None])[..., 0]


def fit_curves(subject: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveModel:
    """Fit the curve model to the visits whose value is not NaN, of up to 3,000 subjects chosen at random.

    ``subject``, ``times`` and ``values`` have an entry for each visit.
    """
    span = np.array(ordinary_times(times, subject))
    centre, scale = centre_and_scale(values)

    is_measured = ~np.isnan(values)
    chosen = np.random.default_rng(0).permutation(np.unique(subject[is_measured]))[:_MOST_SUBJECTS]
    is_used = is_measured & np.isin(subject, chosen)
    _, renumbered = np.unique(subject[is_used], return_inverse=True)

    rescaled_times = unit_times(times[is_used], span)
    standardised = (values[is_used] - centre) / scale
    model = _fit_by_aic(renumbered, rescaled_times, standardised, _basis_sizes(rescaled_times, len(chosen)))
    return CurveModel(span, np.array([centre, scale]), model.mean, model.covariance, np.array([model.noise]))


def _basis_sizes(times: np.ndarray, n_subjects: int) -> list[int]:
    """The sizes of basis that visits at these times can support, smallest first."""
    n_visits = len(times)
    if n_visits == 0:
        return []
    # EM is very slow if a basis has far more splines than a subject has visits, so the largest needs dense data.
    is_dense = n_visits > _BASIS_SIZES[-1] * n_subjects
    largest = _BASIS_SIZES[-1] if is_dense else _BASIS_SIZES[-2]
    # A mean curve that passes through every visit leaves no residual, beside which a new subject's would be huge.
    largest = min(largest, len(np.unique(times)), math.ceil(n_visits / _VISITS_PER_SPLINE))
    return sorted({min(size, largest) for size in _BASIS_SIZES})


def _fit_by_aic(subject: np.ndarray, times: np.ndarray, y: np.ndarray, sizes: list[int]) -> MixedModel:
    """The mixed model on the size of basis with the least AIC."""
    # The search starts from flat curves that explain half of the variance. Without visits, it also ends there.
    model = MixedModel(mean=np.zeros(1), covariance=np.array([[0.5]]), noise=0.5)
    best_model = model
    least_aic = np.inf
    failures = 0
    for size in sizes:
        model, deviance = fit_mixed_model(subject, spline_basis(times, size), y, start=_on_larger_basis(model, size))
        n_parameters = size + size * (size + 1) // 2  # of μ and Σ
        aic = deviance + 2 * n_parameters
        if aic < least_aic:
            best_model = model
            least_aic = aic
            failures = 0
        else:
            failures += 1
        if failures == _MOST_FAILURES:
            break
    return best_model


def _on_larger_basis(model: MixedModel, size: int) -> MixedModel:
    """Nearly the same curves on a basis of this size, from which EM can start."""
    conversion, *_ = np.linalg.lstsq(spline_basis(_MESH, size), spline_basis(_MESH, len(model.mean)))  # new × old
    # EM cannot move in a direction that has no variance, so the new directions are given some.
    covariance = conversion @ model.covariance @ conversion.T + 0.5 * model.noise * np.eye(size)
    return MixedModel(conversion @ model.mean, covariance, model.noise)

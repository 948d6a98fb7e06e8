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
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import eigvalsh

from ..cohort.grid import unit_times
from ..cohort.ragged import offsets_of
from ..cohort.scaling import centre_and_scale
from ..cohort.wild import ordinary_times
from ..support.archive import Arrays
from .mixed_model import LEAST_VARIANCE, CrossProducts, MixedModel, fit_mixed_model
from .shared_fits import shared_fit

VARIANCE_KEPT = 0.99
"""The *leading* components are the fewest that explain this share of the curves' variance."""
_BASIS_SIZES = (2, 4, 6, 10, 16, 24)
_MOST_FAILURES = 2
"""The number of bases in a row that may fail to improve AIC before the search ends. The smallest is tried first."""
_COSTLY_SIZE = 10
"""The search also ends when a basis of this size fails, since the next would take longer than all the others."""
_VISITS_PER_SPLINE = 5
_LEAST_SUPPORT = 0.1
"""In a supported basis, each curve's mean square at the visits is at least this share of that over the span."""
_MOST_SUBJECTS = 3_000
_NUMBERS_AT_ONCE = 250_000
"""About how many numbers the bases and cross products of a batch of subjects hold, when they are scored."""
_MESH = np.linspace(0, 1, 201)
"""The times over which curves are integrated and compared."""


def spline_basis(times: np.ndarray, size: int) -> np.ndarray:
    """Times × B-splines, with even knots on [0, 1]. The splines are cubic if there are at least four."""
    return _splines(np.eye(size))(times.clip(0, 1))


def _splines(coefficients: np.ndarray) -> BSpline:
    """The curves that have these coefficients, with a row for each B-spline."""
    size = len(coefficients)
    degree = min(3, size - 1)
    knots = np.concatenate([np.zeros(degree), np.linspace(0, 1, size - degree + 1), np.ones(degree)])
    return BSpline(knots, coefficients, degree)


@cache
def _mesh_basis(size: int) -> np.ndarray:
    """Mesh × B-splines."""
    return spline_basis(_MESH, size)


class PrincipalComponents(NamedTuple):
    """Some components of a curve model, largest first."""

    shares: np.ndarray
    """Each component's share of the curves' variance."""
    eigenfunctions: np.ndarray
    """Splines × components: the coefficients of each φₖ."""
    projection: np.ndarray
    """Splines × components: a subject's cᵢ − μ, multiplied by this, gives its scores."""

    def first(self, count: int) -> "PrincipalComponents":
        """The largest ``count`` of these components."""
        return PrincipalComponents(self.shares[:count], self.eigenfunctions[:, :count], self.projection[:, :count])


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
        """The leading components: the fewest that explain 99% of the curves' variance."""
        n_leading = 1 + np.searchsorted(np.cumsum(self._eigensystem.shares), VARIANCE_KEPT)
        return self._eigensystem.first(int(n_leading))

    @cached_property
    def all_components(self) -> PrincipalComponents:
        """The leading components, and all others that have clearly more variance than EM's lower limit gives them."""
        projection = self._eigensystem.projection
        variances = np.sum(projection * (self.covariance @ projection), axis=0)
        least_variances = LEAST_VARIANCE * np.sum(projection**2, axis=0)
        n_varying = np.count_nonzero(variances > 2 * least_variances)
        return self._eigensystem.first(max(int(n_varying), len(self.components.shares)))

    @cached_property
    def _eigensystem(self) -> PrincipalComponents:
        """The eigenfunctions of the covariance surface, of which there are as many as splines.

        B-splines are not orthonormal. With ∫ B Bᵀ dt = L Lᵀ, the surface has the eigenvalues of Lᵀ Σ L, and an
        eigenvector u of that matrix gives the eigenfunction whose coefficients are L⁻ᵀu.
        """
        basis = _mesh_basis(len(self.mean))  # mesh × splines
        trapezoid_weights = np.full(len(_MESH), 1 / (len(_MESH) - 1))
        trapezoid_weights[[0, -1]] /= 2
        root = np.linalg.cholesky(basis.T @ (trapezoid_weights[:, None] * basis))  # L

        variances, vectors = np.linalg.eigh(root.T @ self.covariance @ root)  # smallest first
        shares = variances[::-1] / variances.sum()
        vectors = vectors[:, ::-1]
        eigenfunctions = np.linalg.solve(root.T, vectors)

        # An eigenfunction's sign is arbitrary. Each is made positive where it is farthest from zero.
        curves = basis @ eigenfunctions  # mesh × components
        peak_of_curve = np.abs(curves).argmax(axis=0)
        signs = np.sign(curves[peak_of_curve, np.arange(curves.shape[1])])
        return PrincipalComponents(shares, eigenfunctions * signs, root @ vectors * signs)

    def residuals(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each visit's standardised value, less the mean curve at its time."""
        centre, scale = self.scaling
        return (values - centre) / scale - _splines(self.mean)(unit_times(times, self.span).clip(0, 1))

    def scores(
        self, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int, n_components: int | None = None
    ) -> np.ndarray:
        """Subjects × components: the expected scores of ``n`` subjects, given their visits whose value is not NaN.

        ``subject``, ``times`` and ``values`` have an entry for each visit. A subject without visits scores 0. The
        components are the leading ones, or else the largest ``n_components``.
        """
        components = self.components if n_components is None else self._eigensystem.first(n_components)
        return self._expected_deviations(subject, times, values, n) @ components.projection

    def all_scores(self, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
        """Subjects × ``all_components``: the columns of ``scores``, and then those of the smaller components."""
        return self.scores(subject, times, values, n, len(self.all_components.shares))

    def _expected_deviations(self, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
        """Subjects × splines: E[cᵢ − μ | yᵢ] = (σ² Σ⁻¹ + BᵢᵀBᵢ)⁻¹ Bᵢᵀ(yᵢ − Bᵢμ)."""
        penalty = self.noise * np.linalg.inv(self.covariance)
        deviations = np.zeros((n, len(self.mean)))
        for start, end, visits in _batches(subject, ~np.isnan(values), n, len(self.mean)):
            residuals = self.residuals(times[visits], values[visits])
            products = CrossProducts.of(subject[visits] - start, self.basis(times[visits]), residuals, end - start)
            # BᵢᵀBᵢ is symmetric, so transposing only brings the subjects to the first axis.
            deviations[start:end] = np.linalg.solve(penalty + products.gram.T, products.moment.T[..., None])[..., 0]
        return deviations


def _batches(subject: np.ndarray, is_measured: np.ndarray, n: int, size: int) -> Iterator[tuple[int, int, np.ndarray]]:
    """Runs of subjects that need little memory on a basis of this size: the start, the end, and their visits."""
    measured = np.flatnonzero(is_measured)
    by_subject = measured[np.argsort(subject[measured], kind="stable")]
    visit_counts = np.bincount(subject[measured], minlength=n)
    offsets = offsets_of(visit_counts)
    batch_of_subject = np.cumsum(size * (visit_counts + size)) // _NUMBERS_AT_ONCE
    starts = np.flatnonzero(np.diff(batch_of_subject, prepend=-1))
    for start, end in pairwise([*starts, n]):
        yield start, end, by_subject[offsets[start] : offsets[end]]


def fit_curves(subject: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveModel:
    """Fit the curve model to the visits whose value is not NaN, of up to 3,000 subjects chosen at random.

    ``subject``, ``times`` and ``values`` have an entry for each visit. Calls with equal arrays share one fit.
    """
    return shared_fit(_fit_curves, subject, times, values)


def fit_curves_to_draw(subject: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveModel:
    """As ``fit_curves``, but on a basis that the visits support, so that the curves are sound between the visits too.

    With nearly a spline for each time, curves fit the visits and swing wildly between them. That does no harm to a
    prediction from the scores.
    """
    return shared_fit(_fit_supported_curves, subject, times, values)


def supported_size(times: np.ndarray, most: int) -> int:
    """The most splines, up to ``most``, whose curves and noise can be told from visits at these times on [0, 1].

    There must be fewer splines than times, and no curve may be much larger over the span than at the visits.
    """
    distinct, n_visits = np.unique(times, return_counts=True)
    most = min(most, len(distinct) - 1)
    for size in range(most, 2, -1):
        at_visits = spline_basis(distinct, size)
        over_visits = at_visits.T @ (n_visits[:, None] * at_visits) / len(times)
        over_span = _mesh_basis(size).T @ _mesh_basis(size) / len(_MESH)
        if eigvalsh(over_visits, over_span).min() >= _LEAST_SUPPORT:
            return size
    return int(np.clip(most, 1, 2))


def _fit_supported_curves(subject: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveModel:
    return _fit_curves(subject, times, values, must_be_supported=True)


def _fit_curves(
    subject: np.ndarray, times: np.ndarray, values: np.ndarray, must_be_supported: bool = False
) -> CurveModel:
    is_measured = ~np.isnan(values)
    is_spanned = is_measured if is_measured.any() else ~is_measured
    span = np.array(ordinary_times(times[is_spanned], subject[is_spanned]))
    centre, scale = centre_and_scale(values)

    chosen = np.random.default_rng(0).permutation(np.unique(subject[is_measured]))[:_MOST_SUBJECTS]
    is_used = is_measured & np.isin(subject, chosen)
    _, renumbered = np.unique(subject[is_used], return_inverse=True)

    rescaled_times = unit_times(times[is_used], span)
    standardised = (values[is_used] - centre) / scale
    sizes = _basis_sizes(rescaled_times, len(chosen))
    if must_be_supported:
        sizes = sorted({supported_size(rescaled_times, size) for size in sizes})
    model = _fit_by_aic(renumbered, rescaled_times, standardised, sizes)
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
        n_parameters = size + size * (size + 1) // 2  # of μ and Σ
        start = _on_larger_basis(model, size)
        deviance_to_beat = least_aic - 2 * n_parameters
        model, deviance = fit_mixed_model(subject, spline_basis(times, size), y, start, deviance_to_beat)
        aic = deviance + 2 * n_parameters
        if aic < least_aic:
            best_model = model
            least_aic = aic
            failures = 0
        else:
            failures += 1
        if failures == _MOST_FAILURES or (failures > 0 and size >= _COSTLY_SIZE):
            break
    return best_model


def _on_larger_basis(model: MixedModel, size: int) -> MixedModel:
    """Nearly the same curves on a basis of this size, from which EM can start."""
    conversion = _conversion(len(model.mean), size)
    # EM cannot move in a direction that has no variance, so the new directions are given some.
    covariance = conversion @ model.covariance @ conversion.T + 0.5 * model.noise * np.eye(size)
    return MixedModel(conversion @ model.mean, covariance, model.noise)


@cache
def _conversion(old_size: int, new_size: int) -> np.ndarray:
    """New splines × old splines: the coefficients of the best approximation of each old spline."""
    coefficients, *_ = np.linalg.lstsq(_mesh_basis(new_size), _mesh_basis(old_size))
    return coefficients

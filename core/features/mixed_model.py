"""The linear mixed model behind the curve model, fitted by maximum likelihood with EM (Laird and Ware, 1982).

Subject i's values are a regression on a basis, with coefficients that are the subject's own:

    yᵢ = Bᵢ cᵢ + εᵢ,    cᵢ ~ N(μ, Σ),    εᵢ ~ N(0, σ² I).

Bᵢ is visits × basis functions. EM treats the coefficients cᵢ as missing data. There are n subjects and N visits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

_MOST_ROUNDS = 40
_TOLERANCE = 1e-3
"""EM stops once a round lowers the deviance by less than this for each subject."""
_ROUNDS_PER_CHECK = 4
"""The deviance's determinants cost as much as a round, so it is computed only once in this many."""
_LEAST_VARIANCE = 1e-6
"""The lower limit on variances, which keeps σ² positive and Σ invertible."""


@dataclass(frozen=True, eq=False)
class MixedModel:
    """The model's parameters."""

    mean: np.ndarray
    """μ, the mean of the coefficients."""
    covariance: np.ndarray
    """Σ, their covariance between subjects."""
    noise: float
    """σ², the variance of a visit about its subject's curve."""


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """Each subject's sufficient statistics for its coefficients."""

    gram: np.ndarray
    """BᵢᵀBᵢ, as subjects × basis × basis."""
    moment: np.ndarray
    """Bᵢᵀyᵢ, as subjects × basis."""

    @classmethod
    def of(cls, subject: np.ndarray, basis: np.ndarray, y: np.ndarray, n_subjects: int) -> "CrossProducts":
        """The cross products, from each visit's subject, basis row and value. A subject without visits gets zeros."""
        n_visits = len(y)
        # Multiplying by this subjects × visits matrix of indicators sums over each subject's visits.
        indicators = csr_array((np.ones(n_visits), (subject, np.arange(n_visits))), shape=(n_subjects, n_visits))
        gram_rows = [indicators @ (basis * function[:, None]) for function in basis.T]
        return cls(gram=np.stack(gram_rows, axis=1), moment=indicators @ (basis * y[:, None]))


@dataclass(frozen=True, eq=False)
class _Posterior:
    """The normal distribution of each subject's coefficients, given its visits. Each array has one row per subject."""

    precision: np.ndarray
    """Vᵢ⁻¹ = Σ⁻¹ + BᵢᵀBᵢ / σ²."""
    covariance: np.ndarray
    """Vᵢ."""
    gradient: np.ndarray
    """gᵢ = Bᵢᵀ(yᵢ − Bᵢμ) / σ², the gradient of the visits' log likelihood at cᵢ = μ."""
    deviation: np.ndarray
    """E[cᵢ | yᵢ] − μ = Vᵢ gᵢ, the best linear unbiased predictor of the random effect."""


def fit_mixed_model(
    subject: np.ndarray,
    basis: np.ndarray,
    y: np.ndarray,
    start: MixedModel,
    most_rounds: int = _MOST_ROUNDS,
    tolerance: float = _TOLERANCE,
) -> tuple[MixedModel, float]:
    """The model that EM reaches from ``start``, and its deviance at the last check.

    ``subject``, ``basis`` and ``y`` have a row for each visit, and subjects are numbered from 0 without gaps.
    """
    n_subjects = subject.max() + 1
    products = CrossProducts.of(subject, basis, y, n_subjects)
    model = start
    deviance = np.inf
    for number in range(1, most_rounds + 1):
        posterior = _expectation_step(model, products)
        if number % _ROUNDS_PER_CHECK == 0:
            earlier_deviance = deviance
            deviance = _deviance(model, posterior, basis, y)
            if earlier_deviance - deviance < _ROUNDS_PER_CHECK * tolerance * n_subjects:
                break
        model = _maximisation_step(model, posterior, products, y)
    return model, deviance


def _expectation_step(model: MixedModel, products: CrossProducts) -> _Posterior:
    precision = np.linalg.inv(model.covariance) + products.gram / model.noise
    covariance = np.linalg.inv(precision)
    gradient = (products.moment - products.gram @ model.mean) / model.noise
    return _Posterior(precision, covariance, gradient, deviation=_matrix_vector_products(covariance, gradient))


def _maximisation_step(model: MixedModel, posterior: _Posterior, products: CrossProducts, y: np.ndarray) -> MixedModel:
    """The parameters that maximise the expected log likelihood. With ĉᵢ = E[cᵢ | yᵢ], they are

    μ = sumᵢ ĉᵢ / n,
    Σ = sumᵢ [(ĉᵢ − μ)(ĉᵢ − μ)ᵀ + Vᵢ] / n,
    σ² = sumᵢ [‖yᵢ − Bᵢĉᵢ‖² + trace(BᵢᵀBᵢ Vᵢ)] / N.
    """
    coefficients = model.mean + posterior.deviation  # subjects × basis
    n_subjects, n_functions = coefficients.shape
    mean = coefficients.mean(axis=0)

    spread = (coefficients - mean).T @ (coefficients - mean) / n_subjects
    covariance = spread + posterior.covariance.mean(axis=0) + _LEAST_VARIANCE * np.eye(n_functions)

    # ‖y − Bc‖² = yᵀy − cᵀ(2Bᵀy − BᵀBc), which needs only the cross products.
    explained_squares = np.sum(
        coefficients * (2 * products.moment - _matrix_vector_products(products.gram, coefficients))
    )
    residual_squares = y @ y - explained_squares
    traces = np.vdot(products.gram, posterior.covariance)
    noise = max((residual_squares + traces) / len(y), _LEAST_VARIANCE)
    return MixedModel(mean, covariance, noise)


def _deviance(model: MixedModel, posterior: _Posterior, basis: np.ndarray, y: np.ndarray) -> float:
    """−2 log likelihood, without its constant N log 2π.

    Marginally yᵢ ~ N(Bᵢμ, BᵢΣBᵢᵀ + σ² I). The matrix determinant lemma and Woodbury's identity give

    sumᵢ log |Vᵢ⁻¹| + n log |Σ| + N log σ² + sumᵢ ‖yᵢ − Bᵢμ‖² / σ² − sumᵢ gᵢᵀVᵢgᵢ.
    """
    n_subjects = len(posterior.deviation)
    log_determinant = np.linalg.slogdet(posterior.precision).logabsdet.sum()
    log_determinant += n_subjects * np.linalg.slogdet(model.covariance).logabsdet
    log_determinant += len(y) * np.log(model.noise)
    about_the_mean_curve = np.sum((y - basis @ model.mean) ** 2) / model.noise
    explained_by_subjects = np.sum(posterior.gradient * posterior.deviation)
    return float(log_determinant + about_the_mean_curve - explained_by_subjects)


def _matrix_vector_products(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each subject's matrix times the same subject's vector."""
    return (matrices @ vectors[..., None])[..., 0]

"""The linear mixed model behind the curve model, fitted by maximum likelihood with EM (Laird and Ware, 1982).

Subject i's values are a regression on a basis, with coefficients that are the subject's own:

    yᵢ = Bᵢ cᵢ + εᵢ,    cᵢ ~ N(μ, Σ),    εᵢ ~ N(0, σ² I).

Bᵢ is visits × basis functions. EM treats the coefficients cᵢ as missing data. There are n subjects and N visits.

Plain EM needs hundreds of rounds when Σ is nearly singular, as it is for smooth curves. This is *parameter-expanded*
EM (Liu, Rubin and Wu, 1998), which reaches the same maximum in a few. Arrays have subjects on their last axis, so that
each step of a matrix computation is one operation on all subjects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

LEAST_VARIANCE = 1e-6
"""The lower limit on variances, which keeps σ² positive and Σ invertible."""
_MOST_ROUNDS = 20
_TOLERANCE = 0.03
"""EM stops once a round lowers the deviance by less than this for each subject. More rounds predict no better."""
_MOST_GAINS_TO_COME = 3
"""The most that all later rounds are expected to gain together, as a multiple of what the last one gained."""
_DAMPING = 0.003
"""How firmly a round holds the curves where they are, as a share of the visits' mean weight on a basis function."""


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
    """BᵢᵀBᵢ, as basis × basis × subjects."""
    moment: np.ndarray
    """Bᵢᵀyᵢ, as basis × subjects."""

    @classmethod
    def of(cls, subject: np.ndarray, basis: np.ndarray, y: np.ndarray, n_subjects: int) -> "CrossProducts":
        """The cross products, from each visit's subject, basis row and value. A subject without visits gets zeros."""
        n_visits, size = basis.shape
        # This sparse matrix stacks every Bᵢᵀ: it has a row for each function and subject, and a column for each visit.
        rows = np.arange(size) * n_subjects + subject[:, None]
        column_starts = size * np.arange(n_visits + 1)
        stacked = csc_array((basis.ravel(), rows.ravel(), column_starts), shape=(size * n_subjects, n_visits))
        gram = (stacked @ basis).reshape(size, n_subjects, size).transpose(0, 2, 1)
        return cls(gram=gram.copy(), moment=(stacked @ y).reshape(size, n_subjects))


@dataclass(frozen=True, eq=False)
class _Residuals:
    """The sufficient statistics of the visits' residuals from the mean curve, rᵢ = yᵢ − Bᵢμ."""

    moment: np.ndarray
    """Bᵢᵀrᵢ, as basis × subjects."""
    squares: float
    """sumᵢ ‖rᵢ‖²."""
    n_visits: int

    @classmethod
    def of(cls, mean: np.ndarray, products: CrossProducts, y: np.ndarray) -> "_Residuals":
        moment = products.moment - mean @ products.gram
        # ‖y − Bμ‖² = yᵀy − μᵀ(Bᵀy + Bᵀr), which needs only the cross products.
        squares = y @ y - mean @ (products.moment + moment).sum(axis=1)
        return cls(moment, squares, len(y))


@dataclass(frozen=True, eq=False)
class _Posterior:
    """The normal distribution of each subject's random effect bᵢ = cᵢ − μ, given its visits."""

    mean: np.ndarray
    """Vᵢ gᵢ, the best linear unbiased predictor, where gᵢ = Bᵢᵀrᵢ / σ². It is basis × subjects."""
    covariance: np.ndarray
    """Vᵢ = (Σ⁻¹ + BᵢᵀBᵢ / σ²)⁻¹, as basis × basis × subjects."""


def fit_mixed_model(
    subject: np.ndarray,
    basis: np.ndarray,
    y: np.ndarray,
    start: MixedModel,
    deviance_to_beat: float = np.inf,
    most_rounds: int = _MOST_ROUNDS,
    tolerance: float = _TOLERANCE,
) -> tuple[MixedModel, float]:
    """The model that EM reaches from ``start``, and its deviance.

    ``subject``, ``basis`` and ``y`` have a row for each visit, and subjects are numbered from 0 without gaps.
    EM gives up early if it is clearly not going to get below ``deviance_to_beat``.
    """
    n_subjects = subject.max() + 1
    products = CrossProducts.of(subject, basis, y, n_subjects)
    model = start
    earlier_deviance = np.inf
    for rounds_done in range(most_rounds + 1):
        residuals = _Residuals.of(model.mean, products, y)
        posterior, deviance = _expectation_step(model, products.gram, residuals)
        gain = earlier_deviance - deviance
        is_hopeless = deviance - _MOST_GAINS_TO_COME * gain > deviance_to_beat
        if gain < tolerance * n_subjects or is_hopeless or rounds_done == most_rounds:
            break
        earlier_deviance = deviance
        model = _maximisation_step(model, posterior, products.gram, residuals)
    return model, deviance


def _expectation_step(model: MixedModel, gram: np.ndarray, residuals: _Residuals) -> tuple[_Posterior, float]:
    """The random effects' posterior, and the deviance: −2 log likelihood, without its constant N log 2π.

    Marginally yᵢ ~ N(Bᵢμ, BᵢΣBᵢᵀ + σ² I). By the matrix determinant lemma and Woodbury's identity, the deviance is

    sumᵢ log |Vᵢ⁻¹| + n log |Σ| + N log σ² + sumᵢ ‖rᵢ‖² / σ² − sumᵢ gᵢᵀVᵢgᵢ.
    """
    size, n_subjects = residuals.moment.shape
    # Sweeping turns each subject's [[V⁻¹, g], [gᵀ, 0]] into [[−V, Vg], [gᵀV, −gᵀVg]].
    bordered = np.zeros((size + 1, size + 1, n_subjects))
    bordered[:-1, :-1] = np.linalg.inv(model.covariance)[..., None] + gram / model.noise
    bordered[:-1, -1] = bordered[-1, :-1] = residuals.moment / model.noise
    log_determinant = _sweep(bordered, size)
    posterior = _Posterior(mean=bordered[-1, :-1], covariance=-bordered[:-1, :-1])

    log_determinant += n_subjects * np.linalg.slogdet(model.covariance).logabsdet
    log_determinant += residuals.n_visits * np.log(model.noise)
    explained_by_subjects = -bordered[-1, -1].sum()
    return posterior, float(log_determinant + residuals.squares / model.noise - explained_by_subjects)


def _sweep(matrices: np.ndarray, n_pivots: int) -> float:
    """Apply the sweep operator, in place, to the first pivots of symmetric matrices: rows × columns × subjects.

    Returns the sum of the log determinants of the blocks that were swept. On matrices this small, it is several times
    as fast as a call to LAPACK for each subject.
    """
    pivots = np.empty((n_pivots, matrices.shape[-1]))
    for j in range(n_pivots):
        pivots[j] = matrices[j, j]
        scaled_row = matrices[j] / pivots[j]
        matrices -= matrices[j, :, None] * scaled_row
        scaled_row[j] = -1 / pivots[j]
        matrices[j] = matrices[:, j] = scaled_row
    return float(np.log(pivots).sum())


def _maximisation_step(model: MixedModel, posterior: _Posterior, gram: np.ndarray, residuals: _Residuals) -> MixedModel:
    """The parameters that maximise the expected log likelihood of the expanded model.

    That model has cᵢ = μ + W zᵢ, where zᵢ is bᵢ followed by a 1. Plain EM keeps W = [I, 0], and here it is fitted too:

    μ becomes μ + W mean(z),    Σ becomes W cov(z) Wᵀ,    σ² becomes sumᵢ E ‖rᵢ − BᵢW zᵢ‖² / N.
    """
    size, n_subjects = posterior.mean.shape
    effects = np.vstack([posterior.mean, np.ones(n_subjects)])  # E[zᵢ], as (basis + 1) × subjects
    second_moments = effects[:, None] * effects  # E[zᵢzᵢᵀ]
    second_moments[:-1, :-1] += posterior.covariance
    expansion, residual_squares = _fit_expansion(effects, second_moments, gram, residuals)

    mean_effect = effects.mean(axis=1)
    spread = second_moments.mean(axis=2) - np.outer(mean_effect, mean_effect)
    covariance = expansion @ spread @ expansion.T
    return MixedModel(
        mean=model.mean + expansion @ mean_effect,
        covariance=(covariance + covariance.T) / 2 + LEAST_VARIANCE * np.eye(size),
        noise=max(residual_squares / residuals.n_visits, LEAST_VARIANCE),
    )


def _fit_expansion(
    effects: np.ndarray, second_moments: np.ndarray, gram: np.ndarray, residuals: _Residuals
) -> tuple[np.ndarray, float]:
    """W by damped least squares, and the expected sum of squares that it leaves.

    With W's rows laid end to end as w, the normal equations are sumᵢ (BᵢᵀBᵢ ⊗ E[zᵢzᵢᵀ]) w = sumᵢ Bᵢᵀrᵢ ⊗ E[zᵢ].
    """
    size = len(gram)
    left_side = _sum_of_kronecker_products(gram, second_moments)
    right_side = (residuals.moment @ effects.T).ravel()

    # Without a pull towards plain EM, a basis function that the visits barely reach would get wild coefficients.
    mean_weight = np.trace(gram).mean() / size
    pull = _sum_of_kronecker_products(np.eye(size)[..., None], second_moments.sum(axis=2, keepdims=True))
    plain = np.eye(size, size + 1).ravel()
    w = plain + np.linalg.solve(left_side + _DAMPING * mean_weight * pull, right_side - left_side @ plain)

    residual_squares = residuals.squares - 2 * w @ right_side + w @ left_side @ w
    return w.reshape(size, size + 1), float(residual_squares)


def _sum_of_kronecker_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """sumᵢ leftᵢ ⊗ rightᵢ, for square matrices that are given as rows × columns × subjects."""
    p, q = len(left), len(right)
    products = left.reshape(p * p, -1) @ right.reshape(q * q, -1).T
    return products.reshape(p, p, q, q).transpose(0, 2, 1, 3).reshape(p * q, p * q)

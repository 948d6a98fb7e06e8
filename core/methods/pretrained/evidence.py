"""The *evidence*, or marginal likelihood, of many ridge regressions on the same features.

The model is y = a + Xβ + ε, where subject i's noise has the variance σ² / wᵢ. A *scaling* s and a *penalty* λ give the
prior βⱼ ~ N(0, σ² sⱼ² / λ). One eigendecomposition for each scaling serves every penalty and every outcome.
"""

from dataclasses import dataclass

import numpy as np

PENALTIES = np.logspace(-3, 4, 15)
_LEAST_SQUARES = 1e-12
"""The lower limit on a residual sum of squares, as a share of the outcome's own."""


@dataclass(frozen=True, eq=False)
class Spectra:
    """The eigenvalues and eigenvectors of the scaled features' cross products, for each scaling."""

    eigenvalues: np.ndarray
    """Scalings × directions."""
    directions: np.ndarray
    """Scalings × features × directions: the eigenvectors, with their rows multiplied by the scaling."""

    @classmethod
    def of(cls, gram: np.ndarray, scalings: np.ndarray) -> "Spectra":
        """The spectra of ``gram``, which is XᵀWX for centred features."""
        eigenvalues, vectors = np.linalg.eigh(scalings[:, :, None] * gram * scalings[:, None, :])
        return cls(eigenvalues.clip(min=0), scalings[:, :, None] * vectors)

    @property
    def shrinkage(self) -> np.ndarray:
        """Scalings × penalties × directions: 1 / (eigenvalue + penalty)."""
        return 1 / (self.eigenvalues[:, None, :] + PENALTIES[:, None])

    def log_evidence(self, moments: np.ndarray, squares: np.ndarray, freedom: int | None) -> np.ndarray:
        """Scalings × penalties × outcomes: each regression's log evidence, less that of a constant.

        ``moments`` is XᵀWy, as features × outcomes, and ``squares`` is yᵀWy for each centred outcome. σ² is unknown,
        with these degrees of ``freedom``, or else it is 1.
        """
        rotated = self.directions.swapaxes(1, 2) @ moments  # scalings × directions × outcomes
        explained = self.shrinkage @ rotated**2
        if freedom is None:
            gain = explained
        else:
            share_explained = explained / np.where(squares > 0, squares, 1)
            gain = -freedom * np.log(np.maximum(1 - share_explained, _LEAST_SQUARES))
        complexity = np.log1p(self.eigenvalues[:, None, :] / PENALTIES[:, None]).sum(axis=2, keepdims=True)
        return (gain - complexity) / 2

    def mean_inverse(self, probabilities: np.ndarray) -> np.ndarray:
        """Features × features: the mean of the regressions' (XᵀWX + λ / s²)⁻¹, by scalings × penalties of weights."""
        shrinkage = np.einsum("sp,spd->sd", probabilities, self.shrinkage)
        by_scaling = (self.directions * shrinkage[:, None, :]) @ self.directions.swapaxes(1, 2)
        return by_scaling.sum(axis=0)

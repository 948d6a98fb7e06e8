"""The kernel head: ridge or logistic regression with a Gaussian kernel, by Nyström's approximation.

Up to 300 training subjects, chosen at random, are *landmarks*. A subject is described by its kernel with each of
them, and a linear regression is fitted to that. If every subject is a landmark, this is exact kernel regression.
"""

import numpy as np
from scipy.spatial.distance import cdist

from ..cohort.outcomes import Target
from ..support.archive import Arrays
from .head import MOST_TUNING_SUBJECTS, HeadFit
from .linear_head import LinearHead, fit_linear, linear_scores, ridge_by_leave_one_out

_MOST_LANDMARKS = 300
_RELATIVE_LENGTHS = np.array([0.5, 1, 2, 4, 8])
"""The length scales that are tried, as multiples of the subjects' root mean square distance from their mean."""
_RIDGE_PENALTIES = np.logspace(-7, 2, 19)
_LOGISTIC_INVERSE_PENALTIES = np.logspace(-1, 4, 6)
_LEAST_RELATIVE_EIGENVALUE = 1e-10


class KernelHead(LinearHead):
    """A kernel regression.

    Its arrays are the ``length`` scale, the ``landmarks`` divided by it, and those of a linear head on their kernels.
    """

    added_columns = _MOST_LANDMARKS // 2

    def fit(self, x: np.ndarray, target: Target, seed: int) -> HeadFit:
        order = np.random.default_rng(seed).permutation(len(x))
        landmarks = x[order[:_MOST_LANDMARKS]]
        spread = np.sqrt(x.var(axis=0).sum()) or 1.0
        candidates = [_NystromFeatures(landmarks, length) for length in spread * _RELATIVE_LENGTHS]

        # Ridge regression chooses the length for classes too, on their indicators, since its leave-one-out is free.
        tuning = order[:MOST_TUNING_SUBJECTS]
        y = target.kind.perfect_outputs(target.values)
        features = min(candidates, key=lambda candidate: _leave_one_out_error(candidate(x[tuning]), y[tuning]))

        linear = fit_linear(features(x), target, _RIDGE_PENALTIES, _LOGISTIC_INVERSE_PENALTIES)
        arrays = {
            "length": np.array([features.length]),
            "landmarks": features.scaled_landmarks,
            "slopes": linear.arrays["slopes"] @ features.whitening.T,  # scores × landmarks
            "intercepts": linear.arrays["intercepts"],
        }
        return HeadFit(arrays, linear.held_out)

    def scores(self, arrays: Arrays, x: np.ndarray) -> np.ndarray:
        return linear_scores(arrays, _gaussian_kernel(x / arrays["length"], arrays["landmarks"]))


class _NystromFeatures:
    """Maps subjects to features whose inner products approximate the kernel with this length scale."""

    def __init__(self, landmarks: np.ndarray, length: float) -> None:
        self.length = length
        self.scaled_landmarks = landmarks / length
        eigenvalues, eigenvectors = np.linalg.eigh(_gaussian_kernel(self.scaled_landmarks, self.scaled_landmarks))
        is_kept = eigenvalues > _LEAST_RELATIVE_EIGENVALUE * eigenvalues[-1]
        self.whitening = eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])  # landmarks × features

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _gaussian_kernel(x / self.length, self.scaled_landmarks) @ self.whitening


def _gaussian_kernel(x: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Subjects × landmarks, with a length scale of 1."""
    return np.exp(-0.5 * cdist(x, landmarks, "sqeuclidean"))


def _leave_one_out_error(features: np.ndarray, y: np.ndarray) -> float:
    """The mean squared leave-one-out error of the best ridge regression."""
    _, absolute_errors = ridge_by_leave_one_out(features, y, _RIDGE_PENALTIES)
    return float(np.mean(absolute_errors**2))

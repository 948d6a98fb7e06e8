"""E[outcome | what was observed] under the true model. Its error is the Bayes floor."""

import numpy as np
from scipy.special import expit

from . import cases
from .sparsity import GAMMA

_COVARIANCE = cases.BASIS.T @ (cases.VARIANCES[:, None] * cases.BASIS)
_CROSS = _COVARIANCE @ cases.FUNCTIONALS
_THIRD_VARIANCE = cases.FUNCTIONALS[:, 2] @ _CROSS[:, 2]
# The curves have rank 50, so more noise-free visits than that have a singular covariance.
_JITTER = 1e-10
_CHUNK = 500


def bayes_prediction(
    case: str, mechanism: str, noise: float, measured: np.ndarray, seen: np.ndarray, possible: np.ndarray
) -> np.ndarray:
    """``measured`` and the mask ``seen`` are subjects × times. Visits could fall on the ``possible`` times.

    Only cluster sampling makes the visit pattern evidence. Dropout depends on values that were observed,
    so it is ignorable.
    """
    counts = seen.sum(axis=1)
    prediction = np.empty(len(seen))
    for visits in np.unique(counts):
        subjects = np.flatnonzero(counts == visits)
        for chunk in np.split(subjects, np.arange(_CHUNK, len(subjects), _CHUNK)):
            at = np.nonzero(seen[chunk])[1].reshape(len(chunk), visits)
            values = np.take_along_axis(measured[chunk], at, axis=1)
            prediction[chunk], log_likelihood = _condition(case, 1.0, noise, at, values)
            if case == "III":
                other, other_log_likelihood = _condition(case, -1.0, noise, at, values)
                log_odds = log_likelihood - other_log_likelihood
                if mechanism == "cluster":
                    log_odds += _pattern_log_odds(at, possible)
                prediction[chunk] = other + expit(log_odds) * (prediction[chunk] - other)
    return prediction


def _condition(
    case: str, sign: float, noise: float, at: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian conditioning within one group: E[Y], and the log likelihood up to a shared constant."""
    covariance = _COVARIANCE[at[:, :, None], at[:, None, :]] + max(noise**2, _JITTER) * np.eye(at.shape[1])
    residual = values - cases.mean_curve(case, np.array([sign]))[0][at]
    cross = _CROSS[at]
    solved = np.linalg.solve(covariance, np.stack([residual, cross[:, :, 2]], axis=2))
    integrals = np.einsum("svf,sv->sf", cross, solved[:, :, 0])
    third_variance = _THIRD_VARIANCE - np.sum(cross[:, :, 2] * solved[:, :, 1], axis=1)
    expected = cases.expected_outcome(case, np.full(len(at), sign), integrals, third_variance)
    return expected, -0.5 * np.sum(residual * solved[:, :, 0], axis=1)


def _pattern_log_odds(at: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """log P(visit times | group 1) / P(visit times | group 2).

    Weighted draws without replacement make the number of late visits Wallenius-distributed, and given
    that number every pattern is equally likely in both groups.
    """
    from scipy.stats import nchypergeom_wallenius  # slow to import, and needed by this case alone

    is_late = cases.TIMES >= 0.5
    late, subject = np.unique(is_late[at].sum(axis=1), return_inverse=True)
    urn = len(possible), is_late[possible].sum()
    first, second = (
        np.log(np.maximum(nchypergeom_wallenius.pmf(late, *urn, at.shape[1], odds), 1e-300))
        for odds in (1 + GAMMA, 1 / (1 + GAMMA))
    )
    return (first - second)[subject]

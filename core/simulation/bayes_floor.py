"""E[outcome | what was observed] under the true model. Its error is the Bayes floor."""

import numpy as np
from scipy.special import expit

from . import cases
from .prevalence import chance_above
from .sparsity import GAMMA

_COVARIANCE = cases.BASIS.T @ (cases.VARIANCES[:, None] * cases.BASIS)
_CROSS = _COVARIANCE @ cases.FUNCTIONALS
_PRIOR = cases.FUNCTIONALS.T @ _CROSS
# The curves have rank 50, so more noise-free visits than that have a singular covariance.
_JITTER = 1e-10
_CHUNK = 500


def bayes_prediction(
    case: str,
    mechanism: str,
    noise: float,
    measured: np.ndarray,
    seen: np.ndarray,
    possible: np.ndarray,
    cut: float | None = None,
) -> np.ndarray:
    """``measured`` and the mask ``seen`` are subjects × times. Visits could fall on the ``possible`` times.

    With a ``cut``, the outcome is whether Y exceeds it, and so its expectation is a probability.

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
            prediction[chunk], log_likelihood = _condition(case, 1.0, noise, at, values, cut)
            if case == "III":
                other, other_log_likelihood = _condition(case, -1.0, noise, at, values, cut)
                log_odds = log_likelihood - other_log_likelihood
                if mechanism == "cluster":
                    log_odds += _pattern_log_odds(at, possible)
                prediction[chunk] = other + expit(log_odds) * (prediction[chunk] - other)
    return prediction


def _condition(
    case: str, sign: float, noise: float, at: np.ndarray, values: np.ndarray, cut: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian conditioning within one group: E[Y], and the log likelihood up to a shared constant."""
    covariance = _COVARIANCE[at[:, :, None], at[:, None, :]] + max(noise**2, _JITTER) * np.eye(at.shape[1])
    residual = values - cases.mean_curve(case, np.array([sign]))[0][at]
    cross = _CROSS[at]
    solved = np.linalg.solve(covariance, np.concatenate([residual[:, :, None], cross], axis=2))
    integrals = np.einsum("svf,sv->sf", cross, solved[:, :, 0])
    remaining = _PRIOR - cross.transpose(0, 2, 1) @ solved[:, :, 1:]
    if cut is None:
        expected = cases.expected_outcome(case, np.full(len(at), sign), integrals, remaining[:, 2, 2])
    else:
        expected = chance_above(case, sign, integrals, remaining, cut)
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

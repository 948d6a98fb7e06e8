"""The Bayes prediction: E[outcome | what was observed] under the true model, which ``cases`` defines.

No method can predict better, so its error is called the Bayes floor. Within a group, a subject's measurements and the
three integrals that decide the outcome are jointly normal, so the prediction comes from Gaussian conditioning.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from . import cases
from .sparsity import GAMMA, is_late

_CURVE_COVARIANCE = cases.BASIS.T @ (cases.VARIANCES[:, None] * cases.BASIS)  # times × times
_CROSS_COVARIANCE = _CURVE_COVARIANCE @ cases.FUNCTIONALS  # times × 3: of the curve with its integrals
_INTEGRAL_COVARIANCE = cases.FUNCTIONALS.T @ _CROSS_COVARIANCE  # 3 × 3
_LEAST_NOISE_VARIANCE = 1e-10
"""The lower limit on the noise variance. The curves have rank 50, so more noise-free visits than that
would have a singular covariance."""
_LEAST_PROBABILITY = 1e-300
"""The lower limit on a probability, which keeps the logarithm of an impossible visit pattern finite."""
_BATCH_SIZE = 500
"""The number of subjects that are solved together. Each takes a matrix of visits × visits."""


Expectation = Callable[[str, float, np.ndarray, np.ndarray], np.ndarray]
"""Each subject's expected outcome, from the case, the group's sign, and the integrals' mean and covariance."""


def expected_number(case: str, sign: float, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The ``Expectation`` of the numeric outcome."""
    return cases.expected_outcome(case, np.full(len(mean), sign), mean, third_variance=covariance[:, 2, 2])


class _Posterior(NamedTuple):
    """What each subject's measurements say, supposing that the subject is in one given group."""

    expected_outcome: np.ndarray
    log_likelihood: np.ndarray
    """The log likelihood of the measurements, up to a constant that the groups share."""


def bayes_prediction(
    case: str,
    mechanism: str,
    noise: float,
    measured: np.ndarray,
    seen: np.ndarray,
    possible: np.ndarray,
    expectation: Expectation = expected_number,
) -> np.ndarray:
    """Each subject's expected outcome, given the measurements that were seen.

    ``measured`` and the mask ``seen`` are subjects × times. ``possible`` has the indices of the times on which a visit
    could fall. For a class or an event, the ``expectation`` is a probability.

    The visit times carry information only under cluster sampling. Dropout depends on values that were observed,
    so it is ignorable.
    """
    prediction = np.empty(len(seen))
    for subjects, visit_count in _batches(seen.sum(axis=1)):
        time_index = np.nonzero(seen[subjects])[1].reshape(len(subjects), visit_count)
        values = np.take_along_axis(measured[subjects], time_index, axis=1)  # subjects × visits
        group1 = _posterior(case, noise, time_index, values, expectation, sign=1.0)
        if case != "III":  # The group has no bearing on the curve or the outcome.
            prediction[subjects] = group1.expected_outcome
            continue

        group2 = _posterior(case, noise, time_index, values, expectation, sign=-1.0)
        log_odds = group1.log_likelihood - group2.log_likelihood
        if mechanism == "cluster":
            log_odds += _pattern_log_odds(time_index, possible)
        chance_of_group1 = expit(log_odds)
        difference = group1.expected_outcome - group2.expected_outcome
        prediction[subjects] = group2.expected_outcome + chance_of_group1 * difference
    return prediction


def _batches(visit_counts: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Batches of subjects who have the same number of visits, so that their matrices stack; and that number."""
    for visit_count in np.unique(visit_counts):
        subjects = np.flatnonzero(visit_counts == visit_count)
        for start in range(0, len(subjects), _BATCH_SIZE):
            yield subjects[start : start + _BATCH_SIZE], visit_count


def _posterior(
    case: str, noise: float, time_index: np.ndarray, values: np.ndarray, expectation: Expectation, *, sign: float
) -> _Posterior:
    """Gaussian conditioning within the group of this sign. ``time_index`` and ``values`` are subjects × visits."""
    group_mean = cases.mean_curve(case, np.array([sign]))[0]
    residual = values - group_mean[time_index]
    condition = _conditioned_together if (time_index == time_index[0]).all() else _conditioned_singly
    solved_residual, integral_covariance = condition(noise, time_index, residual)
    integral_mean = np.einsum("svf,sv->sf", _CROSS_COVARIANCE[time_index], solved_residual)  # subjects × 3

    expected = expectation(case, sign, integral_mean, integral_covariance)
    log_likelihood = -0.5 * np.sum(residual * solved_residual, axis=1)
    return _Posterior(expected, log_likelihood)


def _conditioned_singly(noise: float, time_index: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's residuals times the inverse of their covariance, and the integrals' covariance given them."""
    cross_covariance = _CROSS_COVARIANCE[time_index]  # subjects × visits × 3
    right_sides = np.concatenate([residual[:, :, None], cross_covariance], axis=2)  # one solve serves both
    solved = np.linalg.solve(_covariance_of_visits(noise, time_index), right_sides)
    return solved[:, :, 0], _INTEGRAL_COVARIANCE - cross_covariance.transpose(0, 2, 1) @ solved[:, :, 1:]


def _conditioned_together(noise: float, time_index: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What ``_conditioned_singly`` gives, from one matrix, for subjects who were all seen at the same times."""
    _, integral_covariance = _conditioned_singly(noise, time_index[:1], residual[:1])
    solved_residual = np.linalg.solve(_covariance_of_visits(noise, time_index[:1])[0], residual.T).T
    return solved_residual, integral_covariance.repeat(len(residual), axis=0)


def _covariance_of_visits(noise: float, time_index: np.ndarray) -> np.ndarray:
    """Subjects × visits × visits."""
    noise_variance = max(noise**2, _LEAST_NOISE_VARIANCE)
    curve_covariance = _CURVE_COVARIANCE[time_index[:, :, None], time_index[:, None, :]]
    return curve_covariance + noise_variance * np.eye(time_index.shape[1])


def _pattern_log_odds(time_index: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """Each subject's log P(visit times | group 1) / P(visit times | group 2), under cluster sampling.

    Weighted draws without replacement make the number of late visits Wallenius-distributed, and given
    that number every pattern is equally likely in both groups.
    """
    from scipy.stats import nchypergeom_wallenius  # slow to import, and needed by this case alone

    late_times = is_late(cases.TIMES)
    late_visits = late_times[time_index].sum(axis=1)
    # The distribution is slow to evaluate, and few counts occur.
    distinct_counts, count_of_subject = np.unique(late_visits, return_inverse=True)

    def log_chance(late_weight: float) -> np.ndarray:
        chance = nchypergeom_wallenius.pmf(
            distinct_counts, M=len(possible), n=late_times[possible].sum(), N=time_index.shape[1], odds=late_weight
        )
        return np.log(np.maximum(chance, _LEAST_PROBABILITY))

    log_odds = log_chance(1 + GAMMA) - log_chance(1 / (1 + GAMMA))
    return log_odds[count_of_subject]

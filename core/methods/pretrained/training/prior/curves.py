"""The true curves of a made-up cohort: a sum of random processes about a smooth mean.

Arrays of curves are subjects × times. The inputs' window is [0, 1], and the times after it are to be forecast.
"""

from dataclasses import dataclass

import numpy as np

from .draws import Draws

WINDOW = np.linspace(0, 1, 61)
"""The times at which a subject can have a visit."""
LATER_TIMES = 6
_JITTER = 1e-6
"""A variance that is added to a covariance's diagonal, so that it has a Cholesky factor."""


@dataclass(frozen=True, eq=False)
class Curves:
    """A cohort's curves at the times of ``WINDOW``, and then at ``LATER_TIMES`` more."""

    values: np.ndarray
    """Subjects × times. Within the window, the sd about the mean curve is about 1."""
    group: np.ndarray
    """Each subject's hidden group, from 0. Most cohorts have just one."""


def draw_curves(n: int, draw: Draws) -> Curves:
    """The curves of ``n`` subjects."""
    horizon = draw.scale(0.15, 1.6)
    times = np.concatenate([WINDOW, 1 + horizon * np.arange(1, LATER_TIMES + 1) / LATER_TIMES])

    deviations = _deviations(n, times, draw)
    if draw.chance(0.3):  # the spread grows or shrinks with time
        deviations *= np.exp(draw.normal(0.5, 0.7) * times.clip(max=1.5))
    deviations /= deviations[:, : len(WINDOW)].std()

    group = np.zeros(n, dtype=np.int64)
    if draw.chance(0.3):
        n_groups = int(draw.integers(2, 5))
        group = draw.choice(n_groups, size=n, p=draw.dirichlet(np.full(n_groups, 3.0)))
        group_means = draw.scale(0.3, 2) * smooth_functions(n_groups, times, draw)
        deviations += group_means[group] - group_means[group].mean(axis=0)
        deviations /= deviations[:, : len(WINDOW)].std()

    trend = draw.normal() * (times - 0.5)
    mean = draw.scale(0.05, 2.5) * (trend + 0.5 * smooth_functions(1, times, draw))
    return Curves(mean + deviations, group)


def smooth_functions(count: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """Functions × times: sums of random waves, which have a variance of 1 and share a random smoothness."""
    n_waves = 8
    frequencies = draw.normal(size=(count, n_waves, 1)) / draw.scale(0.1, 1)
    phases = draw.uniform(0, 2 * np.pi, size=(count, n_waves, 1))
    return np.cos(frequencies * times + phases).sum(axis=1) * np.sqrt(2 / n_waves)


def _deviations(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """The sum of a random choice of processes, each at a random scale."""
    # Each process, the chance that a cohort has it, and the range of its scale.
    processes = [
        (_levels, 0.8, (0.3, 6)),
        (_slopes, 0.55, (0.2, 3)),
        (_random_walks, 0.45, (0.2, 2)),
        (_drifting_slopes, 0.25, (0.3, 3)),
        (_stationary, 0.65, (0.15, 2)),
        (_stationary, 0.25, (0.15, 1.5)),
        (_few_shapes, 0.25, (0.3, 3)),
        (_jumps, 0.1, (0.3, 3)),
        (_peaks, 0.1, (1, 8)),
    ]
    chosen = [(process, scales) for process, chance, scales in processes if draw.chance(chance)]
    if not chosen:
        chosen = [(_stationary, (1, 1))]

    total = np.zeros((n, len(times)))
    for process, scales in chosen:
        part = draw.scale(*scales) * process(n, times, draw)
        if draw.chance(0.3):  # subjects have scales of their own, which makes the tails heavy
            part *= draw.lognormal(0, draw.uniform(0.2, 0.8), size=(n, 1))
        total += part
    return total - total.mean(axis=0)


def _coefficients(n: int, draw: Draws) -> np.ndarray:
    """Subjects × 1 of random effects. They are normal, or skewed."""
    if draw.chance(0.7):
        return draw.normal(size=(n, 1))
    shape = draw.scale(1, 8)
    return draw.choice([-1, 1]) * (draw.gamma(shape, size=(n, 1)) - shape) / np.sqrt(shape)


def _levels(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    return _coefficients(n, draw) * np.ones_like(times)


def _slopes(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """Lines that all cross at one time. That time sets the correlation between level and slope."""
    return _coefficients(n, draw) * (times - draw.uniform(-0.5, 1))


def _random_walks(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    steps = np.diff(times, prepend=0)
    return np.cumsum(np.sqrt(steps) * draw.normal(size=(n, len(times))), axis=1)


def _drifting_slopes(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """The integrals of a stationary process: trends that last for a while."""
    steps = np.diff(times, prepend=0)
    return np.cumsum(steps * _stationary(n, times, draw), axis=1)


def _stationary(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """A Gaussian process, whose correlation is exponential, Matérn, Gaussian or a damped cosine."""
    lag = np.abs(times[:, None] - times) / draw.scale(0.03, 3)
    match draw.one_of({"exponential": 0.4, "matern": 0.25, "gaussian": 0.25, "cosine": 0.1}):
        case "exponential":
            correlation = np.exp(-lag)
        case "matern":
            correlation = (1 + lag) * np.exp(-lag)
        case "gaussian":
            correlation = np.exp(-(lag**2) / 2)
        case _:
            correlation = np.exp(-lag) * np.cos(draw.uniform(1, 6) * lag)
    root = np.linalg.cholesky(correlation + _JITTER * np.eye(len(times)))
    return draw.normal(size=(n, len(times))) @ root.T


def _few_shapes(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """Mixtures of up to five smooth shapes, of falling importance."""
    n_shapes = int(draw.integers(1, 6))
    sizes = draw.uniform(0.3, 1) ** np.arange(n_shapes)
    return (sizes * draw.normal(size=(n, n_shapes))) @ smooth_functions(n_shapes, times, draw)


def _jumps(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """A lasting change at a random time, which for many subjects is after the last."""
    onset = draw.exponential(draw.scale(0.7, 5), size=(n, 1))
    return (draw.normal() + draw.normal(size=(n, 1))) * (times > onset)


def _peaks(n: int, times: np.ndarray, draw: Draws) -> np.ndarray:
    """One peak, of random time and height."""
    peak_time = draw.normal(draw.uniform(0.2, 0.9), draw.uniform(0.05, 0.3), size=(n, 1))
    height = draw.lognormal(0, draw.uniform(0.1, 0.6), size=(n, 1))
    return height * np.exp(-(((times - peak_time) / draw.scale(0.08, 0.5)) ** 2))

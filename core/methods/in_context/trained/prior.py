"""The broad prior of the shipped transformers: functions, designs and noise as varied as real data's."""

import numpy as np

from ..problems import NOISE_LAWS, Prompt, directions, jumps, waves

SIZES = (16, 1024)
REACH = 0.05
"""How far queries go beyond the examples' range, as a share of it."""


def draw_size(rng: np.random.Generator) -> int:
    return round(_log_uniform(rng, *SIZES))


def standardisation(y: np.ndarray) -> tuple[float, float]:
    """The centre and scale of y. Linear attention is cubic in its input, so no outlier may lie past 4."""
    centre = float(y.mean())
    return centre, float(max(y.std(), np.abs(y - centre).max() / 4)) or 1.0


def broad_prompt(rng: np.random.Generator, d: int, n: int, queries: int) -> Prompt:
    """Scaled as the estimators scale data. The target is the function itself: same minimiser, less noise."""
    x = np.stack([_design(rng, n + queries) for _ in range(d)], axis=1)
    if d > 1 and rng.random() < 0.25:
        x[:, 1] += rng.uniform(-2, 2) * x[:, 0]
    low, span = x[:n].min(axis=0), np.ptp(x[:n], axis=0)
    x = (x - low) / np.where(span > 0, span, 1)
    # Curves are also drawn between and just beyond the data, so some queries ignore the design.
    x[n : n + queries // 4] = rng.uniform(-REACH, 1 + REACH, (queries // 4, d))
    x = x.clip(-REACH, 1 + REACH)

    truth = _function(rng, x)
    noise = _log_uniform(rng, 0.05, 2.0) * list(NOISE_LAWS.values())[rng.choice(3, p=[0.15, 0.65, 0.2])](rng, n)
    if rng.random() < 0.35:
        noise *= np.exp(0.6 * _smooth(rng, x[:n], 0.4))
    y = truth[:n] + noise
    centre, scale = standardisation(y)
    # No method could foresee a value far outside those it has seen, and it would swamp the loss.
    target = ((truth[n:] - centre) / scale).clip(-5, 5)
    return Prompt(x[:n], (y - centre) / scale, x[n:], target, target)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _design(rng: np.random.Generator, count: int) -> np.ndarray:
    kind = rng.random()
    if kind < 0.45:
        x = rng.random(count)
    elif kind < 0.75:
        x = rng.beta(_log_uniform(rng, 0.6, 5), _log_uniform(rng, 0.6, 5), count)
    elif kind < 0.85:
        x = rng.lognormal(0, rng.uniform(0.3, 1.2), count) * rng.choice([-1, 1])
    else:
        centres = rng.random(rng.integers(2, 5))
        x = rng.choice(centres, count) + rng.normal(0, rng.uniform(0.03, 0.15), count)
    x = (x - x.min()) / np.ptp(x)
    if rng.random() < 0.2:
        levels = round(_log_uniform(rng, 1, 40))
        x = np.rint(x * levels) / levels
    return x


def _smooth(rng: np.random.Generator, x: np.ndarray, length: float | np.ndarray, roughness: float = 50) -> np.ndarray:
    """Of variance about 1, with a Matérn spectrum of ``roughness`` degrees of freedom."""
    frequencies = rng.normal(size=(16, x.shape[1])) / np.sqrt(rng.chisquare(roughness, (16, 1)) / roughness) / length
    return waves(rng, frequencies, rng.normal(size=16) * np.sqrt(2 / 16))(x)


def _function(rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
    """Values at x, of variance 1."""
    d, kind = x.shape[1], rng.random()
    length = _log_uniform(rng, 0.04 if d == 1 else 0.1, 1.0) * np.exp(0.4 * (d - 1) * rng.normal(size=d))
    if kind < 0.1:
        f = jumps(rng, d)(x) + 0.1 * _smooth(rng, x, 0.4)
    elif kind < 0.2:
        f = waves(rng, _log_uniform(rng, 3, 36 if d == 1 else 16) * directions(rng, 1, d), np.ones(1))(x)
    else:
        f = _smooth(rng, x, length, rng.choice([3, 5, 50]))
    if rng.random() < 0.25:  # active in one region and flat elsewhere
        f = f * np.exp(-0.5 * np.sum((x - rng.random(d)) ** 2, axis=1) / rng.uniform(0.1, 0.4) ** 2)
    f = _unit(f)
    if rng.random() < 0.3:
        f = _unit(f + rng.normal(0, 4, d) @ x.T)
    shape = rng.random()
    if shape < 0.25:
        f = np.exp(0.8 * f.clip(-3, 3)) if shape < 0.1 else np.tanh(1.5 * f) if shape < 0.18 else np.maximum(f, 0)
    return rng.choice([-1, 1]) * _unit(f)


def _unit(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)

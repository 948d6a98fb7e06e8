"""The broad prior, on which the shipped transformers are trained: prompts as varied as real data.

A ``Problem`` has one family of functions, a uniform design and one level of noise. Here ``broad_prompt`` draws all
three anew for each prompt. The numbers below are the prior's definition: the chance of each case, and its ranges.
"""

import numpy as np

from ..problems import NOISE_LAWS, Prompt, draw_jumps, random_directions, sum_of_waves

SIZES = (16, 1024)
"""The minimum and the maximum number of examples in a prompt."""
REACH = 0.05
"""The distance by which queries may lie outside the examples' range, as a share of that range."""
BROAD_BOUND = 5.0
"""The absolute value at which standardised targets, and estimates of them, are truncated."""

_LARGEST_STANDARDISED_Y = 4
_NOISE_LAW_CHANCES = {"uniform": 0.15, "normal": 0.65, "heavy-tailed": 0.2}
_WAVES = 16
"""The number of random Fourier features in a smooth function."""


def draw_size(rng: np.random.Generator) -> int:
    """Draw the number of examples in a prompt."""
    min_n, max_n = SIZES
    return round(_log_uniform(rng, min_n, max_n))


def standardisation(y: np.ndarray) -> tuple[float, float]:
    """Return the centre and scale by which y is standardised. The scale of a constant y is 1.

    Linear attention is cubic in its input, so the scale is raised above the standard deviation if an outlier would
    otherwise have a standardised value beyond ±4.
    """
    centre = float(y.mean())
    farthest = np.abs(y - centre).max()
    scale = float(max(y.std(), farthest / _LARGEST_STANDARDISED_Y))
    if scale == 0:
        scale = 1.0
    return centre, scale


def broad_prompt(rng: np.random.Generator, d: int, n: int, queries: int) -> Prompt:
    """Draw a prompt of n examples, scaled as the estimators scale data.

    Its target is the function itself, which has the same minimiser as noisy responses, and less noise.
    """
    x = _draw_design(rng, d, n, queries)  # (n + queries) × d
    truth = _draw_function(rng, x)
    y = truth[:n] + _draw_noise(rng, x[:n])
    centre, scale = standardisation(y)
    # No method could foresee a value far outside those it has seen, and it would swamp the loss.
    target = ((truth[n:] - centre) / scale).clip(-BROAD_BOUND, BROAD_BOUND)
    return Prompt(x=x[:n], y=(y - centre) / scale, queries=x[n:], truth=target, target=target)


def _draw_design(rng: np.random.Generator, d: int, n: int, queries: int) -> np.ndarray:
    """Draw the covariates of n examples and then of the queries. The examples span [0, 1] in each."""
    x = np.stack([_draw_covariate(rng, n + queries) for _ in range(d)], axis=1)
    if d > 1 and rng.random() < 0.25:  # correlated covariates
        x[:, 1] += rng.uniform(-2, 2) * x[:, 0]

    low = x[:n].min(axis=0)
    span = np.ptp(x[:n], axis=0)
    x = (x - low) / np.where(span > 0, span, 1)

    # Curves are also drawn between and just beyond the data, so a quarter of the queries are uniform.
    n_uniform_queries = queries // 4
    x[n : n + n_uniform_queries] = rng.uniform(-REACH, 1 + REACH, (n_uniform_queries, d))
    return x.clip(-REACH, 1 + REACH)


def _draw_covariate(rng: np.random.Generator, count: int) -> np.ndarray:
    """Draw values in [0, 1] from a random law, which is uniform, beta, skewed or clustered, and may be rounded."""
    law = rng.random()
    if law < 0.45:
        x = rng.random(count)
    elif law < 0.75:
        a = _log_uniform(rng, 0.6, 5)
        b = _log_uniform(rng, 0.6, 5)
        x = rng.beta(a, b, count)
    elif law < 0.85:
        log_sd = rng.uniform(0.3, 1.2)
        right_skewed = rng.lognormal(0, log_sd, count)
        x = right_skewed * _random_sign(rng)
    else:
        clusters = rng.integers(2, 5)
        centres = rng.random(clusters)
        chosen_centres = rng.choice(centres, count)
        cluster_sd = rng.uniform(0.03, 0.15)
        x = chosen_centres + rng.normal(0, cluster_sd, count)

    x = (x - x.min()) / np.ptp(x)
    if rng.random() < 0.2:  # recorded on a coarse scale, with ties
        levels = round(_log_uniform(rng, 1, 40))
        x = np.rint(x * levels) / levels
    return x


def _draw_noise(rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
    """Draw an error at each point, with a random level and law."""
    sd = _log_uniform(rng, 0.05, 2.0)
    law = rng.choice(list(_NOISE_LAW_CHANCES), p=list(_NOISE_LAW_CHANCES.values()))
    noise = sd * NOISE_LAWS[law](rng, len(x))
    if rng.random() < 0.35:  # a variance that changes with x
        noise *= np.exp(0.6 * _draw_smooth(rng, x, length=0.4))
    return noise


def _draw_function(rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
    """Draw a regression function, and return its values at x, with mean 0 and variance 1."""
    d = x.shape[1]
    values = _draw_base_function(rng, x)
    if rng.random() < 0.25:  # active in one region and flat elsewhere
        centre = rng.random(d)
        radius = rng.uniform(0.1, 0.4)
        squared_distances = np.sum((x - centre) ** 2, axis=1)
        values = values * np.exp(-0.5 * squared_distances / radius**2)
    values = _standardised(values)

    if rng.random() < 0.3:  # on top of a linear trend
        slopes = rng.normal(0, 4, d)
        values = _standardised(values + slopes @ x.T)

    link = rng.random()
    if link < 0.1:  # skewed
        values = np.exp(0.8 * values.clip(-3, 3))
    elif link < 0.18:  # saturating at both ends
        values = np.tanh(1.5 * values)
    elif link < 0.25:  # with a floor
        values = np.maximum(values, 0)
    return _random_sign(rng) * _standardised(values)


def _draw_base_function(rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
    """Draw jumps, a single wave or, most often, a Gaussian process, and return its values at x."""
    d = x.shape[1]
    family = rng.random()
    # The length scale is drawn whatever the family. With two covariates, it differs between them.
    shortest_length = 0.04 if d == 1 else 0.1
    typical_length = _log_uniform(rng, shortest_length, 1.0)
    lengths = typical_length * np.exp(0.4 * (d - 1) * rng.normal(size=d))

    if family < 0.1:
        jumps = draw_jumps(rng, d)
        return jumps(x) + 0.1 * _draw_smooth(rng, x, length=0.4)
    if family < 0.2:
        highest_frequency = 36 if d == 1 else 16
        frequency = _log_uniform(rng, 3, highest_frequency)
        wave = sum_of_waves(rng, frequencies=frequency * random_directions(rng, 1, d), amplitudes=np.ones(1))
        return wave(x)
    return _draw_smooth(rng, x, lengths, degrees_of_freedom=rng.choice([3, 5, 50]))


def _draw_smooth(
    rng: np.random.Generator, x: np.ndarray, length: float | np.ndarray, degrees_of_freedom: float = 50
) -> np.ndarray:
    """Draw from a Matérn process of variance about 1 and this length scale, and return its values at x.

    Its frequencies follow a t distribution. The fewer the degrees of freedom, the rougher the function.
    """
    normal = rng.normal(size=(_WAVES, x.shape[1]))
    chi_squared = rng.chisquare(degrees_of_freedom, (_WAVES, 1))
    frequencies = normal / np.sqrt(chi_squared / degrees_of_freedom) / length
    amplitudes = rng.normal(size=_WAVES) * np.sqrt(2 / _WAVES)
    function = sum_of_waves(rng, frequencies, amplitudes)
    return function(x)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _random_sign(rng: np.random.Generator) -> int:
    return int(rng.choice([-1, 1]))


def _standardised(values: np.ndarray) -> np.ndarray:
    """Return the values with mean 0 and, unless they are constant, variance 1."""
    centred = values - values.mean()
    sd = values.std()
    return centred / sd if sd > 0 else centred

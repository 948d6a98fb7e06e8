"""Random regression problems on [0, 1]ᵈ, as in the paper's section 2.1: a function, a design and noise.

A ``Problem`` names a family of random functions and a law of noise. Each ``Prompt`` drawn from it has a new function.
Transformers are trained on prompts, and all three estimators are scored on them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...support.errors import Range, check_choice

Function = Callable[[np.ndarray], np.ndarray]
"""A regression function: it takes points × d, and gives one value for each point."""

ALPHAS = Range(0.01, 3)
"""The values that the smoothness α may take."""
GP_SD = 0.35
"""The standard deviation of the Gaussian process at a point."""
GP_LENGTH = 0.15
"""The length scale of the Gaussian process."""

# The number of terms in a random function of each family: waves, random Fourier features and jumps.
_HOLDER_OCTAVES = 7
_GP_WAVES = 48
_JUMPS = 3


@dataclass(frozen=True)
class Prompt:
    """One simulated data set: n examples (x, y), and the queries at which the function is to be estimated."""

    x: np.ndarray
    """The examples' covariates, n × d."""
    y: np.ndarray
    """The examples' noisy responses."""
    queries: np.ndarray
    """The queries' covariates, queries × d."""
    truth: np.ndarray
    """The function at the queries."""
    target: np.ndarray
    """The training target at the queries: either noisy responses, or the function itself."""


def random_directions(rng: np.random.Generator, count: int, d: int) -> np.ndarray:
    """Draw unit vectors uniformly, as count × d."""
    normal = rng.normal(size=(count, d))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


def sum_of_waves(rng: np.random.Generator, frequencies: np.ndarray, amplitudes: np.ndarray) -> Function:
    """Return the function Σ a·cos(ω·x + φ), for frequencies ω (waves × d), amplitudes a and random phases φ."""
    phases = rng.uniform(0, 2 * np.pi, len(amplitudes))

    def function(x: np.ndarray) -> np.ndarray:
        angles = x @ frequencies.T + phases  # points × waves
        # Single precision is ample for a test function, and several times faster.
        return np.cos(angles, dtype=np.float32) @ amplitudes

    return function


def _draw_holder(rng: np.random.Generator, d: int, alpha: float) -> Function:
    """Draw a function of Hölder smoothness α, bounded by ½, as a sum of waves whose frequencies double in turn.

    Each wave is 2^α times weaker than the last, so the sum is no smoother than α at any bandwidth in use.
    """
    octaves = np.arange(_HOLDER_OCTAVES)
    strengths = 2.0 ** (-octaves * alpha)
    amplitudes = strengths / strengths.sum() / 2
    frequencies = 4 * np.pi * 2.0 ** octaves[:, None] * random_directions(rng, _HOLDER_OCTAVES, d)
    return sum_of_waves(rng, frequencies, amplitudes)


def _draw_gaussian_process(rng: np.random.Generator, d: int, _alpha: float) -> Function:
    """Draw from the Gaussian process with the squared-exponential kernel, by random Fourier features."""
    frequencies = rng.normal(size=(_GP_WAVES, d)) / GP_LENGTH
    amplitudes = rng.normal(size=_GP_WAVES) * GP_SD * np.sqrt(2 / _GP_WAVES)
    return sum_of_waves(rng, frequencies, amplitudes)


def draw_jumps(rng: np.random.Generator, d: int, _alpha: float = 0.0) -> Function:
    """Draw a piecewise constant function, bounded by 1, that jumps across each of a few random hyperplanes."""
    normals = random_directions(rng, _JUMPS, d)
    points_on_planes = rng.uniform(0.1, 0.9, (_JUMPS, d))
    heights = rng.uniform(0.1, 1 / _JUMPS, _JUMPS)
    offsets = np.sum(points_on_planes * normals, axis=1)

    def function(x: np.ndarray) -> np.ndarray:
        sides = np.sign(x @ normals.T - offsets)  # points × jumps
        return sides @ heights

    return function


@dataclass(frozen=True)
class Family:
    """A distribution of regression functions."""

    label: str
    draw: Callable[[np.random.Generator, int, float], Function]
    """The sampler of one function. It takes the generator, the dimension d and the smoothness α, and may ignore α."""
    bound: float
    """The paper's M: estimates are truncated to the range from −M to M."""


FAMILIES = {
    "holder": Family("Hölder, of smoothness α", _draw_holder, bound=0.5),
    "gp": Family("Gaussian process", _draw_gaussian_process, bound=4 * GP_SD),
    "jumps": Family("Jumps", draw_jumps, bound=1.0),
}

NOISE_LAWS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "uniform": lambda rng, n: rng.uniform(-np.sqrt(3), np.sqrt(3), n),
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy-tailed": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
}
"""The distributions of the noise, by name. Each draws n independent errors of mean 0 and variance 1."""


@dataclass(frozen=True)
class Problem:
    """A distribution of prompts, whose covariates are uniform on [0, 1]ᵈ."""

    d: int = 1
    family: str = "holder"
    """A key of ``FAMILIES``."""
    alpha: float = 2.0
    """The smoothness α of the Hölder family."""
    n: int = 64
    """The number of examples in a prompt."""
    noise: float = 0.2
    """The standard deviation of the errors."""
    noise_law: str = "uniform"
    """A key of ``NOISE_LAWS``."""

    def __post_init__(self) -> None:
        Range(1, 2, whole=True).check("The dimension d", self.d)
        check_choice("The function family", self.family, FAMILIES)
        ALPHAS.check("alpha", self.alpha)
        Range(2, 10_000, whole=True).check("The number of examples n", self.n)
        Range(0, 2).check("The noise", self.noise)
        check_choice("The noise law", self.noise_law, NOISE_LAWS)

    @property
    def bound(self) -> float:
        """The absolute value at which estimates of this family's functions are truncated."""
        return FAMILIES[self.family].bound

    def function(self, rng: np.random.Generator) -> Function:
        """Draw one regression function."""
        return FAMILIES[self.family].draw(rng, self.d, self.alpha)

    def errors(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draw the noise for this many responses."""
        return self.noise * NOISE_LAWS[self.noise_law](rng, count)

    def prompt(self, rng: np.random.Generator, queries: int, margin: float = 0.0) -> Prompt:
        """Draw a prompt with this many queries, each at least ``margin`` from the boundary."""
        n = self.n
        function = self.function(rng)
        example_x = rng.random((n, self.d))
        query_x = rng.uniform(margin, 1 - margin, (queries, self.d))
        truth = function(np.concatenate([example_x, query_x]))
        responses = truth + self.errors(rng, n + queries)
        return Prompt(x=example_x, y=responses[:n], queries=query_x, truth=truth[n:], target=responses[n:])

    def describe(self) -> str:
        """Name the problem in one line, for a run's title or a chart's."""
        family = FAMILIES[self.family].label.replace("α", f"{self.alpha:g}")
        return f"{family}, d = {self.d}, n = {self.n}, {self.noise_law} noise of sd {self.noise:g}"

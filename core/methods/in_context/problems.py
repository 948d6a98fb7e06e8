"""Random regression problems on [0, 1]ᵈ, as in section 2.1: a function, a design and noise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...support.errors import Range, check_choice

Function = Callable[[np.ndarray], np.ndarray]
"""From points × d to a value a point."""

ALPHAS = Range(0.01, 3)
GP_SD, GP_LENGTH = 0.35, 0.15


@dataclass(frozen=True)
class Prompt:
    x: np.ndarray
    y: np.ndarray
    queries: np.ndarray
    truth: np.ndarray
    """The function at the queries."""
    target: np.ndarray
    """What training compares the prediction with."""


def directions(rng: np.random.Generator, count: int, d: int) -> np.ndarray:
    normal = rng.normal(size=(count, d))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


def waves(rng: np.random.Generator, frequencies: np.ndarray, amplitudes: np.ndarray) -> Function:
    phases = rng.uniform(0, 2 * np.pi, len(amplitudes))
    # Single precision is ample for a test function, and several times faster.
    return lambda x: np.cos(x @ frequencies.T + phases, dtype=np.float32) @ amplitudes


def _holder(rng: np.random.Generator, d: int, alpha: float) -> Function:
    """Each octave is 2^α times weaker than the last, so the sum is no smoother than α at any bandwidth in use."""
    octave = np.arange(7)
    amplitudes = 2.0 ** (-octave * alpha)
    return waves(rng, 4 * np.pi * 2.0 ** octave[:, None] * directions(rng, 7, d), amplitudes / amplitudes.sum() / 2)


def _gaussian_process(rng: np.random.Generator, d: int, _: float) -> Function:
    """Random Fourier features of the squared-exponential kernel."""
    return waves(rng, rng.normal(size=(48, d)) / GP_LENGTH, rng.normal(size=48) * GP_SD * np.sqrt(2 / 48))


def jumps(rng: np.random.Generator, d: int, _: float = 0.0) -> Function:
    across, through = directions(rng, 3, d), rng.uniform(0.1, 0.9, (3, d))
    heights = rng.uniform(0.1, 1 / 3, 3)
    return lambda x: np.sign(x @ across.T - np.sum(through * across, axis=1)) @ heights


@dataclass(frozen=True)
class Family:
    label: str
    draw: Callable[[np.random.Generator, int, float], Function]
    bound: float
    """M, at which estimates are truncated."""


FAMILIES = {
    "holder": Family("Hölder, of smoothness α", _holder, 0.5),
    "gp": Family("Gaussian process", _gaussian_process, 4 * GP_SD),
    "jumps": Family("Jumps", jumps, 1.0),
}

NOISE_LAWS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "uniform": lambda rng, n: rng.uniform(-np.sqrt(3), np.sqrt(3), n),
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy-tailed": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
}
"""Each has variance 1."""


@dataclass(frozen=True)
class Problem:
    """A distribution of prompts, with a uniform design."""

    d: int = 1
    family: str = "holder"
    alpha: float = 2.0
    n: int = 64
    noise: float = 0.2
    noise_law: str = "uniform"

    def __post_init__(self) -> None:
        Range(1, 2, whole=True).check("The dimension d", self.d)
        check_choice("The function family", self.family, FAMILIES)
        ALPHAS.check("alpha", self.alpha)
        Range(2, 10_000, whole=True).check("The number of examples n", self.n)
        Range(0, 2).check("The noise", self.noise)
        check_choice("The noise law", self.noise_law, NOISE_LAWS)

    @property
    def bound(self) -> float:
        return FAMILIES[self.family].bound

    def function(self, rng: np.random.Generator) -> Function:
        return FAMILIES[self.family].draw(rng, self.d, self.alpha)

    def errors(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.noise * NOISE_LAWS[self.noise_law](rng, count)

    def prompt(self, rng: np.random.Generator, queries: int, margin: float = 0.0) -> Prompt:
        """Queries keep ``margin`` from the boundary."""
        function, n = self.function(rng), self.n
        x = np.concatenate([rng.random((n, self.d)), rng.uniform(margin, 1 - margin, (queries, self.d))])
        truth = function(x)
        y = truth + self.errors(rng, len(x))
        return Prompt(x[:n], y[:n], x[n:], truth[n:], y[n:])

    def describe(self) -> str:
        family = FAMILIES[self.family].label.replace("α", f"{self.alpha:g}")
        return f"{family}, d = {self.d}, n = {self.n}, {self.noise_law} noise of sd {self.noise:g}"

"""Attention between subjects: a Bayesian ridge regression, in which every prediction is a weighted sum of responses.

The regressions of ``evidence`` are averaged by their probabilities. That average is itself one ridge regression, with
the matrix M = mean of (XᵀWX + λ / s²)⁻¹ in place of the usual inverse. A new subject x is predicted by

    sumᵢ aᵢ(x) yᵢ,    where aᵢ(x) = wᵢ [1 / sum(w) + (xᵢ − x̄)ᵀ M (x − x̄)].

This is linear attention, with the training subjects as keys and their responses as values. The aᵢ sum to 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from .evidence import Spectra

_ROWS_AT_ONCE = 10_000
_MOST_LEVERAGE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Prompt:
    """The training subjects, as the regression sees them."""

    x: np.ndarray
    """Subjects × columns."""
    responses: np.ndarray
    weights: np.ndarray
    """w: how precise each subject's response is."""
    noise_is_known: bool
    """Whether a response's variance is exactly 1 / w. Otherwise it is only in proportion to that."""

    @cached_property
    def centre(self) -> np.ndarray:
        """x̄, the weighted mean of each column."""
        return self.weights @ self.x / self.weights.sum()

    @cached_property
    def mean_response(self) -> float:
        return float(np.average(self.responses, weights=self.weights))

    @cached_property
    def gram(self) -> np.ndarray:
        """XᵀWX, for centred columns."""
        gram = np.zeros((len(self.centre), len(self.centre)))
        for rows in self.batches():
            whitened = np.sqrt(self.weights[rows, None]) * (self.x[rows] - self.centre)
            gram += whitened.T @ whitened
        return gram

    @cached_property
    def moments(self) -> np.ndarray:
        """XᵀWy, for centred responses."""
        return (self.weights * (self.responses - self.mean_response)) @ self.x

    @property
    def squares(self) -> float:
        """yᵀWy, for centred responses."""
        return float(self.weights @ (self.responses - self.mean_response) ** 2)

    @property
    def freedom(self) -> int | None:
        """The degrees of freedom with which the noise is estimated, or None if it is known."""
        return None if self.noise_is_known else len(self.x) - 1

    def log_evidence(self, spectra: Spectra) -> np.ndarray:
        """Scalings × penalties: the log evidence of each regression, against that of a constant."""
        return spectra.log_evidence(self.moments[:, None], np.array([self.squares]), self.freedom)[:, :, 0]

    def batches(self) -> list[slice]:
        """The rows, a few at a time, so that no copy of a large table is made."""
        return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(self.x), _ROWS_AT_ONCE)]


@dataclass(frozen=True, eq=False)
class Ridge:
    """The averaged regression on a prompt."""

    prompt: Prompt
    probabilities: np.ndarray
    """Scalings × penalties: each regression's share in the average."""
    inverse: np.ndarray
    """M, as columns × columns."""

    @classmethod
    def fit(cls, prompt: Prompt, scalings: np.ndarray, probabilities: np.ndarray | None = None) -> "Ridge":
        """The average by these ``probabilities``, or else by the evidence."""
        spectra = Spectra.of(prompt.gram, scalings)
        if probabilities is None:
            probabilities = softmax(prompt.log_evidence(spectra))
        return cls(prompt, probabilities, spectra.mean_inverse(probabilities))

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The intercept, and then a slope for each column."""
        slopes = self.inverse @ self.prompt.moments
        return np.append(self.prompt.mean_response - self.prompt.centre @ slopes, slopes)

    def leave_one_out(self) -> np.ndarray:
        """What each training subject's prediction would be without it, at the same penalties."""
        prompt = self.prompt
        own_weights = np.empty(len(prompt.x))  # aᵢ(xᵢ), or leverage
        for rows in prompt.batches():
            centred = prompt.x[rows] - prompt.centre
            distances = np.sum(centred @ self.inverse * centred, axis=1)
            own_weights[rows] = prompt.weights[rows] * (1 / prompt.weights.sum() + distances)
        residuals = prompt.responses - linear_predictor(self.coefficients, prompt.x)
        return prompt.responses - residuals / (1 - own_weights.clip(max=_MOST_LEVERAGE))

    def attention(self, x: np.ndarray) -> np.ndarray:
        """New subjects × training subjects: the weights aᵢ(x), for the rows of ``x``."""
        prompt = self.prompt
        queries = (x - prompt.centre) @ self.inverse
        similarities = queries @ prompt.x.T - (queries @ prompt.centre)[:, None]
        return prompt.weights * (1 / prompt.weights.sum() + similarities)


def linear_predictor(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The intercept plus the slopes times each row of ``x``."""
    return coefficients[0] + x @ coefficients[1:]

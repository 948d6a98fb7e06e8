"""Training for rare classes, and getting back probabilities for the real prevalence."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ...cohort.outcomes.positive_class import has_rare_class
from .settings import IDATSettings

_BALANCE = 0.5
_TEMPERATURE_SD = 0.4
"""Of the prior on its logarithm. A validation set may hold only a handful of the rare class."""


@dataclass(frozen=True)
class Imbalance:
    """A batch draws the classes in the shares ``drawn``. The network's logits are free of any prior."""

    shares: np.ndarray
    drawn: np.ndarray
    is_adjusted: bool

    @classmethod
    def of(cls, codes: np.ndarray, settings: IDATSettings) -> "Imbalance | None":
        """None for plain training."""
        shares = np.bincount(codes) / len(codes)
        is_rare = has_rare_class(shares)
        balance = _BALANCE * is_rare if settings.balance is None else settings.balance
        if not (balance or (is_rare and settings.logit_adjustment)):
            return None
        return cls(shares, softmax((1 - balance) * np.log(shares)), settings.logit_adjustment)

    @property
    def in_training(self) -> np.ndarray:
        """Added to the logits in the loss: the logit adjustment of Menon and others (2021)."""
        return np.asarray(np.log(self.drawn) * self.is_adjusted)

    @property
    def in_use(self) -> np.ndarray:
        """Added to the logits for subjects who come in the real shares."""
        return np.asarray(self.in_training + np.log(self.shares / self.drawn))

    def draw(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """An epoch's subjects, shuffled. Those of one class come as evenly as their number allows."""
        sizes = np.diff(np.rint(np.cumsum(self.drawn) * len(codes)), prepend=0).astype(int)
        members = (rng.permutation(np.flatnonzero(codes == code)) for code in range(len(sizes)))
        return rng.permutation(np.concatenate([np.resize(own, size) for own, size in zip(members, sizes, strict=True)]))

    def calibration(self, logits: np.ndarray, held: np.ndarray, codes: np.ndarray) -> tuple[float, np.ndarray]:
        """A factor and offsets for the logits.

        Held-out logits and their codes choose the factor. With the offsets, mean probabilities are the real shares.
        """

        def offsets(factor: float) -> np.ndarray:
            found = self.in_use.copy()
            for _ in range(30):
                found += np.log(self.shares / softmax(factor * logits + found, axis=1).mean(axis=0))
            return found

        def loss(log_factor: float) -> float:
            factor = np.exp(log_factor)
            scores = log_softmax(factor * held + offsets(factor), axis=1)
            return float(0.5 * (log_factor / _TEMPERATURE_SD) ** 2 - scores[np.arange(len(held)), codes].sum())

        factor = float(np.exp(minimize_scalar(loss, bounds=(-2, 2), options={"xatol": 0.01}).x))
        return factor, offsets(factor)

"""Training for rare classes, and getting back probabilities for the real prevalence.

There are three remedies. *Balanced batches* draw a rare class more often than it occurs. *Logit adjustment* (Menon and
others, 2021) adds the log of the drawn shares to the logits in the loss, so that the network learns logits that are
free of any prior. After training, *calibration* rescales the logits to the real shares.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ...cohort.outcomes.positive_class import has_rare_class
from .settings import IDATSettings

_BALANCE_IF_RARE = 0.5
_LOG_FACTOR_SD = 0.4
"""The sd of the prior on the log of calibration's factor. A validation set may hold only a handful of a rare class."""
_LOG_FACTOR_BOUNDS = (-2, 2)
_LOG_FACTOR_TOLERANCE = 0.01
_OFFSET_ITERATIONS = 30


@dataclass(frozen=True)
class Imbalance:
    """The remedies that one fit uses. Its arrays have one entry per class."""

    shares: np.ndarray
    """The classes' real shares of the subjects."""
    drawn: np.ndarray
    """The classes' shares of a batch."""
    is_adjusted: bool
    """Whether the loss has the logit adjustment."""

    @classmethod
    def of(cls, codes: np.ndarray, settings: IDATSettings) -> "Imbalance | None":
        """The remedies for subjects with these class codes, or None if they are to be trained on without any."""
        shares = np.bincount(codes) / len(codes)
        is_rare = has_rare_class(shares)
        balance = settings.balance
        if balance is None:
            balance = _BALANCE_IF_RARE if is_rare else 0.0
        needs_adjustment = is_rare and settings.logit_adjustment
        if balance == 0 and not needs_adjustment:
            return None
        drawn = softmax((1 - balance) * np.log(shares))  # in proportion to shares^(1 − balance)
        return cls(shares, drawn, settings.logit_adjustment)

    @property
    def training_offsets(self) -> np.ndarray:
        """The offsets added to the logits in the training loss: the logit adjustment, or zeros."""
        if self.is_adjusted:
            return np.log(self.drawn)
        return np.zeros_like(self.drawn)

    @property
    def prediction_offsets(self) -> np.ndarray:
        """The offsets added to the logits for subjects who come in the real shares."""
        return self.training_offsets + np.log(self.shares / self.drawn)

    def draw(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The positions of an epoch's subjects, shuffled. Those of one class come as evenly as their number allows."""
        # Rounding the running total keeps the epoch as long as the number of subjects.
        ends = np.rint(np.cumsum(self.drawn) * len(codes))
        quotas = np.diff(ends, prepend=0).astype(int)
        chosen = []
        for code, quota in enumerate(quotas):
            members = rng.permutation(np.flatnonzero(codes == code))
            chosen.append(np.resize(members, quota))  # cut short, or repeated
        return rng.permutation(np.concatenate(chosen))

    def calibration(
        self, logits: np.ndarray, validation_logits: np.ndarray, validation_codes: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """A factor (an inverse temperature) and offsets, with which factor · logits + offsets is calibrated.

        The validation subjects choose the factor. The offsets make the mean probabilities of all the fitted subjects,
        whose ``logits`` are subjects × classes, equal to the real shares.
        """

        def negative_log_posterior(log_factor: float) -> float:
            factor = np.exp(log_factor)
            offsets = self._offsets_for_real_shares(factor * logits)
            log_probabilities = log_softmax(factor * validation_logits + offsets, axis=1)
            log_likelihood = log_probabilities[np.arange(len(validation_codes)), validation_codes].sum()
            return float(0.5 * (log_factor / _LOG_FACTOR_SD) ** 2 - log_likelihood)

        options = {"xatol": _LOG_FACTOR_TOLERANCE}
        best = minimize_scalar(negative_log_posterior, bounds=_LOG_FACTOR_BOUNDS, options=options)
        factor = float(np.exp(best.x))
        return factor, self._offsets_for_real_shares(factor * logits)

    def _offsets_for_real_shares(self, logits: np.ndarray) -> np.ndarray:
        """The offsets with which these logits' mean probabilities are the real shares, by iterative scaling."""
        offsets = self.prediction_offsets
        for _ in range(_OFFSET_ITERATIONS):
            mean_probabilities = softmax(logits + offsets, axis=1).mean(axis=0)
            offsets = offsets + np.log(self.shares / mean_probabilities)
        return offsets

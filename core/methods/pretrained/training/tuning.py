"""Fine-tuning: pretraining carried on, with the user's cohort in place of made-up ones.

A fifth of the subjects are set aside. They choose the best epoch, and reject the tuned network altogether unless it
predicts them better than the pretrained one, by more than chance would.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ....cohort.cohort import Cohort
from ....cohort.outcomes import HeldOut, Target
from ....features.head import validation_mask
from ....support.progress import Progress, Watcher
from ..fitted import Fitted
from ..head import link_of
from ..network import FEATURES, Network
from ..series import Series
from ..tokens import make_tokens
from .loss import leave_one_out_loss

FitTo = Callable[[Cohort, Target, Network], tuple[Fitted, HeldOut]]

_EPOCHS = 6
_STEPS_PER_EPOCH = 15
_SUBJECTS_PER_STEP = 384
_MOST_TRAINING_SUBJECTS = 20_000
_RATE = 1e-3
_LONGEST_GRADIENT = 0.5
_STANDARD_ERRORS = 1.0
"""The tuned network is kept if it lowers the validation loss by at least this many standard errors of the change."""
_LEAST_SCALE = 1e-6


@dataclass(frozen=True, eq=False)
class Tuning:
    """What fine-tuning found."""

    network: Network | None
    """The network after the best epoch, or None if validation showed no gain."""
    validation: HeldOut
    """That epoch's outputs for the validation subjects."""
    history: list[dict[str, float]]

    def facts(self) -> dict[str, Any]:
        best = min(self.history, key=lambda epoch: epoch["validation_loss"])
        return {
            "tuned": self.network is not None,
            "validation_subjects": len(self.validation),
            "best_epoch": best["epoch"],
            "validation_loss": best["validation_loss"],
            "pretrained_validation_loss": self.history[0]["validation_loss"],
        }


def fine_tune(
    pretrained: Network, cohort: Cohort, target: Target, fit_to: FitTo, seed: int, watch: Watcher | None
) -> Tuning:
    """Tune a copy of the network. If ``watch`` stops it, the epochs so far still compete."""
    rng = np.random.default_rng(seed)
    is_validation = validation_mask(target, seed)
    rows = np.sort(rng.permutation(np.flatnonzero(~is_validation))[:_MOST_TRAINING_SUBJECTS])
    training = cohort[rows]
    validation = cohort[is_validation]

    fits: list[Fitted] = []
    validations: list[HeldOut] = []
    history: list[dict[str, float]] = []

    def end_epoch(network: Network) -> None:
        fitted, left_out = fit_to(training, target[rows], copy.deepcopy(network).requires_grad_(False))
        held_out = HeldOut(target[is_validation], fitted.outputs(validation))
        losses = {"training_loss": float(left_out.losses.mean()), "validation_loss": float(held_out.losses.mean())}
        history.append({"epoch": len(fits), **losses})
        fits.append(fitted)
        validations.append(held_out)

    end_epoch(pretrained)
    network = copy.deepcopy(pretrained).requires_grad_(True)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99))
    batches = _Batches(fits[0], training, target[rows])
    steps = _EPOCHS * _STEPS_PER_EPOCH
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        batches.loss(network, rng).backward()
        length = torch.nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        optimiser.param_groups[0]["lr"] = _RATE * min(step / 5, (steps + 1 - step) / steps)
        if length.isfinite():
            optimiser.step()
        if step % _STEPS_PER_EPOCH == 0:
            end_epoch(network)
        if watch is not None and watch(Progress(step, steps, history)):
            break

    best = int(np.argmin([epoch["validation_loss"] for epoch in history]))
    gains = validations[0].paired_losses(validations[best])
    is_gain = gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains))
    return Tuning(fits[best].network if is_gain else None, validations[best], history)


class _Batches:
    """Random batches of the training subjects. Only the network's features of the fully read variables are learned."""

    def __init__(self, fitted: Fitted, cohort: Cohort, target: Target) -> None:
        self._design = fitted.design
        self._cohort = cohort
        self._x = fitted.design.table(cohort).x
        outcomes = link_of(target.kind).outcomes(target)
        self._outcomes = (outcomes - outcomes.mean(axis=0)) / outcomes.std(axis=0).clip(min=_LEAST_SCALE)
        scalings = np.mean([regression.scalings for regression in fitted.head.regressions], axis=0)
        self._scalings = torch.from_numpy(scalings.clip(min=_LEAST_SCALE))

    def loss(self, network: Network, rng: np.random.Generator) -> torch.Tensor:
        rows = np.sort(rng.permutation(len(self._cohort))[:_SUBJECTS_PER_STEP])
        batch = self._cohort[rows]
        x = torch.from_numpy(self._x[rows])
        log_variances = []
        for reading, first in zip(self._design.readings, self._design.first_columns, strict=False):
            series, subjects = Series.of(batch, reading.variable)
            if not reading.is_in_full or len(subjects) == 0:
                continue
            encoding = network(make_tokens(series, reading.encoder.profile, network.device))
            features = encoding.features.cpu().double()
            x[subjects, first : first + FEATURES] = features - features.mean(dim=0)
            log_variance = torch.zeros(len(rows))
            log_variance[subjects] = (encoding.log_variance - encoding.log_variance.mean()).cpu()
            log_variances.append(log_variance)
        mean_log_variance = torch.stack(log_variances).mean(dim=0)
        return leave_one_out_loss(x, mean_log_variance, self._scalings, self._outcomes[rows], rng)

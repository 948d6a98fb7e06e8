"""Fine-tuning: pretraining carried on, with the user's cohort in place of made-up ones.

A fifth of the subjects are set aside. They choose the best epoch, and reject the tuned network altogether unless it
predicts them better than the pretrained one, by more than chance would.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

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

_EPOCHS = 8
_STEPS_PER_EPOCH = 20
_WARM_UP_STEPS = 5
_SUBJECTS_PER_STEP = 192
_MOST_TRAINING_SUBJECTS = 20_000
_PEAK_RATE = 5e-3
_MEMORY = 0.9
"""The network that is judged is a running mean of the trained one, which keeps this share of itself at each step."""
_MOST_HIDDEN = 0.7
"""Each step hides a random share of a subject's visits, up to this, or the network would learn them by heart."""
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
    averaged = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(_MEMORY))
    batches = _Batches(fits[0], training, target[rows])
    steps = _EPOCHS * _STEPS_PER_EPOCH
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        batches.loss(network, rng).backward()
        length = torch.nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        optimiser.param_groups[0]["lr"] = _PEAK_RATE * min(step / _WARM_UP_STEPS, (steps + 1 - step) / steps)
        if length.isfinite():
            optimiser.step()
        averaged.update_parameters(network)
        if step % _STEPS_PER_EPOCH == 0:
            end_epoch(cast(Network, averaged.module))
        if watch is not None and watch(Progress(step, steps, history)):
            break

    best = int(np.argmin([epoch["validation_loss"] for epoch in history]))
    gains = validations[0].paired_losses(validations[best])
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    is_gain = gains.mean() > _STANDARD_ERRORS * standard_error
    return Tuning(fits[best].network if is_gain else None, validations[best], history)


class _Batches:
    """Random batches of the training subjects. Only the network's features of the fully read variables are learned."""

    def __init__(self, fitted: Fitted, cohort: Cohort, target: Target) -> None:
        self._design = fitted.design
        self._cohort = cohort
        self._x = fitted.design.table(cohort).x
        outcomes = link_of(target.kind).as_numbers(target)
        self._outcomes = (outcomes - outcomes.mean(axis=0)) / outcomes.std(axis=0).clip(min=_LEAST_SCALE)
        scalings = np.mean([regression.scalings for regression in fitted.head.regressions], axis=0)
        self._scalings = torch.from_numpy(scalings.clip(min=_LEAST_SCALE))

    def loss(self, network: Network, rng: np.random.Generator) -> torch.Tensor:
        rows = np.sort(rng.permutation(len(self._cohort))[:_SUBJECTS_PER_STEP])
        batch = self._cohort[rows]
        x = torch.from_numpy(self._x[rows])
        log_variances = [torch.zeros(len(rows))]
        for reading, first in zip(self._design.readings, self._design.first_columns, strict=False):
            series, subjects = Series.of(batch, reading.variable)
            if not reading.is_in_full or len(subjects) == 0:
                continue
            encoding = network(make_tokens(_thinned(series, rng), reading.encoder.profile, network.device))
            features = encoding.features.cpu().double()
            x[subjects, first : first + FEATURES] = features - features.mean(dim=0)
            log_variance = torch.zeros(len(rows))
            log_variance[subjects] = (encoding.log_variance - encoding.log_variance.mean()).cpu()
            log_variances.append(log_variance)
        mean_log_variance = torch.stack(log_variances).sum(dim=0) / max(len(log_variances) - 1, 1)
        return leave_one_out_loss(x, mean_log_variance, self._scalings, self._outcomes[rows], rng)


def _thinned(series: Series, rng: np.random.Generator) -> Series:
    """The series with some visits hidden. Every subject keeps at least one."""
    share_hidden = rng.uniform(0, _MOST_HIDDEN, size=series.n_subjects)
    is_kept = rng.random(len(series.times)) >= share_hidden[series.subject]
    is_kept[series.offsets[:-1] + rng.integers(series.visit_counts)] = True
    return Series(series.subject[is_kept], series.times[is_kept], series.values[is_kept], series.n_subjects)

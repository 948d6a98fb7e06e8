"""The training loop: AdamW on shuffled batches, keeping the epoch with the lowest validation loss."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils import clip_grads_with_norm_
from torch.optim import AdamW

from ...features.network_loss import network_loss
from ...support.device import empty_mps_cache
from ...support.errors import IDATLabError
from ...support.progress import Progress, Watcher
from .batches import Batch
from .imbalance import Imbalance
from .inference import infer
from .network import Network
from .settings import IDATSettings
from .tokens import Tokens

_WARM_UP = 0.15
"""The share of the steps over which the one-cycle schedule rises."""
_MAX_GRADIENT_NORM = 1.0
_STEPS_AHEAD = 16
"""The number of batches that a GPU is sent at once. It then runs their steps without the host."""
_HALF_PRECISION_WIDTH = 128
"""The least width at which half precision is used. Below it, launching GPU kernels dominates, and casts add to that."""
_KERNELS_FOR_RAGGED_BATCHES = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
"""The attention kernels without cuDNN's, which half precision would allow. That plans anew for each tensor shape."""
_EXPLODED_LOSS = 100.0
"""The training loss above which an epoch counts as exploded. A constant prediction has a loss of about 1."""
_MOST_EXPLODED_EPOCHS = 3
"""The number of exploded epochs in a row that ends the fit. Training can recover from a shorter spike."""


@dataclass(frozen=True)
class Sample:
    """The training subjects, or the validation subjects."""

    tokens: Tokens
    outcome: np.ndarray
    """The subjects' ``training_values``."""
    correction: np.ndarray | float = 0.0
    """An amount added to the scores, to undo what the linear path's regression learned from these subjects."""

    def __len__(self) -> int:
        return len(self.outcome)

    def shuffled(self, imbalance: Imbalance | None, rng: np.random.Generator) -> np.ndarray:
        """The positions of one epoch's subjects: each subject once, unless the classes are to be balanced."""
        if imbalance is None:
            return rng.permutation(len(self))
        return imbalance.draw(self.outcome, rng)


def train(
    network: Network,
    training: Sample,
    validation: Sample,
    reference: Tokens | None,
    imbalance: Imbalance | None,
    rng: np.random.Generator,
    watch: Watcher | None,
) -> list[dict[str, float]]:
    """Leave ``network`` at its best validation epoch, and return each epoch's losses in the outcome's units."""
    settings = network.settings
    epochs = settings.epochs_for(len(training))
    steps = epochs * settings.batches_for(len(training))
    optimiser = make_optimiser(network)
    offsets = _on_device(0.0 if imbalance is None else imbalance.training_offsets, network)
    log = _EpochLog(network, epochs)

    step = 0
    stopped = False
    for _ in range(epochs):
        network.train()
        losses = []
        for batch, truth in _batches_of_epoch(network, training, imbalance, rng):
            learning_rate = _learning_rate(settings, step, steps)
            losses.append(take_step(network, optimiser, batch, truth, offsets, learning_rate))
            step += 1
            if network.device.type == "mps" and step % _STEPS_AHEAD == 0:
                empty_mps_cache()  # each batch has shapes of its own, whose graphs would pile up
            if watch is not None and watch(Progress(step, steps, log.history)):
                stopped = True
                break
        training_loss = torch.stack(losses).mean().item()  # only now are the steps' losses read from the device
        log.add(training_loss, _validation_loss(network, validation, reference, imbalance))
        if stopped:
            break

    network.load_state_dict(log.best_weights)
    return log.history


# A step


def make_optimiser(network: Network) -> AdamW:
    """A fused AdamW for all the network's parameters. Each step sets its learning rate."""
    return AdamW(network.parameters(), weight_decay=network.settings.weight_decay, fused=True)


def take_step(
    network: Network, optimiser: AdamW, batch: Batch, truth: Tensor, offsets: Tensor, learning_rate: float
) -> Tensor:
    """Update the network on one batch, and return the loss, for which ``offsets`` are added to the scores.

    Nothing here moves between the host and the device.
    """
    with _precision(network):
        scores = network(batch)
    loss = network_loss(network.tokenizer.outcome_kind, scores + offsets, truth)
    loss.backward()

    (group,) = optimiser.param_groups
    # clip_grad_norm_ would take a norm of norms. That rounds differently, and so would change every seeded fit.
    gradient = torch.cat([parameter.grad.flatten() for parameter in group["params"]])
    clip_grads_with_norm_(group["params"], max_norm=_MAX_GRADIENT_NORM, total_norm=gradient.norm())
    group["lr"] = learning_rate
    optimiser.step()
    optimiser.zero_grad()
    return loss.detach()


@contextmanager
def _precision(network: Network) -> Iterator[None]:
    """A context that computes in bfloat16 for a wide network on a CUDA device that has it, and else does nothing."""
    may_be_faster = network.device.type == "cuda" and network.settings.width >= _HALF_PRECISION_WIDTH
    if may_be_faster and torch.cuda.is_bf16_supported(including_emulation=False):
        with torch.autocast("cuda", dtype=torch.bfloat16), sdpa_kernel(_KERNELS_FOR_RAGGED_BATCHES):
            yield
    else:
        yield


def _learning_rate(settings: IDATSettings, step: int, steps: int) -> float:
    """The rate at a step, counted from 0. One cycle is a linear rise to the peak, then half a cosine down to zero."""
    if settings.schedule == "constant":
        return settings.learning_rate
    done = (step + 0.5) / steps
    if done < _WARM_UP:
        share_of_peak = done / _WARM_UP
    else:
        angle = math.pi * (done - _WARM_UP) / (1 - _WARM_UP)
        share_of_peak = (1 + math.cos(angle)) / 2
    return share_of_peak * settings.learning_rate


# An epoch


def _batches_of_epoch(
    network: Network, training: Sample, imbalance: Imbalance | None, rng: np.random.Generator
) -> Iterator[tuple[Batch, Tensor]]:
    """One epoch's batches, of nearly equal size, each with its subjects' outcomes."""
    n_batches = network.settings.batches_for(len(training))
    subjects_by_batch = np.array_split(training.shuffled(imbalance, rng), n_batches)
    ahead = 1 if network.device.type == "cpu" else _STEPS_AHEAD
    for start in range(0, n_batches, ahead):
        ready = [_batch(network, training, subjects, rng) for subjects in subjects_by_batch[start : start + ahead]]
        yield from ready


def _batch(network: Network, training: Sample, subjects: np.ndarray, rng: np.random.Generator) -> tuple[Batch, Tensor]:
    """These subjects' batch, with inputs hidden and outcomes shown at random as the settings say, and the outcomes."""
    settings = network.settings
    tokens = training.tokens.of_subjects(subjects)
    outcome = training.outcome[subjects]
    if settings.hide_visits > 0:
        tokens = network.tokenizer.hide_inputs(tokens, settings.hide_visits, rng)
    if settings.show_outcome > 0:
        shown = rng.random(len(subjects)) < settings.show_outcome
        tokens = network.tokenizer.show_outcomes(tokens, outcome, shown)
    return network.prepare(tokens), torch.as_tensor(outcome, device=network.device)


def _validation_loss(
    network: Network, validation: Sample, reference: Tokens | None, imbalance: Imbalance | None
) -> float:
    """The mean loss of the validation subjects, who are predicted as new subjects would be."""
    offsets = 0.0 if imbalance is None else imbalance.prediction_offsets
    scores = infer(network, validation.tokens, reference) + _on_device(offsets + validation.correction, network)
    truth = torch.as_tensor(validation.outcome, device=network.device)
    return network_loss(network.tokenizer.outcome_kind, scores, truth).item()


def _on_device(offsets: np.ndarray | float, network: Network) -> Tensor:
    return torch.tensor(offsets, dtype=torch.float32, device=network.device)


class _EpochLog:
    """The losses of the finished epochs, and a copy of the network's weights after the best of them."""

    def __init__(self, network: Network, epochs: int) -> None:
        self.history: list[dict[str, float]] = []
        self.best_weights: dict[str, Tensor] = {}
        self._network = network
        self._best_loss = math.inf
        self._exploded_epochs = 0
        self._most_exploded_epochs = min(_MOST_EXPLODED_EPOCHS, epochs)

    def add(self, training_loss: float, validation_loss: float) -> None:
        """Note the losses of the epoch that has just ended, which are on the standardised scale."""
        epoch = len(self.history) + 1
        self._refuse_divergence(epoch, training_loss, validation_loss)
        _, outcome_scale = self._network.tokenizer.outcome_scaling
        self.history.append(
            {
                "epoch": epoch,
                "training_loss": outcome_scale**2 * training_loss,
                "validation_loss": outcome_scale**2 * validation_loss,
            }
        )
        if validation_loss < self._best_loss:
            self._best_loss = validation_loss
            self.best_weights = {name: tensor.clone() for name, tensor in self._network.state_dict().items()}

    def _refuse_divergence(self, epoch: int, training_loss: float, validation_loss: float) -> None:
        """Raise an error if a loss is not finite, or the training loss has been huge for too long."""
        if training_loss > _EXPLODED_LOSS:
            self._exploded_epochs += 1
        else:
            self._exploded_epochs = 0
        if self._exploded_epochs >= self._most_exploded_epochs or not math.isfinite(training_loss + validation_loss):
            raise IDATLabError(
                f"Training diverged in epoch {epoch}: the loss grew without bound. Lower the learning rate from "
                f"{self._network.settings.learning_rate:g}, and check the data for extreme values."
            )

"""The training loop."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...features.network_loss import network_loss
from ...support.errors import IDATLabError
from ...support.progress import Progress, Watcher
from .batches import Batch
from .imbalance import Imbalance
from .inference import infer
from .network import Network
from .optimiser import Optimiser
from .tokens import Tokens

_WARM_UP = 0.15
_STEPS_AHEAD = 16
"""A GPU gets this many batches at once, and then runs their steps without the host."""
_HALF_PRECISION_WIDTH = 128
"""Narrower steps are mostly the launching of kernels, to which casts would add."""
_EXPLODED, _MOST_EXPLODED_EPOCHS = 100.0, 3
"""A constant prediction has a training loss of about 1. From a brief spike, training can recover."""


@dataclass(frozen=True)
class Sample:
    tokens: Tokens
    outcome: np.ndarray
    """Standardised, or class codes."""
    correction: np.ndarray | float = 0.0
    """Added to the outputs, to undo what the linear path's regression learned from these subjects."""


def train(
    network: Network,
    training: Sample,
    validation: Sample,
    reference: Tokens | None,
    rng: np.random.Generator,
    watch: Watcher | None,
    imbalance: Imbalance | None = None,
) -> list[dict[str, float]]:
    """Leave ``network`` at its best validation epoch, and return each epoch's losses in the outcome's units."""
    settings, n = network.settings, training.tokens.n_subjects
    epochs, batches = settings.epochs_for(n), settings.batches_for(n)
    optimiser, device = Optimiser(network.parameters(), settings.weight_decay), network.position.device
    units = network.tokenizer.outcome_scaling[1] ** 2
    offsets = (0.0, 0.0) if imbalance is None else (imbalance.in_training, imbalance.in_use)
    in_training, in_validation = (
        torch.tensor(offset, dtype=torch.float32, device=device)
        for offset in (offsets[0], offsets[1] + validation.correction)
    )
    validation_truth = torch.as_tensor(validation.outcome, device=device)
    history: list[dict[str, float]] = []
    best_loss, best_state, step, stopped, exploded = math.inf, {}, 0, False, 0

    for epoch in range(1, epochs + 1):
        network.train()
        losses = []
        order = rng.permutation(n) if imbalance is None else imbalance.draw(training.outcome, rng)
        for batch, truth in _batches(network, training, np.array_split(order, batches), rng):
            share = _one_cycle(step, epochs * batches) if settings.schedule == "one-cycle" else 1.0
            losses.append(take_step(network, optimiser, batch, truth, in_training, share * settings.learning_rate))
            step += 1
            if stopped := bool(watch and watch(Progress(step, epochs * batches, history))):
                break

        training_loss = torch.stack(losses).mean().item()
        validation_loss = network_loss(
            network.tokenizer.outcome_kind,
            infer(network, validation.tokens, reference) + in_validation,
            validation_truth,
        ).item()
        exploded = (exploded + 1) * (training_loss > _EXPLODED)
        if exploded >= min(_MOST_EXPLODED_EPOCHS, epochs) or not math.isfinite(training_loss + validation_loss):
            raise IDATLabError(
                f"Training diverged in epoch {epoch}: the loss grew without bound. Lower the learning rate from "
                f"{settings.learning_rate:g}, and check the data for extreme values."
            )
        history.append(
            {
                "epoch": epoch,
                "training_loss": units * training_loss,
                "validation_loss": units * validation_loss,
            }
        )
        if validation_loss < best_loss:
            best_loss, best_state = validation_loss, {k: v.clone() for k, v in network.state_dict().items()}
        if stopped:
            break
    network.load_state_dict(best_state)
    return history


def take_step(
    network: Network, optimiser: Optimiser, batch: Batch, truth: Tensor, offsets: Tensor, learning_rate: float
) -> Tensor:
    """The loss. Nothing here moves between the host and the device."""
    with _precision(network):
        outputs = network(batch)
    loss = network_loss(network.tokenizer.outcome_kind, outputs + offsets, truth)
    optimiser.step(loss, learning_rate)
    return loss.detach()


def _precision(network: Network) -> torch.autocast:
    is_wide = network.position.is_cuda and network.settings.width >= _HALF_PRECISION_WIDTH
    return torch.autocast("cuda", torch.bfloat16, is_wide and torch.cuda.is_bf16_supported(including_emulation=False))


def _batches(
    network: Network, sample: Sample, members: list[np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[Batch, Tensor]]:
    ahead = 1 if network.position.is_cpu else _STEPS_AHEAD
    for start in range(0, len(members), ahead):
        yield from [_batch(network, sample, subjects, rng) for subjects in members[start : start + ahead]]


def _batch(network: Network, sample: Sample, subjects: np.ndarray, rng: np.random.Generator) -> tuple[Batch, Tensor]:
    settings, tokenizer = network.settings, network.tokenizer
    tokens, outcome = sample.tokens.of_subjects(subjects), sample.outcome[subjects]
    if settings.hide_visits:
        tokens = tokenizer.hide_inputs(tokens, settings.hide_visits, rng)
    if settings.show_outcome:
        tokens = tokenizer.show_outcomes(tokens, outcome, rng.random(len(subjects)) < settings.show_outcome)
    return network.prepare(tokens), torch.as_tensor(outcome, device=network.position.device)


def _one_cycle(step: int, steps: int) -> float:
    """The share of the peak learning rate: a linear rise, then half a cosine down to zero."""
    done = (step + 0.5) / steps
    if done < _WARM_UP:
        return done / _WARM_UP
    return (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2

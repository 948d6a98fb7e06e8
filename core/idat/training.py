"""The training loop."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..errors import IDATLabError
from ..progress import Progress, Watcher
from .imbalance import Imbalance
from .inference import infer
from .network import Network
from .tokens import Tokens

_WARM_UP = 0.15
_EXPLODED, _MOST_EXPLODED_EPOCHS = 100.0, 3
"""A constant prediction has a training loss of about 1. From a brief spike, training can recover."""


@dataclass(frozen=True)
class Sample:
    tokens: Tokens
    outcome: np.ndarray
    """Standardised, or class codes."""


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
    parameters = list(network.parameters())
    optimiser = torch.optim.AdamW(parameters, settings.learning_rate, weight_decay=settings.weight_decay, fused=True)
    units = network.tokenizer.outcome_scaling[1] ** 2
    offsets = np.zeros((2, 1)) if imbalance is None else np.array([imbalance.in_training, imbalance.in_use])
    in_training, in_use = torch.tensor(offsets, dtype=torch.float32, device=parameters[0].device)
    history: list[dict[str, float]] = []
    best_loss, best_state, step, stopped, exploded = math.inf, {}, 0, False, 0

    for epoch in range(1, epochs + 1):
        network.train()
        losses = []
        order = rng.permutation(n) if imbalance is None else imbalance.draw(training.outcome, rng)
        for subjects in np.array_split(order, batches):
            if settings.schedule == "one-cycle":
                optimiser.param_groups[0]["lr"] = settings.learning_rate * _one_cycle(step, epochs * batches)
            batch = _training_batch(network, training, subjects, rng)
            loss = _loss(network(batch.tokens) + in_training, batch.outcome)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=parameters[0].device.type != "mps")
            optimiser.step()
            losses.append(loss.detach())
            step += 1
            if stopped := bool(watch and watch(Progress(step, epochs * batches, history))):
                break

        training_loss = torch.stack(losses).mean().item()
        validation_loss = _loss(infer(network, validation.tokens, reference) + in_use, validation.outcome).item()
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


def _training_batch(network: Network, sample: Sample, subjects: np.ndarray, rng: np.random.Generator) -> Sample:
    settings, tokenizer = network.settings, network.tokenizer
    tokens, outcome = sample.tokens.of_subjects(subjects), sample.outcome[subjects]
    if settings.hide_visits:
        tokens = tokenizer.hide_inputs(tokens, settings.hide_visits, rng)
    if settings.show_outcome:
        tokens = tokenizer.show_outcomes(tokens, outcome, rng.random(len(subjects)) < settings.show_outcome)
    return Sample(tokens, outcome)


def _loss(outputs: Tensor, outcome: np.ndarray) -> Tensor:
    truth = torch.as_tensor(outcome, device=outputs.device)
    return F.mse_loss(outputs[:, 0], truth) if outputs.shape[1] == 1 else F.cross_entropy(outputs, truth)


def _one_cycle(step: int, steps: int) -> float:
    """The share of the peak learning rate: a linear rise, then half a cosine down to zero."""
    done = (step + 0.5) / steps
    if done < _WARM_UP:
        return done / _WARM_UP
    return (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2

"""Training a transformer by empirical risk minimisation over simulated prompts (the paper's Definition 2.4).

``pretrain_on`` takes a ``PretrainingPlan``, and returns a ``Pretrained`` with the history of its excess risk. That is
the mean squared distance of the truncated predictions from the true function, and so leaves out the noise.

The prompts are fresh at every step, or are taken from a fixed set of Γ prompts. The *broad prior* is in ``prior``.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ....support.device import choose_device, free_on, training_on
from ....support.errors import IDATLabError
from ....support.memory import check_memory
from ....support.progress import Progress, Watcher
from ..problems import Prompt
from .initial_weights import start_as_smoother, start_at_random
from .learner import Learner
from .muon import Muon
from .plan import PretrainingPlan
from .pretrained import Pretrained
from .prior import BROAD_BOUND, broad_prompt, draw_size

History = list[dict[str, float]]
"""The learning curve. Each entry has these keys:

- "step": the number of steps so far.
- "training": the excess risk on the training prompts since the previous entry.
- "held_out": the excess risk on the validation prompts, if there are any.
"""

BATCH = 16
"""The number of prompts in one step."""
_WARM_UP_SHARE = 0.05
"""The share of the steps in which the learning rate rises."""
_HISTORY_ENTRIES = 60
_MAX_FAILURES = 50
"""The number of consecutive steps without a finite gradient after which training counts as diverged."""
_BATCHES_FOR_SPREAD = 8

_BYTES_PER_NUMBER = 4.0
_SCORE_COPIES = {"linear": 0, "softmax": 3, "relu": 6}
"""The number of matrices of attention scores, each rows × examples, that a block keeps in memory."""


def pretrain_on(
    plan: PretrainingPlan, validation: Sequence[Prompt] = (), watch: Watcher | None = None
) -> tuple[Pretrained, History]:
    """Train a transformer, and return its last iterate and the history of its excess risk.

    The ``validation`` prompts are scored for the history and choose nothing, so that overfitting to a small Γ shows.
    ``watch`` is called after every step, and stops the training by returning true.
    """
    # The broad prior's prompts vary in size, and are trained as small ones are.
    step_size = 0 if plan.broad else BATCH * (plan.problem.n + plan.queries) * plan.architecture.width
    device = choose_device(plan.device, step_size)
    rng = np.random.default_rng([plan.seed, 0])
    _check_fits_in_memory(plan, device)
    learner = Learner(plan.problem.d, plan.architecture)
    with training_on(device, plan.seed, step_size):
        start_at_random(learner)
        if plan.broad:
            start_as_smoother(learner)
        history = _train(learner.to(device), plan, rng, validation, watch)
    return Pretrained(learner, plan, spread=_spread_of_y(plan, rng)), history


def training_prompts(plan: PretrainingPlan, rng: np.random.Generator) -> list[Prompt]:
    """Draw the prompts for one step."""
    if plan.broad:
        n = draw_size(rng)
        return [broad_prompt(rng, plan.problem.d, n, plan.queries) for _ in range(BATCH)]
    if plan.prompts is None:
        return [plan.problem.prompt(rng, plan.queries) for _ in range(BATCH)]
    # Each of the Γ fixed prompts is drawn again from its own seed, so Γ costs no memory.
    numbers = rng.choice(plan.prompts, size=min(BATCH, plan.prompts), replace=False)
    generators = [np.random.default_rng([plan.seed, 1, number]) for number in numbers]
    return [plan.problem.prompt(generator, plan.queries) for generator in generators]


def _check_fits_in_memory(plan: PretrainingPlan, device: torch.device) -> None:
    """Refuse a plan that would not fit in the device's memory, and say how many blocks or examples would."""
    architecture = plan.architecture

    def bytes_needed(blocks: int, n: int) -> float:
        rows = BATCH * (n + plan.queries)
        # Per block, allow for 12 copies of a row of the transformer's matrix, 3 of its hidden units, and its scores.
        numbers_per_row = 12 * architecture.width + 3 * architecture.hidden + _SCORE_COPIES[architecture.attention] * n
        return _BYTES_PER_NUMBER * rows * blocks * numbers_per_row

    check_memory(bytes_needed, {"blocks": architecture.blocks, "n": plan.problem.n}, free_on(device))


def _spread_of_y(plan: PretrainingPlan, rng: np.random.Generator) -> float:
    """Estimate the standard deviation of y within a training prompt."""
    variances = []
    for _ in range(_BATCHES_FOR_SPREAD):
        variances += [prompt.y.var() for prompt in training_prompts(plan, rng)]
    return float(np.mean(variances) ** 0.5)


@dataclass(frozen=True, eq=False)
class _Batch:
    """The fields of several ``Prompt``s of one size, as tensors with a first axis for the prompt."""

    x: Tensor
    y: Tensor
    queries: Tensor
    truth: Tensor
    target: Tensor


def _stack(prompts: Sequence[Prompt], device: torch.device) -> _Batch:
    def stacked(arrays: list[np.ndarray]) -> Tensor:
        return torch.tensor(np.stack(arrays), dtype=torch.float32, device=device)

    return _Batch(
        x=stacked([prompt.x for prompt in prompts]),
        y=stacked([prompt.y for prompt in prompts]),
        queries=stacked([prompt.queries for prompt in prompts]),
        truth=stacked([prompt.truth for prompt in prompts]),
        target=stacked([prompt.target for prompt in prompts]),
    )


class _Optimiser:
    """Muon for a learner's matrices, and Adam at half the learning rate for its biases, with clipped gradients."""

    def __init__(self, learner: Learner, max_failures: int) -> None:
        self._learner = learner
        self._parameters = list(learner.parameters())
        matrices = [parameter for parameter in self._parameters if parameter.ndim == 2]
        biases = [parameter for parameter in self._parameters if parameter.ndim == 1]
        self._muon = Muon(matrices)
        self._adam = torch.optim.Adam(biases, betas=(0.9, 0.99), fused=True)
        self._max_failures = max_failures
        self._failures_in_a_row = 0

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """Take one step down the loss. A gradient that is not finite is skipped, until there have been too many."""
        self._learner.zero_grad()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self._parameters, max_norm=1.0, foreach=loss.device.type != "mps")
        if not norm.isfinite():
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= self._max_failures:
                raise IDATLabError("Training diverged. Lower the learning rate, or use fewer blocks.")
            return
        self._failures_in_a_row = 0
        self._adam.param_groups[0]["lr"] = learning_rate / 2
        self._adam.step()
        self._muon.step(learning_rate)


def _train(
    learner: Learner,
    plan: PretrainingPlan,
    rng: np.random.Generator,
    validation: Sequence[Prompt],
    watch: Watcher | None,
) -> History:
    """Run the plan's steps, which change the learner in place, and return the history."""
    device = learner.size_bias.device
    optimiser = _Optimiser(learner, max_failures=min(_MAX_FAILURES, plan.steps))
    validation_batch = _stack(validation, device) if validation else None
    bound = BROAD_BOUND if plan.broad else plan.problem.bound
    steps_per_entry = max(1, plan.steps // _HISTORY_ENTRIES)
    history: History = []
    recent_risks = []

    for step in range(1, plan.steps + 1):
        batch = _stack(training_prompts(plan, rng), device)
        predicted = learner(batch.x, batch.y, batch.queries)  # prompts × queries
        optimiser.step(_loss(predicted, batch.target, plan.broad), _learning_rate(plan, step))
        recent_risks.append(_excess_risk(predicted.detach(), batch.truth, bound))

        is_stopped = watch is not None and watch(Progress(step, plan.steps, history))
        if is_stopped or step in (1, plan.steps) or step % steps_per_entry == 0:
            entry = {"step": step, "training": torch.stack(recent_risks).mean().item()}
            if validation_batch is not None:
                entry["held_out"] = _validation_risk(learner, validation_batch, bound)
            history.append(entry)
            recent_risks.clear()
        if is_stopped:
            break
    return history


def _loss(predicted: Tensor, target: Tensor, broad: bool) -> Tensor:
    """Return the mean over prompts of the mean squared error, or on the broad prior, of its root."""
    by_prompt = (predicted - target).square().mean(dim=1)
    if broad:
        # The broad prior's prompts differ a hundredfold in difficulty; the root stops the hardest from dominating.
        # The constant keeps the root's slope finite.
        by_prompt = (by_prompt + 1e-4).sqrt()
    return by_prompt.mean()


def _learning_rate(plan: PretrainingPlan, step: int) -> float:
    """Return the rate at this step. It rises linearly to the plan's rate, and then falls linearly to zero."""
    share_done = (step - 0.5) / plan.steps
    rising = share_done / _WARM_UP_SHARE
    falling = (1 - share_done) / (1 - _WARM_UP_SHARE)
    return plan.learning_rate * min(rising, falling)


@torch.no_grad()
def _validation_risk(learner: Learner, validation: _Batch, bound: float) -> float:
    """Return the excess risk on these prompts, which pass through the network ``BATCH`` at a time."""
    predictions = []
    for start in range(0, len(validation.x), BATCH):
        prompts = slice(start, start + BATCH)
        predictions.append(learner(validation.x[prompts], validation.y[prompts], validation.queries[prompts]))
    return _excess_risk(torch.cat(predictions), validation.truth, bound).item()


def _excess_risk(predicted: Tensor, truth: Tensor, bound: float) -> Tensor:
    truncated = predicted.nan_to_num().clamp(-bound, bound)
    return (truncated - truth).square().mean()

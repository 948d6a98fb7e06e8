"""Empirical risk minimisation over prompts (Definition 2.4)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ....support.device import choose_device, free_on, memory_guard, seeded, threads_for
from ....support.errors import IDATLabError
from ....support.memory import check_memory
from ....support.progress import Progress, Watcher
from ..problems import Prompt
from .initial_weights import start_as_smoother, start_at_random
from .learner import Learner
from .muon import Muon
from .plan import Plan
from .pretrained import Pretrained
from .prior import broad_prompt, draw_size

BATCH = 16
_WARM_UP = 0.05
_REPORTS = 60
_MOST_FAILURES = 50


def training_prompts(plan: Plan, rng: np.random.Generator) -> list[Prompt]:
    """A batch. Each of Γ fixed prompts is drawn again from its own seed, so Γ costs no memory."""
    if plan.broad:
        n = draw_size(rng)
        return [broad_prompt(rng, plan.problem.d, n, plan.queries) for _ in range(BATCH)]
    if plan.prompts is None:
        return [plan.problem.prompt(rng, plan.queries) for _ in range(BATCH)]
    chosen = rng.choice(plan.prompts, min(BATCH, plan.prompts), replace=False)
    return [plan.problem.prompt(np.random.default_rng([plan.seed, 1, number]), plan.queries) for number in chosen]


def check_footprint(plan: Plan, device: torch.device) -> None:
    shape = plan.architecture

    def need(blocks: int, n: int) -> float:
        scores = {"linear": 0, "softmax": 3, "relu": 6}[shape.attention] * n
        return 4.0 * BATCH * (n + plan.queries) * blocks * (12 * shape.width + 3 * shape.hidden + scores)

    check_memory(need, {"blocks": shape.blocks, "n": plan.problem.n}, free_on(device))


def pretrain_on(
    plan: Plan, held_out: Sequence[Prompt] = (), watch: Watcher | None = None
) -> tuple[Pretrained, list[dict[str, float]]]:
    """The last iterate, and the history of its excess risk on training and on ``held_out`` prompts.

    Those choose nothing, so that overfitting to a small Γ shows.
    """
    device, rng = choose_device(plan.device), np.random.default_rng([plan.seed, 0])
    check_footprint(plan, device)
    learner = Learner(plan.problem.d, plan.architecture)
    numbers = 0 if plan.broad else BATCH * (plan.problem.n + plan.queries) * plan.architecture.width
    with seeded(plan.seed, device), threads_for(numbers), memory_guard():
        start_at_random(learner)
        if plan.broad:
            start_as_smoother(learner)
        history = _optimise(learner.to(device), plan, rng, held_out, watch)
    spread = np.mean([prompt.y.var() for _ in range(8) for prompt in training_prompts(plan, rng)]) ** 0.5
    return Pretrained(learner, plan, float(spread)), history


def _optimise(
    learner: Learner, plan: Plan, rng: np.random.Generator, held_out: Sequence[Prompt], watch: Watcher | None
) -> list[dict[str, float]]:
    parameters, device = list(learner.parameters()), learner.size_bias.device
    muon = Muon([p for p in parameters if p.ndim == 2])
    adam = torch.optim.Adam([p for p in parameters if p.ndim == 1], betas=(0.9, 0.99), fused=True)
    test = _stacked(held_out, device) if held_out else None
    history: list[dict[str, float]] = []
    recent, failures = [], 0

    for step in range(1, plan.steps + 1):
        x, y, queries, truth, target = _stacked(training_prompts(plan, rng), device)
        predicted = learner(x, y, queries)
        losses = (predicted - target).square().mean(dim=1)
        # The broad prior's prompts differ a hundredfold in difficulty; the root stops the hardest from ruling.
        learner.zero_grad()
        ((losses + 1e-4).sqrt() if plan.broad else losses).mean().backward()
        if torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=device.type != "mps").isfinite():
            done = (step - 0.5) / plan.steps
            rate = plan.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            adam.param_groups[0]["lr"], failures = rate / 2, 0
            adam.step()
            muon.step(rate)
        elif (failures := failures + 1) >= min(_MOST_FAILURES, plan.steps):
            raise IDATLabError("Training diverged. Lower the learning rate, or use fewer blocks.")
        bound = 5.0 if plan.broad else plan.problem.bound
        recent.append(_excess_risk(predicted.detach(), truth, bound))

        stopped = bool(watch and watch(Progress(step, plan.steps, history)))
        if stopped or step in (1, plan.steps) or step % max(1, plan.steps // _REPORTS) == 0:
            entry = {"step": step, "training": torch.stack(recent).mean().item()}
            if test is not None:
                with torch.no_grad():
                    parts = zip(*(tensor.split(BATCH) for tensor in test[:3]), strict=True)
                    entry["held_out"] = _excess_risk(torch.cat([learner(*p) for p in parts]), test[3], bound).item()
            history.append(entry)
            recent.clear()
        if stopped:
            break
    return history


def _stacked(prompts: Sequence[Prompt], device: torch.device) -> list[Tensor]:
    fields = zip(*(vars(prompt).values() for prompt in prompts), strict=True)
    return [torch.tensor(np.stack(arrays), dtype=torch.float32, device=device) for arrays in fields]


def _excess_risk(predicted: Tensor, truth: Tensor, bound: float) -> Tensor:
    return (predicted.nan_to_num().clamp(-bound, bound) - truth).square().mean()

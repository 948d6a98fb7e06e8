"""Pretraining on made-up cohorts, which makes the weights in assets/.

    python -m core.methods.pretrained.training.pretraining

It takes over an hour on one core, and --device can name a GPU. It saves a checkpoint every few minutes, and the
same command carries on from there. Each step depends only on its number, so an interruption changes nothing.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ....estimator.network_weights import load_weights, weights_of
from ....features.curve_model import fit_curves
from ....support.archive import pack, unpack
from ....support.device import DEVICES, choose_device, seeded
from ....support.errors import IDATLabError
from ....support.files import ROOT, write_bytes
from ....support.limits import FILE_BYTES
from ..network import Network
from ..profile import Profile
from ..tokens import make_tokens
from ..weights import SHIPPED, weights_file
from .loss import leave_one_out_loss
from .prior.cohorts import draw_cohort

STEPS = 14_000
COHORTS_PER_STEP = 4
_PEAK_RATE = 3e-3
_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.7
"""The last share of the steps, over which the learning rate falls to zero."""
_WEIGHT_DECAY = 0.02
_LONGEST_GRADIENT = 0.15
_SHARE_WITH_CURVES = 0.75
"""The share of cohorts that come with a curve model. From the others, the network learns to do without."""
_STEPS_PER_CHECKPOINT = 250
_CHECKPOINT_FORMAT = 1


def pretrain(steps: int, checkpoint: Path, device: torch.device, seed: int = 0) -> Network:
    """The network after this many steps. It starts from the ``checkpoint``, if that exists."""
    with seeded(seed, device):
        network = Network().to(device)
    optimiser = _optimiser(network)
    plan = {"steps": steps, "seed": seed}
    steps_done = _resume(checkpoint, plan, network, optimiser) if checkpoint.exists() else 0

    losses = []
    for step in range(steps_done + 1, steps + 1):
        optimiser.zero_grad()
        for number in range(COHORTS_PER_STEP):
            loss = cohort_loss(network, device, seed, step, number)
            (loss / COHORTS_PER_STEP).backward()
            losses.append(loss.item())
        length = torch.nn.utils.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(step, steps)
        if length.isfinite():  # one degenerate cohort must not ruin hours of work
            optimiser.step()

        if step % _STEPS_PER_CHECKPOINT == 0 or step == steps:
            _save(checkpoint, plan | {"steps_done": step}, network, optimiser)
            print(f"Step {step:,} of {steps:,}: mean loss {np.mean(losses):.4f}", file=sys.stderr)
            losses = []
    return network


def cohort_loss(network: Network, device: torch.device, *seed: int) -> torch.Tensor:
    """The network's loss on the made-up cohort of this seed."""
    cohort = draw_cohort(*seed)
    series = cohort.series
    rng = np.random.default_rng([*seed, 1])
    has_curves = rng.random() < _SHARE_WITH_CURVES
    curve_model = fit_curves(series.subject, series.times, series.values) if has_curves else None
    encoding = network(make_tokens(series, Profile.of(series, curve_model), device))
    return leave_one_out_loss(encoding.features, encoding.log_variance, network.scalings(), cohort.outcomes, rng)


def _optimiser(network: Network) -> torch.optim.AdamW:
    """AdamW, with decay on the layers' matrices alone."""
    decayed: list[torch.Tensor] = []
    others: list[torch.Tensor] = []
    for name, parameter in network.named_parameters():
        is_matrix = name.endswith("weight") and parameter.ndim == 2
        (decayed if is_matrix else others).append(parameter)
    groups = [{"params": decayed, "weight_decay": _WEIGHT_DECAY}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _learning_rate(step: int, steps: int) -> float:
    warming_up = step / _WARM_UP_STEPS
    decaying = (steps + 1 - step) / (_DECAY_SHARE * steps)
    return _PEAK_RATE * min(warming_up, decaying, 1.0)


def _save(checkpoint: Path, header: dict[str, int], network: Network, optimiser: torch.optim.AdamW) -> None:
    arrays = weights_of(network)
    for number, state in optimiser.state_dict()["state"].items():
        arrays |= {f"optimiser.{number}.{name}": tensor.cpu().numpy() for name, tensor in state.items()}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(checkpoint, pack("checkpoint", _CHECKPOINT_FORMAT, header, arrays))


def _resume(checkpoint: Path, plan: dict[str, int], network: Network, optimiser: torch.optim.AdamW) -> int:
    """Load what ``_save`` wrote, and return the number of steps that were done."""
    header, arrays = unpack(checkpoint.read_bytes(), "checkpoint", _CHECKPOINT_FORMAT, FILE_BYTES)
    if any(header[name] != value for name, value in plan.items()):
        raise IDATLabError(f"{checkpoint} is from a pretraining with other settings. Delete it, or name another.")
    load_weights(network, arrays)
    saved = optimiser.state_dict()
    for key, array in arrays.items():
        if key.startswith("optimiser."):
            _, number, name = key.split(".")
            saved["state"].setdefault(int(number), {})[name] = torch.tensor(array)
    optimiser.load_state_dict(saved)
    return int(header["steps_done"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Pretrain IDAT on made-up cohorts.")
    parser.add_argument("--steps", type=int, default=STEPS, help=f"each of {COHORTS_PER_STEP} cohorts")
    parser.add_argument("--device", choices=DEVICES, default="auto")
    parser.add_argument("--checkpoint", type=Path, default=ROOT / "build/idat-pretrained.checkpoint")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # the cohorts are too small for a second thread to help
    with threadpool_limits(1):
        network = pretrain(arguments.steps, arguments.checkpoint, choose_device(arguments.device))
    write_bytes(arguments.output, weights_file(network, cohorts=arguments.steps * COHORTS_PER_STEP))


if __name__ == "__main__":
    main()

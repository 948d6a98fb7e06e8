"""One training step: its arithmetic, and what it asks of a device."""

import copy

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from core import IDATRegressor
from core.methods.idat import training
from core.methods.idat.optimiser import Optimiser
from core.support.device import available_devices


def step_of(clinic, device, **settings):
    """A function that takes a step from a fitted network, and returns the loss."""
    cohort = clinic()[:60]
    model = IDATRegressor(epochs=2, device="cpu", **settings).fit(cohort)
    network = model._network.to(device).train()
    batch = network.prepare(network.tokenizer.tokenize(model._encode(cohort)))
    truth, offset = torch.linspace(-1, 1, 60).to(device), torch.zeros((), device=device)
    optimiser = Optimiser(network.parameters(), 0.1)
    return lambda: training.take_step(network, optimiser, batch, truth, offset, 1e-3)


def test_the_optimiser_is_torchs_adamw_with_clipping():
    torch.manual_seed(0)
    ours, x = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 1)), torch.randn(9, 3)
    theirs = copy.deepcopy(ours)
    optimiser, stock = Optimiser(ours.parameters(), 0.5), torch.optim.AdamW(theirs.parameters(), 0.02, weight_decay=0.5)
    for size in (100, 0.01, 3):
        optimiser.step(size * ours(x).square().mean(), 0.02)
        stock.zero_grad()
        (size * theirs(x).square().mean()).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        stock.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("settings", [{}, {"pooling": "attention", "linear_path": False}], ids=str)
def test_a_step_fuses_attention_and_neither_reads_nor_sends_a_value(clinic, settings):
    step, called = step_of(clinic, "cpu", **settings), set()

    class Listener(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            called.add(operation.overloadpacket.__name__)
            return operation(*args, **kwargs or {})

    with Listener():
        step()
    assert {"_scaled_dot_product_flash_attention_for_cpu", "_fused_adamw_"} <= called
    assert not called & {"_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "index", "_softmax"}


def test_a_step_in_half_precision_is_near_the_full_one(clinic, monkeypatch):
    full, half = (step_of(clinic, "cpu", pooling="attention") for _ in range(2))
    expected = [full() for _ in range(3)]
    monkeypatch.setattr(training, "_precision", lambda _: torch.autocast("cpu", torch.bfloat16))
    found = [half() for _ in range(3)]
    assert found[0] != expected[0]
    np.testing.assert_allclose(found, expected, rtol=0.01)


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_steps_on_a_gpu_are_the_cpus_and_do_not_wait(clinic, device):
    if device not in available_devices():
        pytest.skip(f"this machine has no {device.upper()} device")
    here, there = step_of(clinic, "cpu"), step_of(clinic, device)
    set_mode = torch.cuda.set_sync_debug_mode if device == "cuda" else lambda _: None
    set_mode("error")
    try:
        losses = [there() for _ in range(3)]
    finally:
        set_mode("default")
    np.testing.assert_allclose(torch.stack(losses).cpu(), [here() for _ in range(3)], rtol=2e-3)

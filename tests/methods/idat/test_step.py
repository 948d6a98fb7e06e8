"""One training step: its arithmetic, and what it asks of a device."""

import copy
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

from core.estimator.model import fit_model
from core.methods.factory import make_method
from core.methods.idat import training
from core.support.device import available_devices

VARIANTS = [{}, {"pooling": "attention", "linear_path": False}]


class Steps:
    """A briefly fitted network on a device, with one batch on which it takes further steps."""

    def __init__(self, clinic, device="cpu", **settings):
        cohort = clinic()[:60]
        method = make_method("idat", settings={"epochs": 2, "device": "cpu", **settings})
        fit_model(method, cohort)
        self.network = method.network.to(device).train()
        self.optimiser = training.make_optimiser(self.network)
        self.batch = self.network.prepare(self.network.tokenizer.tokenize(method.encode(cohort)))
        self.truth = torch.linspace(-1, 1, 60).to(device)
        self.offsets = torch.zeros((), device=device)

    def take(self):
        """Take one step, and return its loss."""
        return training.take_step(self.network, self.optimiser, self.batch, self.truth, self.offsets, 1e-3)


def test_a_step_is_adamws_on_a_gradient_clipped_to_norm_one(clinic):
    steps = Steps(clinic, weight_decay=0.5)
    stock_network = copy.deepcopy(steps.network)
    stock = torch.optim.AdamW(stock_network.parameters(), lr=1e-3, weight_decay=0.5)
    predicted = stock_network(steps.batch)[:, 0].detach()
    norms = []
    for error in (100, 0.01, 3):
        steps.truth = predicted + error
        steps.take()
        stock.zero_grad()
        F.mse_loss(stock_network(steps.batch)[:, 0], steps.truth).backward()
        norms.append(torch.nn.utils.clip_grad_norm_(stock_network.parameters(), max_norm=1.0))
        stock.step()
    assert min(norms) < 1 < max(norms), "some step must be clipped, and some not"
    torch.testing.assert_close(steps.network.state_dict(), stock_network.state_dict())


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_a_step_fuses_attention_and_the_optimiser(clinic, monkeypatch, settings):
    steps = Steps(clinic, **settings)
    fused_attention = Mock(wraps=F.scaled_dot_product_attention)
    monkeypatch.setattr(F, "scaled_dot_product_attention", fused_attention)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # torch now raises an error where it would use an unfused form
        steps.take()
    buckets = len(steps.batch.by_subject.buckets) + len(steps.batch.by_slot.buckets)
    assert fused_attention.call_count == steps.network.settings.blocks * buckets
    assert steps.optimiser.defaults["fused"]


class OperationsThatWait(TorchDispatchMode):
    """Collects the operations whose result, or its shape, the host can know only by reading from the device."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags):
            self.seen.append(operation)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_a_step_reads_no_value_from_the_device(clinic, settings):
    steps = Steps(clinic, **settings)
    with OperationsThatWait() as operations:
        loss = steps.take()
        assert operations.seen == []
        loss.item()
        assert len(operations.seen) == 1, "a read must be noticed"


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_a_step_sends_no_value_to_the_device(clinic, monkeypatch, settings):
    steps = Steps(clinic, **settings)
    from_the_host = Mock(side_effect=AssertionError("a tensor was made from the host's data"))
    for constructor in ("tensor", "as_tensor", "asarray", "from_numpy"):
        monkeypatch.setattr(torch, constructor, from_the_host)
    monkeypatch.setattr(torch.Tensor, "new_tensor", from_the_host)
    steps.take()


def test_a_step_in_half_precision_is_near_the_full_one(clinic, monkeypatch):
    full = Steps(clinic, pooling="attention")
    half = Steps(clinic, pooling="attention")
    full_losses = [full.take() for _ in range(3)]
    monkeypatch.setattr(training, "_precision", lambda _: torch.autocast("cpu", torch.bfloat16))
    half_losses = [half.take() for _ in range(3)]
    assert half_losses[0] != full_losses[0]
    np.testing.assert_allclose(half_losses, full_losses, rtol=0.01)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize(("width", "allows_cudnn"), [(64, True), (128, False)])
def test_half_precision_on_cuda_leaves_out_cudnns_attention(monkeypatch, width, allows_cudnn):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: True)
    network = Mock(device=torch.device("cuda"), settings=Mock(width=width))
    with training._precision(network):
        assert torch.backends.cuda.cudnn_sdp_enabled() == allows_cudnn
        assert torch.backends.cuda.mem_efficient_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_steps_on_a_gpu_are_the_cpus_and_do_not_wait(clinic, device):
    if device not in available_devices():
        pytest.skip(f"this machine has no {device.upper()} device")
    on_cpu = Steps(clinic)
    on_gpu = Steps(clinic, device)
    set_mode = torch.cuda.set_sync_debug_mode if device == "cuda" else lambda _: None
    set_mode("error")
    try:
        losses = [on_gpu.take() for _ in range(3)]
    finally:
        set_mode("default")
    np.testing.assert_allclose(torch.stack(losses).cpu(), [on_cpu.take() for _ in range(3)], rtol=2e-3)

"""The stand-in refuses what a GPU would. Otherwise a model that passes on it would show nothing."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

REFUSED = {
    "making a double": (lambda x: torch.tensor(np.ones(3), device="mps"), "float64"),
    "sending a double": (lambda x: torch.from_numpy(np.ones(3)).to("mps"), "float64"),
    "casting to double": (lambda x: x.double(), "float64"),
    "casting with to": (lambda x: x.to(torch.float64), "float64"),
    "numpy()": (lambda x: (2 * x).numpy(), "no array"),
    "np.asarray": (lambda x: np.asarray(x), "no array"),
    "adding a host tensor": (lambda x: x + torch.ones(3), "on the host"),
    "joining a host tensor": (lambda x: torch.cat([x, torch.ones(3)]), "on the host"),
    "indexing a host tensor": (lambda x: torch.ones(3)[x.long()], "on the host"),
    "a layer that was not moved": (lambda x: torch.nn.Linear(3, 1)(x), "on the host"),
    "an input that was not moved": (lambda x: torch.nn.Linear(3, 1).to("mps")(torch.ones(3)), "on the host"),
    "large fused heads": (lambda x: F.scaled_dot_product_attention(*[x.new_ones(1, 1, 2, 64)] * 3), "head size"),
}


@pytest.mark.parametrize("mistake", REFUSED)
def test_it_refuses(stand_in, mistake):
    make, message = REFUSED[mistake]
    x = torch.ones(3, device="mps")
    with pytest.raises((TypeError, RuntimeError), match=message):
        make(x)


def test_it_computes_values_and_gradients(stand_in):
    x = torch.tensor([1.0, 2.0, 3.0], device="mps").requires_grad_()
    squares = x.square() * torch.tensor(2.0)  # a host scalar is allowed
    squares.cpu().double().sum().backward()
    assert squares.device.type == "mps"
    assert x.grad.device.type == "mps"
    np.testing.assert_array_equal(x.grad.cpu().numpy(), [4, 8, 12])

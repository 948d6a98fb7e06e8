"""Starting weights for training."""

import math

import torch
from torch.nn import functional as F

from .learner import Learner


@torch.no_grad()
def start_at_random(learner: Learner) -> None:
    """Each block starts near the identity, and the first gives the others features of x to attend by."""
    d, a = learner.d, learner.architecture
    # Linear attention is cubic in Z, so a deep or wide stack explodes unless it starts very quietly.
    quiet = 0.1 * min(1.0, (4 / a.blocks) ** 2 * 16 / a.width)
    for block in learner.transformer.blocks:
        for weight in (block.Q, block.K, block.W1):
            weight.normal_(0, a.width**-0.5)
        block.V.normal_(0, quiet * a.width**-0.5)
        block.W2.normal_(0, 0.1 * a.hidden**-0.5)
    first, slopes = learner.transformer.blocks[0], 4 * F.normalize(torch.randn(a.hidden, d), dim=1)
    first.W1.zero_()[:, :d] = slopes
    first.b1.copy_(-(slopes * torch.rand(a.hidden, d)).sum(dim=1))
    first.W2.normal_(0, a.hidden**-0.5)[[*range(d + 1), -1]] = 0


@torch.no_grad()
def start_as_smoother(learner: Learner) -> None:
    """From a random start, move near gradient descent on a cosine basis. That saves most of a long training."""
    d, (first, *rest) = learner.d, learner.transformer.blocks
    features = slice(d + 1, d + 1 + int(0.8 * (learner.architecture.width - d - 2)))
    count = features.stop - features.start
    if d == 1:
        first.b1.copy_(-first.W1[:, 0] * torch.linspace(0, 1, len(first.b1)))
    x, orders = torch.rand(4000, d), torch.cartesian_prod(*[torch.arange(float(count))] * d).reshape(-1, d)
    orders = orders[orders.norm(dim=1).argsort(stable=True)[:count]]
    cosines = torch.cos(math.pi * x[:, None] * orders).prod(dim=-1) / (1 + orders.norm(dim=1) / 4)
    cosines *= 1.8 / cosines.square().sum(dim=1).mean().sqrt()
    units = F.pad(F.relu(F.linear(x, first.W1[:, :d], first.b1)), (0, 1), value=1).double()
    gram = units.T @ units / len(x) + 1e-5 * torch.eye(units.shape[1])
    fitted = torch.linalg.solve(gram, units.T @ cosines.double() / len(x))
    first.W2[features], first.b2[features] = fitted[:-1].T, fitted[-1]
    for block in rest:
        for weight in (block.Q, block.K):
            weight.mul_(0.3)[features, features] += torch.eye(count)
        block.V[d, d] = -0.4
    # The y column now ends as a residual, which in a query's row is minus the prediction.
    last, signs = rest[-1], torch.tensor([1.0, -1.0])
    last.W1[:2] = 0
    last.W1[:2, d], last.W2[d, :2] = signs, -2 * signs

"""The weights from which training starts.

Every training starts with ``start_at_random``. On the broad prior, ``start_as_smoother`` follows it.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..transformer import InContextBlock
from .learner import Learner

_SLOPE = 4
"""The steepness in x of the first block's ReLUs."""

_FEATURE_SHARE = 0.8
"""The share of Z's free columns in which a smoother starts with cosines of x."""
_FEATURE_NORM = 1.8
"""The root mean square length of a row's vector of cosines."""
_DESCENT_STEP = 0.4
_RANDOM_SHARE = 0.3
"""How much of its random Q and K a smoother keeps."""
_FITTING_POINTS = 4000
_RIDGE = 1e-5


@torch.no_grad()
def start_at_random(learner: Learner) -> None:
    """Start each block near the identity, and have the first give the others features of x to attend by."""
    width = learner.architecture.width
    hidden = learner.architecture.hidden
    blocks = learner.transformer.blocks
    # Linear attention is cubic in Z, so a stack of more than 4 blocks or 16 columns explodes unless V starts smaller.
    value_scale = 0.1 * min(1.0, (4 / len(blocks)) ** 2 * 16 / width)
    for block in blocks:
        for weight in (block.Q, block.K, block.W1):
            weight.normal_(std=width**-0.5)
        block.V.normal_(std=value_scale * width**-0.5)
        block.W2.normal_(std=0.1 * hidden**-0.5)
    _start_with_ramps(blocks[0], learner.d)


def _start_with_ramps(block: InContextBlock, d: int) -> None:
    """Make each hidden unit a ramp in x, with a random direction and its kink at a random point of [0, 1]ᵈ."""
    hidden = len(block.b1)
    slopes = _SLOPE * F.normalize(torch.randn(hidden, d), dim=1)
    kinks = torch.rand(hidden, d)
    block.W1.zero_()
    block.W1[:, :d] = slopes
    block.b1.copy_(-(slopes * kinks).sum(dim=1))

    # The ramps are mixed into the free columns only, and leave x, y and the query's mark alone.
    block.W2.normal_(std=hidden**-0.5)
    block.W2[: d + 1] = 0
    block.W2[-1] = 0


@torch.no_grad()
def start_as_smoother(learner: Learner) -> None:
    """From a random start, move near gradient descent on a cosine basis. That saves most of a long training.

    The first block writes cosines of x into some columns, the features. In each later block, rows attend to examples
    with similar features and subtract a share of their y, which leaves an ever smaller residual in the y column.
    """
    d = learner.d
    y_column = d
    first, *later = learner.transformer.blocks
    free_columns = learner.architecture.width - d - 2  # all but x, y and the query's mark
    n_features = int(_FEATURE_SHARE * free_columns)
    features = slice(y_column + 1, y_column + 1 + n_features)

    _write_cosines(first, d, features)
    for block in later:
        for weight in (block.Q, block.K):
            weight.mul_(_RANDOM_SHARE)
            weight[features, features] += torch.eye(n_features)
        block.V[y_column, y_column] = -_DESCENT_STEP

    # A query's y starts at 0, so its residual is minus the prediction. Two units add −2y, which turns the sign.
    last = later[-1]
    signs = torch.tensor([1.0, -1.0])
    last.W1[:2] = 0
    last.W1[:2, y_column] = signs
    last.W2[y_column, :2] = -2 * signs


def _write_cosines(block: InContextBlock, d: int, features: slice) -> None:
    """Have a block of ramps write cosines of x into the ``features`` columns, by a ridge regression on the ramps."""
    if d == 1:
        even_kinks = torch.linspace(0, 1, len(block.b1))
        block.b1.copy_(-block.W1[:, 0] * even_kinks)

    x = torch.rand(_FITTING_POINTS, d)
    cosines = _cosine_basis(x, count=features.stop - features.start).double()
    ramps = F.relu(F.linear(x, block.W1[:, :d], block.b1))  # points × hidden
    design = F.pad(ramps, (0, 1), value=1).double()  # with a last column for the intercept
    gram = design.T @ design / len(x) + _RIDGE * torch.eye(design.shape[1])
    coefficients = torch.linalg.solve(gram, design.T @ cosines / len(x))  # (hidden + 1) × features
    block.W2[features] = coefficients[:-1].T
    block.b2[features] = coefficients[-1]


def _cosine_basis(x: Tensor, count: int) -> Tensor:
    """Return the slowest ``count`` functions ∏ cos(π·kⱼ·xⱼ) at x, as points × count. The faster ones are damped."""
    d = x.shape[1]
    one_axis = torch.arange(float(count))
    all_orders = torch.cartesian_prod(*[one_axis] * d).reshape(-1, d)
    slowest_first = all_orders.norm(dim=1).argsort(stable=True)
    orders = all_orders[slowest_first[:count]]  # count × d

    cosines = torch.cos(math.pi * x[:, None] * orders).prod(dim=-1)
    damped = cosines / (1 + orders.norm(dim=1) / 4)
    root_mean_square = damped.square().sum(dim=1).mean().sqrt()
    return damped * (_FEATURE_NORM / root_mean_square)

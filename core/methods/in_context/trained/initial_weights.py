"""The weights from which training starts.

The transformer works on a matrix Z, with a row for each example and each query. With d covariates, its columns are:

    x               the first d      the covariates
    y               the next one     the response, which starts at 0 in a query's row
    free columns    those between    working space for the network, which starts at 0
    query mark      the last one     1 in a query's row, and 0 in an example's

In a block, Q, K and V are the attention's matrices. W1 and b1 compute the feed-forward layer's hidden ReLU units from
Z's columns, so W1 is units × columns. W2 and b2 add the units back to Z, so W2 is columns × units.

Every training starts with ``start_at_random``. Training on the *broad prior*, the wide mixture of regression problems
in ``prior``, then also calls ``start_as_smoother``.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..transformer import InContextBlock
from .learner import Learner

_QUERY_MARK_COLUMN = -1

_RAMP_SLOPE = 4
"""The slope of the first block's hidden units. Each is a *ramp*: a ReLU of a linear function of x."""

_FEATURE_SHARE = 0.8
"""The share of Z's free columns that ``start_as_smoother`` fills with cosines of x."""
_FEATURE_NORM = 1.8
"""The root mean square length of a row's vector of cosines."""
_HALF_DAMPED_ORDER = 4
"""The order k at which the amplitude of cos(π·k·x) is halved. Cosines of higher order are damped more."""
_DESCENT_STEP = 0.4
"""The step size of the gradient descent that each block after the first starts by imitating."""
_RANDOM_ATTENTION_SHARE = 0.3
"""The share of the random Q and K that ``start_as_smoother`` keeps."""

# The ridge regression that approximates the cosines by ramps: its number of random points, and its penalty.
_RIDGE_POINTS = 4000
_RIDGE_PENALTY = 1e-5


@torch.no_grad()
def start_at_random(learner: Learner) -> None:
    """Start each block near the identity. The first also writes features of x, for the others' attention to use."""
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
    slopes = _RAMP_SLOPE * F.normalize(torch.randn(hidden, d), dim=1)
    kinks = torch.rand(hidden, d)
    x_columns = slice(0, d)
    y_column = d
    block.W1.zero_()
    block.W1[:, x_columns] = slopes
    block.b1.copy_(-(slopes * kinks).sum(dim=1))

    # The ramps are mixed into the free columns only, and leave x, y and the query mark unchanged.
    block.W2.normal_(std=hidden**-0.5)
    block.W2[x_columns] = 0
    block.W2[y_column] = 0
    block.W2[_QUERY_MARK_COLUMN] = 0


@torch.no_grad()
def start_as_smoother(learner: Learner) -> None:
    """Change random weights so that the network roughly runs gradient descent for a regression on cosines of x.

    That saves most of a long training. The first block writes the cosines into some free columns, the *features*.
    In each later block, rows attend to examples with similar features and subtract a share of their y. So the y column
    holds a residual, which shrinks from block to block.
    """
    d = learner.d
    y_column = d
    first, *later = learner.transformer.blocks
    n_free_columns = learner.architecture.width - d - 2  # all but x, y and the query mark
    n_features = int(_FEATURE_SHARE * n_free_columns)
    features = slice(y_column + 1, y_column + 1 + n_features)

    _write_cosines(first, d, features)
    for block in later:
        for weight in (block.Q, block.K):
            weight.mul_(_RANDOM_ATTENTION_SHARE)
            weight[features, features] += torch.eye(n_features)
        block.V[y_column, y_column] = -_DESCENT_STEP

    # A query's y starts at 0, so its residual is minus the prediction. The last block must reverse that sign.
    # Two of its hidden units compute ReLU(y) and ReLU(−y), and together they add −2y.
    last = later[-1]
    signs = torch.tensor([1.0, -1.0])
    sign_units = slice(0, 2)
    last.W1[sign_units] = 0
    last.W1[sign_units, y_column] = signs
    last.W2[y_column, sign_units] = -2 * signs


def _write_cosines(block: InContextBlock, d: int, features: slice) -> None:
    """Have a block of ramps write cosines of x into the ``features`` columns, by a ridge regression on the ramps."""
    if d == 1:
        even_kinks = torch.linspace(0, 1, len(block.b1))
        block.b1.copy_(-block.W1[:, 0] * even_kinks)

    x = torch.rand(_RIDGE_POINTS, d)
    cosines = _cosine_basis(x, count=features.stop - features.start).double()
    ramps = F.relu(F.linear(x, block.W1[:, :d], block.b1))  # points × hidden
    design = F.pad(ramps, (0, 1), value=1).double()  # with a last column for the intercept
    gram = design.T @ design / len(x) + _RIDGE_PENALTY * torch.eye(design.shape[1])
    coefficients = torch.linalg.solve(gram, design.T @ cosines / len(x))  # (hidden + 1) × features
    ramp_weights = coefficients[:-1]
    intercepts = coefficients[-1]
    block.W2[features] = ramp_weights.T
    block.b2[features] = intercepts


def _cosine_basis(x: Tensor, count: int) -> Tensor:
    """Return the ``count`` functions ∏ cos(π·kⱼ·xⱼ) of lowest frequency at x, as points × count.

    Each has a whole number kⱼ, its order, for each covariate j. Those of higher order are damped.
    """
    d = x.shape[1]
    one_axis = torch.arange(float(count))
    all_orders = torch.cartesian_prod(*[one_axis] * d).reshape(-1, d)
    lowest_first = all_orders.norm(dim=1).argsort(stable=True)
    orders = all_orders[lowest_first[:count]]  # count × d

    cosines = torch.cos(math.pi * x[:, None] * orders).prod(dim=-1)
    damped = cosines / (1 + orders.norm(dim=1) / _HALF_DAMPED_ORDER)
    root_mean_square = damped.square().sum(dim=1).mean().sqrt()
    return damped * (_FEATURE_NORM / root_mean_square)

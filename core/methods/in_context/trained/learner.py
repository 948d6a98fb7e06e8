"""The network that is trained, which answers many queries at once, and its conversion to the paper's form.

The network works on a matrix Z, with a row for each example and each query. For speed, it departs from the paper's
class of transformers (Definition 2.1): no row attends to a query, and attention takes means in place of sums.
``Learner.in_class`` rewrites the trained weights as a *plain* transformer, which is in that class. The app steps
through that one.
"""

import math

import torch
from torch import Tensor, nn

from ..transformer import InContextBlock, Transformer, embed, read
from .plan import Architecture

QUERY_SCALE = 2.0**-20
"""ε, the factor by which ``in_class`` shrinks the query's row."""

_REFERENCE_N = 128
"""The number of examples at which the first block's bias is not shifted. See ``Learner``."""
_MAX_SHIFTED_N = 16 * _REFERENCE_N
"""The number of examples past which the bias shifts no further."""

# The last two columns of the plain transformer's Z. The learner's Z has no column of row scales.
_ROW_SCALE = -2
_IS_QUERY = -1
_MAX_COVARIATE = 8
"""The largest absolute covariate for which the plain transformer is correct. Covariates are scaled to [0, 1]."""


class Learner(nn.Module):
    """A trainable transformer, in which all rows attend to the examples alone, so one pass answers many queries.

    Attention takes means, which hide n. So the first block's bias b₂ moves with log n, and the network can
    smooth less when it has more examples. Its weights depend on n, and on nothing else about the data.
    """

    def __init__(self, d: int, architecture: Architecture) -> None:
        super().__init__()
        self.d = d
        self.architecture = architecture
        self.transformer = Transformer(
            InContextBlock(architecture.width, architecture.hidden, architecture.attention)
            for _ in range(architecture.blocks)
        )
        self.size_bias = nn.Parameter(torch.zeros(architecture.width))

    def forward(self, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        """Predict prompts × queries, from x (prompts × n × d), y (prompts × n) and queries (prompts × queries × d)."""
        n = x.shape[1]
        first, *later = self.transformer.blocks
        z = embed(x, y, queries, self.architecture.width)  # prompts × (n + queries) × width
        z = first(z, context=n) + self._size_shift(n)
        for block in later:
            z = block(z, context=n)
        return read(z, n, self.d)

    def _size_shift(self, n: int) -> Tensor:
        """Return what is added to the first block's bias b₂ when there are n examples."""
        return self.size_bias * math.log(min(n, _MAX_SHIFTED_N) / _REFERENCE_N)

    @torch.no_grad()
    def in_class(self, n: int) -> Transformer:
        """Return the plain transformer of Definition 2.3 that computes the same, for linear attention and n examples.

        In a plain transformer the examples also attend to the query. So a first block shrinks the query's row until
        its effect is negligible. A new column holds each row's scale and carries the biases, so that every layer
        treats the query's row as before, only smaller. A last block scales the answer back up.
        """
        width = self.architecture.width + 1
        first, *later = self.transformer.blocks
        blocks = [_shrinking_block(self.d, width), _plain_block(first, n, bias_shift=self._size_shift(n))]
        blocks += [_plain_block(block, n) for block in later]
        blocks.append(_restoring_block(self.d, width))
        return Transformer(blocks)


def _shrinking_block(d: int, width: int) -> InContextBlock:
    """Return the block that multiplies the query's row by ε, and writes each row's scale: ε there, and 1 elsewhere."""
    block = InContextBlock(width, hidden=2 * d + 1).double()
    for covariate in range(d):
        for unit, sign in ((2 * covariate, 1), (2 * covariate + 1, -1)):
            # This unit is ReLU(±x) in the query's row. In the others, its bias keeps it at 0.
            block.W1[unit, covariate] = sign
            block.W1[unit, _IS_QUERY] = _MAX_COVARIATE
            block.b1[unit] = -_MAX_COVARIATE
            block.W2[covariate, unit] = sign * (QUERY_SCALE - 1)

    # The last unit is 1 in the query's row, and 0 in the others.
    block.W1[-1, _IS_QUERY] = 1
    block.W2[_IS_QUERY, -1] = QUERY_SCALE - 1
    block.W2[_ROW_SCALE, -1] = QUERY_SCALE - 1
    block.b2[_ROW_SCALE] = 1
    return block


def _plain_block(trained: InContextBlock, n: int, bias_shift: Tensor | None = None) -> InContextBlock:
    """Return a trained block with the column of row scales added, and its biases multiplied by that column.

    With no bias of its own, the block maps a row that is ε times smaller to a result that is ε times smaller.
    """
    hidden, trained_width = trained.W1.shape
    width = trained_width + 1
    block = InContextBlock(width, hidden + 1).double()
    columns = torch.tensor([*range(width - 2), width - 1])  # where the trained columns go: all but the row scale's

    block.Q[columns[:, None], columns] = _as_double(trained.Q)
    block.K[columns[:, None], columns] = _as_double(trained.K)
    block.V[columns[:, None], columns] = _as_double(trained.V) / n  # the sum over examples becomes their mean

    block.W1[:hidden, columns] = _as_double(trained.W1)
    block.W1[:hidden, _ROW_SCALE] = _as_double(trained.b1)
    block.W2[columns, :hidden] = _as_double(trained.W2)

    # One more unit equals the row's scale, and adds b₂ in proportion.
    block.W1[hidden, _ROW_SCALE] = 1
    block.W2[columns, hidden] = _as_double(trained.b2)
    if bias_shift is not None:
        block.W2[columns, hidden] += _as_double(bias_shift)
    return block


def _restoring_block(d: int, width: int) -> InContextBlock:
    """Return the block that divides the y column by ε, which brings the query's answer back to its size."""
    y_column = d
    block = InContextBlock(width, hidden=2).double()
    for unit, sign in enumerate((1, -1)):
        block.W1[unit, y_column] = sign
        block.W2[y_column, unit] = sign * (1 / QUERY_SCALE - 1)
    return block


def _as_double(weight: Tensor) -> Tensor:
    return weight.cpu().double()

"""A transformer to be trained: how it answers many queries at once, and its way back into Definition 2.1."""

import math

import torch
from torch import Tensor, nn

from ..transformer import Block, Transformer, embed, read
from .plan import Architecture

_USUAL_SIZE = 128
FEATHER = 2.0**-20
"""The factor by which ``in_class`` shrinks the query's row."""


class Learner(nn.Module):
    """Examples attend to each other and queries to the examples, so one pass answers many queries.

    Attention takes means, which hide n. So the first block's bias b₂ moves with log n, and the network can
    smooth less when it has more examples. Its weights depend on n, and on nothing else about the data.
    """

    def __init__(self, d: int, architecture: Architecture) -> None:
        super().__init__()
        self.d, self.architecture = d, architecture
        a = architecture
        self.transformer = Transformer(Block(a.width, a.hidden, a.attention) for _ in range(a.blocks))
        self.size_bias = nn.Parameter(torch.zeros(a.width))

    def forward(self, x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        n, (first, *rest) = x.shape[1], self.transformer.blocks
        z = first(embed(x, y, queries, self.architecture.width), n) + self._size_shift(n)
        for block in rest:
            z = block(z, n)
        return read(z, n, self.d)

    def _size_shift(self, n: int) -> Tensor:
        return self.size_bias * math.log(min(n, 16 * _USUAL_SIZE) / _USUAL_SIZE)

    @torch.no_grad()
    def in_class(self, n: int) -> Transformer:
        """For linear attention and n examples, the same function as a plain transformer of Definition 2.3.

        There the examples also attend to the query. A first block shrinks the query's row until it goes
        unnoticed. A new column holds each row's scale and carries the biases, so that every layer treats
        that row as before, only smaller. A last block restores the answer.
        """
        d, width, scale = self.d, self.architecture.width + 1, -2
        old = torch.tensor([*range(width - 2), width - 1])
        shrink, restore = Block(width, 2 * d + 1).double(), Block(width, 2).double()
        for j in range(d):
            for unit, sign in ((2 * j, 1), (2 * j + 1, -1)):
                # For |x| ≤ 8, this unit is ReLU(±x) in the query's row and 0 in the others.
                shrink.W1[unit, j], shrink.W1[unit, -1], shrink.b1[unit] = sign, 8, -8
                shrink.W2[j, unit] = sign * (FEATHER - 1)
        shrink.W1[-1, -1], shrink.W2[[scale, -1], -1], shrink.b2[scale] = 1, FEATHER - 1, 1
        for unit, sign in enumerate((1, -1)):
            restore.W1[unit, d], restore.W2[d, unit] = sign, sign * (1 / FEATHER - 1)

        blocks = []
        for number, source in enumerate(self.transformer.blocks):
            block = Block(width, self.architecture.hidden + 1).double()
            Q, K, V, W1, b1, W2, b2 = (weight.cpu().double() for weight in source.parameters())
            block.Q[old[:, None], old], block.K[old[:, None], old], block.V[old[:, None], old] = Q, K, V / n
            block.W1[:-1, old], block.W1[:-1, scale], block.W1[-1, scale] = W1, b1, 1
            block.W2[old, :-1], block.W2[old, -1] = W2, b2 + (number == 0) * self._size_shift(n).cpu()
            blocks.append(block)
        return Transformer([shrink, *blocks, restore])

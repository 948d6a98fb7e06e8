"""The transformer class of Definitions 2.1 to 2.4. Constructed and trained transformers both run through it."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

HEADS = {"linear": 1, "relu": 2, "softmax": 1}
"""By kind of attention. Two ReLU heads can make a linear one, since t = ReLU(t) − ReLU(−t)."""


class Block(nn.Module):
    """An attention layer, then a feed-forward layer. All weights start at zero, which is the identity."""

    def __init__(self, width: int, hidden: int, attention: str = "linear") -> None:
        super().__init__()
        self.attention = attention
        # The heads' matrices stand side by side.
        self.Q, self.K, self.V = (nn.Parameter(torch.zeros(width, HEADS[attention] * width)) for _ in range(3))
        self.W1, self.b1 = nn.Parameter(torch.zeros(hidden, width)), nn.Parameter(torch.zeros(hidden))
        self.W2, self.b2 = nn.Parameter(torch.zeros(width, hidden)), nn.Parameter(torch.zeros(width))

    def forward(self, z: Tensor, context: int | None = None) -> Tensor:
        return self.feed_forward(self.attend(z, context))

    def attend(self, z: Tensor, context: int | None = None) -> Tensor:
        """Definition 2.1, Z + ZQ(ZK)ᵀZV, for prompts × rows × columns.

        With ``context``, only that many leading rows are attended to, and their sum becomes a mean. One
        prompt can then carry many queries, and one set of weights serve any number of examples.
        """
        seen = z[:, :context]
        if self.attention == "linear":
            # In this order the cost is linear in the number of rows.
            return torch.baddbmm(z, z, self.Q @ self.K.T @ (seen.mT @ seen) @ self.V, alpha=1 / (context or 1))
        query, key, value = (
            rows.unflatten(2, (-1, z.shape[2])).transpose(1, 2) for rows in (z @ self.Q, seen @ self.K, seen @ self.V)
        )
        if self.attention == "softmax":
            return z + F.scaled_dot_product_attention(query, key, value, scale=1.0)[:, 0]
        return z + (F.relu(query @ key.mT) @ value).sum(dim=1) / (context or 1)

    def feed_forward(self, z: Tensor) -> Tensor:
        """Definition 2.2."""
        return z + F.linear(F.linear(z, self.W1, self.b1).relu_(), self.W2, self.b2)

    def scores(self, z: Tensor) -> Tensor:
        """ZQ(ZK)ᵀ: in linear attention, how much each row takes from each other row."""
        return (z @ self.Q) @ (z @ self.K).mT


class Transformer(nn.Module):
    """Definition 2.3. A block with few hidden units stands for a wide one whose other units have zero weights."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        super().__init__()
        self.blocks = list(blocks)
        # A block may recur, as in gradient descent, and is registered once.
        self.distinct = nn.ModuleList(dict.fromkeys(self.blocks))
        self.width = self.blocks[0].b2.shape[0]

    def forward(self, z: Tensor) -> Tensor:
        for block in self.blocks:
            z = block(z)
        return z


def embed(x: Tensor, y: Tensor, queries: Tensor, width: int) -> Tensor:
    """Section 2.4. From prompts × n × d, prompts × n and prompts × queries × d: rows (x, y, 0, …, 0, is query)."""
    prompts, n, d = x.shape
    z = x.new_zeros(prompts, n + queries.shape[1], width)
    z[:, :n, :d], z[:, :n, d] = x, y
    z[:, n:, :d], z[:, n:, -1] = queries, 1
    return z


def read(z: Tensor, n: int, d: int) -> Tensor:
    """Section 2.4: the y column of the query rows. ``Smoother`` truncates it."""
    return z[:, n:, d]

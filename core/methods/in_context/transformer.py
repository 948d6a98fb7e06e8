"""The transformer class of the paper's Definitions 2.1 to 2.4. Constructed and trained transformers both use it.

A prompt is n examples (x, y), and one or more queries x whose y is wanted. ``embed`` writes it as a matrix Z, with a
row for each example and each query. Every ``InContextBlock`` maps Z to a matrix of the same shape, and ``read`` takes
the answers out of the last one. Tensors hold several prompts at once, so Z is prompts × rows × width.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...support.device import can_fuse_attention

HEADS = {"linear": 1, "relu": 2, "softmax": 1}
"""The number of heads in each kind of attention. Two ReLU heads can make a linear one: t = ReLU(t) − ReLU(−t)."""


class InContextBlock(nn.Module):
    """One block of the in-context transformer: an attention layer, then a feed-forward layer.

    ``width`` is the number of columns of Z, the paper's d_e. ``hidden`` is the number of ReLU units in the
    feed-forward layer, its d_ffn. All weights start at zero, which makes the block the identity.
    """

    def __init__(self, width: int, hidden: int, attention: str = "linear") -> None:
        super().__init__()
        self.attention = attention
        # The heads' matrices are concatenated along the columns.
        heads = HEADS[attention]
        self.Q = nn.Parameter(torch.zeros(width, heads * width))
        self.K = nn.Parameter(torch.zeros(width, heads * width))
        self.V = nn.Parameter(torch.zeros(width, heads * width))
        self.W1 = nn.Parameter(torch.zeros(hidden, width))
        self.b1 = nn.Parameter(torch.zeros(hidden))
        self.W2 = nn.Parameter(torch.zeros(width, hidden))
        self.b2 = nn.Parameter(torch.zeros(width))

    def forward(self, z: Tensor, context: int | None = None) -> Tensor:
        return self.feed_forward(self.attend(z, context))

    def attend(self, z: Tensor, context: int | None = None) -> Tensor:
        """Apply the attention layer. For linear attention that is Definition 2.1, Z + ZQ(ZK)ᵀZV.

        With ``context``, only that many leading rows are attended to, and their sum becomes a mean. One
        prompt can then carry many queries, and one set of weights serve any number of examples.
        """
        attended = z[:, :context]  # prompts × attended rows × width
        divisor = context or 1
        if self.attention == "linear":
            # Multiplied in this order, the cost is linear in the number of rows.
            mixing = self.Q @ self.K.T @ (attended.mT @ attended) @ self.V  # prompts × width × width
            return torch.baddbmm(z, z, mixing, alpha=1 / divisor)  # z + z @ mixing / divisor

        query = self._split_heads(z @ self.Q)
        key = self._split_heads(attended @ self.K)
        value = self._split_heads(attended @ self.V)
        if self.attention == "softmax":
            if can_fuse_attention(query):
                by_head = F.scaled_dot_product_attention(query, key, value, scale=1.0)
            else:
                by_head = (query @ key.mT).softmax(dim=-1) @ value
            return z + by_head[:, 0]
        by_head = F.relu(query @ key.mT) @ value  # prompts × heads × rows × width
        return z + by_head.sum(dim=1) / divisor

    def feed_forward(self, z: Tensor) -> Tensor:
        """Apply Definition 2.2 to each row: z + W₂ ReLU(W₁z + b₁) + b₂."""
        units = F.linear(z, self.W1, self.b1).relu_()  # prompts × rows × hidden
        return z + F.linear(units, self.W2, self.b2)

    def scores(self, z: Tensor) -> Tensor:
        """Return ZQ(ZK)ᵀ, which in linear attention says how much each row takes from each other row."""
        return (z @ self.Q) @ (z @ self.K).mT

    def _split_heads(self, side_by_side: Tensor) -> Tensor:
        """Turn prompts × rows × (heads · width) into prompts × heads × rows × width."""
        return side_by_side.unflatten(2, (HEADS[self.attention], -1)).transpose(1, 2)


class Transformer(nn.Module):
    """A sequence of blocks, applied in turn (Definition 2.3).

    The definition gives every block the same number of hidden units. Here a block may have fewer, which is
    the same as giving its other units zero weights.
    """

    def __init__(self, blocks: Iterable[InContextBlock]) -> None:
        super().__init__()
        self.blocks = list(blocks)
        # A block may recur, as in gradient descent, and is registered with torch once.
        self.distinct = nn.ModuleList(dict.fromkeys(self.blocks))
        self.width = len(self.blocks[0].b2)

    def forward(self, z: Tensor) -> Tensor:
        for block in self.blocks:
            z = block(z)
        return z


def embed(x: Tensor, y: Tensor, queries: Tensor, width: int) -> Tensor:
    """Write prompts as matrices Z (section 2.4), with the examples' rows first.

    An example's row is (x, y, 0, …, 0, 0), and a query's is (x, 0, 0, …, 0, 1). That last 1 is the *query mark*.
    ``x`` is prompts × n × d, ``y`` is prompts × n, and ``queries`` is prompts × queries × d.
    """
    prompts, n, d = x.shape
    z = x.new_zeros(prompts, n + queries.shape[1], width)
    z[:, :n, :d] = x
    z[:, :n, d] = y
    z[:, n:, :d] = queries
    z[:, n:, -1] = 1
    return z


def read(z: Tensor, n: int, d: int) -> Tensor:
    """Return the y column of the query rows, as prompts × queries (section 2.4). ``Smoother`` truncates it."""
    return z[:, n:, d]

"""A way to set a block's weights in terms of the named columns of the transformer's matrix Z.

A ``Wiring`` collects what a block should do. ``to_block`` then fills in the attention's matrices Q, K and V, and
the feed-forward layer's W₁, b₁ and W₂.
"""

from dataclasses import dataclass

from ..transformer import InContextBlock

Combination = dict[str, float]
"""A linear combination of Z's columns, as a mapping from a column's name to its weight."""


@dataclass(frozen=True)
class _Unit:
    """One hidden unit of the feed-forward layer."""

    inputs: Combination
    bias: float
    outputs: Combination


class Wiring:
    """The description of one block. Its attention layer runs first, whatever the order of the calls."""

    def __init__(self, columns: list[str]) -> None:
        self._columns = columns
        self._scores: list[tuple[Combination, Combination]] = []
        self._values: dict[tuple[str, str], float] = {}
        self._units: list[_Unit] = []

    def add_score(self, query: Combination, key: Combination) -> None:
        """Add query(row i) × key(row j) to the score with which row i attends to row j."""
        self._scores.append((query, key))

    def carry(self, source: str, target: str, weight: float) -> None:
        """Have attention add the attended rows' ``source`` column, times ``weight``, to the ``target`` column."""
        self._values[source, target] = weight

    def add_relu(self, inputs: Combination, outputs: Combination, bias: float = 0.0) -> None:
        """Add ReLU(inputs + bias) to each of the ``outputs`` columns, times its weight there."""
        self._units.append(_Unit(inputs, bias, outputs))

    def add_linear(self, source: str, outputs: Combination, gate: Combination | None = None) -> None:
        """Add the ``source`` column to each of the ``outputs`` columns, times its weight there.

        That takes two units, as t = ReLU(t) − ReLU(−t). Both output 0 in rows where ``gate`` is very negative.
        """
        gate = gate or {}
        for sign in (1, -1):
            self.add_relu(inputs={source: sign, **gate}, outputs=scaled(outputs, sign))

    def clear(self, column: str, gate: Combination | None = None) -> None:
        """Set a column to zero by subtracting it from itself, except in rows where ``gate`` is very negative."""
        self.add_linear(column, outputs={column: -1}, gate=gate)

    def to_block(self) -> InContextBlock:
        """Return the block that does all this, in float64."""
        block = InContextBlock(width=len(self._columns), hidden=len(self._units)).double().requires_grad_(False)
        # These arrays share the parameters' memory, and are much faster to fill entry by entry.
        Q = block.Q.numpy()
        K = block.K.numpy()
        V = block.V.numpy()
        W1 = block.W1.numpy()
        b1 = block.b1.numpy()
        W2 = block.W2.numpy()
        for number, (query, key) in enumerate(self._scores):
            Q[:, number] = self._vector(query)
            K[:, number] = self._vector(key)
        for (source, target), weight in self._values.items():
            V[self._columns.index(source), self._columns.index(target)] = weight
        for number, unit in enumerate(self._units):
            W1[number] = self._vector(unit.inputs)
            b1[number] = unit.bias
            W2[:, number] = self._vector(unit.outputs)
        return block

    def _vector(self, combination: Combination) -> list[float]:
        """Return the combination's weight on every column, in order."""
        assert combination.keys() <= set(self._columns), combination
        return [combination.get(name, 0.0) for name in self._columns]


def scaled(combination: Combination, factor: float) -> Combination:
    """Return the combination with every weight multiplied by ``factor``."""
    return {name: factor * weight for name, weight in combination.items()}

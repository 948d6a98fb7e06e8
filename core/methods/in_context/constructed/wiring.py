"""Writing a block's weights by hand, in terms of named columns."""

from dataclasses import dataclass, field

from ..transformer import Block

Mix = dict[str, float]
"""A linear combination of columns."""


@dataclass
class Wiring:
    columns: list[str]
    _matches: list[tuple[Mix, Mix]] = field(default_factory=list)
    _values: list[tuple[str, str, float]] = field(default_factory=list)
    _units: list[tuple[Mix, float, Mix]] = field(default_factory=list)

    def match(self, query: Mix, key: Mix) -> None:
        """Add query(row i) × key(row j) to the attention that row i pays to row j."""
        self._matches.append((query, key))

    def carry(self, source: str, target: str, weight: float) -> None:
        """Attention adds the attended rows' ``source`` column, times ``weight``, to ``target``."""
        self._values.append((source, target, weight))

    def unit(self, inputs: Mix, bias: float, outputs: Mix) -> None:
        """Add ReLU(inputs + bias), with these weights, to the ``outputs`` columns."""
        self._units.append((inputs, bias, outputs))

    def linear(self, source: str, outputs: Mix, gate: Mix | None = None) -> None:
        """Add ``source`` itself, as ReLU(t) − ReLU(−t), except in rows where ``gate`` is very negative."""
        for sign in (1, -1):
            self.unit({source: sign, **(gate or {})}, 0, {name: sign * weight for name, weight in outputs.items()})

    def clear(self, column: str, gate: Mix | None = None) -> None:
        self.linear(column, {column: -1}, gate)

    def block(self) -> Block:
        block = Block(len(self.columns), len(self._units)).double().requires_grad_(False)
        Q, K, V, W1, b1, W2 = (weight.numpy() for weight in (block.Q, block.K, block.V, block.W1, block.b1, block.W2))
        for number, (query, key) in enumerate(self._matches):
            Q[:, number], K[:, number] = self._vector(query), self._vector(key)
        for source, target, weight in self._values:
            V[self.columns.index(source), self.columns.index(target)] = weight
        for number, (inputs, bias, outputs) in enumerate(self._units):
            W1[number], b1[number], W2[:, number] = self._vector(inputs), bias, self._vector(outputs)
        return block

    def _vector(self, mix: Mix) -> list[float]:
        assert mix.keys() <= set(self.columns), mix
        return [mix.get(name, 0.0) for name in self.columns]

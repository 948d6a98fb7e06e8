"""The constructed transformer. Its weights depend on n, d, the degree and the bandwidth, and never on data."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch

from ....support.device import threads_for
from ....support.errors import Range
from ..exact.windows import batches, neighbourhoods, root_kernel
from ..transformer import Transformer, embed, read
from .design_blocks import feature_steps
from .layout import ExplainedBlock, Layout
from .solver_blocks import Solver, gradient_descent, whitening

SOLVERS = {"whitening": "Whitening", "gradient-descent": "Gradient descent"}
DEPTHS = Range(1, 100_000, whole=True)
_HIDDEN_NUMBERS = 400_000
"""Computed at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Construction:
    """It serves any prompt of at most n examples with |y| ≤ 1. It needs float64, and so runs on the CPU."""

    layout: Layout
    bandwidth: float
    features: list[ExplainedBlock]
    solver: Solver

    @property
    def steps(self) -> list[ExplainedBlock]:
        return self.features + self.solver.steps

    @cached_property
    def transformer(self) -> Transformer:
        return Transformer(step.block for step in self.steps)

    @cached_property
    def fingerprint(self) -> str:
        weights = torch.nn.utils.parameters_to_vector(self.transformer.parameters())
        return hashlib.sha256(weights.numpy().tobytes() + str(len(self.steps)).encode()).hexdigest()[:8]

    def predict(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """One prompt a query, untruncated. Rows outside its window would only become zeros, so most are skipped."""
        estimates, transformer = np.zeros(len(queries)), self.transformer
        hidden = max(len(block.b1) for block in transformer.blocks)
        for group, near in neighbourhoods(x, queries, self.bandwidth):
            for batch in batches(len(group), len(near)):
                chosen = group[batch]
                inside = root_kernel(x[near], queries[chosen], self.bandwidth) > 0
                rows = near[np.argsort(~inside, axis=1, kind="stable")[:, : inside.sum(axis=1).max()]]
                with threads_for(rows.shape[1] * hidden / 4):
                    for part in batches(len(chosen), rows.shape[1] * hidden, _HIDDEN_NUMBERS):
                        xs, ys, at = map(torch.from_numpy, (x[rows[part]], y[rows[part]], queries[chosen[part], None]))
                        z = transformer(embed(xs, ys, at, transformer.width))
                        estimates[chosen[part]] = read(z, rows.shape[1], self.layout.d)[:, 0].numpy()
        return estimates


@lru_cache(maxsize=8)
def construct(
    n: int, d: int, degree: int, bandwidth: float, solver: str = "whitening", depth: int = 100, step_size: float = 1.0
) -> Construction:
    """``depth`` and ``step_size`` are gradient descent's."""
    layout = Layout(d, degree)
    blocks = whitening(layout, n) if solver == "whitening" else gradient_descent(layout, n, depth, step_size)
    return Construction(layout, bandwidth, feature_steps(layout, bandwidth), blocks)

"""The complete constructed transformer: ``construct`` builds it, and ``Construction.predict`` runs it.

Its weights depend on the number of examples n, the number of covariates d, the degree and the bandwidth. They never
depend on the data.
"""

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
from .layout import ColumnLayout, ExplainedBlock
from .solver_blocks import Solver, gradient_descent, whitening

SOLVERS = {"whitening": "Whitening", "gradient-descent": "Gradient descent"}
"""The label of each solver."""
DEPTHS = Range(1, 100_000, whole=True)
"""The allowed numbers of gradient descent blocks."""
_ACTIVATIONS_AT_ONCE = 400_000
"""The number of hidden units' values that are computed at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Construction:
    """A constructed transformer, with an explanation of each of its blocks.

    It accepts any prompt of at most n examples with |y| ≤ 1. It needs float64, and so runs on the CPU.
    """

    layout: ColumnLayout
    bandwidth: float
    features: list[ExplainedBlock]
    """The blocks before the solver's, which build the weighted design."""
    solver: Solver

    @property
    def steps(self) -> list[ExplainedBlock]:
        """All the blocks, in order."""
        return self.features + self.solver.steps

    @cached_property
    def transformer(self) -> Transformer:
        return Transformer(step.block for step in self.steps)

    @cached_property
    def fingerprint(self) -> str:
        """A short hash of the weights, by which a user can see that they do not change with the data."""
        weights = torch.nn.utils.parameters_to_vector(self.transformer.parameters())
        # A repeated block's weights appear once, so the depth is hashed too.
        depth = str(len(self.steps))
        return hashlib.sha256(weights.numpy().tobytes() + depth.encode()).hexdigest()[:8]

    def predict(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Return the untruncated estimate at each query, from a forward pass on a prompt of its own.

        The rows of examples outside a query's window would only become zeros, so most of them are left out.
        """
        estimates = np.zeros(len(queries))
        for group, near in neighbourhoods(x, queries, self.bandwidth):
            for batch in batches(len(group), cost_each=len(near)):
                chosen = group[batch]
                examples = near[_examples_for(x[near], queries[chosen], self.bandwidth)]  # queries × examples
                estimates[chosen] = self._forward(x[examples], y[examples], queries[chosen])
        return estimates

    @cached_property
    def _widest_hidden_layer(self) -> int:
        return max(len(block.b1) for block in self.transformer.blocks)

    def _forward(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Answer prompts of one query each. ``x`` is prompts × examples × d, and ``queries`` is prompts × d."""
        prompts, examples, d = x.shape
        activations = examples * self._widest_hidden_layer  # in one prompt
        estimates = np.zeros(prompts)
        # Only a quarter of the activations count towards the number of threads, so small prompts use fewer threads.
        with threads_for(activations / 4):
            for batch in batches(prompts, cost_each=activations, budget=_ACTIVATIONS_AT_ONCE):
                z = embed(
                    torch.from_numpy(x[batch]),
                    torch.from_numpy(y[batch]),
                    torch.from_numpy(queries[batch, None]),
                    self.transformer.width,
                )
                answers = read(self.transformer(z), examples, d)  # prompts × 1
                estimates[batch] = answers[:, 0].numpy()
        return estimates


def _examples_for(x: np.ndarray, queries: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return the positions of the points in each query's window, as queries × examples.

    Prompts that run together must have the same length, so short ones are padded with points outside their windows.
    """
    is_inside = root_kernel(x, queries, bandwidth) > 0  # queries × points
    inside_first = np.argsort(~is_inside, axis=1, kind="stable")
    max_points_in_window = is_inside.sum(axis=1).max()
    return inside_first[:, :max_points_in_window]


@lru_cache(maxsize=8)
def construct(
    n: int, d: int, degree: int, bandwidth: float, solver: str = "whitening", depth: int = 100, step_size: float = 1.0
) -> Construction:
    """Build the transformer that computes the local polynomial estimator on up to n examples in d dimensions.

    ``solver`` is a key of ``SOLVERS``. Only gradient descent uses ``depth`` and ``step_size``.
    """
    layout = ColumnLayout(d, degree)
    built_solver = whitening(layout, n) if solver == "whitening" else gradient_descent(layout, n, depth, step_size)
    return Construction(layout, bandwidth, features=feature_steps(layout, bandwidth), solver=built_solver)

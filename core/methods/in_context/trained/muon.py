"""The Muon optimiser (Jordan and others, 2024): momentum, with each matrix's update orthogonalised.

``torch.optim.Muon`` takes one matrix at a time, in bfloat16. For these small networks on a CPU that costs
more than the gradient does, so matrices of one shape are stacked here.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ITERATIONS = 5
# Each Newton–Schulz iteration maps a singular value σ to aσ + bσ³ + cσ⁵, with these coefficients.
_LINEAR = 3.4445
_CUBIC = -4.775
_QUINTIC = 2.0315


class Muon:
    """An optimiser for weight matrices. Vectors, such as biases, need another optimiser."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        self._groups = list(by_shape.values())
        self._momenta = [torch.zeros_like(torch.stack(group)) for group in self._groups]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Move every matrix against its gradient, after Nesterov momentum and orthogonalisation."""
        for group, momentum in zip(self._groups, self._momenta, strict=True):
            gradients = torch.stack([_gradient(matrix) for matrix in group])  # matrices × rows × columns
            momentum.lerp_(gradients, weight=1 - _MOMENTUM)
            look_ahead = gradients.lerp(momentum, weight=_MOMENTUM)
            for matrix, update in zip(group, _orthogonalised(look_ahead), strict=True):
                matrix.sub_(update, alpha=learning_rate)


def _gradient(matrix: Tensor) -> Tensor:
    return torch.zeros_like(matrix) if matrix.grad is None else matrix.grad


def _orthogonalised(stack: Tensor) -> Tensor:
    """Return each matrix of a stack with its singular vectors kept, and its singular values brought near 1."""
    _, rows, columns = stack.shape
    if rows > columns:
        # The transpose has the smaller Gram matrix.
        return _orthogonalised(stack.mT).mT

    # The iteration needs singular values of at most 1.
    norms = stack.norm(dim=(1, 2), keepdim=True)
    x = stack / (norms + 1e-12)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)  # b·gram + c·gram²
        x = torch.baddbmm(x, polynomial, x, beta=_LINEAR)  # a·x + polynomial·x
    return x

"""Muon (Jordan and others, 2024): momentum, with each matrix's update orthogonalised.

``torch.optim.Muon`` takes one matrix at a time, in bfloat16. For these small networks on a CPU that costs
more than the gradient does, so matrices of one shape are stacked here.
"""

from collections import defaultdict

import torch
from torch import Tensor

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)


class Muon:
    def __init__(self, matrices: list[Tensor]) -> None:
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        self._groups = [(group, torch.zeros_like(torch.stack(group))) for group in by_shape.values()]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        for group, momentum in self._groups:
            gradient = torch.stack([torch.zeros_like(m) if m.grad is None else m.grad for m in group])
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            for matrix, update in zip(group, _orthogonalised(gradient.lerp(momentum, _MOMENTUM)), strict=True):
                matrix.sub_(update, alpha=learning_rate)


def _orthogonalised(stack: Tensor) -> Tensor:
    if stack.shape[1] > stack.shape[2]:
        return _orthogonalised(stack.mT).mT
    x, (a, b, c) = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-12), _QUINTIC
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x

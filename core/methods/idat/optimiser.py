"""AdamW with gradient clipping, through torch's functional form: its optimiser classes take a second to import."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw

_LONGEST_GRADIENT = 1.0


class Optimiser:
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        self._parameters, self._weight_decay = list(parameters), weight_decay
        self._moments = [[torch.zeros_like(p) for p in self._parameters] for _ in range(2)]
        self._steps = [p.new_zeros((), dtype=torch.float32) for p in self._parameters]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        with torch.no_grad():
            flat = torch.cat([gradient.flatten() for gradient in gradients])
            flat *= (_LONGEST_GRADIENT / (flat.norm() + 1e-6)).clamp(max=1)
            parts = flat.split([p.numel() for p in self._parameters])
            clipped = [part.view_as(p) for part, p in zip(parts, self._parameters, strict=True)]
            adamw(
                *(self._parameters, clipped, self._moments[0], self._moments[1], [], self._steps),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=learning_rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )

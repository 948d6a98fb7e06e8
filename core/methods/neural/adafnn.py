"""AdaFNN (Yao, Mueller and Wang, 2021): a network on the integrals of the curve against bases that it learns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...cohort.grid import unit_times
from ...cohort.outcomes import HeldOut, Target
from ...features.heads import Fit, validation_mask
from ...features.network_loss import network_loss, training_values
from ...support.device import choose_device, memory_guard, seeded, threads_for
from ...support.errors import Range
from ..classical.gridded import Gridded
from .training import check_descent, descend, with_weights

_HIDDEN = 32


def trapezoid_weights(grid: np.ndarray) -> np.ndarray:
    """For the grid rescaled to [0, 1]."""
    gaps = np.diff(grid) / (np.ptp(grid) or 1.0)
    return (np.r_[gaps, 0] + np.r_[0, gaps]) / 2 if len(gaps) else np.ones(1)


class BasisNetwork(nn.Module):
    """Each variable has its own bases, and each basis its own two hidden layers, all computed as one batch."""

    def __init__(self, variables: int, bases: int, others: int, outputs: int) -> None:
        super().__init__()
        self.variables, sizes = variables, [(1, _HIDDEN), (_HIDDEN, _HIDDEN), (_HIDDEN, 1)]
        draw = lambda *shape: nn.Parameter(torch.empty(variables * bases, *shape).uniform_(-1, 1) / shape[0] ** 0.5)  # noqa: E731
        self.slopes = nn.ParameterList(draw(inputs, width) for inputs, width in sizes)
        self.intercepts = nn.ParameterList(draw(1, width) for _, width in sizes)
        self.head = nn.Sequential(
            nn.Linear(variables * bases + others, 128),
            nn.ReLU(),
            nn.Dropout(0.05),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Linear(64, outputs),
        )

    def bases(self, times: Tensor, weights: Tensor) -> Tensor:
        """Variables × bases × times, each of norm 1."""
        x = (4 * times - 2)[None, :, None]
        for number, (slopes, intercepts) in enumerate(zip(self.slopes, self.intercepts, strict=True)):
            x = (F.relu(F.layer_norm(x, x.shape[-1:])) if number else x) @ slopes + intercepts
        x = x.view(self.variables, -1, len(times))
        return x / (x.square() @ weights + 1e-12).sqrt()[..., None]

    def forward(self, x: Tensor, bases: Tensor, weights: Tensor) -> Tensor:
        """``x`` has the curves, variable after variable, and then the other inputs."""
        curves, others = x.tensor_split([self.variables * len(weights)], dim=1)
        scores = torch.einsum("svt,vbt->svb", curves.reshape(len(x), self.variables, -1), bases * weights)
        return self.head(torch.cat([scores.flatten(1), others], dim=1))


def penalties(bases: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The bases' mean L1 norm, and the mean size of the inner products between different ones."""
    products, n = torch.einsum("vat,vbt->vab", bases * weights, bases), bases.shape[1]
    return (bases.abs() @ weights).mean(), products.triu(1).abs().sum() / max(len(bases) * n * (n - 1) / 2, 1)


@dataclass(eq=False, repr=False, kw_only=True)
class AdaFNN(Gridded):
    name = "adafnn"

    bases: int = 4
    l1: float = 0.0
    orthogonality: float = 0.1
    steps: int = 600
    imputation: str = "mean"
    grid: int | None = None
    device: str = "auto"
    random_state: int = 0

    def check_settings(self) -> None:
        super().check_settings()
        check_descent(self.steps, self.device, self.random_state)
        Range(1, 32, whole=True).check("bases", self.bases)
        for name in ("l1", "orthogonality"):
            Range(0, 100).check(name, getattr(self, name))

    def _fit_inputs(self, x: np.ndarray, target: Target, seed: int) -> Fit:
        device, held = choose_device(self.device), validation_mask(target, seed)
        inputs, (times, weights) = torch.tensor(x, dtype=torch.float32, device=device), self._quadrature(device)
        truth = torch.as_tensor(training_values(target), device=device)

        def loss(subjects: np.ndarray, _: Any) -> Tensor:
            bases = network.bases(times, weights)
            sparsity, overlap = penalties(bases, weights)
            penalty = network.training * (self.l1 * sparsity + self.orthogonality * overlap)
            return network_loss(self.kind, network(inputs[subjects], bases, weights), truth[subjects]) + penalty

        with seeded(seed, device), threads_for(0), memory_guard():
            network = self._network(x.shape[1], self.kind.n_scores).to(device)
            self._fitted |= descend(network, loss, held, self.steps, 8e-3, seed) | {"outcome": np.array(target.scaling)}
        scores = self._scores(x[held])
        return {}, HeldOut(target[held], self.kind.outputs_from_scores(scores))

    @torch.no_grad()
    def _scores(self, x: np.ndarray) -> np.ndarray:
        outputs, (centre, scale) = len(self._fitted["network.head.5.bias"]), self._fitted["outcome"]
        network: Any = with_weights(lambda: self._network(x.shape[1], outputs), self._fitted)
        times, weights = self._quadrature(torch.device("cpu"))
        scores = network(torch.tensor(x, dtype=torch.float32), network.bases(times, weights), weights)
        return np.asarray(centre + scale * scores.double().numpy())

    def _network(self, inputs: int, outputs: int) -> BasisNetwork:
        variables = len(self.schema.variables)
        return BasisNetwork(variables, self.bases, inputs - variables * len(self._fitted["grid"]), outputs)

    def _quadrature(self, device: torch.device) -> list[Tensor]:
        grid = self._fitted["grid"]
        parts = unit_times(grid), trapezoid_weights(grid)
        return [torch.tensor(part, dtype=torch.float32, device=device) for part in parts]

    def facts(self) -> dict[str, Any]:
        return {"parameters": sum(a.size for name, a in self._fitted.items() if name.startswith("network."))}

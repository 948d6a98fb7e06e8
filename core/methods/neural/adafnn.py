"""AdaFNN (Yao, Mueller and Wang, 2021): a network on the integrals of the curve against bases that it learns."""

from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn import functional as F

from ...cohort.grid import unit_times
from ...estimator.base import Classifier, Regressor, Target, held_out
from ...features.heads import Fit, validation_mask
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


class _AdaFNN(Gridded):
    _family = "adafnn"

    def __init__(
        self,
        *,
        bases: int = 4,
        l1: float = 0.0,
        orthogonality: float = 0.1,
        steps: int = 600,
        imputation: str = "mean",
        grid: int | None = None,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.bases = bases
        self.l1 = l1
        self.orthogonality = orthogonality
        self.steps = steps
        self.imputation = imputation
        self.grid = grid
        self.device = device
        self.random_state = random_state

    def _check_settings(self) -> None:
        super()._check_settings()
        check_descent(self.steps, self.device, self.random_state)
        Range(1, 32, whole=True).check("bases", self.bases)
        for name in ("l1", "orthogonality"):
            Range(0, 100).check(name, getattr(self, name))

    def _fit_inputs(self, x: np.ndarray, target: Target, seed: int) -> Fit:
        device, held = choose_device(self.device), validation_mask(target, seed)
        inputs, (times, weights) = torch.tensor(x, dtype=torch.float32, device=device), self._quadrature(device)
        y = target.values if target.n_classes else target.standardised[:, None].astype(np.float32)
        truth, error = torch.as_tensor(y, device=device), F.cross_entropy if target.n_classes else F.mse_loss

        def loss(subjects: np.ndarray, _: Any) -> Tensor:
            bases = network.bases(times, weights)
            sparsity, overlap = penalties(bases, weights)
            penalty = network.training * (self.l1 * sparsity + self.orthogonality * overlap)
            return error(network(inputs[subjects], bases, weights), truth[subjects]) + penalty

        with seeded(seed, device), threads_for(0), memory_guard():
            network = self._network(x.shape[1], max(target.n_classes, 1)).to(device)
            self._fitted |= descend(network, loss, held, self.steps, 8e-3, seed) | {"outcome": np.array(target.scaling)}
        scores = self._scores(x[held])
        return {}, held_out(target.values[held], softmax(scores, axis=1) if target.n_classes else scores[:, 0])

    @torch.no_grad()
    def _scores(self, x: np.ndarray) -> np.ndarray:
        outputs, (centre, scale) = len(self._fitted["network.head.5.bias"]), self._fitted["outcome"]
        network: Any = with_weights(lambda: self._network(x.shape[1], outputs), self._fitted)
        times, weights = self._quadrature(torch.device("cpu"))
        scores = network(torch.tensor(x, dtype=torch.float32), network.bases(times, weights), weights)
        return np.asarray(centre + scale * scores.double().numpy())

    def _network(self, inputs: int, outputs: int) -> BasisNetwork:
        variables = len(self._schema.variables)
        return BasisNetwork(variables, self.bases, inputs - variables * len(self._fitted["grid"]), outputs)

    def _quadrature(self, device: torch.device) -> list[Tensor]:
        grid = self._fitted["grid"]
        parts = unit_times(grid), trapezoid_weights(grid)
        return [torch.tensor(part, dtype=torch.float32, device=device) for part in parts]

    def _summary(self) -> dict[str, Any]:
        return {"parameters": sum(a.size for name, a in self._fitted.items() if name.startswith("network."))}


class AdaFNNRegressor(Regressor, _AdaFNN):
    """Learned bases on the imputed grid."""


class AdaFNNClassifier(Classifier, _AdaFNN):
    """The same, for classes."""

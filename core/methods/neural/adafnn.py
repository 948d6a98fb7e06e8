"""AdaFNN, the adaptive functional neural network (Yao, Mueller and Wang, 2021).

A subject's curve x is imputed on the grid, and summarised by its integrals ∫ x(t) βₖ(t) dt against a few *bases* βₖ.
A network, the *head*, predicts from those integrals and the covariates. Each basis is itself a small network of
time, and is learned together with the head. Integrals are taken by the trapezoid rule, with time on [0, 1].
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...cohort.grid import unit_times
from ...cohort.outcomes import HeldOut, Target
from ...features.head import HeadFit, validation_mask
from ...features.network_loss import network_loss, training_values
from ...support.archive import Arrays
from ...support.device import choose_device, training_on
from ...support.errors import Range
from ..classical.gridded import Gridded
from .training import check_training_settings, count_weights, float_tensor, train, trained_network

_BASIS_WIDTHS = (1, 32, 32, 1)
"""The widths of a basis's layers, from the time to the basis's value."""
_LEARNING_RATE = 8e-3
_PENALTIES = Range(0, 100)


@dataclass(eq=False, repr=False, kw_only=True)
class AdaFNN(Gridded):
    """A network on the integrals of the imputed curves against bases that it learns."""

    name = "adafnn"

    bases: int = 4
    """The number of bases per variable."""
    l1: float = 0.0
    """The weight of the penalty that makes a basis zero over much of the time."""
    orthogonality: float = 0.1
    """The weight of the penalty that makes a variable's bases differ."""
    steps: int = 600
    device: str = "auto"
    random_state: int = 0

    def check_settings(self) -> None:
        super().check_settings()
        check_training_settings(self.steps, self.device, self.random_state)
        Range(1, 32, whole=True).check("bases", self.bases)
        _PENALTIES.check("l1", self.l1)
        _PENALTIES.check("orthogonality", self.orthogonality)

    def fit_head(self, x: np.ndarray, target: Target) -> HeadFit:
        device = choose_device(self.device)
        is_validation = validation_mask(target, self.seed)
        inputs = float_tensor(x, device)
        truth = torch.as_tensor(training_values(target), device=device)
        times, weights = self._quadrature(device)

        def loss(subjects: np.ndarray, rng: np.random.Generator) -> Tensor:
            bases = network.bases(times, weights)
            penalty: Tensor | float = 0.0
            if network.training:
                l1_norm, overlap = penalties(bases, weights)
                penalty = self.l1 * l1_norm + self.orthogonality * overlap
            scores = network(inputs[subjects], bases, weights)
            return network_loss(self.kind, scores, truth[subjects]) + penalty

        with training_on(device, self.seed, step_size=0):
            network = self._make_network(n_inputs=x.shape[1]).to(device)
            arrays = train(network, loss, is_validation, self.steps, _LEARNING_RATE, self.seed)
        arrays["outcome"] = np.array(target.scaling)
        outputs = self.kind.outputs_from_scores(self._scores_with(arrays, x[is_validation]))
        return HeadFit(arrays, HeldOut(target[is_validation], outputs))

    def head_scores(self, x: np.ndarray) -> np.ndarray:
        return self._scores_with(self.fitted, x)

    def facts(self) -> dict[str, Any]:
        return {"parameters": count_weights(self.fitted)}

    @torch.no_grad()
    def _scores_with(self, arrays: Arrays, x: np.ndarray) -> np.ndarray:
        """The scores in the outcome's units, from the arrays of ``fit_head``."""
        network = trained_network(lambda: self._make_network(n_inputs=x.shape[1]), arrays)
        times, weights = self._quadrature(torch.device("cpu"))
        standardised = network(float_tensor(x), network.bases(times, weights), weights)
        centre, scale = arrays["outcome"]
        return np.asarray(centre + scale * standardised.double().numpy())

    def _make_network(self, n_inputs: int) -> "BasisNetwork":
        n_variables = len(self.schema.variables)
        n_other_inputs = n_inputs - n_variables * len(self.fitted["grid"])
        return BasisNetwork(n_variables, self.bases, n_other_inputs, self.kind.n_scores)

    def _quadrature(self, device: torch.device) -> tuple[Tensor, Tensor]:
        """The grid's times on [0, 1], and their weights in an integral."""
        grid = self.fitted["grid"]
        return float_tensor(unit_times(grid), device), float_tensor(trapezoid_weights(grid), device)


class BasisNetwork(nn.Module):
    """The bases and the head. Every basis has layers of its own, and all bases are computed as one batch."""

    def __init__(self, n_variables: int, n_bases: int, n_other_inputs: int, n_scores: int) -> None:
        super().__init__()
        self.n_variables = n_variables
        n_integrals = n_variables * n_bases
        layer_shapes = list(pairwise(_BASIS_WIDTHS))
        self.slopes = nn.ParameterList(_uniform_weights(n_integrals, n_in, n_out) for n_in, n_out in layer_shapes)
        self.intercepts = nn.ParameterList(_uniform_weights(n_integrals, 1, n_out) for _, n_out in layer_shapes)
        self.head = nn.Sequential(
            nn.Linear(n_integrals + n_other_inputs, 128),
            nn.ReLU(),
            nn.Dropout(0.05),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Linear(64, n_scores),
        )

    def bases(self, times: Tensor, weights: Tensor) -> Tensor:
        """Variables × bases × times, each scaled so that ∫ β² dt = 1. ``weights`` are the trapezoid rule's."""
        x = (4 * times - 2)[None, :, None]  # from −2 to 2, about the range of a standardised input
        for layer, (slopes, intercepts) in enumerate(zip(self.slopes, self.intercepts, strict=True)):
            if layer > 0:
                x = F.relu(F.layer_norm(x, x.shape[-1:]))
            x = x @ slopes + intercepts  # (variables · bases) × times × width
        bases = x.view(self.n_variables, -1, len(times))
        norms = (bases.square() @ weights + 1e-12).sqrt()
        return bases / norms[..., None]

    def forward(self, x: Tensor, bases: Tensor, weights: Tensor) -> Tensor:
        """Subjects × scores. A row of ``x`` has the curves, variable after variable, and then the other inputs."""
        curves, other_inputs = x.tensor_split([self.n_variables * len(weights)], dim=1)
        curves = curves.reshape(len(x), self.n_variables, -1)  # subjects × variables × times
        integrals = torch.einsum("svt,vbt->svb", curves, bases * weights)  # subjects × variables × bases
        return self.head(torch.cat([integrals.flatten(1), other_inputs], dim=1))


def _uniform_weights(n_networks: int, n_in: int, n_out: int) -> nn.Parameter:
    """One layer's initial weights for several networks, uniform within ±1 / √n_in."""
    return nn.Parameter(torch.empty(n_networks, n_in, n_out).uniform_(-1, 1) / n_in**0.5)


def penalties(bases: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of ∫ |βₖ| dt over the bases, and the mean of |∫ βⱼ βₖ dt| over the pairs of a variable's bases."""
    n_variables, n_bases, _ = bases.shape
    inner_products = torch.einsum("vat,vbt->vab", bases * weights, bases)  # variables × bases × bases
    l1_norm = (bases.abs() @ weights).mean()
    n_pairs = n_variables * n_bases * (n_bases - 1) / 2
    overlap = inner_products.triu(1).abs().sum() / max(n_pairs, 1)
    return l1_norm, overlap


def trapezoid_weights(grid: np.ndarray) -> np.ndarray:
    """The weight of each time in the trapezoid rule, once the grid is rescaled to [0, 1]. They sum to 1."""
    if len(grid) == 1:
        return np.ones(1)
    gaps = np.diff(grid) / np.ptp(grid)
    gap_after = np.append(gaps, 0)
    gap_before = np.insert(gaps, 0, 0)
    return (gap_after + gap_before) / 2

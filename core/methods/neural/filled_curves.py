"""VT + network and SAND + network: a transformer fills in the curves, and a network head predicts from them.

The transformer never sees the outcome. It is trained to restore visits that are hidden from it at random.
``curve_transformers`` describes the two transformers.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ...cohort.cohort import Cohort
from ...cohort.grid import GRID_SIZES, make_grid, on_grid, unit_times
from ...cohort.scaling import centre_and_scale
from ...cohort.splits import hold_out
from ...features.network_head import NetworkHead
from ...support.archive import Arrays
from ...support.device import choose_device, threads_for, training_on
from ..classical.pipeline import ColumnGroup, Pipeline
from .curve_transformers import PaddedVisits, SandTransformer, VanillaTransformer
from .training import check_training_settings, count_weights, float_tensor, train, trained_network

_DEFAULT_GRID = 51
"""The default number of grid times. It is below other methods', since attention's cost grows with its square."""
_LEARNING_RATE = 1e-2
_MOST_HIDDEN_SHARE = 0.5
_SUBJECTS_AT_ONCE = 256


@dataclass(eq=False, repr=False, kw_only=True)
class FilledCurves(Pipeline):
    """A pipeline whose features are the standardised curves on a grid, as a transformer fills them in."""

    head = NetworkHead()
    transformer_class: ClassVar[type[VanillaTransformer]]

    steps: int = 400
    """The number of steps for which the transformer is trained."""
    grid: int | None = None
    """The maximum number of grid times, or None for 51."""
    device: str = "auto"
    random_state: int = 0

    def check_settings(self) -> None:
        check_training_settings(self.steps, self.device, self.random_state)
        if self.grid is not None:
            GRID_SIZES.check("grid", self.grid)

    def learn_features(self, cohort: Cohort) -> Arrays:
        device = choose_device(self.device)
        grid = make_grid(cohort, self.grid or _DEFAULT_GRID)
        scaling = np.array([centre_and_scale(values) for values in cohort.values.T])
        table = _standardised_table(cohort, grid, scaling)
        times = float_tensor(unit_times(grid), device)
        is_validation = hold_out(len(cohort), max(len(cohort) // 5, 1), np.random.default_rng(self.seed))

        def loss(subjects: np.ndarray, rng: np.random.Generator) -> Tensor:
            visits, is_scored = _with_some_hidden(_padded_visits(table[subjects]), rng)
            return transformer.loss(times, visits.to(device), is_scored.to(device))

        with training_on(device, self.seed, step_size=0):
            transformer = self.transformer_class(len(cohort.variables)).to(device)
            weights = train(transformer, loss, is_validation, self.steps, _LEARNING_RATE, self.seed)
        return {"grid": grid, "scaling": scaling, **weights}

    @torch.no_grad()
    def features(self, cohort: Cohort) -> np.ndarray:
        transformer = trained_network(lambda: self.transformer_class(len(cohort.variables)), self.fitted)
        table = _standardised_table(cohort, self.fitted["grid"], self.fitted["scaling"])
        times = float_tensor(unit_times(self.fitted["grid"]))
        curves = []
        with threads_for(0):
            for rows in np.split(table, range(_SUBJECTS_AT_ONCE, len(table), _SUBJECTS_AT_ONCE)):
                curves.append(transformer.curves(times, _padded_visits(rows)))
        return torch.cat(curves).double().numpy()

    def column_groups(self) -> list[ColumnGroup]:
        """A variable's whole curve weighs as much as one covariate."""
        n_times = len(self.fitted["grid"])
        return [ColumnGroup(n_times, total_variance=1) for _ in self.schema.variables]

    def facts(self) -> dict[str, Any]:
        return {"parameters": count_weights(self.fitted) + self.head.count_parameters(self.fitted)}


class Vanilla(FilledCurves):
    """A network on the curves that the vanilla transformer fills in."""

    name = "vt-nn"
    transformer_class = VanillaTransformer


class Sand(FilledCurves):
    """A network on the smooth curves that SAND fills in."""

    name = "sand-nn"
    transformer_class = SandTransformer


def _standardised_table(cohort: Cohort, grid: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Subjects × slots, with NaN for unobserved. ``scaling`` has each variable's centre and scale in a row."""
    centre, scale = scaling.repeat(len(grid), axis=0).T
    return np.asarray((on_grid(cohort, grid) - centre) / scale, dtype=np.float32)


def _padded_visits(table: np.ndarray) -> PaddedVisits:
    """The visits in a table of subjects × slots, all of them shown, on the CPU."""
    is_missing = np.isnan(table)
    most_visits = (~is_missing).sum(axis=1).max()
    slots = np.argsort(is_missing, axis=1, kind="stable")[:, :most_visits]  # the observed ones first
    values = np.take_along_axis(table, slots, axis=1)
    return PaddedVisits(
        slots=torch.as_tensor(slots),
        values=torch.as_tensor(np.nan_to_num(values)),
        is_shown=torch.as_tensor(~np.isnan(values)),
    )


def _with_some_hidden(visits: PaddedVisits, rng: np.random.Generator) -> tuple[PaddedVisits, Tensor]:
    """The visits with some hidden at random, and a mask of those that the transformer is asked to restore.

    Each subject hides a share of its own, of up to a half, but always shows at least one visit.
    """
    is_visit = visits.is_shown.numpy()
    draws = np.where(is_visit, rng.random(is_visit.shape), -1)
    hidden_share = rng.uniform(0, _MOST_HIDDEN_SHARE, (len(is_visit), 1))
    is_highest_draw = draws == draws.max(axis=1, keepdims=True)
    is_shown = (draws >= hidden_share) | is_highest_draw

    is_hidden = is_visit & ~is_shown
    is_scored = is_hidden if is_hidden.any() else is_visit
    return replace(visits, is_shown=torch.as_tensor(is_shown)), torch.as_tensor(is_scored)

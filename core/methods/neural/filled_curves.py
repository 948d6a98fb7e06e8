"""VT + NN and SAND + NN: a transformer fills in curves, blind to the outcome, and a network predicts from them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ...cohort.cohort import Cohort
from ...cohort.grid import GRID_SIZES, make_grid, on_grid, unit_times
from ...cohort.scaling import centre_and_scale
from ...cohort.splits import hold_out
from ...features.heads import NETWORK
from ...support.archive import Arrays
from ...support.device import choose_device, memory_guard, seeded, threads_for
from ..classical.pipeline import Pipeline
from .curve_transformers import Imputer
from .training import check_descent, descend, with_weights

_MOST_POINTS = 51
"""Unless set. Attention's cost grows with their square."""
_SUBJECTS_AT_ONCE = 256


@dataclass(eq=False, repr=False, kw_only=True)
class _Imputed(Pipeline):
    _head = NETWORK
    _smooths: ClassVar[bool]

    steps: int = 400
    grid: int | None = None
    device: str = "auto"
    random_state: int = 0

    def check_settings(self) -> None:
        check_descent(self.steps, self.device, self.random_state)
        if self.grid is not None:
            GRID_SIZES.check("grid", self.grid)

    def _learn(self, cohort: Cohort) -> Arrays:
        device, seed, n = choose_device(self.device), self.random_state, len(cohort)
        self._fitted = {
            "grid": make_grid(cohort, self.grid or _MOST_POINTS),
            "scaling": np.array([centre_and_scale(values) for values in cohort.values.T]),
        }
        table, times = self._table(cohort), self._times(device)

        def loss(subjects: np.ndarray, rng: np.random.Generator) -> Tensor:
            slots, values, seen = _visits(table[subjects])
            # Each subject hides a share of up to a half, and shows at least one visit.
            luck = np.where(seen, rng.random(seen.shape), -1)
            shown = (luck >= rng.uniform(0, 0.5, (len(seen), 1))) | (luck == luck.max(axis=1, keepdims=True))
            scored = seen & ~shown if (seen & ~shown).any() else seen
            at, known, is_shown, is_scored = (torch.as_tensor(a, device=device) for a in (slots, values, shown, scored))

            def error(estimates: Tensor) -> Tensor:
                return (((estimates - known).square() * is_scored).sum() / is_scored.sum() + 1e-8).sqrt()

            if not self._smooths:
                return error(network(times, at, known, is_shown, at))
            curves = network(times, at, known, is_shown, None)
            smooth = network.smoothed(times, curves, at, known, is_shown)
            return 0.75 * error(curves.gather(1, at)) + 0.25 * error(smooth.gather(1, at))

        with seeded(seed, device), threads_for(0), memory_guard():
            network = Imputer(len(cohort.variables), self._smooths).to(device)
            held = hold_out(n, max(n // 5, 1), np.random.default_rng(seed))
            return self._fitted | descend(network, loss, held, self.steps, 1e-2, seed)

    @torch.no_grad()
    def _features(self, cohort: Cohort) -> np.ndarray:
        network: Any = with_weights(lambda: Imputer(len(cohort.variables), self._smooths), self._fitted)
        table, times, parts = self._table(cohort), self._times(torch.device("cpu")), []
        with threads_for(0):
            for rows in np.split(table, range(_SUBJECTS_AT_ONCE, len(table), _SUBJECTS_AT_ONCE)):
                visits = [torch.as_tensor(part) for part in _visits(rows)]
                curves = network(times, *visits, None)
                parts.append(network.smoothed(times, curves, *visits) if self._smooths else curves)
        return torch.cat(parts).double().numpy()

    def _scaling(self, inputs: np.ndarray) -> np.ndarray:
        return self._shared_scaling(inputs, [len(self._fitted["grid"])] * len(self.schema.variables), total=True)

    def _table(self, cohort: Cohort) -> np.ndarray:
        centre, scale = self._fitted["scaling"].repeat(len(self._fitted["grid"]), axis=0).T
        return np.asarray((on_grid(cohort, self._fitted["grid"]) - centre) / scale, dtype=np.float32)

    def _times(self, device: torch.device) -> Tensor:
        return torch.tensor(unit_times(self._fitted["grid"]), dtype=torch.float32, device=device)

    def facts(self) -> dict[str, Any]:
        return {"parameters": sum(a.size for name, a in self._fitted.items() if name.startswith(("network.", "layer")))}


def _visits(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Subjects × the most visits of any: their slots, their values, and which are not padding."""
    slots = np.argsort(np.isnan(table), axis=1, kind="stable")[:, : (~np.isnan(table)).sum(axis=1).max()]
    values = np.take_along_axis(table, slots, axis=1)
    return slots, np.nan_to_num(values), ~np.isnan(values)


class Vanilla(_Imputed):
    name = "vt-nn"
    _smooths = False


class Sand(_Imputed):
    name = "sand-nn"
    _smooths = True

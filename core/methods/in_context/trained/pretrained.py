"""A trained transformer, its file, and the two that ship."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import numpy as np
import torch

from ....estimator.model_file import IN_CONTEXT, open_model_file, pack_model, reading_model
from ....estimator.network_weights import load_weights, weights_of
from ....support.archive import Arrays
from ....support.device import choose_device, memory_guard, threads_for
from ....support.errors import IDATLabError
from ....support.files import ROOT, Source
from ..exact.windows import batches
from .learner import Learner
from .plan import Plan
from .prior import standardisation

_QUADRATIC_EXAMPLES = 4_000


@dataclass(frozen=True, eq=False)
class Pretrained:
    learner: Learner
    plan: Plan
    spread: float
    """The sd of y in its training prompts, to which other data must be scaled."""

    def predict(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """For one prompt, untruncated."""
        attention = self.plan.architecture.attention
        if attention != "linear" and len(x) > _QUADRATIC_EXAMPLES:
            raise IDATLabError(
                f"The cost of {attention} attention grows with the square of n, so it takes at most "
                f"{_QUADRATIC_EXAMPLES:,} points, not {len(x):,}. Use linear attention, or a sample."
            )
        centre, scale = standardisation(y) if self.plan.broad else (0.0, 1.0)
        estimates, device = np.empty(len(queries)), self.learner.size_bias.device
        with torch.no_grad(), threads_for(len(x) * self.plan.architecture.width), memory_guard():
            for batch in batches(len(queries), 1, max(len(x), _QUADRATIC_EXAMPLES)):
                prompt = (x, (y - centre) / scale, queries[batch])
                tensors = (torch.tensor(part[None], dtype=torch.float32, device=device) for part in prompt)
                estimates[batch] = self.learner(*tensors)[0].cpu().numpy()
        return centre + scale * estimates

    def export(self) -> tuple[dict[str, Any], Arrays]:
        arrays = weights_of(self.learner)
        return {"method": IN_CONTEXT, "transformer": {"plan": asdict(self.plan), "spread": self.spread}}, arrays

    def to_bytes(self) -> bytes:
        return pack_model(*self.export())


def load_pretrained(source: Source, device: str = "cpu") -> Pretrained:
    header, arrays = open_model_file(source)
    if "transformer" not in header:
        raise IDATLabError(
            "This model file holds no in-context transformer. Choose one from the Train your own tab, or from pretrain."
        )
    with reading_model(header):
        plan = Plan.from_json(header["transformer"]["plan"])
        learner = Learner(plan.problem.d, plan.architecture)
        load_weights(learner, arrays)
        return Pretrained(learner.to(choose_device(device)), plan, float(header["transformer"]["spread"]))


@cache
def shipped(d: int, device: str = "cpu") -> Pretrained:
    if d > 2:
        raise IDATLabError(
            f"Trained transformers take one or two covariates, not {d}. Use the exact or the constructed estimator."
        )
    return load_pretrained(ROOT / f"assets/in-context-{d}d.idat", device)

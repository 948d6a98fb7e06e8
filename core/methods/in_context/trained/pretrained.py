"""A trained transformer: its predictions, its model file, and the two transformers that ship in assets/."""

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
from ....support.records import from_json
from ..exact.windows import batches
from .learner import Learner
from .plan import PretrainingPlan
from .prior import standardisation

_MAX_QUADRATIC_EXAMPLES = 4_000
"""The maximum number of examples for ReLU or softmax attention, whose cost is quadratic in that number."""
_QUERIES_PER_PASS = 4_000
"""The number of queries per forward pass. It is raised to the number of examples, if that is larger."""


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A trained network, with the plan that it was trained by."""

    learner: Learner
    plan: PretrainingPlan
    spread: float
    """The standard deviation of y in its training prompts, to which other data must be scaled."""

    def predict(self, x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
        """Return the untruncated estimate at each query, from the examples x (n × d) and y."""
        n = len(x)
        self._check_size(n)
        # The broad prior's prompts are standardised. Those of a single problem are not.
        centre, scale = standardisation(y) if self.plan.broad else (0.0, 1.0)
        estimates = np.empty(len(queries))
        # Each pass repeats the work on the examples, so it answers at least as many queries.
        queries_per_pass = max(n, _QUERIES_PER_PASS)
        with torch.no_grad(), threads_for(n * self.plan.architecture.width), memory_guard():
            example_x = self._as_one_prompt(x)
            example_y = self._as_one_prompt((y - centre) / scale)
            for batch in batches(len(queries), cost_each=1, budget=queries_per_pass):
                predicted = self.learner(example_x, example_y, self._as_one_prompt(queries[batch]))
                estimates[batch] = predicted[0].cpu().numpy()
        return centre + scale * estimates

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return the header and the arrays of its model file."""
        header = {"method": IN_CONTEXT, "transformer": {"plan": asdict(self.plan), "spread": self.spread}}
        return header, weights_of(self.learner)

    def to_bytes(self) -> bytes:
        """Return its model file, which ``load_pretrained`` opens."""
        header, arrays = self.export()
        return pack_model(header, arrays)

    def _check_size(self, n: int) -> None:
        attention = self.plan.architecture.attention
        if attention != "linear" and n > _MAX_QUADRATIC_EXAMPLES:
            raise IDATLabError(
                f"The cost of {attention} attention grows with the square of n, so it takes at most "
                f"{_MAX_QUADRATIC_EXAMPLES:,} points, not {n:,}. Use linear attention, or a sample."
            )

    def _as_one_prompt(self, values: np.ndarray) -> torch.Tensor:
        """Return the values on the network's device, with a first axis of length 1 for the prompt."""
        return torch.tensor(values[None], dtype=torch.float32, device=self.learner.size_bias.device)


def load_pretrained(source: Source, device: str = "cpu") -> Pretrained:
    """Open the trained transformer in a model file."""
    header, arrays = open_model_file(source)
    if "transformer" not in header:
        raise IDATLabError(
            "This model file holds no in-context transformer. Choose one from the Train your own tab, or from pretrain."
        )
    with reading_model(header):
        stored = header["transformer"]
        plan = from_json(PretrainingPlan, stored["plan"])
        learner = Learner(plan.problem.d, plan.architecture)
        load_weights(learner, arrays)
        return Pretrained(learner.to(choose_device(device)), plan, spread=float(stored["spread"]))


@cache
def shipped(d: int, device: str = "cpu") -> Pretrained:
    """Return the transformer for d covariates that comes with the app. It was trained on the broad prior."""
    if d > 2:
        raise IDATLabError(
            f"Trained transformers take one or two covariates, not {d}. Use the exact or the constructed estimator."
        )
    return load_pretrained(ROOT / f"assets/in-context-{d}d.idat", device)

"""What to pretrain, and on what."""

from dataclasses import dataclass, field
from typing import Any

from ....support.errors import SEEDS, Range, check_choice
from ..problems import Problem

ATTENTIONS = {"linear": "Linear", "relu": "ReLU, two heads", "softmax": "Softmax"}
RANGES = {
    "width": Range(6, 128, whole=True),
    "hidden": Range(8, 512, whole=True),
    "blocks": Range(2, 12, whole=True),
    "steps": Range(1, 1_000_000, whole=True),
    "prompts": Range(1, 10**9, whole=True),
    "queries": Range(1, 256, whole=True),
    "learning_rate": Range(1e-5, 0.1),
    "seed": SEEDS,
}
MOST_EXAMPLES = 1_024


@dataclass(frozen=True)
class Architecture:
    width: int = 16
    hidden: int = 32
    blocks: int = 4
    attention: str = "linear"

    def __post_init__(self) -> None:
        _check_ranges(self)
        check_choice("The attention", self.attention, ATTENTIONS)


@dataclass(frozen=True)
class Plan:
    problem: Problem = field(default_factory=Problem)
    architecture: Architecture = field(default_factory=Architecture)
    steps: int = 1_500
    prompts: int | None = None
    """Γ, the number of fixed prompts. None draws fresh ones at every step."""
    queries: int = 32
    """In a prompt. With 1, the loss is equation (1)."""
    learning_rate: float = 0.015
    seed: int = 0
    device: str = "auto"
    broad: bool = False
    """Train on the broad prior, of ``problem``'s dimension, as the shipped transformers are."""

    def __post_init__(self) -> None:
        _check_ranges(self)
        Range(2, MOST_EXAMPLES, whole=True).check("For training, the number of examples n", self.problem.n)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Plan":
        rest = {name: value for name, value in content.items() if name not in ("problem", "architecture")}
        return cls(Problem(**content["problem"]), Architecture(**content["architecture"]), **rest)

    def describe(self) -> str:
        source = f"A broad prior, d = {self.problem.d}" if self.broad else self.problem.describe()
        return f"{source}; {'fresh prompts' if self.prompts is None else f'Γ = {self.prompts:,}'}"


def _check_ranges(settings: Architecture | Plan) -> None:
    for name, value in vars(settings).items():
        if name in RANGES and (name, value) != ("prompts", None):
            RANGES[name].check(name, value)

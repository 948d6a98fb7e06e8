"""The settings of one pretraining: which network to train, on what prompts, and for how long.

A ``PretrainingPlan`` is stored as JSON in a model file and in a run's folder, so the names of its fields are part of
both formats.
"""

from dataclasses import dataclass, field

from ....support.errors import SEEDS, Range, check_choice
from ..problems import Problem

ATTENTIONS = {"linear": "Linear", "relu": "ReLU, two heads", "softmax": "Softmax"}
"""The label of each kind of attention."""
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
"""The values that each numeric field of ``Architecture`` and ``PretrainingPlan`` may take."""
MOST_EXAMPLES = 1_024
"""The maximum number of examples in a training prompt."""


@dataclass(frozen=True)
class Architecture:
    """The shape of an in-context transformer that is to be trained."""

    width: int = 16
    """The number of columns of the matrix Z that the transformer works on, the paper's d_e."""
    hidden: int = 32
    """The number of units in each feed-forward layer, the paper's d_ffn."""
    blocks: int = 4
    attention: str = "linear"
    """A key of ``ATTENTIONS``."""

    def __post_init__(self) -> None:
        _check_ranges(width=self.width, hidden=self.hidden, blocks=self.blocks)
        check_choice("The attention", self.attention, ATTENTIONS)


@dataclass(frozen=True)
class PretrainingPlan:
    """Everything that decides one pretraining of an in-context transformer."""

    problem: Problem = field(default_factory=Problem)
    """The distribution of the training prompts."""
    architecture: Architecture = field(default_factory=Architecture)
    steps: int = 1_500
    prompts: int | None = None
    """Γ, the number of fixed prompts. None draws fresh ones at every step."""
    queries: int = 32
    """The number of queries in a prompt. With 1, the loss is the paper's equation (1)."""
    learning_rate: float = 0.015
    """The peak learning rate of the Muon optimiser."""
    seed: int = 0
    device: str = "auto"
    broad: bool = False
    """Whether to train on the broad prior (see ``prior``), as the shipped transformers were.

    Prompts then take only the number of covariates d from ``problem``.
    """

    def __post_init__(self) -> None:
        _check_ranges(steps=self.steps)
        if self.prompts is not None:
            _check_ranges(prompts=self.prompts)
        _check_ranges(queries=self.queries, learning_rate=self.learning_rate, seed=self.seed)
        Range(2, MOST_EXAMPLES, whole=True).check("For training, the number of examples n", self.problem.n)

    def describe(self) -> str:
        """Say in one line what the transformer is trained on."""
        source = f"A broad prior, d = {self.problem.d}" if self.broad else self.problem.describe()
        supply = "fresh prompts" if self.prompts is None else f"Γ = {self.prompts:,}"
        return f"{source}; {supply}"


def _check_ranges(**settings: float) -> None:
    for name, value in settings.items():
        RANGES[name].check(name, value)
